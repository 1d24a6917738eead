"""Compiled kernels are kept wherever a user can write, and no state of that cache fails a command."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import logkiln_core

PROGRAM = """
import numpy as np
from logkiln_core.kernels import arrays
print(arrays.ranges(*np.array([[5], [2]], np.int32)), "loaded" if arrays._fill_ranges.stats.cache_hits else "compiled")
"""


@pytest.fixture
def kernels(tmp_path):
    """An installation of its own."""
    source = Path(logkiln_core.__file__).parent
    copy = tmp_path / "logkiln_core"
    shutil.copytree(source / "kernels", copy / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source / "__init__.py", copy)
    return copy / "kernels"


def run(folder):
    """As a user without a home folder."""
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "TMPDIR": str(folder)}
    numbers, how = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=folder, env=env).rsplit(None, 1)
    assert numbers == b"[5 6]"
    return how.decode()


def test_with_nowhere_else_to_write_a_private_temporary_folder_serves(tmp_path, kernels):
    (kernels / "__pycache__").touch()  # unlike a mode, this stops root too
    assert [run(tmp_path), run(tmp_path)] == ["compiled", "loaded"]
    (folder,) = tmp_path.glob("logkiln-kernels-*")
    folder.chmod(0o777)
    assert run(tmp_path) == "compiled"


def test_a_kernel_is_compiled_again_when_another_file_changes_or_its_cache_is_damaged(tmp_path, kernels):
    run(tmp_path)
    with (kernels / "memory.py").open("a") as file:
        file.write("# another release\n")
    assert run(tmp_path) == "compiled"
    (index,) = kernels.glob("__pycache__/*.nbi")
    index.write_bytes(b"")
    assert [run(tmp_path), run(tmp_path)] == ["compiled", "loaded"]
