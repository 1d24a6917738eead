import hashlib
import shutil
import sqlite3
from contextlib import closing

import msgspec
import pytest
import zstandard

import logkiln
from farms import all_that_is_in, build, contents, push, read, segments, store_log
from logkiln_core.errors import DamagedError, ExistsError, InvalidError, NewerFormatError
from logkiln_core.redaction import Settings
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.store.arrival import Arrival
from logkiln_server.store.embedded import open_embedded
from logkiln_server.store.secrets import hash_of
from logkiln_server.upkeep.backup import back_up, restore
from logkiln_server.upkeep.rebuild import rebuild

pytestmark = pytest.mark.embedded


def is_stored(store, name, sent):
    """Whether pushing it again would store nothing."""
    arrival = Arrival(pb.Log(name=name), hashlib.sha256(sent).digest(), replace=False)
    return store.catalog.turned_down([arrival]) == {name: False}


def test_a_backup_of_a_running_server_restores_logs_keys_and_tokens(client, data, own_server, command, tmp_path):
    backup, restored = tmp_path / "backup", tmp_path / "restored"
    token = own_server.token_for("read")
    for name in "abc":
        push(client, name, build(name, 0))
    assert command("backup", backup, "--data", data, program="logkiln_server").returncode == 0
    client.rm(names=["a"])
    assert back_up(data, backup).new_bytes == 0
    assert len(segments(backup)) == 2
    assert command("restore", backup, "--data", restored, program="logkiln_server").returncode == 0

    with open_embedded(restored, Settings()) as store:
        assert read(store) == contents(client)
        assert {hash_of(token), hash_of(own_server.token)} <= {known.hash for known in store.secrets.tokens()}
        assert is_stored(store, "b", build("b", 0))
    assert (restored / "keys.json").read_bytes() == (data / "keys.json").read_bytes()


def test_backup_and_restore_overwrite_nothing_else(client, data, tmp_path):
    (tmp_path / "papers").touch()
    with pytest.raises(ExistsError):
        back_up(data, tmp_path)
    back_up(data, tmp_path / "backup")
    with pytest.raises(ExistsError):
        restore(tmp_path / "backup", tmp_path)
    with pytest.raises(InvalidError, match="is a backup"), open_embedded(tmp_path / "backup", Settings()):
        pass


def test_a_backup_names_damage_and_keeps_its_own_sound_copy(client, data, tmp_path):
    push(client, "a", build("a", 0))
    back_up(data, tmp_path / "earlier")
    (path,) = segments(data)
    path.write_bytes(b"")
    assert not back_up(data, tmp_path / "earlier").damage
    assert path.name in back_up(data, tmp_path / "later").damage[0]


def test_rebuild_revives_nothing_and_keeps_labels(client, data, copy_of_data, command):
    for name in ("deleted", "kept", "purged", "replaced"):
        push(client, name, f"{name} at first\n".encode(), labels={"old": "1"})
    client.compact()
    client.purge("purged at")
    client.rm(names=["deleted"])
    client.label({"new": "2"}, remove="old", names=["kept"])
    push(client, "replaced", b"second\n", replace=True)
    push(client, "fresh", b"just now\n")
    with open_embedded(shutil.copytree(copy := copy_of_data(), copy.with_name("intact")), Settings()) as store:
        listed = list(store.logs(pb.Filters()))
    for path in copy.glob("catalog.sqlite*"):
        path.unlink()

    assert command("rebuild", "--data", copy, program="logkiln_server").returncode == 0
    with open_embedded(copy, Settings()) as store:
        assert list(store.logs(pb.Filters())) == listed
        assert read(store) == contents(client)
        assert [log.name for log in store.logs(pb.Filters(labels={"new": "2"}))] == ["kept"]
        assert is_stored(store, "purged", b"purged at first\n")
    assert (copy / "keys.json").read_bytes() == (data / "keys.json").read_bytes()


