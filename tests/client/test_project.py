"""The demo and the benchmark harness still run."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def run_module(*args):
    done = subprocess.run([sys.executable, "-m", *args], cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_demo_shows_redaction_templates_a_search_and_the_round_trip():
    shown = run_module("scripts.demo")
    for part in (":[redacted-password]@", "copying <*> -> <*>", "libtiles/88.log:56:error", "byte for byte"):
        assert part in shown


@pytest.mark.skipif(not all(map(shutil.which, ["gzip", "zstd", "xz"])), reason="needs the peers")
def test_sizes_are_measured_beside_the_peers():
    headings, _, examples, *_ = (
        [cell.strip() for cell in line.split("|")]
        for line in run_module("benchmarks", "examples", "--only", "size").splitlines()
        if line.startswith("|")
    )
    ratios = dict(zip(headings, examples, strict=True))
    assert float(ratios["best"]) > float(ratios["gzip -6"]) > 1
