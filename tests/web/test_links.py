import json
import re
import subprocess
import sys

import pytest

import logkiln
from logkiln_server.web.copies import _renewed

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


def test_a_pseudonym_that_spans_two_chunks_is_replaced():
    text = b"[x] by [user-0123456789ab] on [host-0123456789ab]"
    results = {b"".join(_renewed([text[:at], text[at:]], b"key")) for at in range(len(text))}
    assert len(results) == 1 and b"0123456789ab" not in (result := results.pop()) and len(result) == len(text)


def test_the_command(site, push, stranger, monkeypatch):
    def share(*args):
        command = [sys.executable, "-m", "logkiln", "share", "-s", site.address, *args]
        return subprocess.run(command, capture_output=True, text=True)

    monkeypatch.setenv("LOGKILN_TOKEN", site.token_for("read"))
    url = share(name := push(LOG), "--link", "--expires", "2h").stdout.strip()
    assert "the build failed" in stranger.get(url).text
    listed = json.loads(share(name, "--links", "--json").stdout)
    assert listed.keys() == {"id", "name", "created", "expires"}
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
