"""Every failure that a user can cause or must hear about. The message is one line that names the cause."""


class KilnError(Exception):
    """The base of them all. `status` names the gRPC status code that carries the error over the wire."""

    status = "INTERNAL"
    exit_code = 2


class InvalidError(KilnError):
    """A request, name, pattern, setting or input file that cannot be used."""

    status = "INVALID_ARGUMENT"


class NotFoundError(KilnError):
    status = "NOT_FOUND"
    exit_code = 3


class ExistsError(KilnError):
    """A log name or an output path is taken."""

    status = "ALREADY_EXISTS"
    exit_code = 4


class DamagedError(KilnError):
    """Stored data is truncated or altered."""

    status = "DATA_LOSS"
    exit_code = 5


class NewerFormatError(KilnError):
    """Stored data was written by a later release."""

    status = "FAILED_PRECONDITION"
    exit_code = 6


class LimitError(KilnError):
    status = "RESOURCE_EXHAUSTED"
    exit_code = 7


class UnauthenticatedError(KilnError):
    status = "UNAUTHENTICATED"
    exit_code = 8


class DeniedError(KilnError):
    status = "PERMISSION_DENIED"
    exit_code = 9


class UnavailableError(KilnError):
    """The server or its storage is away; the same request may succeed later."""

    status = "UNAVAILABLE"
    exit_code = 10


def error_for(status: str, message: str) -> KilnError:
    """Rebuild an error from its gRPC status name."""
    kinds = {kind.status: kind for kind in KilnError.__subclasses__()}
    return kinds.get(status, KilnError)(message)
