"""run, push - and the spool, as processes."""

import json
import os
import random
import signal
import socket
import stat
import subprocess

import pytest

import logkiln

TOKEN = "ghp_" + "Wn3Bc6Yd1Hf5Js0Ga8Ue2Zq8Lm2Xv7Rt4Kp9"
KNOWN = "plum-pudding-for-tea"


def finish(process, stdin=b""):
    out, err = process.communicate(stdin, timeout=60)
    return process.returncode, out, err


def spooled(data):
    return [path for path in (data / "unsent").rglob("*") if path.is_file()]


def sealed(store, name):
    (log,) = store.ls(names=[name])
    return log.state == "complete" and log


def test_streams_environment_and_status_pass_through(command, store, name, until):
    script = 'cat; printf "\\377 $KEY\\n" >&2; echo "${OPENBLAS_NUM_THREADS-unset}"; exit 3'
    options = "--name", name, "--label", "os=linux", "--secret-env", "KEY"
    status, out, err = finish(command("run", *options, "--", "sh", "-c", script, env={"KEY": KNOWN}), b"in\n")
    blas = os.environ.get("OPENBLAS_NUM_THREADS", "unset").encode()
    assert (status, out, err.splitlines()[0]) == (3, b"in\n%s\n" % blas, b"\xff " + KNOWN.encode())
    assert until(lambda: sealed(store, name)).labels == {"exit": "3", "os": "linux", "result": "failure"}
    assert set(store.cat(name).splitlines()) == {b"in", blas, b"\xff [redacted-known]"}


def test_a_command_that_is_not_found(command, store, name, until):
    status, _, err = finish(command("run", "--name", name, "--", "no-such-command"))
    assert (status, b"command not found" in err) == (127, True)
    assert until(lambda: sealed(store, name)).labels["exit"] == "127"


@pytest.mark.parametrize(
    ("script", "number", "status"),
    [("echo up; exec sleep 60", signal.SIGTERM, 143), ("trap 'exit 7' HUP; echo up; while :; do sleep .1; done", 1, 7)],
)
def test_signals_reach_the_command(command, store, name, until, script, number, status):
    process = command("run", "--name", name, "--", "sh", "-c", script)
    assert process.stdout.readline() == b"up\n"
    process.send_signal(number)
    assert finish(process)[0] == status
    assert until(lambda: sealed(store, name)).labels["exit"] == str(status)


def test_a_closed_pipe_reaches_the_command(command, name):
    process = command("run", "--name", name, "--", "yes")
    process.stdout.close()
    assert process.wait(60) == 128 + signal.SIGPIPE


def test_a_process_left_behind_neither_holds_run_up_nor_loses_its_output(command, name, tmp_path):
    script = "(while [ ! -e go ]; do sleep .1; done; echo late) & echo early"
    process = command("run", "--name", name, "--", "sh", "-c", script, stderr=subprocess.STDOUT)
    try:
        assert process.wait(60) == 0
    finally:
        (tmp_path / "go").touch()
    lines = process.stdout.read().splitlines()
    assert (lines[0], lines[-1]) == (b"early", b"late")


def test_a_process_left_behind_outlives_a_hangup_and_keeps_only_its_own_stream_open(command, name, tmp_path):
    script = "(trap '' HUP; while [ ! -e go ]; do sleep .1; done; echo late) 2>/dev/null & echo early"
    process = command("run", "--name", name, "--", "sh", "-c", script, start_new_session=True)
    try:
        assert process.wait(60) == 0
        process.stderr.read()
        os.killpg(process.pid, signal.SIGHUP)
    finally:
        (tmp_path / "go").touch()
    assert process.stdout.read() == b"early\nlate\n"


def test_a_log_is_spooled_masked_and_sent_only_to_its_server(command, farm, store, name, nowhere, default_data):
    script = f"echo trying vK7pQ2zR9wLx4Tn9; echo password=vK7pQ2zR9wLx4Tn9 {TOKEN} $KEY"
    options = "--name", name, "--secret-env", "KEY", "--", "sh", "-c", script
    status, out, err = finish(command("run", *options, address=nowhere, env={"KEY": KNOWN}))
    assert (status, TOKEN.encode() in out, b"is spooled" in err) == (0, True, True)
    assert {stat.S_IMODE(path.stat().st_mode) for path in spooled(default_data)} == {0o600}
    kept = b"".join(path.read_bytes() for path in spooled(default_data)).decode()
    assert [secret in kept for secret in ("trying", TOKEN, KNOWN, "vK7pQ2", farm.token)] == [True] + [False] * 4
    assert store.send_spooled().logs == 0
    assert json.loads(finish(command("spool", "--json"))[1])["server"] == nowhere
    senders = [command("spool", "--send", "--meant-for", nowhere) for _ in range(2)]
    assert sorted(finish(sender)[2][:6] for sender in senders) == [b"Sent 0", b"Sent 1"]
    assert (sealed(store, name).labels["result"], spooled(default_data)) == ("success", [])


