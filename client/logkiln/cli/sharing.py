"""Commands for showing logs to others, and for finding what redaction has renamed."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import logkiln
from logkiln import Reader, Server
from logkiln.cli.display import counted, minute, progress_bar, write_table
from logkiln.cli.options import Address, Force, Json, LocalRedaction, Selection, argument, flag, value
from logkiln.cli.terminal import say, visible, write_json, write_line, write_log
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
    link: Annotated[bool, flag("--link", help="Print a URL that shows the copy to anyone who has it.")] = False,
    expires: Annotated[
        str | None, value("--expires", metavar="SPAN", help="How long the link lasts, such as 12h; by default 7d.")
    ] = None,
    links: Annotated[bool, flag("--links", help="List the open links to these logs, or to any.")] = False,
    revoke: Annotated[str | None, value("--revoke", metavar="LINK", help="End the link with this id or URL.")] = None,
    json: Json = False,
) -> None:
    """Write copies of logs that are fit to publish, or give a link to one.

    They get the strict profile, redacted names and no labels. Their pseudonyms agree with those of no other copy.

    \b
    Examples:
      logkiln share nightly/412.log > for-the-bug-report.log
      logkiln share --name 'nightly/41*' -a logs.kiln -o for-upstream.kiln
      logkiln share nightly/412.log --link --expires 2d
    """
    if expires is not None and not link:
        raise InvalidError("--expires is for --link")
    if modes := link + links + (revoke is not None):
        if modes + bool(output or rules) > 1:
            raise InvalidError("give only one of --link, --links, --revoke and -o")
        if selection != Selection(server=selection.server):
            raise InvalidError("links are kept by a server and go by a log's name, so they take neither -a nor filters")
        with logkiln.connect(selection.server) as server:
            if link:
                _create_link(server, names, expires, json)
            elif links:
                _list_links(server, names, json)
            else:
                _revoke_link(server, names, str(revoke))
        return
    if json:
        raise InvalidError("--json is for --link and --links")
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


def _create_link(server: Server, names: list[str] | None, expires: str | None, json: bool) -> None:
    if not names or len(names) > 1:
        raise InvalidError("a link is to one log: give its name")
    link = server.create_link(names[0], expires=expires)
    if json:
        write_json(link._asdict())
    else:
        say(f"The link expires on {minute(link.expires)} UTC. To end it sooner: logkiln share --revoke {link.id}")
        write_line(visible(str(link.url)))


def _list_links(server: Server, names: list[str] | None, json: bool) -> None:
    links = server.list_links(names or ())
    if json:
        for link in links:
            write_json({key: field for key, field in link._asdict().items() if key != "url"})
    elif links:
        rows = [[link.id, minute(link.created), minute(link.expires), link.token, link.name] for link in links]
        write_table(["ID", "CREATED", "EXPIRES", "TOKEN", "NAME"], rows)
    else:
        say("No link is open.")


def _revoke_link(server: Server, names: list[str] | None, link: str) -> None:
    if names:
        raise InvalidError("--revoke takes one link's id or URL, and no name")
    server.revoke_link(link)
    say("Revoked the link.")


def _text(reader: Reader, filters: Filters, several: bool) -> Iterator[bytes]:
    """One log as it was saved; several under headings, all in UTF-8."""
    gap = ""
    for name, chunks in reader.share(**filters):
        if several:
            yield f"{gap}==> {name} <==\n".encode()
            gap, chunks = "\n", to_text(chunks)[1]
        yield from chunks
