"""The values that records have for the parameters of their group."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from logkiln_core.errors import DamagedError
from logkiln_core.kernels.jit import Bytes, Ints, Longs
from logkiln_core.templates.grouping import Grouping
from logkiln_core.templates.template import identify, scan, spell
from logkiln_core.templates.texts import Texts
from logkiln_core.templates.tokens import END, START, tokenize

_LIST_MARKS = b",;:=|.'\"<>!~"  # these may stand between the items of a list, and a bracket or a word may not
_ABSENT = (-1, -1)


def parameters(grouping: Grouping, group: int, text: Bytes, offsets: Longs) -> list[Texts]:
    """A column for each `<*>` of a group's text, with the visible text that each of the given records has there.

    Where a record has a longer list than the group's text, the list's last column takes the further items. Where
    it has a shorter one, the last columns are empty.
    """
    tokens = scan(text, offsets)
    spelled, places = spell(tokens)
    texts, ids, of_record = identify(spelled)
    members = np.searchsorted(grouping.ids, ids).clip(max=len(grouping.ids) - 1)
    if (grouping.ids[members] != ids).any() or (grouping.groups[members] != group).any():
        raise DamagedError("a record differs from its template")

    # Each template gets a plan: for each column, the first and the last of a record's tokens.
    wanted = {cell: len(rows) for cell, rows in _parameters_by_cell(grouping, grouping.leaders[group]).items()}
    plans = np.empty((len(ids), sum(wanted.values()), 2), np.int64)
    samples = np.unique(of_record, return_index=True)[1]
    _, rows, bounds = tokenize(*texts)
    for number, (start, end) in enumerate(pairwise(bounds.tolist())):
        own, record = rows[start:end], samples[number]
        spans = _spans(wanted, _parameters_by_cell(grouping, members[number]), texts.text[own[:, START]].tobytes())
        record_places = places[tokens.offsets[record] : tokens.offsets[record + 1]] - spelled.offsets[record]
        plans[number] = _record_tokens(spans, own - texts.offsets[number], record_places)

    columns = []
    for plan in plans.transpose(1, 0, 2):
        first, last = (plan[of_record] + tokens.offsets[:-1, None]).T
        present = plan[of_record, 0] >= 0
        starts, ends = tokens.rows[first, START] * present, tokens.rows[last, END] * present
        columns.append(Texts.cut(tokens.text, starts, ends))
    return columns


def _parameters_by_cell(grouping: Grouping, template: int) -> dict[int, list[int]]:
    own = slice(*grouping.token_offsets[template : template + 2])
    cells = defaultdict(list)
    for row in np.flatnonzero(grouping.varies[own]).tolist():
        cells[int(grouping.cells[own][row])].append(row)
    return cells


def _spans(wanted: dict[int, int], found: dict[int, list[int]], initials: bytes) -> list[tuple[int, int]]:
    """The first and the last of a template's tokens for each column."""
    spans = []
    for cell, count in wanted.items():
        rows = found[cell]
        spans += [(row, row) for row in rows[:count]] + [_ABSENT] * (count - len(rows))
        for row in rows[count:]:
            first, last = spans[-1]
            if initials[last + 1 : row].strip(_LIST_MARKS):
                break
            spans[-1] = first, row
    return spans


def _record_tokens(spans: list[tuple[int, int]], rows: Longs, places: Ints) -> Longs:
    """The same spans among a record's tokens. A template's token can be several of those, spelled without a gap."""
    first, last = np.array(spans, np.int64).reshape(-1, 2).T
    inside = np.stack([rows[first, START], rows[last, END] - 1], axis=1)
    return np.where(first[:, None] >= 0, np.searchsorted(places, inside, "right") - 1, -1)