def test_a_server_that_never_answers_does_not_hold_the_build(command, name, default_data):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"127.0.0.1:{mute.getsockname()[1]}"
        status, out, _ = finish(command("run", "--name", name, "--", "seq", "500000", address=address))
    assert status == 0
    assert [path.read_bytes() for path in spooled(default_data) if path.name == "log"] == [out]


@pytest.mark.parametrize("later", [("run", "--name", "{}.2", "--", "true"), ("push", "-", "--name", "{}.2")])
def test_the_next_command_sends_a_refused_log(command, store, name, until, later):
    assert finish(command("run", "--name", name, "--", "echo", "hi", env={"LOGKILN_TOKEN": "wrong"}))[:2] == (
        0,
        b"hi\n",
    )
    assert finish(command(*(arg.format(name) for arg in later)))[0] == 0
    until(lambda: sealed(store, name))
    assert store.cat(name) == b"hi\n"


def test_the_spool_of_a_killed_run_is_sent_as_incomplete(command, store, name, until, default_data):
    process = command("run", "--name", name, "--", "sh", "-c", "echo so far; exec cat", env={"LOGKILN_TOKEN": "wrong"})
    until(lambda: any(path.read_bytes() == b"so far\n" for path in spooled(default_data) if path.name == "log"))
    assert store.send_spooled().logs == 0  # it is still being written
    process.kill()
    process.wait()
    assert store.send_spooled().logs == 1
    assert (store.cat(name), next(store.ls(names=[name])).state) == (b"so far\n", "incomplete")


def test_a_taken_name_keeps_both_logs_until_the_user_decides(command, store, name):
    with store.writer(name) as log:
        log.write(b"first\n")
    status, _, err = finish(command("run", "--name", name, "--", "echo", "second"))
    assert (status, b"spool --send --replace" in err) == (0, True)
    assert store.cat(name) == b"first\n"
    assert finish(command("spool", "--send", "--replace", name))[0] == 0
    assert store.cat(name) == b"second\n"


def test_push_streams_standard_input_and_knows_a_repeat(command, store, name, until):
    process = command("push", "-", "--name", name)
    process.stdin.write(b"one\n")
    process.stdin.flush()
    until(lambda: store.cat(name) == b"one\n")
    assert finish(process, b"two\n")[0] == 0
    assert b"1 unchanged" in finish(command("push", "-", "--name", name), b"one\ntwo\n")[2]
    assert finish(command("push", "-", "--name", name), b"other\n")[0] == 4


def test_a_refused_push_ends_though_its_input_is_quiet(command, name):
    process = command("push", "-", "--name", name, env={"LOGKILN_TOKEN": "wrong"})
    assert process.wait(20) == logkiln.UnauthenticatedError.exit_code


def test_push_is_exact_without_redaction(command, raw_server, name):
    data = random.Random(3).randbytes(3_000_000) + f"\n{TOKEN}".encode()
    assert finish(command("push", "-", "--name", name, "--redact", "none", to=raw_server), data)[0] == 0
    with logkiln.connect(raw_server.address, raw_server.token) as store:
        assert store.cat(name) == data


def test_a_server_that_stalls_in_mid_build_gets_the_log_later(command, farm, store, name, until):
    process = command("run", "--name", name, "--", "sh", "-c", "echo one; cat; seq 200000")
    until(lambda: store.cat(name))
    farm.process.send_signal(signal.SIGSTOP)
    try:
        status, out, err = finish(process)
    finally:
        farm.process.send_signal(signal.SIGCONT)
    assert (status, b"is spooled" in err) == (0, True)
    assert store.send_spooled().logs == 1
    assert (store.cat(name), sealed(store, name).labels["exit"]) == (out, "0")
