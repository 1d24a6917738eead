"""A log is read and shown in blocks of lines, so that its size does not matter to a page."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from logkiln_core.archive.source import Source
from logkiln_core.explain.log import Log
from logkiln_core.explain.wording import cues_of, is_alarming
from logkiln_core.templates.template import templates_of
from logkiln_core.templates.texts import Texts
from logkiln_server.limits import BLOCK_LINES
from logkiln_server.web.markup import marked_up
from logkiln_server.web.terminal import Shown, Terminal

# A line repeats if one of so many before it has its template, which also catches templates that take turns.
_CYCLE = 8
_SHORTEST_FOLD = 6


class Line(NamedTuple):
    number: int
    html: Markup
    is_cut: bool


class Run(NamedTuple):
    lines: list[Line]
    is_folded: bool


def block(source: Source, name: str, number: int) -> list[Run]:
    first, terminal = number * BLOCK_LINES, Terminal()
    shown = [terminal.show(record) for record in _records(source, name, range(first, first + BLOCK_LINES))]
    lines = [Line(at, marked_up(each), each.is_cut) for at, each in enumerate(shown, first + 1)]
    runs = []
    for repeats, pairs in groupby(zip(_repeating(shown), lines, strict=True), lambda pair: pair[0]):
        run = [line for _, line in pairs]
        if repeats and len(run) > _SHORTEST_FOLD:
            runs += [Run(run[:-1], True), Run(run[-1:], False)]  # the last shows how it ended
        else:
            runs.append(Run(run, False))
    return runs


def alarming(shown: list[Shown]) -> list[bool]:
    """Which lines report a fault."""
    flags: list[bool] = is_alarming(cues_of(Texts.of([each.text for each in shown]))).tolist() if shown else []
    return flags


def _records(source: Source, name: str, wanted: range) -> list[bytes]:
    log = Log.named(source, name)
    records = np.arange(wanted.start, min(wanted.stop, log.size))
    return [text[:-1] for batch in log.raw(records) for text in batch.strings()]


def _repeating(shown: list[Shown]) -> list[bool]:
    """A template depends on its record alone, so the rest of the log is not needed. An error is never folded away."""
    if not shown:
        return []
    templates, faults = templates_of(*Texts.of([each.text for each in shown])).of_record.tolist(), alarming(shown)
    return [not faults[at] and each in templates[max(at - _CYCLE, 0) : at] for at, each in enumerate(templates)]
