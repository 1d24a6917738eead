import random

import pytest

from kilns import made_up_log, packed, read
from logkiln_core import limits, query
from logkiln_core.archive import container, frames
from logkiln_core.archive import file as archive
from logkiln_core.archive.file import Archive
from logkiln_core.errors import DamagedError, NewerFormatError
from logkiln_core.profiles import Level
from logkiln_proto.v1 import logkiln_pb2 as pb

LOGS = {"a": made_up_log(1, 2000), "b": made_up_log(2, 50)}


def opened(tmp_path, data):
    (tmp_path / "bad.kiln").write_bytes(data)
    return Archive(tmp_path / "bad.kiln")


def test_truncation(tmp_path):
    data = packed(LOGS)
    for size in [0, 1, 4, 12, len(data) // 2, *range(len(data) - 40, len(data))]:
        with pytest.raises(DamagedError, match=r"bad\.kiln"):
            read(opened(tmp_path, data[:size]))


def test_two_archives_joined(tmp_path):
    with pytest.raises(DamagedError, match=r"bad\.kiln"):
        opened(tmp_path, packed(LOGS) * 2)


@pytest.mark.parametrize("logs", [LOGS, {"small": b"one line\n"}], ids=["several frames", "one frame"])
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


def test_a_newer_format_is_refused_by_name(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(container, "VERSION", 2)
        data = packed(LOGS)
    with pytest.raises(NewerFormatError, match=r"bad\.kiln has format 2"):
        opened(tmp_path, data)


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


def test_a_segment_that_claims_too_much_is_refused_before_it_is_decoded(tmp_path):
    (segment,) = archive.read_segments(packed(LOGS), "")
    streams = frames.read_streams(segment.stored, range(len(frames.PARTS)))
    segment.index.entries[0].log.size = 1 << 40
    with pytest.raises(DamagedError, match="larger than a segment"):
        read(opened(tmp_path, archive.standalone(frames.compress(segment.index, streams, Level.FAST))))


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
