"""The names of machines on a private network. Under the strict profile, `sweeps` takes all the others."""

import re
from collections.abc import Iterable

from logkiln_core.redaction.patterns import holds
from logkiln_core.redaction.rules.rule import AT_HOST, IN_DOMAIN, QUOTE, Candidate, Rule, each, either
from logkiln_core.redaction.rules.words import FILE_ENDING, is_common, is_plain

_LABEL = r"[A-Za-z0-9](?:[\w-]*[A-Za-z0-9])?"
_HOST = rf"{_LABEL}(?:\.{_LABEL})*"
_AFTER_ESCAPE = r"(?:\\[nrt]|%[234][0-9A-F])?"
_PRIVATE = r"\.internal \.corp \.lan \.local \.localdomain \.intranet \.intra \.home\.arpa \.svc \.consul \.private"
_PRIVATE += r" \.priv \.home \.ts\.net " + each(
    r"\.internal \.corp \.intra(?:net)? \.int \.lan \.ad \.priv",
    r"\.(?:[a-z0-9-]+\.)+(?:com|net|org|io|dev|edu|gov|cloud|test|example|co|uk|eu|de|fr|nl|ch|cn|jp)",
)
_IS = rf"{QUOTE}?[ \t]*(?:\. )*(?:=>|[:=])[ \t]*{QUOTE}?"
_OWN_NAMES = each("host computer machine node agent runner worker slave", r"[_.\s-]?name")
_OWN_NAMES += r" build[_\s]?host fqdn userdomain userdomain_roamingprofile userdnsdomain logonserver"
_OWN_NAMES += r" using\sworker worker\sinformation"
_ROLES = r"host\sname (?:batch|exec|remote|target)?host server machine node(?:list)? worker agent slave builder"
_ROLES += r" runner data\ssource"
_FAILING = (
    r"resolve\shost(?:name)?:? unknown\s?host(?:exception)?:? enotfound eai_again permanently\sadded remotely\son"
)
_REACHING = (
    rf"{_FAILING} connect(?:ing|ed|ion)?\sto deploying\sto \Wlookup --host(?:name)? \Wping(?:\s-c\s?\d+)? \Wssh "
)
_REACHING += r"authenticating\sto "
_REACHING += each("running built building executing started", r"\s(?:by\s\S+\s)?on")
_SCHEMES = "https?|ssh|s?ftp|tcp|smb|nfs|ldaps?|amqps?|redis|mysql|postgres(?:ql)?|mongodb|grpc|sqlserver"
_CODE = (
    r"^(?:com|org|net|io|java|javax|jdk|sun|scala|kotlin|android|self|this|os|sys|py|_?thread\w*|gevent|werkzeug|asgiref"
    r"|env|rc|settings|config|maven|user|docker-compose|google)\.|[a-z][A-Z][a-z]\w*\.|^[A-Z][a-z]+\.[A-Z]"
)
_EVERYWHERE = (
    r"(?i)^(?:localhost\b|(?:host|gateway)\.docker\.internal|metadata\.google|kubernetes\.default"
    r"|(?:svc\.)?cluster\.local)"
)
_PLATFORM = (
    r"(?i)^(?:(?:ubuntu|windows|macos|debian|centos|fedora|alpine|linux|darwin|win|python|java|node|jdk|tls|http|utf|sha"
    r"|ipv|gw|arm|armv|amd|aarch|ppc|riscv|s|i|v)?[-_]?\d[\d.]*(?:x|l|le)?|(?:x86|ip6-|pool-|thread-).*|.*-(?:gnu\w*|musl\w*|latest)"
    r"|ubuntu|debian|centos|fedora|alpine|darwin|(?:mon|tue|wed|thu|fri|sat|sun)(?:_.*)?)$"
)
# What machines are named after.
_PURPOSES = (
    "web www app api db sql pg srv server host node worker agent slave builder bld runner ci vm box gpu cn rack mq"
    " kafka redis cache proxy lb nas bastion jump gateway prod prd stg stage staging dev qa uat ws pc mac"
)
_PURPOSE = f"(?:{either(_PURPOSES)})"
_PERSONAL = "(?:laptop|desktop|workstation|macbook|mbp|imac|thinkpad|pc)"
_CLIENTS = "psql pg_dump pg_restore pg_isready mysql mysqldump mysqladmin mariadb redis-cli ipmitool"
_PORTS = "1433|1521|2181|2379|3306|5432|5671|5672|6379|6443|8080|8081|8443|9042|9092|9093|9200|11211|27017"
_PUBLIC = r"\.(?:com|org|net|io|dev|edu|gov|test|example|[a-z]{2})$"


