"""A site's additions to the rules, and the TOML file that holds them."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from logkiln_core.errors import InvalidError
from logkiln_core.files import read_settings_file
from logkiln_core.redaction.marks import IDENTITY_KINDS, SECRET_KIND
from logkiln_core.redaction.patterns import PatternError, compiled

_DOMAIN = re.compile(r"(?:\*?\.)?([\w-]+(?:\.[\w-]+)*)", re.ASCII)
_TYPOGRAPHY = re.compile("[\xa0\u2018\u2019\u201c\u201d]")
_ABSOLUTE = re.compile(r"(?:[A-Za-z]:)?[/\\]+[^/\\\n].*")


@dataclass(frozen=True)
class CustomRule:
    kind: str
    pattern: str  # RE2; its first group that matches is removed, or else the whole match


@dataclass(frozen=True)
class Settings:
    rules: tuple[CustomRule, ...] = ()
    internal_domains: tuple[str, ...] = ()
    path_prefixes: tuple[str, ...] = ()
    allow_values: tuple[str, ...] = ()
    allow_patterns: tuple[str, ...] = ()
    allow_users: tuple[str, ...] = ()
    allow_hosts: tuple[str, ...] = ()
    allow_paths: tuple[str, ...] = ()


def load_settings(path: Path) -> Settings:
    saved = read_settings_file(path).replace(b"\r", b"\n")
    try:
        return _settings(tomllib.loads(saved.decode()))
    except UnicodeDecodeError as error:
        line = saved.count(b"\n", 0, error.start) + 1
        raise InvalidError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        odd = _TYPOGRAPHY.search(saved.decode())
        hint = f"; the file has a {unicodedata.name(odd[0]).lower()}, which TOML allows only in strings" if odd else ""
        raise InvalidError(f"{path}: not TOML: {error}{hint}") from None
    except InvalidError as error:
        raise InvalidError(f"{path}: {error}") from None


def _settings(document: dict[str, Any]) -> Settings:
    _check_table("the top level", document, "rules", "internal_domains", "path_prefixes", "allow")
    allow, rules = document.get("allow", {}), document.get("rules", [])
    _check_table("[allow]", allow, "values", "patterns", "users", "hosts", "paths")
    if not isinstance(rules, list):
        raise InvalidError("rules: write each rule under [[rules]]")
    return Settings(
        rules=tuple(_rule(f"rule {number}", rule) for number, rule in enumerate(rules, 1)),
        internal_domains=tuple(_domain(*item) for item in _items("", document, "internal_domains")),
        path_prefixes=tuple(_folder(*item) for item in _items("", document, "path_prefixes")),
        allow_values=tuple(text for _, text in _items("[allow] ", allow, "values")),
        allow_patterns=tuple(_pattern(*item) for item in _items("[allow] ", allow, "patterns")),
        allow_users=tuple(text for _, text in _items("[allow] ", allow, "users")),
        allow_hosts=tuple(_domain(*item) for item in _items("[allow] ", allow, "hosts")),
        allow_paths=tuple(_folder(*item) for item in _items("[allow] ", allow, "paths")),
    )


def _rule(place: str, table: Any) -> CustomRule:
    _check_table(place, table, "kind", "pattern", "match", "keep")
    kind = table.get("kind")
    if not isinstance(kind, str) or not re.fullmatch(SECRET_KIND, kind):
        raise InvalidError(
            f"{place}: kind must be up to 32 lower-case letters, digits and dashes that name a secret, "
            f"or one of {', '.join(sorted(IDENTITY_KINDS))}"
        )
    if not isinstance(table.get("pattern"), str):
        raise InvalidError(f"{place}: pattern must be a string")
    pattern = _pattern(f"{place}, pattern", table["pattern"])
    for key, wanted in (("match", True), ("keep", False)):
        for where, example in _items(f"{place}, ", table, key):
            if bool(compiled(pattern).search(example.encode())) != wanted:
                apart = not all(unicodedata.is_normalized("NFC", text) for text in (pattern, example))
                raise InvalidError(
                    f"{where}: the pattern {'does not match' if wanted else 'matches'} this example"
                    + "; one of them has an accent saved apart from its letter" * apart
                )
    return CustomRule(kind, pattern)


def _check_table(place: str, table: Any, *keys: str) -> None:
    if not isinstance(table, dict):
        raise InvalidError(f"{place} must be a table")
    if unknown := sorted(table.keys() - keys):
        raise InvalidError(f"{place}: unknown key {unknown[0]!r}; the keys are {', '.join(keys)}")


def _items(place: str, table: dict[str, Any], key: str) -> list[tuple[str, str]]:
    """The strings of a list, each with its place."""
    items = table.get(key, [])
    if not isinstance(items, list) or not all(isinstance(item, str) and item for item in items):
        raise InvalidError(f"{place}{key} must be a list of strings, none of them empty")
    return [(f"{place}{key}, item {number}", item) for number, item in enumerate(items, 1)]


def _pattern(place: str, pattern: str) -> str:
    try:
        matches_nothing = compiled(pattern).search(b"")
        compiled(f"(?:{pattern})")
    except PatternError as error:
        reason = error.args[0].decode(errors="replace").partition(": ")[0]  # the rest quotes the pattern
        raise InvalidError(f"{place}: not an RE2 pattern: {reason}") from None
    if matches_nothing:
        raise InvalidError(f"{place}: the pattern matches empty text")
    return pattern


def _domain(place: str, text: str) -> str:
    if not (domain := _DOMAIN.fullmatch(text)):
        raise InvalidError(f"{place}: not a domain name")
    return domain[1].lower()


def _folder(place: str, text: str) -> str:
    if not _ABSOLUTE.fullmatch(text):
        raise InvalidError(f"{place}: not an absolute path below the root")
    return text.rstrip("/\\")
