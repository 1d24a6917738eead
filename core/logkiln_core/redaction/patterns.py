"""RE2 over bytes. In its default UTF-8 mode a match would stop at an invalid byte, and leak the rest."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, cast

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


def uncached(pattern: bytes, *, longest: bool = False) -> Any:
    """For a pattern that holds a secret, which the cache of `re2.compile` would keep alive after its log."""
    try:
        return re2.compile(pattern, _options(captures=False, longest=longest))
    finally:
        re2.purge()


def any_literal(literals: Iterable[bytes]) -> Any:
    return uncached(b"|".join(map(re2.escape, sorted(literals))), longest=True)


def which_of(patterns: Iterable[str], *, whole: bool = False) -> Callable[[bytes], list[int] | None]:
    """A function of a text that lists the numbers of the patterns that occur in it, if any, in one pass."""
    found = (re2.Set.FullMatchSet if whole else re2.Set.SearchSet)(_options(captures=False))
    for pattern in patterns:
        found.Add(pattern.encode())
    found.Compile()
    return cast("Callable[[bytes], list[int] | None]", found.Match)


def holds(pattern: str, text: bytes) -> bool:
    return bool(_test(pattern, False)(text))


def is_all(pattern: str, text: bytes) -> bool:
    return bool(_test(pattern, True)(text))


@lru_cache(maxsize=1024)
def _test(pattern: str, whole: bool) -> Any:
    """A set of one pattern answers several times sooner than a search, which builds a match object."""
    return which_of([pattern], whole=whole)