def _is_private(found: Candidate) -> bool:
    value, before = found.value, found.before
    if holds(_EVERYWHERE, value):
        return False
    if holds(r"(?://|@|\\\\)$", before) or holds(r"^:\d{2,5}\b", found.after):
        return True
    if holds(_CODE, value) or holds(r"^[(=]|^ = ", found.after):
        return False
    if holds(r"(?:[/\\$]|[^.*]\.|^\.|-D|(?:import|package|module|namespace|Compiling) )$", before):
        return False
    named = holds(
        r"(?i)host|server|connect|resolv|ssh|ping|dns|domain|proxy|url|addr|\b(?:on|to|at|via) \W?$", before[-40:]
    )
    if holds(r"\.(?:home|private|priv|svc)$", value):
        return holds(r"\d|-", value) and (named or value.count(b".") > 1)
    return named or holds(r"[\d-]|\..*\.|\.(?:corp|lan|localdomain|intranet)$", value)


def _is_machine(found: Candidate) -> bool:
    value = found.value
    if len(value) < 3 or is_common(value) or holds(rf"{_EVERYWHERE}|{_PLATFORM}|{FILE_ENDING}$|^ip-\d", value):
        return False
    return not holds(_CODE, value) and not holds(r"^(?:[(\[=]|://|::|@|\\[xu])", found.after)


def _is_own_name(found: Candidate) -> bool:
    first = found.value.partition(b".")[0]
    public = holds(_PUBLIC, found.value) and not holds(r"\d", first)
    prose = first.isalpha() and holds(r": $", found.before) and holds(r"^ [a-zA-Z]", found.after)
    return _is_machine(found) and not public and not prose


def _is_bare_name(found: Candidate) -> bool:
    """A single label, where any word could stand: it must be numbered, have a port, or have nothing else to be."""
    if b"." in found.value or not _is_machine(found):
        return False
    if holds(r"[\w-]:$", found.before) and found.after.startswith(b":"):  # a package's coordinates
        return False
    certain = holds(rf"(?:(?i:{either(_FAILING)}) |(?:HOST|Server|Source)=|--host )\W?$", found.before)
    if certain or holds(r"^(?::\d{2,5}\b|\W* port\b)", found.after):
        return True
    if b"-" in found.value and holds(r"""(?i)(?:host(?: name)?(?:: +| ["']|=|": ?")|lookup )$""", found.before):
        return not holds(r"^ (?:[a-z]{3}|[A-Z])", found.after)
    return holds(r"^[A-Za-z][\w-]*\d", found.value) and not is_common(found.value.rstrip(b"0123456789_-"))


def _is_addressed(found: Candidate) -> bool:
    """A numbered name before a port or an address, which a package before its version also looks like."""
    package = holds(r"^lib", found.value) or holds(r"^ ?\([\d.]+(?:[-+~]|\) (?:\.\.\.|over))|^:\d+[.:-]\w", found.after)
    numbered = holds(r"^[a-z][a-z0-9-]{2,}\d$", found.value)
    program = found.value.isalnum() and is_common(found.value.rstrip(b"0123456789"))
    return numbered and not package and not program and _is_machine(found._replace(after=b""))


def _is_named_like_one(found: Candidate) -> bool:
    """By its purpose and a number, as `web-03`, or by its owner, as `pats-laptop`."""
    shaped = holds(
        rf"(?i)(?:^|-)[a-z]{{0,2}}?{_PURPOSE}(?:(?:-[a-z]+)*-?[a-z]?\d+[a-z]?$)|\w-{_PERSONAL}$", found.value
    )
    thread = holds(r"(?i)thread|pool|exec|fork|dispatcher", found.before[-24:] + found.value)
    return shaped and not thread and _is_machine(found) and not holds(r"^(?:[/\\]|\.\w|:\d+\.)", found.after)


def _is_one_of_a_fleet(found: Candidate) -> bool:
    """Anywhere but in a path or a longer name."""
    alone = holds(r"""(?:^|[\s"'=,(\[<|])$""", found.before) and not holds(r"^[.-]\w", found.after)
    return alone and _is_named_like_one(found)


def domain_rules(domains: Iterable[str]) -> list[Rule]:
    """A site's own domains."""
    return [
        Rule("host", domain, rf"(?:^|[^\w-]){_AFTER_ESCAPE}((?:{_LABEL}\.)*(?i:{domain}))\b")
        for domain in map(re.escape, domains)
    ]


