"""Commands that take a secret by position, or after an option whose letter says nothing."""

from collections.abc import Callable

from logkiln_core.redaction.patterns import holds, is_all
from logkiln_core.redaction.rules.rule import QUOTE, Candidate, Rule, either
from logkiln_core.redaction.rules.values import is_argument, is_secret_like, is_value
from logkiln_core.redaction.rules.words import UUID, is_mixed

_GAP = rf"(?:{QUOTE}?,? +)"  # between arguments, also in a printed list
_ARGUMENTS = r"(?:[^|;]*?[\s\"'])??"
_WORD = r"""(?:"[^"]*"|'[^']*'|[^\s"'-]\S*) +"""
_READERS = (
    r"(?:--?password-stdin|--?with-token|--?passphrase-fd|--?(?:token|passphrase|password)-file[ =](?:-|/dev/stdin)"
    r"|sudo -S|passwd --stdin|secret (?:set|create)|\blogin\b|kinit|cryptsetup|-pass(?:in)? stdin|ssh-add)"
)


def _after(
    command: str,
    lead: str,
    match: str,
    keep: str,
    kind: str = "password",
    accept: Callable[[Candidate], bool] = is_argument,
) -> Rule:
    """The secret follows `lead`, somewhere among the arguments of `command`."""
    pattern = rf"\b(?i:{either(command)})(?:\.exe)?{QUOTE}?,? {_ARGUMENTS}(?:{lead})"
    return Rule(
        kind,
        " ".join(rf"[^\w.:-]{name}(?:\.exe)?[\s\"']" for name in command.split()),
        pattern,
        accept,
        (match,),
        (keep,),
    )


def _is_random_argument(found: Candidate) -> bool:
    token = holds(r"-[tk]\W+$", found.before) and is_all(UUID, found.value) and not holds(r"\baz |docker", found.before)
    mixed = len(found.value) >= 12 and is_mixed(found.value) and not holds(r"[/:=.,]", found.value)
    return (token or mixed) and is_value(found)


