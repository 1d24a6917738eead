"""Pack, redact, store and search build logs. `open_archive` and `connect` give the same reading methods."""

from logkiln.archive import open_archive
from logkiln.explanations import Change, Why
from logkiln.filters import Filters
from logkiln.links import Link
from logkiln.packing import pack
from logkiln.parameters import Column, Row
from logkiln.reader import Reader
from logkiln.redaction import Redaction, redact
from logkiln.server import Server, connect
from logkiln.tokens import Scope, Token
from logkiln.values import Hit, Hits, Log, Record, Stats, Summary, Template, Verification
from logkiln.verifying import Problem, Proof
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
    "Column",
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
    "Problem",
    "Profile",
    "Proof",
    "Reader",
    "Record",
    "Redaction",
    "Row",
    "Scope",
    "Server",
    "Stats",
    "Summary",
    "Template",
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
