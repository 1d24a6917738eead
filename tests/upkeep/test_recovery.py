import hashlib
import shutil
import sqlite3
from contextlib import closing

import pytest

from farms import build, contents, push, read, segments
from logkiln_core.errors import DamagedError, ExistsError, InvalidError
from logkiln_core.redaction import Settings
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.store.arrival import Arrival
from logkiln_server.store.embedded import open_embedded
from logkiln_server.store.secrets import hash_of
from logkiln_server.upkeep.backup import back_up, restore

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


def test_verify_notices_a_catalog_that_lost_rows(client, copy_of_data):
    push(client, "a", b"text\n")
    with closing(sqlite3.connect((copy := copy_of_data()) / "catalog.sqlite", isolation_level=None)) as catalog:
        catalog.execute("DELETE FROM extents")
    with open_embedded(copy, Settings()) as store, pytest.raises(DamagedError, match="'a'"):
        store.afresh().extents(pb.Filters())
