"""What the server refuses, whatever the client."""

import asyncio
from types import SimpleNamespace

import pytest

import logkiln
from logkiln_core.errors import LimitError
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.intake import push
from server.calls import START, begin, chunk, wait_until


def test_a_log_is_refused_as_soon_as_it_passes_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LOG_BYTES", 1_000_000)
    taken = []

    async def requests():
        yield pb.PushRequest(steps=[START, begin("endless")])
        while len(taken) < 100:
            taken.append(250_000)
            yield pb.PushRequest(steps=[chunk(bytes(250_000))])

    batcher = SimpleNamespace(spool_folder=tmp_path, spooling=asyncio.Semaphore())
    with pytest.raises(LimitError, match="1,000,000 bytes"):
        asyncio.run(push.push(batcher, Profile.NONE, requests(), lambda _: asyncio.sleep(0)))
    assert (sum(taken), list(tmp_path.iterdir())) == (1_250_000, [])


def test_an_unfinished_log_is_not_taken_for_its_original(raw_server, write, tmp_path):
    write({"unfinished/build.log": b"step 1\n"})
    with logkiln.connect(raw_server.address, raw_server.token) as server:
        with server.writer("unfinished/build.log") as writer:
            writer.write(b"step 1\n")
            wait_until(lambda: list(server.ls(name="unfinished/*")))
            for replace in False, True:
                with pytest.raises(logkiln.ExistsError, match="still being written"):
                    server.push(tmp_path, replace=replace)
            writer.close(incomplete=True)
        assert server.verify_against(tmp_path).faults == {"different": 1}
        with pytest.raises(logkiln.ExistsError, match="incomplete"):
            server.push(tmp_path)
        assert server.push(tmp_path, replace=True).logs == 1
        assert server.verify_against(tmp_path).holds
