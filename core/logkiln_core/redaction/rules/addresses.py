"""IP and MAC addresses. The difficulty is all that looks like one: versions, scopes, times and fingerprints."""

import ipaddress

from logkiln_core.redaction.patterns import holds
from logkiln_core.redaction.rules.rule import Candidate, Rule, each

_NETWORK = (
    r"(?i)(?:\b|_)(?:ips?|ipv4|inet|addr\w*|hosts?|\w*server|connect\w*|ping|ssh|dns|gateway|gw|proxy|peer|client|route"
    r"|remote|resolv\w+|listen\w*|bind|bound|tcp|udp|dial|trying|port|via|src|dst|forwarded|reach\w*|nameservers?)(?:\b|_)"
)
_VERSION_BEFORE = (
    r"(?i)(?:version\w*|\bver|\brelease|\brev|\bsdk|\bfirmware|\bdriver|\bsection|\boid|\bupgrad\w+|\bkernel)\W{0,6}"
    r"(?:(?:is|to|of|from)\W+)?$|versions:[^)]*$|(?:[=<>~!]=|[~^<>]) ?$|[a-z0-9][-_+]$|[\w.-]:[\w.-]+:$|\w[/\\]$|\\$"
)
_VERSION_AFTER = r"^(?:[A-Za-z+~_]|-\w|\.\w|\\\w)"
# The same on every network.
_WELL_KNOWN = {b"1.1.1.1", b"1.0.0.1", b"8.8.8.8", b"8.8.4.4", b"9.9.9.9", b"169.254.169.254"}
_PAIR = "[0-9A-Fa-f]{2}"
_GROUP = "[0-9A-Fa-f]{1,4}"


def _is_ipv4(found: Candidate) -> bool:
    value, before, after = found.value, found.before, found.after
    parts = value.split(b".")
    if len(parts) != 4 or any(len(part) > 3 or int(part) > 255 or (len(part) > 1 and part[0] == 48) for part in parts):
        return False
    first, second, *rest = map(int, parts)
    if first in (0, 127) or first >= 224 or value in _WELL_KNOWN:
        return False
    if holds(r"[A-Za-z]$", before) and not holds(r"(?:\\[nrt]|%[0-9A-F]{2}|\s-[a-zA-Z])$", before):
        return False
    if (first, second) == (192, 168) or (first == 172 and 16 <= second < 32) or holds(r"//$|[ \[(]/$", before):
        return True
    if holds(r"^(?::\d{2,5}\b|#53|\.(?:nip|sslip|xip)\.io| port )", after) and not holds(r"[\w.-]:[\w.-]+:$", before):
        return True
    if holds(_VERSION_AFTER, after) and not holds(r"^(?:-\d+\.\d+\.\d+\.\d|\\[nr\"])", after):
        return False
    if holds(_VERSION_BEFORE, before):
        return (
            holds(r"(?i)(?:\.[a-z]{2,}/|node: +\S+/|(?:ip|host|addr|node)[-_]|\d\.\d+-|[-=]> ?|\\\\)$", before)
            and first >= 10
        )
    large = sum(part > 31 for part in (second, *rest))
    if first > 22 and (large or rest[1]):
        return True
    networked = holds(_NETWORK, before[-48:]) or holds(r"^/\d\d?\b| - - \[", after[:8])
    if first == 10:  # a version only where it follows a word that could be a product's name
        product = holds(r"\w \(?$", before) and not holds(
            r"(?i)\b(?:from|to|at|on|for|is|and|node|with|of) \(?$", before
        )
        package = holds(r"[a-z]-[\w-]+[ (]+$", before)
        return networked or not product or (rest[1] > 99 and not package)
    named = holds(rf"{_NETWORK}\W*(?:to )?$", before) and not holds(
        r"(?i)(?:server|client|proxy|dns|\w-\w+)\W*$", before
    )
    return large > 1 or named or (large > 0 and (networked or rest[1] > 99))


