import base64
import gzip
import json
from urllib.parse import quote

import pytest

from farms import all_that_is_in, blobs_of, build, contents, eventually, names, push, segments
from logkiln_core.errors import ExistsError, InvalidError

VALUE = "plum/Orchard+71x"
CORE = b"Orchard"
MASK = b"[redacted-known]"


def test_purge_leaves_no_trace(client, data, own_server, command, tmp_path):
    encoded = base64.b64encode(f"me:{VALUE}".encode())
    originals = {
        "plain": build("a", 0) + f"using {VALUE} now\n".encode(),
        "spelt": f"GET /?k={quote(VALUE, '')}\nBasic {encoded.decode()}\n".encode(),
        "wide": f"\ufeffusing {VALUE}\r\n".encode("utf-16-le"),
        f"named-{VALUE}": b"first\n",
        "named-[redacted-known]": b"its name is taken\n",
        "clean": build("b", 0),
    }
    for name, text in originals.items():
        push(client, name, text, labels={"note": VALUE} if name == "clean" else {})
    push(client, "replaced", VALUE.encode())
    client.compact()
    blobs_of(data).put(segments(data)[0].read_bytes())  # as a writer that died would leave it
    push(client, "replaced", b"nothing\n", replace=True)
    assert any(CORE.decode() in group.example.decode() for group in client.templates(names=["plain"]))

    assert client.purge(VALUE, dry_run=True).logs == 5
    assert client.cat("plain") == originals["plain"]
    done = command("purge", "--json", stdin=f"{VALUE}\r\n")
    assert (done.returncode, json.loads(done.stdout)["logs"], json.loads(done.stdout)["remaining"]) == (0, 5, [])

    everything = all_that_is_in(data) + (own_server.output() + done.stdout + done.stderr).encode()
    assert CORE not in everything
    assert encoded[8:-4] not in everything
    stored = contents(client)
    assert stored["plain"] == originals["plain"].replace(VALUE.encode(), MASK)
    assert stored["wide"] == f"\ufeffusing {MASK.decode()}\r\n".encode("utf-16-le")
    assert stored["clean"] == originals["clean"]
    assert len(stored) == 7
    assert {log.name: log.size for log in client.ls()} == {name: len(text) for name, text in stored.items()}
    assert not any(CORE in group.example for group in client.templates())
    assert push(client, "plain", originals["plain"]).unchanged == 1
    assert not client.verify().damaged


def test_purge_says_what_it_could_not_clean(client, data, command):
    push(client, "a", VALUE.encode())
    segments(data)[0].write_bytes(segments(data)[0].read_bytes()[:-9])
    (note := data / "note.txt").write_text(VALUE)
    try:
        done = command("purge", stdin=VALUE)
    finally:
        note.unlink()
    assert done.returncode == 1
    assert "note.txt" in done.stderr
    assert segments(data)[0].name in done.stderr


def test_a_value_on_the_command_line_or_too_short_is_refused(client, command):
    done = command("purge", VALUE)
    assert done.returncode == 2
    assert VALUE not in done.stderr
    for values in ([], ["ab"], ["      "]):
        with pytest.raises(InvalidError):
            client.purge(values)


def test_reredact_applies_more_rules_to_old_logs(client, data):
    push(client, "leaky", text := b"export DB_PASSWORD=Xk4mQ9vLp2Zr7Tq\n", labels={"password": "Xk4mQ9vLp2Zr7Tq"})
    push(client, "clean", b"all is well\n")
    assert client.reredact(all=True) == 0
    assert client.reredact("standard", all=True, dry_run=True) == 1
    assert client.cat("leaky") == text
    assert client.reredact("standard", all=True) == 1
    assert b"Xk4mQ9vLp2Zr7Tq" not in all_that_is_in(data)
    assert {log.profile for log in client.ls()} == {"standard"}
    assert client.reredact(all=True) == 0
    assert names(client) == ["clean", "leaky"]
    assert push(client, "leaky", text).unchanged == 1


def test_reredact_names_a_log_that_it_cannot_redact_and_does_the_rest(client):
    push(client, "a-packed", packed := gzip.compress(b"hidden\n"))
    push(client, "leaky", b"export DB_PASSWORD=Xk4mQ9vLp2Zr7Tq\n")
    client.compact()
    with pytest.raises(InvalidError, match="'a-packed': this log is gzip data"):
        client.reredact("standard", all=True)
    assert [log.profile for log in client.ls()] == ["none", "standard"]
    assert (client.cat("a-packed"), b"Xk4m" in client.cat("leaky")) == (packed, False)


def test_a_build_goes_on_through_compaction_and_purge(client, data):
    with client.writer("running") as writer:
        writer.write(f"using {VALUE}\n".encode())
        eventually(lambda: [log.size > 0 for log in client.ls()] == [True])
        assert client.compact().logs == 0
        assert client.purge(VALUE).remaining == []
        assert CORE not in all_that_is_in(data)
        writer.write(b"done\n")
    assert client.cat("running") == b"using " + MASK + b"\ndone\n"


def test_resuming_an_import_does_not_bring_back_a_name_that_was_purged(client, data, tmp_path):
    (tmp_path / "plumOrchard71x.log").write_bytes(b"using plumOrchard71x\n")
    client.push(tmp_path)
    client.purge("plumOrchard71x")
    client.purge("known].log")  # which changes the name once more
    stored = contents(client)
    assert client.push(tmp_path).unchanged == 1
    assert client.verify_against(tmp_path).holds
    assert push(client, "plumOrchard71x.log", b"using plumOrchard71x\n").unchanged == 1
    with pytest.raises(ExistsError):
        push(client, "plumOrchard71x.log", b"other text\n")
    assert contents(client) == stored
    assert CORE not in all_that_is_in(data)
