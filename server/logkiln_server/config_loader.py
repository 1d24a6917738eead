"""Fills a frozen dataclass from a TOML file, environment variables and options, in rising order of precedence."""

import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import is_dataclass
from difflib import get_close_matches
from enum import EnumType
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import msgspec

from logkiln_core.errors import InvalidError
from logkiln_core.files import read_settings_file

T = TypeVar("T")
_PREFIX = "LOGKILN_"


def load(kind: type[T], file: Path | None, options: Mapping[str, Any]) -> T:
    """A field that is itself a dataclass is a table in the file, and a longer prefix among the variables."""
    document = _read(file) if file else {}
    _check_keys(kind, document, f"{file}: ")
    _check_variables(kind)
    return _fill(kind, (), document, file, options)


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_settings_file(file).decode())
    except UnicodeDecodeError as error:
        raise InvalidError(f"{file}: not UTF-8 (at byte {error.start})") from None
    except tomllib.TOMLDecodeError as error:
        raise InvalidError(f"{file}: not valid TOML: {error}") from None


def _fill(kind: type[T], path: tuple[str, ...], table: Any, file: Path | None, options: Mapping[str, Any]) -> T:
    if not isinstance(table, dict):
        raise InvalidError(f"{file}: {'.'.join(path)} must be a table")
    values: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        key = (*path, name)
        if is_dataclass(hint):
            values[name] = _fill(cast(type, hint), key, table.get(name, {}), file, {})
            continue
        if file and name in table:
            values[name] = _convert(table[name], hint, f"{file}: {'.'.join(key)}", file.parent)
        if text := os.environ.get(variable := _variable(key), "").strip():
            values[name] = _from_text(text, hint, variable)
        if options.get(name) is not None:
            values[name] = options[name]
    try:
        return kind(**values)
    except ValueError as error:
        raise InvalidError(f"[{'.'.join(path)}]: {error}" if path else str(error)) from None


def _from_text(text: str, hint: Any, variable: str) -> Any:
    """Lists and tables are written as in TOML, and everything else bare."""
    value = text
    if any(is_dataclass(each) or get_origin(each) in (tuple, dict) for each in _alternatives(hint)):
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            raise InvalidError(f'{variable}: write it as in TOML, such as ["a", "b"] or {{key = "a"}}') from None
        _check_keys(hint, value, f"{variable}: ")
    return _convert(value, hint, variable, Path(), strict=False)


def _convert(value: Any, hint: Any, place: str, folder: Path, strict: bool = True) -> Any:
    def to_path(_: type, text: Any) -> Path:
        if not (isinstance(text, str) and text):
            raise TypeError("Expected a path")
        return folder / os.path.expanduser(text)  # noqa: PTH111 (Path's own fails on an unknown user)

    try:
        return msgspec.convert(value, hint, strict=strict, dec_hook=to_path)
    except msgspec.ValidationError as error:
        if isinstance(hint, EnumType):
            raise InvalidError(f"{place}: must be one of {', '.join(map(str, hint))}, not {value!a}") from None
        reason, _, within = str(error).replace(" | null", "").partition(" - at `$")
        raise InvalidError(f"{place}{within.rstrip('`')}: {reason}") from None


def _check_keys(hint: Any, value: Any, place: str) -> None:
    """msgspec ignores keys that a dataclass does not have."""
    for kind in _alternatives(hint):
        if is_dataclass(kind) and isinstance(value, dict):
            hints = get_type_hints(kind)
            for key, inner in value.items():
                if key not in hints:
                    raise InvalidError(f"{place}{key} is not a setting; {_advice(key, hints)}")
                _check_keys(hints[key], inner, f"{place}{key}.")
        elif get_origin(kind) is tuple and isinstance(value, list):
            for number, inner in enumerate(value):
                _check_keys(get_args(kind)[0], inner, f"{place.removesuffix('.')}[{number}].")
        elif get_origin(kind) is dict and isinstance(value, dict):
            for key, inner in value.items():
                _check_keys(get_args(kind)[1], inner, f"{place}{key}.")


def _check_variables(kind: Any) -> None:
    """Clients share the prefix, so an unknown variable is a mistake only if it is in a table or nearly a setting."""
    keys = _keys(kind, ())
    known = [_variable(key).removeprefix(_PREFIX) for key in keys]
    tables = tuple(f"{key[0].upper()}_" for key in keys if len(key) > 1)
    for name in (variable.removeprefix(_PREFIX) for variable in os.environ if variable.startswith(_PREFIX)):
        if name not in known and (name.startswith(tables) or get_close_matches(name, known, cutoff=0.75)):
            nearest = get_close_matches(name, known, n=1, cutoff=0)[0]
            raise InvalidError(f"{_PREFIX}{name} is not a setting; did you mean {_PREFIX}{nearest}?")


def _keys(kind: Any, path: tuple[str, ...]) -> list[tuple[str, ...]]:
    if not is_dataclass(kind):
        return [path]
    return [key for name, hint in get_type_hints(kind).items() for key in _keys(hint, (*path, name))]


def _advice(key: str, known: Collection[str]) -> str:
    near = get_close_matches(key.lower(), known, n=1)
    return f"did you mean {near[0]}?" if near else f"there are: {', '.join(known)}"


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (UnionType, Union) else (hint,)


def _variable(key: tuple[str, ...]) -> str:
    return _PREFIX + "_".join(key).upper()
