"""Sizes, tables and progress bars for people. Rich is imported only when it is used, as it is slow to load."""

import os
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING

from logkiln.cli.terminal import on_terminal, visible, write_line
from logkiln.values import OnProgress

if TYPE_CHECKING:
    from rich.progress import Progress

_QUICK_SECONDS = 0.5  # work that ends sooner gets no progress bar


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):  # noqa: B007
        if count < 999.95:
            break
        count /= 1000
    return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def minute(moment: datetime) -> str:
    return moment.isoformat(" ", "minutes")[:16]


def write_table(headings: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    """Align columns, those in `right` to the right. On a terminal the last column wraps within its own width.

    Rich's tables take a second for a thousand rows, and a listing may have a million.
    """
    cells = [headings, *([visible(cell) for cell in row] for row in rows)] if on_terminal else [headings, *rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)][:-1]
    indent = sum(widths) + 2 * len(widths)
    room = shutil.get_terminal_size().columns - indent
    for number, (*first, last) in enumerate(cells):
        padded = (cell.rjust(widths[i]) if i in right else cell.ljust(widths[i]) for i, cell in enumerate(first))
        if on_terminal and room >= 30:
            last = f"\n{' ' * indent}".join(last[start : start + room] for start in range(0, len(last), room))
        line = "  ".join([*padded, last])
        write_line(f"\x1b[1m{line}\x1b[m" if on_terminal and not number and wants_colour() else line)


def wants_colour() -> bool:
    return on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


@contextmanager
def progress_bar(description: str) -> Iterator[OnProgress | None]:
    """An `on_progress` that draws on standard error, if that is a terminal."""
    started = time.monotonic()
    with ExitStack() as stack:

        @cache
        def shown() -> "Progress":
            return stack.enter_context(_new_bar(description))

        def advance(done: int, total: int) -> None:
            if time.monotonic() - started > _QUICK_SECONDS:
                shown().update(shown().task_ids[0], completed=done, total=total or None)

        yield advance if sys.stderr.isatty() else None


def _new_bar(description: str) -> "Progress":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        description,
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, markup=False, emoji=False, highlight=False),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(description, total=None)
    return bar
