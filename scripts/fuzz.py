"""Fuzzes the archive reader with atheris: python -m scripts.fuzz SECONDS FOLDER [libFuzzer flags]

Anything but the right bytes or a KilnError is a finding. It ends the run, and FOLDER/latest.kiln is its archive.
Checksums stop blind changes, so most inputs are an archive's unpacked parts, which are framed anew after each change.
"""

import inspect
import os
import random
import sys
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path
from unittest.mock import patch

# Kernels that trust their input must fail, not read astray. Numba's cache does not tell such builds from others.
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(Path(__file__).with_name("__pycache__"))}

import atheris
import numpy as np
import zstandard
from google.protobuf.message import DecodeError
from xxhash import xxh3_64_intdigest

import logkiln
from logkiln_core import limits
from logkiln_core.archive import frames
from logkiln_core.archive.container import ContainerWriter
from logkiln_core.archive.file import read_segments
from logkiln_core.codec.decode import decode, decode_rows
from logkiln_core.codec.render import render
from logkiln_core.errors import KilnError
from logkiln_proto.v1.archive_pb2 import SegmentIndex
from tests.kilns import made_up_log, packed

# Bits of an input's first byte. Without FRAME the rest is a file; with it, segments of an index and streams each.
FRAME, SMALL, MEND_STREAM_SIZES, MEND_ENTRIES = 1, 2, 4, 8
NEXT_SEGMENT, NEXT_STREAM = b"<<segment>>", b"<<>>"
# The marks of rows, and the ends of what a varint holds.
TELLING = [*(bytes([byte]) for byte in b"\0\1\n\r\x7f\xf8\xf9\xfa\xfb\xfc\xfd\xfe\xff"), b"\xff\xff", b"\xf8\x12"]
TELLING += [b"\xff" * size + last for size in (2, 4, 8, 9) for last in (b"\1", b"\x7f")]

LOGS = {
    "build": b"".join(
        b"12:00:%02d \x1b[1mstep\x1b[0m %5d of %x took %d.5 ms\r\n" % (n, 3**n % 9999, 7 ** (n % 5 + 20), n * n)
        for n in range(40)
    ),
    "mixed": made_up_log(1, 40),
    "short": b"error: one\n\xff two",
    "wide": "\ufefferror \xe9 1\r\n".encode("utf-16-le") + b"x",
}


def seeds():
    with patch.object(limits, "SEGMENT_BYTES", 2000), patch.object(limits, "SMALL_SEGMENT_BYTES", 500):
        several_segments = packed(LOGS)
    for data in [several_segments, packed(LOGS), *(packed({name: LOGS[name]}) for name in LOGS)]:
        yield b"\0" + data
        parts = NEXT_SEGMENT.join(
            NEXT_STREAM.join([each.index.SerializeToString(), *frames.read_streams(each.stored, range(5))])
            for each in read_segments(data, "")
        )
        for flags in (0, SMALL, MEND_STREAM_SIZES, MEND_STREAM_SIZES | MEND_ENTRIES):
            yield bytes([FRAME | flags]) + parts


def mutate(data, most, seed):
    """Mostly one part at a time, so that the others stay apart and a short stream gets as many turns as a long one."""
    rng, parts = random.Random(seed), data[1:].split(NEXT_STREAM)
    if rng.random() < 0.1:
        return atheris.Mutate(data, most)
    chosen = rng.choice([0, min(1, len(parts) - 1), rng.randrange(len(parts)), rng.randrange(len(parts))])
    part, at = parts[chosen], rng.randrange(len(parts[chosen]) + 1)
    if part and rng.random() < 0.6:
        parts[chosen] = atheris.Mutate(part, len(part) + 16)
    else:
        parts[chosen] = part[:at] + rng.choice(TELLING) + part[at + rng.choice([0, 1, 1, 4]) :]
    return (data[:1] + NEXT_STREAM.join(parts))[:most]


