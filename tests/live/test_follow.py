"""Following a log while it grows, and across its seal."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import logkiln

PASSWORD = b"hT5nW8cJ3yDq6Mb2"


def test_cat_follows_line_by_line_across_a_seal_that_changes_earlier_lines(command, store, name, until):
    with store.writer(name) as log:
        log.write(b"trying " + PASSWORD + b"\ntwo\nthree\n")
        until(lambda: store.cat(name))
        follower = command("cat", name, "--follow", "--tail", 1)
        assert follower.stdout.readline() == b"three\n"
        log.write(b"four\n")
        assert follower.stdout.readline() == b"four\n"
        assert b" live " in command("ls", "-l", name).communicate()[0]
        log.write(b"password=" + PASSWORD + b"\nlast")
    assert follower.communicate() == (b"password=[redacted-password]\nlast", b"")
    assert follower.returncode == 0


@pytest.mark.parametrize("tail", [None, 0, 2, 99])
def test_a_sealed_log_is_followed_as_cat_reads_it(store, name, tail):
    with store.writer(name) as log:
        log.write(b"one\ntwo\nthree")
    assert b"".join(store.follow(name, tail=tail)) == store.cat(name, tail=tail)


def test_progress_bars_and_endless_lines_show_before_their_end(store, name, until):
    bar, endless = b"10%\r20%\r", b"and on " * 300_000
    with store.writer(name) as log, ThreadPoolExecutor() as threads:
        log.write(bar + b"30")
        until(lambda: store.cat(name) == bar)
        followed = threads.submit(lambda: b"".join(store.follow(name)))
        log.write(b"%\r\n" + endless)
        until(lambda: len(store.cat(name)) > 1_000_000)
        log.close()
        assert followed.result() == store.cat(name) == bar + b"30%\r\n" + endless
    assert next(store.ls(names=[name])).records == 2


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_utf16_is_searched_and_followed_while_live(store, name, until, codec):
    text = "\ufeffcafé\r\nzwei \U0001f525\r\ndrei\r\nvier".encode(codec)
    with store.writer(name) as log, ThreadPoolExecutor() as threads:
        log.write(text[:25])
        until(lambda: list(store.grep("café", names=[name])))
        whole = threads.submit(lambda: b"".join(store.follow(name)))
        log.write(text[25:-3])
        until(lambda: store.cat(name) == text[:-8])
        assert next(store.ls(names=[name])).size == len(text) - 8
        tail = store.follow(name, tail=1)
        first = next(tail)
        log.write(text[-3:])
        log.close()
        assert whole.result() == store.cat(name) == text
        assert first + b"".join(tail) == "\ufeffdrei\r\nvier".encode(codec)


def test_followers_see_every_line_once_while_pieces_are_joined(store, name, until):
    with store.writer(name) as log, ThreadPoolExecutor(20) as threads:
        log.write(b"0\n")
        until(lambda: store.cat(name))
        followers = [threads.submit(lambda: b"".join(store.follow(name))) for _ in range(20)]
        for number in range(1, 6):
            with store.writer(f"{name}.{number}") as neighbour:  # its seal leaves the segments that they shared
                neighbour.write(b"passing by\n")
                log.write(b"%d\n" % number)
                until(lambda: store.cat(f"{name}.{number}"))  # noqa: B023
        until(lambda: store.stats(names=[name]).segments <= 2)
        log.write(b"6\n")
        until(lambda: store.cat(name) == b"0\n1\n2\n3\n4\n5\n6\n")
        log.close()
        assert {follower.result() for follower in followers} == {b"0\n1\n2\n3\n4\n5\n6\n"}


def test_following_what_is_not_there(command, store, name):
    with pytest.raises(logkiln.NotFoundError):
        next(store.follow(name))
    assert command("cat", name, "--follow").wait() == 3
