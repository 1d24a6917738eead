import pytest

from logkiln_core.profiles import Profile
from logkiln_core.redaction import Settings
from logkiln_core.redaction.rulebook import rulebook
from redaction.invented import examples, fill, outcome, redact

STANDARD, STRICT = rulebook(Profile.STANDARD, Settings()), rulebook(Profile.STRICT, Settings())
RULES = [(rule, Profile.STANDARD) for rule in (*STANDARD.rules, *STANDARD.sweeps)]
RULES += [(sweep, Profile.STRICT) for sweep in STRICT.sweeps[len(STANDARD.sweeps) :]]


@pytest.mark.parametrize(("rule", "profile"), RULES, ids=[rule.kind for rule, _ in RULES])
def test_a_rule_does_what_its_examples_say(rule, profile):
    assert rule.match
    assert rule.keep
    for example in (*rule.match, *rule.keep):
        got, wanted = outcome(example, profile)
        assert got == wanted


@pytest.mark.parametrize("name", ["secrets.txt", "identities.txt", "lookalikes.txt"])
@pytest.mark.parametrize("stamp", ["", "2025-03-03T10:00:00.1234567Z ", "#7 0.412 "])
def test_phrasings(name, stamp):
    for example in examples(name):
        got, wanted = outcome("".join(f"{stamp}{line}\r\n" for line in fill(example).split("\n")))
        assert got == wanted


@pytest.mark.parametrize("profile", list(Profile))
def test_redacting_twice_changes_nothing_more(profile):
    own = [example for rule, _ in RULES for example in (*rule.match, *rule.keep)]
    for example in (*own, *examples("secrets.txt"), *examples("identities.txt"), "/opt/acme/bin/tool"):
        once = redact(fill(example).replace("«", "").replace("»", ""), profile)
        assert redact(once, profile) == once


@pytest.mark.parametrize(
    ("profile", "example"),
    [
        (Profile.NONE, "TOKEN=<a20> /home/pdoe/acme/a.c files.example.com"),
        (Profile.SECRETS, "TOKEN=«<a20>» /home/pdoe/acme/a.c 10.1.2.3:80 files.example.com"),
        (Profile.STANDARD, "TOKEN=«<a20>» /home/«pdoe»/acme/a.c «10.1.2.3»:80 files.example.com"),
        (Profile.STRICT, "TOKEN=«<a20>» /home/«pdoe»/«acme»/a.c «10.1.2.3»:80 «files.example.com»"),
        (Profile.STRICT, "cd /srv/«acme/rocket» && /opt/«acme/bin»/tool /home/runner/«work/acme»/a.c:3"),
        (Profile.STRICT, r'"C:\«Acme Labs\rocket»\a.c" C:\Program Files\Git\bin\git.exe cl /nologo 1/2/3'),
        (Profile.STRICT, "file:///«acme/rocket»/a.c https://ci:«<a16>»@«files.example.com»/rocket/a.tgz </a>"),
    ],
)
def test_each_profile_adds_to_the_one_before(profile, example):
    got, wanted = outcome(example, profile)
    assert got == wanted
