"""Private keys, as far as they stand in one record. `sequels` follows one over further lines."""

from logkiln_core.redaction.patterns import holds
from logkiln_core.redaction.rules.rule import Candidate, Rule

_LABEL = r"(?:[A-Z0-9]+(?:[ +]|%20))*(?:PRIVATE(?:[ +]|%20)KEY(?: BLOCK)?|SECRET KEY BLOCK|Static key V1) ?-{3,5}"
_BEGIN = rf"(?i:-{{3,5}} ?BEGIN(?:[ +]|%20)(?:OpenVPN )?{_LABEL})"
KEY_END = rf"(?i:-{{3,5}} ?END(?:[ +]|%20)(?:OpenVPN )?{_LABEL})"
KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): "

_GAP = r"""(?:[\s"',]|\\+[rn"]|%0[AD]|&#\w+;|<br ?/?>|\\|\+ )*"""
_TEXT = r"(?:[A-Za-z0-9+/=]|\\+/|\\+u00\w\w|%(?:2[BF]|3D))"
_WHOLE = rf"(?:{_GAP}(?:{KEY_HEADER}[\w,. -]+|{_TEXT}+))+?{_GAP}{KEY_END}"
_CUT = rf"(?:{_GAP}(?:{KEY_HEADER}[\w,-]+|[A-Za-z0-9+/=]{{16}}(?:[A-Za-z0-9+/=]|\\/)*))*"
# How the base64 of RSA, PKCS #8, elliptic-curve and OpenSSH keys begins.
_BODY = (
    r"(?:MII[A-Za-z0-9+/]{3}IBA(?:AK[BC]|DANBgkqhkiG9w0)|MHcCAQEEI|MIGHAgEAMBMG|MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE)"
)


def _has_body(found: Candidate) -> bool:
    """A message about keys may quote the first line."""
    alone = holds(r"""^(?:\\+[rn]|[\s"',+\\])*$""", found.after) and not holds(r"""[a-z] ["']$""", found.before)
    return alone or holds(r"[A-Za-z0-9+/]{16}", found.value) or found.value.count(b"KEY") > 1


RULES = [
    Rule(
        "private-key",
        r"private\W(?:20)?key secret\skey\sblock static\skey\sv1",
        rf"({_BEGIN}(?:{_WHOLE}|{_CUT}))",
        _has_body,
        match=(
            r'{"pem": "«-----BEGIN PRIVATE KEY-----\n<b64>\n<b20>\n-----END PRIVATE KEY-----»\n", "id": 4}',
            "«-----begin rsa private key----- <l64> -----end rsa private key-----»",
            "key is «-----BEGIN EC PRIVATE KEY----- <b64> <b64>» and the rest was cut",
        ),
        keep=("expected '-----BEGIN RSA PRIVATE KEY-----' on line 1", "-----BEGIN PUBLIC KEY-----"),
    ),
    Rule(
        "private-key",
        "ibaak[bc] ibadanbgkq mhccaqeei mighageambmg mc4caqawbq b3blbnnzac1",
        rf"({_BODY}{_TEXT}{{16,}}{_CUT})",
        match=("signing with «MIIEowIBAAKCAQEA<b48>»",),
        keep=("MIIBIjANBgkqhkiG9w0BAQEFAAOCAQ8AMIIBCgKCAQEA<b20>",),
    ),
    Rule(
        "key",
        r"\"(?:[dpqk]|d[pq]|qi)\\?\":",
        r'"(?:d|p|q|dp|dq|qi|k)\\?": ?\\?"([\w-]{22,})\\?"',
        lambda found: holds(r"[a-z][A-Z]", found.value) and holds(r"\d", found.value),
        match=('{"kty":"EC","crv":"P-256","d":"«<u43>»"}',),
        keep=('{"q": "a-rather-long-search-phrase"}',),
    ),
]
