"""Markdown tables of measurements and of targets."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

MEMORY_LIMIT_MB = 1500


class Target(NamedTuple):
    what: str
    measured: str
    wanted: str
    holds: bool


def at_least(what: str, measured: float, bound: float, unit: str = "x") -> Target:
    return Target(what, f"{measured:,.2f}{unit}", f"at least {bound:,g}{unit}", measured >= bound)


def at_most(what: str, measured: float, bound: float, unit: str = "x") -> Target:
    return Target(what, f"{measured:,.2f}{unit}", f"at most {bound:,g}{unit}", measured <= bound)


def memory_target(what: str, peak_bytes: int) -> Target:
    return at_most(f"Peak memory, {what}", peak_bytes / 1e6, MEMORY_LIMIT_MB, " MB")


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.0f}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column is aligned to the left, the others to the right."""
    cells = [[cell.replace("|", r"\|") for cell in row] for row in (headings, *rows)]
    first, *widths = (max(3, *map(len, column)) for column in zip(*cells, strict=True))
    cells.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    for label, *values in cells:
        print("|", " | ".join([label.ljust(first), *map(str.rjust, values, widths)]), "|")
    print()


def targets(*rows: Target) -> None:
    table(["Target", "Measured", "Wanted", "Holds"], [[*row[:3], "yes" if row.holds else "NO"] for row in rows])
