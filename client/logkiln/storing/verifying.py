"""Proving that the originals in a folder are stored, before anyone deletes them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from io import BytesIO
from itertools import pairwise, zip_longest
from typing import TYPE_CHECKING, Literal, NamedTuple

from logkiln.outputs import StrPath
from logkiln.redaction import Redaction
from logkiln.storing.comparing import batches, compare
from logkiln.storing.inputs import Inputs, Paths, Source
from logkiln.values import OnProgress
from logkiln_core.errors import DamagedError, DeniedError, InvalidError, KilnError
from logkiln_core.mixed import to_legible_text
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb

if TYPE_CHECKING:
    from logkiln.reading.reader import Backend, Reader

Fault = Literal["missing", "different", "damaged", "unreadable"]
_NO_LOG = "no log has this name"


class Problem(NamedTuple):
    """Why an original must not be deleted."""

    name: str
    fault: Fault
    reason: str


@dataclass
class Proof:
    """The originals that are stored and their bytes, what redaction removed from them, and how many others failed."""

    logs: int = 0
    size: int = 0
    redacted_logs: int = 0
    removed_bytes: int = 0
    redactions: Counter[str] = field(default_factory=Counter)  # by kind
    logs_by_kind: Counter[str] = field(default_factory=Counter)  # that lost a value of that kind
    faults: Counter[Fault] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)  # those that no `on_problem` was told of

    @property
    def holds(self) -> bool:
        return not self.faults


class Loss(NamedTuple):
    """What redaction removed from one log that is otherwise stored."""

    values: Counter[str]
    size: int


Finding = Loss | Problem
Findings = Iterator[tuple[Source, Finding]]
Check = Callable[[list[Source]], Findings]
OnProblem = Callable[[Problem], object]


def prove(
    check: Check,
    paths: Paths,
    glob: str | None,
    masking: Redaction,
    exclude: Iterable[StrPath],
    on_problem: OnProblem | None,
    on_progress: OnProgress | None,
) -> Proof:
    proof = Proof()

    def note(problem: Problem) -> None:
        proof.faults[problem.fault] += 1
        (on_problem or proof.problems.append)(problem._replace(name=masking.mask(problem.name)))

    inputs = Inputs(masking, lambda place, error: note(Problem(place, "unreadable", str(error))), on_progress)
    sources = inputs.find(paths, exclude=exclude)
    for batch in batches(source for source in sources if glob is None or fnmatchcase(source.name, glob)):
        for source, finding in check(batch):
            inputs.passed(source)
            if isinstance(finding, Problem):
                note(finding)
            else:
                proof.logs += 1
                proof.size += source.bytes_read
                proof.redacted_logs += bool(finding.values)
                proof.removed_bytes += finding.size
                proof.redactions += finding.values
                proof.logs_by_kind.update(finding.values.keys())
    if proof.holds and not proof.logs:
        raise InvalidError("there are no originals to verify")  # a wrong folder must not pass
    return proof


def by_identity(reader: "Reader", server: "Backend", masking: Redaction, batch: list[Source]) -> Findings:
    """A server knows the digest of what it was sent, and a checksum of what it made of that."""
    answers = compare(server, masking, batch)
    # By the stored name, which a purge may have masked.
    same = [found.log.name for _, found in answers if isinstance(found, pb.Comparison) and found.HasField("log")]
    damaged = reader.verify(names=same).damaged if same else {}
    for source, found in answers:
        if isinstance(found, KilnError):
            yield source, Problem(source.name, "unreadable", str(found))
        elif found.verdict == pb.Comparison.VERDICT_ABSENT:
            yield source, Problem(source.name, "missing", _NO_LOG)
        elif found.verdict == pb.Comparison.VERDICT_DIFFERENT:
            yield source, Problem(source.name, "different", found.reason.partition(";")[0])
        elif not found.HasField("log"):
            raise DeniedError("verifying against originals needs an admin token")
        elif found.log.name in damaged:
            yield source, Problem(source.name, "damaged", damaged[found.log.name])
        else:
            values = Counter(dict(found.redactions))
            kept = found.log.size - _bytes_of_marks(values) * (2 if found.log.encoding else 1)
            yield source, Loss(values, max(source.bytes_read - kept, 0) if values else 0)


def by_text(reader: "Reader") -> Check:
    """An archive holds no digest of an original, so its text is laid beside the original's."""
    stored = set[str]()
    absence: tuple[Fault, str] = "missing", _NO_LOG
    try:
        stored.update(log.name for log in reader.ls())
    except DamagedError as error:
        absence = "damaged", str(error)

    def check(batch: list[Source]) -> Findings:
        names = [source.name for source in batch if source.name in stored]
        damaged = reader.verify(names=names).damaged if names else {}
        sound = {}
        for source in batch:
            if source.name not in stored:
                yield source, Problem(source.name, *absence)
            elif source.name in damaged:
                yield source, Problem(source.name, "damaged", damaged[source.name])
            else:
                sound[source.name] = source
        for log, chunks in reader.contents(names=list(sound)) if sound else ():
            source = sound.pop(log.name)
            try:
                yield source, _compare_texts(source, chunks, log.profile)
            except InvalidError as error:
                yield source, Problem(source.name, "unreadable", str(error))
        yield from ((source, Problem(name, *absence)) for name, source in sound.items())

    return check