def framed(flags, parts):
    out, compress = [], zstandard.ZstdCompressor(1, write_checksum=True).compress
    container = ContainerWriter(out.append)
    for segment in parts.split(NEXT_SEGMENT):
        index, *streams = segment.split(NEXT_STREAM)
        with suppress(DecodeError):
            index = mended(flags, SegmentIndex.FromString(index), streams).SerializeToString()
        if flags & SMALL:
            stored = [compress(b"".join([len(index).to_bytes(2, "little"), index, *streams]))[4:]]
        else:
            groups = (streams[start:end] for start, end in pairwise(accumulate(frames.PARTS.values(), initial=0)))
            stored = [compress(b"".join(group)) for group in [[index], *groups] if group]
        container.add(frames.EncodedSegment(SegmentIndex(), stored))
    container.close()
    return b"".join(out)


def mended(flags, index, streams):
    """An index that agrees with whatever the streams now say, so that queries get as far as they can."""
    if flags & MEND_STREAM_SIZES and index.stream_sizes:
        index.stream_sizes[:] = map(len, streams)
    if flags & MEND_ENTRIES:
        with suppress(KilnError, IndexError, ValueError, TypeError):
            arrays = [np.frombuffer(stream, np.uint8).copy() for stream in streams]
            decoded = decode(decode_rows(arrays[:4]), arrays[4:], 100_000)
            records = np.arange(len(decoded.first_piece) - 1, dtype=np.int32)
            for entry, own in zip(index.entries, np.array_split(records, len(index.entries)), strict=True):
                text, _ = render(decoded, own, 100_000, False)
                entry.log.records, entry.checksum = len(own), xxh3_64_intdigest(text.data)
                entry.log.size = entry.text_size = len(text)
    return index


def read_every_way(path, is_as_written):
    def read_logs():
        for log, chunks in archive.contents():
            data = b"".join(chunks)
            assert len(data) == log.size
            assert not is_as_written or data == LOGS[log.name]
            lines = [hit.text for hit in archive.grep("^", names=[log.name])]
            assert len(lines) == log.records
            assert log.encoding != "bytes" or b"".join(lines) == data.replace(b"\n", b"")

    def read_templates():
        groups = list(archive.templates(by_day=True))
        assert sum(group.count for group in groups) == sum(log.records for log in archive.ls())
        for group in groups[:1]:
            list(archive.params(group.id))

    with suppress(KilnError), logkiln.open_archive(path) as archive:
        for query in [
            read_logs,
            read_templates,
            archive.verify,
            archive.stats,
            lambda: [list(chunks) for _, chunks in archive.contents(tail=2)],
            lambda: [list(archive.records(log.name, tail=3)) for log in archive.ls(limit=1)],
            lambda: list(archive.grep("step", fixed_strings=True, before_context=1)),
            lambda: list(archive.grep(r"error|took \d+", ignore_case=True, word_regexp=True)),
        ]:
            with suppress(KilnError):
                query()


def instrument():
    """Only plain functions: Numba could not compile the instrumented code of a kernel."""
    for name, module in list(sys.modules.items()):
        if name.startswith("logkiln_core."):
            for owner in [module, *filter(inspect.isclass, vars(module).values())]:
                for function in filter(inspect.isfunction, vars(owner).values()):
                    if function.__module__ == name:
                        atheris.instrument_func(function)


def main(seconds, folder, *flags):
    path, inputs = Path(folder, "latest.kiln"), Path(folder, "inputs")

    def attempt(data):
        is_framed = data and data[0] & FRAME
        path.write_bytes(framed(data[0], data[1:]) if is_framed else data[1:])
        read_every_way(path, not is_framed)

    inputs.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(list(seeds())):
        (inputs / f"seed-{number}").write_bytes(seed)
        attempt(seed)  # compiles the kernels
    instrument()
    bounds = [f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=1500", "-max_len=16000"]
    arguments = ["fuzz", str(inputs), f"-artifact_prefix={folder}/", "-print_final_stats=1", *bounds, *flags]
    atheris.Setup(arguments, attempt, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
