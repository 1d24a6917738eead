"""What a failed query leaves behind."""

import gc

from logkiln_server import limits
from logkiln_server.store.holds import Holds


def test_a_hold_that_only_garbage_refers_to_keeps_no_segment(monkeypatch):
    monkeypatch.setattr(limits, "IDLE_HOLD_SECONDS", 0)
    holds = Holds()
    gc.disable()  # an idle server seldom collects
    try:
        cycle = [holds.new()]
        cycle.append(cycle)
        assert holds.free([7], 3600, float("inf")) == []
        del cycle
        assert any(holds.free([7], 3600, float("inf")) for _ in range(1_000_000))
    finally:
        gc.enable()
