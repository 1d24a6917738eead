"""A short fault run, and proof that its model notices each kind of broken promise."""

from io import BytesIO
from random import Random
from types import SimpleNamespace

import pytest

import logkiln
from benchmarks.faults.model import BrokenPromiseError, Model, Version
from benchmarks.faults.rounds import Run
from benchmarks.faults.servers import Server, small_disk


def test_kills_and_a_damaged_segment(tmp_path):
    with Run([Server(tmp_path / "data", tmp_path / "log")], seed=1).started(tmp_path) as run:
        for kind, victim in ("replacement", "worker"), ("sealing", "server"), ("compaction", "both"):
            for _ in range(30):  # a short call often ends just as it is aimed at
                run.kill(kind, victim)
                if run.landed[kind]:
                    break
            assert run.landed[kind], f"no kill landed in {kind}"
        assert run.damage()


def test_a_full_disk(tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        if not disk:
            pytest.skip("this system allows neither a mount nor RLIMIT_FSIZE")
        server = Server(tmp_path / "disk/data", tmp_path / "log")
        with Run([server], seed=1).started(tmp_path) as run:
            run.fill(disk, "upload", and_kill=True)
            assert run.refusals
            if (tmp_path / "disk").is_mount():
                disk.fill(server, spare=4 << 20)
                fill_with_logs_and_delete_them(server)


def fill_with_logs_and_delete_them(server):
    draw = Random(1)
    with logkiln.connect(server.address, server.token) as store:
        with pytest.raises(logkiln.UnavailableError, match="disk is full"):
            for number in range(100):
                store.push(BytesIO(draw.randbytes(100_000)), name=f"bulk/{number}", wait=0)
        assert store.rm(name="bulk/*") == number > 0
        assert store.push(BytesIO(b"room again\n"), name="after", wait=0).logs == 1


@pytest.mark.parametrize(
    ("fault", "is_acknowledged", "stored", "state"),
    [
        ("is lost", True, None, None),
        ("is changed", True, b"jam\nother\n", "complete"),
        ("is changed", False, b"jam\n", "complete"),  # a part, shown as complete
        ("is changed", True, b"jam\n", "incomplete"),
        ("though it was deleted", True, b"jam\nend\n", "complete"),
        ("purged value again", True, b"jam\nend\n", "complete"),
    ],
)
def test_the_model_notices(fault, is_acknowledged, stored, state):
    model, version = Model(), Version(b"jam\nend\n", b"jam", {}, is_live=True)
    model.offer("log", version)
    if is_acknowledged:
        model.acknowledge("log", None if "deleted" in fault else version)
    if "purged" in fault:
        with model.purging(b"jam"):
            pass
    logs = [SimpleNamespace(name="log", state=state, labels={})] if stored else []
    store = SimpleNamespace(
        ls=lambda: logs,
        contents=lambda: [(log, [stored]) for log in logs],
        verify=lambda: logkiln.Verification(0, 0, {}),
    )
    with pytest.raises(BrokenPromiseError, match=fault):
        model.check(store)
