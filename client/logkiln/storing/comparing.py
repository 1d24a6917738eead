"""Asking a server which inputs it has, without sending them."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING

from logkiln.redaction import Redaction, requested
from logkiln.storing.inputs import Source
from logkiln.threads import ahead
from logkiln_core.errors import KilnError
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb

if TYPE_CHECKING:
    from logkiln.reading.reader import Backend

_BATCH_LOGS = 2000  # with the longest names, half of what a message can hold

Answer = pb.Comparison | KilnError


def batches(sources: Iterable[Source]) -> Iterator[list[Source]]:
    sources = iter(sources)
    while batch := list(islice(sources, _BATCH_LOGS)):
        yield batch


def compare(
    server: "Backend", masking: Redaction, batch: list[Source], profile: Profile | None = None
) -> list[tuple[Source, Answer]]:
    """Only an input whose name is taken is read. An error is why it could not be."""

    def ask(digests: dict[str, bytes]) -> dict[str, pb.Comparison]:
        request = pb.CompareRequest(redact=requested(profile))
        for name, digest in digests.items():
            request.logs.add(name=name, sha256=digest)
        responses = server.query("Compare", request) if digests else ()
        return dict(zip(digests, [found for response in responses for found in response.logs], strict=True))

    answers: dict[str, Answer] = {}
    for source in batch:
        try:
            masking.check_metadata(source.name, source.labels)  # a known secret must not travel in a name either
        except KilnError as error:
            answers[source.name] = error
    by_name = ask({source.name: b"" for source in batch if source.name not in answers})
    taken = [s for s in batch if s.name in by_name and by_name[s.name].verdict == pb.Comparison.VERDICT_TAKEN]
    digests = {}
    for source, digest in zip(taken, ahead(partial(_digest, masking), taken, attrgetter("likely_size")), strict=True):
        if isinstance(digest, KilnError):
            answers[source.name] = digest
        else:
            digests[source.name] = digest
    answers = by_name | answers | ask(digests)
    return [(source, answers[source.name]) for source in batch]


def _digest(masking: Redaction, source: Source) -> bytes | KilnError:
    import hashlib  # slow to load, and most commands do without

    digest = hashlib.sha256()
    try:
        for chunk in masking.apply(source.chunks()):
            digest.update(chunk)
    except KilnError as error:
        return error
    return digest.digest()
