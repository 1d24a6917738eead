"""How a client finds a server, and what it says when there is none."""

import socket
import subprocess
import sys
from contextlib import closing

import pytest

from logkiln.remote.connection import Remote
from logkiln.storing import uploading
from logkiln.storing.uploading import Upload
from logkiln_core import locations
from logkiln_core.errors import InvalidError, UnauthenticatedError, UnavailableError
from logkiln_proto.v1 import logkiln_pb2 as pb


def stats(*arguments):
    with closing(Remote(*arguments)) as remote:
        return list(remote.query("Stats", pb.StatsRequest(filters={"name": "nothing"})))


@pytest.fixture
def unused_port():
    """A socket that holds a loopback port, and refuses connections until it is told to listen."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder


def address_of(holder):
    return f"127.0.0.1:{holder.getsockname()[1]}"


def test_the_local_server_needs_no_settings(server, monkeypatch):
    monkeypatch.setenv("LOGKILN_DATA", str(server.data))
    assert len(stats()) == len(stats(server.address)) == 1


def test_the_local_token_goes_to_no_other_server(server, raw_server, monkeypatch):
    monkeypatch.setenv("LOGKILN_DATA", str(server.data))
    with pytest.raises(UnauthenticatedError, match="a token is needed; set LOGKILN_TOKEN"):
        stats(raw_server.address)


def test_an_address_left_by_a_dead_server_gets_no_token(server, default_data):
    default_data.mkdir()
    (default_data / "address").write_text(server.address)
    (default_data / "admin.token").write_text(server.token)
    assert locations.recorded_address(default_data) is None
    with pytest.raises(UnauthenticatedError, match="a token is needed"):
        stats(server.address)


def test_the_environment_names_server_and_token(server, monkeypatch):
    monkeypatch.setenv("LOGKILN_SERVER", server.address)
    monkeypatch.setenv("LOGKILN_TOKEN", f"{server.token}\r\n")
    assert len(stats()) == 1


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.1:99999", "http://127.0.0.1:1", ":1"])
def test_a_malformed_address(address):
    with pytest.raises(InvalidError, match="HOST:PORT"):
        Remote(address)


def test_a_malformed_token(server):
    with pytest.raises(UnauthenticatedError, match="malformed"):
        Remote(server.address, "two\nlines")


def test_a_server_that_is_down(unused_port):
    address = address_of(unused_port)
    with closing(Remote(address)) as remote, pytest.raises(UnavailableError, match=address):
        list(uploading.push(remote, [Upload("log", [b"text"])]))


@pytest.mark.parametrize("hangs", [False, True])
def test_a_server_that_does_not_answer_takes_one_line(unused_port, hangs):
    if hangs:
        unused_port.listen()
    command = [sys.executable, "-m", "logkiln", "ls", "-s", address_of(unused_port)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=15)  # gRPC alone would wait for 20 s
    assert (done.returncode, done.stdout) == (UnavailableError.exit_code, "")
    [line] = done.stderr.splitlines()
    assert address_of(unused_port) in line


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_proxies_are_not_applied_to_loopback(server, unused_port, monkeypatch, host):
    for variable in ("grpc_proxy", "https_proxy", "http_proxy"):
        monkeypatch.setenv(variable, f"http://{address_of(unused_port)}")
    for variable in ("no_grpc_proxy", "no_proxy"):
        monkeypatch.delenv(variable, raising=False)
    assert len(stats(server.address.replace("127.0.0.1", host), server.token)) == 1
