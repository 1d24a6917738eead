import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import grpc
import pytest

from farms import blobs_of
from logkiln.storing.uploading import Upload
from logkiln_core.errors import ExistsError, InvalidError, LimitError
from logkiln_core.limits import MIB, SEGMENT_BYTES
from logkiln_proto.v1 import logkiln_pb2 as pb
from server.calls import (
    START,
    begin,
    build_log,
    cat,
    chunk,
    end,
    logs,
    names,
    open_push,
    push,
    push_uploads,
    query,
    spooled,
    wait_until,
)

CONTENTS = {
    "empty": b"",
    "newline": b"\n",
    "unfinished": b"one\r\ntwo\nthree",
    "every-byte": bytes(range(256)) * 3,
    "random": random.Random(1).randbytes(3 * MIB + 7),
    "utf-16-le": "\ufeffBuild succeeded 😀\r\n    0 Warning(s)\r\n".encode("utf-16-le"),
    "utf-16-be": "\ufeffBuild succeeded\r\n".encode("utf-16-be"),
    "utf-16-cut": "\ufeffBuild succ".encode("utf-16-le")[:-1],
    "progress": b"".join(b"\r%d%%" % (step % 100) for step in range(50_000)),
    "build é 日本": build_log(1000),
}


def test_logs_come_back_byte_for_byte(raw_server):
    pushed = {f"exact/{name}": content for name, content in CONTENTS.items()}
    assert push(raw_server, pushed) == [True] * len(pushed)
    assert [name for name, content in pushed.items() if cat(raw_server, name) != content] == []
    sizes = {log.name: log.size for log in logs(raw_server, name="exact/*")}
    assert sizes == {name: len(content) for name, content in pushed.items()}


def test_chunk_boundaries_do_not_matter(raw_server):
    content, rng = build_log(150_000), random.Random(2)
    cuts = [0, *sorted(rng.choices(range(len(content)), k=40)), len(content)]
    chunks = [b"", *(content[start:stop] for start, stop in pairwise(cuts))]
    assert push_uploads(raw_server, [Upload("chunked", chunks)]) == [True]
    assert cat(raw_server, "chunked") == content
    assert push(raw_server, {"chunked": content}) == [False]
    assert spooled(raw_server) == []


def test_a_log_spans_segments(raw_server):
    line = b"linking" + b" libfoo.a" * 100 + b"\n"
    count = SEGMENT_BYTES // len(line) + 1000
    content = b"first\n" + line * count + b"last\n"
    assert push(raw_server, {"spanning": content}) == [True]
    [stats] = query(raw_server, "Stats", filters={"names": ["spanning"]})
    assert (stats.logs, stats.segments, stats.size, stats.records) == (1, 2, len(content), count + 2)
    assert (cat(raw_server, "spanning") == content) is True  # keeps pytest from comparing them line by line
    assert cat(raw_server, "spanning", first_line=count + 2) == b"last\n"


def test_a_repeated_push_stores_nothing(raw_server):
    assert push(raw_server, {"repeated": b"same\n"}) == [True]
    before = blobs_of(raw_server.data).keys()
    assert push(raw_server, {"repeated": b"same\n"}) == [False]
    assert blobs_of(raw_server.data).keys() <= before


def test_other_content_needs_replace(raw_server):
    push(raw_server, {"taken": b"old\n"}, labels={"taken": "old"})
    [refusal] = push(raw_server, {"taken": b"new\n"})
    assert isinstance(refusal, ExistsError)
    assert cat(raw_server, "taken") == b"old\n"

    assert push(raw_server, {"taken": b"new\n"}, labels={"taken": "new"}, replace=True) == [True]
    assert cat(raw_server, "taken") == b"new\n"
    assert names(raw_server, labels={"taken": "old"}) == []
    assert names(raw_server, labels={"taken": "new"}) == ["taken"]


def test_uploads_of_one_name_take_effect_in_order(raw_server):
    uploads = [Upload("ordered", [b"1"]), Upload("ordered", [b"1"]), Upload("ordered", [b"2"], replace=True)]
    assert push_uploads(raw_server, uploads) == [True, False, True]
    assert cat(raw_server, "ordered") == b"2"


def test_one_of_many_rivals_gets_the_name(raw_server):
    with ThreadPoolExecutor(8) as threads:
        outcomes = list(threads.map(lambda n: push(raw_server, {"rival": b"%d" % n})[0], range(8)))
    assert sum(isinstance(outcome, ExistsError) for outcome in outcomes) == 7
    assert cat(raw_server, "rival") == b"%d" % outcomes.index(True)


def test_a_log_is_stored_without_waiting_for_the_next(raw_server):
    def uploads():
        yield Upload("paced/1", [b"text"])
        wait_until(lambda: names(raw_server, name="paced/*"))
        yield Upload("paced/2", [b"text"])

    assert push_uploads(raw_server, uploads()) == [True, True]


def unreadable():
    yield b"the start\n"
    raise InvalidError("truncated")


def test_a_failed_upload_does_not_stop_the_others(raw_server):
    uploads = [
        Upload("mixed/unreadable", unreadable()),
        Upload("mixed/a", [b"a"]),
        Upload("../outside", [b"b"]),
        Upload("mixed/" + "x" * 2000, [b"c"]),
        Upload("mixed/far-off", [b"d"], time=10**15),
        Upload("mixed/b", [b"e"]),
        Upload("mixed/unreadable-too", unreadable()),
    ]
    kinds = [type(outcome) for outcome in push_uploads(raw_server, uploads)]
    assert kinds == [InvalidError, bool, InvalidError, LimitError, InvalidError, bool, InvalidError]
    assert names(raw_server, name="mixed/*") == ["mixed/a", "mixed/b"]


def test_the_callers_own_exception_reaches_it(raw_server):
    with pytest.raises(ZeroDivisionError):
        push_uploads(raw_server, [Upload("crashed", (b"%d" % (1 // n) for n in (1, 0)))])
    assert names(raw_server, name="crashed") == []


def test_the_server_checks_what_any_client_sends(raw_server):
    with open_push(raw_server) as (call, send):
        send(begin("bare/../up"), chunk(b"x"), end(b"x"))
        send(begin("bare/label", labels={"a=b": "c"}), end(b""))
        send(begin("bare/altered"), chunk(b"x"), end(b"y"))
        send(begin("bare/abandoned"), chunk(b"x"), pb.PushStep(abandon={}))
        send(begin("bare/sound"), chunk(b"x"), end(b"x"), None)
        receipts = [(r.number, r.outcome, r.code) for response in call for r in response.receipts]
    invalid = pb.Receipt.OUTCOME_REFUSED, grpc.StatusCode.INVALID_ARGUMENT.value[0]
    assert receipts == [(0, *invalid), (1, *invalid), (2, *invalid), (4, pb.Receipt.OUTCOME_STORED, 0)]
    assert names(raw_server, name="bare/*") == ["bare/sound"]


@pytest.mark.parametrize("steps", [[chunk(b"x")], [START], [begin("disorder/1"), begin("disorder/2"), end(b"")]])
def test_steps_out_of_order_end_the_call(raw_server, steps):
    with open_push(raw_server) as (call, send), pytest.raises(grpc.RpcError) as failure:
        send(*steps)
        next(call)
    assert failure.value.code() is grpc.StatusCode.INVALID_ARGUMENT
    assert names(raw_server, name="disorder/*") == []
