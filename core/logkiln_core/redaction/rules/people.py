"""Users, people's names and e-mail addresses. `sweeps` has the home folders."""

from logkiln_core.redaction.patterns import holds, is_all
from logkiln_core.redaction.rules.rule import AT_HOST, QUOTE, Candidate, Rule, each, either
from logkiln_core.redaction.rules.vocabulary import SYSTEM_ACCOUNTS
from logkiln_core.redaction.rules.words import FILE_ENDING, UUID, is_common, is_stock_account

_WIDE = r"[\xc3-\xe1\xe3-\xf4][\x80-\xbf]+"  # a UTF-8 character other than punctuation
_LETTER = rf"(?:[A-Za-z]|{_WIDE})"
_NAME_PART = rf"(?:[A-Z]|{_WIDE})(?:(?:['-]?{_LETTER})+|\.)"
_PERSON = rf"{_NAME_PART}(?:,? (?:(?:van|von|de|der|den|da|di|la|le|bin|al) )*{_NAME_PART}){{0,3}}"
_ACCOUNT = rf"(?:{_LETTER}|_)(?:[.-]?(?:\w|{_WIDE}))*"
_DOMAIN_OF = r"(?:[A-Za-z][\w-]*\\+)?"
_ADDRESS = r"[\w.+-]+@[\w-]+\.[\w.-]+"
_AT_DOMAIN = r"@[a-z0-9-]+\.(?:[\w-]+\.)*[a-z][a-z]"
_IS = rf"{QUOTE}?\]?[ \t]*(?:=>|[:=])[ \t]*{QUOTE}?"
_DONE = "started triggered requested approved submitted committed authored pushed merged aborted cancell?ed reviewed"
_DONE += " built compiled created uploaded published deployed owned locked signed modified changed changes"
_DID = "committed authored pushed approved commented wrote:"
_BY = rf"(?i:{either(_DONE)}) by:? "
_BY_CUES = each(_DONE, r"\sby:?\s")
_USER_FIELDS = (
    r"user user[_.\s-]?(?:name|id|login) logname login actor owner whoami requester assignee reviewer approver"
)
_USER_FIELDS += " _usr uid author committer account_?name " + each(_DONE, "[_-]?by")
_PERSON_FIELDS = "author committer maintainer packager tagger reviewer signer owner contact requestedfor _user "
_PERSON_FIELDS += "(?:off|ored|iewed|ted|cked|ilt)-by "
_PERSON_FIELDS += each("author committer user full real first last given family sur", r"[_.\s-]?name")
_PERSON_LEADS = r"user\.name\s maintainer\s apple\sdevelop(?:ment|er):\s iphone\sdeveloper:\s on\sbehalf\sof\s"
_USER_LEADS = r"(?:for|invalid|as|by|of|current|to)\suser:?\s logg(?:ed|ing)\sin\s(?:to\s\S+\s)?as\s signed\sin\sas\s"
_USER_LEADS += r" authenticat(?:ed|ing)\s(?:to\s\S+\s)?as\s running\sas\s publickey\sfor\s ed\spassword\sfor\s :user/"
_USER_LEADS += r" \]\spassword\sfor\s logged\sin\sto\s\S+\saccount\s sudo(?:\[\d+\])?:\s+ home\sdirectory\s(?:of|for)\s"
_USER_LEADS += r" (?:hello|welcome(?:\sback)?),\s whoami\s(?:is|->)\s you\sare\s@ assigned\sto\s@ \scc\s@ \Wgid=\d+\("
_REMOTE = r"(?:^|[\s\"'(/])(?:ssh|scp|sftp|rsync|mosh|ssh-copy-id) "
_TAKES_USER = (
    r"\b(?:sudo|login|curl|psql|pg_dump|pg_restore|createdb|mysql\w*|mongo\w*|twine|sqlcmd|docker (?:run|exec))"
)
_RIGHTS = r"[r-][w-][xsS-][r-][w-][xtT-]"


