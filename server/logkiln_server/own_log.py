"""The server's own log, on standard error. What a call to `logging` gives as `extra` becomes fields."""

import json
import logging
import os
import sys
import traceback
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

_BUILT_IN = vars(logging.makeLogRecord({})).keys() | {"message", "asctime"}
_VARIABLE = "LOGKILN_LOG_FORMAT"


class LogFormat(StrEnum):
    AUTO = "auto"
    JSON = "json"
    TEXT = "text"


def configure(style: LogFormat) -> None:
    as_json = style is LogFormat.JSON or (style is LogFormat.AUTO and not sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if as_json else _Text())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("logkiln", "logkiln_server"):
        logging.getLogger(name).setLevel(logging.INFO)


def share_with_workers(style: LogFormat) -> None:
    os.environ[_VARIABLE] = style


def configure_in_worker() -> None:
    """A spawned process inherits the environment, but no handlers."""
    if not logging.root.handlers and (style := os.environ.get(_VARIABLE)):
        configure(LogFormat(style))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        head = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
        return json.dumps(head | _fields(record) | head, default=str)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = "".join(f" {key}={json.dumps(value, default=str)}" for key, value in _fields(record).items())
        message = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in record.getMessage())
        return f"logkiln-server: {message}{fields}"


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields = {key: value for key, value in vars(record).items() if key not in _BUILT_IN}
    if record.exc_info and (kind := record.exc_info[0]):  # without its message, which could quote a log
        fields |= {"exception": kind.__name__, "traceback": "".join(traceback.format_tb(record.exc_info[2]))}
    return fields
