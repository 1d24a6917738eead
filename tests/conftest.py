"""Real servers on loopback, and an environment that knows nothing of the user's own."""

import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from scripts.services import Place, Services

START_SECONDS = 300  # the first start compiles the kernels

collect_ignore = ["cluster"]  # unless it is named, as `make test-cluster` does


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--store", choices=["embedded", "shared"], default="embedded", help="what test servers run on")


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("embedded") and item.config.getoption("store") == "shared":
        pytest.skip("it is about the embedded store's files")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "embedded: does not apply to a shared store")


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("LOGKILN_")}


class Server:
    """A logkiln-server process, ready when the constructor returns."""

    def __init__(self, args: tuple[str, ...], data: Path, transcript: Path, variables: dict[str, str]) -> None:
        self.data = data
        self._transcript = transcript
        command = [sys.executable, "-m", "logkiln_server", "--data", str(data), "--listen", "127.0.0.1:0", *args]
        with transcript.open("wb") as out:
            self.process = subprocess.Popen(command, stdout=out, stderr=out, env=clean_environment() | variables)
        deadline = time.monotonic() + START_SECONDS
        while "listening on" not in self.output():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                pytest.fail(f"the server did not start:\n{self.output()}")
            time.sleep(0.02)
        self.address = (data / "address").read_text().strip()
        self.token = (data / "admin.token").read_text().strip()

    def token_for(self, scope: str) -> str:
        """A new token with this scope: write, read or admin."""
        import logkiln

        with logkiln.connect(self.address, self.token) as admin:
            return admin.create_token(f"test-{uuid.uuid4().hex}", scope)

    def output(self) -> str:
        """All that the server has printed so far."""
        return self._transcript.read_text(errors="replace")

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()


def _server_factory(
    folders: pytest.TempPathFactory, place_for: Callable[[Path], dict[str, str]], **own: str
) -> Iterator[Callable[..., Server]]:
    with ExitStack() as running:

        def start(*args: object, data: Path | None = None, variables: dict[str, str] | None = None) -> Server:
            folder = folders.mktemp("server")
            data = data or folder / "data"
            server = Server(tuple(map(str, args)), data, folder / "output", own | place_for(data) | (variables or {}))
            running.callback(server.stop)
            return server

        yield start


@pytest.fixture(scope="session")
def place_for(request: pytest.FixtureRequest) -> Callable[[Path], dict[str, str]]:
    """With `--store shared`, gives a data folder a shared store of its own, and returns the variables for it."""
    if request.config.getoption("store") == "embedded":
        return lambda _: {}
    from farms import PLACES

    services = request.getfixturevalue("services")

    def variables(data: Path) -> dict[str, str]:
        place = PLACES[data] = PLACES.get(data) or services.new_place()
        return {"LOGKILN_BLOBS": place.blobs, "LOGKILN_CATALOG": place.catalog}

    return variables


@pytest.fixture
def start_server(tmp_path_factory: pytest.TempPathFactory, place_for: Any) -> Iterator[Callable[..., Server]]:
    """`start_server(*options, data=None, variables=None)` gives a server that stops when the test ends."""
    yield from _server_factory(tmp_path_factory, place_for)


@pytest.fixture(scope="session")
def start_shared_server(tmp_path_factory: pytest.TempPathFactory, place_for: Any) -> Iterator[Callable[..., Server]]:
    """Like `start_server`, for a fixture that outlasts one test. It compacts only when it is asked to."""
    yield from _server_factory(tmp_path_factory, place_for, LOGKILN_UPKEEP_COMPACT="false")


@pytest.fixture(scope="session")
def server(start_shared_server: Callable[..., Server]) -> Server:
    """Shared by all tests, so give your logs names of their own."""
    return start_shared_server()


@pytest.fixture(scope="session")
def raw_server(start_shared_server: Callable[..., Server]) -> Server:
    """Like `server`, without redaction."""
    return start_shared_server("--redact", "none")


@pytest.fixture(scope="session")
def services() -> Iterator["Services"]:
    """PostgreSQL and S3. Until the session ends, this process and its children have the AWS_ variables for them."""
    from scripts.services import running

    with running() as started, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in started.environment.items():
            patch.setenv(name, value)
        yield started


@pytest.fixture
def place(services: "Services") -> "Place":
    """For a new shared store: `start_server(*place.options)`."""
    return services.new_place()


@pytest.fixture(autouse=True)
def default_data(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The default data folder, moved to a temporary place. It does not exist yet."""
    for name in os.environ.keys() - clean_environment().keys():
        monkeypatch.delenv(name)
    data = tmp_path_factory.mktemp("home") / "logkiln"
    monkeypatch.setenv("LOGKILN_DATA", str(data))
    return data
