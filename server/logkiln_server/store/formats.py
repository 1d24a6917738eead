"""The format of a store: its layout in a folder or bucket, its catalog, ledgers and copy of the keys.

One number stands for all of them, and is the revision of the last migration. A segment has a version of its own.
"""

from logkiln_core.errors import DamagedError, NewerFormatError

FORMAT = 1
FILE = "format"  # in a data folder, a backup and a bucket's prefix
CONTENT = b"%d\n" % FORMAT


def require_known(found: bytes | str | int, what: object) -> None:
    try:
        number = int(found)
    except ValueError:
        raise DamagedError(f"{what} is damaged: its format is not a number") from None
    if number > FORMAT:
        raise NewerFormatError(f"{what} has store format {number}; this release reads format {FORMAT}")
