"""Log text as HTML. This is the only place where it becomes markup, and all of it is escaped here."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from html import escape
from itertools import islice

from markupsafe import Markup

from logkiln_core.redaction import MARK
from logkiln_server import limits
from logkiln_server.web.terminal import Shown, Span, Terminal

Finder = Callable[[bytes], Iterable[tuple[int, int]]]

_MATCH = "match"
_STAMP = re.compile(rb"(?:\xef\xbb\xbf)?\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]?(?= |$)")
# Control characters, and those that would show text in another order than it has.
_UNSEEN = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


def line(record: bytes | str, find: Finder | None = None) -> Markup:
    """One record on its own, with what `find` finds in it highlighted."""
    record = record.encode() if isinstance(record, str) else record
    first = (lambda text: next((start for start, _ in find(text)), None)) if find else None
    shown = Terminal().show(record, first)
    matches = islice(find(shown.text), limits.MARKED_MATCHES) if find else ()
    return marked_up(shown, [Span(start, end, _MATCH) for start, end in matches]) + "…" * shown.is_cut


def template(text: str) -> Markup:
    """With its parameters set off, and numbered by the style sheet."""
    shown = Terminal().show(text.encode())
    return marked_up(shown, [Span(*slot.span(), "slot") for slot in re.finditer(rb"<\*>", shown.text)])


def marked_up(shown: Shown, more: Iterable[Span] = ()) -> Markup:
    text, spans = shown.text, [*shown.spans, *more]
    spans += (Span(*mark.span(), "secret" if mark["secret"] else "pseudonym") for mark in MARK.finditer(text))
    if stamp := _STAMP.match(text):
        spans.append(Span(*stamp.span(), "stamp"))
    edges = sorted(edge for start, end, style in spans for edge in ((start, 1, style), (end, -1, style)))
    parts, done, styles = [], 0, Counter[str]()
    for place, change, style in [*edges, (len(text), 0, "")]:
        if place > done:
            parts.append(_piece(text[done:place], list(+styles)))
        styles[style] += change
        done = place
    return Markup("".join(parts))


def _piece(text: bytes, styles: list[str]) -> str:
    safe = escape(_UNSEEN.sub("·", text.decode(errors="replace")))
    tag = "mark" if _MATCH in styles else "span"
    return f'<{tag} class="{" ".join(styles)}">{safe}</{tag}>' if styles else safe