def _is_user(found: Candidate) -> bool:
    name = found.value
    if len(name) < 2 or is_common(name) or is_stock_account(name.rstrip(b"0123456789_-")) or name in SYSTEM_ACCOUNTS:
        return False
    code = holds(r"^(?:[(\[=]|://|'t|@[\w-]+\.\w|\.\w|\\+\x1a)", found.after)
    return not code and not holds(rf"{FILE_ENDING}$|^{UUID}$|^[A-Z]+_[A-Z_]+$|^systemd-|(?i:thread-\d)", name)


def _is_user_in_prose(found: Candidate) -> bool:
    """Not an English word, nor a proper name, which another rule takes whole."""
    first_name = found.value.istitle() and (holds(r"^ [A-Z]", found.after) or holds(r"(?i)(?:by:?|,) $", found.before))
    word = holds(r"^[A-Za-z]{3,}(?:ed|ing|tions?|ments?|[ae]nce|ly|ity|able|ers|ies)$", found.value)
    message = holds(r"sudo\S*: +$", found.before) and not found.after.startswith(b" : ")
    return _is_user(found) and not first_name and not word and not message


def _is_user_field(found: Candidate) -> bool:
    if holds(r"""["'>]$""", found.before):
        return _is_user(found) and not holds(r"^ \w", found.after)
    code = holds(r"(?i)\b(?:self|args|this)\.|user", found.value) or (
        b"." in found.value and found.before[-2:] == b"= "
    )
    coordinates = found.before.endswith(b":") and found.after.startswith(b":")
    if holds(r"[:=>] +$", found.before):
        return _is_user_in_prose(found) and not code and not holds(r"^ [a-z]+(?: |$)", found.after)
    return (
        _is_user(found)
        and not code
        and not coordinates
        and not (found.value.istitle() and holds(r"^ [A-Z][a-z]+\b[^=]", found.after))
    )


def _is_person(found: Candidate) -> bool:
    body = r"\b(?:Inc|Ltd|LLC|GmbH|Team|Project|Foundation|Developers|Authors|Corporation|Bot|CI|Key|Actions?)\b"
    if holds(body, found.value) or holds(r"^(?:\w|[.(-]\w)", found.after):
        return False
    return not all(map(is_common, found.value.replace(b",", b"").split()))


def _is_email(found: Candidate) -> bool:
    local, _, domain = found.value.replace(b"%40", b"@").rpartition(b"@")
    file = holds(rf"{FILE_ENDING}$", domain) and not holds(r"\.(?:rs|sh|md|cc)$", domain)
    if file or local in (b"git", b"hg") or holds(r"^(?:openssh\.com|libssh\.org)$|^v?\d{1,2}x?\.", domain):
        return False
    if not is_all(r".*\.(?:[a-z]{2,12}|[A-Z]{2,8})", domain) or holds(r"^(?:\(|:[/~\w]*/)", found.after):
        return False
    return not holds(rf"://[^\s/]*$|{_REMOTE}(?:-\w+ (?:\S+ )?)*$", found.before)


def _is_login(found: Candidate) -> bool:
    """The account in `account@host`, where that is no e-mail address, object, package or stack frame."""
    after = found.after.lstrip(b":\x1a")
    if holds(r"^@(?:[0-9a-f]{5,8}\b|sha\d|npm:|workspace:|file:|\w+://|v?\d+\.\d+(?:\.\d+)?(?:[^\d.]|$))", after):
        return False
    remote = holds(rf"://$|{_REMOTE}|Linux version \S+ \($|{_BY}$", found.before)
    prompt = holds(r"^@[\w.\x1a-]+(?::(?:[~/]|\w*/|$| Permission)|'s password| [~\w/-]+ ?[\]%$#])", after)
    addressed = holds(r"^@(?:\d+\.\d+\.\d+\.\d+\b|localhost\b|[a-z]{3,}-?\d+(?:\s|$|\)))", after)
    return (remote or prompt or (addressed and found.value.islower())) and _is_user(found._replace(after=b""))


