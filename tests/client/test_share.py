import pytest

import logkiln

NAME = "shared/qtester@example.com/1.log"
LOG = b"cd /home/qtester/src\nconnect 10.4.5.6\nconnect 10.4.5.6\nread /srv/projectx/plan.txt\ndone\n"


@pytest.fixture(params=["archive", "server"])
def where(request, cli, write, tmp_path, server, monkeypatch):
    write({NAME: LOG, "shared/wide.log": "\ufeffwide\n".encode("utf-16-le")}, tmp_path / "in")
    monkeypatch.setenv("LOGKILN_TOKEN", server.token)
    store = ["pack", "-o", "a.kiln"] if request.param == "archive" else ["push", "-s", server.address]
    assert cli(*store, "in", "--label", "team=x").status == 0
    return ["-a", "a.kiln"] if request.param == "archive" else ["-s", server.address]


def test_a_share_is_strict_and_cannot_be_linked(cli, where):
    stored, first, second = (cli(command, NAME, *where).lines for command in ["cat", "share", "share"])
    assert "projectx" in stored[3]
    assert "projectx" not in first[3]
    assert first[1] == first[2]
    assert first[4] == "done"
    assert all(len({stored[line], first[line], second[line]}) == 3 for line in [0, 1])


def test_an_archive_has_redacted_names_and_no_labels(cli, where):
    assert cli("share", "--name", "shared/*", "-o", "out.kiln", *where).status == 0
    with logkiln.open_archive("out.kiln") as shared:
        logs = list(shared.ls())
        assert shared.cat("shared/wide.log") == "\ufeffwide\n".encode("utf-16-le")
    assert [(log.labels, log.profile) for log in logs] == [({}, "strict")] * 2
    assert not any("qtester" in log.name for log in logs)


def test_several_logs_as_text_get_headings(cli, where, tmp_path):
    assert cli("share", NAME, "shared/wide.log", "-o", "out.txt", *where).status == 0
    text = (tmp_path / "out.txt").read_text()
    assert text.endswith("done\n\n==> shared/wide.log <==\nwide\n")
    assert "qtester" not in text
    assert cli("share", NAME, "-o", "out.txt", *where).failed(4, "out.txt")


def test_sharing_needs_a_choice_of_logs(cli, where):
    assert cli("share", *where).failed(2, "name")
    assert cli("share", "--name", "nothing*", *where).failed(2, "no log")


def test_a_pseudonym_finds_its_lines_on_the_server(cli, write, server, monkeypatch):
    monkeypatch.setenv("LOGKILN_TOKEN", server.token)
    cli("push", "-", "--name", "known.log", "-s", server.address, stdin=LOG)
    for value, lines in {"10.4.5.6": 2, "qtester": 1}.items():
        pseudonyms = cli("pseudonym", value, "-s", server.address).out.decode().strip()
        assert len(cli("grep", "-F", pseudonyms, "known.log", "-s", server.address).lines) == lines


def test_a_pseudonym_under_a_key_file(cli, write):
    write({"key": b"0123456789abcdef0123456789abcdef\n"})
    redacted = cli("redact", "--key-file", "key", stdin=LOG).lines
    assert redacted[1].split()[1] in cli("pseudonym", "10.4.5.6", "--key-file", "key").lines
