import base64
import html
import json
import shlex
import unicodedata
from urllib.parse import quote, quote_plus

import pytest

from logkiln_core import limits
from logkiln_core.errors import LimitError
from logkiln_core.profiles import Profile
from logkiln_core.redaction import MARK, Redactor
from redaction.invented import fill, outcome, redact

SECRET = "x7Kq@9Zr&2Wm'4Bt/6Yp\"8Lc 3éNd"
SPELLINGS = {
    "plain": str,
    "url": lambda s: quote(s, safe=""),
    "url twice": lambda s: quote(quote(s)),
    "form": quote_plus,
    "json": lambda s: json.dumps(s)[1:-1],
    "json twice": lambda s: json.dumps(json.dumps(s)[1:-1])[1:-1],
    "xml": html.escape,
    "shell": lambda s: shlex.quote(s)[1:-1],
    "shell trace": lambda s: s.replace("'", "'\\''"),
    "hex": lambda s: s.encode().hex(),
    "colour": lambda s: "\x1b[31m".join(s),
    **{f"base64 {n}": lambda s, n=n: base64.b64encode(b"u:s"[:n] + s.encode()).decode() for n in range(3)},
}
KEY = "«-----BEGIN RSA PRIVATE KEY-----»\n«x<b63>»\n«<b64>»\n«<b62>yz»"
END = "\n«<b10>==»\n«-----END RSA PRIVATE KEY-----»"


def check(example, **options):
    got, wanted = outcome(example, **options)
    assert got == wanted


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_secret_goes_in_every_spelling_before_and_after(spell):
    use = f"sign «{spell(SECRET)}» now\n"
    check(f'{use}{{"password": "«{json.dumps(SECRET)[1:-1]}»"}}\n{use}')
    check(use, profile=Profile.NONE, known=[SECRET.encode()])


@pytest.mark.parametrize("gap", ["\n", "\r\n", " \\\n    ", "\n2025-03-03T10:00:00Z ", "\n[INFO] "])
def test_a_known_value_goes_wherever_a_line_breaks_it(gap):
    value = fill("<a24>")
    for at in range(1, len(value)):
        check(f"use «{value[:at]}»{gap}«{value[at:]}» now", profile=Profile.NONE, known=[value.encode()])


def test_a_wrapped_token_goes_without_being_known():
    check("refused «ghp_<a20>»\n«x7Kq9Z<a10>» today\n")
    check("refused «pypi-AgEI<a60>»\n«<a70>»\n«<a30>»\nDone\n")
    check("TOKEN=«<a30>»\n<h40> refs/heads/main\nTOKEN=«<a31>»\nCollecting tool\n")


@pytest.mark.parametrize("value", ["test", "postgres", "1234", "password"])
def test_a_short_or_common_value_goes_only_where_it_is_found(value):
    check(f"DB_PASSWORD=«{value}»\nstarting {value} now\n")


def test_known_values_of_any_shape():
    check("«ab» cab «ab».", profile=Profile.NONE, known=[b"ab", b""])
    check("«!@#$%^» «first-line-1»\nx «second-line-2»", known=[b"!@#$%^", b"first-line-1\nsecond-line-2\n"])
    assert redact("a [redacted-known] b", known=[b"known", b"redacted"]) == "a [redacted-known] b"


def test_overlapping_finds_merge():
    assert redact("a abcdef123456 z", known=[b"abcdef12", b"ef123456"]) == "a [redacted-known] z"
    assert redact(fill("TOKEN=ghp_<a36>")) == "TOKEN=[redacted-github-token]"


@pytest.mark.parametrize("prefix", ["", "2025-03-03T10:00:00.123Z ", "web_1  | ", "    "])
@pytest.mark.parametrize("end", ["", END])
def test_a_private_key_goes_whole_and_alone(prefix, end):
    check("".join(f"{prefix}{line}\n" for line in f"before\n{KEY}{end}\ndone\n<h40>\nafter it".split("\n")))


def test_private_keys_in_other_shapes():
    check(f"«<b64>»\n«<b63>x»{END}\nafter\n")
    check(f"{KEY}\nanother job speaks\n«<b60>abcd»{END}\n")
    check(
        "«-----BEGIN PGP PRIVATE KEY BLOCK-----»\n«Version: 2»\n\n"
        "«<b64>»\n«=<b4>»\n«-----END PGP PRIVATE KEY BLOCK-----»"
    )
    check("Private-Lines: 2\n«<b64>»\n«<b20>»\n«Private-MAC: <h40>»\nafter\n")


