"""From streams to tables, from which any record can be written out."""

from typing import NamedTuple

import numpy as np

from logkiln_core.codec import columns, digests, integers, sequence, table
from logkiln_core.codec.pieces import MAX_DIGITS
from logkiln_core.codec.streams import Structure
from logkiln_core.codec.table import Table
from logkiln_core.errors import DamagedError
from logkiln_core.kernels.arrays import offsets
from logkiln_core.kernels.jit import Bytes, Ints, Longs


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


def decode(rows: Table, streams: list[Bytes]) -> Decoded:
    stored = Structure.of(streams)
    (template_count,) = integers.from_varints(stored.template_count, 1).tolist()
    gap_counts = np.diff(rows.first_gap)
    if template_count > len(rows.closes) or gap_counts[template_count:].max(initial=0) > MAX_DIGITS:
        raise DamagedError("its rows are not templates and forms")
    templates = sequence.decode(stored.sequence, template_count)
    layout = columns.Layout.of(rows, templates)
    forms = columns.decode_forms(layout, stored.forms) + np.int32(template_count)
    if forms.min(initial=template_count) < template_count:
        raise DamagedError("it names a form that it lacks")
    numbers = columns.decode_numbers(layout, gap_counts[forms] > 0, stored.numbers)
    first_piece = np.concatenate([[0], np.flatnonzero(rows.closes[templates]) + 1], dtype=np.int32)
    first_parameter = offsets(gap_counts[templates])[first_piece]
    return Decoded(rows, template_count, first_piece, first_parameter, templates, forms, numbers)