def _is_ipv6(found: Candidate) -> bool:
    try:
        address = ipaddress.IPv6Address(found.value.decode())
    except ValueError:
        return False
    if address.ipv4_mapped or address.is_multicast or holds(r"^(?:\w|:\w|\()", found.after):
        return False
    # Only these ranges are in use, which rules out `a::b`, `dec::add` and `::1`.
    in_use = holds(r"(?i)^(?:[23][0-9a-f]{3}|f[cd][0-9a-f]{2}|fe[89ab][0-9a-f]):", found.value)
    return in_use and not found.value.lower().endswith((b"fe00::0", b"fe80::", b"fc00::", b"fd00::"))


def _is_mac(found: Candidate) -> bool:
    digits = found.value.translate(None, b":-.").lower()
    if len(digits) != 12 or len(set(digits)) == 1:
        return False
    dated = digits.isdigit() and b":" not in found.value
    return not dated or holds(r"(?i)mac|ether|physical|hw", found.before)


RULES = [
    Rule(
        "ip",
        each(
            r"[^\w./:-][1-9]\d? [^\w.](?:1[013-9]\d|12[^7]|2\d\d) [/:][1-9]\d //\d"
            r" \Wip\w*:\d [a-z_-]1(?:0|[79]2) \\[nrt]\d+ %[23]\w\d\d+",
            r"\.\d{1,3}\.\d{1,3}\.\d",
        ),
        r"(?:%[23][0-9A-F])?(\d+(?:\.\d+){3,})",
        _is_ipv4,
        match=(
            "Connecting to «10.1.2.3»:8080",
            "mirror.example.com («52.10.4.117») port 443",
            "inet «192.168.1.20»/24",
        ),
        keep=(
            "Successfully installed tool-10.2.3.44",
            "version 10.14.2.1",
            "org.example:db:jar:10.14.2.0",
            "127.0.0.1:80",
            "mask 255.255.255.0",
        ),
    ),
    Rule(
        "ip",
        r"-\d{1,3}-\d{1,3}-\d{1,3}[^\d:]",
        r"\b(?:(?i:ip|ec2|host|node|pool|static|cpe)-(\d{1,3}(?:-\d{1,3}){3})\b|((?:10|172|192)(?:-\d{1,3}){3})\.[a-z][\w-]*\.[a-z])",
        lambda found: all(int(part) < 256 for part in found.value.split(b"-")) and not found.value.startswith(b"127-"),
        match=("Running on ip-«10-1-2-3»",),
        keep=("backup-24-01-02-03",),
    ),
    Rule(
        "ip",
        r"::[0-9a-f]{1,4}[^\w(<] \d:: :[0-9a-f]+:[0-9a-f]+:[0-9a-f]+:[0-9a-f]+:",
        rf"(?:^|[^\w:]|[g-zG-Z]\w?:)({_GROUP}(?:::?{_GROUP}){{1,7}}(?:::)?)",
        _is_ipv6,
        match=("inet6 «fd12:3456:789a::1f»/64 scope global", "dial tcp [«2001:db8::8a2e:370:7334»]:443"),
        keep=("candidate dec::add and a::b", "listening on [::1]:80", "2024:01:02:03:04:05"),
    ),
    Rule(
        "mac",
        r":\w\w:\w\w:\w\w: -[\da-f]{2}-[\da-f]{2}-[\da-f]{2}-[\da-f]{2}- \.[0-9a-f]{4}\.[0-9a-f]{4}\W",
        rf"\b({_PAIR}(?::{_PAIR}){{5,}}|{_PAIR}(?:-{_PAIR}){{5,}}|[0-9a-f]{{4}}\.[0-9a-f]{{4}}\.[0-9a-f]{{4}})\b",
        _is_mac,
        match=("link/ether «02:42:ac:11:00:02» brd ff:ff:ff:ff:ff:ff", "Physical Address: «00-15-5D-01-80-0A»"),
        keep=("MD5:16:27:ac:a5:76:28:2d:36:63:1b:56:4d:eb:df:a6:48", "log-24-01-02-03-04-05"),
    ),
]