def _is_folder_owner(found: Candidate) -> bool:
    elsewhere = r"/(?:src|app|api|v\d|pages|views|static|docs?|en)/|(?:GET|POST|PUT|DELETE) "
    return _is_user(found) and not holds(elsewhere, found.before[-40:])


RULES = [
    Rule(
        "email",
        rf"{_AT_DOMAIN} %40[\w-]+\.[a-z]",
        rf"(?:\\[nrt]|\\u003c|%[23][0-9AC-F])?((?:\w|{_WIDE})(?:[\w.+-]|'\w|\[bot\]|%2B|{_WIDE})*"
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
        rf"|{_ADDRESS}>? \(({_PERSON})\)|[:\"] ?([a-z][\w.-]+(?: [a-z]+)?) <{_ADDRESS}"
        rf"""|name{_IS}({_PERSON}){QUOTE}?,? ?{QUOTE}?\w*mail|{_ADDRESS}{QUOTE}?,? ?{QUOTE}?\w*name{_IS}({_PERSON})""",
        _is_person,
        match=("Signed by «Pat van Doe» <«pat@example.com»>", "«pat@example.com» («Pat Doe»)"),
        keep=("Remote <git@example.com>",),
    ),
    Rule(
        "name",
        each(_PERSON_FIELDS, r"[\\\"']*\s*[:=>\"']") + f" {_PERSON_LEADS} {_BY_CUES} {_DID}",
        rf"""(?:(?i:{either(_PERSON_FIELDS)})(?:{_IS}|>| ["'])"""
        rf"""|(?:(?i:{either(_PERSON_LEADS)})|{_BY}(?:user )?){QUOTE}?)"""
        rf"({_PERSON})|(?:^|[:(] ?)({_PERSON}) (?:{either(_DID)})",
        lambda found: _is_person(found) and (b" " in found.value or holds(r"(?i)name\W+$", found.before)),
        match=("GIT_AUTHOR_NAME=«Pat Doe»", "git config user.name '«Pat Doe»'", "Started by user «Pat Doe»"),
        keep=("Author: The Apache Software Foundation", "Started by timer"),
    ),
    Rule(
        "user",
        each(_USER_FIELDS, r"[\\\"'\]]*\s*[:=>]"),
        rf"(?i:{either(_USER_FIELDS)}){_IS}{_DOMAIN_OF}({_ACCOUNT})|<(?i:user(?:name)?)>({_ACCOUNT})</",
        lambda found: _is_user_field(found) and not holds(r"(?i:[a-z](?:uid|actor)|[a-z]{6}User)\W+$", found.before),
        match=("LOGNAME=«pdoe»", '{"username": "«pat.doe»"}', "GITHUB_ACTOR: «pat-doe»"),
        keep=("USER=root", "user: permission denied", "connect(user=username)", "AddIndexToUser: migrating"),
    ),
    Rule(
        "user",
        rf"\Wuser(?:name)?\s \Wrole\s\\?\" account\s[\\\"'`] {_USER_LEADS} {_BY_CUES} !\syou sudoers",
        rf"""(?:(?i:\buser(?:name)?|account) \\?["'`]|\brole \\?"|"""
        rf"""(?:(?i:{either(_USER_LEADS)})(?:(?:invalid )?user )?"""
        rf"|{_BY}(?:user |@)?|\bHi ){QUOTE}?){_DOMAIN_OF}({_ACCOUNT})"
        rf"|({_ACCOUNT}) is not in the sudoers"
        rf"|(?:^|\s)[Uu]ser ({_ACCOUNT})"
        r"(?: (?:is|has|does|logged|was|not|may|cannot|from|lacks|denied|already|on|at|in|with|to|[a-z]+ed)\b|$)",
        _is_user_in_prose,
        match=(
            "Access denied for user '«pdoe»'@'localhost'",
            "Logged in as «pdoe»",
            "Accepted publickey for «pdoe»",
        ),
        keep=("Running as root", "waiting for user input", "Compiled by gcc"),
    ),
    Rule(
        "user",
        r"--user --owner chown\s \Wsu\s useradd\s adduser\s \s-[ul]\s \s-u[a-z] \spassword\s",
        rf"(?:--(?:username|owner)[ =]|{_TAKES_USER} (?:[^|;&]*? )??(?:-[uU] |--user[ =])|\bmysql\w* (?:\S+ )*?-u|"
        rf"\bssh (?:\S+ )*?-l |\bchown (?:-\w+ )*|\bsu -l? |\b(?:useradd|adduser) (?:-[mr] )*){QUOTE}?({_ACCOUNT})"
        rf"|\blogin ({_ACCOUNT}) password ",
        lambda found: _is_user(found) and not holds(r"\b(?:pip|python|git|setup\.py|systemctl)[\d.]* ", found.before),
        match=("sudo -u «pdoe» make", "chown -R «pdoe»:staff out", "docker login --username «pdoe»"),
        keep=("sudo pip install --user numpy", "git push -u origin", "sort -u names"),
    ),
    Rule(
        "user",
        r"-[x-][.+@]?\s+\d+\s -[x-]\s[a-z][\w.-]*/ rwx[.+@]?\s+\d uid=\d :x:\d \spts/\d \s\?\s+[srd]\S*\s+\w",
        rf"{_RIGHTS}[.+@]? +\d+ +({_ACCOUNT}) |{_RIGHTS} ({_ACCOUNT})/\w+ +\d|\buid=\d+\(({_ACCOUNT})\)"
        rf"|({_ACCOUNT}):x:\d{{4,}}:\d+:"
        rf"|^({_ACCOUNT}) +(?:\d+ +\d+\.\d +\d+\.\d +\d+ +\d+ |\d+ +\d+ +\d+ +\S+ +pts/|pts/)",
        _is_user,
        match=("-rw-r--r-- 1 «pdoe» staff 4096 Mar  3 setup.cfg", "uid=1000(«pdoe») gid=100(users)"),
        keep=("drwxr-xr-x 2 root root 4096 Mar  3 .",),
    ),
    Rule(
        "user",
        AT_HOST,
        rf"({_ACCOUNT})(?::\x1a+)?@[\w\x1a\[]",
        _is_login,
        match=("scp out.tgz «pdoe»@files.example.com:/srv/drop/", "https://«pdoe»:«<a16>»@example.com/"),
        keep=("git@github.com:example/core.git", "npm WARN deprecated tool@0.1.5: gone", "init@resource://a/b.js"),
    ),
    Rule(
        "user",
        r"[\s=:\"']~[a-z][\w.-]*/ pytest-of- hsperfdata_ [^\w.]/(?:run/)?media/ /var/(?:spool/)?mail/ /scratch/"
        r" /home[s\d]/ \w/home/ \w/users/",
        rf"(?:(?:^|[\s=:\"'])~|(?:^|[^\w./\x1a-])(?:/run)?/(?:media|scratch)/"
        rf"|(?:^|[^\w./:\x1a-])(?:(?:/[\w-]+){{1,3}}/(?:home|[Uu]sers)|(?:/[\w-]+)?/home[s\d])/)({_ACCOUNT})/"
        rf"|(?:pytest-of-|hsperfdata_|/var/(?:spool/)?mail/)({_ACCOUNT})",
        _is_folder_owner,
        match=("cd ~«pdoe»/src", "/gpfs/lab/home/«pdoe»/run.sh", "/tmp/pytest-of-«pdoe»/pytest-0"),
        keep=("/app/src/home/widgets/index.js", "GET /api/users/profile/"),
    ),
    Rule(
        "user",
        each(r"\sas \sby \sfor \sto user account identity owner", r":?\x20[\"']?[\w-]+\\"),
        r"""\b(?i:as|by|for|to|user|account|identity|owner):? ["']?[A-Z][A-Z0-9-]{2,14}\\{1,2}"""
        r"""([a-z][\w.-]*\w)(?:$|[\s"'),;])""",
        _is_user,
        match=(r"granted access to CORP\«pdoe»",),
        keep=(r"copying to OUT\main.obj",),
    ),
]
