"""Parameter tables. Each parameter is a form and a number; both are stored column by column."""

from typing import NamedTuple

import numpy as np

from logkiln_core import limits
from logkiln_core.arrays import offsets, ranges
from logkiln_core.codec import integers
from logkiln_core.codec.intern import intern_keys
from logkiln_core.codec.table import COLUMNS, Table
from logkiln_core.codec.volatility import LEAD_COLUMN
from logkiln_core.errors import DamagedError
from logkiln_core.jit import Bytes, Flags, Ints, Longs, checked_kernel, tight_kernel
from logkiln_core.memory import mix

# What a column's numbers are stored relative to.
NOTHING, SAME_COLUMN, SAME_SLOT, ONE_BACK, TWO_BACK = range(5)
PREDICTORS = 5


class Layout(NamedTuple):
    """Where the parameters of a sequence of templates belong, in the order of the text."""

    slots: Ints
    columns: Ints
    by_column: Longs  # the same parameters, column by column

    @classmethod
    def of(cls, templates: Table, sequence: Ints) -> "Layout":
        counts = np.diff(templates.first_gap)[sequence]
        if counts.sum() > limits.SEGMENT_PIECES + limits.SEGMENT_PARAMETERS:
            raise DamagedError("it has more parameters than a segment can")
        slots = ranges(templates.first_gap[sequence], counts)
        columns = templates.gap_kind[slots]
        return cls(slots, columns, np.argsort(columns.astype(np.uint16), kind="stable"))


class FormColumns(NamedTuple):
    choices: Bytes  # 0 for a form that is new to its column, else which of the column's forms, from 1
    arrivals: Bytes  # for each such 0: 0 for the next form of the table, else a step from the last one borrowed


class NumberColumns(NamedTuple):
    predictors: Bytes
    numbers: Bytes
    time_heads: Bytes
    time_reversals: Bytes
    time_tails: Bytes


def encode_forms(layout: Layout, forms: Ints) -> tuple[Ints, FormColumns]:
    """Also returns the order in which to store the forms."""
    forms = forms[layout.by_column]
    numbers, firsts = intern_keys(forms.astype(np.int64) * 0x9E3779B1)
    choices, arrivals = np.empty((2, len(forms)), np.int64)
    count = _write_choices(
        numbers, layout.columns[layout.by_column], np.zeros(len(firsts), np.int32), choices, arrivals
    )
    return forms[firsts], FormColumns(integers.to_varints(choices), integers.to_varints(arrivals[:count]))


def decode_forms(layout: Layout, stored: FormColumns) -> Ints:
    count = len(layout.slots)
    choices, arrivals = integers.from_varints(stored.choices, count), integers.from_varints(stored.arrivals, count)
    forms = np.empty(count, np.int32)
    _read_choices(choices, arrivals, layout.columns, layout.by_column, np.empty(len(arrivals), np.int32), forms)
    return forms


def encode_numbers(layout: Layout, numeric: Flags, numbers: Longs) -> NumberColumns:
    costs = np.zeros((layout.columns.max(initial=0) + 1, PREDICTORS), np.int64)
    _cost_predictors(
        layout.slots, layout.columns, numeric, numbers, _memory(layout), np.zeros(1 << 16, np.int64), costs
    )
    predictors = costs.argmin(axis=1).astype(np.uint8)
    predictors[LEAD_COLUMN] = SAME_COLUMN
    residuals = np.empty_like(numbers)
    _apply_predictors(layout.slots, layout.columns, numeric, predictors, _memory(layout), numbers, residuals, False)
    times, others = (residuals[places] for places in _places(layout, numeric))
    heads, tails = integers.to_magnitudes(np.abs(times))
    reversals = integers.to_varints(np.diff(np.flatnonzero(times < 0), prepend=0))
    return NumberColumns(predictors, integers.to_varints(others), heads, reversals, tails)


def decode_numbers(layout: Layout, numeric: Flags, stored: NumberColumns) -> Longs:
    times = integers.from_magnitudes(stored.time_heads[: len(numeric)], stored.time_tails)
    times[np.cumsum(integers.from_varints(stored.time_reversals, len(times)))] *= -1
    numbers = np.zeros(len(numeric), np.int64)
    time_places, other_places = _places(layout, numeric)
    numbers[time_places], numbers[other_places] = times, integers.from_varints(stored.numbers, len(numeric))
    _apply_predictors(layout.slots, layout.columns, numeric, stored.predictors, _memory(layout), numbers, numbers, True)
    return numbers


