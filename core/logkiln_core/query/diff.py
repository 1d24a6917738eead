"""What is new, changed or gone between two logs."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from logkiln_core.explain.blanks import ANY_VALUE, Blanker, zeroed
from logkiln_core.explain.changes import NONE, Changes, changes_between
from logkiln_core.explain.log import Log
from logkiln_core.query.scan import messages
from logkiln_core.source import Source
from logkiln_core.templates.screen import shown
from logkiln_core.templates.texts import Texts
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
    for old, new, count in zip(*(column.tolist() for column in changes), strict=True):
        if old == NONE:
            yield pb.Change(kind=pb.Change.KIND_NEW, bad=next(news), count=count)
        elif new == NONE:
            yield pb.Change(kind=pb.Change.KIND_GONE, good=next(olds), count=count)
        else:
            before, after = next(olds), next(news)
            values = _differing(before.text, after.text, steady)
            yield pb.Change(kind=pb.Change.KIND_CHANGED, good=before, bad=after, count=count, values=values)


def _differing(before: bytes, after: bytes, steady: Blanker) -> list[pb.Change.Value]:
    old, new = map(_values, steady(Texts(*shown(*Texts.of([before + b"\n", after + b"\n"])))).strings())
    pairs = dict.fromkeys(pair for pair in zip_longest(old, new, fillvalue="") if pair[0] != pair[1])
    return [pb.Change.Value(good=good, bad=bad) for good, bad in pairs]


def _values(line: bytes) -> list[str]:
    form = zeroed(np.frombuffer(line, np.uint8)).tobytes()
    return [line[found.start() : found.end()].decode().removeprefix("<<< ") for found in ANY_VALUE.finditer(form)]
