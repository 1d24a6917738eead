"""What the name of a variable, field or option says about its value."""

import re
from functools import lru_cache

from logkiln_core.redaction.patterns import compiled, holds

# Some part of every name that `meaning` knows.
STEMS = "pass pwd secret token key[_0-9-] keydata keybase auth cred cookie sess(?:ion)?_?id salt pepper"
STEMS += " bearer jwt mnemonic hmac sonar.login art-api [?&]code dockerc"
# These occur in many other words, so they count only as the last word of a name.
LAST_WORDS = "session pw psw pswd pat pin psk otp totp sig signature seed licen[cs]e sid dsn"

_WORD = re.compile(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# What may follow the telling word without changing its meaning.
_VARIANT = (
    r"(?:_(?:v|b|base|value|val|data|string|str|text|plain|raw|hex|json|encoded|content|contents|prod|production|dev"
    r"|staging|stage|test|live|ci|old|new|current|primary|secondary|ro|rw|admin|confirm|confirmation|hash|env|header))*$"
)
_MEANINGS = [
    (
        "password",
        r"pass_?(?:word|wd|phrase|code)|mnemonic|seed_phrase|(?:store|key|ssh|db|bind|root|require)_?(?:pass|pw)",
    ),
    ("password", r"\w_(?:pass|pwd|pw|psw|pswd)|^(?:pwd|pswd)|masterauth|(?:^|_)psk"),
    ("secret", r"secret|secret_?key|secret_id"),
    ("token", r"token|(?:^|_)(?:pat|jwt|bearer)|sonar_login"),
    (
        "key",
        r"(?:api|access|private|priv|account|app|application|auth|client|consumer|master|license|licence|signing|deploy"
        r"|encryption|encrypt|shared|subscription|admin|service|session|storage|write|hmac|crypto|unseal|routing"
        r"|integration|activation|functions|instrumentation|recovery)_?key|art_api",
    ),
    (
        "credential",
        r"(?:^|_)(?:credentials?|creds?|auth|authorization|userpass)|basicauth|auth_config|dockerc(?:fg|onfigjson)",
    ),
]
_HINTS = [
    ("signature", r"(?:^|_)(?:sig|signature|hmac)$"),
    ("cookie", r"(?:^|_)(?:cookie|session|sid)$|sess(?:ion)?_?id$"),
    ("secret", r"(?:^|_)(?:salt|pepper|seed|pass|pw|pin|otp|totp|license|licence|code|dsn)$"),
    ("key", r"(?:^|_)keys?(?:_data|_base)?$"),
    ("secret", r"(?:^|_)(?:password|passwd|secret|token|apikey|api_key|auth|credential)s?(?:_|$)"),
]
# A name about a secret, or a key of another sort.
_HARMLESS = (
    r"telemetry|_(?:id|ids|name|names|file|path|dir|url|uri|type|sha|digest|fingerprint|ref|arn|version|class|commit|uuid|sock)$"
    r"|(?:^|_)(?:cache|public|pub|publishable|restore|sort|partition|foreign|idempotency|host|project|object|row|group"
    r"|lookup|dedup|artifact|build|job|resource|recv|site|s|ssh_pub|authorized|trusted|revoked|hash|unique|lock)_?keys?$"
    r"|(?:page|next|continuation|cancellation|sync|public_key|pagination|idempotency|client_request)_token$"
    r"|(?:^|_)(?:no|use|has|is|skip|ask|show|require|requires|enable|disable|allow|max|num|eos|bos|pad|unk)_"
    r"|(?:random|hash|test|exit|status|error)_(?:seed|code)$|^seed$"
)


@lru_cache(maxsize=4096)
def meaning(name: bytes) -> tuple[str, bool]:
    """The kind of secret that a name suggests, if any, and whether it leaves no doubt."""
    words = b"_".join(_WORD.findall(name[-96:])).lower()
    if holds(_HARMLESS, words) and not words.endswith((b"secret_id", b"session_id", b"sess_id")):
        return "", False
    core = words[: compiled(_VARIANT).search(words).start()]
    for kind, pattern in _MEANINGS:
        if holds(f"(?:{pattern})$", core):
            return kind, True
    return next((kind for kind, pattern in _HINTS if holds(pattern, core)), ""), False
