"""Verifying originals against what is stored, alike on a server and in an archive."""

import gzip
import random
import uuid
from collections import Counter

import pytest

import logkiln
from logkiln_core.ingest import redacted
from logkiln_proto.v1 import logkiln_pb2 as pb
from server.calls import build_log

TOKEN = "ghp_" + "Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4zAb7c"
LEAKY = f"using {TOKEN} in /home/qtester/x\nwas [redacted-password] of qtester\nsaid plum-teapot-pie"
LOGS = {
    "clean.log.gz": gzip.compress(build_log(100)),
    "empty": b"",
    "leaky.log": LEAKY.encode(),
    "wide.log": LEAKY.encode("utf-16"),
}
SECRETS = ["plum-teapot-pie"]


class Stored:
    """LOGS, below a folder of their own."""

    def __init__(self, top, server):
        self.originals, self.archive, self.server = top / "in", top / "logs.kiln", server
        self.folder = self.originals / uuid.uuid4().hex

    def open(self):
        server = self.server
        return logkiln.connect(server.address, server.token) if server else logkiln.open_archive(self.archive)

    def prove(self, **options):
        with self.open() as reader:
            return reader.verify_against(self.originals, secrets=SECRETS, **options)

    def faults(self):
        return {problem.name.rpartition("/")[2]: problem.fault for problem in self.prove().problems}


@pytest.fixture(params=["archive", "server"])
def stored(request, write, tmp_path, monkeypatch):
    stored = Stored(tmp_path, request.getfixturevalue("server") if request.param == "server" else None)
    write(LOGS, stored.folder)
    if stored.server:
        monkeypatch.setenv("LOGKILN_TOKEN", stored.server.token)
        with stored.open() as server:
            server.push(stored.originals, secrets=SECRETS)
    else:
        logkiln.pack(stored.originals, stored.archive, redact=logkiln.Redaction(secrets=SECRETS))
    return stored


def test_what_redaction_removed_is_counted_exactly(stored):
    proof = stored.prove()
    assert (proof.holds, proof.logs, proof.redacted_logs) == (True, 4, 2)
    assert proof.size == len(build_log(100)) + 3 * len(LEAKY) + 2
    assert proof.redactions == {"github-token": 2, "user": 4, "known": 2}
    assert proof.logs_by_kind == {"github-token": 2, "user": 2, "known": 2}
    assert proof.removed_bytes == 3 * len(TOKEN + "qtester" * 2 + "plum-teapot-pie")


def test_each_original_that_is_not_safe_is_named(stored, write):
    write({"new.log": b"x", "empty": b"\n", "clean.log.gz": LOGS["clean.log.gz"][:-4]}, stored.folder)
    (stored.folder / "dangling").symlink_to("nowhere")
    assert stored.faults() == {
        "new.log": "missing",
        "empty": "different",
        "clean.log": "unreadable",
        "dangling": "unreadable",
    }
    assert stored.prove(name="*/leaky.log").logs == 1


@pytest.mark.parametrize(
    "changed",
    [
        LEAKY + "\n",
        LEAKY + "\nmore",
        LEAKY.rpartition("\n")[0],
        LEAKY.replace("/x", "/y"),
        LEAKY.replace(" in ", " on "),
    ],
)
def test_a_change_beside_a_mark_is_seen(stored, write, changed):
    write({"leaky.log": changed.encode()}, stored.folder)
    assert stored.faults() == {"leaky.log": "different"}


def test_the_command_sums_up_and_fails_for_a_fault(stored, cli, write, tmp_path, monkeypatch):
    monkeypatch.setenv("PIE", SECRETS[0])
    where = ["-s", stored.server.address] if stored.server else ["-a", stored.archive]
    verify = ["verify", *where, "--secret-env", "PIE", "--against"]
    result = cli(*verify, "in")
    assert (result.status, result.lines[1]) == (0, "Redaction removed for good 8 values (207 B) from 2 logs")
    write({"new.log": b"x"}, stored.folder)
    assert cli(*verify, "in").failed(3, "new.log: missing")
    problem, summary = cli(*verify, "in", "--json").objects
    assert (problem["fault"], summary["holds"], summary["faults"]) == ("missing", False, {"missing": 1})
    (tmp_path / "bare").mkdir()
    assert cli(*verify, "bare").failed(2, "no originals")


def test_damage_on_a_servers_disk_is_seen_through_its_cache(start_server, write, tmp_path):
    write({"a.log": build_log(5000)})
    running = start_server()
    with logkiln.connect(running.address, running.token) as server:
        server.push(tmp_path)
        assert server.cat("a.log") and server.verify_against(tmp_path).holds
        for blob in (running.data / "segments").glob("*.kiln"):
            flip(blob)
        assert server.verify_against(tmp_path).faults == {"damaged": 1}


def test_damage_in_an_archive_is_seen(write, tmp_path):
    write({"in/a.log": build_log(5000)})
    logkiln.pack(tmp_path / "in", tmp_path / "logs.kiln")
    flip(tmp_path / "logs.kiln")
    with logkiln.open_archive(tmp_path / "logs.kiln") as archive:
        assert archive.verify_against(tmp_path / "in").faults == {"damaged": 1}


def test_a_servers_stats_count_what_was_removed(server, write, tmp_path):
    write({"counted/a": LEAKY.encode(), "counted/b": LEAKY.encode(), "counted/c": b"clean"})
    with logkiln.connect(server.address, server.token) as store:
        store.push(tmp_path)
        assert store.stats(name="counted/*").redactions == {"github-token": 2, "user": 4}


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def test_counts_do_not_depend_on_where_chunks_end():
    text, rng = f"{LEAKY}\n".encode() * 50, random.Random(1)
    for _ in range(10):
        step, removed = rng.randrange(1, 60), Counter()
        chunks = [text[at : at + step] for at in range(0, len(text), step)]
        list(redacted(pb.Log(name="log"), chunks, logkiln.Redaction().redactor, removed))
        assert removed == {"github-token": 50, "user": 100}
