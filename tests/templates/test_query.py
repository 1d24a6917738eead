"""The template queries, on real archives."""

import random
from collections import Counter
from itertools import count, islice, product
from string import ascii_lowercase

import numpy as np
import pytest

from logkiln_core import limits
from logkiln_core.archive.file import Archive, ArchiveWriter
from logkiln_core.errors import InvalidError, NotFoundError
from logkiln_core.limits import EXAMPLE_BYTES, LISTED_MEMBERS
from logkiln_core.profiles import Level
from logkiln_core.query.templates import label_records, select_template, templates
from logkiln_core.templates.census import segment_templates
from logkiln_core.templates.template import templates_of
from logkiln_core.templates.totals import OTHER
from logkiln_proto.v1 import logkiln_pb2 as pb

DAY = 86_400
LOGS = [
    (
        pb.Log(name="a", time=3 * DAY, labels={"os": "linux"}),
        b"Collecting numpy\ntook 3\ntook 4\ntook 5\nerror: disk full",
    ),
    (pb.Log(name="b", time=DAY, labels={"os": "mac"}), b"Collecting flask\r\ntook 15 ms\r\n"),
    (pb.Log(name="c", time=DAY + 9), b"Collecting requests\nCollecting numpy\ntook 1 s\n"),
    (pb.Log(name="empty", time=0), b""),
]


@pytest.fixture
def pack(tmp_path):
    numbers, opened = count(), []

    def pack(logs):
        path = tmp_path / f"{next(numbers)}.kiln"
        with path.open("wb") as file, ArchiveWriter(file.write, Level.FAST) as writer:
            for log, text in logs:
                writer.add(log, [text])
        opened.append(Archive(path))
        return opened[-1]

    yield pack
    for archive in opened:
        archive.close()


def groups(source, **request):
    responses = list(templates(source, pb.TemplatesRequest(**request)))
    assert all(response.ByteSize() < 4 * limits.MIB for response in responses)
    return [group for response in responses for group in response.groups]


def names(source, **request):
    return [group.template for group in groups(source, **request)]


def every_record(segment):
    return np.arange(segment.record_count, dtype=np.int32)


def test_counts_times_and_examples(pack):
    found = groups(pack(LOGS))
    assert [(g.template, g.count, g.logs, g.first_seen, g.last_seen, g.example, len(g.members)) for g in found] == [
        ("took <*>", 5, 3, DAY, 3 * DAY, b"took 15 ms", 1),
        ("Collecting <*>", 4, 3, DAY, 3 * DAY, b"Collecting flask", 3),
        ("error: disk full", 1, 1, 3 * DAY, 3 * DAY, b"error: disk full", 1),
    ]
    assert all(group.id == group.members[0] for group in found)


def test_order_limit_pattern_and_novelty(pack):
    archive = pack(LOGS)
    assert names(archive) == ["took <*>", "Collecting <*>", "error: disk full"]
    assert names(archive, sort="SORT_RARITY", limit=2) == ["error: disk full", "Collecting <*>"]
    assert len(names(archive, limit=2**64 - 1)) == 3
    assert names(archive, pattern=r"^Collecting <\*>$") == names(archive, pattern="flask") == ["Collecting <*>"]
    assert names(archive, pattern="(?i)ERROR|flask", sort="SORT_RARITY", limit=1) == ["error: disk full"]
    assert names(archive, pattern="absent") == []
    assert names(archive, new_since=3 * DAY) == ["error: disk full"]
    assert names(archive, new_since=3 * DAY + 1) == []
    with pytest.raises(InvalidError, match="pattern"):
        names(archive, pattern="(")


def test_breakdowns(pack):
    archive = pack(LOGS)
    by_os = [dict(group.counts_by) for group in groups(archive, by_label="os")]
    assert by_os == [{"linux": 3, "mac": 1, "": 1}, {"linux": 1, "mac": 1, "": 2}, {"linux": 1}]
    (collecting,) = groups(archive, by_day=True, pattern="Collecting")
    assert dict(collecting.counts_by) == {"1970-01-02": 3, "1970-01-04": 1}


def test_only_the_selected_logs_show(pack):
    archive = pack(LOGS)
    found = groups(archive, filters=pb.Filters(names=["c"]))
    assert sorted(group.example for group in found) == [b"Collecting numpy", b"Collecting requests", b"took 1 s"]
    for filters in (pb.Filters(names=["empty"]), pb.Filters(name="nothing*")):
        assert groups(archive, filters=filters, pattern="x", by_day=True) == []


