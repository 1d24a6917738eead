"""A value that only a later line shows to be a secret leaves the earlier lines, however the log ends."""

import random
import string
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import logkiln
from live.appending import Call, wait_until
from logkiln.remote.connection import Remote

PURGED, STRAY, RESUMED = b"marmalade and toast", b"hT5nW8cJ3yDq6Mb2", b"qR4mZ7xB9kVs2Ld6"


@pytest.fixture
def value():
    return b"vK7pQ" + uuid.uuid4().hex[:8].encode() + b"Lx4Tn"


def state(store, name):
    return next(store.ls(names=[name])).state


def spooled_text(data):
    return b"".join(path.read_bytes() for path in (data / "unsent").glob("*/log"))


def test_it_leaves_in_the_commit_that_stores_the_revealing_line(farm, store, name, until, stored_text, value):
    with store.writer(f"{name}.neighbour") as neighbour, store.writer(name) as log:
        log.write(b"trying %s now\n" % value)
        neighbour.write(b"shares a segment\n")
        until(lambda: value in store.cat(name))
        log.write(b"password=%s\n" % value)
        text = until(lambda: b"password=" in (text := store.cat(name)) and text)
        assert text == b"trying [redacted-password] now\npassword=[redacted-password]\n"
        until(lambda: value not in stored_text(farm))
        neighbour.write(b"and goes on\n")
        until(lambda: store.cat(f"{name}.neighbour") == b"shares a segment\nand goes on\n")


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_so_does_an_identity(store, name, until, codec):
    text = "hello qwibbleton\r\ncd /home/qwibbleton/src\r\nnext\r\n"
    whole, first, second = (text[:end].encode(codec) for end in (None, text.index("cd"), text.index("next")))
    with store.writer(name) as log:
        log.write(first)
        until(lambda: store.cat(name) == first)
        log.write(second[len(first) :])
        until(lambda: "/home/" in store.cat(name).decode(codec))
        log.write(whole[len(second) :])
        live = until(lambda: "next" in (text := store.cat(name)).decode(codec) and text)
    assert ("qwibbleton" in live.decode(codec), live) == (False, store.cat(name))


@pytest.fixture(scope="module")
def restarted(start_shared_server, hasty):
    """A server that was killed with one log live, and just after another was taken up again and completed."""
    first = start_shared_server(*hasty)
    with logkiln.connect(first.address, first.token) as store, closing(Remote(first.address, first.token)) as remote:

        def begin(name, value):
            calls.append(call := Call(remote, name=name, writer=name.encode().ljust(16)))
            call.send(0, bare := b"trying %s\n" % value)
            return call, bare + b"password=%s\n" % value

        calls = []
        begin("resumed", RESUMED)
        for number in range(12):  # so many that the space of one alone is not worth a rewrite
            with store.writer(f"neighbour/{number}") as neighbour:
                neighbour.write(b"passing by\n")
        wait_until(lambda: state(store, "resumed") == "incomplete")
        assert store.compact().segments == 1
        call, text = begin("resumed", RESUMED)
        call.send(0, text)
        call.end(text)

        call, text = begin("stray", STRAY)
        wait_until(lambda: STRAY in store.cat("stray"))
        call.send(0, text)
        wait_until(lambda: b"password=" in store.cat("stray"))
        first.process.kill()
        first.process.wait()
        for call in calls:
            call.drop()
    return start_shared_server(*hasty, data=first.data)


def test_a_log_that_is_abandoned_across_a_restart(restarted, until, stored_text):
    with logkiln.connect(restarted.address, restarted.token) as store:
        until(lambda: state(store, "stray") == "incomplete")
        assert store.cat("stray") == b"trying [redacted-password]\npassword=[redacted-password]\n"
    until(lambda: STRAY not in stored_text(restarted))


def test_the_text_with_which_a_log_was_abandoned(restarted, until, stored_text):
    until(lambda: RESUMED not in (text := stored_text(restarted)) and b"passing by" in text)


def test_a_log_that_is_purged_while_live(farm, store, name, until, stored_text, value):
    with store.writer(name) as log:
        log.write(b"trying %s\nboth %s, and %s here\n" % (value, PURGED, value))
        until(lambda: store.cat(name))
        store.purge([PURGED])
        log.write(b"password=%s\n" % value)
        live = until(lambda: b"password=" in (text := store.cat(name)) and text)
        log.write(b"the end")
    assert live.splitlines() == [
        b"trying [redacted-password]",
        b"both [redacted-known], and [redacted-secret] here",
        b"password=[redacted-password]",
    ]
    assert (store.cat(name), state(store, name)) == (live + b"the end", "complete")
    until(lambda: value not in (text := stored_text(farm)) and PURGED not in text)


def test_a_purged_log_whose_revealing_line_arrives_masked_from_a_spool(append, store, name, until, value):
    append().send(0, b"trying %s\nthen %s\n" % (value, PURGED))
    until(lambda: store.cat(name))
    store.purge([PURGED])
    call = append(restart=True)
    call.send(0, masked := b"trying [redacted-password]\nthen %s\npassword=[redacted-password]\n" % PURGED)
    call.end(masked)
    assert store.cat(name) == masked.replace(PURGED, b"[redacted-known]")


def test_a_value_that_is_purged_from_an_abandoned_line_stays_out_of_its_rest(append, store, name, until):
    long = b"a-rather-long-value-that-ends-in-custard"
    text = b"one %s two three\nfour\n" % long
    append().send(0, text[: text.index(b"three")])
    until(lambda: state(store, name) == "incomplete")
    store.purge([long])
    append().send(0, text)
    assert until(lambda: b"four" in (live := store.cat(name)) and live) == b"one [redacted-known] two three\nfour\n"


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_the_spool_of_a_killed_client(command, store, name, nowhere, until, default_data, value, codec):
    lines = [f"trying {value.decode()}\n", f"password={value.decode()}\n", "next\n"]
    process, sent = command("push", "-", "--name", name, address=nowhere), 0
    for count, line in enumerate(lines, 1):
        sent += process.stdin.write("".join(lines[:count]).encode(codec)[sent:])
        process.stdin.flush()
        text = until(lambda: line[:4] in (text := spooled_text(default_data).decode(codec)) and text)  # noqa: B023
        assert (value.decode() in text) == (count == 1)
    process.kill()
    process.wait()
    assert store.send_spooled(meant_for=nowhere).logs == 1
    assert store.cat(name).decode(codec) == "trying [redacted-password]\npassword=[redacted-password]\nnext\n"


def test_a_long_spool(nowhere, name, until, default_data, value):
    with logkiln.connect(nowhere, "token") as away:
        log = away.writer(name)
        log.write(b"trying %s\n" % value)
        until(lambda: spooled_text(default_data))
        log.write(filler := (b"and on " * 146 + b"\n") * 66_000)
        log.write(b"password=%s\n" % value)
        with pytest.raises(logkiln.UnavailableError, match="is spooled"):
            log.close()
    is_right = spooled_text(default_data) == b"trying [redacted-password]\n%spassword=[redacted-password]\n" % filler
    assert is_right


def test_followers_see_each_line_once_while_many_secrets_are_revealed(store, name, until):
    draw, count = random.Random(4), 600
    values = [bytes(draw.choices(string.ascii_letters.encode(), k=14)) + b"7x" for _ in range(count + 50)]
    lines = [b"%d trying %s password=%s\n" % (at, values[at + 50], values[at]) for at in range(count)]
    with ThreadPoolExecutor() as threads, store.writer(name) as log:
        log.write(b"start\n")
        until(lambda: store.cat(name))
        followed = threads.submit(lambda: b"".join(store.follow(name)))
        for end in range(200, count + 1, 200):
            log.write(b"".join(lines[end - 200 : end]))
            live = until(lambda: (text := store.cat(name)).count(b"\n") == end + 1 and text)  # noqa: B023
            assert not [each for each in values[:end] if each in live]
        log.close()
        assert [int(line.split()[0]) for line in followed.result().splitlines()[1:]] == list(range(count))
