"""What one record makes of the next: the lines of a private key, a value below its name, a wrapped token."""

import re
from collections.abc import Callable
from functools import partial

from logkiln_core.redaction.marks import IDENTITY_KINDS
from logkiln_core.redaction.patterns import compiled, holds, is_all
from logkiln_core.redaction.rules.keys import KEY_END, KEY_HEADER
from logkiln_core.redaction.rules.providers import CUT_SHORT, CUT_SHORT_CUES
from logkiln_core.redaction.rules.rule import each
from logkiln_core.redaction.rules.words import CREDENTIAL, CREDENTIALS, is_hex, is_password_like, looks_random
from logkiln_core.redaction.view import Span, record_start

Examine = Callable[[bytes], tuple[list[Span], bool]]
# Takes a record and a glimpse of what follows; gives its finds, and the sequel for the next record.
Sequel = Callable[[bytes, bytes], tuple[list[Span], "Sequel | None"]]

_ANNOUNCES = rf"(?i){CREDENTIAL}(?:[^\r\n]*(?:[:=]|=>)|[\w\"']*[>,]|\w*</\w+>|\w*[\"']?: *[|>][+-]?) *$"
_NAMES = rf"(?i)(?:name|key)\\?[\"']? *[:=] *\\?[\"']?[\w./-]*(?:{CREDENTIAL}|_key|_pass)[\w.-]*\\?[\"']?,? *$"
_PRINTS = rf"(?i)\b(?:cat|printenv|echo|print-\w+|get-\w+|auth)[ -][^\r\n]*{CREDENTIAL}[\w.\"}}]* *$"
_ASKS = r"(?:[$+>#] |Run )(?:whoami|id -un|hostname(?: -[fs])?|uname -n) *$"
_CONTINUES = rf"(?i)(?:{CREDENTIAL}|\blogin |\bcurl |\bmysql |\bsshpass )[^\r\n]*[\\`^] *$"
_OPENS = "|".join(
    f"(?:{pattern})"
    for pattern in (_ANNOUNCES, _NAMES, _PRINTS, _ASKS, _CONTINUES, KEY_END, "Private-Lines: ", f"{CUT_SHORT}$")
)
SEQUEL_CUES = (
    each(CREDENTIALS, r"s?(?:[^\w/-]|_)")
    + r" _key\W _pass\W whoami id\s-un hostname\s uname\s-n \Wlogin\s curl\s mysql\s sshpass\s"
    rf" private\Wkey private-lines: {CUT_SHORT_CUES}"
)

_KEY_LINE = r"""(?:^|[\s"'>|:\]])([A-Za-z0-9+/]+={0,2}|=[A-Za-z0-9+/]{4})(?:\\+[rn]|[\s"',+\\])*$"""
_LONE_VALUE = r"""\s*(?:- |string\(\d+\) )?(?:["'][^"']+["'],?|[^\s"']*[^\s"':=])\s*"""
_VALUE_FIELD = r"""(?i)^\s*(?:\\?["']?\w*value\\?["']? *[:=]|<(?:string|value)>)"""
_FULL_KEY_LINE = 40
_PATIENCE = 4  # lines of other output that may come between those of a key
_LONGEST_LEAD = 512
_LONGEST_WRAPPED = 8192
_WRAPPED_REST = re.compile(rb"\s*([\w+/~-][\w+/.~-]*={0,2})(?![^\s\"',;)\]}\\&@<])")


def may_lead_on(record: bytes) -> bool:
    return holds(_OPENS, record[-_LONGEST_LEAD:])


def sequel_to(record: bytes, spans: list[Span], examine: Examine) -> Sequel | None:
    tail = record[-_LONGEST_LEAD:].rstrip()
    secrets = [span for span in spans if span[2] not in IDENTITY_KINDS]
    if any(kind == "private-key" for _, _, kind in secrets) or tail[:-1].rstrip(b"0123456789").endswith(b"-Lines: "):
        return None if holds(KEY_END, tail) or b"Public-" in tail else partial(_key, _PATIENCE, 0)
    if holds(_CONTINUES, tail) and tail[-2:-1] == b" ":
        return partial(_continued, examine, tail[:-1])
    for start, end, kind in secrets:
        if record[end:].strip() in (b"", b"\\"):
            return partial(_wrapped, record[start:end], kind, len(record))
    if cut := compiled(rf"{CUT_SHORT}$").search(tail):
        return partial(_joined, examine, cut[0], _is_anything)
    if holds(_NAMES, tail) or holds(r"</\w+>$", tail):
        return partial(_joined, examine, tail + b" ", partial(holds, _VALUE_FIELD))
    if holds(_ASKS, tail):
        field = b"HOSTNAME=" if b"name" in tail[-12:] else b"USER="
        return partial(_joined, examine, field, partial(is_all, r"[\w.\\-]+\s*"))
    if block := compiled(r"^(.*: *)[|>][+-]?$").search(tail):
        return partial(_joined, examine, block[1] + b" ", partial(is_all, r"\s+[^:]*"))
    if holds(_PRINTS, tail):
        return partial(_joined, examine, b"secret: ", _is_lone_value)
    if holds(_ANNOUNCES, tail):
        return partial(_joined, examine, tail + b" " * (not tail.endswith(b">")), _is_lone_value)
    return None


