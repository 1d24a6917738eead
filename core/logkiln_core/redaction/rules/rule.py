"""The forms of a rule and of a sweep."""

from collections.abc import Callable
from typing import NamedTuple

# Rules see this in place of each byte of a mask or pseudonym.
BLANK = b"\x1a"
# The start of a word, also after an escape such as `%3D` or `\n`.
EDGE = r"(?:\b|_|%[0-9A-Fa-f]{2}|\\[nrt])"
# A quotation mark, perhaps escaped.
QUOTE = r"""(?:\\*["']|&quot;|%22)"""
# A cue for random text: digits among letters that are not all hex.
RANDOM = r"\d[a-z]*[g-z][a-z]*\d+[a-z][a-z0-9]{7}"
# A cue for `@` before a host's name, which leaves out Java's `Object@5e2de80c` and versions such as `@v4`.
AT_HOST = r"[^\s(\[]@(?:[\w-]*[g-uw-z.\x1a]|[a-f\d]{12}|v?[a-f]+\d?\W|[/\[])"
# A command that takes `account@host`.
REMOTE = r"(?:^|[\s\"'(/])(?:ssh|scp|sftp|rsync|mosh|ssh-copy-id) "
# A cue for `DOMAIN\account` after a word that introduces one.
IN_DOMAIN = r"(?:\s(?:as|by|for|to)|user|account|identity|owner):?\x20[\"']?[\w-]+\\"


def either(cues: str) -> str:
    return "|".join(cues.split())


def each(cues: str, ending: str) -> str:
    return " ".join(cue + ending for cue in cues.split())


class Candidate(NamedTuple):
    value: bytes
    before: bytes
    after: bytes
    name: bytes  # the pattern's group of that name
    quoted: bool


def _always(_: Candidate) -> bool:
    return True


class Rule(NamedTuple):
    """In a record that holds one of the `cues`, each group of `pattern` is a candidate, which `accept` judges.

    Cues are small patterns, separated by spaces, that ignore case. All of them make one automaton, which reads every
    byte of a log and is quick to build only while each cue starts with a literal and has no long repeat.
    A cue that minds case makes all of it larger.

    A pattern without groups ends where a value begins, quoted or not. `accept` may answer with a more exact kind.

    In `match`, «» enclose what must go. `<a20>` stands for 20 random letters and digits; likewise `h` is hex,
    `d` digits, `l` lower case and digits, `U` upper case and digits, `b` base64 and `u` URL-safe base64.
    """

    kind: str
    cues: str
    pattern: str
    accept: Callable[[Candidate], bool | str] = _always
    match: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    encoded: bool = False  # a candidate is base64, and goes if what it encodes holds a secret
    verbatim: bool = False  # a site's own rule: it is its own cue, and without groups the whole match goes


class Sweep(NamedTuple):
    """`pick` gives the span to hide within the second of the pattern's two groups. The rest is as in a `Rule`."""

    kind: str
    cues: str
    pattern: str
    pick: Callable[[bytes], tuple[int, int] | None]
    match: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    teaches: bool = False  # what it hides is removed from the rest of the log too
