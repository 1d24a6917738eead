"""Commands that move logs: pack, unpack, push and pull."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import logkiln
from logkiln import Level, Summary
from logkiln.cli import live
from logkiln.cli.command import Failures
from logkiln.cli.display import counted, progress_bar, size
from logkiln.cli.options import (
    Address,
    Force,
    KnownSecrets,
    LocalRedaction,
    Names,
    RedactMore,
    Selection,
    argument,
    flag,
    parse_labels,
    parse_number,
    value,
)
from logkiln.cli.terminal import on_terminal, out, say
from logkiln.outputs import Output
from logkiln_core.errors import InvalidError

Effort = Annotated[Level, typer.Option("--level", help="How hard to compress.")]
NewArchive = Annotated[str, value("--output", "-o", metavar="FILE", help="The archive, or - for standard output.")]


@dataclass
class NewLogs:
    """The logs to store, and what to record about them."""

    paths: Annotated[list[str], argument("PATH...")]
    name: Annotated[str | None, value("--name", metavar="NAME", help="The name of the one log given.")] = None
    label: Annotated[list[str] | None, value("--label", metavar="K=V", help="Label the logs; repeatable.")] = None
    time: Annotated[str | None, value("--time", metavar="TIME", help="The logs' time; by default each file's.")] = None
    manifest: Annotated[
        Path | None, value("--manifest", metavar="FILE", help="CSV or JSON lines: each log's name, labels and time.")
    ] = None
    label_pattern: Annotated[
        str | None,
        value("--label-pattern", metavar="REGEX", help="Label each log with the named groups found in its path."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        return {"name": self.name, "labels": parse_labels(self.label), "time": self.time}

    def lookups(self) -> dict[str, Any]:
        return {"manifest": self.manifest, "label_pattern": self.label_pattern}


def pack(
    logs: NewLogs, local: LocalRedaction, output: NewArchive, level: Effort = Level.DEFAULT, force: Force = False
) -> int:
    """Redact logs into an archive, with no server.

    A PATH is a file, a folder, or - for standard input. .gz, .bz2, .xz and .zst files are decompressed.

    \b
    Examples:
      logkiln pack logs/ -o logs.kiln
      logkiln pack old/*.gz -o old.kiln --level best --redact none
      make 2>&1 | logkiln pack - --name make.log -o make.kiln
    """
    failures = Failures()
    with progress_bar("Packing") as advance:
        done = logkiln.pack(
            logs.paths,
            _archive_output(output),
            redact=local.redaction(),
            level=level,
            force=force,
            exclude=local.files(),
            on_error=failures,
            on_progress=advance,
            **logs.keywords(),
            **logs.lookups(),
        )
    return _conclude(f"Packed {_shrunk(done, output)}", done, failures)


def unpack(
    selection: Selection,
    output: Annotated[Path, value("--output", "-o", metavar="DIR", help="The folder to write to.")],
    names: Names = None,
    gzip: Annotated[bool, flag("--gzip", help="Compress each file, as NAME.gz.")] = False,
    force: Force = False,
) -> int:
    """Write logs as files, with their times.

    \b
    Examples:
      logkiln unpack -a logs.kiln -o restored/
      logkiln unpack --name 'nightly/*' --since 7d -o last-week/ --gzip
    """
    failures = Failures()
    with selection.open() as reader, progress_bar("Unpacking") as advance:
        filters = selection.filters(names)
        done = reader.unpack(output, gzip=gzip, force=force, on_error=failures, on_progress=advance, **filters)
    return _conclude(f"Unpacked {_amount(done)} to {output}", done, failures)


def push(
    logs: NewLogs,
    known: KnownSecrets,
    server: Address = None,
    redact: RedactMore = None,
    replace: Annotated[bool, flag("--replace", help="Allow other content under a name that is taken.")] = False,
    by_path: Annotated[bool, flag("--by-path", help="Let the server's workers read the files themselves.")] = False,
    wait: Annotated[
        int | None,
        typer.Option("--wait", metavar="SECONDS", parser=parse_number, help="How long to try a server that is away."),
    ] = None,
) -> int:
    """Store logs on a server, which redacts them.

    A PATH is as for pack. Known secrets are masked here, and never travel. What is stored already is not sent
    again, so the same command resumes an interrupted push.

    \b
    Examples:
      logkiln push logs/ --label branch=main
      logkiln push backlog/ --manifest builds.csv
      make 2>&1 | logkiln push - --name make.log --secret-env DEPLOY_TOKEN
    """
    failures = Failures()
    with logkiln.connect(server) as store:
        options = {"redact": redact, "secrets": known.values(), "replace": replace, **logs.keywords()}
        if logs.paths == ["-"] and not any(logs.lookups().values()):
            done = live.push_stdin(store, **options)
        else:
            spooled = live.send_spooled(store)
            with progress_bar("Pushing") as advance:
                done = store.push(
                    logs.paths,
                    by_path=by_path,
                    wait=wait,
                    exclude=known.files(),
                    on_error=failures,
                    on_progress=advance,
                    **options,
                    **logs.lookups(),
                )
            spooled.join()
    unchanged = f"; {done.unchanged:,} unchanged" if done.unchanged else ""
    if unchanged and (logs.label or logs.time or any(logs.lookups().values())):
        unchanged += " (labels and times are left as they were)"
    return _conclude(f"Pushed {_amount(done)} to {store.address}{unchanged}", done, failures)


def pull(
    selection: Selection,
    output: NewArchive,
    names: Names = None,
    redact: RedactMore = None,
    level: Effort = Level.DEFAULT,
    force: Force = False,
) -> None:
    """Write the selected logs to a new archive.

    \b
    Examples:
      logkiln pull --label branch=main --since 30d -o main.kiln
      logkiln pull -a logs.kiln --name 'web/*' --redact strict -o web.kiln
    """
    with selection.open() as reader, progress_bar("Pulling") as advance:
        selection.spare(Path(output))
        filters = selection.filters(names)
        done = reader.pull(
            _archive_output(output), redact=redact, level=level, force=force, on_progress=advance, **filters
        )
    say(f"Pulled {_shrunk(done, output)}")


def _archive_output(output: str) -> Output:
    if output == "-" and on_terminal:
        raise InvalidError("an archive is not written to a terminal")
    return out if output == "-" else output


def _amount(done: Summary) -> str:
    return f"{counted(done.logs, 'log')} ({size(done.size)})"


def _shrunk(done: Summary, output: str) -> str:
    ratio = f", {done.size / done.stored_size:.1f} times smaller" if done.size > 1.05 * done.stored_size > 0 else ""
    return f"{_amount(done)} into {'standard output' if output == '-' else output} ({size(done.stored_size)}{ratio})"


def _conclude(summary: str, done: Summary, failures: Failures) -> int:
    if not failures.count:
        say(summary)
    elif done.logs or done.unchanged:
        say(f"{summary}; {failures.count:,} failed")
    return failures.status
