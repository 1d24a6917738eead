"""From records to streams."""

import numpy as np

from logkiln_core.arrays import offsets, ranges
from logkiln_core.codec import columns, digests, integers, sequence, table
from logkiln_core.codec.intern import intern
from logkiln_core.codec.pieces import HAS_LEAD, Pieces, cut
from logkiln_core.codec.rows import Rows, write_forms, write_templates
from logkiln_core.codec.streams import Structure
from logkiln_core.codec.tokens import Lines, Tokens, tokenize
from logkiln_core.codec.volatility import FOLDED, choose_columns
from logkiln_core.jit import Bytes, Flags, Ints


def encode(text: Bytes, record_ends: Ints) -> list[Bytes]:
    has_marks = bool(text.max(initial=0) >= table.ESCAPE)
    pieces = cut(text, record_ends)
    # Most lines are exact repeats, so only the first of each is looked into.
    line_of_piece, firsts = intern(text, pieces.body, pieces.end, pieces.flags)
    lines, tokens = tokenize(text, pieces.body[firsts], pieces.end[firsts], pieces.flags[firsts])
    column_of_token = choose_columns(text, lines, tokens, line_of_piece)
    template_of_line, templates = write_templates(text, lines, tokens, column_of_token, has_marks)
    template_text, order = templates.joined(), template_of_line[line_of_piece]

    sources, source_of_parameter = _parameters(pieces, lines, tokens, line_of_piece, column_of_token != FOLDED)
    form_of_source, numbers, forms = write_forms(text, sources, has_marks)
    numeric = sources.number_end > sources.number
    layout = columns.Layout.of(table.parse(template_text), order)
    form_order, form_columns = columns.encode_forms(layout, form_of_source[source_of_parameter])
    structure = Structure(
        integers.to_varints(np.array([len(templates.start)], np.int64)),
        sequence.encode(order, len(templates.start)),
        form_columns,
        columns.encode_numbers(layout, numeric[source_of_parameter], numbers[source_of_parameter]),
    )
    return [*digests.pack(np.concatenate([template_text, forms.joined(form_order)])), *structure.flat()]


def _parameters(
    pieces: Pieces, lines: Lines, tokens: Tokens, line_of_piece: Ints, volatile: Flags
) -> tuple[Tokens, Ints]:
    """The volatile tokens followed by the leads, and which of those each parameter is, in the order of the text."""
    has_lead = pieces.flags & HAS_LEAD
    led, kept = np.flatnonzero(has_lead), np.flatnonzero(volatile)
    leads = (pieces.start, pieces.number, pieces.body, pieces.body)
    sources = Tokens(*(np.concatenate([token[kept], lead[led]]) for token, lead in zip(tokens, leads, strict=True)))
    first_volatile = offsets(volatile)[lines.first_token]
    counts = np.diff(first_volatile)[line_of_piece] + has_lead
    source_of_parameter = ranges(first_volatile[line_of_piece] - has_lead, counts)
    source_of_parameter[offsets(counts)[led]] = np.arange(len(kept), len(kept) + len(led))
    return sources, source_of_parameter
