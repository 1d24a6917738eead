"""The one way from a log's bytes to the text that may be stored."""

from collections.abc import Iterable, Iterator

from logkiln_core.encoding import to_text
from logkiln_core.names import check_labels, check_name
from logkiln_core.profiles import Profile
from logkiln_core.redaction import RULES_VERSION, Redactor
from logkiln_proto.v1 import logkiln_pb2 as pb


def redacted(log: pb.Log, chunks: Iterable[bytes], redactor: Redactor) -> Iterator[bytes]:
    """Check the log's name and labels, note its encoding and redaction in `log`, and return its text."""
    check_name(log.name)
    check_labels(log.labels)
    redactor.check_metadata(log.name, log.labels)
    log.encoding, text = to_text(chunks)
    log.profile = pb.Profile.ValueType(redactor.profile.rank)
    log.rules_version = 0 if redactor.profile is Profile.NONE else RULES_VERSION
    return redactor.redact(text)
