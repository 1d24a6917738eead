"""The server reads files that a push only names, and no others."""

import gzip

import pytest

import logkiln
from logkiln_core.errors import DeniedError, InvalidError
from logkiln_server.config import Config


@pytest.fixture(scope="module")
def reading(start_shared_server, tmp_path_factory):
    backlog = tmp_path_factory.mktemp("backlog")
    server = start_shared_server("--backlog", backlog, "--redact", "none")
    server.backlog = backlog
    return server


def test_each_bad_file_is_named_and_the_rest_are_stored(reading, tmp_path, monkeypatch):
    monkeypatch.chdir(reading.backlog)
    (folder := reading.backlog / "mixed").mkdir()
    (outside := tmp_path / "outside.log").write_bytes(b"private\n")
    (folder / "link.log").symlink_to(outside)
    (folder / "cut.log.gz").write_bytes(gzip.compress(b"a line\n" * 999)[:-9])
    (folder / "empty.log").touch()
    (folder / "wide.log.gz").write_bytes(gzip.compress(wide := "größe\r\n".encode("utf-16")))
    errors = []
    with logkiln.connect(reading.address, reading.token) as server:
        assert server.push(["mixed", outside], by_path=True, on_error=errors.append).logs == 2
        assert {log.name: server.cat(log.name) for log in server.ls()} == {"empty.log": b"", "wide.log": wide}
        assert server.push(folder / "wide.log.gz").unchanged == 1
        assert server.push(folder / "wide.log.gz", by_path=True, replace=True).logs == 1
    assert list(map(str, errors)) == [
        "mixed/cut.log.gz: the .gz file is truncated",
        "mixed/link.log: it is not within the server's --backlog folder",
        f"{outside}: it is not within the server's --backlog folder",
    ]


def test_what_it_needs(reading, server):
    (file := reading.backlog / "one.log").write_bytes(b"one\n")
    for target, token, options, error, words in [
        (reading, reading.token_for("write"), {}, DeniedError, "needs an admin token"),
        (server, server.token, {}, DeniedError, "start it with --backlog DIR"),
        (reading, reading.token, {"secrets": ["swordfish"]}, InvalidError, "cannot be given in a push by path"),
    ]:
        with logkiln.connect(target.address, token) as client, pytest.raises(error, match=words):
            client.push(file, name="by-path/one.log", by_path=True, **options)


def test_the_data_folder_cannot_be_a_backlog(tmp_path):
    with pytest.raises(ValueError, match="must not hold the data folder"):
        Config(data=tmp_path / "data", backlog=tmp_path)
