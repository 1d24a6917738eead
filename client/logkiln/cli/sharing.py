"""Commands for showing logs to others, and for finding what redaction has renamed."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import logkiln
from logkiln import Reader
from logkiln.cli.display import counted, progress_bar
from logkiln.cli.options import Address, Force, LocalRedaction, Selection, argument, value
from logkiln.cli.terminal import say, write_line, write_log
from logkiln.filters import Filters
from logkiln.outputs import new_file
from logkiln_core.encoding import to_text
from logkiln_core.errors import InvalidError


def share(
    selection: Selection,
    names: Annotated[list[str] | None, argument("NAME...")] = None,
    output: Annotated[
        Path | None, value("--output", "-o", metavar="FILE", help="A text file, or an archive if it ends in .kiln.")
    ] = None,
    rules: Annotated[
        Path | None, value("--rules", metavar="FILE", help="With -a: a TOML file of further rules and allow lists.")
    ] = None,
    force: Force = False,
) -> None:
    """Write copies of logs that are fit to publish.

    They get the strict profile, redacted names and no labels. Their pseudonyms agree with those of no other copy.

    \b
    Examples:
      logkiln share nightly/412.log > for-the-bug-report.log
      logkiln share --name 'nightly/41*' -a logs.kiln -o for-upstream.kiln
    """
    filters = selection.filters(names)
    if not any(filters.values()):
        raise InvalidError("give the name of a log, or a filter such as --name GLOB")
    if rules and not selection.archive:
        raise InvalidError("--rules is for an archive; a server applies its own")
    selection.spare(output)
    with selection.open(rules) as reader:
        if not (count := len(list(islice(reader.ls(**filters), 2)))):
            raise InvalidError("no log matches the filters")
        if not output:
            write_log(_text(reader, filters, count > 1))
        elif output.suffix.lower() == ".kiln":
            with progress_bar("Sharing") as advance:
                done = reader.share_archive(output, force=force, on_progress=advance, **filters)
            say(f"Shared {counted(done.logs, 'log')} as {output}")
        else:
            with new_file(output, force) as file:
                for chunk in _text(reader, filters, count > 1):
                    file.write(chunk)
            say(f"Shared as {output}")


def pseudonym(
    known: Annotated[str, argument("VALUE")],
    server: Address = None,
    key_file: Annotated[
        Path | None, value("--key-file", metavar="FILE", help="Ask no server: use the key given to pack or redact.")
    ] = None,
) -> None:
    """Print what a user, host or address is called in the stored logs, to search for it.

    \b
    Examples:
      logkiln pseudonym builder-7.corp.example
      logkiln grep -F "$(logkiln pseudonym 10.1.2.3)"
    """
    if key_file:
        pseudonyms = LocalRedaction(key_file=key_file).redaction().pseudonym(known)
    else:
        with logkiln.connect(server) as store:
            pseudonyms = store.pseudonym(known)
    for each in pseudonyms:
        write_line(each)


def _text(reader: Reader, filters: Filters, several: bool) -> Iterator[bytes]:
    """One log as it was saved; several under headings, all in UTF-8."""
    gap = ""
    for name, chunks in reader.share(**filters):
        if several:
            yield f"{gap}==> {name} <==\n".encode()
            gap, chunks = "\n", to_text(chunks)[1]
        yield from chunks
