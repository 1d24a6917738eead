"""One server with a web interface, one headless Chromium, and plain HTTP."""

import os
import shutil
import uuid
from io import BytesIO

import pytest
from playwright.sync_api import expect, sync_playwright

import logkiln
from web.visits import Visitor

_QUIET = "--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"


@pytest.fixture(scope="session")
def site(start_shared_server):
    server = start_shared_server("--http", "127.0.0.1:0")
    server.url = (server.data / "url").read_text().strip()
    return server


@pytest.fixture
def store(site):
    with logkiln.connect(site.address, site.token) as connected:
        yield connected


@pytest.fixture
def folder():
    return f"web{uuid.uuid4().int % 10**9}"


@pytest.fixture
def push(store, folder):
    """Stores a log in this test's folder, and gives its name."""

    def push(content, name="build.log", **options):
        content = content.encode() if isinstance(content, str) else content
        store.push(BytesIO(content), name=f"{folder}/{name}", **options)
        return f"{folder}/{name}"

    return push


@pytest.fixture
def reader(site):
    return Visitor(site.url, {"Authorization": f"Bearer {site.token}"})


@pytest.fixture
def stranger(site):
    return Visitor(site.url)


@pytest.fixture(scope="module")
def chromium():
    """Only for one module, since Playwright keeps an event loop running in this thread."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)("needs chromium on PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_QUIET) as browser:
        yield browser


@pytest.fixture
def new_page(chromium, site):
    """Opens a browser that knows nothing. A script's error, or anything that the policy blocks, fails the test."""
    contexts, faults = [], []

    def new_page(**options):
        contexts.append(chromium.new_context(base_url=site.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        return page

    yield new_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_page, site):
    """Signed in."""
    page = new_page()
    page.request.post("/signin", form={"token": site.token}, max_redirects=0)
    return page
