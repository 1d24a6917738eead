"""Writing a reader's logs as files, plain or gzipped."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from logkiln.filters import Filters
from logkiln.outputs import StrPath
from logkiln.reading.folder import Folder
from logkiln.threads import ahead
from logkiln.values import Log, OnError
from logkiln_core.errors import DamagedError

if TYPE_CHECKING:
    from logkiln.reading.reader import Reader

Contents = Iterable[tuple[Log, Iterator[bytes]]]


def unpacked(
    reader: "Reader", filters: Filters, folder: StrPath, gzip: bool, force: bool, on_error: OnError
) -> Iterator[Log]:
    """Write the logs, and give each once it is written. Where data is damaged, the rest are saved one by one."""
    last = ""

    def write(contents: Contents) -> Iterator[Log]:
        nonlocal last
        for log, chunks in _gzipped(contents) if gzip else contents:
            if target.write(log, chunks):
                yield log
            last = log.name

    list(reader.ls(limit=1, **filters))  # a query that fails must leave no folder behind
    with Folder(folder, force, on_error, ".gz" if gzip else "") as target:
        try:
            yield from write(reader.contents(**filters))
        except DamagedError:
            for log in reader.ls(after=last, **filters):
                try:
                    yield from write(reader.contents(names=[log.name]))
                except DamagedError as error:
                    on_error(DamagedError(f"{log.name}: {error}"))


def _gzipped(contents: Contents) -> Contents:
    """Each chunk is a gzip member of its own, so that even one long log keeps every core busy."""
    import gzip

    def member(piece: tuple[Log, bytes]) -> tuple[Log, bytes]:
        log, chunk = piece
        time = int(log.time.timestamp())
        return log, gzip.compress(chunk, 6, mtime=time if 0 <= time < 1 << 32 else 0)

    pieces = ((log, chunk) for log, chunks in contents for chunk in chunks)
    for log, members in groupby(ahead(member, pieces, lambda piece: len(piece[1])), itemgetter(0)):
        yield log, map(itemgetter(1), members)
