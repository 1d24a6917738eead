import shutil
import subprocess
import sys

import pytest

import logkiln


@pytest.fixture(scope="session")
def own_server(start_shared_server):
    return start_shared_server("--redact", "none")


@pytest.fixture
def client(own_server, monkeypatch):
    """Connected to an empty store."""
    monkeypatch.setenv("LOGKILN_SERVER", own_server.address)
    monkeypatch.setenv("LOGKILN_TOKEN", own_server.token)
    with logkiln.connect() as client:
        client.rm(all=True)
        yield client


@pytest.fixture
def data(own_server, client):
    return own_server.data


@pytest.fixture
def copy_of_data(data, tmp_path):
    """What a crash would leave now."""
    return lambda: shutil.copytree(data, tmp_path / "copy", ignore=shutil.ignore_patterns("*.new", "*-shm"))


@pytest.fixture
def command():
    def run(*args, program="logkiln", stdin=""):
        line = [sys.executable, "-m", program, *map(str, args)]
        return subprocess.run(line, input=stdin, capture_output=True, text=True, check=False)

    return run
