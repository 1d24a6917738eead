"""What stands in for removed text: `[redacted-KIND]` for a secret, `[KIND-3fa9c1d2e4b7]` for an identity."""

import hashlib
import ipaddress
import re
import unicodedata

from logkiln_core.profiles import IDENTITY_KINDS as IDENTITY_KINDS

SECRET_KIND = r"[a-z][a-z0-9-]{0,31}"
LONGEST_MARK = len("[redacted-]") + 32

_PSEUDONYM = rf"(?P<identity>{'|'.join(sorted(IDENTITY_KINDS))})-[0-9a-f]{{12}}"
MARK = re.compile(rf"\[(?:redacted-(?P<secret>{SECRET_KIND})|{_PSEUDONYM})\]".encode())


def kind_of(mark: re.Match[bytes]) -> str:
    return (mark["secret"] or mark["identity"]).decode()


def kinds_for(value: bytes) -> list[str]:
    """The kinds of identity that a value could be."""
    if re.fullmatch(rb"(?i)[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5}|[0-9a-f]{4}(?:\.[0-9a-f]{4}){2}", value):
        return ["mac"]
    if re.fullmatch(rb"(?i)\d+(?:\.\d+){3}|[0-9a-f]*:[0-9a-f:.]+", value):
        return ["ip"]
    if b"@" in value:
        return ["email"]
    if b"/" in value or b"\\" in value:
        return ["dir"]
    return ["name", "user"] if b" " in value else ["user", "host"]


def inside_mark(text: bytes, start: int, end: int) -> bool:
    opening = text.rfind(b"[", max(0, start - LONGEST_MARK), start + 1)
    return opening >= 0 and (mark := MARK.match(text, opening)) is not None and end <= mark.end()


class Marker:
    """Makes marks under one key. One that `renews` another replaces that one's pseudonyms, old and new alike."""

    def __init__(self, key: bytes, *, renews: "Marker | None" = None) -> None:
        self.renews = renews
        self._key = hashlib.blake2s(key).digest()

    def __call__(self, kind: str, value: bytes) -> bytes:
        if kind not in IDENTITY_KINDS:
            return f"[redacted-{kind}]".encode()
        return self._hashed(kind, self.renews(kind, value) if self.renews else value)

    def _hashed(self, kind: str, value: bytes) -> bytes:
        digest = hashlib.blake2s(_canonical(kind, value), key=self._key, digest_size=6)
        return f"[{kind}-{digest.hexdigest()}]".encode()

    def renewed(self, text: bytes) -> bytes:
        """No offset changes."""
        if not self.renews:
            return text
        return MARK.sub(lambda mark: self._hashed(kind_of(mark), mark[0]) if mark["identity"] else mark[0], text)


def _canonical(kind: str, value: bytes) -> bytes:
    """One spelling for all the ways to write an identity."""
    if value.isascii():
        value = value.lower()
    else:
        text = unicodedata.normalize("NFC", value.decode(errors="surrogateescape"))
        value = text.lower().encode(errors="surrogateescape")
    if kind == "mac":
        return value.translate(None, b":-.")
    if kind == "ip" and b":" in value:
        try:
            return ipaddress.IPv6Address(value.decode()).compressed.encode()
        except ValueError:
            return value
    return value.replace(b"-", b".") if kind == "ip" else value.replace(b"%40", b"@").replace(b"%20", b" ")
