"""Which tokens to keep out of the templates, and in which column.

A stable token, such as a version, recurs with the rest of its line, so it costs least as template text. A volatile
one, such as a duration, would make every line a new template. Each slot of each shape goes where it is estimated
to cost fewer bytes. Only the size depends on these choices: the decoder reads them from the templates.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logkiln_core.arrays import offsets, ranges
from logkiln_core.codec.intern import intern_keys
from logkiln_core.codec.table import COLUMNS
from logkiln_core.codec.tokens import Lines, Tokens
from logkiln_core.jit import Bytes, Ints, Longs, tight_kernel
from logkiln_core.memory import hash_span, mix

Costs = NDArray[np.float64]

FOLDED = -1
LEAD_COLUMN = 0

# Estimated bytes for: a further template, a wrong guess in the template sequence, a changed value in a column,
# an unchanged one, and a value that a column has not had.
P = np.array([5.0, 1.5, 1.0, 0.05, 1.0, 1.0, 6, 2, 1e9, 4096, 0.0])


class Uses(NamedTuple):
    """Pieces by shape: shape s has uses first[s] to first[s + 1], in the order of the log."""

    first: Ints
    token: Ints  # the piece's first token
    context: Ints  # the shape of the piece before


def choose_columns(text: Bytes, lines: Lines, tokens: Tokens, line_of_piece: Ints) -> Ints:
    """The column of each token, or FOLDED."""
    token_counts = np.diff(lines.first_token)
    shape_of_line, model_line = intern_keys(token_counts.astype(np.int64) << 40 | lines.shape & (1 << 40) - 1)
    first_slot = offsets(token_counts[model_line])
    shape_of_slot = np.repeat(np.arange(len(model_line), dtype=np.int32), token_counts[model_line])
    uses = _uses_by_shape(shape_of_line[line_of_piece], lines.first_token[line_of_piece], len(model_line))
    use_counts = np.diff(uses.first)[shape_of_slot]

    values, surroundings = np.empty(len(tokens.start), np.int64), np.empty(len(shape_of_slot), np.int64)
    _hash_tokens(text, tokens.start, tokens.end, values)
    _hash_surroundings(text, lines, tokens, model_line, surroundings, int(P[6]), int(P[7]))
    gains = _column_gains(uses, values, first_slot, shape_of_slot)

    # A rare shape says little about its slots, so those with the same text around them pool their evidence.
    kind, _ = intern_keys(surroundings)
    repeats = np.minimum(use_counts, P[9]) - 1
    weight = np.minimum(repeats, 8)
    pooled = np.bincount(kind, gains / np.maximum(repeats, 1) * weight) / (np.bincount(kind, weight) + 4)
    volatile = gains + P[5] * pooled[kind] > P[10]

    column_of_slot = np.full(len(kind), FOLDED, np.int32)
    keys = np.where(use_counts >= P[8], surroundings + np.arange(len(kind)), surroundings)
    column_of_slot[volatile] = 1 + intern_keys(keys[volatile])[0] % (COLUMNS - 1)
    return column_of_slot[ranges(first_slot[shape_of_line], token_counts)]


def _uses_by_shape(shapes: Ints, first_tokens: Ints, count: int) -> Uses:
    uses = Uses(offsets(np.bincount(shapes, minlength=count)), np.empty_like(shapes), np.empty_like(shapes))
    _sort_uses(shapes, first_tokens, uses.first.copy(), uses.token, uses.context)
    return uses


def _column_gains(uses: Uses, values: Longs, first_slot: Ints, shape_of_slot: Ints) -> Costs:
    """Bytes saved by giving each slot a column."""
    sample = int(P[9])
    distinct, gains = np.empty(len(shape_of_slot), np.int32), np.zeros(len(shape_of_slot))
    seen, keys = np.zeros((2, 4 * sample), np.int64), np.zeros((2, sample), np.int64)
    _cost_columns(uses, values, first_slot, seen[0], distinct, gains, sample, P)
    steadiest_first = np.argsort(shape_of_slot.astype(np.int64) * (sample + 1) + distinct, kind="stable")
    _cost_folding(uses, values, first_slot, steadiest_first, distinct, seen, keys, gains, P)
    return gains


@tight_kernel
def _sort_uses(shapes: Ints, first_tokens: Ints, cursor: Ints, tokens: Ints, contexts: Ints) -> None:
    for piece, shape in enumerate(shapes):
        tokens[cursor[shape]], contexts[cursor[shape]] = first_tokens[piece], shapes[piece - 1]
        cursor[shape] += 1


@tight_kernel
def _hash_tokens(text: Bytes, starts: Ints, ends: Ints, out: Longs) -> None:
    for token in range(len(out)):
        out[token] = hash_span(text, starts[token], ends[token])


@tight_kernel
def _hash_surroundings(text: Bytes, lines: Lines, tokens: Tokens, model_line: Ints, out: Longs, nb, na) -> None:
    slot = 0
    for line in model_line:
        first, last = lines.first_token[line], lines.first_token[line + 1] - 1
        for token in range(first, last + 1):
            start, end = tokens.start[token], tokens.end[token]
            before = max(start - nb, tokens.end[token - 1] if token > first else lines.start[line])
            after = min(end + na, tokens.start[token + 1] if token < last else lines.end[line])
            out[slot] = mix(hash_span(text, before, start) + 1, hash_span(text, end, after))
            if token > first and start - before < 3:
                out[slot] = mix(out[slot], out[slot - 1] + 1)
            slot += 1


@tight_kernel
def _is_new(seen: Longs, key: int) -> bool:
    """A set that forgets on collision, which is good enough for an estimate."""
    place = key & (len(seen) - 1)
    new: bool = seen[place] != key
    seen[place] = key
    return new


@tight_kernel
def _cost_columns(
    uses: Uses, values: Longs, first_slot: Ints, seen: Longs, distinct: Ints, gains: Costs, sample, P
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
            gains[slot] = -((changes - 1) * P[2] + (last - first - changes) * P[3] + (kinds - 1) * P[4])


@tight_kernel
def _cost_folding(
    uses: Uses, values: Longs, first_slot: Ints, order: Longs, distinct: Ints, seen: Longs, keys: Longs, gains: Costs, P
) -> None:
    """Fold each shape's slots one by one while that pays, counting the templates and wrong guesses it adds."""
    for shape in range(len(first_slot) - 1):
        first = uses.first[shape]
        count = min(uses.first[shape + 1] - first, keys.shape[1])
        folded, cost = 0, P[0]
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
            trial = templates * P[0] + misses * P[1]
            gains[slot] += trial - cost
            if gains[slot] <= 0:
                folded, cost = 1 - folded, trial
