import gzip
import random
import subprocess
from pathlib import Path
from shutil import which

import pytest
import zstandard

from kilns import archive_of, made_up_log, packed, read
from logkiln_core import limits, query
from logkiln_core.archive.file import Archive, ArchiveWriter
from logkiln_core.errors import InvalidError
from logkiln_core.profiles import Level
from logkiln_proto.v1 import logkiln_pb2 as pb

EVERYTHING = pb.Filters()
AWKWARD = {
    "empty": b"",
    "only newlines": b"\n\n\n",
    "no final newline": b"one\ntwo",
    "every byte": bytes(range(256)) * 3,
    "every byte between numbers": b"".join(b"%d%c%d\n" % (n, byte, n) for byte in range(256) for n in range(9, 13)),
    "invalid UTF-8": b"caf\xe9 \xc3\x28 \xff\xfe 12\n",
    "mixed line ends": b"a\r\nb\nc\r\r\n\rd\r",
    "returns": b"".join(b"%d%%\r" % n for n in range(600_000)),
    "backspaces": b"".join(b"%d%%\b\b\b" % n for n in range(600_000)),
    "times": b"3924-01-01T00:00:00 a\n2027-02-31 25:61:61 b\n12:00:00\n00:00:00.000\n23:59:60\n1:02:03,5",
    "numbers": b"".join(b"took %s s\n" % n.encode() for n in ["007", "-0", "1.50", "9" * 40, "0", "00", "1,000"] * 9),
    "widest numbers": b"".join(b"n %d\n" % (10**digits - n) for digits in range(16, 21) for n in range(20)),
    "padded numbers": b"".join(b"size %8d %8s\n" % (7**n, b"0%d" % n) for n in range(40)),
    "hex": b"DEADBEEFDEADBEEF abcdef0123456 abcdef012345\n" + b"f" * 1001,
    "UTF-16": "\ufeffé 1\r\n😀 2\r\n".encode("utf-16-le"),
    "UTF-16, big end first": "\ufeffé 1\r\n".encode("utf-16-be"),
    "UTF-16, cut short": "\ufeffa😀".encode("utf-16-le")[:-1],
    "UTF-16 mark before noise": b"\xff\xfe" + random.Random(0).randbytes(5001),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_input_comes_back(tmp_path, name):
    archive = archive_of(tmp_path, {name: AWKWARD[name]})
    assert read(archive) == {name: AWKWARD[name]}
    assert next(archive.logs(EVERYTHING)).size == len(AWKWARD[name])


def test_one_very_long_line_comes_back(tmp_path):
    logs = {"long": made_up_log(1, 20_000).replace(b"\n", b" ").replace(b"\r", b" ") * 40}
    assert read(archive_of(tmp_path, logs)) == logs


@pytest.mark.parametrize("level", Level)
@pytest.mark.parametrize("seed", range(15))
def test_made_up_logs_come_back_however_they_are_chunked(tmp_path, seed, level):
    logs = {f"{n}": made_up_log(seed * 3 + n % 3, 100 * n) for n in range(5)}
    assert read(archive_of(tmp_path, logs, level=level)) == logs
    assert packed(logs, level, chunk=random.Random(seed).randrange(1, 500)) == packed(logs, level)


@pytest.mark.parametrize("seed", range(10))
def test_logs_larger_than_a_segment_come_back(tmp_path, small_segments, seed):
    rng = random.Random(seed)
    wide = "\ufeff" + "".join(rng.choices("aé€😀", k=9000))
    logs = {
        "a": made_up_log(seed, 20),
        "b": made_up_log(seed, 900),
        "c": b"",
        "d": b"x" * (limits.SEGMENT_BYTES + seed - 5),
        "e": (wide + "\n" + wide).encode("utf-16-le"),
        "f": rng.randbytes(20_000),
    }
    archive = archive_of(tmp_path, logs, chunk=rng.randrange(1, 30_000))
    assert read(archive) == logs
    assert [log.size for log in archive.logs(EVERYTHING)] == list(map(len, logs.values()))


def test_many_short_lines_fill_several_segments(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SEGMENT_LINES", 100_000)
    logs = {"short": b"\n" * 1_000_000}
    archive = archive_of(tmp_path, logs)
    assert read(archive) == logs
    assert len(list(archive.extents(EVERYTHING))) > 2


@pytest.mark.parametrize("limit", ["SEGMENT_PARAMETERS", "SEGMENT_PIECES"])
def test_more_numbers_or_updates_than_a_segment_has_room_for(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, "SEGMENT_PIECES", 10_000)
    monkeypatch.setattr(limits, limit, 3000)
    rng = random.Random(0)
    lines = [b"%d %d\r%d %d\r%d %d\n" % tuple(rng.choices(range(9), k=6)) for _ in range(2500)]
    logs = {"log": b"".join(lines)}
    assert read(archive_of(tmp_path, logs)) == logs


def test_lines_and_tails_are_read_across_segments(tmp_path, small_segments):
    lines = [b"line %d of the log\n" % n for n in range(1, 2001)]
    archive = archive_of(tmp_path, {"log": b"".join(lines)})
    for request, wanted in [
        ({"first_line": 300, "last_line": 1500}, lines[299:1500]),
        ({"tail": 700}, lines[-700:]),
        ({"tail": 0}, []),
        ({"last_line": 10, "tail": 50}, lines[:10]),
        ({"first_line": 5000}, []),
    ]:
        assert read(archive, **request) == {"log": b"".join(wanted)}


def test_a_failed_input_leaves_no_log_and_spares_the_others(tmp_path, small_segments):
    def failing():
        yield b"some text\n" * 5000
        raise InvalidError("cut short")

    with (tmp_path / "a.kiln").open("wb") as file, ArchiveWriter(file.write, Level.FAST) as writer:
        writer.add(pb.Log(name="before"), [b"1\n"])
        with pytest.raises(InvalidError):
            writer.add(pb.Log(name="failed"), failing())
        writer.add(pb.Log(name="later"), [b"2\n"])
    assert read(Archive(tmp_path / "a.kiln")) == {"before": b"1\n", "later": b"2\n"}


def run_on(count):
    return b" ".join(b"2026-09-07T06:%02d:%02d,706 step %d" % (n // 60, n % 60, n) for n in range(count))


@pytest.mark.parametrize(
    ("log", "records"),
    [
        (run_on(200), 200),
        (run_on(3000), 3000),
        (b"2026-09-07T06:24:21,706 waiting since 2026-09-07T06:24:25,000 for the lock " + b"x" * 200 + b"\n", 1),
        (b"times: " + b"x" * 60 + run_on(50), 1),
    ],
    ids=["run-on", "run-on across segments", "mentions a time", "no leading time"],
)
def test_a_line_that_lost_its_newlines_is_many_records(tmp_path, small_segments, log, records):
    archive = archive_of(tmp_path, {"log": log})
    assert next(archive.logs(EVERYTHING)).records == records
    assert read(archive) == {"log": log}


def test_random_bytes_do_not_grow():
    assert len(packed({"noise": random.Random(0).randbytes(1_000_000)})) < 1_000_200


def test_a_small_log_is_no_larger_than_with_gzip():
    examples = list((Path(__file__).parents[2] / "examples").rglob("*.log"))
    assert examples
    for path in examples:
        log = path.read_bytes()[:8000]
        assert len(packed({"log": log})) <= len(gzip.compress(log, 9))


@pytest.mark.parametrize("lines", [5, 5000])
def test_an_archive_is_a_zstd_stream(lines):
    data = packed({"log": made_up_log(0, lines)})
    content = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True).decompress(data)
    assert bool(content) == (lines > 5)  # a small segment is skipped
    if which("zstd"):
        subprocess.run(["zstd", "-tq"], input=data, check=True)


def test_repeated_builds_cost_little_and_stats_say_where(tmp_path):
    rng = random.Random(0)
    steps = [f"Compiling {rng.getrandbits(40):b}".replace("0", "a").replace("1", "b") for _ in range(1000)]
    logs = {f"{n}": "".join(f"{step} took {rng.randrange(16)} ms\n" for step in steps).encode() for n in range(30)}
    (stats,) = query.run("Stats", archive_of(tmp_path, logs), pb.StatsRequest())
    assert stats.stored_size == sum(stats.parts.values()) == (tmp_path / "logs.kiln").stat().st_size
    assert stats.stored_size < 0.5 * len(zstandard.compress(b"".join(logs.values()), 9))
    assert max(stats.parts, key=stats.parts.get) == "parameters"
