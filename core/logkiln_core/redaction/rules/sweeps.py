"""Rules for what may stand on every line of a log: home folders, temporary names and, when strict, paths and hosts.

The patterns are the standard library's, which can split a block quickly and can look behind. Each begins with a literal
or at the start of a word, and its repeats are bounded, so time stays linear.
"""

import re
from functools import partial

from logkiln_core.profiles import Profile
from logkiln_core.redaction.patterns import holds, is_all
from logkiln_core.redaction.rules.rule import Sweep
from logkiln_core.redaction.rules.vocabulary import PUBLIC_HOSTS
from logkiln_core.redaction.rules.words import FILE_ENDING, UUID, is_common, is_stock_account, oddness
from logkiln_core.redaction.settings import Settings
from logkiln_core.redaction.view import COLOUR


def _account(name: bytes) -> tuple[int, int] | None:
    stock = is_stock_account(name) or holds(rf"{FILE_ENDING}$|^\d+$|^task_\d+$", name)
    return None if stock else (0, len(name))


# The random part of a name, as mktemp, Python, GCC, Java and others make it.
_TEMPORARY = re.compile(
    rb"(?:pip-[a-z-]+-|\.?tmp|build-env-|build-via-sdist-|easy_install-)(?P<a>[a-z0-9_]{8}|[A-Za-z0-9_]{6})(?![a-z0-9])"
    rb"|pip-(?P<b>\w{6,8})-[a-z]+$|cc(?P<c>[A-Za-z0-9]{6})\.|(?:rpm-)?tmp\.(?P<d>[A-Za-z0-9]{6,10})$"
    rb"|.*?(?P<e>%s|[0-9a-f]{12,}|\d{6,})" % UUID.encode()
)
_PIECE = re.compile(rb"[A-Za-z0-9_]{6,}")


def _random_part(name: bytes) -> tuple[int, int] | None:
    if (found := _TEMPORARY.match(name)) and not is_common(found[found.lastindex or 0]):
        return found.span(found.lastindex or 0)
    for piece in reversed(list(_PIECE.finditer(name))):
        if oddness(piece[0]) >= 0.55 and not is_all(r"[a-z_]+\d*|x86_64|[A-Z_]+", piece[0]):
            return piece.span()
    return None


def _unless_words(name: bytes) -> tuple[int, int] | None:
    return None if name[-8:].isalpha() and oddness(name[-8:]) < 0.3 else _random_part(name)


def _whole(value: bytes) -> tuple[int, int]:
    return 0, len(value)


_SYSTEM = (
    r"/(?:usr|s?bin|lib\w{0,3}|etc|proc|sys|dev|boot|System|Library|Applications|nix/store|opt/(?:homebrew|hostedtoolcache)"
    r"|var/(?:cache|log|lib/(?:apt|dpkg|rpm)))|[A-Za-z]:/(?i:windows|program files(?: \(x86\))?)"
)
_ROOT = re.compile(
    rb"(?:[A-Za-z]:)?[/\\]+(?:(?:mnt/[a-z]/)?(?:home|Users)[/\\]+[^/\\]+(?:[/\\]+|$)|(?:tmp|opt|var|srv|mnt|root|run)(?:[/\\]+|$))?"
)
_FILE = re.compile(rb"[/\\]+[^/\\]+\.[A-Za-z]\w{0,11}$|(?:(?<=bin)|(?<=dir-\w{12}\]))/[^/]+$|[/\\]+$")


def _folders(allowed: tuple[str, ...], path: bytes) -> tuple[int, int] | None:
    plain = re.sub(rb"[/\\]+", b"/", path) + b"/"
    if holds(rf"^(?:{_SYSTEM})/", plain) or plain.startswith(
        tuple(f"{p}/".replace("\\", "/").encode() for p in allowed)
    ):
        return None
    start = root.end() if (root := _ROOT.match(path)) else 0
    end = file.start() if (file := _FILE.search(path)) else len(path)
    return (start, end) if start < end and plain.count(b"/") > 2 - (b":" in plain) else None


def _foreign(host: bytes) -> tuple[int, int] | None:
    labels = host.lower().split(b".")
    public = any(b".".join(labels[at:]) in PUBLIC_HOSTS for at in range(len(labels)))
    return None if public or is_all(r"127\.[\d.]+|0\.0\.0\.0", host) else (0, len(host))


def _foreign_domain(host: bytes) -> tuple[int, int] | None:
    package = holds(r"^(?:java|javax|org|com|io|net|sun|jdk|scala|System|Microsoft|self)\.|\.[A-Z]", host)
    return None if package else _foreign(host)


