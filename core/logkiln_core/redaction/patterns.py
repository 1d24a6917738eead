"""RE2 over bytes. In its default UTF-8 mode a match would stop at an invalid byte, and leak the rest."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import re2

from logkiln_core.limits import MIB

PatternError: type[Exception] = re2.error


def _options(*, captures: bool, longest: bool = False) -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture = not captures
    options.longest_match = longest
    options.log_errors = False
    options.max_mem = 128 * MIB  # a ceiling: past it, RE2 gives up its fast automaton
    return options


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode(), _options(captures=True))


def any_of(patterns: Iterable[str]) -> Any:
    return re2.compile("|".join(f"(?:{pattern})" for pattern in patterns).encode(), _options(captures=False))


def any_literal(literals: Iterable[bytes]) -> Any:
    # Not `re2.compile`, whose cache would keep the secrets of one log alive during the next ones.
    return re2._Regexp(b"|".join(map(re2.escape, sorted(literals))), _options(captures=False, longest=True))


def which_of(patterns: Iterable[str]) -> Any:
    """Its `Match(text)` lists the numbers of the patterns that occur, in one pass."""
    found = re2.Set.SearchSet(_options(captures=False))
    for pattern in patterns:
        found.Add(pattern.encode())
    found.Compile()
    return found
