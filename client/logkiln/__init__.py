"""Pack, redact, store and search build logs. `open_archive` and `connect` give the same reading methods."""

from typing import TYPE_CHECKING

from logkiln.reading.archive import open_archive
from logkiln.reading.explanations import Change, ChangedValue, Line, Why
from logkiln.reading.parameters import Numbers, ParamColumn, ParamRow
from logkiln.reading.reader import Reader
from logkiln.redaction import Redaction, redact
from logkiln.remote.links import Link
from logkiln.remote.server import Server, connect
from logkiln.remote.tokens import Scope, Token
from logkiln.remote.upkeep import Compacted, Purged
from logkiln.storing.packing import pack
from logkiln.storing.verifying import Problem, Proof
from logkiln.values import Hit, Hits, Log, Record, Stats, Summary, TemplateGroup, Verification
from logkiln_core.errors import (
    DamagedError,
    DeniedError,
    ExistsError,
    InvalidError,
    KilnError,
    LimitError,
    NewerFormatError,
    NotFoundError,
    UnauthenticatedError,
    UnavailableError,
)
from logkiln_core.profiles import Level, Profile

if TYPE_CHECKING:
    from logkiln.live.writer import LiveWriter

__all__ = [
    "Change",
    "ChangedValue",
    "Compacted",
    "DamagedError",
    "DeniedError",
    "ExistsError",
    "Hit",
    "Hits",
    "InvalidError",
    "KilnError",
    "Level",
    "LimitError",
    "Line",
    "Link",
    "LiveWriter",
    "Log",
    "NewerFormatError",
    "NotFoundError",
    "Numbers",
    "ParamColumn",
    "ParamRow",
    "Problem",
    "Profile",
    "Proof",
    "Purged",
    "Reader",
    "Record",
    "Redaction",
    "Scope",
    "Server",
    "Stats",
    "Summary",
    "TemplateGroup",
    "Token",
    "UnauthenticatedError",
    "UnavailableError",
    "Verification",
    "Why",
    "connect",
    "open_archive",
    "pack",
    "redact",
]

if not TYPE_CHECKING:  # a type checker would accept every misspelt name

    def __getattr__(name):
        if name != "LiveWriter":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from logkiln.live.writer import LiveWriter  # loads gRPC

        return LiveWriter