_CHARACTER = r"[\w\x80-\xc1\xc3-\xe1\xe3-\xff]"  # \xc2 and \xe2 begin odd spaces, quotation marks and dashes
_ACCOUNT = rf"{_CHARACTER}{{1,64}}+(?:(?:[.~@'-]|(?:{COLOUR.decode()}){{1,4}})(?!s\b){_CHARACTER}{{1,64}}+){{0,8}}+"
_FULL_NAME = rf"{_ACCOUNT}(?:(?:(?: |%20|\\ |\xc2\xa0)(?:[A-Z\xc3-\xdf]|van |de ){_CHARACTER}{{0,32}}\.?){{1,3}}"
_FULL_NAME += r"(?=[\\/\"']|%5C|%2F|\r?$)| [a-z]{2,32}(?=\\\w))?"
_SLASH = r"(?:\\{0,4}/|\\{1,8}|%(?:25)?(?:2[Ff]|5[Cc]))"
_SEGMENT = r"(?:[\w.@+~%=\x80-\xe1\xe3-\xff-]|\[[a-z][a-z0-9-]{8,40}\])"
_TLD = "com|org|net|io|dev|edu|gov|mil|biz|cloud|tech|xyz|ai|co|eu|uk|de|fr|nl|ch|cn|jp|ru|br|au|ca|us|se|test|example"


def _at_root(word: str) -> str:
    """The word as the first folder of a path, and not as part of a URL or of a relative path."""
    leads = (
        r"[^\w.\]]/",
        r"[^\da-f]\]/",
        r"-[A-Za-z]/",
        r"[\d\[][mK]/",
        r"\\[nrt]/",
        r"/[a-z]/",
        r"/(?:var|usr|mnt|nfs)/",
        "/export/",
        r"[^\w]\\/",
    )
    escaped = (
        r"(?:%2[Ff]|%3[AaDd]|%2[02])%2[Ff]",
        r"[^\w]%2[Ff]",
        r"[:$]\\",
        r":\\\\",
        r"[=\s]\\",
        "/Volumes/Data/",
        r"Ubuntu/",
        r":\\\\\\\\",
        r"%3[Aa]%5[Cc]",
        r":%5[Cc]",
    )
    behind = "|".join(f"(?<={lead}{word})" for lead in (*leads, *escaped, "^/", r"^\\"))
    return f"{word}(?:{behind}){_SLASH}"


def _windows_home(cue: str, folder: str, example: str) -> Sweep:
    pattern = rf"(?m)({folder}[/\\]{{1,4}})({_FULL_NAME})"
    return Sweep("user", cue, pattern, _account, (example,), (example.replace("«pdoe»", "Public"),), teaches=True)


def _temporary(cue: str, folder: str, example: str) -> Sweep:
    pattern = rf"({folder}[/\\]{{1,4}})([\w.-]{{6,128}}+)(?!\[)"
    return Sweep("tmp", cue, pattern, _random_part, (example,), ("/tmp/build/output.log", r"C:\Temp\installer.log"))


