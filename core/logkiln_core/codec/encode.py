"""From records to streams."""

from typing import NamedTuple

import numpy as np

from logkiln_core.codec import columns, digests, integers, sequence, table
from logkiln_core.codec.columns import Layout
from logkiln_core.codec.pieces import cut
from logkiln_core.codec.rows import Rows, write_parameters, write_templates
from logkiln_core.codec.streams import Structure
from logkiln_core.codec.tokens import tokenize
from logkiln_core.codec.volatility import choose_columns
from logkiln_core.kernels.jit import Bytes, Ints, Longs


class _Tables(NamedTuple):
    template_text: Bytes
    order: Ints  # the template of each piece
    layout: Layout
    forms: Ints
    numbers: Longs
    form_rows: Rows


def encode(text: Bytes, record_ends: Ints, sample: int) -> list[Bytes]:
    """`sample` is how many uses of a shape, or of a column, decide how it is stored."""
    # Each step is a function of its own, so that its working memory goes before the next begins.
    rows, structure = _columnize(_tabulate(text, record_ends, sample), sample)
    return [*digests.pack(rows), *structure.flat()]


def _tabulate(text: Bytes, record_ends: Ints, sample: int) -> _Tables:
    has_marks = bool(text.max(initial=0) >= table.ESCAPE)
    pieces, lines = cut(text, record_ends)
    tokens, shapes = tokenize(text, lines)
    column_of_token = choose_columns(text, lines, tokens, shapes, pieces.line, sample)
    template_of_line, templates = write_templates(text, lines, tokens, column_of_token, has_marks)
    order = template_of_line.take(pieces.line)
    layout = Layout.of(table.parse(templates.text), order, len(text))
    parameters = write_parameters(text, pieces, tokens, column_of_token, has_marks, len(layout.slots))
    return _Tables(templates.text, order, layout, *parameters)


def _columnize(tables: _Tables, sample: int) -> tuple[Bytes, Structure]:
    count = int(tables.order.max(initial=-1)) + 1
    form_order, form_columns = columns.encode_forms(tables.layout, tables.forms, len(tables.form_rows.start))
    structure = Structure(
        integers.to_varints(np.array([count], np.int64)),
        sequence.encode(tables.order, count),
        form_columns,
        columns.encode_numbers(tables.layout, tables.numbers, sample),
    )
    return np.concatenate([tables.template_text, tables.form_rows.joined(form_order)]), structure
