"""The names of accounts. `sweeps` has the home folders."""

from logkiln_core.redaction.patterns import holds
from logkiln_core.redaction.rules.people import ALSO_BY_CUES, ALSO_DONE, BY, BY_CUES, DONE, IS, LETTER, WIDE
from logkiln_core.redaction.rules.rule import AT_HOST, IN_DOMAIN, QUOTE, REMOTE, Candidate, Rule, each, either
from logkiln_core.redaction.rules.vocabulary import SYSTEM_ACCOUNTS
from logkiln_core.redaction.rules.words import FILE_ENDING, UUID, is_common, is_plain, is_stock_account

_ACCOUNT = rf"(?:{LETTER}|_)(?:[.-]?(?:\w|{WIDE}))*"
_DOMAIN_OF = r"(?:[A-Za-z][\w-]*\\+)?"
_USER_FIELDS = (
    r"user user[_.\s-]?(?:name|id|login) logname login actor owner whoami requester assignee reviewer approver"
)
_USER_FIELDS += " _usr uid author committer account_?name creator initiator submitter uploader nickname run_?as "
_USER_FIELDS += each(DONE, "[_-]?by")
_USER_LEADS = r"(?:for|invalid|as|by|of|current|to)\suser:?\s signed\sin\sas:?\s "
_USER_LEADS += each(r"logg(?:ed|ing)\s[io]n authenticat(?:ed|ing)", r"\s(?:to\s\S+\s)?as:?\s")
_USER_LEADS += " " + each("denied granted acls", r"\sto:?\s") + r" owner\sto\s (?:create|alter|drop)\s(?:user|role)\s"
_USER_LEADS += r" running\sas\s publickey\sfor\s ed\spassword\sfor\s :user/"
_USER_LEADS += r" \]\spassword\sfor\s logged\sin\sto\s\S+\saccount\s sudo(?:\[\d+\])?:\s+ home\sdirectory\s(?:of|for)\s"
_USER_LEADS += (
    r" (?:(?:^|\W)hello|welcome(?:\sback)?),\s whoami\s(?:is|->)\s you\sare\s@ assigned\sto\s@ \scc\s@ \Wgid=\d+\("
)
_TAKES_USER = (
    r"\b(?:sudo|login|curl|psql|pg_dump|pg_restore|createdb|mysql\w*|mongo\w*|twine|sqlcmd|docker (?:run|exec))"
)
_MANAGES_USER = "useradd usermod userdel adduser deluser passwd chage chsh kinit createuser dropuser"
_ENGLISH = r"^[A-Za-z]{3,}(?:ed|ing|[st]ions?|ments?|[ae]nce|ly|ity|[ai]ble|ers|ies|ive|ous|ful|less|ness|ical|ferent)$"
# An initial before a surname, as no word begins, or two names.
_HANDLE = r"^(?:[bcfgp][^aeiouyhlr]|[dt][^aeiouyhrw]|[hjlmnrv][^aeiouy]|[kw][^aeiouyhnr])[a-z]?[aeiouy][a-z]{2,}\d*$"
_HANDLE += r"|^[a-z]+\.[a-z]{3,}$"
_ACTING = "deploying executing connect(?:ing|ed) building starting started launching acting pushing publishing run"
_RIGHTS = r"[r-][w-][xsS-][r-][w-][xtT-]"


def _is_user(found: Candidate) -> bool:
    name = found.value
    if len(name) < 2 or is_common(name) or is_stock_account(name.rstrip(b"0123456789_-")) or name in SYSTEM_ACCOUNTS:
        return False
    code = holds(r"^(?:[\[=]|\((?:$|[^\du]|u[^i]|\d{1,2}\b)|:(?://|\w\w+:)|'t|@[\w-]+\.\w|\.\w|\\+\x1a)", found.after)
    return not code and not holds(rf"{FILE_ENDING}$|^{UUID}$|^[A-Z]+_[A-Z_]+$|^systemd-|(?i:thread-\d)", name)


