"""Clients that leave, servers that are killed, and files that are damaged."""

import json
import os
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import pytest

from logkiln.storing import uploading
from logkiln.storing.uploading import Upload
from logkiln_core.errors import DamagedError, UnavailableError
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.store.blobs import FolderBlobs
from server.calls import (
    begin,
    blobs,
    build_log,
    cat,
    chunk,
    connect,
    damaged,
    logs,
    names,
    open_push,
    push,
    query,
    spooled,
    wait_until,
)

SPILLS = build_log(1000) * 100  # more than an upload keeps in memory

STALLING_CLIENT = """
import sys, time
from logkiln.remote.connection import Remote
from logkiln.storing import uploading
from logkiln.storing.uploading import Upload

def chunks():
    yield b"some output\\n" * 400_000
    time.sleep(60)

list(uploading.push(Remote(*sys.argv[1:]), [Upload("left/killed", chunks())]))
"""


def assert_nothing_is_left(server, blobs_before):
    wait_until(lambda: not spooled(server))
    assert names(server, name="left/*") == []
    assert blobs(server) == blobs_before
    assert "internal error" not in server.output()


@pytest.mark.parametrize("how", ["ends", "is cancelled"])
def test_an_upload_leaves_nothing_if_its_call(raw_server, how):
    before = blobs(raw_server)
    with open_push(raw_server) as (call, send):
        send(begin("left/early"), chunk(SPILLS))
        wait_until(lambda: spooled(raw_server))
        if how == "ends":
            send(None)
            assert list(call) == []
        else:
            call.cancel()
        assert_nothing_is_left(raw_server, before)


def test_a_killed_client_leaves_nothing(raw_server):
    before = blobs(raw_server)
    with subprocess.Popen([sys.executable, "-c", STALLING_CLIENT, raw_server.address, raw_server.token]) as client:
        try:
            wait_until(lambda: spooled(raw_server))
        finally:
            client.kill()
    assert_nothing_is_left(raw_server, before)


def test_an_interrupted_push_of_a_pipe_does_not_pass_for_complete(raw_server, monkeypatch):
    monkeypatch.setenv("LOGKILN_DATA", str(raw_server.data))
    command = [sys.executable, "-m", "logkiln", "push", "-", "--name", "interrupted"]
    # Tests that a shell starts in the background ignore SIGINT, and so would the client.
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        client = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    finally:
        signal.signal(signal.SIGINT, former)
    with client:
        client.stdin.write(SPILLS)
        wait_until(lambda: names(raw_server, name="interrupted"))
        client.send_signal(signal.SIGINT)
        assert client.wait(30) == 130
    assert [log.state for log in logs(raw_server, names=["interrupted"])] == [pb.STATE_INCOMPLETE]


def workers_of(server):
    tasks = Path(f"/proc/{server.process.pid}/task").glob("*/children")
    children = [int(child) for task in tasks for child in task.read_text().split()]
    return [child for child in children if b"spawn_main" in Path(f"/proc/{child}/cmdline").read_bytes()]


def test_acknowledged_logs_survive_a_kill(start_server):
    first = start_server("--redact", "none")
    push(first, {"replaced": b"old\n"})
    [retired] = blobs(first)
    push(first, {"replaced": b"new\n"}, replace=True)

    def endless():
        for n in count():
            time.sleep(0.001)  # or many thousands would be stored before the first receipt
            yield Upload(f"log/{n}", [build_log(20, n)])

    acknowledged = []
    with open_push(first) as (_, send), connect(first) as remote, pytest.raises(UnavailableError):
        send(begin("unfinished"), chunk(SPILLS))
        wait_until(lambda: spooled(first))
        for upload, outcome in uploading.push(remote, endless()):
            assert outcome is True
            acknowledged.append(upload.name)
            if len(acknowledged) == 50:
                first.process.kill()
    first.process.wait()
    folder = FolderBlobs(first.data / "segments")
    unpublished = folder.put(b"a segment that the catalog never heard of")

    second = start_server("--redact", "none", data=first.data)
    assert second.token == first.token
    stored, name = {}, None
    for response in query(second, "Cat", filters={"name": "log/*"}):
        name = response.log.name or name
        stored[name] = stored.get(name, b"") + response.data
    assert stored.keys() >= set(acknowledged)
    assert stored == {name: build_log(20, int(name.removeprefix("log/"))) for name in stored}
    assert names(second, name="[!l]*") == ["replaced"]
    assert push(second, {"replaced": b"new\n"}) == [False]
    assert spooled(second) == []
    assert folder.pending() == set()
    assert folder.keys().isdisjoint([unpublished, retired.name])


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_the_server_outlasts_its_workers_and_its_disk(farm):
    workers = workers_of(farm)
    assert workers
    for worker in workers:
        os.kill(worker, signal.SIGKILL)
    assert push(farm, {"after-the-kill": b"text\n"}) == [True]

    for folder in ("segments", "spool"):
        away = (farm.data / folder).rename(farm.data / "away")
        [refusal] = push(farm, {folder: SPILLS})
        assert isinstance(refusal, UnavailableError)
        away.rename(farm.data / folder)
        assert push(farm, {folder: SPILLS}) == [True]
    logged = [json.loads(line) for line in farm.output().splitlines() if "listening on" not in line]
    assert sum(line["message"].startswith("storage failed") for line in logged) >= 2  # a worker's, and the server's


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("damage", [flip_a_bit, truncate, Path.unlink])
def test_verify_names_a_damaged_blob(raw_server, damage):
    sound, cached, victim = (f"{damage.__name__}/{name}" for name in ("sound", "cached", "victim"))
    content, blob_of = build_log(500), {}
    for name in (sound, cached, victim):
        before = blobs(raw_server)
        push(raw_server, {name: content})
        [blob_of[name]] = blobs(raw_server) - before
    assert cat(raw_server, cached) == content
    intact = {blob_of[name]: blob_of[name].read_bytes() for name in (cached, victim)}
    for blob in intact:
        damage(blob)
    try:
        found = damaged(raw_server, name=f"{damage.__name__}/*")
        assert found.keys() == {cached, victim}
        assert all(blob_of[name].name in reason for name, reason in found.items())
        with pytest.raises(DamagedError, match=blob_of[victim].name):
            cat(raw_server, victim)
        assert cat(raw_server, sound) == content
        assert push(raw_server, {victim: content}, replace=True) == [True]
        assert cat(raw_server, victim) == content
    finally:
        for blob, content in intact.items():
            blob.write_bytes(content)
