"""Opens the sockets that the server listens on."""

import socket

from logkiln_core import locations
from logkiln_core.errors import UnavailableError


def listen(address: str) -> socket.socket:
    host, port = locations.split_address(address)
    try:
        return socket.create_server((host.strip("[]"), port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UnavailableError(f"cannot listen on {address}: {str(error.strerror).partition(' (while')[0]}") from None
