"""Reading from a server, and storing logs on it."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from logkiln.live import LiveLogs
from logkiln.outputs import StrPath
from logkiln.reading.reader import Reader
from logkiln.redaction import Redaction
from logkiln.remote.endpoint import await_local_server
from logkiln.remote.links import Links
from logkiln.remote.tokens import Tokens
from logkiln.remote.upkeep import Upkeep
from logkiln.secrets import Secrets
from logkiln.storing.inputs import Inputs, Paths, telling
from logkiln.storing.labelling import Labelling
from logkiln.storing.verifying import Check, by_identity
from logkiln.values import OnError, OnProgress, Summary, stop
from logkiln_core.errors import InvalidError
from logkiln_core.profiles import Profile
from logkiln_core.times import When
from logkiln_proto.v1 import logkiln_pb2 as pb

if TYPE_CHECKING:
    from logkiln.remote.connection import Remote


def connect(
    address: str | None = None,
    token: str | None = None,
    *,
    ca: StrPath | None = None,
    allow_insecure: bool | None = None,
) -> "Server":
    """Reach a server. The defaults are LOGKILN_SERVER, LOGKILN_TOKEN and LOGKILN_CA, and then the local server."""
    from logkiln.remote.connection import Remote  # loads gRPC, which work on archives does without

    if not (address or token):
        await_local_server()
    return Server(Remote(address, token, ca=ca, allow_insecure=allow_insecure))


class Server(Reader, LiveLogs, Upkeep, Tokens, Links):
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
        manifest: StrPath | None = None,
        label_pattern: str | None = None,
        redact: Profile | str | None = None,
        secrets: Secrets = (),
        replace: bool = False,
        by_path: bool = False,
        wait: float | None = None,
        exclude: Iterable[StrPath] = (),
        on_error: OnError = stop,
        on_progress: OnProgress | None = None,
    ) -> Summary:
        """Store files, folders or a binary stream. `secrets` are masked here, so that they never travel.

        What is stored already is not sent again. If the server is away, it is tried for `wait` seconds.
        With `by_path`, only the files' paths are sent, and the server's workers read them.
        """
        from logkiln.storing.pushing import Pusher

        if by_path and secrets:
            raise InvalidError("known secrets are masked as files are sent, so they cannot be given in a push by path")
        masking, profile = Redaction(Profile.NONE, secrets), Profile(redact) if redact else None
        inputs = Inputs(masking, telling(on_error), on_progress)
        with Labelling(labels, time, manifest, label_pattern) as labelling:
            sources = inputs.find(paths, name, labelling, exclude)
            return Pusher(self._remote, inputs, masking, profile, replace, by_path).run(sources, wait)

    def _check_of_originals(self, masking: Redaction) -> Check:
        return partial(by_identity, self, self._remote, masking)
