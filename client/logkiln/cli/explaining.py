"""The diff and why commands."""

import re
from typing import Annotated

from logkiln.cli.display import counted, wants_colour
from logkiln.cli.options import Json, Limit, Place, Selection, argument, number
from logkiln.cli.terminal import on_terminal, out, say, visible, write_json, write_line
from logkiln.reading.explanations import Change, Line

_SIGNS = {"new": "+", "gone": "-", "changed": "~"}
_COLOURS = {"new": "32", "gone": "31", "changed": "33"}
_DIM, _BOLD = "2", "1"
_ESCAPE = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")
_WIDEST = 500  # characters of one line on a terminal


def diff(
    place: Place,
    good: Annotated[str, argument("GOOD")],
    bad: Annotated[str, argument("BAD")],
    limit: Limit = None,
    json: Json = False,
) -> int:
    """Show what is new (+), changed (~) or gone (-) in the log BAD.

    Timestamps, durations, progress, temporary names and the order of lines make no difference. New errors come first,
    and similar lines are folded into one. The exit status is 0 for no differences and 1 for some.

    \b
    Examples:
      logkiln diff api/411.log api/412.log -a logs.kiln
      logkiln diff api/411.log api/412.log --limit 20
    """
    differs = False
    with place.open() as reader:
        for change in reader.diff(good, bad, limit=limit):
            differs = True
            if json:
                write_json(_fields(change))
            else:
                _write_change(change)
    return int(differs)


def why(
    selection: Selection,
    log: Annotated[str, argument("NAME")],
    limit: Annotated[int | None, number("--limit", help="Print at most N lines, and not 30.")] = None,
    json: Json = False,
) -> None:
    """Show the lines that best explain why a build failed, at most 30.

    The log is compared with up to 50 related ones, which filters can narrow. Those that failed the same way are named
    on standard error.

    \b
    Examples:
      logkiln why api/412.log -a logs.kiln
      logkiln why api/412.log --label branch=main --limit 10
    """
    with selection.open() as reader:
        found = reader.why(log, limit=limit, **selection.filters())
    if json:
        write_json(found._asdict() | {"lines": [line._asdict() for line in found.lines]})
        return
    for index, line in enumerate(found.lines):
        if on_terminal and index and line.line > found.lines[index - 1].line + 1:
            write_line("")
        write_line(f"{_paint(f'{line.line}:', _DIM)}{_text(line)}")
    out.flush()
    if found.same_failure:
        say(f"Failed the same way, of {counted(found.related, 'related log')}:")
        for other in found.same_failure:
            say(f"  {other}")
    elif found.related:
        say(f"Compared with {counted(found.related, 'related log')}; none failed the same way.")


def _fields(change: Change) -> dict[str, object]:
    lines = {side: line and line._asdict() for side, line in (("good", change.good), ("bad", change.bad))}
    return change._asdict() | lines | {"values": [value._asdict() for value in change.values]}


def _write_change(change: Change) -> None:
    line = change.bad or change.good
    assert line is not None
    values = ", ".join(f"{visible(value.good)} -> {visible(value.bad)}" for value in change.values)
    parts = [_paint(f"{_SIGNS[change.kind]} {line.line}:{_text(line)}", _COLOURS[change.kind])]
    if values:
        parts.append(_paint(f"[{values}]", _BOLD))
    if change.count > 1:
        parts.append(_paint(f"(and {change.count - 1:,} more)", _DIM))
    write_line("  ".join(parts))


def _text(line: Line) -> str:
    """Exact when piped, as from grep."""
    if not on_terminal:
        return line.text.decode(errors="surrogateescape")
    text = visible(_ESCAPE.sub(b"", line.text))
    return f"{text[:_WIDEST]}..." if len(text) > _WIDEST else text


def _paint(text: str, colour: str) -> str:
    return f"\x1b[{colour}m{text}\x1b[m" if wants_colour() else text
