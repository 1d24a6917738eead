"""Logs that wait on this machine for their server. Each is a folder, which is locked while anyone works on it."""

import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from google.protobuf import json_format

from logkiln.live.tape import Tape
from logkiln.values import OnError, Summary
from logkiln_core import locations
from logkiln_core.errors import DamagedError, KilnError, UnauthenticatedError, UnavailableError
from logkiln_core.limits import CHUNK_BYTES
from logkiln_proto.v1.live_pb2 import AppendRequest

if TYPE_CHECKING:
    from logkiln.remote.connection import Remote

_ABOUT, _LOG = "about.json", "log"


class About(NamedTuple):
    server: str
    opening: AppendRequest.Open
    end_labels: dict[str, str] | None = None  # None until the log is whole
    refusal: str = ""  # one that will not pass by itself


def folder() -> Path:
    return Path(os.environ.get("LOGKILN_SPOOL") or locations.default_data() / "unsent")


class Spool:
    """A spooled log, held by this process alone until it is closed."""

    def __init__(self, path: Path, *, wait: bool = False) -> None:
        import fcntl

        self.path = path
        self._lock = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError:
            self.close()
            raise

    @classmethod
    def create(cls, about: About) -> Self:
        path = folder() / f"{time.time_ns()}-{os.urandom(4).hex()}"
        for each in (folder().parent, folder(), path):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
        spool = cls(path, wait=True)
        spool.write([])
        spool.describe(about)
        return spool

    def describe(self, about: About) -> None:
        fields = about._asdict() | {"opening": json_format.MessageToDict(about.opening)}
        self._replace(_ABOUT, [json.dumps(fields).encode()])

    def write(self, chunks: Iterable[bytes]) -> None:
        """Replace the text, in one step."""
        self._replace(_LOG, chunks)

    def extend(self, chunks: Iterable[bytes]) -> None:
        """Add text as it comes, so that it outlives this process."""
        for chunk in chunks:
            with (self.path / _LOG).open("ab") as file:  # anew, since `write` may have come between
                file.write(chunk)
        with (self.path / _LOG).open("ab") as file:
            os.fsync(file.fileno())

    def chunks(self) -> Iterator[bytes]:
        with (self.path / _LOG).open("rb") as file:
            yield from iter(partial(file.read, CHUNK_BYTES), b"")

    def remove(self) -> None:
        (self.path / _ABOUT).unlink(missing_ok=True)
        shutil.rmtree(self.path, ignore_errors=True)

    def close(self) -> None:
        os.close(self._lock)

    def _replace(self, name: str, chunks: Iterable[bytes]) -> None:
        draft = self.path / f"{name}.new"
        with open(draft, "wb", opener=partial(os.open, mode=0o600)) as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path / name)
        os.fsync(self._lock)


class Waiting(NamedTuple):
    path: Path
    about: About
    size: int


def waiting(on_error: OnError) -> Iterator[Waiting]:
    """Every spooled log, the oldest first."""
    for file in sorted(folder().glob(f"*/{_ABOUT}")):
        try:
            found = Waiting(file.parent, _about(file.parent), file.with_name(_LOG).stat().st_size)
        except FileNotFoundError:  # just sent
            continue
        except (OSError, ValueError, TypeError, KeyError, json_format.ParseError):
            on_error(DamagedError(f"{file} cannot be read"))
        else:
            yield found


def claim(log: Waiting) -> Spool | None:
    """None if another client is writing or sending it, or has sent it."""
    try:
        spool = Spool(log.path)
    except (BlockingIOError, FileNotFoundError):
        return None
    if not (log.path / _ABOUT).exists():
        spool.close()
        return None
    return spool


def send(remote: "Remote", logs: Iterable[Waiting], replace: bool, on_error: OnError) -> Summary:
    stored = size = unchanged = 0
    for log in logs:
        if not (spool := claim(log)):
            continue
        try:
            with closing(spool):
                is_new = _send(remote, spool, replace)
        except KilnError as error:
            on_error(type(error)(f"{log.about.opening.name} stays spooled: {error}"))
            if isinstance(error, UnavailableError | UnauthenticatedError):  # so would the rest fail
                break
        else:
            stored, size, unchanged = stored + is_new, size + log.size * is_new, unchanged + (not is_new)
    return Summary(stored, size, unchanged=unchanged)


def _send(remote: "Remote", spool: Spool, replace: bool) -> bool:
    from logkiln.live.sender import Patience, Sender

    about, tape = _about(spool.path), Tape()  # read again, as its writer may have finished since it was listed
    opening = AppendRequest.Open(restart=True, replace=replace)
    opening.MergeFrom(about.opening)
    opening.was_stored &= not about.refusal  # only a person sends a refused log, and may store a removed one again
    sender = Sender(remote, opening, tape)
    try:
        for chunk in takewhile(lambda _: not sender.is_over.is_set(), spool.chunks()):
            tape.write(chunk)
        if tape.failure:
            raise tape.failure
        if not sender.is_over.is_set():
            tape.finish(about.end_labels or {}, incomplete=about.end_labels is None)
            sender.wait(Patience())
    except OSError as error:
        raise DamagedError(f"{spool.path}: {error.strerror}") from None
    finally:
        sender.stop()
        tape.content.discard()
    if not sender.sealed:
        with suppress(OSError):
            about.opening.was_stored = opening.was_stored
            spool.describe(about._replace(refusal=sender.lasting_refusal))
        raise sender.failure
    spool.remove()
    return not sender.sealed.unchanged


def _about(path: Path) -> About:
    fields = json.loads((path / _ABOUT).read_bytes())
    return About(**fields | {"opening": json_format.ParseDict(fields["opening"], AppendRequest.Open())})
