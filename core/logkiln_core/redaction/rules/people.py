"""People's names and e-mail addresses."""

from logkiln_core.redaction.patterns import holds, is_all
from logkiln_core.redaction.rules.rule import QUOTE, REMOTE, Candidate, Rule, each, either
from logkiln_core.redaction.rules.vocabulary import FIRST_NAMES
from logkiln_core.redaction.rules.words import FILE_ENDING, is_common, is_plain

WIDE = r"(?:[\xc0\xc1\xc3-\xe1\xe3-\xff][\x80-\xbf]*|\xe2[a-z])"  # a letter in UTF-8 or Latin-1
LETTER = rf"(?:[A-Za-z]|{WIDE})"
_NAME_PART = rf"(?:[A-Z]|{WIDE})(?:(?:['-]?{LETTER})+|\.)"
_PERSON = rf"{_NAME_PART}(?:,? (?:(?:van|von|de|der|den|da|di|la|le|bin|al) )*{_NAME_PART}){{0,3}}"
_FIRST_NAME = f"(?:{b'|'.join(sorted(FIRST_NAMES)).decode()})"
_BEFORE_A_NAME = r"(?:\x20(?:by|from|to|for|with|and|is|ask|contact|thanks|cc)\x20|[:=]\x20?[\"']?)"
_SURNAME = rf"(?:[A-Z]\. )?(?:(?:van|von|de|der|da|di) )*(?:[A-Z]|{WIDE})(?:['-]?{LETTER})+"
_ADDRESS = r"[\w.+-]+@[\w-]+\.[\w.-]+"
_AT_DOMAIN = r"@[a-z0-9-]+\.(?:[\w-]+\.)*[a-z][a-z]"
IS = rf"{QUOTE}?\]?[ \t]*(?:=>|[:=])[ \t]*{QUOTE}?"
DONE = "started triggered requested approved submitted committed authored pushed merged aborted cancell?ed reviewed"
DONE += " built compiled created uploaded published deployed owned locked signed modified changed changes"
# Programs and things do these as often as people.
ALSO_DONE = "held opened closed edited updated deleted stopped paused resumed rejected reported initiated launched"
ALSO_DONE += " invoked executed run scheduled queued acquired assigned released tagged written sent added removed"
_DID = "committed authored pushed approved commented wrote:"
BY = rf"(?i:{either(DONE)}) by:? "
ALSO_BY_CUES = each(ALSO_DONE, r"\sby:?\s")
BY_CUES = each(DONE, r"\sby:?\s")
_PERSON_FIELDS = "author committer maintainer packager tagger reviewer signer owner contact _user "
_PERSON_FIELDS += r"creator requester assignee approver submitter uploader requested[_\s]?for "
_PERSON_FIELDS += "(?:off|ored|iewed|ted|cked|ilt)-by "
_PERSON_FIELDS += each("author committer user full real first last given family sur", r"[_.\s-]?name")
_PERSON_LEADS = r"user\.name\s maintainer\s apple\sdevelop(?:ment|er):\s iphone\sdeveloper:\s on\sbehalf\sof\s"
_PERSON_LEADS += r" (?:(?:^|\W)hello|welcome(?:\sback)?),\s (?:logged|signed)\sin\sas:?\s assigned\sto:?\s"


def _is_person(found: Candidate) -> bool:
    body = r"\b(?:Inc|Ltd|LLC|GmbH|Team|Project|Foundation|Developers|Authors|Corporation|Bot|CI|Key|Actions?)\b"
    body += r"|'s [A-Z]"
    if holds(body, found.value) or holds(r"^(?:\w|[.(-]\w)", found.after):
        return False
    return not all(map(is_common, found.value.replace(b",", b"").split()))


def _is_surely_person(found: Candidate) -> bool:
    """For a place that could hold any title: no word is an ordinary one."""
    words = found.value.split()
    credited = holds(r"(?i)copyright|\(c\)|\xc2\xa9|(?:\d\.\d\S*|written) by ", found.before)  # a tool's banner
    titled = all(word[:1].isupper() or not word.isascii() for word in (words[0], words[-1])) and not words[-1].isupper()
    return len(words) > 1 and titled and _is_person(found) and not any(map(is_plain, words)) and not credited


def _is_email(found: Candidate) -> bool:
    local, _, domain = found.value.replace(b"%40", b"@").rpartition(b"@")
    file = holds(rf"{FILE_ENDING}$", domain) and not holds(r"\.(?:rs|sh|md|cc)$", domain)
    if file or local in (b"git", b"hg") or holds(r"^(?:openssh\.com|libssh\.org)$|^v?\d{1,2}x?\.", domain):
        return False
    if not is_all(r".*\.(?:[a-z]{2,12}|[A-Z]{2,8})", domain) or holds(r"^(?:\(|:[/~\w]*/)", found.after):
        return False
    return not holds(rf"://[^\s/]*$|{REMOTE}(?:-\w+ (?:\S+ )?)*$", found.before)