def test_a_log_without_newlines_loses_only_the_secret():
    records = ["start", "password: «hunter»", *f"{KEY}".split("\n"), "passphrase: «tiger lily anvil»", "the end"]
    check(" ".join(f"2025-03-03T10:00:{n:02},123 {record}" for n, record in enumerate(records)))
    check("word " * 9000 + "TOKEN=«<a30>» " + "word " * 9000 + "«ghp_<a40000>» end")


def test_invalid_bytes_do_not_end_a_secret():
    assert (
        b"".join(Redactor().redact([b"\xff PASSWORD=abc\xff\xfedef1 \x00"]))
        == b"\xff PASSWORD=[redacted-password] \x00"
    )


def test_identities_split_by_colour_go():
    check("/home/«pd\x1b[1moe»/a\n\x1b[32m«pdoe»\x1b[0m «p\x1b[31mdoe» \x1b[1m/home/«al»\x1b[0m\n")


def test_one_log_teaches_nothing_about_the_next():
    redactor = Redactor()
    list(redactor.redact([b"PASSWORD=Kumquat42! /home/pdoe\n"]))
    assert b"".join(redactor.redact([b"Kumquat42! pdoe\n"])) == b"Kumquat42! pdoe\n"


def test_a_secret_goes_reversed_encoded_twice_or_cut_short():
    value = "x7Kq9Zr2Wm4Bt6Yp8Lc3Nd5FhQ1vJ0sG"
    twice = base64.b64encode(base64.b64encode(value.encode() + b"\n") + b"\n").decode()
    check(
        f"TOKEN=«{value}»\n«{value[::-1]}» «{twice}»\nsent «{value[:12]}»... and ...«{value[-14:]}», not {value[:5]}\n"
    )


def test_a_known_address_leaves_others_that_begin_alike():
    check(
        "«https://example.com/drop/x7Kq9Zr2Wm4B» https://example.com/docs",
        known=[b"https://example.com/drop/x7Kq9Zr2Wm4B"],
    )


def test_an_account_that_is_a_plain_word_goes_only_where_it_is_one():
    check("postgres://«shop»:«<a16>»@localhost/shop\nPOSTGRES_USER=«orders»\nshop/test_orders.py: the shop is open\n")
    check("postgres://«pdoe»:«<a16>»@localhost/shop\nasking «pdoe»\n")


def test_the_owner_of_a_merged_branch_stays_in_package_names():
    check("Merge pull request #12 from «acme»/fix\nat com.acme.Main.run\n")


def test_a_very_long_secret_is_remembered():
    check("sign «<a9000>» now\nTOKEN=«<a9000>»\n")


@pytest.mark.parametrize(
    ("limit", "line"), [("LOG_SECRETS", "TOKEN=«<a30>» «<a30>»\n"), ("LOG_IDENTITIES", "/home/«p<l9>» «p<l9>»\n")]
)
def test_a_log_with_too_much_to_remember_is_refused(monkeypatch, limit, line):
    monkeypatch.setattr(limits, limit, 20)
    lines = [fill(line, seed) for seed in range(21)]
    check("".join(lines[:20] * 2))
    with pytest.raises(LimitError, match="more than 20 different"):
        check("".join(lines))


@pytest.mark.parametrize("space", ["\N{NO-BREAK SPACE}", "\N{NARROW NO-BREAK SPACE}", "\N{IDEOGRAPHIC SPACE}"])
def test_an_odd_space_is_a_space(space):
    log = (
        "Started by user «Pat Doe» \x1b[1mnow\n--password «hunter» -v\ncd /home/runner && make\nsay «open sesame» now\n"
    )
    log = log if space.encode()[0] == 0xC2 else log.replace("runner ", "runner/ ")
    check(log.replace(" ", space), known=[f"open{space}sesame".encode()])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_accented_names_go_however_they_were_saved(encoding, end):
    log = "Author: Éloïse Châtel\nUSER=josé\nPASSWORD=Kumquaté42\nKumquaté42 josé\n".replace("\n", end)
    redacted = MARK.sub(b"#", b"".join(Redactor().redact([log.encode(encoding)])))
    assert redacted.decode(encoding) == "Author: #\nUSER=#\nPASSWORD=#\n# #\n".replace("\n", end)


def test_an_accented_name_has_one_pseudonym():
    names = ["José Müller", "JOSÉ MÜLLER", unicodedata.normalize("NFD", "José Müller")]
    assert len({redact(f"Author: {name}") for name in names}) == 1
