import pytest

from logkiln_core.errors import InvalidError
from logkiln_core.profiles import Profile
from logkiln_core.redaction import load_settings
from redaction.invented import outcome

FILE = r"""
internal_domains = ["*.acme.test"]
path_prefixes = ["/srv/customers/", 'D:\Acme Labs']

[[rules]]
kind = "ticket"
pattern = 'ticket (T-\d+)'
match = ["ticket T-12"]
keep = ["ticket closed"]

[[rules]]
kind = "pin"
pattern = 'PIN..'

[allow]
values = ["10.1.2.3"]
patterns = ['.*@lists\.example\.com']
users = ["forge"]
hosts = ["mirror.acme.test", "example.org"]
paths = ["/opt/toolchain"]
"""


@pytest.mark.parametrize(
    ("profile", "example"),
    [
        (Profile.SECRETS, "ticket «T-4711», again «T-4711»; «PINxé» db.acme.test"),
        (Profile.STANDARD, "«db.acme.test» https://«ACME.test»/ notacme.test mirror.acme.test"),
        (Profile.STANDARD, r"/«srv/customers»/a.c /srv/customers2 d:\«acme labs»\a.c"),
        (Profile.STANDARD, "10.1.2.3:80 «10.1.2.4»:80 dev@lists.example.com /home/forge"),
        (Profile.STRICT, "https://www.example.org/ «www.example.com» /opt/toolchain/bin/cc /opt/«acme»/a.c"),
    ],
)
def test_settings_add_and_allow(tmp_path, profile, example):
    (path := tmp_path / "rules.toml").write_text(FILE, encoding="utf-8-sig", newline="\r\n")
    got, wanted = outcome(example, profile, settings=load_settings(path))
    assert got == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\nrules = = 1", "line 3"),
        ("rules =\N{NO-BREAK SPACE}[]", "line 1.*no-break space"),
        ("[[rules]]\nkind = 'a'\npattern = 'e\u0301'\nmatch = ['é']", "accent saved apart"),
        ("domains = []", "unknown key 'domains'"),
        ("rules = 3", r"\[\[rules\]\]"),
        ("[allow]\nusers = 'forge'", r"\[allow\] users must be a list"),
        ("[[rules]]\nkind = 'A b'\npattern = 'x'", "rule 1: kind"),
        ("[[rules]]\nkind = 'a'\npattern = '(x'", "rule 1, pattern: not an RE2 pattern"),
        ("[[rules]]\nkind = 'a'\npattern = 'x*'", "matches empty text"),
        ("[[rules]]\nkind = 'a'\npattern = 'x'\nmatch = ['x', 'y']", "rule 1, match, item 2"),
        ("internal_domains = ['a b']", "internal_domains, item 1"),
        ("path_prefixes = ['src']", "path_prefixes, item 1"),
    ],
)
def test_a_mistake_is_reported_with_its_place(tmp_path, text, message):
    (path := tmp_path / "rules.toml").write_text(text)
    with pytest.raises(InvalidError, match=f"rules.toml: .*{message}"):
        load_settings(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_is_read_however_it_was_saved(tmp_path, encoding, newline):
    (path := tmp_path / "rules.toml").write_text("\n[allow]\n\nusers = ['josé']\n", encoding, newline=newline)
    assert load_settings(path).allow_users == ("josé",)


def test_a_file_in_a_legacy_encoding_is_refused(tmp_path):
    (path := tmp_path / "rules.toml").write_text("[allow]\nusers = ['josé']\n", "latin-1")
    with pytest.raises(InvalidError, match="line 2 is not UTF-8"):
        load_settings(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(InvalidError, match="No such file"):
        load_settings(tmp_path / "rules.toml")
