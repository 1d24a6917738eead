"""Text that templates would only make larger, being short or random, is stored as it is. Each line is a row."""

import numpy as np

from logkiln_core.codec.decode import Decoded
from logkiln_core.codec.table import Table
from logkiln_core.errors import DamagedError
from logkiln_core.kernels.jit import Bytes, Ints
from logkiln_core.records import NEWLINE


def line_bounds(text: Bytes, log_bounds: Ints) -> Ints:
    """Where each line starts, and where the last ends; given the same of the logs."""
    return np.union1d(np.flatnonzero(text == NEWLINE) + 1, log_bounds).astype(np.int32)


def plain_rows(text: Bytes, log_bounds: Ints, records: int) -> Table:
    if np.count_nonzero(text == NEWLINE) > records:
        raise DamagedError("it has a wrong number of records")
    starts, no_gaps = line_bounds(text, log_bounds), np.empty(0, np.int32)
    return Table(text, starts, np.zeros_like(starts), np.ones(len(starts) - 1, np.bool_), no_gaps, no_gaps)


def decode_plain(rows: Table) -> Decoded:
    """Every row is a template without slots, which one record uses."""
    each, no_forms = np.arange(len(rows.starts), dtype=np.int32), np.empty(0, np.int32)
    return Decoded(rows, len(rows.closes), each, np.zeros_like(each), each[:-1], no_forms, np.empty(0, np.int64))
