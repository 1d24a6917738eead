"""Commands that read logs as they are: ls, cat and stats."""

from typing import Annotated

import typer

import logkiln
from logkiln.cli.display import counted, minute, size, write_table
from logkiln.cli.options import Json, Limit, Names, Selection, argument, flag, number, parse_number, value
from logkiln.cli.terminal import complain, on_terminal, write_json, write_line, write_log
from logkiln.reading.reader import Lines
from logkiln.values import Log
from logkiln_core.errors import InvalidError


def ls(
    selection: Selection,
    names: Names = None,
    long: Annotated[bool, flag("--long", "-l", help="Print the table also when piped.")] = False,
    limit: Limit = None,
    after: Annotated[str, value("--after", metavar="NAME", help="Start after this name, for the next page.")] = "",
    json: Json = False,
) -> None:
    """List logs: a table on a terminal, one name a line when piped.

    \b
    Examples:
      logkiln ls -a logs.kiln
      logkiln ls --label branch=main --since 7d --json
    """
    with selection.open() as reader:
        logs = reader.ls(limit=limit, after=after, **selection.filters(names))
        if json:
            for log in logs:
                write_json(log._asdict())
        elif long or on_terminal:
            _write_logs(list(logs))
        else:
            for log in logs:
                write_line(log.name)


def cat(
    selection: Selection,
    names: Annotated[list[str] | None, argument("NAME...")] = None,
    lines: Annotated[
        str | None, value("--lines", metavar="A:B", help="Only lines A to B, counted from 1; either may be left out.")
    ] = None,
    tail: Annotated[int | None, number("--tail", help="Only the last N lines.")] = None,
    follow: Annotated[bool, flag("--follow", "-f", help="Go on with a live log until it is sealed.")] = False,
    json: Json = False,
) -> None:
    """Print logs, whole or in part.

    \b
    Examples:
      logkiln cat nightly/412.log -a logs.kiln
      logkiln cat nightly/412.log --lines 100:120
      logkiln cat --name 'nightly/*' --tail 1
      logkiln cat nightly/413.log --follow --tail 20
    """
    if not names and not any(selection.filters().values()):
        raise InvalidError("give the name of a log, or a filter such as --name GLOB")
    if follow and not selection.archive:  # nothing in an archive grows
        if lines or json:
            raise InvalidError("--follow goes with neither --lines nor --json")
        _follow(selection, names, tail)
        return
    span = None if lines is None else _parse_lines(lines)
    with selection.open() as reader:
        for filters in [selection.filters([name]) for name in names] if names else [selection.filters()]:
            if json:
                for log in reader.ls(**filters):
                    for record in reader.records(log.name, lines=span, tail=tail):
                        write_json(record._asdict())
            else:
                for _, chunks in reader.contents(lines=span, tail=tail, **filters):
                    write_log(chunks)


def stats(selection: Selection, names: Names = None, json: Json = False) -> None:
    """Show the saving, and where the bytes go.

    \b
    Examples:
      logkiln stats -a logs.kiln
      logkiln stats --since 30d --json
    """
    with selection.open() as reader:
        found = reader.stats(**selection.filters(names))
    if json:
        write_json(found._asdict() | {"ratio": round(found.ratio, 2)})
        return
    saving = f", {found.ratio:.1f} times smaller ({1 - 1 / found.ratio:.1%} saved)" if found.ratio > 1 else ""
    write_line(f"{counted(found.logs, 'log')}, {counted(found.records, 'line')}, {size(found.size)}")
    write_line(f"Stored in {size(found.stored_size)} and {counted(found.segments, 'segment')}{saving}")
    if found.redactions:
        write_line("Redacted: " + ", ".join(f"{count:,} {kind}" for kind, count in found.redactions.items()))
    if found.stored_size:
        write_line("")
        rows = [[size(part), f"{part / found.stored_size:.1%}", name] for name, part in found.parts.items() if part]
        write_table(["SIZE", "SHARE", "PART"], rows, right=[0, 1])


def _follow(selection: Selection, names: list[str] | None, tail: int | None) -> None:
    with logkiln.connect(selection.server) as store:
        found = [log.name for log in store.ls(limit=2, **selection.filters(names))]
        if len(found) != 1:
            raise InvalidError(f"--follow takes one log, and {'several' if found else 'none'} are selected")
        write_log(store.follow(found[0], tail=tail), live=True)
        if any(log.state == "incomplete" for log in store.ls(names=found)):
            complain(f"{found[0]} is incomplete: its writer went away")


def _write_logs(logs: list[Log]) -> None:
    table = [["TIME (UTC)", "SIZE", "LINES", "PROFILE", "STATE", "NAME"], *map(_row, logs)]
    if all(log.state == "complete" for log in logs):  # the column would say nothing
        table = [[*row[:-2], row[-1]] for row in table]
    write_table(table[0], table[1:], right=[1, 2])


def _row(log: Log) -> list[str]:
    labels = "".join(f"  {key}={text}" for key, text in log.labels.items())
    return [minute(log.time), size(log.size), f"{log.records:,}", log.profile, log.state, log.name + labels]


def _parse_lines(text: str) -> Lines:
    first, colon, last = text.partition(":")
    try:
        start, end = (parse_number(part) if part else None for part in (first, last if colon else first))
    except typer.BadParameter:
        raise InvalidError("--lines takes A:B, A:, :B or one line number") from None
    return start, end
