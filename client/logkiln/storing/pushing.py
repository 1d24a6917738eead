"""Pushing any number of inputs: skips what is stored, reads ahead, and outlasts a server that is briefly away."""

import hashlib
import logging
import os
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import attrgetter
from pathlib import Path

from logkiln.redaction import Redaction
from logkiln.remote.connection import Remote
from logkiln.storing.comparing import batches, compare
from logkiln.storing.inputs import Inputs, Source
from logkiln.storing.uploading import Upload, push
from logkiln.threads import ahead
from logkiln.values import Summary
from logkiln_core.errors import ExistsError, KilnError, UnavailableError
from logkiln_core.limits import CHUNK_BYTES
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb

# A server that has answered is likely to be restarting. With one that never has, the address is likely to be wrong.
_RETURN_SECONDS, _FIRST_CONTACT_SECONDS = 120, 2
_RETRY_SECONDS = 0.25
_AHEAD_BYTES = 2 * CHUNK_BYTES  # of each input; the rest is read as it is sent

_logger = logging.getLogger("logkiln")


class Pusher:
    def __init__(
        self,
        remote: Remote,
        inputs: Inputs,
        masking: Redaction,
        profile: Profile | None,
        replace: bool,
        by_path: bool,
    ) -> None:
        self._remote, self._inputs, self._masking = remote, inputs, masking
        self._profile, self._replace, self._by_path = profile, replace, by_path
        self._open: dict[str, Source] = {}  # by name, the inputs that were taken up and have no outcome yet
        self._has_answered = self._has_read_a_stream = False
        self._away_since: float | None = None
        self._logs = self._size = self._unchanged = 0

    def run(self, sources: Iterator[Source], wait: float | None) -> Summary:
        for upload, outcome in self._persist(sources, wait):
            self._conclude(self._open[upload.name], outcome)
        return Summary(self._logs, self._size, unchanged=self._unchanged)

    def _persist(self, sources: Iterator[Source], wait: float | None) -> Iterator[tuple[Upload, KilnError | bool]]:
        """A new call begins with what the last left open. Whatever of that was stored is not sent again."""
        while True:
            try:
                yield from push(self._remote, self._uploads(chain([*self._open.values()], sources)), self._profile)
                return
            except UnavailableError:
                patience = (_RETURN_SECONDS if self._has_answered else _FIRST_CONTACT_SECONDS) if wait is None else wait
                now = time.monotonic()
                away = 0 if self._away_since is None else now - self._away_since
                if away >= patience or self._has_read_a_stream:
                    raise
                if self._away_since is None:
                    self._away_since = now
                    if patience > _FIRST_CONTACT_SECONDS:
                        _logger.warning("the server is away; trying again for %g s", patience)
                time.sleep(_RETRY_SECONDS)

    def _uploads(self, sources: Iterator[Source]) -> Iterator[Upload]:
        self._has_answered = True  # this runs only once the call is accepted
        for batch in batches(sources):
            self._open.update((source.name, source) for source in batch)
            files = [source for source in batch if source.is_regular]
            if self._by_path:
                yield from map(self._named, self._wanted(files))
            else:
                for source, upload in ahead(self._read_ahead, self._wanted(files), attrgetter("likely_size")):
                    yield upload._replace(chunks=self._inputs.tracked(source, upload.chunks))
            for source in self._permitted(source for source in batch if not source.is_regular):
                self._has_read_a_stream = True  # which cannot be read again
                yield self._upload(source, self._masking.apply(self._inputs.tracked(source, source.chunks())))

    def _wanted(self, files: list[Source]) -> list[Source]:
        if self._replace:
            return self._permitted(files)
        wanted = []
        for source, found in compare(self._remote, self._masking, files, self._profile):
            if isinstance(found, KilnError):
                self._conclude(source, found)
            elif found.verdict == pb.Comparison.VERDICT_ABSENT:
                wanted.append(source)
            else:
                self._conclude(
                    source, False if found.verdict == pb.Comparison.VERDICT_SAME else ExistsError(found.reason)
                )
        return wanted

    def _permitted(self, sources: Iterable[Source]) -> list[Source]:
        permitted = []
        for source in sources:
            try:
                self._masking.check_metadata(source.name, source.labels)
            except KilnError as error:
                self._conclude(source, error)
            else:
                permitted.append(source)
        return permitted

    def _read_ahead(self, source: Source) -> tuple[Source, Upload]:
        chunks, head, size = self._masking.apply(source.chunks()), [], 0
        try:
            for chunk in chunks:
                head.append(chunk)
                if (size := size + len(chunk)) > _AHEAD_BYTES:
                    return source, self._upload(source, chain(iter(head), chunks))
        except KilnError as error:
            return source, self._upload(source, _failing(error))
        content = b"".join(head)  # given as an iterator, which lets go of it long before the receipt comes
        return source, self._upload(source, iter([content]))._replace(sha256=hashlib.sha256(content).digest())

    def _named(self, source: Source) -> Upload:
        source.bytes_read = source.file_size
        file = pb.PushStep.File(path=os.fsencode(Path(source.place).absolute()), size=source.file_size)
        return self._upload(source, iter(()))._replace(file=file)

    def _upload(self, source: Source, chunks: Iterator[bytes]) -> Upload:
        least_size = 0 if source.suffix else source.file_size
        return Upload(source.name, chunks, source.labels, source.time, self._replace, least_size)

    def _conclude(self, source: Source, outcome: KilnError | bool) -> None:
        del self._open[source.name]
        self._inputs.passed(source)
        if isinstance(outcome, KilnError):
            self._inputs.report(source.place, outcome)
            return
        self._away_since = None
        if outcome:
            self._logs += 1
            self._size += source.bytes_read
        else:
            self._unchanged += 1


def _failing(error: KilnError) -> Iterator[bytes]:
    yield from ()
    raise error