RULES = [
    Rule(
        "host",
        each(_PRIVATE, r"(?:[^\w.-]|\.\W)"),
        rf"{_AFTER_ESCAPE}({_HOST}(?:{either(_PRIVATE)}|\.(?:LOCAL|CORP|LAN|INTERNAL)))(?:[^\w.-]|\.\W|\.?$)",
        _is_private,
        match=("Could not resolve host: «cache.build.internal»", "GET https://«nexus.corp.example.com»/repo"),
        keep=("package jdk.internal is hidden", "threading.local()", "-Dmaven.repo.local=repo", "copy .env.local"),
    ),
    Rule(
        "host",
        each(_OWN_NAMES, r"[\\\"'\s.]*[:=>]")
        + r" linux\x20\S+\x20\d linux\sversion\x20\d darwin\s desktop- laptop- \Wwin-\w{7}",
        rf"(?i:{either(_OWN_NAMES)})(?:{_IS}|>)\\*({_HOST})"
        rf"|(?:Linux|Darwin) ({_HOST}) \d+\.\d+\.\d\S* (?:#|Darwin|x86|aarch|arm)"
        rf"|Linux version \S+ \([\w.\x1a-]+@({_HOST})\)|\b((?:DESKTOP|LAPTOP|WIN)-[A-Z0-9]{{7,11}})\b",
        _is_own_name,
        match=("HOSTNAME=«anvil-07»", "Machine name: '«fv-az123-456»'", "Linux «anvil» 6.1.0-9-amd64 #1 SMP"),
        keep=("hostname: localhost", "Hostname: www.example.com"),
    ),
    Rule(
        "host",
        r"hostname:\s[\w-]+@\d",
        rf"hostname: [0-9a-f-]{{36}}@\d+\.({_HOST})",
        match=("hostname: <h8>-<h4>-<h4>-<h4>-<h12>@1.«worker-org-7-gce»",),
        keep=("hostname: ci@1.example",),
    ),
    Rule(
        "host",
        each(_ROLES, r"(?:[\\\"']*\s?(?:=|:\s|:\")|\s[\"']?[a-z][a-z-]*\d|\s[\"'][a-z]+-)")
        + " "
        + each(_REACHING, r"\s"),
        rf"(?:(?:\b|_)(?i:{either(_ROLES)}){_IS}(?:tcp:)?|(?:^|[\s(])(?:(?i:{either(_ROLES)}) )+{QUOTE}?"
        rf"|(?i:{either(_REACHING)}) (?:(?:{either(_ROLES)}) )?{QUOTE}?)({_HOST})(?: via ({_HOST}))?",
        _is_bare_name,
        match=("Building remotely on «anvil-07» in workspace", "DB_HOST=«ledger»", "Connecting to «ledger»:5432"),
        keep=("Running on ubuntu-22", "Host: x86_64-linux-gnu", "Server: nginx", "Connecting to database"),
    ),
    Rule(
        "host",
        rf"://[\w-]+[^\w.-] [\s\"'=(]\\\\ {AT_HOST}",
        rf"(?:{_SCHEMES})://(?:[^\s/@]*@)?({_HOST})|(?:^|[\s\"'=(])\\\\(?:\\\\)?({_LABEL})\\+\w\w"
        rf"|[\w\x1a]@({_LABEL})(?::(?:[~]|/\w|$| Permission)| [~\w/-]+ ?[\]%$#])|\bssh .*?[\w\x1a]@({_LABEL})(?:\s|$)"
        r"|\b[a-z]+@([a-z]{3,}-\d+)(?:\s|$|\))",
        lambda found: _is_machine(found) and not holds(r"\.|^(?:wsl|[ux][0-9a-f]+$)", found.value),
        match=("GET http://«ledger»:8081/health", r"copy to \\«fileserver2»\drop", "root@«anvil-07»:~# make"),
        keep=("http://localhost:8080/", "postgres://db:5432/app", "ssh root@localhost uptime"),
    ),
    Rule(
        "host",
        r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\s+\d+\s\d\d:\d\d:\d\d\s\S+\s\S+:",
        rf"^[A-Z][a-z][a-z] [ \d]\d \d\d:\d\d:\d\d ({_HOST}) [\w/().-]+(?:\[\d+\])?: ",
        lambda found: _is_machine(found) and not found.value.isupper(),
        match=("Mar  3 10:00:01 «anvil» systemd[1]: Started",),
        keep=("Mar  3 10:00:01 localhost systemd[1]: Started",),
    ),
    Rule(
        "host",
        each(r"\son \sto \sfrom \sat \svia", r"\s[\"']?[a-z-]+\d+[a-z]?(?:[^\w./-]|\.\s)")
        + r" @[a-z-]+-\d"
        + rf" -{_PERSONAL}\W",
        rf"(?: (?i:on|to|from|at|via) {QUOTE}?|[a-z\x1a]@)({_LABEL})",
        _is_named_like_one,
        match=("Lock taken on «web-03» at noon", "celery@«worker-eu-3» ready", "Last login from «pats-laptop»"),
        keep=("upgrading to node18", "switched to log4j2", "running in thread pool on worker-1"),
    ),
    Rule(
        "host",
        rf"\d:(?:{_PORTS}|/[a-z]) \d\s?[(\[/](?:10|172|192)\.\d+\.\d+\.",
        rf"(?:^|[\s\"'=,(\[])({_LABEL})(?::(?:{_PORTS})\b|:/(?:export|srv|vol|data|home|mnt)"
        r"| ?[(\[/](?:10|172|192)(?:\.\d+){3}\b)",
        _is_addressed,
        match=("servers = [«kafka-a1»:9092, «kafka-a2»:9092]", "«nas02» («192.168.0.9») is up"),
        keep=("db:5432", "FROM python3:8080-slim", "Setting up tool2 (10.2.1.6) ..."),
    ),
    Rule(
        "host",
        r"(?:ok|changed|fatal|failed|skipping):\s\[ :\sok=\d >\s(?:establish|ssh:|exec\s|put\s)",
        rf"\b(?:ok|changed|fatal|failed|skipping): \[({_LABEL})(?: -> ({_LABEL}))?\](?:$|:| =>| \(item)"
        rf"|({_LABEL}) +: ok=\d|<({_LABEL})> (?:ESTABLISH|SSH:|EXEC|PUT) ",
        _is_machine,
        match=("fatal: [«anvil»]: UNREACHABLE!", "«anvil»   : ok=4    changed=1", "<«anvil»> EXEC /bin/sh"),
        keep=("ok: [localhost]", "failed: [Errno 2] No such file"),
    ),
    Rule(
        "host",
        each(rf"\Wssh \Wscp rsync {_CLIENTS}", r"\s") + r" '@' node/[\w-]+\s+[a-z]+ed assigned\s\S+/ \d\.trx",
        rf"(?:^|[$+#>&;] )ssh (?:-[bcEeFiJLlmopRSw] \S+ |-\w+ )*({_LABEL})(?: |$)"
        rf"|\b(?:scp|rsync) (?:\S+ )*?({_LABEL}):(?:[/~]|$| )"
        rf"|\b(?:{either(_CLIENTS)}) (?:\S+ )*?-[hH] ({_LABEL})(?: |$)"
        rf"|'@'({_LABEL})'|(?:^|\s)node/({_LABEL}) +[a-z]+ed$|Successfully assigned \S+/\S+ to ({_LABEL})(?:$|\s)"
        r"|_([A-Za-z][A-Za-z0-9-]+)[_ ]\d{4}-\d\d-\d\d[_ ][\d_]+\.trx",
        lambda found: _is_machine(found) and not is_plain(found.value),
        match=(
            "+ ssh -i id -p 2222 «anvil» uptime",
            "scp app.tgz «anvil»:/srv/drop/",
            "psql -h «anvil» -l",
            "denied for 'root'@'«anvil»'",
            "node/«anvil» cordoned",
        ),
        keep=("+ ssh -p 2222 localhost", "ssh is not installed", "mysql -h mysql", "node/index.js changed"),
    ),
    Rule(
        "host",
        IN_DOMAIN,
        r"""\b(?i:as|user|account|identity|owner):? ["']?([A-Z][A-Z0-9-]{2,14})\\{1,2}"""
        r"""[A-Za-z][\w.-]*\w(?:$|[\s"'),;])""",
        lambda found: _is_machine(found) and found.value not in (b"BUILTIN", b"WORKGROUP", b"AZUREAD"),
        match=(r"Login failed for user '«ACME»\«pdoe»'.",),
        keep=(r"running as BUILTIN\Administrator",),
    ),
    Rule(
        "host",
        rf"(?:{'|'.join(sorted({word[-2:] for word in _PURPOSES.split()}))})-?0\d\d?[^\w./-]",
        rf"\b((?i:(?:[a-z]+-)*[a-z]{{0,4}}{_PURPOSE})-?0\d\d?)\b",
        _is_one_of_a_fleet,
        match=("«prod-db-02» is out of space", "[«web01»] restarting"),
        keep=("worker-1 started", "data/db01/a.bin"),
    ),
]
