import random

import pytest
import zstandard
from xxhash import xxh3_64_intdigest

from kilns import made_up_log, packed, read
from logkiln_core import limits, query
from logkiln_core.archive import file as archive
from logkiln_core.archive import frames
from logkiln_core.archive.file import Archive
from logkiln_core.errors import DamagedError, NewerFormatError
from logkiln_core.profiles import Level
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_proto.v1.archive_pb2 import SegmentIndex

LOGS = {"a": made_up_log(1, 2000), "b": made_up_log(2, 50)}
SMALL = {"small": b"one line\n"}
both_layouts = pytest.mark.parametrize("logs", [LOGS, SMALL], ids=["with a footer", "one small segment"])


def opened(tmp_path, data):
    (tmp_path / "bad.kiln").write_bytes(data)
    return Archive(tmp_path / "bad.kiln")


@both_layouts
def test_truncation(tmp_path, logs):
    data = packed(logs)
    for size in [0, 1, 4, 12, len(data) // 2, *range(len(data) - 40, len(data))]:
        with pytest.raises(DamagedError, match=r"bad\.kiln"):
            read(opened(tmp_path, data[:size]))


def test_truncation_between_small_segments(small_segments):
    data = packed({"a": b"a\n" * 3000, "b": b"b\n" * 3000})
    for size in range(len(data)):
        with pytest.raises(DamagedError):
            archive.read_segments(data[:size], "")


@both_layouts
def test_two_archives_joined(tmp_path, logs):
    with pytest.raises(DamagedError, match=r"bad\.kiln"):
        opened(tmp_path, packed(logs) * 2)


@both_layouts
def test_a_flipped_bit_never_gives_wrong_bytes(tmp_path, logs):
    data, rng, refused = packed(logs), random.Random(0), 0
    places = [*range(40), *range(-40, 0), *rng.choices(range(len(data)), k=200)]
    for place in places:
        flipped = bytearray(data)
        flipped[place] ^= 1 << rng.randrange(8)
        try:
            assert read(opened(tmp_path, flipped)) == logs
        except (DamagedError, NewerFormatError) as error:
            assert "bad.kiln" in str(error)
            refused += 1
    assert refused > 0.9 * len(places)


def test_the_frame_around_a_small_segment_is_checked(tmp_path, small_segments):
    data = packed({"a": b"a\n" * 3000, "b": b"b\n" * 3000})
    for place in range(8):
        with pytest.raises(DamagedError):
            read(opened(tmp_path, data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :]))


@both_layouts
def test_a_newer_format_is_refused_by_name_whatever_follows_its_version(tmp_path, logs):
    data = bytearray(packed(logs))
    version = 8 if logs is SMALL else len(data) - 4 - int.from_bytes(data[-4:], "little")
    data[version : version + 4] = b"\2\xff\xff\xff"
    with pytest.raises(NewerFormatError, match=r"bad\.kiln has format 2"):
        opened(tmp_path, data)


def test_fields_and_frames_of_a_later_release_are_passed_over(tmp_path):
    (segment,) = archive.read_segments(packed(LOGS), "")
    unknown_field = b"\xa2\x06\x05later"
    index = zstandard.ZstdCompressor(write_checksum=True).compress(segment.index.SerializeToString() + unknown_field)
    stored = [index, *segment.stored.frames[1:], zstandard.compress(b"later")]
    assert read(opened(tmp_path, archive.standalone(frames.EncodedSegment(segment.index, stored)))) == LOGS


@pytest.mark.parametrize("seed", range(4))
def test_altered_streams_in_sound_frames_never_give_wrong_bytes(tmp_path, seed):
    (segment,) = archive.read_segments(packed(LOGS), "")
    streams = frames.read_streams(segment.stored, range(len(frames.PARTS)))
    rng, refused = random.Random(seed), 0
    for _ in range(100):
        altered = list(map(bytearray, streams))
        stream = rng.choice(altered)
        at = rng.randrange(len(stream) + 1)
        stream[at : at + rng.choice([0, 1, 1, 50])] = rng.choice([rng.randbytes(1), b"", b"\xff" * 8 + b"\x7f"])
        data = archive.standalone(frames.compress(segment.index, list(map(memoryview, altered)), Level.FAST))
        try:
            assert read(opened(tmp_path, data)) == LOGS
        except DamagedError as error:
            assert "bad.kiln" in str(error)
            refused += 1
    assert refused > 70


def forged(text, streams=None, text_size=0, **log):
    """An archive of one log, with sound checksums."""
    index = SegmentIndex()
    log = pb.Log(**{"name": "log", "size": len(text), "records": 1} | log)
    index.entries.add(log=log, checksum=xxh3_64_intdigest(text), text_size=text_size)
    return archive.standalone(frames.compress(index, list(map(memoryview, streams or [text])), Level.FAST))


def one_template(rows, parameters=0, numbers=b""):
    """Streams that use the first row once. Each of its slots takes a new form."""
    new = bytes(parameters)
    return [rows, b"", b"", b"", b"\1", b"\0\0", b"\0", b"", new, new, b"\0\0", numbers, b"", b"", b""]


def test_a_forged_archive_can_be_sound(tmp_path):
    assert read(opened(tmp_path, forged(b"abc\n", one_template(b"a\xf9\x80\x81c\nb\xff", 1)))) == {"log": b"abc\n"}


