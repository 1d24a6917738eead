"""Who gets in, and from where."""

import re
import ssl

import pytest

import logkiln
from logkiln_server.config import Config
from server.certificates import issue
from web.visits import Visitor

PAGES = "/ /log/x /raw/x /lines/x /why/x /state/x /search /templates /template/0 /diff /overview /share/x /links /x"


def test_every_page_needs_a_read_token(site, stranger):
    write, read = site.token_for("write"), site.token_for("read")
    for path in PAGES.split():
        assert stranger.get(path).status == stranger.get(path, accept="text/html").status == 401
        assert stranger.get(path, cookie=f"logkiln_session={read}").status == 401
        assert stranger.get(path, authorization="Bearer wrong").status == 401
        assert stranger.get(path, authorization=f"Bearer {write}").status == 403
        allowed = stranger.get(path, authorization=f"Bearer {read}")
        assert allowed.status in (200, 400, 404)
        assert "default-src 'none'" in allowed.headers["content-security-policy"]
    assert stranger.post("/signin", {"token": write}).status == 403


def test_a_session_ends_with_its_token_or_at_sign_out(site, store, folder):
    first, second, token = Visitor(site.url), Visitor(site.url), store.create_token(folder, "read")
    key, _ = first.sign_in(token), second.sign_in(token)
    assert first.post("/signout", {"key": key}).status == 303
    assert (first.get("/").status, second.get("/").status) == (401, 200)
    store.revoke_token(folder)
    store.create_token(folder, "read")
    assert second.get("/").status == 401


def test_signing_in_leads_only_to_this_site(site, stranger):
    for asked in ("//example.com", "/\\example.com", "https://example.com", "/\t/example.com", "/\r\nX: y"):
        assert stranger.post("/signin", {"token": site.token, "next": asked}).headers["location"] == "/"
    assert stranger.post("/signin", {"token": "x" * 70_000}).status == 400


def test_a_form_from_elsewhere_changes_nothing(site, store, stranger, push):
    name, key = push("built\n"), stranger.sign_in(site.token)
    link, other_key = store.create_link(name), Visitor(site.url).sign_in(site.token)
    for path, fields in [(f"/share/{name}", {"expires": "1d"}), ("/links", {"revoke": link.id}), ("/signout", {})]:
        for wrong in ({}, {"key": other_key}, {"key": "é"}):
            assert stranger.post(path, fields | wrong).status == 403
        for headers in ({"origin": "https://example.com"}, {"origin": "null"}, {"sec_fetch_site": "same-site"}):
            assert stranger.post(path, fields | {"key": key}, **headers).status == 403
    assert stranger.post("/signin", {"token": site.token}, origin="https://example.com").status == 403
    assert [each.id for each in store.list_links(name)] == [link.id]
    assert stranger.post("/links", {"revoke": link.id, "key": key}, origin=site.url).status == 303
    assert store.list_links(name) == []


def test_a_public_server_over_https(start_server, tmp_path, monkeypatch):
    authority = issue(tmp_path, "authority.test")
    own = issue(tmp_path, "localhost", authority)
    options = "--tls-cert", own.cert, "--tls-key", own.key, "--public-url", "https://logs.example.com/"
    server = start_server("--http", "localhost:0", "--public-read", *options)
    url = (server.data / "url").read_text().strip()
    assert url.startswith("https://localhost:") and f"web on {url}" in server.output()
    (log := tmp_path / "open.log").write_text("for all to see\n")
    monkeypatch.setenv("LOGKILN_DATA", str(server.data))
    with logkiln.connect() as store:
        store.push(log)
        assert re.fullmatch(r"https://logs\.example\.com/s/[0-9a-f]{40}", store.create_link("open.log").url)

    anyone = Visitor(url, tls=ssl.create_default_context(cafile=authority.cert))
    assert anyone.get("/raw/open.log").body == b"for all to see\n"
    assert "open.log" in anyone.get("/").text
    assert {anyone.get("/links").status, anyone.post("/share/open.log", {"expires": "1d"}).status} == {401}
    assert "Secure" in anyone.post("/signin", {"token": server.token}).headers["set-cookie"]
    server.stop()
    assert server.process.returncode == 0 and not (server.data / "url").exists()


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"http": "0.0.0.0:80"}, "would not be encrypted"),
        ({"public_read": True}, "needs --http"),
        ({"public_url": "https://example.com/logs"}, "without a path"),
    ],
)
def test_unsound_settings_are_refused(settings, reason):
    with pytest.raises(ValueError, match=reason):
        Config(**settings)
