"""Credentials that their issuers made recognisable. Lengths are minimums, since formats grow."""

import re

from logkiln_core.redaction.patterns import holds, is_all
from logkiln_core.redaction.rules.rule import EDGE, RANDOM, Candidate, Rule, each, either
from logkiln_core.redaction.rules.words import UUID, is_mixed, looks_random, oddness

_ALNUM, _HEX, _UPPER = "[A-Za-z0-9]", "[0-9a-fA-F]", "[A-Z0-9]"
_URL, _BASE64 = r"[\w-]", r"[\w+/=-]"
_DOTTED = r"[\w.-]"

# Kind, prefix, alphabet, least length, example.
_FORMATS = [
    ("onepassword-token", "ops_eyJ", _BASE64, 40, "ops_eyJ<a90>"),
    ("age-key", "AGE-SECRET-KEY-1", _UPPER, 40, "AGE-SECRET-KEY-1<U58>"),
    ("airtable-token", rf"pat{_ALNUM}{{14}}\.", _HEX, 60, "pat<a14>.<h64>"),
    ("alibaba-key", "LTAI", _ALNUM, 12, "LTAI<a20>"),
    ("anthropic-key", "sk-ant-", _URL, 24, "sk-ant-api03-<u95>"),
    ("artifactory-token", "AKCp|cmVmdGtu", _ALNUM, 40, "AKCp<a69>"),
    ("atlassian-token", "AT[AC]TT3|ATBB", _BASE64, 24, "ATATT3<u180>=<U8>"),
    ("aws-key", "A[KS]IA|ABIA|ACCA", _UPPER, 16, "AKIA<U16>"),
    ("aws-token", "IQoJb3JpZ2lu|F[wQ]oGZXIvYXdz|ABSKQmVk|bedrock-api-key-", _BASE64, 40, "IQoJb3JpZ2lu<b200>"),
    ("azure-secret", r"[\w~.-]{3}[78]Q~", r"[\w~.-]", 30, "<a3>8Q~<u34>"),
    ("buildkite-token", "bk(?:ua|aa|ct|ar|pt|pat|jat)_", _DOTTED, 30, "bkua_<h40>"),
    ("circleci-token", "CCI(?:PAT|PRJ)_", r"\w", 30, "CCIPAT_<a22>_<h40>"),
    ("clojars-token", "CLOJARS_", _ALNUM, 40, "CLOJARS_<h60>"),
    ("cloudflare-token", "cf(?:k|ut|at)_", _ALNUM, 32, "cfut_<a48>"),
    ("crates-token", "cio", _ALNUM, 32, "cio<a32>"),
    ("databricks-token", "dapi|dose", _HEX, 32, "dapi<h32>"),
    ("digitalocean-token", "do[opr]_v1_", _HEX, 32, "dop_v1_<h64>"),
    ("discord-token", r"[MNO][\w-]{23,25}\.[\w-]{6}\.", _URL, 27, "M<a25>.<a6>.<u38>"),
    ("docker-token", "dckr_[po]at_|SWMTKN-1-|SWMKEY-1-", _URL, 20, "dckr_pat_<u27>"),
    ("doppler-token", r"dp\.(?:pt|st|sa|ct|scim|audit)\.", _DOTTED, 30, "dp.st.prd.<a43>"),
    ("dropbox-token", r"sl\.(?:u\.)?", _URL, 100, "sl.<u136>"),
    ("dynatrace-token", r"dt0[a-z]\d\d\.", _DOTTED, 40, "dt0c01.<U24>.<U64>"),
    ("facebook-token", "EAA[A-Za-z]", _ALNUM, 80, "EAAG<a120>"),
    ("figma-token", "fig[dur]_", _URL, 30, "figd_<u40>"),
    ("fly-token", "fo1_|fm[12][ar]?_", _BASE64, 40, "fm2_<b120>"),
    ("github-token", "gh[pousr]_", _ALNUM, 20, "ghp_<a36>"),
    ("github-token", r"ghs_\d+_", _DOTTED, 20, "ghs_<d6>_eyJ<u30>.<u60>.<u43>"),
    ("github-token", "github_pat_", r"\w", 20, "github_pat_<a22>_<a59>"),
    ("gitlab-token", "gl(?:pat|rtr?|dt|ptt|cbt|ft|oas|imt|agent|soat|ffct|wt)-|GR1348941", _DOTTED, 16, "glpat-<u20>"),
    ("google-key", "AIza", _URL, 30, "AIza<u35>"),
    ("google-secret", "GOCSPX-", _URL, 20, "GOCSPX-<u28>"),
    ("google-token", r"ya29\.|1//0|AAAA[\w-]{7}:APA91b", _DOTTED, 30, "ya29.<u140>"),
    ("grafana-token", "glsa_|glc_|eyJrIjoi", _BASE64, 30, "glsa_<a32>_<h8>"),
    ("groq-key", "gsk_", _ALNUM, 40, "gsk_<a52>"),
    ("heroku-token", "HRKU-", _URL, 30, "HRKU-<u60>"),
    ("hubspot-token", r"pat-(?:na|eu)\d-", _URL, 30, "pat-na1-<h8>-<h4>-<h4>-<h4>-<h12>"),
    ("huggingface-token", "hf_|api_org_", _ALNUM, 30, "hf_<a34>"),
    ("jwt", r"eyJ[\w-]{10,}={0,2}\.", r"[\w.=-]", 12, "eyJ<u30>.eyJ<u60>.<u43>"),
    ("langsmith-key", "lsv2_(?:pt|sk)_", r"\w", 30, "lsv2_pt_<h32>_<h10>"),
    ("linear-key", "lin_(?:api|oauth)_", _ALNUM, 30, "lin_api_<a40>"),
    ("mailgun-key", "key-", _HEX, 32, "key-<h32>"),
    ("mapbox-token", r"[st]k\.eyJ", _DOTTED, 30, "sk.eyJ<u60>.<u22>"),
    ("netlify-token", "nf[pcoub]_", _ALNUM, 30, "nfp_<a36>"),
    ("newrelic-key", "NR(?:AK|AA|II|IQ|RA|JS)-", _URL, 19, "NRAK-<U27>"),
    ("notion-token", "ntn_|secret_", _ALNUM, 40, "ntn_<a46>"),
    ("npm-token", "npm_", _ALNUM, 30, "npm_<a36>"),
    ("nuget-key", "oy2", "[a-z0-9]", 40, "oy2<l43>"),
    ("openai-key", "sk-(?:proj|svcacct|admin|or-v1|None)-", _URL, 20, "sk-proj-<u120>"),
    ("openai-key", "sk-", _ALNUM, 32, "sk-<a48>"),
    ("openshift-token", "sha256~", _URL, 40, "sha256~<u43>"),
    ("perplexity-key", "pplx-", _ALNUM, 40, "pplx-<a48>"),
    ("planetscale-token", "pscale_(?:tkn|pw|oauth)_", _DOTTED, 30, "pscale_tkn_<u43>"),
    ("postman-key", "PMAK-", _URL, 40, "PMAK-<h24>-<h34>"),
    ("pulumi-token", "pul-", _HEX, 40, "pul-<h40>"),
    ("pypi-token", "pypi-Ag", _URL, 30, "pypi-AgEIcHlwaS5vcmc<u150>"),
    ("replicate-token", "r8_", _ALNUM, 30, "r8_<a37>"),
    ("rubygems-key", "rubygems_", _HEX, 32, "rubygems_<h48>"),
    ("sendgrid-key", r"SG\.[\w-]{16,}\.", _URL, 16, "SG.<u22>.<u43>"),
    ("sendinblue-key", "x(?:key|smtp)sib-", _URL, 40, "xkeysib-<h64>-<a16>"),
    ("sentry-token", "sntry[sua]_", _BASE64, 40, "sntryu_<h64>"),
    ("shopify-token", "shp(?:at|ca|pa|ss)_", _HEX, 32, "shpat_<h32>"),
    ("slack-token", r"xox[a-z](?:\.xox[a-z])?-|xapp-|xwfp-", _URL, 16, "xoxb-<d12>-<d13>-<a24>"),
    ("snyk-token", r"snyk_[a-z]at\.", _DOTTED, 30, "snyk_uat.<h8>.<u60>"),
    ("sonar-token", "sq[upab]_", _HEX, 40, "squ_<h40>"),
    ("sourcegraph-token", "sgp_", r"\w", 40, "sgp_<h16>_<h40>"),
    ("square-token", "sq0(?:atp|csp)-|EAAA", _URL, 22, "sq0atp-<u22>"),
    ("stripe-key", "[sr]k_(?:live|test|prod)_|whsec_", r"[A-Za-z0-9+/]", 16, "sk_live_<a24>"),
    ("supabase-key", "sbp_|sb_secret_", _URL, 30, "sbp_<h40>"),
    ("tailscale-key", "tskey-", _URL, 20, "tskey-auth-<a12>-<a32>"),
    ("telegram-token", r"(?:bot)?\d{8,10}:AA", _URL, 30, "<d10>:AA<u33>"),
    ("terraform-token", rf"{_ALNUM}{{14}}\.atlasv1\.", _BASE64, 40, "<a14>.atlasv1.<a67>"),
    ("twilio-key", "SK", _HEX, 32, "SK<h32>"),
    ("vault-token", r"hv[sbr]\.", _URL, 20, "hvs.<u95>"),
    ("vercel-token", "vc[pkiar]_", _ALNUM, 24, "vcp_<a56>"),
    ("xai-key", "xai-", _ALNUM, 40, "xai-<a80>"),
]
# For prefixes that begin with any character, or that occur in digests.
_CUES = {
    "airtable-token": r"\.[0-9a-f]{16}",
    "azure-secret": "q~",
    "discord-token": RANDOM + r" [a-z]\d+[a-z][\w-]*\.[\w-]{6}\.[\w-]{9}",
    "dropbox-token": r"\Wsl\.(?:u\.)?[\w-]{12}",
    "facebook-token": "eaa[a-f0-9]*[g-z][a-z0-9]{10}",
    "openai-key": r"[^a-z]sk-[\w-]{10} %3dsk- \\nsk-",
    "aws-key": "a(?:ki|si|bi|cc)a[a-f0-9]*[g-z][a-z0-9]{2} akia",
    "jwt": "eyj[\\w-]{10}",
    "square-token": "sq0 eaaa",
    "telegram-token": ":aa",
    "terraform-token": r"\.atlasv1\.",
}
# These are never part of a word, so they need no boundary before them.
_UNMISTAKABLE = ("github-token", "gitlab-token", "pypi-token", "docker-token", "slack-token", "anthropic-key")
_OFTEN_WRAPPED = r"gh[pousr]_ github_pat_ glpat- glrt- npm_ pypi-Ag xox[bp]- A[KS]IA AIza hvs\. hf_ sk_live_ dckr_pat_"
CUT_SHORT = rf"\b(?:{either(_OFTEN_WRAPPED)})[\w-]*"
CUT_SHORT_CUES = each(_OFTEN_WRAPPED, r"[\w-]*[\\\r\n]")