def _bytes_of_marks(values: Counter[str]) -> int:
    if not values:
        return 0
    from logkiln_core.redaction.marks import Marker

    marker = Marker(b"")
    return sum(count * len(marker(kind, b"")) for kind, count in values.items())


def _compare_texts(source: Source, stored: Iterable[bytes], profile: Profile) -> Finding:
    """Redaction keeps every line ending, so the lines pair up."""
    from logkiln_core.redaction import MARK

    encoding, original = to_legible_text(source.chunks(), Profile.NONE)
    stored_encoding, text = to_legible_text(stored, Profile.NONE)
    if encoding != stored_encoding:
        return Problem(source.name, "different", "the stored log has another encoding")
    values, size = Counter[str](), 0
    for number, (before, after) in enumerate(zip_longest(_lines(original), _lines(text), fillvalue=b""), 1):
        if before != after:
            marks = list(MARK.finditer(after))
            if profile is Profile.NONE:
                marks = [mark for mark in marks if mark["secret"] == b"known"]
            if (hidden := _hidden(before, after, marks)) is None:
                return Problem(source.name, "different", f"line {number} differs")
            for mark, value in zip(marks, hidden, strict=True):
                if value != mark[0]:
                    values[(mark["secret"] or mark["identity"]).decode()] += 1
                    size += len(value)
    return Loss(values, size * (2 if encoding else 1))


def _hidden(before: bytes, after: bytes, marks: list[re.Match[bytes]]) -> list[bytes] | None:
    """What each mark stands for, or None if the lines differ elsewhere too."""
    if not marks or before.endswith(b"\n") != after.endswith(b"\n"):
        return None
    head, tail = after[: marks[0].start()], after[marks[-1].end() :]
    if not (before.startswith(head) and before.endswith(tail)):
        return None
    values, at, end = [], len(head), len(before) - len(tail)
    for mark, following in pairwise(marks):
        between = after[mark.end() : following.start()]
        if (found := before.find(between, at + 1, end)) < 0:
            return None
        values.append(before[at:found])
        at = found + len(between)
    return [*values, before[at:end]] if at < end else None


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    unfinished: list[bytes] = []
    for chunk in chunks:
        if end := chunk.rfind(b"\n") + 1:
            yield from BytesIO(b"".join([*unfinished, chunk[:end]]))
            unfinished.clear()
        unfinished.append(chunk[end:])
    yield from BytesIO(b"".join(unfinished))
