"""Parameter tables. Each parameter is a form and a number; both are stored column by column."""

from typing import NamedTuple

import numpy as np

from logkiln_core import limits
from logkiln_core.codec import integers
from logkiln_core.codec.integers import unzigzag, zigzag
from logkiln_core.codec.table import COLUMNS, Table
from logkiln_core.codec.volatility import LEAD_COLUMN
from logkiln_core.errors import DamagedError
from logkiln_core.kernels.arrays import offsets, ranges
from logkiln_core.kernels.jit import Bytes, Flags, Ints, Longs, checked_kernel, inner, kernel
from logkiln_core.kernels.memory import mix

# What a column's numbers are stored relative to.
NOTHING, SAME_COLUMN, SAME_SLOT, ONE_BACK, TWO_BACK = range(5)
PREDICTORS = 5


class Layout(NamedTuple):
    """Where the parameters of a sequence of templates belong, in the order of the text."""

    slots: Ints
    columns: Ints
    bounds: Ints  # where each column starts, when they are stored one after another

    @classmethod
    def of(cls, templates: Table, sequence: Ints, text_size: int) -> "Layout":
        counts = np.diff(templates.first_gap).take(sequence)
        if counts.sum() > min(text_size, limits.SEGMENT_PIECES + limits.SEGMENT_PARAMETERS):
            raise DamagedError("it has more parameters than it has room for")
        slots = ranges(templates.first_gap.take(sequence), counts)
        columns, sizes = np.empty_like(slots), np.zeros(COLUMNS, np.int32)
        _find_columns(templates.gap_kind, slots, columns, sizes)
        return cls(slots, columns, offsets(sizes[: columns.max(initial=0) + 1]))


class FormColumns(NamedTuple):
    choices: Bytes  # 0 for a form that is new to its column, else which of the column's forms, from 1
    arrivals: Bytes  # for each such 0: 0 for the next form of the table, else a step from the last one borrowed


class NumberColumns(NamedTuple):
    predictors: Bytes
    numbers: Bytes
    time_heads: Bytes
    time_reversals: Bytes
    time_tails: Bytes


def encode_forms(layout: Layout, forms: Ints, count: int) -> tuple[Ints, FormColumns]:
    """Also returns the order in which to store the forms."""
    choices, arrivals = np.empty((2, len(forms)), np.int64)
    order, ranks, arrived = np.zeros((3, count), np.int32)
    size = _write_choices(layout, layout.bounds.copy(), forms, order, ranks, arrived, choices, arrivals)
    return order, FormColumns(integers.to_varints(choices), integers.to_varints(arrivals[:size]))


def decode_forms(layout: Layout, stored: FormColumns) -> Ints:
    count = len(layout.slots)
    choices, arrivals = integers.from_varints(stored.choices, count), integers.from_varints(stored.arrivals, count)
    forms = np.empty(count, np.int32)
    _read_choices(layout, layout.bounds.copy(), choices, arrivals, forms)
    return forms


def encode_numbers(layout: Layout, numbers: Longs, sample: int) -> NumberColumns:
    """A parameter that has no number is negative in `numbers`."""
    numeric, costs = numbers >= 0, np.zeros((len(layout.bounds) - 1, PREDICTORS), np.int64)
    _cost_predictors(layout, numbers, sample, _memory(layout), np.zeros(1 << 16, np.int64), costs)
    predictors = costs.argmin(axis=1).astype(np.uint8)
    predictors[LEAD_COLUMN] = SAME_COLUMN
    cursors = _number_bounds(layout, numeric)
    residuals, time_count = np.empty(cursors[-1], np.int64), cursors[LEAD_COLUMN + 1]
    _apply_predictors(layout, numeric, predictors, cursors, _memory(layout), numbers, residuals, False)
    times, others = residuals[:time_count], residuals[time_count:]
    # Time seldom runs back, so signs are kept apart.
    heads, tails = integers.to_magnitudes(times + 1 >> 1)
    reversals = integers.to_varints(np.diff(np.flatnonzero(times & 1), prepend=0))
    return NumberColumns(predictors, integers.to_varints(others), heads, reversals, tails)


def decode_numbers(layout: Layout, numeric: Flags, stored: NumberColumns) -> Longs:
    times = 2 * integers.from_magnitudes(stored.time_heads[: len(numeric)], stored.time_tails)
    times[np.cumsum(integers.from_varints(stored.time_reversals, len(times)))] -= 1
    residuals = np.concatenate([times, integers.from_varints(stored.numbers, len(numeric))])
    numbers, cursors = np.zeros(len(numeric), np.int64), _number_bounds(layout, numeric)
    _apply_predictors(layout, numeric, stored.predictors, cursors, _memory(layout), numbers, residuals, True)
    return numbers


