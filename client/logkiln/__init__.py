"""Pack, redact, store and search build logs. `open_archive` and `connect` give the same reading methods."""

from logkiln.filters import Filters
from logkiln.reading.archive import open_archive
from logkiln.reading.explanations import Change, Why
from logkiln.reading.parameters import ParamColumn, ParamRow
from logkiln.reading.reader import Reader
from logkiln.redaction import Redaction, redact
from logkiln.remote.links import Link
from logkiln.remote.server import Server, connect
from logkiln.remote.tokens import Scope, Token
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

__all__ = [
    "Change",
    "DamagedError",
    "DeniedError",
    "ExistsError",
    "Filters",
    "Hit",
    "Hits",
    "InvalidError",
    "KilnError",
    "Level",
    "LimitError",
    "Link",
    "Log",
    "NewerFormatError",
    "NotFoundError",
    "ParamColumn",
    "ParamRow",
    "Problem",
    "Profile",
    "Proof",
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
