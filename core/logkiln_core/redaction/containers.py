"""Files that are not logs. No rule could see into one, and yet it would pass for redacted."""

import re
from collections.abc import Iterator

from logkiln_core.errors import InvalidError
from logkiln_core.redaction.blocks import Block

_COMPRESSED = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bzip2>BZh[1-9]1AY&SY)|(?P<xz>\xfd7zXZ\0)|(?P<zstd>\x28\xb5\x2f\xfd)|(?P<zip>PK\x03\x04)"
    rb"|(?P<kiln>[\x50-\x5f]\x2a\x4d\x18)"
)
_TAR_BLOCK, _TAR_MARK_AT = 512, 257


def refusing_containers(blocks: Iterator[Block]) -> Iterator[Block]:
    first = next(blocks)
    if kind := _container(first.text):
        raise InvalidError(f"this log is {kind} data, which cannot be redacted: unpack it first")
    yield first
    yield from blocks


def _container(head: bytes) -> str | None:
    if found := _COMPRESSED.match(head):
        return found.lastgroup
    if not _is_tar_header(head, 0):
        return None
    # A tar of one plain file is a log with a header, as `docker cp` writes it.
    more = any(_is_tar_header(head, at) for at in range(_TAR_BLOCK, len(head), _TAR_BLOCK))
    return "tar" if more or _COMPRESSED.match(head, _TAR_BLOCK) else None


def _is_tar_header(head: bytes, at: int) -> bool:
    return head.startswith((b"ustar\x0000", b"ustar  \0"), at + _TAR_MARK_AT)