def test_segments_make_no_difference(pack, monkeypatch):
    logs = [*LOGS, (pb.Log(name="b-long", time=2 * DAY), b"took 5 s\nCollecting six\n" * 500)]
    whole = groups(pack(logs), by_day=True)
    monkeypatch.setattr(limits, "SEGMENT_BYTES", 4096)
    cut = pack(logs)
    assert len({extent.segment for extent in cut.extents(pb.Filters())}) > 2
    assert groups(cut, by_day=True) == whole
    assert sum(group.count for group in whole) == sum(log.records for log in cut.logs(pb.Filters()))


def test_any_member_selects_its_group_and_records_are_labelled_alike(pack):
    archive = pack(LOGS)
    extents = list(archive.extents(pb.Filters()))
    segment = archive.segment(0)
    template_ids, group_ids = label_records(archive, extents)(segment, every_record(segment))
    found = groups(archive)
    assert Counter(group_ids) == {group.id: group.count for group in found}
    for group in found:
        expected = [group_id == group.id for group_id in group_ids]
        assert set(group.members) == {each for each, is_in in zip(template_ids, expected, strict=True) if is_in}
        for member in group.members:
            assert select_template(archive, extents, member.upper())(segment).tolist() == expected


def test_bad_ids(pack):
    archive = pack(LOGS)
    (error,) = groups(archive, pattern="error")
    for extents in (list(archive.extents(pb.Filters(names=["b"]))), []):
        with pytest.raises(NotFoundError, match=error.id):
            select_template(archive, extents, error.id)
    for malformed in ("", "xyz", error.id[1:], error.id + "\n"):
        with pytest.raises(InvalidError, match="16 hexadecimal"):
            select_template(archive, [], malformed)


def test_one_record_of_a_shape_stands_for_all(pack):
    literals = b"a Jan Mon ms kB s UTC x deadbeef / . - : , _ % < > [ ] ( ) = \x1b \x1b[ \x1b( m \b \xe2\x94".split()
    literals += [b" "] * 10 + [b"\r"] + [b"{}"] * 14 + [b"{}:{}:{}", b"{}-{}-{}", b" {} kB", b" {} ms", b"  {}"]
    values = [b"0", b"7", b"12", b"59", b"007", b"2027", b"123456789", b"1f", b"x9", b"9" * 130, b"31m"]
    chance = random.Random(3)
    lines = []
    for _ in range(2000):
        first, *rest = b"".join(chance.choices(literals, k=chance.randrange(1, 9))).split(b"{}")
        lines += [first + b"".join(chance.choice(values) + part for part in rest) + b"\n" for _ in range(12)]
    segment = pack([(pb.Log(name="log"), b"".join(lines))]).segment(0)
    assert len(segment.shapes()[1]) < segment.record_count / 2
    quick, each = segment_templates(segment), templates_of(*segment.render(every_record(segment)))
    wrong = np.flatnonzero(quick.ids[quick.of_record] != each.ids[each.of_record])
    shapes, samples = segment.shapes()
    assert [(lines[record], lines[samples[shapes[record]]]) for record in wrong[:5]] == []


def test_any_bytes_give_valid_text_in_small_messages(pack):
    chance = random.Random(4)
    words = [bytes(chance.choices(range(0xE3, 0x100), k=120)) for _ in range(50)]
    text = b"".join(b" ".join(chance.choices(words, k=99)) + b"\n" for _ in range(200)) + b"x" * 5 * limits.MIB
    found = groups(pack([(pb.Log(name="log"), text)]))
    assert sum(group.count for group in found) == 201
    assert sum(group.ByteSize() for group in found) > 4 * limits.MIB
    assert {len(group.example) for group in found} == {EXAMPLE_BYTES}


def test_a_group_with_very_many_members_fits_a_message(pack):
    words = islice(product(ascii_lowercase, repeat=4), 250_000)
    text = "".join(f"Collecting x-{''.join(word)}\n" for word in words).encode()
    (group,) = groups(pack([(pb.Log(name="log"), text)]))
    assert (group.template, group.count, len(group.members)) == ("Collecting <*>", 250_000, LISTED_MEMBERS)


def test_a_very_wide_breakdown_fits_a_message_and_adds_up(pack):
    logs = [(pb.Log(name=f"{n:04}", labels={"run": f"{n:01000}"}), b"ok\n" * (1 + (n == 4999))) for n in range(5000)]
    (group,) = groups(pack(logs), by_label="run")
    assert sum(group.counts_by.values()) == group.count == 5001
    assert group.counts_by[f"{4999:01000}"] == 2
    assert 0 < group.counts_by[OTHER] < 5000