_STANDARD = [
    Sweep(
        "user",
        r"/home[/\\] %2fhome%",
        rf"({_at_root('home')})({_ACCOUNT})",
        _account,
        match=('File "/home/«pdoe»/src/setup.py"', "-I/home/«al»/include", "file%3A%2F%2F%2Fhome%2F«pdoe»%2Fa.html"),
        keep=("/home/runner/work/app", "https://docs.example.com/home/guide/index.html", "src/home/views/a.js"),
        teaches=True,
    ),
    Sweep(
        "user",
        r"[/\\](?-i:U)sers[/\\] %(?:2f|5c)users%",
        rf"(?m)({_at_root('Users')})({_FULL_NAME})",
        _account,
        match=(
            r"C:\Users\«Pat Doe»\vcpkg",
            r"C:\Users\«pat doe»\vcpkg",
            r'"C:\\Users\\«pdoe»\\source"',
            "/mnt/c/Users/«pdoe»/src",
            "/Users/«pdoe»",
        ),
        keep=(r"C:\Users\Public\Documents", "https://example.com/scim/Users/schema"),
        teaches=True,
    ),
    _windows_home(r":[/\\]+(?-i:users|USERS)[/\\]", r":[/\\]{1,4}(?:users|USERS)", r"c:\users\«pdoe»\appdata"),
    _windows_home(r"documents\sand\ssettings", "Documents and Settings", r"C:\Documents and Settings\«pdoe»"),
    _windows_home(r"\\home\\", r"\\home(?<=[\w$]\\home)", r"\\wsl$\Ubuntu\home\«pdoe»\src"),
    Sweep(  # often an organisation, whose name is also in its packages: so it teaches nothing
        "user",
        r"pull\srequest\s#\d+\sfrom\s",
        r"(pull request #\d{1,9} from )([\w-]{1,39})(?=/)",
        _account,
        match=("Merge pull request #12 from «pdoe»/fix-cache",),
        keep=("Merge pull request #12 from dependabot/pip",),
    ),
    Sweep(
        "tmp",
        "/var/folders/",
        r"(/var/folders/)(\w\w/[\w+-]{20,64})",
        _whole,
        match=("/var/folders/«zz/<l30>»/T/out.o",),
        keep=("/var/folders/",),
    ),
    _temporary(r"\\tmp\\", r"\\tmp", r"C:\tmp\build-«x1K9q2Zr»"),
    _temporary("/tmp/", "/tmp", "/tmp/pip-wheel-«68ui2lyu»/a.whl /tmp/cc«Xq3b9Z».o"),
    _temporary(r"/(?-i:temp)/", "/temp", "/work/temp/«<h32>»"),
    _temporary(r"_temp[/\\]", "_temp", "/work/_temp/«<h32>».sh"),
    _temporary(r"\\(?-i:temp)\\", r"\\temp", r"c:\temp\«<h32>»"),
    _temporary(r"[/\\](?-i:Temp)[/\\]", "Temp", r"C:\Windows\Temp\tmp«k2x9_q1z»\a.c"),
    _temporary(r"[/\\](?-i:TEMP)[/\\]", "TEMP", r"C:\TEMP\«<h8>-<h4>-<h4>-<h4>-<h12>».cmd"),
    _temporary("/(?-i:T)/", "/T", "$HOME/T/tmp.«aB3xK9qLm2»"),
    Sweep(
        "tmp",
        r"[^p][/\\]pip-[a-z-]+-\w{8}\W",
        r"()(pip-(?<=[/\\]pip-)[a-z-]{3,24}-[a-z0-9_]{8})(?![\w\[-])",
        _unless_words,
        match=("/work/pip-build-env-«x1k9_q2z»/overlay",),
        keep=("/src/pip-tools-examples/setup.py",),
    ),
    Sweep(
        "tmp",
        r"[^p][/\\]\.?tmp\w{8}\W",
        r"()(tmp(?<=[/\\.]tmp)[a-z0-9_]{8})(?![\w\[-])",
        _unless_words,
        match=("/work/tmp«x1k9_q2z»/a.c",),
        keep=("/usr/lib/tmpfilesystem",),
    ),
]
_STRICT_HOSTS = [
    Sweep(
        "host",
        "://",
        r"(://(?<!file://)(?:[^\s/@\"']{1,256}@)?+)([\w-]{1,63}+(?:\.[\w-]{1,63}+){0,16})",
        _foreign,
        match=("GET https://«files.example.com»/a.tgz",),
        keep=("https://github.com/example/",),
    ),
    Sweep(
        "host",
        rf"\.(?:{_TLD})\W",
        rf"()(?<![\w.-])((?:[A-Za-z0-9][\w-]{{0,62}}+\.){{1,16}}(?:{_TLD}))(?![\w(-]|\.\w)",
        _foreign_domain,
        match=("Resolving «files.example.com»... done", "git@«git.example.org»:tools/core.git"),
        keep=("import java.io", "git@github.com:example/core.git"),
    ),
]


def sweeps(profile: Profile, settings: Settings) -> list[Sweep]:
    """In the order in which they apply."""
    if profile is Profile.SECRETS:
        return []
    chosen = [*map(_prefix_sweep, sorted(settings.path_prefixes, key=len, reverse=True)), *_STANDARD]
    return [*chosen, *_STRICT_HOSTS, _folder_sweep(settings.allow_paths)] if profile is Profile.STRICT else chosen


def _prefix_sweep(prefix: str) -> Sweep:
    drive, *folders = map(re.escape, re.split(r"[/\\]+", prefix))
    body = _SLASH.join(folders)
    pattern = rf"{'(?i)' * bool(drive)}({drive}{_SLASH})({body})(?![\w-]|\.\w)"
    return Sweep("dir", folders[-1].replace("\\ ", r"\s"), pattern, _whole)


def _folder_sweep(allowed: tuple[str, ...]) -> Sweep:
    start = r"(?:(?<![\w./\\~\]<*$})%-])|(?<=-[A-Z])|(?<=file://)|(?<=[\d\[][mK])|(?<=\\n))"
    unix = rf"(?:/(?:{_SEGMENT}{{1,255}}+(?: [A-Z]\w{{1,32}}(?=/))?)(?<![.=])|/{_SEGMENT}{{1,255}}(?<![.=])){{1,64}}"
    windows = rf"[A-Za-z]:(?:[/\\]{{1,4}}{_SEGMENT}{{1,255}}+(?:(?: [\w().-]{{1,32}}){{1,4}}(?=\\))?){{1,64}}"
    return Sweep(
        "dir",
        r"/ \\",
        rf"()(?=/|[A-Za-z]:){start}({unix}|{windows})",
        partial(_folders, allowed),
        match=("cc -I/srv/«acme/rocket/include» /«work/rocket»/main.c", r"D:\«acme\rocket»\main.obj"),
        keep=("/usr/include/stdio.h", "src/rocket/main.c", "https://github.com/example/rocket/"),
    )
