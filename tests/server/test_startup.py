import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import Engine, NullPool, create_engine, event, insert

from logkiln_core.errors import DamagedError, NewerFormatError, UnavailableError
from logkiln_core.redaction import Settings
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.store import formats, schema
from logkiln_server.store.embedded import open_embedded
from logkiln_server.store.secrets import hash_of
from logkiln_server.store.sqlite import Sqlite
from server.calls import names, push


def refusal(data, *options):
    """The one line with which a server refuses to start."""
    command = [sys.executable, "-m", "logkiln_server", "--data", data, "--listen", "127.0.0.1:0", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode != 0
    [line] = done.stderr.splitlines()
    return json.loads(line)["message"]


def test_a_second_server_on_one_data_folder(server):
    assert f"another server is using {server.data}" in refusal(server.data)
    assert (server.data / "address").read_text().strip() == server.address
    assert names(server, name="nothing") == []


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_second_server_on_one_port(server, tmp_path, host):
    address = server.address.replace("127.0.0.1", host)
    assert refusal(tmp_path, "--listen", address).endswith(f"{address}: Address already in use")


def test_a_port_for_metrics_that_is_taken(server, tmp_path):
    assert refusal(tmp_path, "--metrics", server.address).endswith(f"{server.address}: Address already in use")


@pytest.mark.parametrize("option", ["--listen", "--metrics"])
def test_listening_beyond_loopback_must_be_asked_for(tmp_path, option):
    (unusable := tmp_path / "file").touch()  # so that nothing would listen even if the check failed
    assert "--allow-insecure" in refusal(unusable, option, "0.0.0.0:0")


def test_an_old_catalog_destroys_nothing(server, tmp_path, caplog):
    push(server, {"later": b"stored after the copy\n"})
    with open_embedded(tmp_path, Settings()):
        blob = max(server.data.glob("segments/*.kiln"), key=lambda path: path.stat().st_mtime)
    shutil.copy(blob, tmp_path / "segments")
    with open_embedded(tmp_path, Settings()) as store:
        assert store.blobs.keys() == {blob.name}
    assert "does not know 1 of the files" in caplog.text


def test_a_lost_catalog_is_not_replaced_by_an_empty_one(tmp_path):
    with open_embedded(tmp_path, Settings()) as store:
        store.blobs.put(b"a segment")
    (tmp_path / "catalog.sqlite").unlink()
    with pytest.raises(DamagedError, match="restore the catalog"), open_embedded(tmp_path, Settings()):
        pass


def test_a_damaged_catalog_is_named(tmp_path):
    (tmp_path / "catalog.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(DamagedError, match=r"catalog\.sqlite"), open_embedded(tmp_path, Settings()):
        pass


def test_a_newer_catalog_is_refused(tmp_path):
    Sqlite(path := tmp_path / "catalog.sqlite").close()
    with closing(sqlite3.connect(path)) as connection, connection:
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [(str(formats.FORMAT),)]
        connection.execute("UPDATE alembic_version SET version_num = '2'")
    with pytest.raises(NewerFormatError, match="has store format 2"):
        Sqlite(path)


def test_deleting_the_token_file_changes_the_token(tmp_path):
    with open_embedded(tmp_path, Settings()):
        old = (tmp_path / "admin.token").read_text().strip()
    (tmp_path / "admin.token").unlink()
    with open_embedded(tmp_path, Settings()) as store:
        new = (tmp_path / "admin.token").read_text().strip()
        assert new != old
        assert [(token.scope, token.hash) for token in store.secrets.tokens()] == [("admin", hash_of(new))]


def definitions(path):
    """The clauses that define each table and index. Alembic's comparison overlooks keys, conditions and options."""
    with closing(sqlite3.connect(path)) as connection:
        rows = connection.execute("SELECT name, sql FROM sqlite_schema WHERE sql NOT NULL AND name NOT LIKE 'alembic%'")
        return {name: sorted(clause.strip(" \t,") for clause in sql.splitlines()) for name, sql in rows}


def test_the_migrations_build_exactly_the_schema(tmp_path):
    Sqlite(tmp_path / "migrated").close()
    schema.metadata.create_all(create_engine(f"sqlite:///{tmp_path}/declared", poolclass=NullPool))
    assert definitions(tmp_path / "migrated") == definitions(tmp_path / "declared")


def test_a_catalog_that_cannot_grow_does_not_stop_the_start(tmp_path):
    with open_embedded(tmp_path, Settings()) as store, store.database.writing() as connection:
        ones = dict.fromkeys(["size", "entries", "text_size", "fingerprint", "retired"], 1)
        connection.execute(insert(schema.segments).values(blob="gone.kiln", level="fast", **ones))

    def full(connection, cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE", "DELETE")):
            refused.append(statement)
            raise UnavailableError("database or disk is full")

    refused = []
    event.listen(Engine, "before_cursor_execute", full)
    try:
        with open_embedded(tmp_path, Settings()) as store:
            assert list(store.logs(pb.Filters())) == []
    finally:
        event.remove(Engine, "before_cursor_execute", full)
    assert refused