def _is_user_in_prose(found: Candidate) -> bool:
    """Not an English word, nor a proper name, which another rule takes whole."""
    first_name = found.value.istitle() and (holds(r"^ [A-Z]", found.after) or holds(r"(?i)(?:by:?|,) $", found.before))
    word = holds(_ENGLISH, found.value)
    message = holds(r"sudo\S*: +$", found.before) and not found.after.startswith(b" : ")
    plain = is_plain(found.value) and not holds(
        r"""(?i)(?:["'`]|(?:for|as|by|to|invalid|create) user:? )$""", found.before
    )
    return _is_user(found) and not (first_name or word or message or plain)


def _is_handle(found: Candidate) -> bool:
    """For a place where a program's name or any word is as likely."""
    program = holds(
        r"(?:build|test|lint|ctl|make|pack|lib|fmt|doc|sync|thread|cloud|env|config|unit|query)s?\d*$", found.value
    )
    parts = found.value.split(b".")
    return holds(_HANDLE, found.value) and not program and not any(map(is_plain, parts)) and _is_user_in_prose(found)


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


def _is_login(found: Candidate) -> bool:
    """The account in `account@host`, where that is no e-mail address, object, package or stack frame."""
    after = found.after.lstrip(b":\x1a")
    if holds(r"^@(?:[0-9a-f]{5,8}\b|sha\d|npm:|workspace:|file:|\w+://|v?\d+\.\d+(?:\.\d+)?(?:[^\d.]|$))", after):
        return False
    remote = holds(rf"://$|{REMOTE}|Linux version \S+ \($|{BY}$", found.before)
    prompt = holds(r"^@[\w.\x1a-]+(?::(?:[~/]|\w*/|$| Permission)|'s password| MINGW| [~\w/-]+ ?[\]%$#])", after)
    addressed = holds(r"^@(?:\d+\.\d+\.\d+\.\d+\b|localhost\b|[a-z]{3,}-?\d+(?:\s|$|\)))", after)
    bare = found._replace(after=b"")
    at_machine = holds(r"^@[a-z][\w-]*(?:$|[\s,)])", after) and _is_handle(bare)
    return (remote or prompt or at_machine or (addressed and found.value.islower())) and _is_user(bare)


def _is_folder_owner(found: Candidate) -> bool:
    elsewhere = r"/(?:src|app|api|v\d|pages|views|static|docs?|en)/|(?:GET|POST|PUT|DELETE) "
    return _is_user(found._replace(after=b"")) and not holds(elsewhere, found.before[-40:])


