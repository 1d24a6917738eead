"""From streams to tables, from which any record can be written out."""

from typing import NamedTuple

import numpy as np

from logkiln_core.arrays import offsets
from logkiln_core.codec import columns, digests, integers, sequence, table
from logkiln_core.codec.streams import Streams
from logkiln_core.codec.table import Table
from logkiln_core.errors import DamagedError
from logkiln_core.jit import Ints, Longs


class Decoded(NamedTuple):
    """Record r is pieces first_piece[r] to first_piece[r + 1], and likewise for its parameters."""

    rows: Table  # the templates, then the forms
    first_piece: Ints
    first_parameter: Ints
    templates: Ints  # the row of each piece
    forms: Ints  # the row of each parameter
    numbers: Longs


def decode(streams: Streams) -> Decoded:
    rows = table.parse(digests.unpack(streams.text))
    (template_count,) = integers.from_varints(streams.counts, 1)
    if template_count > len(rows.closes):
        raise DamagedError("it lacks templates")
    templates = sequence.decode(streams.sequence, template_count)
    gap_counts = np.diff(rows.first_gap)
    layout = columns.Layout.of(rows, templates)
    forms = columns.decode_forms(layout, streams.forms) + np.int32(template_count)
    if forms.min(initial=template_count) < template_count:
        raise DamagedError("it names a form that it lacks")
    numbers = columns.decode_numbers(layout, gap_counts[forms] > 0, streams.numbers)
    first_piece = np.concatenate([[0], np.flatnonzero(rows.closes[templates]) + 1], dtype=np.int32)
    return Decoded(rows, first_piece, offsets(gap_counts[templates])[first_piece], templates, forms, numbers)
