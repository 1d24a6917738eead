"""The grep command: its flags, output and exit statuses are GNU grep's."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

import typer

from logkiln import Hits, Reader
from logkiln.cli.display import wants_colour
from logkiln.cli.options import Json, Limit, Selection, argument, flag, number, value
from logkiln.cli.terminal import on_terminal, out, visible, write_json
from logkiln.reading.searches import Search, grep_request
from logkiln_core.errors import InvalidError

_NAME, _NUMBER, _MARK, _MATCH = b"35", b"32", b"36", b"1;31"  # GNU grep's colours


class Colour(StrEnum):
    AUTO = "auto"
    ALWAYS = "always"
    NEVER = "never"


@dataclass
class Matching:
    regexp: Annotated[
        list[str] | None, value("--regexp", "-e", metavar="PATTERN", help="A pattern; repeat to match any of them.")
    ] = None
    fixed_strings: Annotated[bool, flag("--fixed-strings", "-F", help="Patterns are plain text.")] = False
    extended: Annotated[bool, flag("--extended-regexp", "-E", help="Patterns are RE2, as by default.")] = False
    ignore_case: Annotated[bool, flag("--ignore-case", "-i", help="Ignore case.")] = False
    word_regexp: Annotated[bool, flag("--word-regexp", "-w", help="Match whole words only.")] = False
    invert_match: Annotated[bool, flag("--invert-match", "-v", help="Select the lines that do not match.")] = False
    template: Annotated[
        str | None, value("--template", metavar="ID", help="Only lines of this template; no pattern is needed.")
    ] = None
    max_count: Annotated[int | None, number("--max-count", "-m", help="Stop after N lines of each log.")] = None
    limit: Limit = None

    def split(self, words: list[str]) -> tuple[list[str], list[str]]:
        """The patterns and the log names. As in grep, each line of a pattern is a pattern."""
        patterns, names = (self.regexp, words) if self.regexp else (words[:1], words[1:])
        if not patterns and not self.template:
            raise InvalidError("give a pattern, or --template ID")
        return [line for pattern in patterns for line in pattern.split("\n")], names

    def keywords(self) -> Search:
        return Search(
            fixed_strings=self.fixed_strings,
            ignore_case=self.ignore_case,
            word_regexp=self.word_regexp,
            invert_match=self.invert_match,
            template=self.template,
            max_count=self.max_count,
            limit=self.limit,
        )


@dataclass
class Showing:
    count: Annotated[bool, flag("--count", "-c", help="Print how many lines of each log are selected.")] = False
    with_matches: Annotated[bool, flag("--files-with-matches", "-l", help="Print the logs that match.")] = False
    without_match: Annotated[bool, flag("--files-without-match", "-L", help="Print the logs that do not.")] = False
    only_matching: Annotated[bool, flag("--only-matching", "-o", help="Print only the matching parts.")] = False
    quiet: Annotated[bool, flag("--quiet", "-q", help="Print nothing; stop at the first match.")] = False
    after: Annotated[int | None, number("--after-context", "-A", help="Print N lines after each match.")] = None
    before: Annotated[int | None, number("--before-context", "-B", help="Print N lines before each match.")] = None
    context: Annotated[int | None, number("--context", "-C", help="Print N lines before and after.")] = None
    line_number: Annotated[bool, flag("--line-number", "-n", help="Print line numbers, as by default.")] = False
    color: Annotated[Colour, typer.Option("--color", "--colour", help="When to colour matches.")] = Colour.AUTO
    json: Json = False

    def around(self) -> Search:
        return Search(
            before_context=self.context if self.before is None else self.before,
            after_context=self.context if self.after is None else self.after,
        )


class HitPrinter:
    def __init__(self, colour: bool, only_matching: bool, separate: bool) -> None:
        self.spans: Callable[[bytes], Iterable[tuple[int, int]]] = lambda _: ()
        self._colour = colour
        self._only_matching = only_matching
        self._separate = separate
        self._next: tuple[str, int] | None = None  # the line that would continue the last group

    def print_log(self, name: str, count: int | None) -> None:
        suffix = b"" if count is None else b"%s%d" % (self._paint(_MARK, b":"), count)
        out.write(self._paint(_NAME, _safe(name.encode())) + suffix + b"\n")

    def print_json(self, hits: Hits) -> None:
        for line, text in zip(hits.lines, hits.texts, strict=True):
            context = line in hits.context
            for part in self._matches(text, context) if self._only_matching else [text]:
                write_json({"name": hits.name, "line": line, "text": part, "context": context})

    def print_hits(self, hits: Hits) -> None:
        selected, context = (self._line_format(hits.name, mark) for mark in (b":", b"-"))
        rows = zip(hits.lines, hits.texts, strict=True)
        if self._colour or self._only_matching or self._separate or on_terminal:
            out.writelines(self._dressed(hits, rows, selected, context))
        else:
            out.write(b"".join(map(selected.__mod__, rows)))
        if on_terminal:
            out.flush()

    def _dressed(
        self, hits: Hits, rows: Iterable[tuple[int, bytes]], selected: bytes, context: bytes
    ) -> Iterator[bytes]:
        for line, text in rows:
            if self._separate and self._next not in (None, (hits.name, line)):
                yield self._paint(_MARK, b"--") + b"\n"
            self._next = hits.name, line + 1
            if self._only_matching:
                for match in self._matches(text, line in hits.context):
                    yield selected % (line, self._paint(_MATCH, _safe(match)))
            elif line in hits.context:
                yield context % (line, self._marked(text, ()))
            else:
                yield selected % (line, self._marked(text, self.spans(text)))

    def _line_format(self, name: str, mark: bytes) -> bytes:
        painted, mark = self._paint(_NAME, _safe(name.encode())), self._paint(_MARK, mark)
        return painted.replace(b"%", b"%%") + mark + self._paint(_NUMBER, b"%d") + mark + b"%s\n"

    def _matches(self, text: bytes, context: bool) -> list[bytes]:
        return [] if context else [text[start:end] for start, end in self.spans(text) if start < end]

    def _marked(self, text: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
        text = text.removesuffix(b"\r") if on_terminal else text
        parts, done = list[bytes](), 0
        for start, end in spans:
            parts += _safe(text[done:start]), self._paint(_MATCH, _safe(text[start:end]))
            done = end
        return b"".join([*parts, _safe(text[done:])])

    def _paint(self, code: bytes, text: bytes) -> bytes:
        return b"\x1b[%sm%s\x1b[m" % (code, text) if self._colour and text else text


def _safe(text: bytes) -> bytes:
    return visible(text).encode() if on_terminal else text


def grep(
    matching: Matching,
    showing: Showing,
    selection: Selection,
    words: Annotated[list[str] | None, argument("PATTERN [NAME]...")] = None,
) -> int:
    """Search logs, printing NAME:LINE:TEXT.

    PATTERN is an RE2 regular expression. Without a NAME, every log that the filters select is searched.
    The exit status is 0 if a line is selected, 1 if none is, and 2 on an error.

    \b
    Examples:
      logkiln grep -i 'error|fatal' -a logs.kiln
      logkiln grep -F 'No space left' -l --since 7d
      logkiln grep -C 2 Traceback nightly/412.log
    """
    patterns, names = matching.split(words or [])
    search: Search = {**matching.keywords(), **selection.filters(names)}
    colour = showing.color is Colour.ALWAYS or (showing.color is Colour.AUTO and wants_colour())
    printer = HitPrinter(colour, showing.only_matching, separate=set(showing.around().values()) != {None})
    with selection.open() as reader:
        if showing.quiet:
            found = any(reader.grep(patterns, **search | Search(limit=1)))
        elif showing.count or showing.with_matches or showing.without_match:
            found = _print_logs(reader, patterns, search, showing, printer)
        else:
            if (colour or showing.only_matching) and patterns and not matching.invert_match:
                printer.spans = _span_finder(patterns, search)
            found = _print_hits(reader.grep_batches(patterns, **search | showing.around()), showing, printer)
    return int(not found)


def _print_logs(reader: Reader, patterns: list[str], search: Search, showing: Showing, printer: HitPrinter) -> bool:
    names_only = showing.with_matches or showing.without_match
    found = False
    for name, count in reader.count(patterns, **search | (Search(max_count=1) if names_only else Search())):
        found = found or count > 0
        if names_only and (count > 0) == showing.without_match:
            continue
        if showing.json:
            write_json({"name": name} if names_only else {"name": name, "count": count})
        else:
            printer.print_log(name, None if names_only else count)
    return found


def _print_hits(batches: Iterable[Hits], showing: Showing, printer: HitPrinter) -> bool:
    found = False
    for hits in batches:
        found = True
        if showing.json:
            printer.print_json(hits)
        else:
            printer.print_hits(hits)
    return found


def _span_finder(patterns: list[str], search: Search) -> Callable[[bytes], Iterator[tuple[int, int]]]:
    from logkiln_core.query.patterns import Patterns

    return Patterns(grep_request(patterns, search)).spans
