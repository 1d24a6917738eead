"""Logs that begin as UTF-16 and go on in bytes, as when cmd appends to a file of PowerShell's.

Read as UTF-16, those lines would be gibberish in which no rule finds a secret. Read as bytes, all of the log is
legible, since redaction sees through the zero bytes of UTF-16.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from logkiln_core.encoding import to_text
from logkiln_core.errors import InvalidError
from logkiln_core.limits import MIXED_ENCODING_BYTES
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb

# The end of a line of bytes: CR and LF side by side, or an LF after much ASCII. As UTF-16 either would take a run of
# characters that no language has.
_LINE_OF_BYTES = re.compile(rb"\n(?:(?<=[\t\x1b -~]{16}\n)|(?<=[^\0\r]{3}\r\n))")
_OVERLAP = 32


def to_legible_text(
    chunks: Iterable[bytes], profile: Profile, *, stream: bool = False
) -> tuple[pb.Encoding.ValueType, Iterator[bytes]]:
    """Like `to_text`. A mixed log stays bytes; it is refused if that shows too late, or in a `stream`."""
    chunks, head = iter(chunks), bytearray()
    _extend(head, chunks, 2)
    if not to_text([bytes(head[:2])])[0]:
        return pb.ENCODING_BYTES, chain([bytes(head)], chunks)
    if not stream:
        _extend(head, chunks, MIXED_ENCODING_BYTES)
        if _LINE_OF_BYTES.search(head, 0, MIXED_ENCODING_BYTES):
            return pb.ENCODING_BYTES, chain([bytes(head)], chunks)
    chunks = chain([bytes(head)], chunks)
    return to_text(chunks if profile is Profile.NONE else _refusing_bytes(chunks))


def _extend(head: bytearray, chunks: Iterator[bytes], size: int) -> None:
    while len(head) < size and (chunk := next(chunks, None)) is not None:
        head += chunk


def _refusing_bytes(chunks: Iterable[bytes]) -> Iterator[bytes]:
    behind = b""
    for chunk in chunks:
        if _LINE_OF_BYTES.search(behind := behind[-_OVERLAP:] + chunk):
            raise InvalidError("this log begins as UTF-16 and goes on in another encoding: write all of it in one")
        yield chunk