def key_lines_before(text: bytes, start: int, record: bytes) -> list[Span]:
    """A log that has lost its head may show the end of a key without its beginning."""
    spans: list[Span] = []
    if closing := compiled(KEY_END).search(record):
        end = record_start(text, start, max(0, start - 256))
        while end > 0 and len(spans) < 256:
            begin = record_start(text, max(0, end - 2), max(0, end - 256))
            line = compiled(_KEY_LINE).search(text[begin:end])
            if not line or not (_is_key_line(line[1]) or not spans):
                break
            spans.append((begin + line.start(1), begin + line.end(1), "private-key"))
            end = begin
        if len(spans) > 1:
            return [*spans, (start + closing.start(), start + closing.end(), "private-key")]
    return []


def _key(patience: int, width: int, record: bytes, following: bytes) -> tuple[list[Span], Sequel | None]:
    """Whatever stands before the key's text on a line stays."""
    if end := compiled(rf"(?:[A-Za-z0-9+/]+=* ?)?{KEY_END}|Private-MAC: \w+").search(record):
        return [(end.start(), end.end(), "private-key")], None
    if not width and (header := compiled(rf"{KEY_HEADER}.*").search(record)):
        return [(header.start(), header.end(), "private-key")], partial(_key, patience, width)
    if line := compiled(_KEY_LINE).search(record):
        text, span = line[1], (line.start(1), line.end(1), "private-key")
        if _is_key_line(text):
            return [span], partial(_key, _PATIENCE, len(text))
        closes = (
            holds(r"^[\r\n]+[^\r\n]*(?:-END |Private-MAC)", following) or text.endswith(b"=") or text[0] == ord("=")
        )
        if width and patience == _PATIENCE and (closes or (not len(text) % 4 and _is_base64(text))):
            return [span], partial(_key, patience, width)
    return [], partial(_key, patience - 1, width) if patience else None


def _is_key_line(text: bytes) -> bool:
    return len(text) >= _FULL_KEY_LINE and (_is_base64(text) or b"AAAA" in text)


def _is_base64(text: bytes) -> bool:
    return not text.islower() and not text.istitle() and not is_hex(text) and looks_random(text, shortest=4)


def _wrapped(head: bytes, kind: str, width: int, record: bytes, _: bytes) -> tuple[list[Span], Sequel | None]:
    """A token that reaches the end of a line goes on if the next one starts with more of the same."""
    if not (found := _WRAPPED_REST.match(record)) or head.endswith(b"=") or len(head) > _LONGEST_WRAPPED:
        return [], None
    rest = found[1]
    if is_hex(head.rpartition(b"_")[2].replace(b"-", b"")):
        goes_on = is_hex(rest.replace(b"-", b"")) and len(head) not in (32, 36, 40, 64) and not rest.isalpha()
        goes_on = goes_on and not rest.isdigit() and len(rest) != 40
    elif len(rest) >= 8:
        goes_on = looks_random(rest) and not is_hex(rest) and (head.islower() or not rest.islower())
    else:
        goes_on = width >= 60 and len(head) >= 16 and not is_all(r"[A-Z]?[a-z]+\d?\.?|[A-Z]+|[\d\W_]+", rest)
    if not goes_on:
        return [], None
    ends_line = record[found.end() :].strip() in (b"", b"\\")
    return [(*found.span(1), kind)], partial(_wrapped, head + rest, kind, len(record)) if ends_line else None


def _joined(
    examine: Examine, lead: bytes, fits: Callable[[bytes], bool], record: bytes, _: bytes
) -> tuple[list[Span], Sequel | None]:
    """Read a record as if it stood on the line before."""
    if not fits(record):
        return [], None
    shift = len(lead) - (len(record) - len(record.lstrip()))
    spans = examine(lead + record.lstrip())[0]
    return [(max(start, len(lead)) - shift, end - shift, kind) for start, end, kind in spans if end > len(lead)], None


def _continued(examine: Examine, lead: bytes, record: bytes, following: bytes) -> tuple[list[Span], Sequel | None]:
    spans, _ = _joined(examine, lead, _is_anything, record, following)
    command = (lead + record.strip())[-_LONGEST_LEAD:]
    return spans, partial(_continued, examine, command[:-1]) if command.endswith((b" \\", b" `", b" ^")) else None


def _is_anything(_: bytes) -> bool:
    return True


def _is_lone_value(record: bytes) -> bool:
    return is_all(_LONE_VALUE, record) and is_password_like(record.split(b') "')[-1].strip(b" \t\"',-"))
