"""From records to streams."""

import numpy as np

from logkiln_core.codec import columns, digests, integers, sequence, table
from logkiln_core.codec.pieces import cut
from logkiln_core.codec.rows import write_parameters, write_templates
from logkiln_core.codec.streams import Structure
from logkiln_core.codec.tokens import tokenize
from logkiln_core.codec.volatility import choose_columns
from logkiln_core.jit import Bytes, Ints


def encode(text: Bytes, record_ends: Ints, sample: int, repeat: bool = False) -> list[Bytes]:
    """`sample` is how many uses of a shape, or of a column, decide how it is stored.

    With `repeat`, a template is written again for each use, which leaves finding the repeats to zstd.
    """
    has_marks = bool(text.max(initial=0) >= table.ESCAPE)
    pieces, lines = cut(text, record_ends)
    tokens, shapes = tokenize(text, lines)
    column_of_token = choose_columns(text, lines, tokens, shapes, pieces.line, sample)
    template_of_line, template_rows = write_templates(text, lines, tokens, column_of_token, has_marks)
    order = template_of_line.take(pieces.line)
    template_text = template_rows.joined(order) if repeat else template_rows.joined()
    templates, order = table.parse(template_text), np.arange(len(order), dtype=np.int32) if repeat else order
    layout = columns.Layout.of(templates, order)
    forms, numbers, form_rows = write_parameters(text, pieces, tokens, column_of_token, has_marks, len(layout.slots))
    form_order, form_columns = columns.encode_forms(layout, forms, len(form_rows.start))
    structure = Structure(
        integers.to_varints(np.array([len(templates.closes)], np.int64)),
        sequence.encode(order, len(templates.closes)),
        form_columns,
        columns.encode_numbers(layout, numbers, sample),
    )
    return [*digests.pack(np.concatenate([template_text, form_rows.joined(form_order)])), *structure.flat()]
