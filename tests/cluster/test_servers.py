"""Several servers on one S3 bucket and one PostgreSQL database."""

import itertools
import os
import queue
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import pytest

import logkiln
from farms import PLACES, all_that_is_in, blobs_of, build, contents, eventually, names, push, segments
from logkiln.remote.connection import Remote
from logkiln_proto.v1.live_pb2 import AppendRequest

EAGER = {"LOGKILN_UPKEEP_COMPACT": "true", "LOGKILN_UPKEEP_COMPACT_AFTER": "0s", "LOGKILN_UPKEEP_IDLE_AFTER": "0s"}
SILENCE = 6
EAGER["LOGKILN_LIVE_ABANDON_SECONDS"] = str(SILENCE)


@pytest.fixture(scope="module")
def servers(services, start_shared_server):
    """They start at once on an empty store, and all compact. The third is there to be killed."""
    place = services.new_place()
    with ThreadPoolExecutor() as threads:
        started = list(threads.map(lambda _: start_shared_server(*place.options, variables=EAGER), range(3)))
    PLACES.update({server.data: place for server in started})
    yield started
    for server in started:
        server.stop()


@pytest.fixture
def one(servers):
    with logkiln.connect(servers[0].address, servers[1].token) as client:
        yield client


@pytest.fixture
def other(servers):
    with logkiln.connect(servers[1].address, servers[0].token) as client:
        yield client


def test_what_one_server_stores_another_serves_with_the_same_pseudonyms_and_tokens(one, other, servers):
    text = b"error: no such file /home/wendel/setup.py\n"
    push(one, "same/a", text, labels={"via": "one"})
    push(other, "same/b", text)
    assert other.cat("same/a") == one.cat("same/b")
    assert b"wendel" not in other.cat("same/a")
    assert push(other, "same/a", text, labels={"via": "one"}).unchanged == 1
    assert [match.name for match in other.grep("no such file", labels={"via": "one"})] == ["same/a"]
    with logkiln.connect(servers[1].address, one.create_token("reader", "read")) as reader:
        assert reader.cat("same/a")
        one.revoke_token("reader")
        with pytest.raises(logkiln.UnauthenticatedError):
            reader.cat("same/a")


def test_of_two_uploads_of_one_name_through_two_servers_one_wins(one, other):
    def offer(client, name, text):
        with suppress(logkiln.ExistsError):
            return text if push(client, name, text).logs else None

    with ThreadPoolExecutor() as threads:
        for name in (f"race/{number}" for number in range(8)):
            (winner,) = filter(None, threads.map(offer, (one, other), (name, name), (b"one\n", b"other\n")))
            assert one.cat(name) == winner


def test_a_live_log_is_followed_and_purged_through_another_server(one, other, servers):
    with one.writer("running") as writer:
        writer.write(b"using marzipan-lighthouse\n")
        eventually(lambda: [log.size > 0 for log in other.ls(name="running")] == [True])
        following = other.follow("running")
        assert next(following) == b"using marzipan-lighthouse\n"
        assert other.purge("marzipan-lighthouse").remaining == []
        writer.write(b"done\n")
    assert b"".join(following) == b"done\n"
    assert one.cat("running") == b"using [redacted-known]\ndone\n"
    assert b"marzipan" not in all_that_is_in(servers[0].data)


def test_a_writer_goes_on_through_another_server_and_the_one_it_left_does_not_seal_its_log(servers, one):
    opening = AppendRequest(open=AppendRequest.Open(name="moving", writer=os.urandom(16)))

    @contextmanager
    def appending(server):
        requests = queue.SimpleQueue()
        with closing(Remote(server.address, server.token)) as remote:
            call = remote.start("Append", iter(requests.get, None))
            requests.put(opening)
            next(response for response in call if response.HasField("opened"))
            try:
                yield lambda text: requests.put(AppendRequest(chunk=AppendRequest.Chunk(offset=0, data=text)))
            finally:
                call.cancel()
                requests.put(None)

    def state():
        return next(iter(one.ls(name="moving"))).state

    with appending(servers[0]) as send:
        send(b"first\n")
        eventually(lambda: one.cat("moving") == b"first\n")
    with appending(servers[1]) as send:
        until = time.monotonic() + 1.5 * SILENCE
        while time.monotonic() < until:
            send(b"first\nsecond\n")
            assert state() == "live"
            time.sleep(0.2)
    eventually(lambda: state() == "incomplete")
    assert one.cat("moving") == b"first\nsecond\n"


@pytest.mark.parametrize("part", ["s3", "postgres"])
def test_uploads_fail_as_unavailable_during_an_outage_and_succeed_after_it(part, services, servers, one, other):
    with getattr(services, part).stopped(), pytest.raises(logkiln.UnavailableError) as failure:
        push(one, f"outage/{part}", b"text\n")
    assert push(one, f"outage/{part}", b"text\n").logs == 1
    assert other.cat(f"outage/{part}") == b"text\n"
    said = str(failure.value) + "".join(server.output() for server in servers)
    password = PLACES[servers[0].data].catalog.split(":")[2].partition("@")[0]
    keys = [services.environment[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")]
    assert not [secret for secret in (password, *keys) if secret in said]


def test_no_acknowledged_log_is_lost_or_doubled_when_a_server_is_killed_while_all_compact(servers, one):
    survivor, _, victim = servers
    acknowledged, done = {survivor: [], victim: []}, threading.Event()

    def upload(server, project):
        with logkiln.connect(server.address, server.token) as client, suppress(logkiln.UnavailableError):
            for number in itertools.takewhile(lambda _: not done.wait(0.05), itertools.count()):
                push(client, name := f"kill/{project}/{number}", build(project, number, 40))
                acknowledged[server].append(name)

    def total():
        return sum(map(len, acknowledged.values()))

    with ThreadPoolExecutor() as threads, logkiln.connect(victim.address, victim.token) as doomed:
        uploads = [threads.submit(upload, *job) for job in [(survivor, "a"), (victim, "b"), (victim, "c")]]
        try:
            eventually(lambda: min(map(len, acknowledged.values())) > 15 and len(segments(victim.data)) < total())
            threads.submit(doomed.compact)  # so that it is likely to die with the claim
            before = total()
            eventually(lambda: total() > before + 3)
            victim.process.send_signal(signal.SIGKILL)
            before = total()
            eventually(lambda: total() > before + 10)
        finally:
            done.set()
    assert [upload.result() for upload in uploads] == [None] * 3

    assert one.compact().damaged == 0
    listed = [name for name in names(one) if name.startswith("kill/")]
    assert len(listed) == len(set(listed))
    assert set(listed) >= {*acknowledged[survivor], *acknowledged[victim]}
    stored = contents(one)
    assert all(stored[name] == build(name.split("/")[1], int(name.split("/")[2]), 40) for name in listed)
    assert sum(count for _, count in one.count("compiling", name="kill/*")) == 40 * len(listed)
    assert not one.verify().damaged
    blobs = blobs_of(survivor.data)
    eventually(lambda: len(blobs.keys() - blobs.pending()) <= 4)  # the dead server's holds lapse
