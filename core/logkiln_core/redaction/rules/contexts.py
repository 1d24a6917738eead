"""Secrets that the text around them gives away: a name, a header, a URL, a statement or a sentence."""

from logkiln_core.redaction.patterns import holds, is_all
from logkiln_core.redaction.rules.naming import LAST_WORDS, STEMS, meaning
from logkiln_core.redaction.rules.rule import AT_HOST, QUOTE, RANDOM, Candidate, Rule, each, either
from logkiln_core.redaction.rules.values import is_argument, is_placeholder, is_secret_like, is_value
from logkiln_core.redaction.rules.words import (
    CREDENTIAL,
    CREDENTIALS,
    FILE_ENDING,
    UUID,
    is_common,
    is_hex,
    is_mixed,
    is_password_like,
    looks_random,
)

# The cues stop at `.ja`, which leaves out the frames of Java stack traces.
_NAME = rf"(?P<name>[\w.-]*(?i:(?:{either(STEMS)})(?:\.?[\w-])*|keys?|{either(LAST_WORDS)}))"
_NAME_CUES = (
    r"keys? \.pw "
    + each(STEMS, r"(?:[\w-]|\.[a-ik-z]|\.j[^a])*")
    + " "
    + " ".join(f"[^a-z.]{word}" for word in LAST_WORDS.split())
)
_CUE_IS = r"""(?:[\\"'\]\s]*(?:=|:\s+[^\s*]|:[^:\s*j]|:j[^a]|:ja[^r]|->|\?=|\.\.\.\.)"""
_CUE_IS += "|&quot;|%22|%3[ad])"
_IS = rf"{QUOTE}?\]?(?:[ \t]*(?:=>|:=|:STRING=|\?=|==?|:|->)|%3[AD]| ?\.{{4,}}:?)[ \t]*"
_OPTIONS = "pass(?:word|wd|phrase|code)? pwd secret token auth cred(?:s|entials?) psk jwt bearer"
_OPTION = f"(?i:{either(_OPTIONS)}|key|pat|pin|pw)"
_HOST = r"(?:[\w\x1a-]+\.[\w\x1a.-]+|localhost|[\w-]+:\d|\x1a|\[)"
_SCHEME = (
    r"(?i:bearer|basic|token|negotiate|ntlm|oauth|apikey|api-key|bot|ssws|splunk|key|jwt|klaviyo-api-key|geniekey)"
)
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
    if name.endswith((b"pin", b"otp")) and is_all(r"\d{4,8}", found.value):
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


def _named(found: Candidate) -> str | bool:
    """Judge a value by how sure its name makes us, and by how it was assigned."""
    kind, sure = meaning(found.name)
    if not kind or not is_value(found) or holds(rf"^(?:{_SCHEME}|[A-Z\d-]+-HMAC\S*) ", found.value + found.after[:1]):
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


def _optioned(found: Candidate) -> str | bool:
    kind, sure = meaning(found.name)
    if not kind or not is_argument(found) or holds(r"^(?:pass:|id=)", found.value):
        return False
    if kind == "password" or found.name.lstrip(b"-") in (b"pass", b"pw"):
        return "password"
    return (is_password_like(found.value) or len(found.value) >= 20 if sure else _hinted(found, kind)) and kind


def _mentioned(found: Candidate) -> str | bool:
    kind, sure = meaning(found.name)
    if not sure or not is_value(found):
        return False
    if kind == "password":
        literal = found.quoted and holds(
            r"(?i)(?:with|using|set|to|is|encrypted|unencrypted)\W+(?:\w+\W+)?$", found.before
        )
        return (is_password_like(found.value) or (literal and not is_common(found.value))) and kind
    return _is_opaque(found) and kind


def _is_near_mention(found: Candidate) -> bool:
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


def _is_variable(found: Candidate) -> bool:
    harmless = holds(
        r"(?:^|_)(?:ID|SHA\d*|HASH|SUM|CHECKSUM|DIGEST|INTEGRITY|FINGERPRINT|PUBLIC|PUB|NAME|ETAG)(?:_|$)", found.name
    )
    return not harmless and is_mixed(found.value) and _is_opaque(found) and not holds(r"[a-z]{5}[/_-]", found.value)


