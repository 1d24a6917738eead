"""Pushing a tree that is large, half stored already, or meets a server that goes away."""

import gzip
import hashlib
import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import logkiln
from logkiln.storing import comparing, inputs, uploading
from logkiln_proto.v1 import logkiln_pb2 as pb
from server.calls import build_log, query


def connect(server):
    return logkiln.connect(server.address, server.token)


@pytest.fixture
def sent(monkeypatch):
    """The names of the logs whose content travels."""
    names, steps = [], uploading._steps
    monkeypatch.setattr(uploading, "_steps", lambda upload, *rest: names.append(upload.name) or steps(upload, *rest))
    return names


def test_trees_are_walked_in_the_order_of_names(write, tmp_path):
    names = ["a", "a-1", "a.b/c", "a.log", "a/b", "a/b.c", "a0", "b.gz/x", "é"]
    write({f"{number % 2}/{name}.gz": b"" for number, name in enumerate(names)})
    found = inputs.Inputs(logkiln.Redaction(), pytest.fail, None).find([tmp_path / "0", tmp_path / "1"])
    assert [source.name for source in found] == names


def test_a_push_starts_before_the_tree_is_listed_and_still_finds_namesakes(raw_server, write, tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "_LOOK_AHEAD", 3)
    monkeypatch.setattr(comparing, "_BATCH_LOGS", 2)
    write({f"lazy/{folder}/{number}": b"x" for folder in "az" for number in range(6)})
    errors, late = [], {"lazy/z/late": b"1", "lazy/z/twin": b"2", "lazy/z/twin.gz": gzip.compress(b"3")}
    with connect(raw_server) as server:
        done = server.push(tmp_path, on_error=errors.append, on_progress=lambda *_: (write(late), late.clear()))
        assert [log.name for log in server.ls(name="lazy/z/[a-z]*")] == ["lazy/z/late"]
    assert (done.logs, ["same name" in str(error) for error in errors]) == (13, [True, True])


def test_only_what_is_missing_is_sent_again(server, write, tmp_path, sent):
    logs = {f"resumed/{n}.gz": gzip.compress(b"plum-teapot-pie\n" + build_log(n * 30_000, n)) for n in range(4)}
    write(logs)
    with connect(server) as store:
        assert store.push(tmp_path, secrets=["plum-teapot-pie"]).logs == 4
        write({"resumed/1.gz": gzip.compress(b"changed"), "resumed/2.gz": b"broken", "resumed/new": b"new\n"})
        sent.clear()
        errors = []
        done = store.push(tmp_path, secrets=["plum-teapot-pie"], on_error=errors.append)
    assert (sent, done.logs, done.unchanged) == (["resumed/new"], 1, 2)
    assert list(map(type, errors)) == [logkiln.ExistsError, logkiln.InvalidError]


def test_a_push_outlasts_a_server_that_is_killed(start_server, write, tmp_path, monkeypatch):
    monkeypatch.setattr(comparing, "_BATCH_LOGS", 10)
    logs = {f"{number:03}": build_log(2000, number) for number in range(100)}
    write(logs)
    first, restarts = start_server(), []

    def crash(done, total):
        if done > total / 2 and not restarts:
            first.process.kill()
            first.process.wait()
            restarts.append(threads.submit(start_server, "--listen", first.address, data=first.data))

    with ThreadPoolExecutor(1) as threads, connect(first) as server:
        done = server.push(tmp_path, on_progress=crash)
        assert (done.logs + done.unchanged, len(restarts)) == (100, 1)
        assert {log.name: b"".join(chunks) for log, chunks in server.contents()} == logs
        restarts[0].result().stop()
        with pytest.raises(logkiln.UnavailableError):
            server.push(tmp_path, wait=0.3)


def test_a_file_past_the_limit_is_refused_unsent(raw_server, write, tmp_path):
    write({"limit/huge": b"", "limit/small": b"a\n"})
    os.truncate(tmp_path / "limit/huge", (4 << 30) + 1)
    errors = []
    with connect(raw_server) as server:
        assert server.push(tmp_path, on_error=errors.append).logs == 1
    assert [(type(error), str(error)) for error in errors] == [
        (logkiln.LimitError, f"{tmp_path}/limit/huge: a log can be at most 4,294,967,296 bytes")
    ]


def test_compare_gives_the_verdicts_of_a_push(server, write, tmp_path):
    write({"verdicts/a": b"text"})
    with connect(server) as store:
        store.push(tmp_path)
    digest = hashlib.sha256(b"text").digest()
    asked = [("verdicts/b", digest), ("verdicts/a", b""), ("verdicts/a", digest), ("verdicts/a", digest[::-1])]
    candidates = [{"name": name, "sha256": sha256} for name, sha256 in asked]
    for profile, third in (pb.PROFILE_UNSPECIFIED, "SAME"), (pb.PROFILE_STRICT, "LESS_REDACTED"):
        (answer,) = query(server, "Compare", logs=candidates, redact=profile)
        verdicts = [pb.Comparison.Verdict.Name(found.verdict).removeprefix("VERDICT_") for found in answer.logs]
        assert verdicts == ["ABSENT", "TAKEN", third, "DIFFERENT"]
    with pytest.raises(logkiln.LimitError):
        query(server, "Compare", logs=candidates * 2000)


def test_a_write_token_resumes_but_neither_replaces_nor_learns_more(server, write, tmp_path):
    write({"builder/a": b"cd /home/qtester\n"})
    with connect(server) as admin:
        token = admin.create_token("importer", "write")
    with logkiln.connect(server.address, token) as builder:
        assert (builder.push(tmp_path).logs, builder.push(tmp_path).unchanged) == (1, 1)
        with pytest.raises(logkiln.DeniedError):
            builder.push(tmp_path, replace=True)
        request = pb.CompareRequest(
            logs=[{"name": "builder/a", "sha256": hashlib.sha256(b"cd /home/qtester\n").digest()}]
        )
        (answer,) = builder._query("Compare", request)
    assert list(answer.logs) == [pb.Comparison(verdict=pb.Comparison.VERDICT_SAME)]


def test_unpack_gzip_is_the_way_back(cli, write, files_in, tmp_path):
    logs = {"a/empty": b"", "a/long.txt": random.Random(1).randbytes(2_500_000), "b.log": build_log(10)}
    write({f"in/{name}.gz": gzip.compress(log, 1) for name, log in logs.items()})
    cli("pack", "in", "-o", "logs.kiln", "--redact", "none", "--level", "fast", "--time", "@1000000000")
    assert cli("unpack", "-a", "logs.kiln", "-o", "out", "--gzip").status == 0
    assert files_in(tmp_path / "out").keys() == {f"{name}.gz" for name in logs}
    for name, log in logs.items():
        assert (subprocess.check_output(["gzip", "-dc", f"out/{name}.gz"]) == log) is True
        assert (tmp_path / f"out/{name}.gz").stat().st_mtime == 10**9
    assert "b.log.gz already exists" in cli("unpack", "-a", "logs.kiln", "-o", "out", "--gzip").err
