"""grep answers as if each reconstructed record were matched alone."""

import random
import re

import pytest
import re2

from kilns import archive_of, made_up_log
from logkiln_core import limits, query
from logkiln_core.errors import InvalidError, NotFoundError
from logkiln_core.query import matching
from logkiln_core.query.patterns import Patterns
from logkiln_proto.v1 import logkiln_pb2 as pb


def grep(source, *patterns, **request):
    found, text = [], b""
    for response in query.run("Grep", source, pb.GrepRequest(patterns=patterns, **request)):
        assert response.ByteSize() < 4 << 20
        for hits in response.hits:
            *lines, text = (text + hits.text).split(b"\n")
            found += [(hits.name, n, line, n in hits.context) for n, line in zip(hits.lines, lines, strict=True)]
    return found


def records_of(logs):
    return [
        (name, number, line)
        for name, log in logs.items()
        for number, line in enumerate(log.removesuffix(b"\n").split(b"\n"), 1)
    ]


def made_up_pattern(rng, records):
    """A piece of a real record, so that it crosses templates, parameters, timestamps and digests; then loosened."""
    line = rng.choice(records)[2].decode(errors="ignore")
    start = rng.randrange(len(line) + 1)
    pattern = ""
    looseness = rng.choice([0, 0.1])
    for character in line[start : start + rng.choice([2, 5, 8, 12, 30])]:
        quoted = re2.escape(character)
        loose = [".", r"\w", r"\S+", r"[^x]", ".*", rf"\Q{character}\E", f"(?:{quoted}|zz)", f"(?i:{quoted})"]
        loose += [quoted + repeat for repeat in ["?", "*", "+", "{0,2}", "{1}", "+?", r"\b", r"\B", "(?s)*"]]
        pattern += rng.choice(loose) if rng.random() < looseness else quoted
    return rng.choice(["{}"] * 6 + ["^{}", "{}$", r"\A{}", r"{}\z", r"\b{}\b", "(?P<n>{})", "{}|warning"]).format(
        pattern
    )