def _is_url_password(found: Candidate) -> bool:
    value = found.value
    port = holds(r"^\d{1,5}[/?#,\"']", value) and not (is_all(r"[\w+/=]{20,}", value) and is_mixed(value))
    return not port and not is_placeholder(value) and not holds(r"^x-oauth-basic$|://", value)


def _is_login(found: Candidate) -> bool:
    address = holds(r"(?i)(?:mailto|npm|sip|acct|to|from|cc|email|user):$", found.before)
    return is_secret_like(found) and not address and not holds(r"^@(?:sha\d|\d+\.\d+\.\d+(?:[^.]|$))", found.after)


def _is_authorization(found: Candidate) -> bool:
    if holds(r"(?i)auth.{0,32}$", found.before):
        return is_secret_like(found) and not (found.value.endswith(b"=") and holds(r'^"?\w', found.after))
    return holds(r"(?i)(?:bearer|basic)(?: |%20)$", found.before) and _is_opaque(found)


def _is_cookie(found: Candidate) -> bool:
    if not holds(r"(?i)cookie|\s-b ", found.before) or is_placeholder(found.value):
        return False
    attribute = holds(r"(?i)^(?:path|domain|expires|max-age|samesite|priority)$", found.name)
    return not attribute and len(found.value) >= 8 and (looks_random(found.value) or bool(meaning(found.name)[0]))


