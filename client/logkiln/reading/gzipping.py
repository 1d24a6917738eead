"""Writing logs as gzip files."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from logkiln.threads import ahead
from logkiln.values import Log


def gzipped(contents: Iterable[tuple[Log, Iterator[bytes]]]) -> Iterator[tuple[Log, Iterator[bytes]]]:
    """Each log as a gzip file. Each chunk is a member of its own, so that even one long log keeps every core busy."""
    import gzip

    def member(piece: tuple[Log, bytes]) -> tuple[Log, bytes]:
        log, chunk = piece
        time = int(log.time.timestamp())
        return log, gzip.compress(chunk, 6, mtime=time if 0 <= time < 1 << 32 else 0)

    pieces = ((log, chunk) for log, chunks in contents for chunk in chunks)
    for log, members in groupby(ahead(member, pieces, lambda piece: len(piece[1])), itemgetter(0)):
        yield log, map(itemgetter(1), members)
