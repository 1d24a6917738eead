"""Which tokens to keep out of the templates, and in which column.

A stable token, such as a version, recurs with the rest of its line, so it costs least as template text. A volatile
one, such as a duration, would make every line a new template. Each slot of each shape goes where it is estimated
to cost fewer bytes. Only the size depends on these choices: the decoder reads them from the templates.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logkiln_core import limits
from logkiln_core.codec.intern import intern_keys
from logkiln_core.codec.pieces import Lines
from logkiln_core.codec.table import COLUMNS
from logkiln_core.codec.tokens import Tokens
from logkiln_core.kernels.arrays import offsets, ranges
from logkiln_core.kernels.jit import Bytes, Ints, Longs, inner, kernel
from logkiln_core.kernels.memory import hash_span, mix

Costs = NDArray[np.float64]

FOLDED = -1
LEAD_COLUMN = 0

# Estimated bytes, fitted to logs of many build systems.
_TEMPLATE_COST = 7.0  # a further template
_MISS_COST = 3.5  # a wrong guess in the template sequence
_CHANGE_COST, _REPEAT_COST = 0.4, 0.1  # a value in a column that differs from the one before, or does not
_NOVELTY_COST = 0.5  # more for a value that the column has not had
_SLOT_COST = 0.5

# Slots with this much text in common before and after them share a column.
_BEFORE, _AFTER = 12, 1
_JOINED = 3  # a slot that is this near to the one before also goes by that one's surroundings
# A slot's own uses are joined by so many of its column's average, to which each slot adds a capped weight.
_POOLED_USES, _MOST_WEIGHT, _DOUBT = 6, 8, 4


class Uses(NamedTuple):
    """Pieces by shape: shape s has uses first[s] to first[s + 1], in the order of the log."""

    first: Ints
    token: Ints  # the piece's first token
    context: Ints  # the shape of the piece before


def choose_columns(text: Bytes, lines: Lines, tokens: Tokens, shapes: Longs, line_of_piece: Ints, sample: int) -> Ints:
    """The column of each token, or FOLDED."""
    token_counts = np.diff(tokens.first)
    shape_of_line, model_line = intern_keys(token_counts.astype(np.int64) << 40 | shapes & (1 << 40) - 1)
    first_slot = offsets(token_counts[model_line])
    shape_of_slot = np.repeat(np.arange(len(model_line), dtype=np.int32), token_counts[model_line])
    uses = _uses_by_shape(shape_of_line.take(line_of_piece), tokens.first.take(line_of_piece), len(model_line))
    use_counts = np.diff(uses.first)[shape_of_slot]

    surroundings = np.empty(len(shape_of_slot), np.int64)
    _hash_surroundings(text, lines, tokens, model_line, surroundings)
    gains = _column_gains(uses, tokens.hash, first_slot, shape_of_slot, sample)

    # A rare shape says little about its slots, so those with the same text around them pool their evidence.
    kind, _ = intern_keys(surroundings)
    repeats = np.minimum(use_counts, sample) - 1
    weight = np.minimum(repeats, _MOST_WEIGHT)
    pooled = np.bincount(kind, gains / np.maximum(repeats, 1) * weight) / (np.bincount(kind, weight) + _DOUBT)
    volatile = gains + _POOLED_USES * pooled[kind] > _SLOT_COST

    column_of_slot = np.full(len(kind), FOLDED, np.int32)
    column_of_slot[volatile] = 1 + intern_keys(surroundings[volatile])[0] % (COLUMNS - 1)
    columns = column_of_slot.take(ranges(first_slot.take(shape_of_line), token_counts))
    if use_counts[volatile].sum() > limits.SEGMENT_PARAMETERS:  # the lines past the limit keep their tokens
        parameters = np.diff(offsets(columns != FOLDED)[tokens.first]) * np.bincount(line_of_piece)
        columns[tokens.first[np.searchsorted(parameters.cumsum(), limits.SEGMENT_PARAMETERS, "right")] :] = FOLDED
    return columns


def _uses_by_shape(shapes: Ints, first_tokens: Ints, count: int) -> Uses:
    uses = Uses(offsets(np.bincount(shapes, minlength=count)), np.empty_like(shapes), np.empty_like(shapes))
    _sort_uses(shapes, first_tokens, uses.first.copy(), uses.token, uses.context)
    return uses


def _column_gains(uses: Uses, values: Ints, first_slot: Ints, shape_of_slot: Ints, sample: int) -> Costs:
    """Bytes saved by giving each slot a column."""
    distinct, gains = np.empty(len(shape_of_slot), np.int32), np.zeros(len(shape_of_slot))
    seen, keys = np.zeros((2, 4 * sample), np.int64), np.zeros((2, sample), np.int64)
    _cost_columns(uses, values, first_slot, seen[0], distinct, gains, sample)
    steadiest_first = np.argsort(shape_of_slot.astype(np.int64) * (sample + 1) + distinct, kind="stable")
    _cost_folding(uses, values, first_slot, steadiest_first, distinct, seen, keys, gains)
    return gains


@kernel
def _sort_uses(shapes: Ints, first_tokens: Ints, cursor: Ints, tokens: Ints, contexts: Ints) -> None:
    for piece, shape in enumerate(shapes):
        tokens[cursor[shape]], contexts[cursor[shape]] = first_tokens[piece], shapes[piece - 1]
        cursor[shape] += 1


@kernel
def _hash_surroundings(text: Bytes, lines: Lines, tokens: Tokens, model_line: Ints, out: Longs) -> None:
    slot = 0
    for line in model_line:
        first, last = tokens.first[line], tokens.first[line + 1] - 1
        for token in range(first, last + 1):
            start, end = tokens.start[token], tokens.end[token]
            before = max(start - _BEFORE, tokens.end[token - 1] if token > first else lines.start[line])
            after = min(end + _AFTER, tokens.start[token + 1] if token < last else lines.end[line])
            out[slot] = mix(hash_span(text, before, start) + 1, hash_span(text, end, after))
            if token > first and start - before < _JOINED:
                out[slot] = mix(out[slot], out[slot - 1] + 1)
            slot += 1


@inner
def _is_new(seen: Longs, key: int) -> bool:
    """A set that forgets on collision, which is good enough for an estimate."""
    place = key & (len(seen) - 1)
    new: bool = seen[place] != key
    seen[place] = key
    return new


@kernel
def _cost_columns(
    uses: Uses, values: Ints, first_slot: Ints, seen: Longs, distinct: Ints, gains: Costs, sample: int
) -> None:
    for shape in range(len(first_slot) - 1):
        first = uses.first[shape]
        last = min(uses.first[shape + 1], first + sample)
        for slot in range(first_slot[shape], first_slot[shape + 1]):
            previous = kinds = changes = 0
            for use in range(first, last):
                value = values[uses.token[use] + slot - first_slot[shape]]
                if value != previous:
                    kinds += _is_new(seen, mix(value, slot))
                    changes += 1
                previous = value
            distinct[slot] = kinds
            repeats = last - first - changes
            gains[slot] = -((changes - 1) * _CHANGE_COST + repeats * _REPEAT_COST + (kinds - 1) * _NOVELTY_COST)


@kernel
def _cost_folding(
    uses: Uses, values: Ints, first_slot: Ints, order: Longs, distinct: Ints, seen: Longs, keys: Longs, gains: Costs
) -> None:
    """Fold each shape's slots one by one while that pays, counting the templates and wrong guesses it adds."""
    for shape in range(len(first_slot) - 1):
        first = uses.first[shape]
        count = min(uses.first[shape + 1] - first, keys.shape[1])
        folded, cost = 0, _TEMPLATE_COST
        for i in range(count):
            keys[folded, i] = 0
        for slot in order[first_slot[shape] : first_slot[shape + 1]]:
            if distinct[slot] == 1:
                continue
            previous = templates = misses = 0
            for i in range(count):
                key = mix(keys[folded, i] + slot, values[uses.token[first + i] + slot - first_slot[shape]])
                place = mix(previous + slot, uses.context[first + i]) & (seen.shape[1] - 1)
                if _is_new(seen[0], key):
                    templates += 1
                elif seen[1, place] != key and key != previous:
                    misses += 1
                seen[1, place] = keys[1 - folded, i] = previous = key
            trial = templates * _TEMPLATE_COST + misses * _MISS_COST
            gains[slot] += trial - cost
            if gains[slot] <= 0:
                folded, cost = 1 - folded, trial
