"""Where a value ends, and whether it is a secret at all."""

from logkiln_core.redaction.patterns import compiled, holds, is_all
from logkiln_core.redaction.rules.rule import Candidate
from logkiln_core.redaction.rules.vocabulary import NOT_SECRETS
from logkiln_core.redaction.rules.words import is_common, is_mixed, is_password_like

_QUOTED = "|".join(
    [
        r'"""(.+?)"""',
        r'(?:[bru@$]|Some\(|Secret\w*\(|string\(\d+\) )?"((?:[^"\\]|\\.|""\w)*)"',
        r"""[bruN$]?'((?:'\\''|'"'"'|''\w|\\'|[^'])*)'""",
        r'\\"((?:[^"\\]|\\\\\\.|\\[^"])*)\\"',
        r"""\\+["'](.*?)\\+["']""",
        r"&quot;(.*?)&quot;",
        r"%22(.*?)%22",
        r"\xe2\x80[\x98\x9c](.*?)\xe2\x80[\x99\x9d]",
        r"<!\[CDATA\[(.*?)\]\]>",
        r"`([^`\s]+)`",
        r"""\{([^{}\s"':]*;[^{}\s"':]*)\}""",
    ]
)
# An unquoted value may hold any symbol, so it ends only at what clearly belongs to the text around it.
_BARE_END = r"""\s|[;,&](?:amp;)?[A-Za-z_][\w .-]{0,24}=|\[?\\+[nr"]|</|["'](?:[^\w]|$)|,["']"""
_QUERY_END = r"""[\s&"'<>\\]|%26"""
_PHRASE = r"[A-Za-z]+(?: [a-z]+){1,23}\s*$"
_PLACEHOLDER = "|".join(
    [
        r"[\W_\x80-\xff]*|[xX*.#-]+|.{0,6}\*{3,}.{0,6}|\w{0,8}(?:\.\.\.|\xe2\x80\xa6)\w{0,4}",  # masked already
        r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$[a-z]+_\w+|\$\d|\\?\$[{(].*|\$env:.*|%\w+%|%\(?\w*\)?[sdrv]|[#%]?\{[\w.]*\}|\{\{.*|@\w+@",
        r"<[^>]*>?|\[[A-Za-z _*-]*\]?|\([a-z ]*\)?|\[?\x1a+\]?|__[A-Z_]+__|(?:true|false|null)\W.*|.*\$\{[\w.]+\}.*",
        r"(?i:your[_-][a-z_-]+|[a-z_-]+[_-]here)",
        r"(?:secrets|vars|env|inputs|steps|process\.env|os\.environ|var|self|this|config|settings|args)[.\[].*",
        r"(?i:env|file|fd|vault|ref|arn):.*",
    ]
)
_PLACE = r"(?:~|\.{1,2}|\$\w+)?/[\w.@+/\x1a-]*|[A-Za-z]:[\\/].*|[a-z][a-z0-9+]*://.*|[a-z_.-]+(?:/[\w.-]+)+\.\w{1,5}"
_CODE = r"[A-Za-z_][\w.:>-]*[(\[].*|[a-z_]+(?:\.[A-Za-z_]+)+|[\[{(].*|[&*][a-z_]+"


def read_value(record: bytes, lead: int, at: int) -> tuple[int, int, bool]:
    """The span of the value that starts at an offset, without its quotes, and whether it had any."""
    if quoted := compiled(_QUOTED).match(record, at):
        return quoted.start(quoted.lastindex), quoted.end(quoted.lastindex), True
    at += record[at : at + 1] in (b'"', b"'")
    name = record[lead:at].lower()
    if (b"phrase" in name or b"mnemonic" in name or not record[:lead].strip()) and is_all(r"\w\S* ?[:=] *", name):
        phrase = compiled(_PHRASE).match(record, at)
        if phrase and sum(map(is_common, words := phrase[0].split())) * 2 < len(words):
            return at, at + len(phrase[0].rstrip()), True
    in_query = record[lead - 1 : lead] in (b"?", b"&") or name.endswith(b"%3d")
    stop = compiled(_QUERY_END if in_query else _BARE_END).search(record, at)
    value = record[at : stop.start() if stop else len(record)]
    return at, at + len(value.rstrip(b",;.:)]}>\\`")), False


def is_placeholder(value: bytes) -> bool:
    """A mask, a reference to a secret, a switch, or the place where one is kept."""
    if value.lower().strip(b"*<>[]()_-!") in NOT_SECRETS or value[:1].isspace() or is_all(_PLACEHOLDER, value):
        return True
    return is_all(_PLACE, value) and not (len(value) >= 20 and is_all(r"[\w+/]+", value) and is_mixed(value))


def is_value(found: Candidate) -> bool:
    """For a place where nothing but a secret belongs."""
    value = found.value
    if len(value) < 3 or is_placeholder(value):
        return False
    return found.quoted or not is_all(_CODE, value) or (is_mixed(value) and not holds(r"""[(\[]["']""", value))


def is_argument(found: Candidate) -> bool:
    """For what follows an option, which may be another option, or the rest of a sentence about it."""
    if found.quoted or (found.value.startswith(b"-") and is_mixed(found.value)):
        return is_value(found)
    sentence = is_common(found.value) and not holds("(?i)pass|secret|admin|root|change|postgres|test", found.value)
    return is_value(found) and not sentence and not is_all(r"-.*|[A-Z_]+|[|<>&].*", found.value)


def is_secret_like(found: Candidate) -> bool:
    """For a place that could also hold an ordinary word."""
    return is_password_like(found.value) and is_value(found)
