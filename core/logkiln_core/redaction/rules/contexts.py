"""Secrets that the text around them gives away: a name, a header, a URL, a statement or a sentence."""

from logkiln_core.redaction.patterns import holds
from logkiln_core.redaction.rules import judges
from logkiln_core.redaction.rules.naming import LAST_WORDS, STEMS
from logkiln_core.redaction.rules.rule import AT_HOST, QUOTE, RANDOM, Rule, each, either
from logkiln_core.redaction.rules.values import is_secret_like, is_value
from logkiln_core.redaction.rules.words import (
    CREDENTIALS,
    is_common,
    is_mixed,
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
_PASSWORD_ABROAD = (
    r"passwort kennwort wachtwoord senha mot\sde\spasse contraseña Пароль пароль 密码 密碼 パスワード 비밀번호"
)
_ORACLE_TOOLS = "sqlplus sqlldr sqlcl expdp impdp rman"
_HOST = r"(?:[\w\x1a-]+\.[\w\x1a.-]+|localhost|[\w-]+:\d|\x1a|\[)"

RULES = [
    Rule(
        "secret",
        each(_NAME_CUES, _CUE_IS),
        rf"{_NAME}{_IS}",
        judges.named,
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
        judges.optioned,
        match=(
            "twine upload --password «hunter» --skip-existing",
            "keytool -storepass «<a16>» -list",
            "['deploy', '--api-key', '«<h32>»', '--yes']",
        ),
        keep=("the --password option is deprecated", "login --password --verbose", "curl --key client.pem"),
    ),
    Rule(
        "secret",
        each(f"{CREDENTIALS} _key _pass _pat _salt pwd requirepass rootpw bindpw masterauth", r"[\\\"',(\s]"),
        rf"{_NAME}(?:{QUOTE}?,[ \t]*|{QUOTE}?[ \t]+(?:(?:is|was|of|to|set to|\|)[ \t]+)?|\()",
        judges.mentioned,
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
        "password",
        _PASSWORD_ABROAD,
        rf"(?i:{either(_PASSWORD_ABROAD)}){QUOTE}? *(?:[:=]|\xef\xbc\x9a) *",
        is_secret_like,
        match=("Passwort: «Kumquat42!»", "Mot de passe : «<a16>»", "密码\N{FULLWIDTH COLON}«<a16>»", "Пароль: «<a16>»"),
        keep=("Passwort: falsch",),
    ),
    Rule(
        "key",
        r"(?:unseal|recovery)\skey\s\d",
        r"(?i)(?:unseal|recovery) key \d+: +",
        is_secret_like,
        match=("Unseal Key 1: «<h64>»",),
        keep=("Unseal Key 1: hidden",),
    ),
    Rule(
        "secret",
        each(f"{STEMS} key", r"[\w.-]*(?:\"?>|\s\w+=\")"),
        rf"(?:<(?:\w+:)?|\b(?:name|key)=\"){_NAME}\"?(?: [^<>]*)?>\s*"
        r"(?:<!\[CDATA\[(.*?)\]\]>|([^<\s](?:[^<]*[^<\s])?)\s*</|([^<\s]+)$)",
        lambda found: (
            judges.named(found._replace(quoted=True)) if b"</" in found.after or is_secret_like(found) else False
        ),
        match=("<server><id>releases</id><password>«a&amp;b<a12>»</password></server>",),
        keep=("<password>${env.PASSWORD}</password>", "usage: login <user> <password> [options]"),
    ),
    Rule(
        "secret",
        each(f"{STEMS} key", r"[\w.-]*(?:[\\\"',\s]+-*(?:\w*value|content)|</)") + " ><value>",
        rf"{_NAME}(?:{QUOTE}?,?[ \t]*{QUOTE}?(?i:\w*value|content){_IS}"
        rf"|(?:</\w+>|\"[^<>]*>)\s*<(?:string|value)>|{QUOTE}? --value )",
        lambda found: judges.named(found._replace(quoted=True)),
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
        rf"(?:(?i:authorization|-auth\w*){QUOTE}?\]?\s*(?:[:=,]|=>)\s*\[?b?{QUOTE}?[\w-]+|\b{judges.SCHEME})"
        r"(?:[ \t]+|%20)([\w+/.~:|-]{6,}=*)",
        judges.is_authorization,
        match=(
            "curl -H 'Authorization: Bearer «<u36>»' https://example.com",
            "Authorization:\tBearer\t«<u36>»",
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
        judges.is_cookie,
        match=("< Set-Cookie: id=«<h32>»; Path=/; HttpOnly", "Cookie: theme=dark; _app=«<u36>»"),
        keep=("Set-Cookie: lang=en; Domain=www.example.com; Max-Age=31536000",),
    ),
    Rule(
        "password",
        f"{AT_HOST} %40",
        rf"(?:://|:\\/\\/)[^\s/:]*:(?:([^\s/,]+)@{_HOST}|(\S+?)@{_HOST}|([^\s/]+)@[\w/])"
        r"|%2[Ff]%2[Ff][\w.-]*%3[Aa]([^\s&]+?)%40",
        judges.is_url_password,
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
        AT_HOST,
        r"\w:(\S+)@(?:tcp|unix)\(|(?:^|[\s=\"'])[\w.-]+:([^\s:@/]{6,})@[\w-]+[.:][a-z0-9]",
        judges.is_login,
        match=("dsn app:«<a16>»@tcp(db:3306)/app",),
        keep=("pull node:18-alpine3@sha256:<h64>",),
    ),
    Rule(
        "password",
        r"thin: oci: userid= conn(?:ect)?\s\w+/ " + each(_ORACLE_TOOLS, r"(?:\.exe)?\s"),
        rf"(?i:thin:|oci:|userid=|\b(?:{either(_ORACLE_TOOLS)}|conn|connect)(?:\.exe)? (?:-\w+ |target )*)"
        r"""["']?[\w$#]+/(?:\\?"([^"]+?)\\?"|(\S+)@|([^\s"']+))""",
        judges.is_oracle_password,
        match=(
            "jdbc:oracle:thin:app/«<a16>»@//db:1521/main",
            "sqlplus -S app/«Xk4/p@<a8>»@main @run.sql",
            "sqlplus app/«tiger» as sysdba",
            'sqlplus app/"«tiger lily»"@main',
        ),
        keep=("sqlplus app/$PASSWORD@main", "connect src/main.c", "sqlplus /nolog"),
    ),
    Rule(
        "secret",
        r"\"\s[-=]>\s\"",
        rf'{_NAME}"? *[=:] *"[^"]*" [-=]> ',
        judges.named,
        match=('~ password = "«<a12>»" -> "«<a13>»"',),
        keep=('~ secret_name = "old2024" -> "new2025"',),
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
        judges.is_variable,
        match=("RELEASE_BOT=«x7Kq9Z<a30>»",),
        keep=("GIT_COMMIT=<h40>", "BUILD_ID=<a24>", "MAIN_CLASS=IntegrationTestRunnerFactory"),
    ),
    Rule(
        "secret",
        each(f"{CREDENTIALS} \\Wpat login logg(?:ed|ing)\\sin bearer", r"s?[^\w./-]")
        + rf" {RANDOM} _pass\s "
        + each(r"[^a-z]key auth authenticat[a-z]* authoriz[a-z]* unlock[a-z]*", r"\x20(?:[a-z]+\x20)?\W?[a-z]*\d"),
        r"""(?:^|[\s"'(\[<=:`,]|\xe2\x80.)([\w+/~-]{16,}=*)""",
        judges.is_near_mention,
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