def _is_issued(found: Candidate) -> bool:
    """Not a name that happens to start alike, nor a row of one letter."""
    tail = found.value[-24:]
    if len(set(tail[-12:].lower())) < 2 and tail[-1:] in b"xX":
        return False
    if found.value.startswith((b"cio", b"EAA", b"M", b"N", b"O", b"key-")) and not found.value.startswith(b"NR"):
        inside = holds(r"[+/=]$|(?i:cache|restore|sha\d+-)", found.before) and not holds(r"\w=$", found.before)
        return not inside and looks_random(found.value.removeprefix(b"key-"))
    return oddness(tail) >= 0.3 or not is_all(r"[A-Za-z]+\d*(?:[_.-]+(?:[A-Za-z]+\d*|\d{1,4})){2,}", found.value)


def _format(kind: str, prefix: str, alphabet: str, least: int, example: str) -> Rule:
    last = r"[\w=-]" if "." in alphabet else alphabet  # a full stop after it ends the sentence
    edge = "" if kind in _UNMISTAKABLE else rf"(?:^|[^\w]|{EDGE})"
    # A prefix that could occur in a word needs more of the token to make a rare cue.
    cues = [p + f"{alphabet}{{6}}" * (len(p) < 6 or p == "secret_") for p in re.split(r"\|(?![^(]*\))", prefix)]
    return Rule(
        kind,
        _CUES.get(kind) or " ".join(cues),
        f"{edge}((?:{prefix}){alphabet}{{{least - 1},}}{last})",
        _is_issued,
        match=(f"refused '«{example}»' with 401", f"./publish.sh «{example}» dist/"),
        keep=(f"starts with {example.partition('<')[0]}...",),
    )


