"""Metrics, the server's own log, limits on calls, and stopping."""

import asyncio
import json
import logging
import queue
import re
import sys
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from logkiln_core import locations
from logkiln_core import query as core_query
from logkiln_core.errors import LimitError, NotFoundError, UnauthenticatedError, UnavailableError
from logkiln_core.redaction import Settings
from logkiln_proto.v1 import live_pb2
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import own_log
from logkiln_server.rpc.queries import answer
from logkiln_server.store.embedded import open_embedded
from server.calls import (
    begin,
    blobs,
    build_log,
    cat,
    channel,
    chunk,
    connect,
    end,
    names,
    open_push,
    push,
    query,
    wait_until,
)


def scrape(server):
    with closing(HTTPConnection(re.search(r"metrics on http://(\S+)/metrics", server.output())[1])) as connection:
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()


def metric(scraped, name, **labels):
    samples = [sample for family in text_string_to_metric_families(scraped) for sample in family.samples]
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


def test_metrics(farm):
    def grown(name, **labels):
        return metric(scrape(farm), name, **labels) - metric(before, name, **labels)

    content = build_log(100)
    wait_until(lambda: metric(scrape(farm), "logkiln_logs") == len(names(farm)))
    before = scrape(farm)
    assert push(farm, {"quokka/1": content, "quokka/2": content}, labels={"wombat": "numbat"}) == [True, True]
    assert cat(farm, "quokka/1") == content
    with pytest.raises(NotFoundError):
        cat(farm, "quokka/3")
    wait_until(lambda: grown("logkiln_logs") == 2)
    assert grown("logkiln_log_bytes") == 2 * len(content)
    assert 0 < metric(scrape(farm), "logkiln_segment_bytes") <= sum(blob.stat().st_size for blob in blobs(farm))
    assert grown("logkiln_calls_total", method="Cat") == 2
    assert grown("logkiln_call_seconds_count", method="Cat") == 2
    assert grown("logkiln_call_failures_total", method="Cat", status="NOT_FOUND") == 1
    assert not re.search("quokka|wombat|numbat|compiling", scrape(farm))


def test_streams_at_once_are_limited_for_each_kind(farm):
    with ExitStack() as held:
        calls = [held.enter_context(open_push(farm))[0] for _ in range(3)]
        assert metric(scrape(farm), "logkiln_open_calls", method="Push") == 3
        with pytest.raises(LimitError, match=r"3 write streams at once \(max_streams\)"):
            push(farm, {"crowded": b"text\n"})
        assert names(farm, name="crowded") == []
        calls[0].cancel()
        wait_until(lambda: metric(scrape(farm), "logkiln_open_calls", method="Push") == 2)
        held.enter_context(open_push(farm))


def test_the_log_is_json_off_a_terminal(farm):
    with connect(farm, "not-a-token") as remote, pytest.raises(UnauthenticatedError):
        list(remote.query("Pull", pb.PullRequest()))
    lines = [json.loads(line) for line in farm.output().splitlines() if "listening on" not in line]
    *_, refusal = [line for line in lines if line.get("method") == "Pull"]
    assert refusal.items() >= {"level": "warning", "message": "call refused", "status": "UNAUTHENTICATED"}.items()
    assert refusal.keys() >= {"time", "peer"}
    assert "not-a-token" not in farm.output()


@pytest.mark.parametrize(
    ("style", "terminal", "as_json"),
    [("auto", False, True), ("auto", True, False), ("json", True, True), ("text", False, False)],
)
def test_log_formats(capsys, monkeypatch, style, terminal, as_json):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(logging.root, "handlers", [])
    own_log.configure(own_log.LogFormat(style))
    logging.captureWarnings(False)
    try:
        raise ValueError("QUOTED".lower())
    except ValueError:
        logging.getLogger("logkiln_server").exception("it \x1b broke", extra={"log": "a\nb"})
    [line] = capsys.readouterr().err.splitlines()
    assert line.isprintable() and "ValueError" in line and "quoted" not in line
    assert json.loads(line)["log"] == "a\nb" if as_json else line.startswith("logkiln-server: it \\x1b broke log=")


def test_only_a_querys_own_time_counts_against_it(monkeypatch):
    def run(method, source, pause):
        for number in range(1, 5):
            time.sleep(pause)
            yield number

    async def ask(method, pause, reading):
        received = []

        async def send(response):
            received.append(response)
            await asyncio.sleep(reading)

        await answer(method, None, pause, send, seconds=0.5)
        return len(received)

    async def scenario():
        return await asyncio.gather(
            ask("Grep", 0, 0.2), ask("Pull", 0.2, 0), ask("Grep", 0.2, 0), return_exceptions=True
        )

    monkeypatch.setattr(core_query, "run", run)
    slow_reader, long_pull, long_search = asyncio.run(scenario())
    assert (slow_reader, long_pull) == (4, 4)
    assert isinstance(long_search, LimitError)


def test_the_query_limit_and_then_a_graceful_stop(start_server):
    server = start_server("--redact", "none", "--query-seconds", "0.00001", "--stop-seconds", "3")
    content = build_log(20_000)
    push(server, {"long": content})
    with pytest.raises(LimitError, match=r"seconds \(query_seconds\)"):
        query(server, "Templates")
    assert cat(server, "long") == content
    assert query(server, "Pull")

    with ExitStack() as held:
        remote, appends = held.enter_context(connect(server)), queue.SimpleQueue()
        held.callback(appends.put, None)
        appends.put(live_pb2.AppendRequest(open={"name": "live", "writer": bytes(16)}))
        appends.put(live_pb2.AppendRequest(chunk={"data": b"building\n"}))
        writer = remote.query("Append", iter(appends.get, None))
        next(writer)
        wait_until(lambda: "live" in names(server))
        follower = remote.query("Follow", live_pb2.FollowRequest(name="live"))
        next(follower)
        watcher = health_pb2_grpc.HealthStub(held.enter_context(channel(server))).Watch(health_pb2.HealthCheckRequest())
        next(watcher)
        (finishing, send), (stalled, send_stalled) = (held.enter_context(open_push(server)) for _ in range(2))
        send(begin("under-way"), chunk(content))
        send_stalled(begin("stalled"), chunk(content))

        server.process.terminate()
        for stream in follower, writer:
            with pytest.raises(UnavailableError, match="stopping"):
                list(stream)
        assert next(watcher).status == health_pb2.HealthCheckResponse.NOT_SERVING
        send(end(content), None)  # had those two waited out the time for finishing, this would be too late
        assert [receipt.outcome for part in finishing for receipt in part.receipts] == [pb.Receipt.OUTCOME_STORED]
        with pytest.raises(UnavailableError):
            names(server)
        assert locations.recorded_address(server.data) == server.address  # so no client waits for it to start
        with pytest.raises(grpc.RpcError, match="the server is stopping"):
            next(stalled)
        assert server.process.wait(30) == 0

    assert json.loads(server.output().splitlines()[-1])["message"] == "stopping"
    assert {path.name for path in server.data.iterdir()}.isdisjoint(["address", "catalog.sqlite-wal"])
    with open_embedded(server.data, Settings()) as store:
        assert [log.name for log in store.logs(pb.Filters())] == ["live", "long", "under-way"]
        read = core_query.run("Cat", store, pb.CatRequest(filters={"names": ["under-way"]}))
        assert b"".join(response.data for response in read) == content
