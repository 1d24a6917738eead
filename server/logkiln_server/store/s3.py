"""Blobs under a prefix of an S3 bucket. All that is particular to S3 is here."""

import errno
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from obstore.exceptions import BaseError
from obstore.store import S3Store

from logkiln_core import locations
from logkiln_core.errors import InvalidError, UnavailableError
from logkiln_core.limits import MIB
from logkiln_server.store import formats
from logkiln_server.store.blobs import new_key

# Most segments fit one range. The further ranges of a larger one are fetched side by side, and retried apart.
RANGE_BYTES = 4 * MIB
# Long enough to ride out a dropped connection or throttling. A client is told of a longer outage, and retries itself.
_BACKOFF = {"base": 2, "init_backoff": timedelta(seconds=0.1), "max_backoff": timedelta(seconds=2)}
_RETRIES = {"max_retries": 8, "retry_timeout": timedelta(seconds=20), "backoff": _BACKOFF}
_TIMEOUTS: Any = {"connect_timeout": "5s", "read_timeout": "20s", "timeout": "300s"}
_MARK = "store"


@dataclass(frozen=True)
class S3Blobs:
    """`options` are obstore's. What they leave out comes from the AWS_ variables of the process that uses this."""

    url: str
    options: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"s3://[\w.-]+(/[\w.=+-]+)*/?", self.url, re.ASCII):
            raise InvalidError("--blobs takes s3://BUCKET/PREFIX; the endpoint and keys go in AWS_ variables")

    def put(self, data: bytes) -> str:
        self._write(f"pending/{(key := new_key())}", b"")
        self.put_as(key, data)
        return key

    def put_as(self, key: str, data: bytes) -> None:
        self._write(f"segments/{key}", data)

    def confirm(self, key: str) -> None:
        self._delete(f"pending/{key}")

    def get(self, key: str) -> bytes:
        with self._bucket() as bucket:
            first = bucket.get(path := f"segments/{key}", options={"range": (0, RANGE_BYTES)})
            starts = range(RANGE_BYTES, size := first.meta["size"], RANGE_BYTES)
            ends = [min(start + RANGE_BYTES, size) for start in starts]
            return b"".join([first.bytes(), *bucket.get_ranges(path, starts=list(starts), ends=ends, coalesce=0)])

    def put_ledger(self, key: str, data: bytes) -> None:
        self._write(f"ledgers/{key}", data)

    def get_ledger(self, key: str) -> bytes:
        return self._read(f"ledgers/{key}")

    def delete(self, key: str) -> None:
        for folder in ("segments", "ledgers", "pending"):
            self._delete(f"{folder}/{key}")

    def keys(self) -> set[str]:
        return self._list("segments")

    def pending(self) -> set[str]:
        return self._list("pending")

    def mark(self) -> bytes | None:
        """Tells which catalog these blobs belong to."""
        with suppress(FileNotFoundError):
            return self._read(_MARK)
        return None

    def set_mark(self, mark: bytes) -> None:
        self._write(formats.FILE, formats.CONTENT)
        self._write(_MARK, mark)

    def check_format(self) -> None:
        with suppress(FileNotFoundError):
            formats.require_known(self._read(formats.FILE), self.url)

    def _read(self, path: str) -> bytes:
        with self._bucket() as bucket:
            return bytes(bucket.get(path).bytes())

    def _write(self, path: str, data: bytes) -> None:
        with self._bucket() as bucket:
            bucket.put(path, data, use_multipart=False)  # an interrupted multipart upload would stay, unlisted

    def _delete(self, path: str) -> None:
        with suppress(FileNotFoundError), self._bucket() as bucket:
            bucket.delete(path)

    def _list(self, folder: str) -> set[str]:
        with self._bucket() as bucket:
            paths = (found["path"] for page in bucket.list(folder, chunk_size=1000) for found in page)
            return {match[1] for path in paths if (match := re.fullmatch(r"\w+/([0-9a-f]{32}\.kiln)", path))}

    @contextmanager
    def _bucket(self) -> Iterator[S3Store]:
        """No failure but a missing or empty object may pass for damage. The library's messages can quote a key."""
        try:
            yield _connect(self.url, tuple(self.options.items()))
        except (BaseError, OSError) as error:
            reason = _reason(str(error))
            if reason == "InvalidRange":
                raise OSError(errno.ENODATA, "it is empty") from None
            if isinstance(error, FileNotFoundError) and reason != "NoSuchBucket":
                raise FileNotFoundError(errno.ENOENT, "no such object") from None
            raise UnavailableError(f"the bucket {self.url} cannot be used: {reason}") from None


@cache
def _connect(url: str, options: tuple[tuple[str, str], ...]) -> S3Store:
    config: Any = dict(options)
    names = "aws_endpoint_url", "aws_endpoint"
    endpoint = urlsplit(next(filter(None, [*map(config.get, names), *(os.getenv(n.upper()) for n in names)]), ""))
    client = dict(_TIMEOUTS)
    if endpoint.scheme == "http":
        is_local = locations.is_loopback(endpoint.netloc + ("" if endpoint.port else ":80"))
        if not (is_local or os.getenv("AWS_ALLOW_HTTP", "").lower() in ("true", "1")):
            raise InvalidError("the S3 endpoint is not encrypted; set AWS_ALLOW_HTTP=true if that network is trusted")
        client["allow_http"] = True
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    how: Any = {"config": config, "client_options": client, "retry_config": _RETRIES}
    return S3Store(bucket, prefix=prefix.strip("/") or None, **how)


def _reason(message: str) -> str:
    for pattern in (r"<Code>(\w+)</Code>", r"status code: (\d+[\w ]*)", r"(Connection \w+|dns error|TimedOut|Timeout)"):
        if found := re.search(pattern, message):
            return found[1]
    return "the request failed; check the AWS_ variables for its endpoint, region and keys"
