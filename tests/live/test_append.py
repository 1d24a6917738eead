"""The Append call: offsets, writers, redaction as text arrives, sealing and abandonment."""

import base64
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import logkiln
from logkiln.live.sender import Patience
from logkiln_core.journal import Journal
from logkiln_server.live.position import Position

TOKEN = b"ghp_" + b"Zq8Lm2Xv7Rt4Kp9Wn3Bc6Yd1Hf5Js0Ga8Ue2"


def state(store, name):
    return next(store.ls(names=[name])).state


def test_a_retry_duplicates_nothing_and_a_gap_is_refused(append, store, name, until):
    call = append()
    call.send(0, b"one\ntw")
    call.send(0, b"one\ntwo\nth")
    until(lambda: store.cat(name) == b"one\ntwo\n")
    assert (state(store, name), [hit.line for hit in store.grep("two", names=[name])]) == ("live", [2])
    call.send(99, b"far")
    with pytest.raises(logkiln.InvalidError, match="gap"):
        call.answer()
    again = append()
    assert again.first.opened.offset == 10
    again.send(8, b"three")
    assert again.end(b"one\ntwo\nthree").HasField("sealed")
    assert (store.cat(name), state(store, name)) == (b"one\ntwo\nthree", "complete")
    assert append().first.HasField("sealed")  # for a writer that missed the answer


def test_only_its_writer_can_append_to_a_log(append, store, name, until):
    append().send(0, b"mine\n")
    other = append(writer=os.urandom(16))
    assert (other.first.opened.unseen, other.first.opened.offset) == (True, 0)
    other.send(0, b"theirs\n")
    with pytest.raises(logkiln.ExistsError):
        other.end(b"theirs\n")
    assert until(lambda: store.cat(name)) == b"mine\n"


def test_a_write_token_writes_but_neither_replaces_nor_follows(farm, name):
    with logkiln.connect(farm.address, farm.token_for("write")) as builder:
        with builder.writer(name) as log:
            print("built", file=log)
        with pytest.raises(logkiln.DeniedError):
            builder.writer(name, replace=True).close()
        with pytest.raises(logkiln.DeniedError):
            next(builder.follow(name))


@pytest.mark.embedded
def test_secrets_cut_by_appends_and_reconnects_never_reach_the_disk(append, farm, store, name, until, stored_text):
    key = [base64.b64encode(random.Random(n).randbytes(48)) for n in range(4)]
    pem = b"\n".join([b"-----BEGIN RSA PRIVATE KEY-----", *key, b"-----END RSA PRIVATE KEY-----"])
    text = b"start\nusing " + TOKEN + b"\n" + pem + b"\ndone\n"
    for cut in (text.index(TOKEN) + 20, text.index(key[1]) + 30, text.index(key[3]), len(text)):
        call = append()
        call.send(offset := call.first.opened.offset, text[offset:cut])
        until(lambda: store.cat(name).count(b"\n") == text[:cut].count(b"\n"))  # noqa: B023
    on_disk = stored_text(farm)
    assert b"done" in on_disk
    assert not [part for secret in (TOKEN, *key) for part in (secret[4:16], secret[-12:]) if part in on_disk]


def test_a_purged_value_does_not_come_back_at_the_seal(store, name, until):
    with store.writer(name) as log:
        log.write(b"the word is marmalade-sandwich\n")
        until(lambda: store.cat(name))
        store.purge([b"marmalade-sandwich"])
        log.write(b"and more")
    text = store.cat(name)
    assert (b"marmalade" in text, text.endswith(b"\nand more"), state(store, name)) == (False, True, "complete")


def test_an_abandoned_log_is_incomplete_until_its_writer_completes_it(append, store, name, until):
    text = b"one\nusing " + TOKEN + b"\nthree\n"
    with store.writer(f"{name}.quiet"):
        append().send(0, text[:30])
        assert b"".join(store.follow(name)) == b"one\nusing "
        assert (state(store, name), state(store, f"{name}.quiet")) == ("incomplete", "live")
    call = append()
    call.send(call.first.opened.offset, text)
    until(lambda: store.cat(name).endswith(b"three\n"))
    assert (state(store, name), store.cat(name)) == ("live", logkiln.redact(text))
    call.end(text)
    assert (state(store, name), store.cat(name)) == ("complete", logkiln.redact(text))


