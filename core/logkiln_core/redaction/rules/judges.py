"""Whether a value that stands where a secret might is one. `contexts` has the places."""

from logkiln_core.redaction.patterns import holds, is_all
from logkiln_core.redaction.rules.naming import meaning
from logkiln_core.redaction.rules.rule import Candidate
from logkiln_core.redaction.rules.values import is_argument, is_placeholder, is_secret_like, is_value
from logkiln_core.redaction.rules.words import (
    CREDENTIAL,
    FILE_ENDING,
    MADE_UP_BY_HAND,
    UUID,
    is_common,
    is_hex,
    is_mixed,
    is_password_like,
    looks_random,
)

SCHEME = r"(?i:bearer|basic|token|negotiate|ntlm|oauth|apikey|api-key|bot|ssws|splunk|key|jwt|klaviyo-api-key|geniekey)"
_ABOUT_SECRETS = rf"(?i)(?:\b|_)(?:{CREDENTIAL}s?|pass|auth|authenticat\w+|authoriz\w+"
_ABOUT_SECRETS += r"|log(?:ged|ging)? ?in|key|pat|bearer|unlock\w*)\b"
_A_LABEL = (
    r"(?i)(?:\b(?:sha-?\d*|md5|h1|\w*hash|digest|checksum|commit|rev|revision|fingerprint|thumbprint|integrity|etag|uuid"
    r"|guid|nonce|serial|version|build|job|run|request|trace|container|image|tenant|subscription|ssh-\w+|nistp\d+|at|ref"
    r"|accessor|name|user|public key|host key|cache.*|constraint|index)|(?:\b|_)id|(?-i:[a-z]Id))\W*(?:is\W*)?$"
)


def _is_opaque(found: Candidate) -> bool:
    """Made up throughout, unlike a cache key, which joins words and a digest."""
    value = found.value
    if (
        len(value) < 12
        or holds(
            r"\s|\d\.\d+\.\d|^[a-z]{3}:|\\u|^\w+[{(]|^(?:[a-z_]+=[^=]|ssh-|sha\d+[:-]|SHA256:|AAAA[BCE]|0x)", value
        )
        or not is_value(found)
    ):
        return False
    if is_hex(value) or is_all(UUID, value):
        return len(value) >= 20
    return looks_random(value) and not holds(rf"(?:^|[-_/.])[0-9a-f]{{12,}}(?:$|[-_/.])|{FILE_ENDING}$|::", value)


def _hinted(found: Candidate, kind: str) -> bool:
    name, before = found.name.lower(), found.before
    in_query = before[: before.rfind(found.name)].endswith((b"?", b"&", b"&amp;"))
    if name.endswith((b"pin", b"otp")) and is_all(r"\d{4,8}|\d{3}(?:-\d{3}){1,3}", found.value):
        return True
    if name in (b"pass", b"pw"):
        return is_secret_like(found)
    if not _is_opaque(found) or holds(
        r"(?i)cache|public|foreign|keyspace|table|fingerprint|gpg|pgp|keyserver", before[-60:]
    ):
        return _is_opaque(found) and kind != "key" and in_query
    if kind == "signature":
        return in_query or before.endswith(b"=") or is_mixed(found.value)
    if name.endswith((b"code", b"sid", b"session")) or (kind == "cookie" and is_all(UUID, found.value)):
        return in_query or is_mixed(found.value)
    return True


def named(found: Candidate) -> str | bool:
    """Judge a value by how sure its name makes us, and by how it was assigned."""
    kind, sure = meaning(found.name)
    if not kind or not is_value(found) or holds(rf"^(?:{SCHEME}|[A-Z\d-]+-HMAC\S*) ", found.value + found.after[:1]):
        return False
    if not sure:
        return _hinted(found, kind) and kind
    value, before = found.value, found.before
    lead, _, link = before.rpartition(found.name)
    if link == b"->":  # a member in C, or a map printed in Java
        return is_mixed(value) and kind
    if link == b":":  # as in a package's coordinates, or a file and a line
        return is_password_like(value) and not holds(r":|^\d+\.\d", value) and not lead.endswith(b"/") and kind
    if kind != "password" and holds(r"(?i)(?:unexpected|unknown|illegal|syntax|pars\w+|lex\w*|near)\b", lead[-40:]):
        return len(value) >= 16 and _is_opaque(found) and kind
    if is_password_like(value):
        return kind
    variable = found.name.isupper() and link.rstrip(b"\\\"'") == b"="
    if value.isdigit():
        return len(value) >= (4 if kind == "password" else 12) and kind
    if kind != "password" and not variable:
        plain = is_all(r"[A-Za-z_ .:/-]+|.* .*", value)
        return len(value) >= 8 and (not plain or (found.quoted and b"_" in found.name and b" " not in value)) and kind
    if found.quoted or variable:
        sentence = value.count(b" ") > 1 and (b" == " in value or is_common(value.strip(b".!:")))
        return not sentence and value != found.name and kind
    if holds(r"(?i)pass|pwd", value) and (holds(r"^[,)]", found.after) or b" =" in link):
        return False  # code that hands a variable on
    return (link.strip() == b"=" or not found.after.strip()) and not is_all(r"[A-Z_]{6,}", value) and kind