RULES = [
    Rule(
        "secret",
        each(_NAME_CUES, _CUE_IS),
        rf"{_NAME}{_IS}",
        _named,
        match=(
            "DB_PASSWORD=«postgres» make check",
            'declare -x GPG_PASSPHRASE="«tiger lily anvil»"',
            r'body="{\"access_token\":\"«<u36>»\",\"scope\":\"read\"}"',
            "Server=db;User Id=app;Password=«<a16>»;Encrypt=true",
            "GET /v1/status?key=«<a32>»&page=2",
            "  password: «hunter»",
            ":secret_key_base => '«<h64>»'",
        ),
        keep=(
            "parse error: unexpected token: semicolon",
            "API_TOKEN=${RELEASE_TOKEN} USE_TOKEN=true DB_PASSWORD=**** PWD=/srv/app",
            "Cache restored from key: Linux-pip-<h40>",
            "password = self.options.get('password')",
            "io.jsonwebtoken:jjwt:jar:0.9.1",
            "TOKEN_FILE=ci-token.txt secretName: db-login2",
        ),
    ),
    Rule(
        "secret",
        each(f"{_OPTIONS} -pat -pin -pw [-/_]key apikey accesskey secretkey", r"[\"',]*\x20"),
        rf"(?:^|[\s\"'\[])(?P<name>(?:--?[\w.-]*|/){_OPTION})(?:{QUOTE},|{QUOTE})?[ \t]+",
        _optioned,
        match=(
            "twine upload --password «hunter» --skip-existing",
            "keytool -storepass «<a16>» -list",
            "['deploy', '--api-key', '«<h32>»', '--yes']",
        ),
        keep=("the --password option is deprecated", "login --password --verbose", "curl --key client.pem"),
    ),
    Rule(
        "secret",
        each(f"{CREDENTIALS} _key _pass pwd requirepass rootpw bindpw masterauth", r"[\\\"',(\s]"),
        rf"{_NAME}(?:{QUOTE}?,[ \t]*|{QUOTE}?[ \t]+(?:(?:is|was|of|to|set to|\|)[ \t]+)?|\()",
        _mentioned,
        match=(
            "machine files.example.com login ci password «<a16>»",
            "ENV NPM_TOKEN «<h8>-<h4>-<h4>-<h4>-<h12>»",
            "CREATE ROLE app WITH PASSWORD '«tigerlily»';",
            'client.setPassword("«Kumquat42!»")',
        ),
        keep=("the token semicolon is reserved", "password authentication failed", "Updated password 2024-01-02"),
    ),
    Rule(
        "password",
        r"pass(?:word|phrase|code)\s",
        r"(?i)\bpass(?:word|phrase|code) (?:(?:\S+ ){0,5}?\S*:|(?:\S+ ){0,5}(?:is|to)) +",
        is_secret_like,
        match=("The password for the new account is «Kumquat42!»", "Enter passphrase for key 'id_rsa': «<a16>»"),
        keep=("The password for this account is expired", "Password for 'https://example.com': terminal"),
    ),
    Rule(
        "secret",
        each(f"{STEMS} key", r"[\w.-]*(?:\"?>|\s\w+=\")"),
        rf"(?:<(?:\w+:)?|\b(?:name|key)=\"){_NAME}\"?(?: [^<>]*)?>\s*"
        r"(?:<!\[CDATA\[(.*?)\]\]>|([^<\s](?:[^<]*[^<\s])?)\s*</|([^<\s]+)$)",
        lambda found: _named(found._replace(quoted=True)) if b"</" in found.after or is_secret_like(found) else False,
        match=("<server><id>releases</id><password>«a&amp;b<a12>»</password></server>",),
        keep=("<password>${env.PASSWORD}</password>", "usage: login <user> <password> [options]"),
    ),
    Rule(
        "secret",
        each(f"{STEMS} key", r"[\w.-]*(?:[\\\"',\s]+-*(?:\w*value|content)|</)") + " ><value>",
        rf"{_NAME}(?:{QUOTE}?,?[ \t]*{QUOTE}?(?i:\w*value|content){_IS}"
        rf"|(?:</\w+>|\"[^<>]*>)\s*<(?:string|value)>|{QUOTE}? --value )",
        lambda found: _named(found._replace(quoted=True)),
        match=(
            '<add key="ClearTextPassword" value="«<a16>»" />',
            '{"name": "API_TOKEN", "value": "«<u36>»"}',
            "<key>Password</key><string>«<a16>»</string>",
        ),
        keep=('<add key="TokenLifetime" value="3600" />',),
    ),
    Rule(
        "token",
        r"authorization[^\w/-] bearer[\s%] basic\s -auth\w*:",
        rf"(?:(?i:authorization|-auth\w*){QUOTE}?\]?\s*(?:[:=,]|=>)\s*\[?b?{QUOTE}?[\w-]+|\b{_SCHEME})"
        r"(?: +|%20)([\w+/.~:|-]{6,}=*)",
        _is_authorization,
        match=(
            "curl -H 'Authorization: Bearer «<u36>»' https://example.com",
            "> Authorization: Basic «Y2k6aHVudGVyMg==»",
        ),
        keep=('WWW-Authenticate: Bearer realm="registry"', "Authorization: Bearer $TOKEN", "basic authentication"),
    ),
    Rule(
        "signature",
        r"signature[\w-]*:\s response=",
        rf"(?i)(?:\bx-[\w-]*signature[\w-]*: (?:\w+=)?|Digest .*response={QUOTE})([\w+/-]{{24,}}=*)",
        match=("X-Hub-Signature-256: sha256=«<h64>»",),
        keep=("Verifying signature: <h64>",),
    ),
    Rule(
        "key",
        r"(?:licen[cs]e|product|serial|activation)\s(?:key|number|code)",
        r"(?i)(?:licen[cs]e|product|serial|activation) (?:key|number|code)\W+(?:is\W+)?(\w{4,6}(?:-\w{4,6}){3,})",
        match=("license key «<U5>-<U5>-<U5>-<U5>» accepted",),
        keep=("license key is missing",),
    ),
    Rule(
        "cookie",
        r"cookies?[^\w/.-] \s-b\s\S+=",
        r"""(?P<name>[\w.-]+)="?([^\s;,"'\\]+)""",
        _is_cookie,
        match=("< Set-Cookie: id=«<h32>»; Path=/; HttpOnly", "Cookie: theme=dark; _app=«<u36>»"),
        keep=("Set-Cookie: lang=en; Domain=www.example.com; Max-Age=31536000",),
    ),
    Rule(
        "password",
        f"{AT_HOST} %40",
        rf"(?:://|:\\/\\/)[^\s/:]*:(?:([^\s/,]+)@{_HOST}|(\S+?)@{_HOST}|([^\s/]+)@[\w/])"
        r"|%2[Ff]%2[Ff][\w.-]*%3[Aa]([^\s&]+?)%40",
        _is_url_password,
        match=("postgres://app:«<a16>»@db.example.com:5432/app", "redis://:«p@ss/<a9>»@cache.example.com"),
        keep=(
            "https://example.com:8443/@scope/pkg",
            "https://ci:${PASSWORD}@example.com",
            "https://ci:****@example.com",
        ),
    ),
    Rule(
        "token",
        AT_HOST,
        r"://([\w.~%-]{16,})(?::[\w-]*)?@",
        lambda found: looks_random(found.value),
        match=("Cloning https://«<h40>»@git.example.com/tools/core.git",),
        keep=("https://x-access-token@example.com",),
    ),
    Rule(
        "password",
        rf"{AT_HOST} thin: sqlplus\s expdp\s impdp\s connect\s\w+/",
        r"\w:(\S+)@(?:tcp|unix)\(|(?:^|[\s=\"'])[\w.-]+:([^\s:@/]{6,})@[\w-]+[.:][a-z0-9]"
        r"|(?i:thin:|(?:sqlplus|expdp|impdp|connect) (?:-\w+ )*)\w+/([^\s@/]+)@",
        _is_login,
        match=("dsn app:«<a16>»@tcp(db:3306)/app", "jdbc:oracle:thin:app/«<a16>»@//db:1521/main"),
        keep=("pull node:18-alpine3@sha256:<h64>",),
    ),
    Rule(
        "password",
        r"identified\s",
        r"(?i)identified (?:with \w+ (?:by|as)|by) (?:password )?",
        lambda found: is_value(found) if found.quoted else is_secret_like(found),
        match=("CREATE USER app IDENTIFIED BY '«hunter»';",),
        keep=("the module identified by its name",),
    ),
    Rule(
        "password",
        each(r"auth credentials? login getconnection", r"\s?[=:]?\s?[(\[]"),
        rf"""(?i:auth\w*|credentials?|login|getConnection)(?:\(| ?[=:] ?[(\[])"""
        rf"""(?:{QUOTE}[^"']*{QUOTE}, ?){{1,2}}""",
        lambda found: found.quoted and is_value(found) and not is_common(found.value),
        match=("requests.get(url, auth=('ci', '«<a16>»'))", 'new NetworkCredential("ci", "«<a16>»")'),
        keep=("smtp.login('ci', password)",),
    ),
    Rule(
        "password",
        r"pass\"?\s auth\"?\s :(?:5432|\*):",
        r"""\b(?:PASS|AUTH)"? (?:PLAIN |LOGIN |default )?"?([^\s"]+)"?\s*$"""
        r"""|^[\w.*-]+:(?:\d{4}|\*):[\w*-]+:[a-z][\w-]*:(\S+)""",
        lambda found: is_secret_like(found) and (is_mixed(found.value) or not holds(r"[_/.]|(?i:test)", found.value)),
        match=("> PASS «<a16>»", "localhost:5432:app:app:«<a16>»"),
        keep=("PASS src/app.test.js", "PASS test_sha256"),
    ),
    Rule(
        "secret",
        rf"{RANDOM} =[\"']?(?:[a-z]+:)?[a-z0-9]{{0,3}}[g-z][a-z0-9]{{12,}}=*[\s\"'\\]",
        rf"""\b(?P<name>[A-Z][A-Z0-9_]+)={QUOTE}?(?:[a-z]+:)?([\w+/-]{{16,}}=*)(?:[\s"'\\,;]|$)""",
        _is_variable,
        match=("RELEASE_BOT=«x7Kq9Z<a30>»",),
        keep=("GIT_COMMIT=<h40>", "BUILD_ID=<a24>", "MAIN_CLASS=IntegrationTestRunnerFactory"),
    ),
    Rule(
        "secret",
        each(f"{CREDENTIALS} \\Wpat login logg(?:ed|ing)\\sin bearer", r"s?[^\w./-]")
        + rf" {RANDOM} _pass\s "
        + each(r"[^a-z]key auth authenticat[a-z]* authoriz[a-z]* unlock[a-z]*", r"\x20(?:[a-z]+\x20)?\W?[a-z]*\d"),
        r"""(?:^|[\s"'(\[<=:`,]|\xe2\x80.)([\w+/~-]{16,}=*)""",
        _is_near_mention,
        match=(
            "Your new API key, shown only once: «<u36>»",
            "'«<h32>»' is not a valid token",
            "Logging in as ci with «x7Kq9Z<a10>»",
        ),
        keep=(
            "token refreshed for request id <h32>",
            "Server host key: ssh-ed25519 SHA256:<b43>",
            "gpg: key <h16>: public key imported",
            "Fix token parsing in commit <h40>",
        ),
    ),
]
