import gzip
import io

import pytest

from logkiln_core.compression import read_chunks, split_suffix


@pytest.mark.parametrize("suffix", ["gz", "GZ", "Gz"])
def test_a_suffix_counts_in_any_letter_case(suffix):
    """Or the file would be stored as it is, out of redaction's sight."""
    name, found = split_suffix(f"Build.LOG.{suffix}")
    assert name == "Build.LOG"
    assert b"".join(read_chunks(io.BytesIO(gzip.compress(b"text\n")), found)) == b"text\n"
