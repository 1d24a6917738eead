import pytest

from logkiln_core import limits


@pytest.fixture
def small_segments(monkeypatch):
    monkeypatch.setattr(limits, "SEGMENT_BYTES", 8192)
