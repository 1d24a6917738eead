"""Telling words from things that were made up to be hard to guess."""

import re

from logkiln_core.redaction.patterns import holds, is_all
from logkiln_core.redaction.rules.rule import either
from logkiln_core.redaction.rules.vocabulary import COMMON_WORDS, NOT_SECRETS, PLAIN_WORDS, STOCK_ACCOUNTS

CREDENTIALS = r"passw(?:or)?d passphrase secret token credential api[\s_-]?key access[\s_-]?key"
CREDENTIAL = f"(?:{either(CREDENTIALS)})"
UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
FILE_ENDING = (
    r"\.(?:py[ci]?|[cm]?[jt]sx?|json|ya?ml|toml|ini|cfg|conf|xml|html?|css|txt|log|md|rst|java|class|[jw]ar|pom|kt|go|rs"
    r"|rb|php|[ch](?:pp)?|cc|cs|o|obj|so|dll|exe|sh|bat|ps1|zip|gz|xz|bz2|tgz|tar|whl|deb|rpm|png|jpe?g|gif|svg|ico|webp|pem"
    r"|crt|key|p12|pfx|jks|asc|gpg|enc|lock|properties|service|socket|timer|target|patch|po|mo|sql|csv|vue|tmp)"
)

_CLUSTERS = b"bb bj bl br bs cc ch ck cl cr ct dd dl dr ds ff fl fr ft gg gh gl gn gr gs ht ks lb ld lf ll ls lt mb ml"
_CLUSTERS += b" mm mp ms nc nd nf ng nk nl nn ns nt nv ph pl pp pr ps pt rb rc rd rf rg rk rl rm rn rp rr rs rt rv sc"
_CLUSTERS += b" sh sk sl sm sn sp ss st sw tc th tl tp tr ts tt tw wh wn wr ws xc xp xt"
_VOWELS = b"aeiouy"
_SPOKEN = frozenset(
    [
        *_CLUSTERS.split(),
        *(bytes([vowel, other]) for vowel in _VOWELS for other in b"abcdefgiklmnoprstuvwxz"),
        *(bytes([other, vowel]) for vowel in _VOWELS for other in b"bcdfghjklmnprstvwz"),
        b"qu",
    ]
)
_USUAL = {form for pair in _SPOKEN for form in (pair, pair.title(), pair.upper())} | {b"%02d" % n for n in range(100)}
_PAIR = re.compile(rb"(?=([A-Za-z0-9]{2}))")
_HEX = re.compile(rb"[0-9a-f]+|[0-9A-F]+")
_DIGITS_INSIDE = re.compile(rb"[A-Za-z]\d+(?=[A-Za-z])")
_HUMP = re.compile(rb"[A-Z]?[a-z]+|[A-Z]")
MADE_UP_BY_HAND = "|".join(
    [
        r"[A-Za-z][A-Za-z0-9@$!#%&*]*(?:\d[A-Za-z]*[!#$%&*?@]*|[a-z][#$%&*@]\w+)",  # Kumquat42!, tiger#lily
        r"[A-Za-z][\w.+^-]*\d[\w.+^-]*[!#$%&*?^+][\w.!#$%&*?@^+-]*",  # Winter-2031#Zq
        r"\d+[A-Za-z]{4,}[\w-]*[!#$%&*?@^][\w!#$%&*?@^-]*",  # 2031Winter!
        r"[A-Za-z][A-Za-z0-9]{2,}\d{3}[_.-][A-Za-z0-9]{1,8}",  # hunter2031_kx
        r"[A-Z][a-z]{2,}(?:[_-][A-Z][a-z]+)*[_-]\d{2,4}",  # Winter_2031
    ]
)
_WORD = re.compile(rb"[A-Za-z]+")


def oddness(text: bytes) -> float:
    """The share of neighbouring characters that words and numbers would not have: about 0.7 in random text."""
    pairs = _PAIR.findall(text[:128])
    return 1 - sum(map(_USUAL.__contains__, pairs)) / len(pairs) if pairs else 0


def is_hex(text: bytes) -> bool:
    return _HEX.fullmatch(text) is not None


def looks_random(text: bytes, shortest: int = 8) -> bool:
    if len(text) < shortest or text.isdigit():
        return False
    if len(text) >= 16 and is_hex(text.replace(b"-", b"")):
        return True
    return oddness(text) >= 0.39 or (len(text) >= 16 and text.isalnum() and len(_DIGITS_INSIDE.findall(text)) >= 3)


def is_mixed(text: bytes) -> bool:
    """Random, with both cases: not what a digest, a commit or an identifier looks like."""
    if not text.lower() != text != text.upper() or len(text) < 8:
        return False
    odd = oddness(text)
    return odd >= 0.55 or (
        odd >= 0.35 and len(_HUMP.findall(text[:128])) * 2.6 > len(b"".join(_WORD.findall(text[:128])))
    )


def is_common(text: bytes) -> bool:
    words = _WORD.findall(text := text.lower())
    if text in COMMON_WORDS or text in STOCK_ACCOUNTS or text in NOT_SECRETS:
        return True
    return len(words) > 1 and not holds(r"[^a-z _.-]", text) and all(map(is_common, words))


def is_plain(text: bytes) -> bool:
    """A word that a log may also use for its meaning."""
    word = text.lower()
    return is_common(word) or word in PLAIN_WORDS or word.removesuffix(b"s") in PLAIN_WORDS


def is_stock_account(name: bytes) -> bool:
    return name.lower() in STOCK_ACCOUNTS or name.lower() in (b"all users", b"default user")


def is_password_like(text: bytes) -> bool:
    """Unlike the words, names, versions and places that a sentence could hold."""
    if len(text) < 6 or holds(
        rf"^[-/.~$<(\[{{%]|^\d+\)|^[A-Za-z_.-]+=[^=]|://|::|\(\)|\s|{FILE_ENDING}(?::\d+)*$", text
    ):
        return len(text) >= 20 and is_all(r"[\w+/-]+=*", text) and is_mixed(text)
    if is_all(
        r"v?\d[\d.:,TZ+-]*[a-zA-Z]{0,3}|0x[0-9a-fA-F]{1,16}|HTTP/[\d.]+|#\w+\(|(?i:(?:sha|md|utf|base|x|[hre]s|aes|oauth)-?\d+)",
        text,
    ):
        return False
    if is_all(r"[A-Za-z]+", text):
        return len(text) >= 12 and (oddness(text) >= 0.45 or len(_HUMP.findall(text)) * 3 > len(text))
    return looks_random(text, 10) or is_all(MADE_UP_BY_HAND, text)


def is_distinctive(value: bytes) -> bool:
    """Whether a secret is unlikely to occur in a log for any other reason."""
    if len(value) < 6 or is_common(value) or len(set(value)) < 4:
        return False
    if is_all(r"[A-Za-z _.-]+|[\d.]+", value):
        return len(value) >= 16 or looks_random(value, 10)
    return True
