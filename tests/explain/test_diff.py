import random
from contextlib import closing

import pytest

from kilns import archive_of
from logkiln.reading.explanations import Change
from logkiln_core import limits, query
from logkiln_core.errors import NotFoundError
from logkiln_proto.v1 import logkiln_pb2 as pb


@pytest.fixture
def diff(tmp_path):
    def compare(good, bad, **request):
        logs = {"good": good, "bad": bad}
        logs = {name: text.encode() if isinstance(text, str) else text for name, text in logs.items()}
        with closing(archive_of(tmp_path, logs)) as source:
            answers = query.run("Diff", source, pb.DiffRequest(good="good", bad="bad", **request))
            return [Change.of(change) for answer in answers for change in answer.changes]

    return compare


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("2026-09-07T06:24:21,706 start", "2026-10-17T16:04:01,006 start"),
        ("2026-09-07T06:24:21.1234567Z start", "2026-09-08T06:24:22.7654321Z start"),
        ("Started Mon Jan  4 09:01:02 UTC 2027", "Started Tue Feb 16 19:11:12 UTC 2027"),
        ("Date: Mon, 04 Jan 2027 09:01:02 GMT", "Date: Tue, 16 Feb 2027 19:11:12 GMT"),
        ("[09:01:02] start", "[19:11:12] start"),
        ("[    9s] start", "[  112s] start"),
        ("[    1.234567] start", "[   11.000001] start"),
        ("#7 0.412 start", "#9 12.10 start"),
        ("I0104 09:01:02.123456 start", "I0216 19:11:12.654321 start"),
        ("done in 950ms", "done in 1m 3.5s"),
        ("Total time:  12.9 s", "Total time:  01:02 min"),
        ("3 passed in 0.12 seconds", "3 passed in 61.50s (0:01:01)"),
        ("took 950ms", "took 1m 3s"),
        ("  (3/7) Installing kite", "  (5/7) Installing kite"),
        ("real\t0m1.204s", "real\t1m11.004s"),
        ("ok  kite/fft\t0.012s", "ok  kite/fft\t1.5s"),
        ("Time to compile: 4630", "Time to compile: 461"),
        ('{"duration_ms": 12}', '{"duration_ms": 130}'),
        ("Downloaded a.jar (12 kB at 3.1 MB/s)", "Downloaded a.jar (12 kB at 870 kB/s)"),
        ("Receiving objects:  45% (9/20)", "Receiving objects: 100% (20/20)"),
        ("test_a PASSED [ 5%]", "test_a PASSED [ 50%]"),
        ("[3/120] Compiling a.c", "[17/120] Compiling a.c"),
        ("fetch 10%\rfetch 20%\rfetched", "fetch 70%\rfetched"),
        ("   ━━━━━━ 1.2/3.4 MB 5.0 MB/s eta 0:00:01", "   ━━━━━━━━━━━━ 3.4/3.4 MB 11.0 MB/s eta 0:00:00"),
        ("Final Memory: 20M/300M", "Final Memory: 31M/412M"),
        ("started with pid 812", "started with pid 10044"),
        ("sshd[812]: ready", "sshd[10044]: ready"),
        ("in /tmp/pip-build-env-k3j_x9aa/lib", "in /tmp/pip-build-env-qwertyui/lib"),
        ("in /tmp/tmpab_cdefg/x", "in /tmp/tmp9z8y7x6w/x"),
        ("in /tmp/tmp.Xk3PqLm9Zt", "in /tmp/tmp.aBcDeFgHiJ"),
        ("as /tmp/ccXk3PqL.s", "as /tmp/ccabcdef.s"),
        ("in /tmp/build-81723/x", "in /tmp/build-904/x"),
        ("in /tmp/[tmp-3fa9c1d2e4b7]/x", "in /tmp/[tmp-000011112222]/x"),
        ("<Kite object at 0x7f855c14e208>", "<Kite object at 0x55d0c0ffee10>"),
        ("kite.Sail@1b6d3586", "kite.Sail@4554617"),
        ("id 0f4fa034-b70e-43e6-b794-c89bb0870a7e", "id 11111111-2222-4333-8444-abcdefabcdef"),
        (" ---> Running in 3fa9c1d2e4b7", " ---> Running in 123456789012"),
        ("\x1b[32mok\x1b[m\r\n", "ok"),
        ("a\nb\n\nc\n", "c\na\nb\n"),
        ("", ""),
    ],
)
def test_what_varies_from_run_to_run_is_no_difference(diff, good, bad):
    assert diff(good, bad) == []


