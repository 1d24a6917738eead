import re
import subprocess
import sys
from dataclasses import dataclass, field, fields
from pathlib import Path

import pytest

from logkiln_core.errors import InvalidError, LimitError
from logkiln_core.profiles import Profile
from logkiln_server.config import Config
from logkiln_server.config_loader import load
from logkiln_server.upkeep.commands import COMMANDS

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Rule:
    days: int = 1
    labels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Part:
    label: str | None = None
    seconds: float = 1.0
    rules: tuple[Rule, ...] = ()

    def __post_init__(self):
        if self.seconds < 0:
            raise ValueError("seconds cannot be negative")


@dataclass(frozen=True)
class Whole:
    part: Part = field(default_factory=Part)


@pytest.fixture
def loading(tmp_path, monkeypatch):
    def call(text="", kind=Config, options=None, encoding="utf-8", **variables):
        (file := tmp_path / "kiln.toml").write_bytes(text.encode(encoding))
        for name, value in variables.items():
            monkeypatch.setenv(f"LOGKILN_{name}", value)
        return load(kind, file, options or {})

    return call


def test_options_beat_variables_which_beat_the_file(loading):
    text = 'redact = "strict"\nmax_streams = 1\nquery_seconds = 1\nstop_seconds = 1\nallow_insecure = true'
    options = {"query_seconds": 3, "redact": None, "allow_insecure": False}
    config = loading(text, options=options, MAX_STREAMS="2", QUERY_SECONDS="2", STOP_SECONDS="")
    assert (config.stop_seconds, config.max_streams, config.query_seconds) == (1, 2, 3)
    assert (config.redact, config.allow_insecure, config.listen) == (Profile.STRICT, False, "127.0.0.1:7456")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_however_it_was_saved(loading, tmp_path, encoding):
    config = loading('# café\r\nrules = "règles.toml"\r\n', encoding=encoding)
    assert config.rules == tmp_path / "règles.toml"


def test_tables_are_filled_from_the_file_and_from_variables(loading):
    text = '[part]\nseconds = 5\n[[part.rules]]\nlabels = {any = "thing"}'
    assert loading(text, Whole, PART_LABEL="007").part == Part("007", 5, (Rule(1, {"any": "thing"}),))
    assert loading(text, Whole, PART_RULES="[{days = 2}]").part.rules == (Rule(2),)


@pytest.mark.parametrize(
    ("kind", "text", "variables", "message"),
    [
        (Config, "lisen = 1", {}, "kiln.toml: lisen is not a setting; did you mean listen?"),
        (Config, 'tls-cert = "a"', {}, "did you mean tls_cert?"),
        (Config, "[server]", {}, "server is not a setting"),
        (Config, "[upkeep]\nxyzzy = 1", {}, "upkeep.xyzzy is not a setting"),
        (Config, "live = 1", {}, "kiln.toml: live must be a table"),
        (Config, 'max_streams = "9"', {"MAX_STREAMS": "9"}, "kiln.toml: max_streams: Expected `int`, got `str`"),
        (Config, "data = 1", {}, "kiln.toml: data: Expected a path"),
        (Config, 'redact = "most"', {}, "kiln.toml: redact: must be one of none, secrets, standard, strict"),
        (Config, 'redact = "\uff53trict"', {}, r"strict, not '\uff53trict'"),
        (Config, "\nlisten = nowhere", {}, "kiln.toml: not valid TOML: Invalid value (at line 2"),
        (Config, 'listen = "7456"', {}, "listen: '7456' is not an address"),
        (Config, "max_streams = 0", {}, "max_streams must be a number above 0"),
        (Config, "query_seconds = nan", {}, "query_seconds must be a number above 0"),
        (Config, 'tls_key = "a"', {}, "both --tls-cert and --tls-key"),
        (Config, 'listen = "[::]:1"', {}, "beyond loopback"),
        (Config, "", {"MAX_STREAMS": "many"}, "LOGKILN_MAX_STREAMS: Expected `int`"),
        (Config, "", {"REDCAT": "strict"}, "did you mean LOGKILN_REDACT?"),
        (Whole, "[[part.rules]]\n[[part.rules]]\nday = 1", {}, "part.rules[1].day is not a setting"),
        (Whole, '[[part.rules]]\ndays = "1"', {}, "part.rules[0].days: Expected `int`"),
        (Whole, "part.seconds = -1", {}, "[part]: seconds cannot be negative"),
        (Whole, "", {"PART_XYZZY": "1"}, "LOGKILN_PART_XYZZY is not a setting"),
        (Whole, "", {"PART_RULES": "a,b"}, "LOGKILN_PART_RULES: write it as in TOML"),
        (Whole, "", {"PART_RULES": "[{day = 1}]"}, "day is not a setting"),
    ],
)
def test_a_mistake_is_named_with_its_place(loading, kind, text, variables, message):
    with pytest.raises(InvalidError, match=re.escape(message)):
        loading(text, kind, **variables)


def test_a_file_that_is_no_configuration(tmp_path, loading):
    with pytest.raises(InvalidError, match="No such file"):
        load(Config, tmp_path / "missing", {})
    with pytest.raises(LimitError):
        loading("#" * 5_000_000)


def test_the_variables_of_clients_are_left_alone(loading):
    sources = "".join(path.read_text() for path in (ROOT / "client").rglob("*.py"))
    names = set(re.findall(r"LOGKILN_([A-Z_]+)", sources)) - {"DATA", "ALLOW_INSECURE"}
    assert names >= {"SERVER", "TOKEN", "CA"}
    assert loading(**dict.fromkeys([*names, "CONFIG", "PORT", "SERVICE_HOST"], "x")) == Config()


def test_the_example_suits_the_unit(monkeypatch):
    monkeypatch.delenv("LOGKILN_DATA")
    config = load(Config, ROOT / "deploy/logkiln.toml", {})
    unit = dict(re.findall(r"^(\w+)=(.*)", (ROOT / "deploy/logkiln.service").read_text(), re.MULTILINE))
    assert config.data == Path("/var/lib", unit["StateDirectory"])
    assert config.tls_cert == ROOT / "deploy/server.crt"
    assert not config.allow_insecure


def test_what_the_example_leaves_as_comments_is_valid(loading):
    config = loading(re.sub(r"^# (?=\[|\w+ =)", "", (ROOT / "deploy/logkiln.toml").read_text(), flags=re.MULTILINE))
    assert config.rules.name == "rules.toml"
    assert [rule.older_than for rule in config.upkeep.retention] == ["90d"]


def test_a_subcommand_works_on_the_configured_folder(server, tmp_path, monkeypatch):
    monkeypatch.delenv("LOGKILN_DATA")
    (config := tmp_path / "kiln.toml").write_text(f'data = "{server.data}"')
    command = [sys.executable, "-m", "logkiln_server", "--config", config, "backup", tmp_path / "copy"]
    subprocess.run(command, capture_output=True, check=True)
    assert (tmp_path / "copy/admin.token").read_text().strip() == server.token


def test_help_and_the_manual_list_every_setting():
    command = [sys.executable, "-X", "importtime", "-m", "logkiln_server", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    manual = (ROOT / "docs/server.md").read_text()
    for option in (f"--{setting.name.replace('_', '-')}" for setting in fields(Config) if setting.metadata):
        assert option in done.stdout and f"| `{option}" in manual
    assert all(function.__name__ in done.stdout for function in COMMANDS)
    assert not re.search(r"\| +(numba|sqlalchemy|grpc)$", done.stderr, re.MULTILINE)