@pytest.mark.parametrize("table", ["extents", "blocks"])
def test_verify_notices_a_catalog_that_lost_rows(client, copy_of_data, table):
    push(client, "a", b"text\n")
    with closing(sqlite3.connect((copy := copy_of_data()) / "catalog.sqlite", isolation_level=None)) as catalog:
        catalog.execute(f"DELETE FROM {table}")
    with open_embedded(copy, Settings()) as store, pytest.raises(DamagedError, match="'a'"):
        store.afresh().extents(pb.Filters())


def test_the_next_backup_drops_what_was_purged(client, data, tmp_path):
    push(client, "named-plumOrchard", b"using plumOrchard\n")
    back_up(data, tmp_path)
    assert b"plumOrchard" in all_that_is_in(tmp_path)
    client.purge("plumOrchard")
    back_up(data, tmp_path)
    assert b"plumOrchard" not in all_that_is_in(tmp_path)


def test_a_backup_knows_its_store_after_that_has_gained_a_key(tmp_path):
    for name in ("data", "other"):
        with open_embedded(tmp_path / name, Settings()) as store:
            store.secrets.key("later")  # keys.json gets it at the next start
    back_up(tmp_path / "data", tmp_path / "backup")
    with open_embedded(tmp_path / "data", Settings()):
        back_up(tmp_path / "data", tmp_path / "backup")
    with pytest.raises(ExistsError, match="another store"):
        back_up(tmp_path / "other", tmp_path / "backup")


def test_purge_deletes_the_catalog_that_a_rebuild_set_aside(tmp_path, start_server):
    with open_embedded(tmp_path, Settings()) as store:
        store_log(store, "named-plumOrchard", b"text\n")
    rebuild(tmp_path)
    assert b"plumOrchard" in (tmp_path / "replaced-catalog.sqlite").read_bytes()
    server = start_server(data=tmp_path)
    with logkiln.connect(server.address, server.token) as client:
        assert client.purge("plumOrchard").remaining == []
    assert b"plumOrchard" not in all_that_is_in(tmp_path)


def test_a_rebuild_says_that_the_keys_are_lost(tmp_path):
    with open_embedded(tmp_path, Settings()):
        pass
    for name in ("catalog.sqlite", "keys.json"):
        (tmp_path / name).unlink()
    assert "pseudonyms" in rebuild(tmp_path).damage[0]


def test_a_newer_folder_or_backup_is_refused_and_left_alone(tmp_path):
    def start(folder):
        with open_embedded(folder, Settings()):
            pass

    start(data := tmp_path / "data")
    start(newer := tmp_path / "newer")
    back_up(data, backup := tmp_path / "backup")
    for folder in (newer, backup):
        assert (folder / "format").read_text() == "1\n"
        (folder / "format").write_text("2\n")
    before = all_that_is_in(tmp_path)
    for attempt in (
        lambda: start(newer),
        lambda: rebuild(newer),
        lambda: back_up(newer, tmp_path / "new"),
        lambda: back_up(data, backup),
        lambda: restore(backup, tmp_path / "new"),
    ):
        with pytest.raises(NewerFormatError, match="has store format 2; this release reads format 1"):
            attempt()
    assert all_that_is_in(tmp_path) == before


def test_a_newer_ledger_stops_a_rebuild(tmp_path):
    with open_embedded(tmp_path, Settings()) as store:
        store_log(store, "a", b"text\n")
    (ledger,) = (tmp_path / "ledgers").iterdir()
    ledger.write_bytes(zstandard.compress(msgspec.msgpack.encode({"format": 2, "logs": "of another shape"})))
    with pytest.raises(NewerFormatError, match=ledger.name):
        rebuild(tmp_path)


def test_the_commands_take_the_data_folder_from_the_settings(data, command, tmp_path, monkeypatch):
    (config := tmp_path / "server.toml").write_text(f'data = "{data}"')
    monkeypatch.delenv("LOGKILN_DATA")
    assert command("--config", config, "backup", tmp_path / "backup", program="logkiln_server").returncode == 0
    assert (tmp_path / "backup/keys.json").read_bytes() == (data / "keys.json").read_bytes()
    assert "required" not in command("backup", "--help", program="logkiln_server").stdout