RULES = [
    _after(
        "login sshpass twine mongo(?:sh|dump|restore|import|export)?"
        " cqlsh influx jfrog smbmap svn cypher-shell xfreerdp",
        f"-p{_GAP}|-p=|/p:",
        "docker login -u ci -p «hunter» example.com",
        "docker login -p $PASSWORD",
    ),
    _after(
        "mysql[a-z]* mariadb[a-z-]* 7z[ar]? rar unrar sshpass",
        "-p",
        "mysql -uroot -p«hunter» -e 'select 1'",
        "mysql -uroot -p app",
    ),
    _after(
        "sqlcmd bcp osql isql zip unzip mosquitto_[ps]ub ipmitool",
        f"-P{_GAP}",
        "sqlcmd -U sa -P «hunter» -Q go",
        "unzip -p app.zip",
    ),
    _after("redis-cli valkey-cli", f"-a{_GAP}", "redis-cli -a «hunter» ping", "redis-cli -h localhost ping"),
    _after("ldap[a-z]+", f"-w{_GAP}", "ldapsearch -D cn=admin -w «hunter» -b dc=example", "ldapsearch -W -x"),
    _after("openssl", f"-(?:k|K|hmac){_GAP}", "openssl enc -K «<h64>» -d", "openssl enc -K $encrypted_key"),
    _after("openssl", f"-iv{_GAP}", "openssl enc -iv «<h32>» -d", "openssl enc -iv $encrypted_iv", "key"),
    Rule(
        "password", r"\Wpass:\S", r"[\s\"'=]pass:", is_value, ("openssl pkcs12 -passin pass:«hunter»",), ("pass:$PASS",)
    ),
    _after(
        r"security\s[a-z-]*(?:keychain|import|password)",
        f"-[pPw]{_GAP}",
        "security unlock-keychain -p «hunter» ci.keychain",
        "security list-keychain -d user",
    ),
    _after(
        r"security\sset-key-partition-list",
        f"-k{_GAP}",
        "security set-key-partition-list -s -k «hunter» ci",
        "security set-key-partition-list -s",
    ),
    _after(
        r"nuget\spush",
        r"\S+\.nupkg +",
        "nuget push a.nupkg «<h32>»",
        "nuget push a.nupkg -s main",
        "key",
        is_secret_like,
    ),
    _after("snmp[a-z]+", f"-[cAX]{_GAP}", "snmpwalk -v2c -c «hunter» localhost", "snmpwalk -v2c localhost"),
    _after("ssh-keygen", f"-[NP]{_GAP}", "ssh-keygen -N «hunter» -f id", 'ssh-keygen -N "" -f id'),
    _after(
        "signtool psexec schtasks cmdkey",
        f"[/-]r?p{_GAP}|/pass:",
        "signtool sign /f a.pfx /p «hunter» a.exe",
        "signtool verify /pa a.exe",
    ),
    _after(
        r"nuget\spush choco\spush gem\spush",
        f"-k{_GAP}",
        "dotnet nuget push a.nupkg -k «<a20>» -s main",
        "gem push -k default a.gem",
        "key",
        is_secret_like,
    ),
    _after(
        r"codecov[a-z.]* codecov\.io/bash\) coveralls anaconda vsce ovsx vercel",
        f"-[tp]{_GAP}",
        "codecov -t «<h32>» -f cov.xml",
        "anaconda search -t conda",
        "token",
        is_secret_like,
    ),
    _after(
        r"vault\slogin cargo\slogin snyk\sauth setapikey authtoken operator\sunseal",
        "",
        "cargo login «<a20>»",
        "vault login -method=oidc",
        "token",
        is_secret_like,
    ),
    _after(
        r"secrets?\sset put-parameter put-secret-value",
        f"(?:-b|--body|--value){_GAP}",
        "gh secret set DEPLOY --body «<a16>»",
        "gh secret set DEPLOY --body $VALUE",
        "secret",
        is_secret_like,
    ),
    _after(
        "ConvertTo-SecureString",
        "(?:-(?:String|AsPlainText|Force) +)*",
        "ConvertTo-SecureString '«hunter»' -AsPlainText",
        "ConvertTo-SecureString $plain",
    ),
    _after(
        "htpasswd",
        rf"-[a-zA-Z]*n[a-zA-Z]* +{_WORD}|-[a-zA-Z]*b[a-zA-Z]* +{_WORD}{_WORD}",
        "htpasswd -bc users ci «hunter»",
        "htpasswd -c users ci",
    ),
    _after(
        "rabbitmqctl",
        f"(?:add_user|change_password) +{_WORD}",
        "rabbitmqctl add_user ci «hunter»",
        "rabbitmqctl list_users",
    ),
    _after(
        r"mc\salias\sset mc\sconfig\shost\sadd",
        _WORD * 3,
        "mc alias set store http://localhost admin «<a20>»",
        "mc alias set --help",
        "key",
    ),
    _after(
        r"poetry\sconfig composer\sconfig",
        rf"http-basic\.\S+ +{_WORD}|(?:pypi-token|\w+-oauth|\w+-token|bearer)\.\S+ +",
        "poetry config http-basic.main ci «hunter»",
        "poetry config virtualenvs.create false",
    ),
    _after(
        r"bundle\sconfig",
        r"[\w.-]+\.[\w/-]+ +[\w.-]+:",
        "bundle config gems.example.com ci:«hunter»",
        "bundle config path vendor",
    ),
    _after(
        r"net\suse", r"(?i:/u(?:ser)?:)\S+ +", r"net use Z: \\localhost\drop /user:ci «hunter»", "net use Z: /delete"
    ),
    _after(
        r"net\suser?",
        rf"(?:\w: +)?{_WORD}",
        "net user ci «Kumquat42!» /add",
        "net user ci /delete",
        accept=is_secret_like,
    ),
    _after(
        "smbclient rpcclient lftp",
        rf"(?:-[uU] ?|--user[ =]){QUOTE}?[\w\\/.-]+[%,]",
        "smbclient //localhost/drop -U ci%«hunter»",
        "smbclient -U ci -L localhost",
    ),
    Rule(
        "password",
        r"\s-[a-z]{0,4}[ua]\s\S*: \s-u\S*: \s--(?:proxy-)?user[\s=] auth[\s=] creds[\s=] credentials[\s=] '-u' \"-u\"",
        rf"""[\s"'](?:-[a-zA-Z]{{0,4}}[uUa]|--(?:proxy-)?user|--[a-z-]*(?:auth|creds|credentials))(?:{_GAP}|=)?"""
        r"""(?:"[^\s":]*:([^"]+)"|'[^\s':]*:((?:'\\''|[^'])+)'|[\w.@\\\x1a-]*:([^\s"']\S*))""",
        lambda found: (
            is_value(found)
            and (is_secret_like(found) or holds(r"curl|wget|http|creds", found.before))
            and not holds(r"^//|^\d{1,5}$", found.value)
        ),
        match=("curl -fsS -u deploy:«hunter» -T out.tgz", "skopeo copy --dest-creds '«ci:x7Kq9Z<a10>»' a b"),
        keep=("docker run -u 1000:1000 image", "docker run --user root:root image"),
    ),
    Rule(
        "token",
        r"\s-u\s \s--user\s",
        r"""(?:-u|--user) ["']?([\w-]{16,}):""",
        lambda found: is_secret_like(found) and len(found.value) >= 20,
        match=("curl -u «<h40>»: https://example.com",),
        keep=("curl -u $TOKEN: https://example.com",),
    ),
    Rule(
        "password",
        r"-[pkwt][\"',]*\s[\"']?[a-z0-9_-]{12}",
        rf"""[\s"']-[pPkwt]{_GAP}""",
        _is_random_argument,
        match=("./deploy.sh -u ci -p «x7Kq9Z<a10>»",),
        keep=("mkdir -p BuildOutputFolder", "docker run -p 18080-18090:8080-8090 image"),
    ),
    Rule(
        "password",
        r"echo\s printf\s",
        r"""\b(?:echo|printf) +(?:-[ne]+ +|["']?%s(?:\\n)?["']? +)?""",
        lambda found: holds(rf"""^["']? *\|[^|]*{_READERS}""", found.after) and is_argument(found),
        match=("echo «hunter» | docker login -u ci --password-stdin",),
        keep=('echo "$PASSWORD" | docker login --password-stdin',),
    ),
    Rule(
        "password",
        r"<<<\x20?[^\s\[]\S*[^\s!]\s*\n",
        rf"{_READERS}.*<<< *",
        is_argument,
        match=("gh auth login --with-token <<< «<a20>»",),
        keep=("gh auth login --with-token <<< $TOKEN",),
    ),
    Rule(
        "password",
        r"chpasswd \|\s?base64",
        r"""[\s"'][\w.-]+:(\S+?)["']? *\| *(?:sudo )?(?:chpasswd|base64)""",
        is_value,
        match=("echo 'root:«hunter»' | chpasswd",),
        keep=("echo root:$PASSWORD | chpasswd",),
    ),
    Rule(
        "secret",
        r"add-mask issecret=true task\.setsecret",
        r"::add-mask::|\[add-mask\]|(?i:issecret=true|task\.setsecret)[^\]]*\]",
        is_value,
        match=("::add-mask::«hunter»", "##vso[task.setvariable variable=x;issecret=true]«hunter»"),
        keep=("::add-mask::$VALUE",),
    ),
]
