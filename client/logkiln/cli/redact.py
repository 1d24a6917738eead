"""The redact command."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated

from logkiln import KilnError, Redaction
from logkiln.cli.options import LocalRedaction, argument, flag
from logkiln.cli.terminal import out, say, to_json, write_line, write_log
from logkiln.storing.inputs import Source

if TYPE_CHECKING:
    from logkiln_core.redaction import Report

_LINES_SHOWN = 20


def redact(
    local: LocalRedaction,
    file: Annotated[str, argument("[FILE]")] = "-",
    report: Annotated[bool, flag("--report", help="Also count what is removed, by kind, on standard error.")] = False,
    check: Annotated[bool, flag("--check", help="Print only the report; exit 1 if anything would be removed.")] = False,
    stream: Annotated[bool, flag("--stream", help="Answer line by line, for a build that is running.")] = False,
    json: Annotated[bool, flag("--json", help="Give the report as one JSON object for each kind.")] = False,
) -> int:
    """Redact a file, or standard input, to standard output.

    A secret is removed from the whole log once it is recognised; with --stream, only from there on.

    \b
    Examples:
      logkiln redact build.log > shareable.log
      logkiln redact build.log --check --redact secrets
      make 2>&1 | logkiln redact --stream --secret-env DEPLOY_TOKEN
    """
    from logkiln_core.redaction import Report

    redaction = local.redaction()
    found = Report() if report or check or json else None
    text = redaction.apply(_read(file, redaction), stream=stream, report=found)
    if check:
        deque(text, maxlen=0)
    else:
        write_log(text, live=stream)
        out.flush()
    if found is not None:
        _tell(found, write_line if check else say, json)
    return int(check and found is not None and bool(found.counts))


def _read(file: str, redaction: Redaction) -> Iterator[bytes]:
    source = Source("stdin", sys.stdin.buffer if file == "-" else file)
    try:
        yield from source.chunks()
    except KilnError as error:
        raise type(error)(f"{redaction.mask(source.place)}: {error}") from None


def _tell(report: "Report", write: Callable[[str], None], json: bool) -> None:
    for kind, count in report.counts.most_common():
        lines = report.lines[kind]
        if json:
            write(to_json({"kind": kind, "count": count, "lines": lines}))
        else:
            more = f" and {len(lines) - _LINES_SHOWN:,} more" if len(lines) > _LINES_SHOWN else ""
            shown = ", ".join(map(str, lines[:_LINES_SHOWN]))
            write(f"{kind}: {count:,}, on line{'s' if len(lines) > 1 else ''} {shown}{more}")
    if not report.counts and not json:
        write("Nothing to redact")