def _places(layout: Layout, numeric: Flags) -> tuple[Longs, Longs]:
    """The parameters that have numbers, column by column: the leading timestamps, and the rest."""
    places = layout.by_column[numeric[layout.by_column]]
    times = np.count_nonzero(numeric & (layout.columns == LEAD_COLUMN))
    return places[:times], places[times:]


def _memory(layout: Layout) -> Longs:
    """The latest number of each column, then of each slot."""
    return np.zeros(COLUMNS + layout.slots.max(initial=0) + 1, np.int64)


@tight_kernel
def _write_choices(forms: Ints, columns: Ints, arrived: Ints, choices: Longs, arrivals: Longs) -> int:
    """`arrived` holds, for each form, one more than its latest place in `arrivals`."""
    count = column_start = known = borrowed = 0
    for i, form in enumerate(forms):
        if i and columns[i] != columns[i - 1]:
            column_start = count
        choices[i] = max(arrived[form] - column_start, 0)
        if choices[i] == 0:
            if form == known:
                arrivals[count], known = 0, known + 1
            else:
                arrivals[count], borrowed = 1 + ((form - borrowed) << 1 ^ (form - borrowed) >> 63), form
            arrived[form] = count = count + 1
    return count


@checked_kernel
def _read_choices(choices: Longs, arrivals: Longs, columns: Ints, by_column: Longs, arrived: Ints, forms: Ints) -> None:
    count = column_start = known = borrowed = column = 0
    for i in range(len(by_column)):
        parameter = by_column[i]
        if columns[parameter] != column:
            column, column_start = np.int64(columns[parameter]), count
        if choices[i] > count - column_start:
            raise IndexError
        if choices[i]:
            forms[parameter] = arrived[column_start + choices[i] - 1]
            continue
        step = arrivals[count] - 1
        if step >= 0:
            borrowed += step >> 1 ^ -(step & 1)
            arrived[count] = borrowed
        else:
            arrived[count], known = known, known + 1
        forms[parameter] = arrived[count]
        count += 1


@checked_kernel
def _predict(predictor: int, numbers: Longs, at: int, memory: Longs, column: int, slot: int) -> int:
    guess: int = 0
    if predictor == SAME_COLUMN:
        guess = memory[column]
    elif predictor == SAME_SLOT:
        guess = memory[COLUMNS + slot]
    elif predictor >= ONE_BACK and at > predictor - ONE_BACK:
        guess = numbers[at - 1 - (predictor - ONE_BACK)]
    return guess


@tight_kernel
def _cost_predictors(
    slots: Ints, columns: Ints, numeric: Flags, numbers: Longs, memory: Longs, seen: Longs, costs: Longs
) -> None:
    """Estimate bits: a residual is dear the first time, cheap when it recurs and free when it repeats a pair."""
    for at, number in enumerate(numbers):
        column, slot = columns[at], slots[at]
        if not numeric[at] or column == LEAD_COLUMN:
            continue
        for predictor in range(PREDICTORS):
            residual = number - _predict(predictor, numbers, at, memory, column, slot)
            key = mix(residual, column * PREDICTORS + predictor + 1 << 44)
            place = key >> 8 & len(seen) - 1
            bits = 1 if predictor else 0
            size = abs(residual)
            while size:
                bits, size = bits + 2, size >> 2
            costs[column, predictor] += min(bits, 8) if seen[place] == key else bits + 8
            seen[place] = key
        memory[column] = memory[COLUMNS + slot] = number


@checked_kernel
def _apply_predictors(
    slots: Ints,
    columns: Ints,
    numeric: Flags,
    predictors: Bytes,
    memory: Longs,
    numbers: Longs,
    residuals: Longs,
    decode: bool,
) -> None:
    """Fill in `residuals` from `numbers`, or the reverse. Differences are zigzagged, except those of times."""
    for at in range(len(numbers)):
        if not numeric[at]:
            continue
        column, slot = columns[at], slots[at]
        guess = _predict(predictors[column], numbers, at, memory, column, slot)
        is_folded = predictors[column] != NOTHING and column != LEAD_COLUMN
        if decode:
            step = residuals[at]
            numbers[at] = guess + (step >> 1 ^ -(step & 1) if is_folded else step)
        else:
            step = numbers[at] - guess
            residuals[at] = step << 1 ^ step >> 63 if is_folded else step
        memory[column] = memory[COLUMNS + slot] = numbers[at]
