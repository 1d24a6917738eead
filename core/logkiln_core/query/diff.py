"""What is new, changed or gone between two logs."""

from collections.abc import Iterator

import numpy as np

from logkiln_core.archive.source import Source
from logkiln_core.explain.blanks import Blanker
from logkiln_core.explain.changes import NONE, Changes, changes_between
from logkiln_core.explain.log import Log
from logkiln_core.explain.values import differing
from logkiln_core.query.scan import messages
from logkiln_proto.v1 import logkiln_pb2 as pb

_BATCH_CHANGES = 2048


def diff(source: Source, request: pb.DiffRequest) -> Iterator[pb.DiffResponse]:
    good, bad = Log.named(source, request.good), Log.named(source, request.bad)
    steady = Blanker.of_volatile()
    changes = changes_between(good, bad, steady)
    rows = np.arange(len(changes.counts))[: request.limit or None]
    for at in range(0, len(rows), _BATCH_CHANGES):
        batch = _described(good, bad, changes.take(rows[at : at + _BATCH_CHANGES]), steady)
        yield from (pb.DiffResponse(changes=part) for part in messages(batch))


def _described(good: Log, bad: Log, changes: Changes, steady: Blanker) -> Iterator[pb.Change]:
    olds, news = iter(good.lines(changes.good[changes.good != NONE])), iter(bad.lines(changes.bad[changes.bad != NONE]))
    pairs = changes.take((changes.good != NONE) & (changes.bad != NONE))
    differences = differing(good, pairs.good, bad, pairs.bad, steady)
    for old, new, count in zip(*(column.tolist() for column in changes), strict=True):
        if old == NONE:
            yield pb.Change(kind=pb.Change.KIND_NEW, bad=next(news), count=count)
        elif new == NONE:
            yield pb.Change(kind=pb.Change.KIND_GONE, good=next(olds), count=count)
        else:
            values = [pb.Change.Value(good=was.decode(), bad=now.decode()) for was, now in next(differences)]
            yield pb.Change(kind=pb.Change.KIND_CHANGED, good=next(olds), bad=next(news), count=count, values=values)
