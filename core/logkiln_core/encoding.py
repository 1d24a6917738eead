"""UTF-16 logs are redacted, stored and searched as UTF-8, and given back as they were saved."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain

from logkiln_core.errors import DamagedError
from logkiln_proto.v1 import logkiln_pb2 as pb

_MARKS = {codecs.BOM_UTF16_LE: pb.ENCODING_UTF16_LE, codecs.BOM_UTF16_BE: pb.ENCODING_UTF16_BE}
_CODECS = {pb.ENCODING_UTF16_LE: "utf-16-le", pb.ENCODING_UTF16_BE: "utf-16-be"}
_LOSSLESS = "surrogatepass"


def to_text(chunks: Iterable[bytes]) -> tuple[pb.Encoding.ValueType, Iterator[bytes]]:
    """Return a log's encoding and its text. The byte-order mark of a UTF-16 log is not part of the text."""
    chunks = iter(chunks)
    head = b""
    while len(head) < 2 and (chunk := next(chunks, None)) is not None:
        head += chunk
    if encoding := _MARKS.get(head[:2]):
        return encoding, _from_utf16(chain([head[2:]], chunks), _CODECS[encoding])
    return pb.ENCODING_BYTES, chain([head], chunks)


def from_text(encoding: pb.Encoding.ValueType, text: Iterable[bytes]) -> Iterator[bytes]:
    """The inverse of `to_text`."""
    return _to_utf16(text, _CODECS[encoding]) if encoding else iter(text)


def saved_size(encoding: pb.Encoding.ValueType, text: memoryview, with_mark: bool) -> int:
    """The bytes that a part of a log has in its own encoding. The byte-order mark counts for the first part."""
    if not encoding:
        return len(text)
    return sum(map(len, from_text(encoding, [bytes(text)]))) - (0 if with_mark else len(codecs.BOM_UTF16))


def _from_utf16(chunks: Iterable[bytes], codec: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(codec)(_LOSSLESS)
    for chunk in chunks:
        yield decoder.decode(chunk).encode(errors=_LOSSLESS)
    rest = decoder.getstate()[0]
    yield rest[: len(rest) & ~1].decode(codec, _LOSSLESS).encode(errors=_LOSSLESS)
    if len(rest) & 1:
        yield _odd_byte_as_text(rest[-1])


def _to_utf16(text: Iterable[bytes], codec: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder("utf-8")(_LOSSLESS)
    yield "\ufeff".encode(codec)
    try:
        for chunk in text:
            yield decoder.decode(chunk).encode(codec, _LOSSLESS)
        if rest := decoder.getstate()[0]:
            yield bytes([list(map(_odd_byte_as_text, range(256))).index(rest)])
    except ValueError:
        raise DamagedError("a UTF-16 log holds text that is not Unicode") from None


def _odd_byte_as_text(byte: int) -> bytes:
    """The last byte of a log that was cut in mid-character travels as an unfinished UTF-8 sequence."""
    return bytes([0xF1, 0x80 | byte >> 6, 0x80 | byte & 63])
