"""The rules of one profile and one site, compiled, and what they find in a record."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from logkiln_core.profiles import Profile
from logkiln_core.redaction.marks import IDENTITY_KINDS, MARK
from logkiln_core.redaction.patterns import compiled, holds, is_all, which_of
from logkiln_core.redaction.rules import identity_rules, secret_rules
from logkiln_core.redaction.rules.rule import BLANK, Candidate, Rule
from logkiln_core.redaction.rules.sweeps import sweeps
from logkiln_core.redaction.rules.values import read_value
from logkiln_core.redaction.sequels import SEQUEL_CUES, may_lead_on
from logkiln_core.redaction.settings import Settings
from logkiln_core.redaction.spellings import from_base64
from logkiln_core.redaction.view import Span

_STRETCH = 4096  # most stretches of a log hold no cue, and cost one call
_FEW_LINES = 8
_CONTEXT = 160  # bytes on either side of a candidate that its rule may consult
_CACHED_RECORDS = 50_000
_OPENING_CHOICE = re.compile(r"\(\?:([^()\[]*)\)(?![?*+{])")


class Rulebook:
    """The owners of cues are numbered: the rules, then the sequels as one, then the sweeps."""

    def __init__(self, profile: Profile, settings: Settings) -> None:
        rules = [Rule(custom.kind, custom.pattern, custom.pattern, verbatim=True) for custom in settings.rules]
        rules += [*secret_rules(), *identity_rules(settings)]
        # Secrets go first, and are blanked: `password@host` is then no e-mail address.
        self.rules = [rule for rule in rules if rule.kind not in IDENTITY_KINDS]
        self._secret_rules = len(self.rules)
        if profile is not Profile.SECRETS:
            self.rules += [rule for rule in rules if rule.kind in IDENTITY_KINDS]
        self.sweeps = sweeps(profile, settings)
        owners = defaultdict(list)
        cues = [[f"(?m){rule.cues}"] if rule.verbatim else _split(rule.cues) for rule in self.rules]
        for owner, group in enumerate([*cues, _split(SEQUEL_CUES), *(_split(sweep.cues) for sweep in self.sweeps)]):
            for cue in group:
                owners[cue].append(owner)
        self._cues, self._owners = which_of(owners), list(owners.values())
        self._rule_cues = {cue for cue, (first, *_) in enumerate(self._owners) if first <= len(self.rules)}
        first_sweep = len(self.rules) + 1
        self._sweeps_of = [[n - first_sweep for n in owners if n >= first_sweep] for owners in self._owners]
        self._allow_values = {value.encode() for value in settings.allow_values}
        self._allow_patterns = settings.allow_patterns
        self._allow_users = {user.encode().lower() for user in settings.allow_users}
        self._allow_hosts = tuple(f".{host}".encode() for host in settings.allow_hosts)
        self._cache: dict[bytes, tuple[list[Span], bool]] = {}

    def survey(self, text: bytes) -> tuple[list[tuple[int, int]], dict[int, list[bytes]]]:
        """The stretches of a text that hold a rule's cue, and for each sweep those that hold one of its own."""
        cued, swept = [], defaultdict(list)
        match, padded, start = self._cues, b"\n%s\n" % text, 0
        while start < len(text):
            stop = reach = text.find(b"\n", start + _STRETCH, start + 4 * _STRETCH) + 1
            if not stop:  # within a long line, stretches overlap
                stop, reach = start + 4 * _STRETCH, start + 5 * _STRETCH
            if cues := match(stretch := padded[start : reach + 1]):
                if not self._rule_cues.isdisjoint(cues):
                    cued.append((start, reach))
                for cue in cues:
                    for sweep in self._sweeps_of[cue]:
                        swept[sweep].append(stretch)
            start = stop
        return cued, swept

    def cued_lines(self, text: bytes, stretches: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        """Narrows each stretch down to a few lines, and those to one."""
        match, irrelevant = self._cues, self._rule_cues.isdisjoint
        for start, stop in stretches:
            lines = text[start:stop].splitlines(keepends=True)
            for at in range(0, len(lines), _FEW_LINES):
                few = b"".join(lines[at : at + _FEW_LINES])
                if not (cues := match(b"\n%s\n" % few)) or irrelevant(cues):
                    start += len(few)
                    continue
                for line in lines[at : at + _FEW_LINES]:
                    if (cues := match(b"\n%s\n" % line)) and not irrelevant(cues):
                        yield start, start + len(line)
                    start += len(line)

    def examine(self, record: bytes) -> tuple[list[Span], bool]:
        """What the rules find in a record, and whether it may lead into the next."""
        key = hashlib.blake2s(record).digest()  # the cache outlives a log, so it holds no text
        if (result := self._cache.get(key)) is None:
            if len(self._cache) >= _CACHED_RECORDS:
                self._cache.clear()
            result = self._examine(record)
            if len(result[0]) <= 8:
                self._cache[key] = result
        return result

    def allows(self, kind: str, value: bytes) -> bool:
        return (
            value in self._allow_values
            or (kind == "user" and value.lower() in self._allow_users)
            or (kind == "host" and (b"." + value.lower()).endswith(self._allow_hosts))
            or any(is_all(pattern, value) for pattern in self._allow_patterns)
        )

    def _cued(self, text: bytes) -> set[int]:
        return {owner for cue in self._cues(b"\n%s\n" % text) or () for owner in self._owners[cue]}

    def _examine(self, record: bytes) -> tuple[list[Span], bool]:
        record = MARK.sub(lambda mark: BLANK * len(mark[0]), record)
        hits = sorted(self._cued(record))
        spans = [span for hit in hits if hit < self._secret_rules for span in self._apply(self.rules[hit], record)]
        if spans:
            blanked = bytearray(record)
            for start, end, _ in spans:
                blanked[start:end] = BLANK * (end - start)
            record = bytes(blanked)
        for hit in hits:
            if self._secret_rules <= hit < len(self.rules):
                spans += self._apply(self.rules[hit], record)
        return spans, len(self.rules) in hits and may_lead_on(record)

    def _apply(self, rule: Rule, record: bytes) -> Iterator[Span]:
        done = 0
        for start, end, name, quoted in _candidates(rule, record):
            value = record[start:end]
            if end <= done or not value.strip(BLANK):
                continue
            before, after = record[max(0, start - _CONTEXT) : start], record[end : end + _CONTEXT]
            verdict = rule.accept(Candidate(value, before, after, name, quoted))
            if verdict and rule.encoded:
                verdict = self._holds_secret(from_base64(value))
            kind = verdict if isinstance(verdict, str) else rule.kind
            if verdict and not self.allows(kind, value):
                done = end
                yield start, end, kind

    def _holds_secret(self, text: bytes) -> bool:
        spans = (span for line in text.splitlines() for span in self._examine(line)[0])
        return any(kind not in IDENTITY_KINDS for _, _, kind in spans)


@lru_cache(maxsize=16)
def rulebook(profile: Profile, settings: Settings) -> Rulebook:
    return Rulebook(profile, settings)


def _split(cues: str) -> list[str]:
    """A cue that opens with a choice becomes several, since RE2 merges only the literal beginnings of patterns."""
    split: list[str] = []
    for cue in cues.split():
        choice = _OPENING_CHOICE.match(cue)
        split += [word + cue[choice.end() :] for word in choice[1].split("|")] if choice else [cue]
    return [f"(?i){cue}" for cue in split]


def _candidates(rule: Rule, record: bytes) -> Iterator[tuple[int, int, bytes, bool]]:
    if not holds(rule.pattern, record):
        return
    pattern = compiled(rule.pattern)
    named = 0 if rule.verbatim else int("(?P<name>" in rule.pattern)  # it is always the first group
    groups = range(1 + named, pattern.groups + 1)
    for found in pattern.finditer(record):
        name = found[1] if named else b""
        spans = [span for group in groups if (span := found.span(group))[0] >= 0]
        if rule.verbatim:
            yield *_whole_characters(record, *(spans[0] if spans else found.span())), name, False
        elif groups:
            yield from ((start, end, name, False) for start, end in spans)
        else:
            start, end, quoted = read_value(record, found.start(), found.end())
            yield start, end, name, quoted


def _whole_characters(record: bytes, start: int, end: int) -> tuple[int, int]:
    """A site's pattern sees bytes, and may stop inside a UTF-8 character."""
    while 0 < start < end and record[start] & 0xC0 == 0x80:
        start -= 1
    while start < end < len(record) and record[end] & 0xC0 == 0x80:
        end += 1
    return start, end
