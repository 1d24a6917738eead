"""What only a real process shows: terminals, pipes and imports."""

import os
import socket

import pytest

from logkiln.cli import COMMANDS

ODD = "web/caf\u00e9 %d.log"


@pytest.mark.parametrize("command", [*COMMANDS, "token create", "token list", "token revoke"])
def test_help_has_examples(cli, command):
    result = cli(*command.split(), "--help")
    assert result.status == 0
    assert f"logkiln {command} " in result.out.decode().partition("Examples:")[2]


@pytest.mark.parametrize("args", [["--help"], ["redact"], ["ls"], ["cat", "api/1.log"], ["grep", "-o", "disk"]])
def test_quick_commands_load_no_heavy_library(spawn, shelf_server, monkeypatch, args):
    monkeypatch.setenv("LOGKILN_DATA", str(shelf_server.data))
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    process = spawn(*args)
    loaded = {line.split()[-1] for line in process.communicate(b"a line\n")[1].decode().splitlines()}
    assert process.returncode == 0
    assert loaded & {"typer", "numba", "numpy", "rich", "dateutil"} == {"typer"}


@pytest.mark.parametrize("args", [["cat", "api/1.log"], ["grep", "retry"]])
def test_a_closed_pipe_is_quiet(spawn, shelf_server, monkeypatch, args):
    monkeypatch.setenv("LOGKILN_DATA", str(shelf_server.data))
    process = spawn(*args)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_build_gets_none_of_the_settings_for_our_libraries(spawn, server, monkeypatch):
    monkeypatch.setenv("LOGKILN_DATA", str(server.data))
    for name in (ours := ("OPENBLAS_NUM_THREADS", "GRPC_VERBOSITY")):
        monkeypatch.delenv(name, raising=False)
    build = spawn("run", "--name", "client/environment.log", "--", "printenv", *ours, "LOGKILN_DATA")
    assert build.communicate()[0].decode().split() == [str(server.data)]


def test_closed_standard_streams_are_no_error(spawn):
    process = spawn("redact", preexec_fn=lambda: os.closerange(0, 2))
    assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("args", [["ls"], ["push", "-"]])
def test_a_server_that_is_down_is_one_line(spawn, args):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        process = spawn(*args, "-s", address)
        out, err = process.communicate(timeout=30)
    assert (process.returncode, out, err.count(b"\n"), address in err.decode()) == (10, b"", 1, True)


@pytest.mark.parametrize(
    ("args", "shown"),
    [
        (["cat", ODD], b"caf\xc3\xa9 \\xff^@ ok\r\n\x1b[31mterror\x1b[m^[]0;title^G^Mover\n\x1b[m"),
        (["grep", "title", ODD], b"terror^[]0;\x1b[1;31mtitle\x1b[m^G^Mover\n"),
        (["templates", "--name", ODD, "--long"], b"example: caf\xc3\xa9 \\xff^@ ok"),
        (["ls", "api/1.log"], b"2026-03-01 00:00  82 B      4  none     api/1.log  set=shelf\n"),
        (["pull", "-o", "-"], b"logkiln: an archive is not written to a terminal\n"),
    ],
)
def test_a_terminal_gets_text_and_colour_but_no_other_control(terminal, shelf_server, monkeypatch, args, shown):
    monkeypatch.setenv("LOGKILN_DATA", str(shelf_server.data))
    screen = terminal(*args).rest()
    assert shown in screen
    assert not any(control in screen for control in (b"\x1b]", b"\x07", b"\0"))


def test_long_work_shows_a_progress_bar_on_a_terminal(terminal):
    pack = terminal("pack", "-", "-o", "logs.kiln", "--redact", "none")
    for _ in range(300):
        pack.process.stdin.write(b"still building\n")
        pack.process.stdin.flush()
        if b"Packing" in (shown := pack.shown_within(0.1)):
            break
    pack.process.stdin.close()
    assert b"Packing" in shown
    assert b"Packed 1 log" in pack.rest()


def test_redact_stream_answers_before_the_input_ends(spawn):
    redact = spawn("redact", "--stream")
    redact.stdin.write(b"cd /home/demouser/work\n")
    redact.stdin.flush()
    line = redact.stdout.readline()
    assert line.endswith(b"/work\n")
    assert b"demouser" not in line