@pytest.mark.parametrize(
    "claim",
    [{"size": 1 << 40}, {"records": 1 << 63}, {"records": 0}, {"encoding": 7}, {"profile": 9}, {"profile": -1}],
    ids=str,
)
def test_an_impossible_index_is_refused_before_anything_is_decoded(tmp_path, claim):
    with pytest.raises(DamagedError, match=r"bad\.kiln"):
        list(opened(tmp_path, forged(b"line\n", **claim)).logs(pb.Filters()))


def test_an_index_without_logs_is_damage(tmp_path):
    empty = archive.standalone(frames.compress(SegmentIndex(), [memoryview(b"")], Level.FAST))
    with pytest.raises(DamagedError):
        read(opened(tmp_path, empty))


@pytest.mark.parametrize(("text", "size"), [(b"a\xff", 6), (b"a\xc3", 5), (b"ab", 5)])
def test_text_that_is_not_what_a_utf16_log_gives(tmp_path, text, size):
    source = opened(tmp_path, forged(text, text_size=len(text), size=size, encoding=pb.ENCODING_UTF16_LE))
    with pytest.raises(DamagedError, match=r"bad\.kiln"):
        read(source)
    assert [damage.name for each in query.run("Verify", source, pb.VerifyRequest()) for damage in each.damaged] == [
        "log"
    ]


@pytest.mark.parametrize(
    "streams",
    [
        one_template(b"\xff"),
        one_template(b"\xf9\x80\x81\xff\xff", 1),
        one_template(b"a\xf8\x12b\n"),
        one_template(b"a\xf9\x80\x81c\nb\n", 1),
        one_template(b"a\xfd\xfd\n"),
        [b"a\nb\nc\n"],
    ],
    ids=["empty", "empty form", "escaped newline", "newline in a form", "digests without uses", "plain"],
)
def test_a_record_that_is_not_one_line(tmp_path, streams):
    source = opened(tmp_path, forged(b"a\nb\nc\n", streams))
    with pytest.raises(DamagedError, match=r"bad\.kiln"):
        list(query.run("Grep", source, pb.GrepRequest(patterns=["^"])))


@pytest.mark.parametrize(
    ("form", "number"),
    [(b"\xfc\xfa", 12), (b"\xfc\xfc=\xfa", 1), (b"\xfa \xfc\xfa", 1), (b"x\xfc", 0), (b"\xf9\x82\x8a0", 1)],
    ids=["padding filled", "padding apart", "padding within", "only padding", "a slot"],
)
def test_a_form_whose_words_depend_on_its_number(tmp_path, form, number):
    """One record stands for the template of all that share its forms."""

    def lines(form, number):
        streams = one_template(b"[\xf9\x80\x81]\n" + form + b"\xff", 1, bytes([number]))
        return list(query.run("Grep", opened(tmp_path, forged(bytes(20), streams)), pb.GrepRequest(patterns=["^"])))

    assert lines(b"\xfc\xfa", 7)[0].hits[0].text == b"[ 7]\n"
    with pytest.raises(DamagedError, match=r"bad\.kiln"):
        lines(form, number)


def test_a_short_log_cannot_claim_millions_of_pieces(tmp_path):
    streams = one_template(b"a\n")
    streams[5] = b"\0\xff\xff\x7f"
    with pytest.raises(DamagedError, match="sequence has a wrong length"):
        read(opened(tmp_path, forged(b"a\n", streams)))


def test_a_frame_is_not_unpacked_beyond_what_the_index_says(tmp_path):
    (segment,) = archive.read_segments(packed(LOGS), "")
    segment.stored.frames[1] = zstandard.ZstdCompressor(write_checksum=True).compress(bytes(10 * limits.MIB))
    with pytest.raises(DamagedError, match="wrong header"):
        read(opened(tmp_path, archive.standalone(segment.stored)))


def damaged_in_the_middle(tmp_path, monkeypatch, segment_bytes):
    monkeypatch.setattr(limits, "SEGMENT_BYTES", segment_bytes)
    logs = {name: random.Random(name).randbytes(segment_bytes // 3).hex(" ", 2).encode() for name in "abc"}
    data = bytearray(packed(logs))
    data[len(data) // 2] ^= 1
    return logs, opened(tmp_path, data)


def test_verify_names_the_damaged_logs_and_passes_the_others(tmp_path, monkeypatch):
    _, source = damaged_in_the_middle(tmp_path, monkeypatch, 200_000)
    responses = list(query.run("Verify", source, pb.VerifyRequest()))
    assert [damage.name for response in responses for damage in response.damaged] == ["b"]
    assert sum(response.logs for response in responses) == 2


def test_a_lost_index_leaves_the_other_logs_listed_and_readable(tmp_path, monkeypatch):
    logs, source = damaged_in_the_middle(tmp_path, monkeypatch, 4000)
    responses = query.run("Ls", source, pb.LsRequest())
    assert [log.name for log in next(responses).logs] == ["a", "c"]
    with pytest.raises(DamagedError):
        next(responses)
    assert read(source, filters=pb.Filters(names=["c"])) == {"c": logs["c"]}
    with pytest.raises(DamagedError):
        read(source, filters=pb.Filters(names=["b"]))
