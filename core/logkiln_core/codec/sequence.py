"""The order of templates. A build mostly replays an earlier one, so a cursor follows that one through the history.

Each step is a guess that the cursor is right. The streams hold the runs of right guesses and, after each, a move.
"""

from typing import NamedTuple

import numpy as np

from logkiln_core.codec.integers import from_varints, to_varints, unzigzag, zigzag
from logkiln_core.errors import DamagedError
from logkiln_core.kernels.jit import Bytes, Ints, Longs, checked_kernel, inner, kernel

NEW = 0  # the next template not used so far
JUMP = 1  # a template given by its distance from the last jump or step
SUCCESSOR = 2  # what followed the previous template the last time
NEAR = 3  # and up: 1, -1, 2, -2... places from the cursor
NEAR_PLACES = 64
RECENT = NEAR + NEAR_PLACES  # and up: 1, 2, 3... places before this one
RECENT_PLACES = 32


class Sequence(NamedTuple):
    runs: Bytes
    moves: Bytes
    jumps: Bytes


def encode(templates: Ints, count: int) -> Sequence:
    runs, jumps = np.zeros((2, len(templates) + 1), np.int64)
    moves = np.empty(len(templates), np.uint8)
    move_count, jump_count = _write_moves(templates, np.zeros(count, np.int32), runs, moves, jumps)
    return Sequence(to_varints(runs[: move_count + 1]), moves[:move_count], to_varints(zigzag(jumps[:jump_count])))


def decode(stored: Sequence, count: int, most: int) -> Ints:
    runs = from_varints(stored.runs, most + 1)
    length = runs.sum(dtype=np.float64) + len(stored.moves)
    if length > most or len(runs) != len(stored.moves) + 1:
        raise DamagedError("its template sequence has a wrong length")
    templates = np.zeros(int(length), np.int32)
    jumps = unzigzag(from_varints(stored.jumps, len(templates)))
    _read_moves(runs, stored.moves, jumps, np.zeros(count, np.int32), templates)
    return templates


@inner
def _source(move: int, at: int, cursor: int, successor: int) -> int:
    """The place in the history that a move copies."""
    if move == SUCCESSOR:
        return successor
    if move >= RECENT:
        return at - 1 - (move - RECENT)
    distance = (move - NEAR) // 2 + 1
    return cursor - distance if (move - NEAR) % 2 else cursor + distance


@inner
def _best_move(templates: Ints, at: int, cursor: int, successor: int) -> int:
    for move in range(SUCCESSOR, RECENT + RECENT_PLACES):
        source = _source(move, at, cursor, successor)
        if 0 <= source < at and templates[source] == templates[at]:
            return move
    return JUMP


@kernel
def _write_moves(templates: Ints, after: Ints, runs: Longs, moves: Bytes, jumps: Longs) -> tuple[int, int]:
    """`after` holds the place that follows each template's latest use."""
    cursor = successor = known = move_count = jump_count = 0
    for at, template in enumerate(templates):
        if cursor < at and templates[cursor] == template:
            runs[move_count] += 1
            cursor += 1
        else:
            move = NEW if template == known else _best_move(templates, at, cursor, successor)
            if move == NEW:
                known += 1
            elif move == JUMP:
                jumps[jump_count] = template - templates[at - 1]
                cursor, jump_count = after[template], jump_count + 1
            else:
                cursor = _source(move, at, cursor, successor) + 1
            moves[move_count] = move
            move_count += 1
        successor, after[template] = after[template], at + 1
    return move_count, jump_count


@checked_kernel
def _read_moves(runs: Longs, moves: Bytes, jumps: Longs, after: Ints, templates: Ints) -> None:
    cursor = successor = known = move_count = jump_count = 0
    run = runs[0]
    for at in range(len(templates)):
        if run:
            template, cursor, run = templates[cursor], cursor + 1, run - 1
        else:
            move = moves[move_count]
            if move == NEW:
                template, known = known, known + 1
            elif move == JUMP:
                template = templates[at - 1] + jumps[jump_count]
                cursor, jump_count = after[template], jump_count + 1
            else:
                cursor = _source(move, at, cursor, successor) + 1
                template = templates[cursor - 1]
            move_count += 1
            run = runs[move_count]
        if template < 0:
            raise IndexError
        templates[at] = template
        successor, after[template] = after[template], at + 1
