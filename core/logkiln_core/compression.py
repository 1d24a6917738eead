"""Reading plain and compressed inputs in bounded chunks.

One loop reads all four formats, because their own file readers each let something through: an empty file, a
truncated zstd frame, or a damaged second bzip2 or xz member.
"""

import bz2
import lzma
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import zstandard

from logkiln_core.errors import InvalidError
from logkiln_core.limits import CHUNK_BYTES, KIB


class _Format(NamedTuple):
    new_decoder: Callable[[], Any]
    step: int  # input for one call, so little that at the format's highest ratio the output stays under 100 MB


_FORMATS = {
    "gz": _Format(partial(zlib.decompressobj, wbits=31), 32 * KIB),
    "bz2": _Format(bz2.BZ2Decompressor, 64),
    "xz": _Format(lzma.LZMADecompressor, 8 * KIB),
    "zst": _Format(lambda: zstandard.ZstdDecompressor().decompressobj(), 2 * KIB),
}


def split_suffix(name: str) -> tuple[str, str]:
    """A file name without its compression suffix, and that suffix in lower case if there is one."""
    stem, _, suffix = name.rpartition(".")
    suffix = suffix.lower()
    return (stem, suffix) if suffix in _FORMATS and stem[-1:] not in ("", "/") else (name, "")


def read_chunks(file: BinaryIO, suffix: str = "") -> Iterator[bytes]:
    if not suffix:
        yield from iter(partial(getattr(file, "read1", file.read), CHUNK_BYTES), b"")  # read1 does not wait for more
        return
    pending = bytearray()
    for data in _decompress(file, suffix):
        pending += data
        while len(pending) >= CHUNK_BYTES:
            yield bytes(pending[:CHUNK_BYTES])
            del pending[:CHUNK_BYTES]
    yield bytes(pending)


def _decompress(file: BinaryIO, suffix: str) -> Iterator[bytes]:
    new_decoder, step = _FORMATS[suffix]
    decoder = new_decoder()
    while data := file.read(step):
        while data := data.lstrip(b"\0") if decoder.eof else data:  # zeros may pad a member
            if decoder.eof:
                decoder = new_decoder()
            try:
                yield decoder.decompress(data)
            except (zlib.error, OSError, lzma.LZMAError, zstandard.ZstdError) as error:
                raise InvalidError(f"not a sound .{suffix} file ({error})") from None
            data = decoder.unused_data
    if not decoder.eof:
        raise InvalidError(f"the .{suffix} file is truncated")
