"""Options that several commands take, each declared once."""

import os
import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import logkiln
from logkiln import Filters, Level, Profile, Reader, Redaction
from logkiln_core.encoding import to_text
from logkiln_core.errors import InvalidError, LimitError
from logkiln_core.limits import MIB

_MAX_NUMBER = 2**32 - 1  # fits every count in a request
_MAX_SECRETS_BYTES = MIB  # a larger file is a log or a device, given by mistake
_ASSIGNMENT = re.compile(rb"""\s*(?:export +)?[A-Za-z_]\w* *= *(["']?)(?P<value>[^=].{3,}?)\1\s*""")
_MIN_KEY_BYTES = 16  # with a shorter key, pseudonyms could be reversed by trying every key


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
Effort = Annotated[Level, typer.Option("--level", help="How hard to compress.")]


@dataclass
class Selection:
    """Where to read, and which logs."""

    archive: Annotated[Path | None, value("--archive", "-a", metavar="FILE", help="Read this .kiln archive.")] = None
    server: Address = None
    name: Annotated[str | None, value("--name", metavar="GLOB", help="Only logs whose name matches.")] = None
    label: Annotated[list[str] | None, value("--label", metavar="K=V", help="Only logs with this label.")] = None
    since: Annotated[
        str | None, value("--since", metavar="TIME", help="Only logs from this time on: 2026-03-01T12:00, 7d.")
    ] = None
    until: Annotated[str | None, value("--until", metavar="TIME", help="Only logs from before this time.")] = None

    def open(self, rules: Path | None = None) -> Reader:
        if self.archive and self.server:
            raise InvalidError("give an archive (-a) or a server (-s), not both")
        return logkiln.open_archive(self.archive, rules=rules) if self.archive else logkiln.connect(self.server)

    def spare(self, output: Path | None) -> None:
        if self.archive and output and output.exists() and self.archive.samefile(output):
            raise InvalidError(f"{output} cannot be both the input and the output")

    def filters(self, names: list[str] | None = None) -> Filters:
        labels = parse_labels(self.label)
        return Filters(names=names or None, name=self.name, labels=labels, since=self.since, until=self.until)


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
        secrets = _text_of(self.secrets_file).splitlines() if self.secrets_file else []
        secrets += [line["value"] for line in map(_ASSIGNMENT.fullmatch, secrets) if line]  # as in a .env file
        for position, name in enumerate(self.secret_env or [], 1):
            if name not in os.environ:  # not quoted, as it may be the value itself, expanded by mistake
                raise InvalidError(f"--secret-env number {position} names no environment variable that is set")
            secrets.append(os.fsencode(os.environ[name]))
        return [secret.strip() for secret in secrets if secret.strip()]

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
        key = _text_of(self.key_file).strip() if self.key_file else None
        if key is not None and len(key) < _MIN_KEY_BYTES:
            raise InvalidError(f"{self.key_file}: a key needs at least {_MIN_KEY_BYTES} bytes, which should be random")
        return Redaction(self.redact, self.values(), key, self.rules)

    def files(self) -> list[Path]:
        return super().files() + ([self.key_file] if self.key_file else [])


def _text_of(path: Path) -> bytes:
    """A file of secrets or a key, which must mean the same however an editor has saved it."""
    with path.open("rb") as file:
        if len(saved := file.read(_MAX_SECRETS_BYTES + 1)) > _MAX_SECRETS_BYTES:
            raise LimitError(f"{path}: a key or a list of secrets can be at most {_MAX_SECRETS_BYTES // MIB} MiB")
    return b"".join(to_text([saved])[1]).removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")


def parse_labels(pairs: list[str] | None) -> dict[str, str]:
    labels: dict[str, str] = {}
    for key, equals, text in (pair.partition("=") for pair in pairs or []):
        if not (key and equals):
            raise InvalidError("--label takes KEY=VALUE")
        if labels.setdefault(key, text) != text:
            raise InvalidError("--label gives one key two values")
    return labels
