"""The templates command."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

import typer

from logkiln import TemplateGroup
from logkiln.cli.display import minute, write_table
from logkiln.cli.options import Json, Limit, Selection, argument, flag, value
from logkiln.cli.terminal import complain, write_json


class Order(StrEnum):
    COUNT = "count"
    RARITY = "rarity"


def templates(
    selection: Selection,
    pattern: Annotated[str, argument("[PATTERN]")] = "",
    sort: Annotated[Order, typer.Option("--sort", help="The most frequent first, or the rarest.")] = Order.COUNT,
    limit: Limit = None,
    new_since: Annotated[
        str | None, value("--new-since", metavar="TIME", help="Only templates first seen from this time on.")
    ] = None,
    by: Annotated[str | None, value("--by", metavar="LABEL", help="Break counts down by a label, or by day.")] = None,
    long: Annotated[bool, flag("--long", "-l", help="Add first and last seen, an example and member ids.")] = False,
    json: Json = False,
) -> None:
    """Count lines by template, with <*> for each part that varies.

    With an RE2 PATTERN, only the templates that match it. `logkiln grep --template ID` lists the lines of one.

    \b
    Examples:
      logkiln templates -a logs.kiln --limit 20
      logkiln templates '(?i)error' --new-since 7d --long
      logkiln templates 'timed out' --by branch
    """
    with selection.open() as reader:
        groups = reader.templates(
            pattern,
            sort=sort.value,
            limit=limit,
            new_since=new_since,
            by_label=None if by == "day" else by,
            by_day=by == "day",
            **selection.filters(),
        )
        if json:
            for group in groups:
                write_json(group._asdict())
        else:
            rows = [row for group in groups for row in _rows(group, long)]
            write_table(["COUNT", "LOGS", "ID", "TEMPLATE"], rows, right=[0, 1])
            if not rows and "<*>" in pattern:
                complain("PATTERN is a regular expression; to seek a template's own text, put \\Q before it")


def _rows(group: TemplateGroup, long: bool) -> Iterator[list[str]]:
    yield [f"{group.count:,}", f"{group.logs:,}", group.id, group.template]
    details = [f"{key or '(none)'}: {count:,}" for key, count in group.counts_by.items()]
    if long:
        details.append(f"seen {minute(group.first_seen)} to {minute(group.last_seen)} UTC")
        details.append(f"example: {group.example.decode(errors='backslashreplace')}")
        if len(group.members) > 1:
            details.append(f"members: {' '.join(group.members)}")
    for detail in details:
        yield ["", "", "", f"  {detail}"]