def test_a_log_that_is_removed_while_live_stays_removed_until_a_person_sends_it(store, name, until):
    log = store.writer(name)
    log.write(b"one\n")
    until(lambda: store.cat(name))
    store.rm(names=[name])
    log.write(b"two\n")
    with pytest.raises(logkiln.NotFoundError, match="is spooled: the log was removed"):
        log.close()
    assert (store.send_spooled().logs, list(store.ls(name=name))) == (0, [])
    assert (store.send_spooled(again=True).logs, store.cat(name)) == (1, b"one\ntwo\n")


def test_a_killed_server_loses_repeats_and_revives_nothing(start_server, hasty, name, until):
    first = start_server(*hasty)
    lines = [b"line %d\n" % number for number in range(30)]
    with logkiln.connect(first.address, first.token) as store:
        orphan, removed = store.writer("orphan.log"), store.writer("removed.log")
        removed.write(b"not wanted\n")
        orphan.write(b"left behind\n")
        with store.writer(name) as log:
            log.write(b"".join(lines[:10]) + lines[10][:3])
            until(lambda: store.cat(name) and store.cat("orphan.log") and store.cat("removed.log"))
            store.rm(names=["removed.log"])
            first.process.kill()
            first.process.wait()
            with pytest.raises(logkiln.UnavailableError, match="spooled"):
                orphan.close(patience=Patience(0, 0))
            log.write(lines[10][3:] + b"".join(lines[11:20]))
            start_server(*hasty, "--listen", first.address, data=first.data)
            until(lambda: store.cat(name) == b"".join(lines[:20]))
            log.write(b"".join(lines[20:]))
        assert (store.cat(name), log.spooled) == (b"".join(lines), False)
        until(lambda: state(store, "orphan.log") == "incomplete")
        assert store.send_spooled().logs == 1
        assert (store.cat("orphan.log"), state(store, "orphan.log")) == (b"left behind\n", "complete")
        with pytest.raises(logkiln.NotFoundError, match="was removed"):
            removed.close()
        assert not list(store.ls(name="removed.log"))
        assert not store.verify().damaged


def test_many_builders_share_segments(store, name, until):
    names = [f"{name}/{number:02}" for number in range(64)]
    writers = [store.writer(each) for each in names]
    for each, writer in zip(names, writers, strict=True):
        writer.write(f"{each} begins\n")
    until(lambda: sum(log.records for log in store.ls(name=f"{name}/*")) == 64)
    assert store.stats(name=f"{name}/*").segments < 32
    with ThreadPoolExecutor(64) as threads:
        assert sum(done.logs for done in threads.map(lambda writer: writer.close(), writers)) == 64
    assert [store.cat(each) for each in names] == [f"{each} begins\n".encode() for each in names]


def test_positions_skip_exactly_what_was_seen():
    draw = random.Random(1)
    for _ in range(2000):
        text = bytes(draw.choices(b"ab\r\n", k=12))
        start, seen = draw.randrange(13), draw.randrange(13)
        at, target = Position.at_end([text[:start]]), Position.at_end([text[:seen]])
        assert at.skip_to(target, text[start:]) == text[max(start, seen) :]


def test_a_journal_reads_from_any_offset_and_hides_its_content(tmp_path):
    draw, journal = random.Random(2), Journal(tmp_path)
    text = b"plain words " * 100_000
    while journal.size < len(text):
        start = max(0, journal.size - draw.randrange(9))
        journal.put(start, text[start : start + draw.randrange(200_000)])
    for offset in draw.sample(range(len(text)), 10):
        assert b"".join(journal.chunks(offset)) == text[offset:]
    assert [b"plain" in path.read_bytes() for path in tmp_path.iterdir()] == [False]
