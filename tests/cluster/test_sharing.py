"""Joining, leaving and moving into a shared store, with stores that are opened in this process."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from obstore.store import S3Store
from sqlalchemy import insert, select

from farms import build, eventually, read, store_log
from logkiln_core.errors import DamagedError, ExistsError, InvalidError, NewerFormatError, UnavailableError
from logkiln_core.redaction import Settings
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.store import extras, s3
from logkiln_server.store.embedded import open_embedded
from logkiln_server.store.postgres import Postgres
from logkiln_server.store.schema import START_CHARACTERS, links, metadata
from logkiln_server.store.secrets import hash_of
from logkiln_server.store.shared import open_shared
from logkiln_server.store.store import Store
from logkiln_server.upkeep import editing
from logkiln_server.upkeep.move import move
from logkiln_server.upkeep.stored import chosen

LOGS = {name: build(name, 0) for name in "abcd"}


@pytest.fixture
def join(place, tmp_path):
    return lambda name="data", at=place: open_shared(tmp_path / name, *at, Settings())


@pytest.fixture
def embedded(tmp_path):
    with open_embedded(data := tmp_path / "embedded", Settings()) as store:
        for name, text in LOGS.items():
            store_log(store, name, text, labels={"of": name})
    return data


def test_a_query_on_one_server_keeps_a_segment_that_another_retires(join):
    with join("one") as one, join("other") as other:
        store_log(one, "a", b"text\n")
        (extent,) = one.extents(pb.Filters())
        list(editing.remove(other, chosen(other, pb.Filters(), True), False, set()))
        for _ in range(2):
            assert other.delete_retired() == 1
            list(other.peers.forget_everywhere())  # waits for a report
        assert one.segment(extent.segment).text(0).tobytes() == b"text\n"
        del extent
        eventually(lambda: other.delete_retired() == 0)
        assert not one.blobs.keys()


def test_a_purge_waits_until_other_servers_have_cleared_their_caches(join):
    with join("one") as one, join("other") as other:
        store_log(one, "a", b"text\n")
        (extent,) = one.extents(pb.Filters())
        cached = one.segment(extent.segment)
        assert one.segment(extent.segment) is cached
        list(other.peers.forget_everywhere())
        assert one.segment(extent.segment) is not cached


def test_a_dead_servers_claim_is_taken_over(place):
    script = "import sys; from logkiln_server.store.postgres import Postgres\n"
    script += "with Postgres(input()).claim('rewriting'): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as holder, closing(Postgres(place.catalog)) as own:
        holder.stdin.write(f"{place.catalog}\n".encode())
        holder.stdout.readline()
        with own.claim("rewriting") as is_mine:
            assert not is_mine
        holder.kill()
        with own.claim("rewriting", wait=True) as is_mine:
            assert is_mine


def test_stores_that_open_at_once_agree_on_their_keys(place, services, tmp_path):
    def identity(_):
        with closing(Postgres(place.catalog)) as own:
            return Store(own, services.blobs(place.blobs), Settings(), tmp_path).catalog.identity(b"digest")

    with closing(Postgres(place.catalog)) as database, ThreadPoolExecutor() as threads:
        database.migrate()
        assert len(set(threads.map(identity, range(6)))) == 1


def test_the_migrations_build_the_schema(join):
    with join() as store, store.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []


def test_a_newer_bucket_is_refused(join, place):
    with join():
        bucket = S3Store.from_url(place.blobs, client_options={"allow_http": True})
        assert bytes(bucket.get("format").bytes()) == b"1\n"
    bucket.put("format", b"2\n")
    with pytest.raises(NewerFormatError, match=f"{place.blobs} has store format 2"), join():
        pass


def test_an_admin_token_that_was_deleted_or_revoked_does_not_come_back(join, tmp_path):
    path, seen = tmp_path / "data/admin.token", []
    for end in (lambda *_: None, lambda *_: path.unlink(), lambda secrets, name: secrets.delete_token(name), print):
        with join() as store:
            (token,) = store.secrets.tokens()
            assert token.hash == hash_of(path.read_text().strip())
            seen.append(token.hash)
            end(store.secrets, token.name)
    assert (seen[0], len(set(seen))) == (seen[1], 3)


def test_parts_of_different_stores_are_refused(join, place, services, embedded, tmp_path):
    with join() as store:
        store_log(store, "a", b"text\n")
    new = services.new_place()
    with pytest.raises(DamagedError, match="another catalog"), join(at=(place.blobs, new.catalog)):
        pass
    with pytest.raises(InvalidError, match="elsewhere"), join(at=(new.blobs, place.catalog)):
        pass
    with pytest.raises(InvalidError, match="holds an embedded store"), join("embedded"):
        pass
    with pytest.raises(InvalidError, match="--blobs"), open_embedded(tmp_path / "data", Settings()):
        pass
    for taken in (place, (place.blobs, new.catalog)):
        with pytest.raises(ExistsError):
            move(embedded, *taken, say=print)


@pytest.mark.parametrize("password", ["hunter-wrong", "hunter@wrong", "hunter@wr/ong"])
def test_a_wrong_password_is_not_shown(join, place, password):
    catalog = f"postgresql://logkiln:{password}@{place.catalog.partition('@')[2]}"
    with pytest.raises((UnavailableError, InvalidError)) as failure, join(at=(place.blobs, catalog)):
        pass
    assert "hunter" not in str(failure.value)
    assert "wr" not in str(failure.value)


def test_blobs_are_read_in_ranges_and_listed_in_pages(place, services, monkeypatch):
    monkeypatch.setattr(s3, "RANGE_BYTES", 1000)
    blobs = services.blobs(place.blobs)
    keys = {blobs.put(data := os.urandom(size)): data for size in (1, 1000, 1001, 3500)}
    assert {key: blobs.get(key) for key in keys} == keys
    with ThreadPoolExecutor(8) as threads:
        more = [f"{number:032x}.kiln" for number in range(1000)]
        list(threads.map(blobs.put_as, more, [b"x"] * 1000))
    assert blobs.keys() == {*keys, *more}


@pytest.mark.parametrize("shared", [False, True])
def test_labelled_logs_come_in_name_order_however_alike_their_names_start(join, tmp_path, monkeypatch, shared):
    monkeypatch.setattr(limits, "FIRST_PAGE_LOGS", 2)
    monkeypatch.setattr(limits, "PAGE_LOGS", 3)
    stem = "é" * (START_CHARACTERS - 1)
    names = [stem + end for end in ("zb", "", "za", "Z", "zc", "z", "z/a", "zB", "é")] + ["a", "ü"]
    with join() if shared else open_embedded(tmp_path / "data", Settings()) as store:
        for name in names:
            store_log(store, name, b"", labels={"all": "1", "long": str(len(name) > START_CHARACTERS)})

        def listed(after="", **filters):
            return [log.name for log in store.logs(pb.Filters(**filters), after)]

        assert listed(labels={"all": "1"}) == sorted(names)
        assert listed(f"{stem}za", labels={"all": "1", "long": "True"}) == [f"{stem}zb", f"{stem}zc"]
        assert listed(labels={"all": "1"}, name=f"{stem}z/*") == [f"{stem}z/a"]
        assert listed(labels={"long": "True"}, names=["a", f"{stem}zb"]) == [f"{stem}zb"]


def test_a_missing_extra_gives_the_command_that_installs_it(pytestconfig):
    with pytest.raises(InvalidError) as failure:
        extras.require(s3="no_such_module", postgres="psycopg")
    assert "pip install" in str(failure.value)
    assert f"{pytestconfig.rootpath}[s3]" in str(failure.value)


def test_an_interrupted_move_goes_on_and_keeps_logs_keys_and_tokens(embedded, place, join, services):
    def interrupt(step):
        if "catalog" in step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        move(embedded, *place, say=interrupt)
    with pytest.raises(DamagedError, match="finish"), join():
        pass
    with open_embedded(embedded, Settings()) as store:
        list(editing.remove(store, chosen(store, pb.Filters(names=["d"]), False), False, set()))
        listed, identity = list(store.logs(pb.Filters())), store.catalog.identity(b"digest")
    blobs = services.blobs(place.blobs)
    blobs.put_as(first := min(blobs.keys()), b"spoilt")

    line = [sys.executable, "-m", "logkiln_server", "move", "--data", embedded, *place.options]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert f"3 logs in 3 segments to {place.blobs}; {len(blobs.get(first)):,} bytes new" in done.stdout
    assert len(blobs.keys()) == 3
    with join() as store:
        assert (list(store.logs(pb.Filters())), store.catalog.identity(b"digest")) == (listed, identity)
        assert hash_of((embedded / "admin.token").read_text().strip()) in [t.hash for t in store.secrets.tokens()]
        assert [log.name for log in store.logs(pb.Filters(labels={"of": "b"}))] == ["b"]
        store_log(store, "d", LOGS["d"])
        assert read(store) == LOGS
    assert move(embedded, *place, say=print).new_bytes == 0


def test_a_move_names_a_damaged_log_and_takes_the_rest(embedded, place):
    min((embedded / "segments").iterdir()).write_bytes(b"spoilt")
    moved = move(embedded, *place, say=print)
    assert (moved.logs, [fault.partition(":")[0] for fault in moved.damage]) == (4, ["a"])


def test_a_move_keeps_the_admins_links_and_closes_the_former_store(embedded, place, join):
    with open_embedded(embedded, Settings()) as store, store.database.writing() as connection:
        connection.execute(insert(links).values(id="l", hash=b"h", log=1, token="admin", created=0, expires=1 << 40))
    move(embedded, *place, say=print)
    with join() as store, store.database.reading() as connection:
        assert connection.scalar(select(links.c.token)).startswith("admin-")
    with pytest.raises(InvalidError, match="has been moved"), open_embedded(embedded, Settings()):
        pass
    (embedded / "moved").unlink()
    with open_embedded(embedded, Settings()) as store:
        assert read(store) == LOGS