def _is_unlisted(found: Candidate) -> bool:
    body = re.split(rb"[_-]", found.value)[-1]
    labelled = holds(
        r"(?i)^(?:sha|md5|blake|h1|req|msg|id|run|job|build|test|tmp|pk|trace|call|toolu|ch|pi|cus)", found.value
    )
    return is_mixed(body) and holds(r"\d", body) and not labelled and not holds(r"^[./+=]\S", found.after)


RULES = [
    *(_format(*row) for row in _FORMATS),
    Rule(
        "token",
        CUT_SHORT_CUES,
        rf"({CUT_SHORT})\\?$",
        lambda found: len(found.value) >= 12 and is_mixed(found.value[-12:]),
        match=("line cut at «ghp_x7Kq9Zr2Wm4B»",),
        keep=("unset npm_config_prefix",),
    ),
    Rule(
        "token",
        RANDOM,
        rf"(?:^|[^\w/.+$-])((?:[a-z][a-z0-9]{{1,11}}[_-]){{1,3}}{_ALNUM}{{24,}})\b",
        _is_unlisted,
        match=("using «acme_live_x7Kq9Z<a30>»",),
        keep=("test_readsUtf8ValuesFromTheSecondStream", "sha512-x7Kq9Z<a80>==", "request req_x7Kq9Z<a24>"),
    ),
    Rule(
        "key",
        r"jqqj99 azdo \+a(?:st|cr|ba|mc|sb|eh) az(?:ca|se|fu) acdb\w*==",
        r"([A-Za-z0-9]{32,}JQQJ99[A-Za-z0-9]{16,}|[A-Za-z0-9]{76}AZDO[A-Za-z0-9]{4}\b"
        r"|[\w+/-]{32,}(?:\+(?:ASt|ACR|ABa|AMC|ASb|AEh)|ACDb|AzCa|AzSe|AzFu)[\w+/-]{5,6}=+)",
        lambda found: is_mixed(found.value) and not holds(r"sha\d+-|h1:", found.before[-8:] + found.value[:8]),
        match=("pushed with «<a52>JQQJ99<a18>AZDO<a4>»", "«<b76>+ASt<a6>==»"),
        keep=("AZDO_ORGANISATION=example",),
    ),
    Rule(
        "key",
        r"-us\d nral\W",
        rf"\b({_HEX}{{32}}-us\d\d?|[0-9a-z]{{36}}NRAL)\b",
        match=("list sync «<h32>-us14»",),
        keep=("bucket-<h12>-us1",),
    ),
    Rule(
        "webhook",
        r"hooks\.slack\.com/ /webhookb2/ /webhooks?/ hooks\.zapier\.com/ hc-ping\.com/",
        r"(?:hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/|/webhookb2/|office\.com/webhook/"
        r"|hooks\.zapier\.com/hooks/catch/|hc-ping\.com/)([\w@/-]{12,})",
        lambda found: holds(r"\d", found.value) or looks_random(found.value),
        match=("POST https://hooks.slack.com/services/«T0<U8>/B0<U8>/<a24>»",),
        keep=("https://hooks.slack.com/services/your/webhook/here",),
    ),
    Rule(
        "token",
        r"/t/[a-z]{2}- /_token/ /hooks?/ webhooks?/",
        rf"/t/([a-z]{{2}}-{UUID})/|/(?:_token|hooks?|webhooks?)/([\w-]{{20,}})",
        lambda found: holds(r"://\S*$", found.before) and looks_random(found.value[-32:]),
        match=("https://conda.example.com/t/«ab-<h8>-<h4>-<h4>-<h4>-<h12>»/main", "https://example.com/hooks/«<l26>»"),
        keep=("https://example.com/docs/webhooks/creating-and-testing-webhooks",),
    ),
    Rule(
        "password-hash",
        r"\$(?:2[abxy]|[156y]|apr1|argon2i?d?|scrypt|pbkdf2[\w-]*)\$ pbkdf2_sha \{s?sha\} scram-sha-256\$",
        r"((?:\B\$(?:2[abxy]|[156y]|apr1|argon2i?d?|scrypt|pbkdf2[\w-]*)\$|pbkdf2_sha\d+\$|\{S?SHA\})[\w./$=,+]{20,}"
        r"|SCRAM-SHA-256\$[\w/$=:+]{20,})",
        lambda found: is_mixed(found.value[-24:]),
        match=("deploy:«$6$<a16>$<a86>»:19000:0:99999:7:::",),
        keep=("at Loader$1$AnonymousInnerClassFactory.run",),
    ),
    Rule(
        "encoded-secret",
        rf"base64\s {RANDOM}",
        r"([A-Za-z0-9+/][\w+/-]{19,}={0,2})",
        lambda found: not holds(r"[a-z]{12}", found.value[:64]),
        match=("echo «cGFzc3dvcmQ9aHVudGVyMmh1bnRlcjI=» | base64 -d",),
        keep=("echo dGhlIHBhc3N3b3JkIGZpZWxkIGlzIGVtcHR5 | base64 -d",),
        encoded=True,
    ),
]
