"""What grep's patterns match. A byte that is not valid UTF-8 counts as one character."""

import re
from collections.abc import Iterator
from functools import cached_property
from string import digits
from typing import Any

import re2

from logkiln_core import limits
from logkiln_core.errors import InvalidError, LimitError
from logkiln_core.query import syntax
from logkiln_proto.v1 import logkiln_pb2 as pb

_NOT_WORD = r"[^\pL\pN_]"
_INVALID = re.compile("[\udc80-\udcff]")


def compile_regex(pattern: str, ignore_case: bool = False) -> Any:
    """RE2 over bytes. Nothing but `\\C` matches a newline."""
    options = re2.Options()
    options.log_errors, options.never_nl, options.never_capture = False, True, True
    options.case_sensitive, options.max_mem = not ignore_case, limits.PATTERN_MEMORY_BYTES
    try:
        return re2.compile(pattern.encode(), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")[:200]
        raise InvalidError(f"RE2 cannot take the pattern: {reason}") from None


def legible(text: bytes) -> bytes:
    """The text with a control character in the place of each byte that RE2 would never match."""
    try:
        text.decode()
    except UnicodeDecodeError:
        return _INVALID.sub("\x1a", text.decode(errors="surrogateescape")).encode()
    return text


class Patterns:
    def __init__(self, request: pb.GrepRequest) -> None:
        patterns = list(request.patterns)
        if sum(map(len, patterns)) > limits.PATTERN_BYTES:
            raise LimitError(f"patterns can have at most {limits.PATTERN_BYTES} characters")
        if request.fixed_strings:
            patterns = [syntax.quote(text) for text in sorted(patterns, key=len, reverse=True)]
        for pattern in patterns:
            compile_regex(pattern)
        each = list(map(syntax.tokens_of, patterns))
        tokens = [token for own in each for token in ["|", "(?:", *own, ")"]][1:]
        texts = [] if request.ignore_case or request.word_regexp else list(map(syntax.literal, each))
        # Where the patterns are short, plain text, searching for it gives the same answer sooner.
        self.literals = frozenset(texts if all(0 < len(text) <= syntax.LONGEST_WORD for text in texts) else ())
        self.ignores_case = request.ignore_case or syntax.folds_case(tokens)
        try:
            self.clauses = syntax.required(tokens)
        except RecursionError:
            raise LimitError("the pattern's groups are nested too deeply") from None
        self._atoms = syntax.atoms(tokens)
        self._core = syntax.by_line(tokens)
        self._edges = (f"(?:(?m:^)|{_NOT_WORD})", f"(?:{_NOT_WORD}|(?m:$))") if request.word_regexp else ("", "")
        self._ignore_case = request.ignore_case
        # A call into RE2 costs as much as scanning a kilobyte, so one match takes in all consecutive matching lines.
        one = f"(?:{self._core})".join(self._edges)
        self._runs = compile_regex(rf"{one}(?:.*(?m:$)\C.*{one})*", request.ignore_case)

    @cached_property
    def tells_digits_apart(self) -> bool:
        """If not, lines that differ only in which digits they have match alike."""
        tests = (compile_regex(atom).fullmatch for atom in self._atoms)
        return any(len({bool(test(digit.encode())) for digit in digits}) > 1 for test in tests)

    def runs(self, lines: bytes) -> Iterator[tuple[int, int]]:
        """A place in the first and in the last line of each run of matching lines. Every line ends in a newline."""
        at, last = 0, len(lines) - 1
        search = self._runs.search
        while at <= last and (match := search(lines, at, last)):
            yield (span := match.span())
            at = lines.index(b"\n", span[1]) + 1

    def spans(self, record: bytes) -> Iterator[tuple[int, int]]:
        """Each match in one record."""
        at, text = 0, legible(record)
        while at <= len(text) and (match := self._single.search(text, at)):
            start, end = match.span(match.re.groupindex[b"match"])
            yield start, end
            at = max(end, start + 1)

    @cached_property
    def _single(self) -> Any:
        return compile_regex(f"(?P<match>{self._core})".join(self._edges), self._ignore_case)
