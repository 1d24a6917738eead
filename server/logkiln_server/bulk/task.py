"""A call on its way to a worker, and its result on the way back.

Dask logs the arguments and the exception of a task that fails, and may spill any result to disk. So a call travels in
a buffer whose repr says nothing, never raises, and encrypts its result under a key that is only in that buffer.
"""

import os
import pickle
from collections.abc import Callable
from importlib.metadata import version
from io import BytesIO
from typing import Any

import cloudpickle
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from logkiln_core.errors import KilnError
from logkiln_core.redaction import RULES_VERSION
from logkiln_server.rpc.failures import explain

_KEY_BYTES = 32
_NONCE_BYTES = 12
RELEASE = f"{version('logkiln')} with rules {RULES_VERSION}"


def wrap(function: Callable[..., Any], *args: Any) -> tuple[bytes, BytesIO]:
    """The key of the result, and the argument for `perform`."""
    key = os.urandom(_KEY_BYTES)
    return key, BytesIO(key + cloudpickle.dumps((function, args)))


def perform(release: str, call: BytesIO) -> bytes:
    """Runs on a worker."""
    wrapped = call.getvalue()
    try:
        if release != RELEASE:  # it could redact less, or write what the server cannot read
            raise KilnError(f"a worker has logkiln {RELEASE}, and the server {release}")
        function, args = pickle.loads(wrapped[_KEY_BYTES:])
        result = pickle.dumps(function(*args))
    except Exception as failure:
        result = pickle.dumps(explain(failure))
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(wrapped[:_KEY_BYTES]).encrypt(nonce, result, None)


def unwrap(key: bytes, sealed: bytes) -> Any:
    result = pickle.loads(AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None))
    if isinstance(result, KilnError):
        raise result
    return result
