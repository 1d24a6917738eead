"""Every setting of the server. One field makes an option, a key of the file and a LOGKILN_ variable."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from logkiln_core import locations
from logkiln_core.errors import InvalidError
from logkiln_core.profiles import Profile
from logkiln_server import limits
from logkiln_server.live.settings import LiveSettings
from logkiln_server.own_log import LogFormat
from logkiln_server.upkeep.settings import UpkeepSettings

ADDRESS = "HOST:PORT"  # a setting with this metavar is checked as an address to listen on


def option(default: Any, metavar: str | None, help: str, secret: bool = False) -> Any:
    """`default` may be a function that gives it."""
    factory = default if callable(default) else lambda: default
    return field(default_factory=factory, repr=not secret, metadata={"metavar": metavar, "help": help})


@dataclass(frozen=True)
class Config:
    data: Path = option(locations.default_data, "DIR", "Where logs are kept.")
    blobs: str | None = option(None, "URL", "Keep logs in s3://BUCKET/PREFIX instead, shared with other servers.")
    catalog: str | None = option(None, "URL", "With --blobs: the catalog, postgresql://HOST/DATABASE.", secret=True)
    listen: str = option(locations.DEFAULT_ADDRESS, ADDRESS, "Where to take calls. Port 0 picks a free one.")
    redact: Profile = option(Profile.STANDARD, None, "The least redaction that a log gets.")
    rules: Path | None = option(None, "FILE", "A TOML file of redaction settings.")
    tls_cert: Path | None = option(None, "FILE", "The server's certificate and its chain, as PEM. Turns on TLS.")
    tls_key: Path | None = option(None, "FILE", "The certificate's private key, as PEM.")
    allow_insecure: bool = option(False, None, "Listen beyond loopback without encryption.")
    http: str | None = option(None, ADDRESS, "Serve the web interface there; with a certificate, as HTTPS.")
    public_read: bool = option(False, None, "Let anyone read every log through the web interface, without a token.")
    public_url: str | None = option(None, "URL", "Where browsers reach the web interface, for share links.")
    metrics: str | None = option(None, ADDRESS, "Serve Prometheus metrics there.")
    scheduler: str | None = option(None, "ADDRESS", "A Dask scheduler, whose workers import, compact and search.")
    backlog: Path | None = option(None, "DIR", "A folder whose files `logkiln push --by-path` may name.")
    log_format: LogFormat = option(LogFormat.AUTO, None, "Of the server's own log; auto is JSON except on a terminal.")
    max_streams: int = option(limits.STREAMS, "N", "Calls open at once, each of writing, reading and administering.")
    query_seconds: float = option(limits.QUERY_SECONDS, "SECONDS", "How long a search or an analysis may work.")
    stop_seconds: float = option(limits.STOP_SECONDS, "SECONDS", "How long calls get to finish at a stop.")
    upkeep: UpkeepSettings = field(default_factory=UpkeepSettings)
    live: LiveSettings = field(default_factory=LiveSettings)

    def __post_init__(self) -> None:
        if bool(self.blobs) != bool(self.catalog):
            raise ValueError("a shared store needs both --blobs and --catalog")
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("TLS needs both --tls-cert and --tls-key")
        for name in ("max_streams", "query_seconds", "stop_seconds"):
            if not 0 < getattr(self, name) < math.inf:
                raise ValueError(f"{name} must be a number above 0")
        if self.public_read and not self.http:
            raise ValueError("--public-read is for the web interface, which needs --http HOST:PORT")
        if self.public_url and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", self.public_url):
            raise ValueError("public_url: write it as https://HOST or https://HOST:PORT, without a path")
        if self.scheduler is not None:
            self._check_scheduler(self.scheduler)
        if self.backlog and self.data.resolve().is_relative_to(self.backlog.resolve()):
            raise ValueError("backlog: it must not hold the data folder, which has the store's keys")
        for name, setting in self.__dataclass_fields__.items():
            if setting.metadata.get("metavar") == ADDRESS and (address := getattr(self, name)) is not None:
                self._check_address(name, address, encrypted=name in ("listen", "http") and bool(self.tls_cert))

    def _check_scheduler(self, scheduler: str) -> None:
        scheme, _, address = scheduler.rpartition("://")
        if scheme not in ("", "tcp", "tls"):
            raise ValueError("scheduler: write it as tls://HOST:PORT or tcp://HOST:PORT")
        self._check_address("scheduler", address, encrypted=scheme == "tls")

    def _check_address(self, name: str, address: str, encrypted: bool) -> None:
        try:
            exposed = not locations.is_loopback(address)
        except InvalidError as error:
            raise ValueError(f"{name}: {error}") from None
        if exposed and not encrypted and not self.allow_insecure:
            tls = "--tls-cert and --tls-key, or "
            remedy = {"listen": tls, "http": tls, "scheduler": "a tls:// address, or "}.get(name, "")
            raise ValueError(
                f"{name}: {address} is beyond loopback, and what passes there would not be encrypted;"
                f" give {remedy}--allow-insecure if that network is trusted"
            )