RULES = [
    Rule(
        "email",
        rf"{_AT_DOMAIN} %40[\w-]+\.[a-z]",
        rf"(?:\\[nrt]|\\u003c|%[23][0-9AC-F])?((?:\w|{WIDE})(?:[\w.+-]|'\w|\[bot\]|%2B|{WIDE})*"
        r"(?:@|%40)[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,})\b",
        _is_email,
        match=("notifying «pat.doe+ci@example.com».", "GET /?to=«pat%40example.com»&x=1"),
        keep=("git@github.com:example/core.git", "icon@2x.png", "added left-pad@1.2.3", "aes256-gcm@openssh.com"),
    ),
    Rule(
        "name",
        _AT_DOMAIN,
        rf"(?:(?:From|To|Cc|By|Author|Contact|Thanks|MAINTAINER),? )?({_PERSON}){QUOTE}?(?: \([^()]*\))?"
        rf"(?: ?(?:<|&lt;|\(|\[|\\u003c)|, | - ){_ADDRESS}"
        rf"|{_ADDRESS}>? \(({_PERSON})\)|(?:[:\"] ?| by )([a-z](?:[\w.-]|{WIDE})+(?: [a-z]{LETTER}*)?) <{_ADDRESS}"
        rf"""|name{IS}({_PERSON}){QUOTE}?,? ?{QUOTE}?\w*mail|{_ADDRESS}{QUOTE}?,? ?{QUOTE}?\w*name{IS}({_PERSON})""",
        _is_person,
        match=(
            "Signed by «Pat van Doe» <«pat@example.com»>",
            "«pat@example.com» («Pat Doe»)",
            "by: «zoë doe» <«z@example.com»>",
        ),
        keep=("Remote <git@example.com>",),
    ),
    Rule(
        "name",
        each(_PERSON_FIELDS, r"[\\\"']*\s*[:=>\"']") + f" {_PERSON_LEADS} {BY_CUES} {_DID}",
        rf"""(?:(?i:{either(_PERSON_FIELDS)})(?:{IS}|>| ["'])"""
        rf"""|(?:(?i:{either(_PERSON_LEADS)})|{BY}(?:user )?){QUOTE}?)"""
        rf"({_PERSON})|(?:^|[:(] ?)({_PERSON}) (?:{either(_DID)})",
        lambda found: _is_person(found) and (b" " in found.value or holds(r"(?i)name\W+$", found.before)),
        match=("GIT_AUTHOR_NAME=«Pat Doe»", "git config user.name '«Pat Doe»'", "Started by user «Pat Doe»"),
        keep=("Author: The Apache Software Foundation", "Started by timer"),
    ),
    Rule(
        "name",
        r"\Wcn\s?= \s[+-]\d{4}\s+\d+\)",
        rf"\b(?i:cn) ?= ?({_PERSON}), ?(?i:ou|cn) ?=|\(({_PERSON}) +\d{{4}}-\d\d-\d\d \S+ [+-]\d{{4}} +\d+\)",
        lambda found: _is_person(found) and not holds(r"\b(?:CA|Root|Authority|Admins|Users)\b", found.value),
        match=("CN=«Pat Doe»,OU=Staff,DC=example", "4f2a91c0 («Pat Doe» 2024-03-01 10:22:01 +0100 14) return x;"),
        keep=("CN=Example Root CA, OU=Trust", "CN=Domain Admins,CN=Users"),
    ),
    Rule(
        "name",
        rf"{ALSO_BY_CUES} display_?name\\?\":",
        rf"(?:(?i:{either(ALSO_DONE)}) by:? |(?i:display_?name){QUOTE}: ?{QUOTE})({_PERSON})",
        _is_surely_person,
        match=("Deployment paused by «Pat Doe»", '"displayName": "«Pat Doe»",'),
        keep=('"displayName": "Build Solution"', "Launched by Task Scheduler"),
    ),
    Rule(
        "name",
        rf"{_BEFORE_A_NAME}{_FIRST_NAME}\x20",
        rf"(?i:{_BEFORE_A_NAME})((?i:{_FIRST_NAME}) {_SURNAME})",
        _is_surely_person,
        match=("please ask «Maria Doe» about it",),
        keep=("Copyright: Maria Doe", "Connecting to Maria Server", "Tool 5.7.27 by Maria Doe"),
    ),
    Rule(
        "name",
        r"s\s(?:iphone|ipad|macbook|imac|mac\s)",
        rf"({_NAME_PART})(?:'|\xe2\x80\x99)s (?:iPhone|iPad|MacBook|iMac|Mac )",
        lambda found: not is_plain(found.value) and found.value != b"Apple",
        match=("name:«Pat»'s iPhone",),
        keep=("the User's iPhone",),
    ),
]
