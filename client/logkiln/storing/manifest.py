"""A table of logs with their labels and times, as CSV or JSON lines."""

import codecs
import csv
import io
import json
import posixpath
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from logkiln.outputs import StrPath
from logkiln.storing.labelling import Entry
from logkiln_core import limits
from logkiln_core.compression import split_suffix
from logkiln_core.errors import InvalidError, KilnError, LimitError
from logkiln_core.names import check_labels
from logkiln_core.times import to_seconds

_NAME_COLUMNS = ("path", "file", "filename", "name", "log")  # beside a path, a "name" is something else's
_NO_NAME_COLUMN = f"a column must be called one of {', '.join(_NAME_COLUMNS)}"
_HEADER_LINES = 20  # a title may stand above the header


class Manifest:
    """Checked whole before any log is stored, and kept in a temporary database, since it may have millions of rows."""

    def __init__(self, path: StrPath) -> None:
        self._row = 0
        self._index = sqlite3.connect("")
        try:
            self._index.execute("CREATE TABLE logs (name BLOB PRIMARY KEY, labels, time, row) WITHOUT ROWID")
            self._load(Path(path))
        except (KilnError, csv.Error, UnicodeError) as error:
            self.close()
            kind = type(error) if isinstance(error, KilnError) else InvalidError
            reason = "this is not UTF-8 or UTF-16; save the file as UTF-8" if isinstance(error, UnicodeError) else error
            raise kind(f"{path}, row {max(self._row, 1)}: {reason}") from None
        except (OSError, sqlite3.OperationalError) as error:
            self.close()
            cause = (
                error.strerror if isinstance(error, OSError) else f"no room for it in the temporary folder ({error})"
            )
            raise InvalidError(f"{path}: {cause}") from None

    def close(self) -> None:
        self._index.close()

    def fits(self, name: str, path: str, place: str) -> bool:
        return self.find(name, path, place) is not None

    def find(self, name: str, path: str, place: str) -> Entry | None:
        for key in _keys(name, path, place):
            if row := self._index.execute("SELECT labels, time FROM logs WHERE name = ?", [key]).fetchone():
                return Entry(json.loads(row[0]), row[1])
        return None

    def _load(self, path: Path) -> None:
        with path.open("rb") as file:
            codec = "utf-16" if file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
            lines = self._lines(io.TextIOWrapper(file, codec, "surrogateescape", newline=""))
            first = next((line for line in lines if line.strip()), "")
            if first.lstrip().startswith("["):
                raise InvalidError("this is a JSON array; write one object a line")
            read = _json_rows if first.lstrip().startswith("{") else _csv_rows
            for row in read(chain([first], lines)):
                self._add(*_entry(row))

    def _lines(self, text: io.TextIOBase) -> Iterator[str]:
        """Counts them, so that an error can say where it is."""
        while line := text.readline(limits.MANIFEST_LINE_CHARACTERS):
            self._row += 1
            if len(line) == limits.MANIFEST_LINE_CHARACTERS:
                raise LimitError(f"a row can be at most {limits.MANIFEST_LINE_CHARACTERS:,} characters")
            line.encode()  # raises if the line was not valid
            yield line

    def _add(self, name: str, entry: Entry) -> None:
        values = _key(name), json.dumps(entry.labels), entry.time, self._row
        if not self._index.execute("INSERT OR IGNORE INTO logs VALUES (?, ?, ?, ?)", values).rowcount:
            labels, time, row = self._index.execute(
                "SELECT labels, time, row FROM logs WHERE name = ?", values[:1]
            ).fetchone()
            if (json.loads(labels), time) != entry:
                raise InvalidError(f"row {row} says something else about the same log")


def _csv_rows(lines: Iterator[str]) -> Iterator[dict[str, Any]]:
    headers = (
        (
            delimiter,
            [cell.strip().lower() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])],
        )
        for line in islice(lines, _HEADER_LINES)
        for delimiter in sorted(",;\t|", key=line.count, reverse=True)
    )
    delimiter, header = next((found for found in headers if not set(found[1]).isdisjoint(_NAME_COLUMNS)), ("", []))
    if not header:
        raise InvalidError(f"there is no header down to here: {_NO_NAME_COLUMN}")
    columns = _distinct(filter(None, header))
    for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        cells = [cell.strip() for cell in cells]
        if not any(cells):
            continue
        if any("\n" in cell or "\r" in cell for cell in cells):
            raise InvalidError("a cell runs over several lines; is a quotation mark above left open?")
        if any(cell and not key for key, cell in zip(chain(header, [""] * len(cells)), cells, strict=False)):
            raise InvalidError(f"a cell has no heading; quote a value that holds {delimiter!r}")
        yield dict.fromkeys(columns) | {key: cell for key, cell in zip(header, cells, strict=False) if key}


def _json_rows(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    for line in filter(str.strip, lines):
        try:
            row = json.loads(line, parse_int=str, parse_float=str)  # version 1.10 is not 1.1
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise InvalidError("each line must be one JSON object")
        yield dict(zip(_distinct(key.strip().lower() for key in row), row.values(), strict=True))


def _distinct(keys: Iterable[str]) -> list[str]:
    if len(set(keys := list(keys))) < len(keys):
        raise InvalidError("two columns have one heading")
    return keys


def _entry(row: dict[str, Any]) -> tuple[str, Entry]:
    """Every other column is a label, unless the row has an object of `labels`, as `ls --json` writes."""
    if (column := next((column for column in _NAME_COLUMNS if column in row), None)) is None:
        raise InvalidError(_NO_NAME_COLUMN)
    name, time = _text(row.pop(column)), _text(row.pop("time", None))
    if not name:
        raise InvalidError(f"the log's {column} is empty")
    fields = row["labels"] if isinstance(row.get("labels"), dict) else row
    labels = {key: text for key, value in fields.items() if (text := _text(value))}
    check_labels(labels)
    return name, Entry(labels, to_seconds(time or None))


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise InvalidError("a value must be text, a number, true, false or null")
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _tidy(name: str) -> bytes:
    return unicodedata.normalize("NFC", posixpath.normpath(name.replace("\\", "/"))).encode(errors="surrogateescape")


def _keys(name: str, path: str, place: str) -> Iterator[bytes]:
    """A row may also give the file's whole path, as `find` prints it."""
    yield _tidy(name)
    yield _key(path)
    yield _key(place)
    yield _key(str(Path(place).absolute()))


def _key(path: str) -> bytes:
    return _tidy(split_suffix(path)[0])