@pytest.mark.parametrize("seed", range(12))
def test_equals_matching_each_record(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(limits, "SEGMENT_BYTES", 40_000)
    monkeypatch.setattr(matching, "_FEW_RECORDS", seed % 3 * 20)
    logs = {f"{n}": made_up_log(seed * 2 + n % 2, 200 * n + 5) for n in range(4)}
    if seed % 2:
        logs = {
            name: log.replace("\u212a".encode(), b"k").replace("\u017f".encode(), b"s") for name, log in logs.items()
        }
    archive, records = archive_of(tmp_path, logs), records_of(logs)
    legible = [
        re.sub("[\udc80-\udcff]", "\x1a", line.decode(errors="surrogateescape")).encode() for *_, line in records
    ]
    matched = 0
    for _ in range(60):
        pattern = made_up_pattern(rng, records)
        flags = {flag: rng.random() < 0.2 for flag in ["ignore_case", "word_regexp", "invert_match"]}
        alone = rf"(?:^|[^\pL\pN_])(?:{pattern})(?:[^\pL\pN_]|$)" if flags["word_regexp"] else pattern
        search = re2.compile(("(?i)" * flags["ignore_case"] + alone).encode()).search
        wanted = [
            (*record, False)
            for record, line in zip(records, legible, strict=True)
            if bool(search(line)) != flags["invert_match"]
        ]
        assert grep(archive, pattern, **flags) == wanted, (pattern, flags)
        matched += bool(wanted)
    assert matched > 30


@pytest.mark.parametrize(
    ("line", "pattern"),
    [
        ("12:00:{:02}.1.2.3 x", r"1\.2\.3"),
        ("1.2.12:00:{:02} x", r"1\.2\.12"),
        ("\x1b[1m1.2.{0}{0} x", r"1\.2\.77"),
        ("0123abcd-0000-0000-0000-000000000001.2.{}", r"1\.2\.7"),
        ("took {} ms", "7 ms"),
        ("[{:4}s] done", r"7s\] done"),
        ("a{}\u017fb", "(?i)7sb"),
        ("caf\udce9 au lait {}", "caf.*lait 7"),
    ],
)
def test_finds_text_at_the_edge_of_a_parameter(tmp_path, line, pattern):
    log = "".join(line.format(n) + "\n" for n in range(60)).encode(errors="surrogateescape")
    assert 8 in [number for _, number, _, _ in grep(archive_of(tmp_path, {"log": log}), pattern)]


@pytest.mark.parametrize(
    "pattern",
    [
        *[r"\d+\.\d+\.\d+", r"\b\d{3}\b", r"[0-9a-f]{13}$", r"^\D*$", r"\pN,[[:digit:]]", ""],  # any digit will do
        *[r"[1-9]\.\d", r"[^0]:\d", r"\x37\.", r"\067\.", r"\Q7.\E\d", r"[+-5]{3}", r"\d{01}"],
    ],
)
def test_a_pattern_without_a_word(tmp_path, pattern):
    logs = {"a": made_up_log(1).decode(errors="ignore").encode() + b"\n7{02}\n7{01}\n7{11}\n" * 2, "b": b"1.2.3\n"}
    archive, search = archive_of(tmp_path, logs), re2.compile(pattern.encode()).search
    for names in (["a", "b"], ["a"]):
        wanted = [(*record, False) for record in records_of(logs) if record[0] in names and search(record[2])]
        assert grep(archive, pattern, filters=pb.Filters(names=names)) == wanted != []


@pytest.mark.parametrize("seed", range(10))
def test_context_and_limits_across_segments(tmp_path, small_segments, seed):
    rng = random.Random(seed)
    logs = {name: b"".join(rng.choice([b"hit\n"] + [b"." * 200 + b"\n"] * 12) for _ in range(150)) for name in "abc"}
    before, after, per_log, limit = (
        rng.choice([0, 3, 60]),
        rng.choice([0, 2, 50]),
        rng.choice([0, 4]),
        rng.choice([0, 9]),
    )
    records = records_of(logs)
    selected = []
    for name in logs:
        selected += [(name, n) for log, n, line in records if log == name and line == b"hit"][: per_log or None]
    selected = selected[: limit or None]
    wanted = [
        (name, n, line, (name, n) not in selected)
        for name, n, line in records
        if any(name == log and hit - before <= n <= hit + after for log, hit in selected)
    ]
    found = grep(
        archive_of(tmp_path, logs), "hit", before_context=before, after_context=after, max_count=per_log, limit=limit
    )
    assert found == wanted


def test_counts_cover_every_log(tmp_path):
    archive = archive_of(tmp_path, {"b": b"x\nx\n", "a": b"", "c": b"y"})
    responses = query.run("Grep", archive, pb.GrepRequest(patterns=["x"], count_only=True))
    assert [(hits.name, hits.count) for response in responses for hits in response.hits] == [
        ("a", 0),
        ("b", 2),
        ("c", 0),
    ]


def test_a_record_longer_than_a_message(tmp_path):
    line = b"needle " + b"hay " * 2_000_000
    assert grep(archive_of(tmp_path, {"log": b"x\n" + line}), "needle") == [("log", 2, line, False)]


def test_fixed_patterns_are_plain_text(tmp_path):
    archive = archive_of(tmp_path, {"log": b"a.c\nabc\n\\E[(\n"})
    assert [number for _, number, _, _ in grep(archive, "a.c", "\\E[(", fixed_strings=True)] == [1, 3]


@pytest.mark.parametrize("pattern", ["(", r"(a)\1", "(?=a)", "a)(b", r"\C"])
def test_a_pattern_that_cannot_be_taken_gets_an_error(tmp_path, pattern):
    with pytest.raises(InvalidError, match="pattern"):
        grep(archive_of(tmp_path, {"log": b"a\n"}), pattern)


def test_a_missing_name_is_an_error(tmp_path):
    with pytest.raises(NotFoundError, match="other"):
        grep(archive_of(tmp_path, {"log": b"a\n"}), "a", filters=pb.Filters(names=["log", "other"]))


def test_spans_of_whole_words():
    patterns = Patterns(pb.GrepRequest(patterns=["(a)b"], word_regexp=True))
    assert list(patterns.spans(b"ab ab abc \xffab \xc3\xa9ab")) == [(0, 2), (3, 5), (11, 13)]
