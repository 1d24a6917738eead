"""Which server to call, with which token, and whether over TLS."""

import os
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

from logkiln_core import locations
from logkiln_core.errors import InvalidError, UnauthenticatedError
from logkiln_core.files import read_settings_file
from logkiln_core.locations import TLS_PREFIX

# How long a server's process may take to announce itself, and then to listen. Its first start compiles the codec.
_LAUNCH_SECONDS = 1
_START_SECONDS = 120


@dataclass(frozen=True)
class Endpoint:
    address: str  # HOST:PORT
    token: str | None = field(repr=False)
    tls: bool
    ca: Path | None  # for TLS, in place of the system's roots
    local: bool  # it is the server of the default data folder

    def roots(self) -> bytes | None:
        """The certificates to trust, as PEM. None, on a system without any, leaves gRPC its own list."""
        import ssl

        if not self.ca:
            system = ssl.create_default_context().get_ca_certs(binary_form=True)
            return "".join(map(ssl.DER_cert_to_PEM_cert, system)).encode() or None
        pem = read_settings_file(self.ca)
        try:  # gRPC would only fail to connect
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem.decode("ascii", "ignore"))
        except (ssl.SSLError, ValueError):
            raise InvalidError(f"{self.ca} is not a certificate in PEM form") from None
        return pem


def find(
    address: str | None = None,
    token: str | None = None,
    ca: str | os.PathLike[str] | None = None,
    allow_insecure: bool | None = None,
) -> Endpoint:
    """What is not given comes from the environment, and then from the local server's data folder."""
    data = locations.default_data()
    recorded = locations.recorded_address(data)
    named = address or os.environ.get("LOGKILN_SERVER", "").strip()
    written = named or recorded or locations.DEFAULT_ADDRESS
    address = written.removeprefix(TLS_PREFIX)
    loopback = locations.is_loopback(address)
    token = token or os.environ.get("LOGKILN_TOKEN")
    ca = ca or os.environ.get("LOGKILN_CA", "").strip()
    if recorded and recorded in (written, TLS_PREFIX + address):
        token = token or locations.recorded_token(data)
        if not (named and ca):  # a CA is for a server that is named
            own = data / locations.CERTIFICATE_FILE
            return Endpoint(address, _checked(token), tls=recorded != address, ca=own, local=True)
    if allow_insecure is None:
        allow_insecure = _is_on("LOGKILN_ALLOW_INSECURE")
    tls = written != address or bool(ca) or not (loopback or allow_insecure)
    return Endpoint(address, _checked(token), tls, Path(ca) if ca else None, local=False)


def await_local_server() -> None:
    """Let a command follow `logkiln-server &` at once. Without that server's token it could only fail."""
    if os.environ.get("LOGKILN_SERVER") or os.environ.get("LOGKILN_TOKEN"):
        return
    data, began = locations.default_data(), time.monotonic()
    while not locations.recorded_address(data):
        if time.monotonic() - began > (_START_SECONDS if locations.has_server(data) else _LAUNCH_SECONDS):
            return
        time.sleep(0.05)


def _is_on(variable: str) -> bool:
    if (text := os.environ.get(variable, "").strip().lower()) not in ("", "0", "false", "1", "true"):
        raise InvalidError(f"{variable} must be true or false")
    return text in ("1", "true")


def _checked(token: str | None) -> str | None:
    if token and not re.fullmatch("[!-~]{1,1024}", token := token.strip()):
        raise UnauthenticatedError("the token is malformed: it must be one word of ASCII")
    return token