@pytest.mark.parametrize(
    ("line", "old", "new"),
    [
        ("Collecting kite=={}", "1.9", "1.10.2"),
        ("Collecting time=={}", "1.9", "2.0"),
        ("12:00:01 Downloading kite-{}.tar.gz (12 kB at 3 MB/s)", "2.0.0rc1", "2.0.0"),
        ("Using /tmp/kite-{}/setup.py", "1.2.3", "1.2.4"),
        ("Installing tzdata {}", "20260101", "20260301"),
        ("kite:{}:compile", "3.8.1", "3.10.1-SNAPSHOT"),
        ("/usr/bin/python{}", "3.11", "3.12"),
        ("Process completed with exit code {}.", "0", "137"),
        ("process exited with status {}", "0", "-9"),
        ("Tests run: 12, Failures: {}, Time elapsed: 0.2 s", "0", "2"),
        ("{}/20 tests failed", "1", "3"),
        ("Total coverage: {}%", "91", "64"),
        ("test_sail {} [ 50%]", "PASSED", "FAILED"),
        ("HEAD is now at {} Trim", "3fa9c1d", "b7e4d2c"),
        ("commit {}", "3fa9c1d2e4b7" * 3 + "abcd", "b7e4d2c1a9f3" * 3 + "0123"),
    ],
)
def test_a_value_that_matters_is_shown_as_changed(diff, line, old, new):
    (change,) = diff(f"start\n{line.format(old)}\n", f"{line.format(new)}\nstart\n")
    assert (change.kind, change.values, change.good.line, change.bad.line) == ("changed", [(old, new)], 2, 1)


def test_errors_come_first_and_a_limit_keeps_them(diff):
    good, bad = "only before\nkite 1.0\n", "only after\nkite 1.1\nerror: no sail\n"
    found = [(change.kind, (change.bad or change.good).text) for change in diff(good, bad)]
    assert found == [
        ("new", b"error: no sail"),
        ("changed", b"kite 1.1"),
        ("new", b"only after"),
        ("gone", b"only before"),
    ]
    assert [change.bad.line for change in diff(good, bad, limit=1)] == [3]


def test_reordered_lines_find_their_own_partner(diff):
    changes = diff("lib2 1.0\nlib3 5.0\n", "lib3 5.1\nlib2 1.1\n")
    assert [change.values for change in changes] == [[("5.0", "5.1")], [("1.0", "1.1")]]


def test_one_of_several_equal_lines_can_change(diff):
    (change,) = diff("exit code 0\n" * 3, "exit code 0\n" * 2 + "exit code 2\n")
    assert (change.values, change.bad.line) == ([("0", "2")], 3)


def test_only_errors_count_by_their_number(diff):
    (change,) = diff("waiting\nerror: busy\n", "waiting\nerror: busy\n" * 4)
    assert (change.bad.text, change.count) == (b"error: busy", 3)


def test_similar_lines_are_folded_and_all_counted(diff):
    changes = diff("", "".join(f"copying a/{n}.py -> b\n" for n in range(500)))
    assert [change.count for change in changes] == [1, 1, 498]


def test_every_distinct_upgrade_is_listed(diff):
    names = [a + b for a in "ghjklm" for b in "pqrstuvw"]
    good, bad = ("".join(f"Got {name}-{n}.{minor}.whl\n" for n, name in enumerate(names)) for minor in (0, 1))
    assert [change.values for change in diff(good, bad)] == [[(f"{n}.0", f"{n}.1")] for n in range(len(names))]


def test_long_logs_across_segments(diff, monkeypatch):
    monkeypatch.setattr(limits, "SEGMENT_BYTES", 256 * limits.KIB)
    rng = random.Random(1)

    def log(version):
        lines = [f"built unit{n} in {rng.random():.3f}s\n" for n in rng.sample(range(20_000), 20_000)]
        return "".join([*lines, f"kite {version}\n"])

    (change,) = diff(log("1.0"), log("1.1"))
    assert (change.bad.line, change.values) == (20_001, [("1.0", "1.1")])


def test_odd_bytes_and_long_lines(diff):
    first, second = diff(b"\xff\0 v1\n", b"\xff\0 v2\n" + b"x0 " * 20_000)
    assert (first.bad.text, first.values) == (b"\xff\0 v2", [("1", "2")])
    assert len(second.bad.text) == 16 * limits.KIB


def test_a_missing_log_is_named(tmp_path):
    with pytest.raises(NotFoundError, match="absent"), closing(archive_of(tmp_path, {"a": b""})) as source:
        list(query.run("Diff", source, pb.DiffRequest(good="a", bad="absent")))
