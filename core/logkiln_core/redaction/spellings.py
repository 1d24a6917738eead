"""The other ways in which a log may write a value."""

import base64
import binascii
import re
from urllib.parse import unquote_to_bytes

_ESCAPE = re.compile(rb"""'\\''|'"'"'|\\+u([0-9a-cA-C][0-9a-fA-F]{3})|\\+([^\w\s])""")
_LINE_BREAK = r"(?:[ \t\\\r]*\n(?:[^\n]*[ \t])??)?"
_CHARACTER = re.compile(rb"(?s)[\xc0-\xff][\x80-\xbf]*|.")
_URL_SAFE = bytes.maketrans(b"+/", b"-_")
_STANDARD = bytes.maketrans(b"-_", b"+/")


def unescaped(value: bytes) -> set[bytes]:
    """The value, and what it stands for if it is written for a URL, JSON, XML or a shell."""
    readings = {value, unquote_to_bytes(value), _ESCAPE.sub(_unescape, value)}
    if b"&" in value:
        import html

        readings.add(html.unescape(value.decode(errors="surrogateescape")).encode(errors="surrogateescape"))
    return readings


def _unescape(escape: re.Match[bytes]) -> bytes:
    return chr(int(escape[1], 16)).encode() if escape[1] else escape[2] or b"'"


def in_base64(value: bytes) -> set[bytes]:
    """The characters that depend on the value alone, for each of its three places within a longer encoded text."""
    cores = {
        base64.b64encode(bytes(shift) + value)[(4 * shift + 2) // 3 : 4 * (shift + len(value)) // 3]
        for shift in range(3)
    }
    return cores | {core.translate(_URL_SAFE) for core in cores}


def encodings(value: bytes) -> set[bytes]:
    """In hex, in base64, and in base64 twice, which is how people get a value past their CI system's mask."""
    once = base64.b64encode(value)[: 4 * len(value) // 3]
    return {value.hex().encode(), *in_base64(value), base64.b64encode(once)[: 4 * len(once) // 3]}


def from_base64(text: bytes) -> bytes:
    """What the text encodes, if that is readable; otherwise nothing."""
    text = text.rstrip(b"=").translate(_STANDARD)
    try:
        plain = base64.b64decode(text[: len(text) - (len(text) % 4 == 1)] + b"==", validate=False)
        return plain if "".join(plain.decode().split()).isprintable() else b""
    except (binascii.Error, UnicodeDecodeError):
        return b""


def loose_pattern(value: bytes) -> str:
    """Matches the value with any of its symbols escaped in any way, and with line breaks anywhere."""
    return _LINE_BREAK.join(map(_loose_character, _CHARACTER.findall(value)))


def _loose_character(character: bytes) -> str:
    if character.isalnum():
        return character.decode()
    literal = "".join(rf"\x{byte:02x}" for byte in character)
    numbered = "".join(rf"(?:%(?:25)*|\\+x){byte:02x}" for byte in character)
    special = {b"'": r"""|'\\+''|'\\*"'\\*"'|''""", b'"': '|""', b" ": r"|\+", b"$": r"|\$\$", b"%": "|%%"}
    escapes = r"(?:\\+u[0-9a-f]{4}){1,2}|&(?:amp;)*#?\w+;" + (r"|\\+[nrt]" if character < b" " else "")
    return rf"(?:(?i:{numbered}|{escapes}){special.get(character, '')}|[\\`^]*{literal})"
