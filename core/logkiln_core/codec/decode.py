"""From streams to tables, from which any record can be written out."""

from typing import NamedTuple

import numpy as np

from logkiln_core import limits
from logkiln_core.codec import columns, digests, integers, sequence, table
from logkiln_core.codec.pieces import MAX_DIGITS
from logkiln_core.codec.streams import Structure
from logkiln_core.codec.table import COLUMNS, Table
from logkiln_core.errors import DamagedError
from logkiln_core.kernels.arrays import offsets
from logkiln_core.kernels.jit import Bytes, Ints, Longs
from logkiln_core.records import NEWLINE


class Decoded(NamedTuple):
    """Record r is pieces first_piece[r] to first_piece[r + 1], and likewise for its parameters."""

    rows: Table  # the templates, then the forms
    template_count: int
    first_piece: Ints
    first_parameter: Ints
    templates: Ints  # the row of each piece
    forms: Ints  # the row of each parameter
    numbers: Longs


def decode_rows(streams: list[Bytes]) -> Table:
    return table.parse(digests.unpack(digests.Packed(*streams)))


def decode(rows: Table, streams: list[Bytes], text_size: int) -> Decoded:
    """Each piece and each parameter is at least a byte of the text, which keeps memory in proportion to that."""
    stored = Structure.of(streams)
    (template_count,) = integers.from_varints(stored.template_count, 1).tolist()
    gap_counts = np.diff(rows.first_gap)
    if not _are_sound(rows, gap_counts, template_count):
        raise DamagedError("its rows are not templates and forms")
    templates = sequence.decode(stored.sequence, template_count, min(text_size, limits.SEGMENT_PIECES))
    layout = columns.Layout.of(rows, templates, text_size)
    forms = columns.decode_forms(layout, stored.forms) + np.int32(template_count)
    if forms.min(initial=template_count) < template_count:
        raise DamagedError("it names a form that it lacks")
    numbers = columns.decode_numbers(layout, gap_counts[forms] > 0, stored.numbers)
    first_piece = np.concatenate([[0], np.flatnonzero(rows.closes[templates]) + 1], dtype=np.int32)
    first_parameter = offsets(gap_counts[templates])[first_piece]
    return Decoded(rows, template_count, first_piece, first_parameter, templates, forms, numbers)


def _are_sound(rows: Table, gap_counts: Ints, template_count: int) -> bool:
    """Whether forms have no slots, and every record will be one line and not empty. Queries rely on that."""
    if not 0 <= template_count <= len(rows.closes):
        return False
    is_textless = np.diff(rows.starts) == 0
    return not (
        (is_textless & (gap_counts == 0)).any()
        or is_textless[template_count:].any()
        or gap_counts[template_count:].max(initial=0) > MAX_DIGITS
        or (rows.gap_kind[rows.first_gap[template_count] :] < COLUMNS).any()
        or NEWLINE in rows.text[rows.starts[template_count] :]
    )
