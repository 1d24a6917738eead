"""Reads the small files that configure a client or a server."""

from codecs import BOM_UTF8
from pathlib import Path

from logkiln_core.encoding import to_text
from logkiln_core.errors import InvalidError, LimitError
from logkiln_core.limits import MIB, SETTINGS_FILE_BYTES


def read_settings_file(path: Path) -> bytes:
    """Its text, which is the same however an editor has saved it."""
    try:
        with path.open("rb") as file:
            saved = file.read(SETTINGS_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidError(f"{path}: {error.strerror}") from None
    if len(saved) > SETTINGS_FILE_BYTES:
        raise LimitError(f"{path}: settings and certificates can be at most {SETTINGS_FILE_BYTES // MIB} MiB")
    return b"".join(to_text([saved])[1]).removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