def _number_bounds(layout: Layout, numeric: Flags) -> Ints:
    """Where each column's numbers start."""
    without = np.bincount(layout.columns[~numeric], minlength=len(layout.bounds) - 1)
    return offsets(np.diff(layout.bounds) - without)


def _memory(layout: Layout) -> Longs:
    """The latest number of each column, then of each slot."""
    return np.zeros(COLUMNS + layout.slots.max(initial=0) + 1, np.int64)


@checked_kernel
def _find_columns(column_of_slot: Ints, slots: Ints, columns: Ints, sizes: Ints) -> None:
    for at, slot in enumerate(slots):
        columns[at] = column_of_slot[slot]
        sizes[columns[at]] += 1


@kernel
def _write_choices(
    layout: Layout, cursors: Ints, forms: Ints, order: Ints, ranks: Ints, arrived: Ints, choices: Longs, arrivals: Longs
) -> int:
    """For each form, `ranks` holds its place in `order`, and `arrived` one more than its last place in `arrivals`."""
    for at, column in enumerate(layout.columns):
        choices[cursors[column]] = forms[at]
        cursors[column] += 1
    count = known = borrowed = 0
    for column in range(len(layout.bounds) - 1):
        column_start = count
        for i in range(layout.bounds[column], layout.bounds[column + 1]):
            form = choices[i]
            choices[i] = max(arrived[form] - column_start, 0)
            if choices[i]:
                continue
            if arrived[form]:
                arrivals[count], borrowed = 1 + zigzag(ranks[form] - borrowed), ranks[form]
            else:
                arrivals[count], order[known], ranks[form] = 0, form, known
                known += 1
            arrived[form] = count = count + 1
    return count


@checked_kernel
def _read_choices(layout: Layout, cursors: Ints, choices: Longs, arrivals: Longs, forms: Ints) -> None:
    """Turns `arrivals`, and then `choices`, into forms."""
    count = known = borrowed = 0
    for column in range(len(layout.bounds) - 1):
        column_start = count
        for i in range(layout.bounds[column], layout.bounds[column + 1]):
            if choices[i]:
                choices[i] = arrivals[column_start + choices[i] - 1]
                continue
            if arrivals[count]:
                choices[i] = borrowed = borrowed + unzigzag(arrivals[count] - 1)
            else:
                choices[i], known = known, known + 1
            arrivals[count] = choices[i]
            count += 1
    for at, column in enumerate(layout.columns):
        forms[at] = choices[cursors[column]]
        cursors[column] += 1


@inner
def _predict(predictor: int, numbers: Longs, at: int, memory: Longs, column: int, slot: int) -> int:
    guess: int = 0
    if predictor == SAME_COLUMN:
        guess = memory[column]
    elif predictor == SAME_SLOT:
        guess = memory[COLUMNS + slot]
    elif predictor >= ONE_BACK and at > predictor - ONE_BACK:
        guess = max(numbers[at - 1 - (predictor - ONE_BACK)], 0)
    return guess


@kernel
def _cost_predictors(layout: Layout, numbers: Longs, sample: int, memory: Longs, seen: Longs, costs: Longs) -> None:
    """Estimate bits: a residual is dear the first time, and cheap when it recurs. Long columns are sampled."""
    for at, number in enumerate(numbers):
        column, slot = layout.columns[at], layout.slots[at]
        if number < 0 or column == LEAD_COLUMN:
            continue
        if (at >> 8 & 63) * (layout.bounds[column + 1] - layout.bounds[column]) < 64 * sample:
            for predictor in range(PREDICTORS):
                residual = number - _predict(predictor, numbers, at, memory, column, slot)
                key = mix(residual, column * PREDICTORS + predictor + 1 << 44)
                place = key >> 8 & len(seen) - 1
                bits, size = min(predictor, 1), abs(residual)
                while size:
                    bits, size = bits + 2, size >> 2
                costs[column, predictor] += min(bits, 8) if seen[place] == key else bits + 8
                seen[place] = key
        memory[column] = memory[COLUMNS + slot] = number


@checked_kernel
def _apply_predictors(
    layout: Layout,
    numeric: Flags,
    predictors: Bytes,
    cursors: Ints,
    memory: Longs,
    numbers: Longs,
    residuals: Longs,
    decode: bool,
) -> None:
    """Fill in `residuals`, column by column, from `numbers`; or the reverse."""
    for at in range(len(numbers)):
        if not numeric[at]:
            continue
        column, slot = layout.columns[at], layout.slots[at]
        predictor, place = predictors[column], cursors[column]
        guess = _predict(predictor, numbers, at, memory, column, slot)
        if decode:
            numbers[at] = guess + unzigzag(residuals[place]) if predictor else residuals[place]
        else:
            residuals[place] = zigzag(numbers[at] - guess) if predictor else numbers[at]
        memory[column] = memory[COLUMNS + slot] = numbers[at]
        cursors[column] = place + 1
