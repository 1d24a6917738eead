import json
import re
import subprocess
import sys
from io import BytesIO
from urllib.parse import urlsplit

import pytest

import logkiln
from logkiln_proto.v1.links_pb2 import ListLinksRequest
from server.calls import connect
from web.visits import Visitor

LOG = """\
Cloning into /home/demouser/work/shop
mail to demouser@corp.example from 10.1.2.3
cc -c /srv/nebula/engine/main.c
the word is tangerine-velvet
error: the build failed
"""
PARTS = "", "/raw", "/lines", "/why", "/state"


def pseudonyms(answer):
    return set(re.findall(r"\[\w+-[0-9a-f]{12}\]", answer.text))


def makers(site, name):
    """The tokens that made a log's links. A shared store numbers its admin tokens."""
    with connect(site) as remote:
        listed = remote.query("ListLinks", ListLinksRequest(names=[name]))
        return [response.link.token.partition("-")[0] for response in listed]


def test_a_link_shows_a_strict_copy_and_nothing_else(site, store, push, folder, reader, stranger):
    name = push(LOG, "orchid.log", labels={"customer": "lighthouse"}, time="2021-05-06")
    push(LOG, "sibling.log", labels={"customer": "lighthouse"})
    link, other = store.create_link(name), store.create_link(name)
    assert "nebula" in reader.get(f"/raw/{name}").text
    for part in PARTS:
        answer = stranger.get(link.url + part)
        assert answer.status == 200 and answer.headers["referrer-policy"] == "no-referrer"
        assert answer.headers["cache-control"] == "no-store"
        for private in (folder, "orchid", "sibling", "lighthouse", "2021-05", "demouser", "nebula", "10.1.2.3"):
            assert private not in f"{answer.headers}{answer.html}"
    for part in (f"/raw/{name}", f"/../../raw/{name}", "/search", "x"):
        assert stranger.get(link.url + part).status == 404
    assert stranger.get(f"/s/{link.id}").status == 404

    own = pseudonyms(stranger.get(link.url))
    assert len(own) >= 4 and own == pseudonyms(stranger.get(f"{link.url}/raw"))
    assert not own & (pseudonyms(stranger.get(other.url)) | pseudonyms(reader.get(f"/raw/{name}")))
    secret = link.url.rpartition("/")[2]
    assert stranger.get("/", authorization=f"Bearer {secret}").status == 401
    kept = b"".join(path.read_bytes() for path in site.data.glob("catalog*")) + site.output().encode()
    assert link.id.encode() in kept and secret.encode() not in kept and bytes.fromhex(secret) not in kept


def test_a_purge_reaches_a_link_and_its_pseudonyms_stay(store, push, stranger):
    url = store.create_link(push(LOG)).url
    before = stranger.get(f"{url}/raw")
    store.purge("tangerine-velvet")
    assert stranger.get(f"{url}/raw").text == before.text.replace("tangerine-velvet", "[redacted-known]") != before.text
    assert "tangerine" not in stranger.get(url).text


@pytest.mark.parametrize("ending", ["revoke", "delete", "replace"])
def test_what_ends_a_link(store, push, stranger, ending):
    link = store.create_link(name := push(LOG))
    assert stranger.get(link.url).status == 200
    if ending == "revoke":
        store.revoke_link(f"{link.url}#L3")
    elif ending == "delete":
        store.rm(names=[name])
    push(LOG, replace=ending == "replace")
    assert {stranger.get(link.url + part).status for part in PARTS} == {404}
    assert store.list_links(name) == []


def test_revoking_a_token_ends_its_links_and_no_others(site, store, push, folder, stranger):
    name, secret, browser = push(LOG), store.create_token(folder, "read"), Visitor(site.url)
    with logkiln.connect(site.address, secret) as leaked:
        urls = [leaked.create_link(name).url]
    made = browser.post(f"/share/{name}", {"expires": "1d", "key": browser.sign_in(secret)})
    urls += re.findall(r'id="link" value="([^"]+)"', made.html)
    other = store.create_link(name)
    assert sorted(makers(site, name)) == ["admin", folder, folder]
    assert [stranger.get(url).status for url in urls] == [200, 200]
    store.revoke_token(folder)
    store.create_token(folder, "read")  # a new token of that name does not bring them back
    assert {stranger.get(url + part).status for url in urls for part in PARTS} == {404}
    assert makers(site, name) == ["admin"] and stranger.get(other.url).status == 200


def test_only_its_maker_or_an_admin_revokes_a_link(site, store, push, folder, stranger):
    name, secret, browser = push(LOG), store.create_token(folder, "read"), Visitor(site.url)
    foreign, key = store.create_link(name), browser.sign_in(secret)
    with logkiln.connect(site.address, secret) as member:
        first, second, third = (member.create_link(name) for _ in range(3))
        page = browser.get(f"/share/{name}").html
        assert foreign.id in page and page.count(f">{folder}</td>") == 3
        assert set(re.findall(r'name="revoke" value="(\w+)"', page)) == {first.id, second.id, third.id}
        for id_or_url in (foreign.id, foreign.url):
            with pytest.raises(logkiln.DeniedError, match="only the token 'admin"):
                member.revoke_link(id_or_url)
        assert browser.post("/links", {"revoke": foreign.id, "key": key}).status == 403
        member.revoke_link(first.id)
    assert browser.post("/links", {"revoke": second.id, "key": key}).status == 303
    store.revoke_link(third.id)
    assert [stranger.get(link.url).status for link in (foreign, first, second, third)] == [200, 404, 404, 404]


def test_the_admin_tokens_links_outlast_a_restart_but_not_its_renewal(start_server):
    def restarted():
        server.stop()
        return start_server("--http", "127.0.0.1:0", data=server.data)

    def statuses():
        visitor = Visitor((server.data / "url").read_text().strip())
        return [visitor.get(urlsplit(link.url).path).status for link in links]

    server = start_server("--http", "127.0.0.1:0")
    with logkiln.connect(server.address, server.token) as admin:
        admin.push(BytesIO(LOG.encode()), name="build.log")
        with logkiln.connect(server.address, server.token_for("read")) as member:
            links = admin.create_link("build.log"), member.create_link("build.log")
    server = restarted()
    assert statuses() == [200, 200]
    (server.data / "admin.token").unlink()
    server = restarted()
    assert statuses() == [404, 200]


def test_the_command(site, push, stranger, monkeypatch):
    def share(*args):
        command = [sys.executable, "-m", "logkiln", "share", "-s", site.address, *args]
        return subprocess.run(command, capture_output=True, text=True)

    monkeypatch.setenv("LOGKILN_TOKEN", site.token_for("read"))
    url = share(name := push(LOG), "--link", "--expires", "2h").stdout.strip()
    assert "the build failed" in stranger.get(url).text
    listed = json.loads(share(name, "--links", "--json").stdout)
    assert listed.keys() >= {"id", "name", "created", "expires"} and url not in listed.values()
    assert share("--revoke", listed["id"]).returncode == 0
    assert stranger.get(url).status == 404
    assert "give only one" in share(name, "--link", "-o", "copy.log").stderr


def test_links_that_cannot_be_made(store, push, server):
    name = push(LOG)
    for span in ("0s", "400d", "soon"):
        with pytest.raises(logkiln.InvalidError):
            store.create_link(name, expires=span)
    with pytest.raises(logkiln.NotFoundError):
        store.create_link(f"{name}.absent")
    with logkiln.connect(server.address, server.token) as plain, pytest.raises(logkiln.InvalidError, match="--http"):
        plain.create_link(name)