def optioned(found: Candidate) -> str | bool:
    kind, sure = meaning(found.name)
    if not kind or not is_argument(found) or holds(r"^(?:pass:|id=)", found.value):
        return False
    if kind == "password" or found.name.lstrip(b"-") in (b"pass", b"pw"):
        return "password"
    if not sure:
        return _hinted(found, kind) and kind
    numbered = len(found.value) >= 8 and holds(r"[A-Za-z]\d|\d[A-Za-z]", found.value)
    return (numbered or is_password_like(found.value) or len(found.value) >= 20) and kind


def mentioned(found: Candidate) -> str | bool:
    qualifier = found.before.rpartition(found.name)[0].rstrip().rpartition(b" ")[2]  # as in "API key"
    kind, sure = meaning(qualifier + b"_key" if found.name.lower() == b"key" else found.name)
    if not kind or not is_value(found):
        return False
    if not sure:  # as in define('NAME', 'value')
        return (
            found.quoted
            and holds(r"""["'], ?["']$""", found.before)
            and is_mixed(found.value)
            and _hinted(found, kind)
            and kind
        )
    if kind == "password":
        literal = found.quoted and holds(
            r"(?i)(?:with|using|set|to|is|encrypted|unencrypted)\W+(?:\w+\W+)?$", found.before
        )
        return (is_password_like(found.value) or (literal and not is_common(found.value))) and kind
    if holds(r"(?:\b(?:setx|setenv|ENV|set -\w*x|config(?:ure)? set(?: -\S+)*) +\S+|:_\w+) +[\"']?$", found.before):
        return is_argument(found) and named(found._replace(before=found.name + b"="))
    return (
        _is_opaque(found) or (found.quoted and is_all(MADE_UP_BY_HAND, found.value) and len(found.value) >= 10)
    ) and kind


def is_near_mention(found: Candidate) -> bool:
    value, before = found.value, found.before
    if not holds(_ABOUT_SECRETS, before[-70:] + b" " + found.after[:40]) or holds(
        r"[a-z]{5}/|/[a-z]{5}|^_|[_-].*[_-][a-z]{4,}$", value
    ):
        return False
    if holds(_A_LABEL, before) or holds(r"^(?:[/\\@(=]|[.:]\w)", found.after) or not _is_opaque(found):
        return False
    if is_mixed(value):
        return not holds(r"(?i)(?:public|host) key|cache|key id", before[-70:] + found.after[:70])
    if not is_all(rf"[a-z0-9]+|[A-Z0-9]+|{UUID}", value):
        return False
    if len(value) == 32 and holds(r"(?i)\bkey \W?$", before):  # a PGP key's id is shorter, its fingerprint longer
        return True
    return holds(rf"(?i)\b{CREDENTIAL}(?:\W+[\w.-]+){{0,4}}\W+$", before) or holds(
        rf"(?i)^\W+(?:is|as) (?:\w+ ){{0,4}}{CREDENTIAL}", found.after
    )


def is_variable(found: Candidate) -> bool:
    harmless = holds(
        r"(?:^|_)(?:ID|SHA\d*|HASH|SUM|CHECKSUM|DIGEST|INTEGRITY|FINGERPRINT|PUBLIC|PUB|NAME|ETAG)(?:_|$)", found.name
    )
    return not harmless and is_mixed(found.value) and _is_opaque(found) and not holds(r"[a-z]{5}[/_-]", found.value)


def is_url_password(found: Candidate) -> bool:
    value = found.value
    port = holds(r"^\d{1,5}[/?#,\"']", value) and not (is_all(r"[\w+/=]{20,}", value) and is_mixed(value))
    return not port and not is_placeholder(value) and not holds(r"^x-oauth-basic$|://", value)


def is_login(found: Candidate) -> bool:
    address = holds(r"(?i)(?:mailto|npm|sip|acct|to|from|cc|email|user):$", found.before)
    return is_secret_like(found) and not address and not holds(r"^@(?:sha\d|\d+\.\d+\.\d+(?:[^.]|$))", found.after)


def is_oracle_password(found: Candidate) -> bool:
    if holds(r"(?i)conn(?:ect)? \S+$", found.before):  # also a word of any sentence
        return is_secret_like(found) and found.after.startswith((b"@", b'"'))
    return not is_placeholder(found.value)


def is_authorization(found: Candidate) -> bool:
    if holds(r"(?i)auth.{0,32}$", found.before):
        return is_secret_like(found) and not (found.value.endswith(b"=") and holds(r'^"?\w', found.after))
    return holds(r"(?i)(?:bearer|basic)(?: |%20)$", found.before) and _is_opaque(found)


def is_cookie(found: Candidate) -> bool:
    if not holds(r"(?i)cookie|\s-b ", found.before) or is_placeholder(found.value):
        return False
    attribute = holds(r"(?i)^(?:path|domain|expires|max-age|samesite|priority)$", found.name)
    return not attribute and len(found.value) >= 8 and (looks_random(found.value) or bool(meaning(found.name)[0]))
