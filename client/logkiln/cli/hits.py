"""How grep's findings are printed."""

from collections.abc import Callable, Iterable, Iterator

from logkiln import Hits
from logkiln.cli.terminal import on_terminal, out, visible, write_json

_NAME, _NUMBER, _MARK, _MATCH = b"35", b"32", b"36", b"1;31"  # GNU grep's colours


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
