"""The template of one record."""

import random

import pytest

from logkiln_core.templates.template import templates_of
from logkiln_core.templates.texts import Texts


def template(record):
    return templates_of(*Texts.of([record])).texts.strings()[0].decode()


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (b"copying kite/fft/fft.py -> build/lib/kite/fft\n", "copying <*> -> <*>"),
        (b"copying kite/__init__.py -> build/lib.linux-armv7l-3.11/kite\r\n", "copying <*> -> <*>"),
        (b"copying C:\\src\\kite\\_c++_.h -> build\\lib\n", "copying <*> -> <*>"),
        (b"2026-09-07T06:24:21,706   Getting page https://example.com/simple/kite/?a=b&c=d", "Getting page <*>"),
        (b"2023-05-01T10:00:00.1234567Z [INFO] Total time:  12.5 s", "[INFO] Total time: <*>"),
        (b"[12:00:01] Mon Jan  4 19:00:00 2027 ready", "ready"),
        (b"finished at Tue, 5 Jan 2027 07:30:00 GMT on port:8080", "finished at <*> on port:<*>"),
        (b"Downloaded (1,024 kB at 3.1 MB/s)", "Downloaded (<*> at <*>)"),
        (b"from 10.0.0.7:22 and cache-3---edge.example.test:443", "from <*> and <*>"),
        (b"cp /home/[user-3fa9c1d2e4b7]/a /tmp/pip-[tmp-0123456789ab]/tmp[tmp-0123456789ab]", "cp <*> <*>"),
        (b"[ip-3fa9c1d2e4b7]:22 took password=[redacted-password] [thread-1]", "<*> took password=<*> [<*>]"),
        (b"commit deadbeefcafe by wren@example.com", "commit <*> by <*>"),
        (b"\x1b[1;31merror\x1b[0m: no such file", "error: no such file"),
        (b"fetch 10%\rfetch 55%\rfetch 100%, done.\r\n", "fetch <*>, done."),
        (b"======== test session starts ========", "=== test session starts ==="),
        (b"java.io.IOException: I/O error", "java.io.IOException: I/O error"),
        (b"\xef\xbb\xbfBuild started.\r\n", "Build started."),
        (b"  \t\r\n", ""),
    ],
)
def test_values_become_parameters(record, expected):
    assert template(record) == expected


@pytest.mark.parametrize("piece", [b"word ", b"a", b"1 ", b"(", b"<a", b"\x1b]", b"a\b", b"/", b"-_", b"Jan "])
def test_a_huge_record_has_a_short_template(piece):
    assert len(template(piece * 500_000)) < 1000


def test_neighbours_do_not_change_a_template():
    pieces = [*b"a Z 7 / . - : , < > * _ [ ] ( ) Jan ms 12:00:01 \xe2 \x94 \xff \x1b \b \0".split(), b" ", b"\r"]
    chance = random.Random(1)
    records = [b"".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(3000)]
    texts, _, of_record = templates_of(*Texts.of(records))
    alone = [templates_of(*Texts.of([record])).texts.strings()[0] for record in records]
    assert texts.take(of_record).strings() == alone
