"""The names of machines on a private network. Under the strict profile, `sweeps` takes all the others."""

import re
from collections.abc import Iterable

from logkiln_core.redaction.patterns import holds
from logkiln_core.redaction.rules.rule import AT_HOST, QUOTE, Candidate, Rule, each, either
from logkiln_core.redaction.rules.words import FILE_ENDING, is_common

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
_OWN_NAMES += r" build[_\s]?host fqdn userdomain userdnsdomain logonserver using\sworker worker\sinformation"
_ROLES = r"host server machine node worker agent slave builder runner data\ssource"
_FAILING = (
    r"resolve\shost(?:name)?:? unknown\s?host(?:exception)?:? enotfound eai_again permanently\sadded remotely\son"
)
_REACHING = (
    rf"{_FAILING} connect(?:ing|ed|ion)?\sto deploying\sto \Wlookup --host(?:name)? \Wping(?:\s-c\s?\d+)? \Wssh "
)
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
    return holds(r"^[A-Za-z][\w-]*\d", found.value) and not is_common(found.value.rstrip(b"0123456789_-"))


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
        each(_ROLES, r"(?:[\\\"']*\s?(?:=|:\s|:\")|\s[\"']?[a-z][a-z-]*\d)") + " " + each(_REACHING, r"\s"),
        rf"(?:(?:\b|_)(?i:{either(_ROLES)}){_IS}(?:tcp:)?|(?:^|[\s(])(?i:{either(_ROLES)}) {QUOTE}?"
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
        r"\n[a-z]{3}\s+\d+\s\d\d:\d\d:\d\d\s\S+\s\S+:",
        rf"^[A-Z][a-z][a-z] [ \d]\d \d\d:\d\d:\d\d ({_HOST}) [\w/().-]+(?:\[\d+\])?: ",
        lambda found: _is_machine(found) and not found.value.isupper(),
        match=("Mar  3 10:00:01 «anvil» systemd[1]: Started",),
        keep=("Mar  3 10:00:01 localhost systemd[1]: Started",),
    ),
]
