"""The params command."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import Annotated

from logkiln.cli.display import counted, minute, write_table
from logkiln.cli.options import Json, Limit, Names, Selection, argument, flag, number, value
from logkiln.cli.terminal import iso, on_terminal, out, visible, write_json, write_line
from logkiln.reading.parameters import ParamColumn, ParamRow
from logkiln_core.errors import InvalidError

# What a spreadsheet would run as a formula. A signed number is only a number.
_FORMULA = re.compile(r"(?![-+][0-9.]+\Z)(?:[\t\r\n]|\s*[-+=@\uff0d\uff0b\uff1d\uff20])")
_BATCH_ROWS = 1000


def params(
    selection: Selection,
    template: Annotated[str, argument("TEMPLATE_ID")],
    names: Names = None,
    where: Annotated[
        list[str] | None, value("--where", metavar="CONDITION", help="Such as 1=flask, 1~^py or 2>90s; repeatable.")
    ] = None,
    summary: Annotated[bool, flag("--summary", help="Sum up each column, and print no rows.")] = False,
    top: Annotated[int | None, number("--top", help="Sum up each column, with its N most frequent values.")] = None,
    limit: Limit = None,
    json: Json = False,
    as_csv: Annotated[bool, flag("--csv", help="Print CSV that is safe to open in a spreadsheet.")] = False,
) -> None:
    """Print the values that a template's lines have for each <*>.

    `logkiln templates` prints the ids. Columns count from 1. Sizes and durations compare whatever their unit.

    \b
    Examples:
      logkiln params 5f0c3e1a9b7d2468 -a logs.kiln --where '2>1.5 MB'
      logkiln params 5f0c3e1a9b7d2468 --top 5 --since 7d
      logkiln params 5f0c3e1a9b7d2468 --csv > downloads.csv
    """
    if json and as_csv:
        raise InvalidError("give --json or --csv, not both")
    with selection.open() as reader:
        filters = selection.filters(names)
        if summary or top is not None:
            columns = reader.param_columns(template, where=where or (), top=10 if top is None else top, **filters)
            _write_columns(columns, json, as_csv)
        else:
            _write_rows(reader.params(template, where=where or (), limit=limit, **filters), json, as_csv)


def _write_rows(rows: Iterable[ParamRow], json: bool, as_csv: bool) -> None:
    if json:
        for row in rows:
            write_json(row._asdict())
        return
    first = list(islice(rows, 1))
    headings = [str(column) for row in first for column in range(1, len(row.values) + 1)]
    if as_csv:
        _write_csv(["name", "line", "time", *headings], _cells(chain(first, rows)))
    else:
        table = [[minute(row.time), row.name, str(row.line), *row.values] for row in chain(first, rows)]
        write_table(["TIME (UTC)", "NAME", "LINE", *headings], table, right=[2])


def _write_columns(columns: list[ParamColumn], json: bool, as_csv: bool) -> None:
    if as_csv:
        cells = ([each.column, _as_text(text), count] for each in columns for text, count in each.top.items())
        _write_csv(["column", "value", "count"], cells)
        return
    for column in columns:
        numbers = column.numbers
        if json:
            write_json(column._asdict() | {"numbers": numbers and numbers._asdict()})
            continue
        write_line(f"Column {column.column}: {counted(column.count, 'value')}, {column.distinct:,} distinct")
        if numbers:
            figures = (f"{name} {figure:,.10g}" for name, figure in zip(numbers._fields[2:], numbers[2:], strict=True))
            write_line(visible(f"{', '.join(figures)} {numbers.unit}").rstrip())
        if column.top:
            write_table(["COUNT", "VALUE"], [[f"{count:,}", text] for text, count in column.top.items()], right=[0])
        write_line("")


def _cells(rows: Iterable[ParamRow]) -> Iterator[list[object]]:
    for (name, time), of_one_log in groupby(rows, attrgetter("name", "time")):
        name, when = _as_text(name), iso(time)
        for row in of_one_log:
            yield [name, row.line, when, *map(_as_text, row.values)]


def _write_csv(headings: list[str], rows: Iterable[Iterable[object]]) -> None:
    rows = chain([headings], rows)
    while batch := list(islice(rows, _BATCH_ROWS)):
        csv.writer(text := io.StringIO(), lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(batch)
        lines = text.getvalue()
        out.write(("\n".join(map(visible, lines.split("\n"))) if on_terminal else lines).encode())


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell
