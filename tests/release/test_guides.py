"""The commands of the README and the guides run as they are written, but for the ports."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
PAGES = {
    "README.md": ["error: could not upload libtiles.so", "AttributeError"],
    "docs/guides/archiving.md": ["all are stored whole", "job failed with exit code 1"],
    "docs/guides/sharing.md": ["./sign.sh [redacted-known]", "release.log"],
    "docs/guides/querying.md": ["libtiles: 3", "3212 kB", "PASSED -> FAILED"],
}


def script_of(page):
    """Less the set-up, which has been done, and grpcurl where it is not installed."""
    skipped = ("make ", "python3 -m venv") + (() if shutil.which("grpcurl") else ("grpcurl ",))
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL):
        if not block.startswith(skipped):
            yield block if language == "sh" else f"python - <<'END'\n{block}END\n"


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs_as_written(page, tmp_path):
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    script = "".join(script_of((PROJECT / page).read_text()))
    script = script.replace("127.0.0.1:7456", address).replace("127.0.0.1:7457", "127.0.0.1:0")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", f"trap 'kill $(jobs -p); wait' EXIT\n{script}"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "LOGKILN_LISTEN": address},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert [part for part in PAGES[page] if part not in done.stdout] == []
    assert "Teapot" not in done.stdout


def test_links_between_pages_lead_somewhere():
    for page in [*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                slugs = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"
