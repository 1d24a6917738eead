"""Turns any exception into an error that is safe to send and to log."""

import logging
import traceback

from logkiln_core.errors import KilnError, UnavailableError
from logkiln_server import own_log

log = logging.getLogger(__name__)


def explain(error: Exception) -> KilnError:
    """An unforeseen exception's message could quote unredacted text, so only its kind and place are kept."""
    if isinstance(error, KilnError):
        return error
    own_log.configure_in_worker()
    if isinstance(error, OSError) and error.strerror:
        log.error("storage failed: %s", error.strerror)
        return UnavailableError(f"the server's storage failed: {error.strerror}")
    kind = type(error).__name__
    log.error("internal error: %s\n%s", kind, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    return KilnError(f"internal error in the server ({kind}); its log has the place")
