"""The one way from a log's bytes to the text that may be stored."""

from collections import Counter
from collections.abc import Iterable, Iterator

from logkiln_core.mixed import to_legible_text
from logkiln_core.names import check_labels, check_name
from logkiln_core.profiles import Profile
from logkiln_core.redaction import MARK, RULES_VERSION, Redactor
from logkiln_core.redaction.marks import LONGEST_MARK
from logkiln_core.redaction.patterns import uncached
from logkiln_proto.v1 import logkiln_pb2 as pb

_ANY_MARK = uncached(MARK.pattern)  # much quicker to say that there is none, and much slower to list many


def redacted(
    log: pb.Log, chunks: Iterable[bytes], redactor: Redactor, removed: Counter[str] | None = None
) -> Iterator[bytes]:
    """Check the log's name and labels, note its encoding and redaction in `log`, and return its text.

    Once that is read to its end, `removed` has gained the number of values of each kind that are gone from it.
    """
    check_name(log.name)
    check_labels(log.labels)
    redactor.check_metadata(log.name, log.labels)
    log.encoding, text = to_legible_text(chunks, redactor.profile)
    log.profile = pb.Profile.ValueType(redactor.profile.rank)
    log.rules_version = 0 if redactor.profile is Profile.NONE else RULES_VERSION
    return redactor.redact(text) if removed is None else _tallied(text, redactor, removed)


def _tallied(text: Iterable[bytes], redactor: Redactor, removed: Counter[str]) -> Iterator[bytes]:
    """Counts marks before and after. A Report would also find their lines, which takes Python for each mark."""
    before, after = Counter[str](), Counter[str]()
    yield from _counting(redactor.redact(_counting(text, before)), after)
    del before["known"]  # the client's masks are part of the same removal
    removed.update(after - before)


def _counting(chunks: Iterable[bytes], marks: Counter[str]) -> Iterator[bytes]:
    unfinished = b""
    for chunk in chunks:
        if _ANY_MARK.search(text := unfinished + chunk):
            for (secret, identity), count in Counter(MARK.findall(text)).items():
                marks[(secret or identity).decode()] += count
        _, bracket, rest = text[-LONGEST_MARK:].rpartition(b"[")
        unfinished = bracket + rest if bracket and b"]" not in rest else b""
        yield chunk
