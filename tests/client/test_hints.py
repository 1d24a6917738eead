"""Common mistakes are answered with what was probably meant."""

import sys

import pytest

import logkiln


@pytest.mark.parametrize(
    ("command", "name", "hint"),
    [
        ("ls", "api/", "--name 'api/*'"),
        ("ls", "api/*.log", "--name 'api/*.log'"),
        ("why", "api/1.log.gz", "try api/1.log"),
        ("verify", "backlog", "--against backlog"),
        ("share", "backlog/1.log", "that is a file"),
    ],
)
def test_a_name_that_was_meant_as_something_else(query, write, command, name, hint):
    write({"backlog/1.log": b""})
    assert query(command, name).failed(3, "no log is named", hint)


def test_an_archive_given_as_a_name(cli, server, monkeypatch):
    monkeypatch.setenv("LOGKILN_TOKEN", server.token)
    assert cli("grep", "error", "logs.kiln", "-s", server.address).failed(2, "give -a logs.kiln")
    assert cli("rm", "logs.kiln", "-s", server.address).err == "logkiln: no log is named 'logs.kiln'\n"


def test_a_template_pasted_as_a_pattern(query):
    assert "put \\Q before it" in query("templates", "copying <*> -> <*>").err
    assert query("templates", "\\Qcopying <*> -> <*>").lines[1].endswith("copying <*> -> <*>")


def test_labels_that_a_repeated_push_does_not_set(cli, server, write, monkeypatch):
    monkeypatch.setenv("LOGKILN_TOKEN", server.token)
    write({"in/relabelled/1.log": b"built\n"})

    def push(*options):
        return cli("push", "in", "-s", server.address, *options).err

    for options in (["--label", "a=1"], []):
        assert "labels" not in push(*options)
    assert "1 unchanged (labels and times are left as they were)" in push("--label", "a=2")


def test_the_purge_prompt_ends_its_line_when_it_is_left(cli, server, monkeypatch):
    def leave(prompt):
        print(prompt, end="", file=sys.stderr)
        raise EOFError

    monkeypatch.setenv("LOGKILN_TOKEN", server.token)
    monkeypatch.setattr(
        "logkiln.cli.upkeep.sys", type("Terminal", (), {"stdin": type("In", (), {"isatty": lambda: True})})
    )
    monkeypatch.setattr("getpass.getpass", leave)
    result = cli("purge", "-s", server.address)
    assert (result.status, result.err.splitlines()[1]) == (2, "logkiln: no value was given, so nothing was purged")


def test_python_keywords_spelt_as_on_the_command_line(shelf):
    with logkiln.open_archive(shelf.archive) as logs:
        with pytest.raises(TypeError, match="labels takes a mapping"):
            list(logs.ls(labels="set=shelf"))
        with pytest.raises(TypeError, match="lines takes a pair"):
            logs.cat("api/1.log", lines="1:2")
