"""Secrets whose values are known: what a file of them lists, and the ways in which each can be typed."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator

Secrets = str | bytes | Iterable[str | bytes]

_SHORTEST_VALUE = 4  # DEBUG=1 in a .env file must not mask every 1
_ASSIGNMENT = re.compile(rb"(?i:export +|set +)?[A-Za-z_$][\w.:-]*[ \t]*(?:=(?!=)|:\s)\s*(.*)")
_QUOTED = re.compile(rb"""(["'])(.*?)\1\s*(?:#.*)?""")
_COMMENT = re.compile(rb"\s#")


def listed_in(text: bytes) -> Iterator[bytes]:
    """Each line, and the value that it holds if it is quoted or is an assignment, as in a .env file."""
    for line in filter(None, map(bytes.strip, text.splitlines())):
        yield line
        value = assignment[1] if (assignment := _ASSIGNMENT.fullmatch(line)) else line
        values = [quoted[2]] if (quoted := _QUOTED.fullmatch(value)) else [value, _COMMENT.split(value)[0].rstrip()]
        yield from (each for each in values if len(each) >= _SHORTEST_VALUE)


def spellings(secrets: Secrets) -> list[bytes]:
    """Each secret, also with its accents composed and decomposed, and with plain spaces for unbreakable ones."""
    found: list[bytes] = []
    for secret in map(os.fsencode, [secrets] if isinstance(secrets, str | bytes) else secrets):
        text = secret.decode(errors="surrogateescape")
        forms = [unicodedata.normalize(form, text) for form in ("NFC", "NFD")] + [text.replace("\xa0", " ")]
        found += secret, *(form.encode(errors="surrogateescape") for form in forms)
    return list(dict.fromkeys(found))
