"""Reads just enough of an RE2 pattern to use it on many lines at once, and to know what a match must contain."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from logkiln_core.errors import InvalidError

# A match holds at least one of the words of each clause.
Clause = frozenset[str]
LONGEST_WORD = 64  # bounds what comparing at each place can cost

_TOKEN = re.compile(
    r"""(?sx) \\Q .*? (?: \\E | \Z )
    | \\ (?: [pPx] \{ [^}]* \} | [pP] . | x .. | [0-7]{1,3} | . )
    | \[ \^? \]? (?: \[: \^? [a-z]+ :\] | \\ . | [^\]] )* \]
    | \( \? (?: P? < [^>]* > | [a-zA-Z-]* [:)] )
    | (?: [*+?] | \{ (?: 0 | [1-9][0-9]{0,8} ) (?: , (?: 0 | [1-9][0-9]{0,8} )? )? \} ) \??
    | ."""
)
_REPEAT = re.compile(r"[*+?]|\{[0-9]")
_FLAGS = re.compile(r"\(\?[a-zA-Z-]*\)")
_PLAIN = re.compile(r"[^.^$|()*+?\n\x1a]|\\[!-/:-@\[-`{-~]")
_BY_LINE = {"^": "(?m:^)", r"\A": "(?m:^)", "$": "(?m:$)", r"\z": "(?m:$)"}
# The text that the codec never splits between a template and a parameter, nor stores as a number: dotted numbers,
# words with two inner groups of digits, and letters.
_WHOLE = re.compile(r"[0-9]+(?:\.[0-9]+){2,}|[a-zA-Z]+(?:(?:[0-9]+[a-zA-Z]+){2,})?")


@dataclass
class _Item:
    character: str = ""
    clauses: list[Clause] = field(default_factory=list)
    repeats: bool = False


def quote(text: str) -> str:
    return re.sub(r"[!-/:-@\[-^`{-~]", r"\\\g<0>", text)


def tokens_of(pattern: str) -> list[str]:
    """Split a valid pattern. Quoted text becomes escaped characters."""
    tokens: list[str] = []
    for token in _TOKEN.findall(pattern):
        tokens += map(quote, token[2:].removesuffix(r"\E")) if token.startswith(r"\Q") else [token]
    return tokens


def by_line(tokens: list[str]) -> str:
    """The pattern, with anchors that hold at each line and with no named group."""
    if r"\C" in tokens:
        raise InvalidError(r"\C is not supported in a pattern; use . for any character")
    return "".join("(?:" if token.startswith(("(?P", "(?<")) else _BY_LINE.get(token, token) for token in tokens)


def literal(tokens: list[str]) -> str:
    """The text that the pattern stands for if it is plain text, else nothing."""
    return "".join(token[-1] for token in tokens) if all(map(_PLAIN.fullmatch, tokens)) else ""


def folds_case(tokens: list[str]) -> bool:
    return any(token.startswith("(?") and token[-1] in ":)" and "i" in token for token in tokens)


def atoms(tokens: list[str]) -> set[str]:
    """The tokens that are patterns by themselves: characters, classes and anchors."""
    return {token for token in set(tokens) if token[0] not in "()|" and not _REPEAT.match(token)}


def required(tokens: list[str]) -> list[Clause]:
    """The clauses that every match meets, the most telling first."""
    return _alternatives(token for token in tokens if not _FLAGS.fullmatch(token))


def _alternatives(tokens: Iterator[str]) -> list[Clause]:
    """Read to the end of the current group."""
    branches: list[list[_Item]] = [[]]
    for token in tokens:
        items = branches[-1]
        if token == ")":
            break
        if token == "|":
            branches.append([])
        elif token[0] == "(":
            items.append(_Item(clauses=_alternatives(tokens)))
        elif _REPEAT.match(token) and items:
            items[-1] = _Item() if token.startswith(("*", "?", "{0")) else items[-1]
            items[-1].repeats = True
        else:
            is_literal = token == r"\." or (len(token) == 1 and token.isalnum())
            items.append(_Item(token[-1] if is_literal else ""))
    options = [_sequence(items) for items in branches]
    if len(options) == 1:
        return options[0]
    return [frozenset().union(*(clauses[0] for clauses in options))] if all(options) else []


def _sequence(items: list[_Item]) -> list[Clause]:
    text = "".join((item.character or " ") + " " * item.repeats for item in items)
    clauses = [frozenset([word[:LONGEST_WORD]]) for word in _WHOLE.findall(text)]
    clauses += [clause for item in items for clause in item.clauses]
    return sorted(dict.fromkeys(clauses), key=lambda clause: -min(map(len, clause)))
