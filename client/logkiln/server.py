"""Reading from a server, and storing logs on it."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from logkiln.inputs import Inputs, Paths
from logkiln.live import LiveLogs
from logkiln.outputs import StrPath
from logkiln.reader import Reader
from logkiln.redaction import Redaction
from logkiln.times import When
from logkiln.tokens import Tokens
from logkiln.upkeep import Upkeep
from logkiln.values import OnError, OnProgress, Summary, stop
from logkiln_core.errors import KilnError
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb

if TYPE_CHECKING:
    from logkiln.remote import Remote


def connect(address: str | None = None, token: str | None = None) -> "Server":
    """Reach a server. The defaults are LOGKILN_SERVER and LOGKILN_TOKEN, and then the local server."""
    from logkiln.remote import Remote  # loads gRPC, which work on archives does without

    return Server(Remote(address, token))


class Server(Reader, LiveLogs, Upkeep, Tokens):
    """A reader that also stores logs."""

    def __init__(self, remote: "Remote") -> None:
        super().__init__(remote)
        self._remote = remote
        self.address = remote.address

    def pseudonym(self, value: str) -> list[str]:
        """What a user, host or address is called in the stored logs: one for each thing that it could be."""
        (response,) = self._query("Pseudonym", pb.PseudonymRequest(value=value))
        return list(response.pseudonyms)

    def push(
        self,
        paths: Paths,
        *,
        name: str | None = None,
        labels: Mapping[str, str] | None = None,
        time: When | None = None,
        redact: Profile | str | None = None,
        secrets: Iterable[str | bytes] = (),
        replace: bool = False,
        exclude: Iterable[StrPath] = (),
        on_error: OnError = stop,
        on_progress: OnProgress | None = None,
    ) -> Summary:
        """Store files, folders or a binary stream. `secrets` are masked here, so that they never travel."""
        from logkiln.uploading import Upload, push

        masking = Redaction(Profile.NONE, secrets)
        inputs = Inputs(masking, on_error, on_progress)
        sources = {}
        for source in inputs.find(paths, name, labels, time, exclude):
            with inputs.reporting(source):
                masking.check_metadata(source.name, {})
                sources[source.name] = source
        uploads = (
            Upload(source.name, masking.apply(inputs.read(source)), dict(labels or {}), source.time, replace)
            for source in sources.values()
        )
        logs = size = unchanged = 0
        for upload, outcome in push(self._remote, uploads, Profile(redact) if redact else None):
            source = sources[upload.name]
            if isinstance(outcome, KilnError):
                inputs.report(source.place, outcome)
            elif outcome:
                logs += 1
                size += source.bytes_read
            else:
                unchanged += 1
        return Summary(logs, size, unchanged=unchanged)
