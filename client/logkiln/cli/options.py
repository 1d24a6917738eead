"""Options that several commands take, each declared once."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import logkiln
from logkiln import Profile, Reader, Redaction
from logkiln.filters import Filters
from logkiln.secrets import listed_in
from logkiln_core.errors import InvalidError
from logkiln_core.files import read_settings_file

_MAX_NUMBER = 2**32 - 1  # fits every count in a request


def argument(metavar: str) -> Any:
    return typer.Argument(metavar=metavar, hidden=True)  # the command's own text explains it


def flag(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help)


def value(*names: str, metavar: str, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


def number(*names: str, help: str) -> Any:
    return typer.Option(*names, metavar="N", parser=parse_number, help=help)


def parse_number(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise typer.BadParameter(f"{text!r} is not a whole number of 0 or more")
    return min(int(text), _MAX_NUMBER)


Json = Annotated[bool, flag("--json", help="Print one JSON object a line.")]
Force = Annotated[bool, flag("--force", "-f", help="Replace what already exists.")]
Limit = Annotated[int | None, number("--limit", help="Stop after N results.")]
Names = Annotated[list[str] | None, argument("[NAME]...")]
Address = Annotated[
    str | None,
    value("--server", "-s", metavar="HOST:PORT", help="The server; by default LOGKILN_SERVER, else the local one."),
]
Redact = Annotated[Profile, typer.Option("--redact", help="How much to redact.")]
RedactMore = Annotated[Profile | None, typer.Option("--redact", help="Redact at least this much.")]


@dataclass
class Place:
    """Where to read."""

    archive: Annotated[Path | None, value("--archive", "-a", metavar="FILE", help="Read this .kiln archive.")] = None
    server: Address = None

    def open(self, rules: Path | None = None) -> Reader:
        if self.archive and self.server:
            raise InvalidError("give an archive (-a) or a server (-s), not both")
        return logkiln.open_archive(self.archive, rules=rules) if self.archive else logkiln.connect(self.server)

    def spare(self, output: Path | None) -> None:
        if self.archive and output and output.exists() and self.archive.samefile(output):
            raise InvalidError(f"{output} cannot be both the input and the output")


@dataclass
class Selection(Place):
    """Where to read, and which logs."""

    name: Annotated[str | None, value("--name", metavar="GLOB", help="Only logs whose name matches.")] = None
    label: Annotated[list[str] | None, value("--label", metavar="K=V", help="Only logs with this label.")] = None
    since: Annotated[
        str | None, value("--since", metavar="TIME", help="Only logs from this time on: 2026-03-01T12:00, 7d.")
    ] = None
    until: Annotated[str | None, value("--until", metavar="TIME", help="Only logs from before this time.")] = None

    def filters(self, names: list[str] | None = None) -> Filters:
        labels = parse_labels(self.label)
        return Filters(names=names or None, name=self.name, labels=labels, since=self.since, until=self.until)


@dataclass
class KnownSecrets:
    secret_env: Annotated[
        list[str] | None,
        value("--secret-env", metavar="NAME", help="Mask the value of this environment variable; repeatable."),
    ] = None
    secrets_file: Annotated[
        Path | None,
        value("--secrets-file", metavar="FILE", help="Mask each line of this file, and each VALUE of NAME=VALUE."),
    ] = None

    def values(self) -> list[bytes]:
        secrets = list(listed_in(read_settings_file(self.secrets_file))) if self.secrets_file else []
        for position, name in enumerate(self.secret_env or [], 1):
            if name not in os.environ:  # not quoted, as it may be the value itself, expanded by mistake
                raise InvalidError(f"--secret-env number {position} names no environment variable that is set")
            secrets.append(os.fsencode(os.environ[name]).strip())
        return list(filter(None, secrets))

    def files(self) -> list[Path]:
        """Files that must never be stored as logs."""
        return [self.secrets_file] if self.secrets_file else []


@dataclass
class LocalRedaction(KnownSecrets):
    redact: Redact = Profile.STANDARD
    key_file: Annotated[
        Path | None,
        value("--key-file", metavar="FILE", help="A key that keeps pseudonyms the same from run to run."),
    ] = None
    rules: Annotated[
        Path | None, value("--rules", metavar="FILE", help="A TOML file of further rules and allow lists.")
    ] = None

    def redaction(self) -> Redaction:
        key = read_settings_file(self.key_file).strip() if self.key_file else None
        secrets = self.values()
        try:
            return Redaction(self.redact, secrets, key, self.rules)
        except InvalidError as error:
            raise InvalidError(f"{self.key_file}: {error}") from None

    def files(self) -> list[Path]:
        return super().files() + ([self.key_file] if self.key_file else [])


def parse_labels(pairs: list[str] | None) -> dict[str, str]:
    labels: dict[str, str] = {}
    for key, equals, text in (pair.partition("=") for pair in pairs or []):
        if not (key and equals):
            raise InvalidError("--label takes KEY=VALUE")
        if labels.setdefault(key, text) != text:
            raise InvalidError("--label gives one key two values")
    return labels
