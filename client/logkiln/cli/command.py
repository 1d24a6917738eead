"""What every command shares: groups of options, and how failures end."""

import inspect
import os
import signal
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand

from logkiln.cli.hints import for_missing_log
from logkiln.cli.terminal import complain, out
from logkiln_core.errors import InvalidError, KilnError, NotFoundError


class PlainUsage(TyperCommand):
    """Shows arguments as their metavars spell them. Typer would add braces and dots of its own."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(str(each.metavar) for each in self.params if isinstance(each, TyperArgument))]


class Failures:
    """An `on_error` that reports a log's failure at once and remembers the first for the exit status."""

    def __init__(self) -> None:
        self.status = 0
        self.count = 0

    def __call__(self, error: KilnError) -> None:
        complain(str(error))
        self.status = self.status or error.exit_code
        self.count += 1


def command(function: Callable[..., int | None], error_status: int | None = None) -> Callable[..., None]:
    """Adapt a function for Typer. It returns its exit status; a dataclass parameter stands for its fields' options."""
    parameters = inspect.signature(function).parameters.values()
    groups = {p.name: p.annotation for p in parameters if isinstance(p.annotation, type) and is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(function)
    def run(**values: Any) -> None:
        given = dict(values)
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in fields[name]})
        try:
            try:
                status = function(**values)
            finally:
                _flush()
        except BrokenPipeError:
            status = 128 + signal.SIGPIPE
        except (KilnError, OSError, UnicodeEncodeError) as error:
            failure = _explained(error)
            hint = for_missing_log(str(failure), given) if isinstance(failure, NotFoundError) else None
            complain(f"{failure}; {hint}" if hint else str(failure))
            status = error_status or failure.exit_code
        raise typer.Exit(status or 0)

    flat = [p for p in parameters if p.name not in groups] + [p for group in fields.values() for p in group.values()]
    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run


def _explained(error: KilnError | OSError | UnicodeEncodeError) -> KilnError:
    if isinstance(error, OSError):
        return KilnError(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    return error if isinstance(error, KilnError) else InvalidError("names, labels and patterns must be valid UTF-8")


def _flush() -> None:
    try:
        out.flush()
    except OSError:  # what could not be written would fail again at exit, with a traceback
        os.dup2(os.open(os.devnull, os.O_WRONLY), out.fileno())
        raise