RULES = [
    Rule(
        "user",
        each(_USER_FIELDS, r"[\\\"'\]]*\s*[:=>]"),
        rf"(?i:{either(_USER_FIELDS)}){IS}(?:[A-Z]*USER(?:NAME)?=)?{_DOMAIN_OF}({_ACCOUNT})|<(?i:user(?:name)?)>({_ACCOUNT})</",
        lambda found: _is_user_field(found) and not holds(r"(?i:[a-z](?:uid|actor)|[a-z]{6}User)\W+$", found.before),
        match=("LOGNAME=«pdoe»", '{"username": "«pat.doe»"}', "GITHUB_ACTOR: «pat-doe»"),
        keep=("USER=root", "user: permission denied", "connect(user=username)", "AddIndexToUser: migrating"),
    ),
    Rule(
        "user",
        rf"\Wuser(?:name)?\s \Wrole\s\\?\" account\s[\\\"'`] {_USER_LEADS} {BY_CUES} !\syou sudoers",
        rf"""(?:(?i:\buser(?:name)?|account) \\?["'`]|\brole \\?"|"""
        rf"""(?:(?i:{either(_USER_LEADS)})(?:(?:invalid )?user |principal )?"""
        rf"|{BY}(?:user |@)?|\bHi ){QUOTE}?){_DOMAIN_OF}({_ACCOUNT})"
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
        r"-[x-][.+@]?\s+\d+\s -[x-]\s[a-z][\w.-]*/ rwx[.+@]?\s+\d uid=\d :x:\d \spts/\d \s\?\s+[srd]\S*\s+\w"
        r" \|\s\d{4}-\d\d-\d\d\s\S+\s[+-] \[\d\d/\w\w\w/ :assumed-role/ \d\.trx",
        rf"{_RIGHTS}[.+@]? +\d+ +({_ACCOUNT}) |{_RIGHTS} ({_ACCOUNT})/\w+ +\d|\buid=\d+\(({_ACCOUNT})\)"
        rf"|({_ACCOUNT})\(uid=\d|^r\d+ \| ({_ACCOUNT}) \| \d{{4}}-"
        rf"|\S - ({_ACCOUNT}) \[\d\d/\w{{3}}/\d{{4}}:|:assumed-role/[\w+=,.@-]+/([a-z][a-z.]+)(?:$|[^\w-])"
        r"|[/\\]([A-Za-z][A-Za-z0-9.-]+)_[A-Za-z0-9-]+[_ ]\d{4}-\d\d-\d\d[_ ][\d_]+\.trx"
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
        r"[\s=:\"']~[a-z][\w.-]*/ pytest-of- hsperfdata_ _bazel_ xcuserdata/ /crontabs/"
        r" [^\w.]/(?:run/)?media/ /var/(?:spool/)?mail/"
        r" /scratch/ /home[s\d]/ \w/home/ \w/users/",
        rf"(?:(?:^|[\s=:\"'])~|(?:^|[^\w./\x1a-])(?:/run)?/(?:media|scratch)/(?:users/)?"
        rf"|(?:^|[^\w./:\x1a-])(?:(?:/[\w-]+){{1,3}}/(?:home|[Uu]sers)|(?:/[\w-]+)?/home[s\d])/)({_ACCOUNT})/"
        rf"|(?:pytest-of-|hsperfdata_|/_bazel_|/var/(?:spool/)?mail/|/crontabs/)({_ACCOUNT})"
        rf"|xcuserdata/({_ACCOUNT})\.xcuserdatad",
        _is_folder_owner,
        match=("cd ~«pdoe»/src", "/gpfs/lab/home/«pdoe»/run.sh", "/tmp/pytest-of-«pdoe»/pytest-0"),
        keep=("/app/src/home/widgets/index.js", "GET /api/users/profile/"),
    ),
    Rule(
        "user",
        IN_DOMAIN,
        r"""\b(?i:as|by|for|to|user|account|identity|owner):? ["']?[A-Z][A-Z0-9-]{2,14}\\{1,2}"""
        r"""([a-z][\w.-]*\w)(?:$|[\s"'),;])""",
        _is_user,
        match=(r"granted access to CORP\«pdoe»",),
        keep=(r"copying to OUT\main.obj",),
    ),
    Rule(
        "user",
        each(_MANAGES_USER, r"\s"),
        rf"(?:^|[$+#>&;] |sudo |RUN )(?:{either(_MANAGES_USER)}) (?:[^|;&]* )?({_ACCOUNT}) *(?:$|[|;&])",
        lambda found: _is_user_in_prose(found) and not holds(r" -[gGsdcek] $", found.before),
        match=("+ usermod -aG docker «pdoe»", "RUN useradd -m -s /bin/sh «pdoe» && make"),
        keep=("+ useradd -r nginx", "passwd is not installed"),
    ),
    Rule(
        "user",
        ALSO_BY_CUES + " " + each(_ACTING, r"\sas\s") + r" (?:login|authentication|access)\s\w+\sfor\s",
        rf"\b(?i:(?:{either(ALSO_DONE)}) by:?|(?:{either(_ACTING)}) as|(?:login|authentication|access) \w+ for) "
        rf"{QUOTE}?@?({_ACCOUNT})",
        _is_handle,
        match=("Lock held by «pdoyle» since noon", "Deploying as «pat.doyle»", "login failed for «jdoyle»"),
        keep=("closed by different brackets", "executed by msbuild", "Deploying as planned"),
    ),
]
