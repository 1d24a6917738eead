"""What a log may be called and labelled. Messages never quote the text, which may hold a secret."""

import re
from collections.abc import Mapping

from logkiln_core import limits
from logkiln_core.errors import InvalidError, LimitError

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_NOT_UNICODE = re.compile("[\ud800-\udfff]")


def check_name(name: str) -> None:
    _check_text("a log name", name, limits.NAME_BYTES)
    if not {"", ".", ".."}.isdisjoint(name.split("/")):
        raise InvalidError("a log name must be a relative path without empty, '.' or '..' parts")


def check_labels(labels: Mapping[str, str]) -> None:
    if len(labels) > limits.LABELS:
        raise LimitError(f"a log can have at most {limits.LABELS} labels")
    for key, value in labels.items():
        if not key or "=" in key:
            raise InvalidError("a label key must not be empty or hold '='")
        _check_text("a label key", key, limits.LABEL_KEY_BYTES)
        _check_text("a label value", value, limits.LABEL_VALUE_BYTES)


def _check_text(what: str, text: str, limit: int) -> None:
    if _CONTROL.search(text):
        raise InvalidError(f"{what} must not hold control characters")
    if _NOT_UNICODE.search(text):
        raise InvalidError(f"{what} must be valid UTF-8")
    if len(text.encode()) > limit:
        raise LimitError(f"{what} can be at most {limit} bytes")
