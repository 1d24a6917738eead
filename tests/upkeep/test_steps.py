"""What happens between the steps of a rewrite, on a store that is opened in this process."""

import time

import pytest
from sqlalchemy import insert, select, update

from farms import PLACES, all_that_is_in, build, open_store, read, segments, store_log, write
from logkiln_core import limits
from logkiln_core.errors import UnavailableError
from logkiln_core.profiles import Level
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_proto.v1 import upkeep_pb2 as upkeep
from logkiln_server.limits import STALLED_SECONDS
from logkiln_server.store import schema
from logkiln_server.store.arrival import Arrival
from logkiln_server.store.rows import insert_segment
from logkiln_server.store.writing import new_segments
from logkiln_server.upkeep import claims, compaction, editing
from logkiln_server.upkeep.compaction import compact, reclaim_what_is_due
from logkiln_server.upkeep.purge import purge
from logkiln_server.upkeep.rebuild import rebuild, rebuild_shared
from logkiln_server.upkeep.rewriter import Rewriter
from logkiln_server.upkeep.stored import chosen

VALUE = b"plumOrchard71xQuince"
LOGS = {name: build(name, 0) + VALUE for name in "abc"}
PURGED = {name: text.replace(VALUE, b"[redacted-known]") for name, text in LOGS.items()}
PURGE = upkeep.PurgeRequest(secrets=[VALUE])


class Crash(BaseException):
    pass


class Inline:
    """Does the worker's job here, and something else just after the first rewrite has been encoded."""

    def __init__(self, meanwhile):
        self._meanwhile = [meanwhile]

    def __call__(self, function, *args):
        if function.__name__ == "search_file":  # it would drop this process's locks on the catalog
            return False
        result = function(*args)
        if function.__name__ == "rewrite" and self._meanwhile:
            self._meanwhile.pop()()
        return result

    def rest(self):
        pass


def rewriter(store, meanwhile=lambda: None):
    made = Rewriter(store, None)
    made.worker = Inline(meanwhile)
    return made


def append(store, text):
    """Add an extent to the log `a`, which becomes live."""
    written = write(store, pb.Log(name="a", state=pb.STATE_LIVE), text)
    with store.database.writing() as connection:
        log = connection.execute(select(schema.logs).where(schema.logs.c.name == "a")).one()
        part = len(connection.execute(select(schema.extents).where(schema.extents.c.log == log.id)).all())
        place = {"segment": insert_segment(connection, written), "entry": 0, "log": log.id, "part": part}
        connection.execute(
            insert(schema.extents).values(first_byte=log.size, first_record=log.records, records=1, **place)
        )
        grown = {"size": log.size + len(text), "records": log.records + 1, "state": pb.STATE_LIVE}
        connection.execute(update(schema.logs).where(schema.logs.c.id == log.id).values(grown))
    store.settle([written.blob])


def store_many(store, times, text=b""):
    arrivals = [Arrival(pb.Log(name=name, time=when), b"", replace=False) for name, when in times.items()]
    with new_segments(store.blobs, Level.FAST) as (writer, written):
        for arrival in arrivals:
            writer.add(arrival.log, [text])
    store.publish(arrivals, written)


@pytest.fixture
def folder(tmp_path, place_for):
    place_for(data := tmp_path / "data")
    with open_store(data) as store:
        for name, text in LOGS.items():
            store_log(store, name, text)
    return data


@pytest.fixture
def rebuild_lost_catalog(folder, request):
    def run():
        if folder not in PLACES:
            (folder / "catalog.sqlite").write_bytes(b"not a database" * 100)
            return rebuild(folder)
        PLACES[folder] = PLACES[folder]._replace(catalog=request.getfixturevalue("place").catalog)
        return rebuild_shared(folder, *PLACES[folder])

    return run


@pytest.fixture
def store(folder):
    with open_store(folder) as store:
        yield store


def test_a_log_deleted_during_its_rewrite_stays_deleted(store, folder):
    def delete():
        list(editing.remove(store, chosen(store, pb.Filters(names=["b"]), False), False, set()))

    list(compact(rewriter(store, delete)))
    assert read(store) == {name: LOGS[name] for name in "ac"}
    assert b"compiling b/" not in all_that_is_in(folder)


def test_a_query_keeps_its_segments_and_no_longer_than_it_runs(store, folder):
    extents = list(store.extents(pb.Filters()))
    list(rewriter(store).merge([int(extent.segment) for extent in extents], Level.BEST))
    assert [store.segment(extent.segment).text(extent.entry).tobytes() for extent in extents] == list(LOGS.values())
    del extents
    store.delete_retired(patience=60)
    assert len(segments(folder)) == 1


def test_a_query_keeps_its_segments_for_as_long_as_it_works(store, folder):
    first, *_ = extents = list(store.extents(pb.Filters()))
    first.segment.hold.used = first.segment.hold.since = time.monotonic() - 10 * STALLED_SECONDS
    store.segment(first.segment)
    list(rewriter(store).merge([int(extent.segment) for extent in extents], Level.BEST))
    assert store.delete_retired() == len(LOGS)
    first.segment.hold.used -= STALLED_SECONDS
    assert store.delete_retired() == 0


def test_an_orphan_is_collected_and_its_slow_writer_cannot_publish_it(store, folder):
    late = write(store, log := pb.Log(name="late"), b"text\n")
    store.collect_orphans()
    assert store.blobs.pending() == {late.blob}
    store.collect_orphans(age=0)
    assert (len(segments(folder)), store.blobs.pending()) == (len(LOGS), set())
    with pytest.raises(UnavailableError):
        store.publish([Arrival(log, b"", replace=False)], [late])
    assert read(store) == LOGS


def test_a_blob_that_was_published_but_not_confirmed_is_no_orphan(store):
    written = write(store, log := pb.Log(name="d"), b"text\n")
    store.catalog.publish([Arrival(log, b"", replace=False)], [written])
    store.collect_orphans(age=0)
    assert (read(store)["d"], store.blobs.pending()) == (b"text\n", set())


def test_a_chore_leaves_claimed_work_alone_and_gives_way_to_a_command(store):
    chore = claims.as_chore(store.database, iter([None] * 9))
    next(chore)
    assert list(claims.as_chore(store.database, iter([None]))) == []
    command = claims.as_command(store.database, iter(["done"]))
    assert next(command) is None
    assert list(chore) == []
    assert list(command)[-1] == "done"
    assert list(claims.as_chore(store.database, iter([None]))) == [None]


def test_purge_of_a_live_log_spans_extents_and_keeps_what_is_appended_meanwhile(store):
    list(purge(rewriter(store), PURGE))
    for line in (b"\n", b"key plumOrchard7\n", b"1xQuince\n"):
        append(store, line)
    *_, report = purge(rewriter(store, lambda: append(store, b"later\n")), PURGE)
    assert (report.names, report.remaining) == (["a"], [])
    text = read(store)["a"]
    assert text == PURGED["a"] + b"\nkey [redacted-known]\n[redacted-known]\nlater\n"
    log, *_ = store.logs(pb.Filters())
    assert (log.size, log.records, log.state) == (len(text), text.count(b"\n"), pb.STATE_LIVE)
    assert list(store.extents(pb.Filters(names=["a"])))[-1].first_record == log.records - 1


def test_a_log_of_several_segments_survives_compaction_and_a_rebuild(folder, rebuild_lost_catalog, monkeypatch):
    with open_store(folder) as store:
        monkeypatch.setattr(limits, "SEGMENT_BYTES", 12_000)
        for line in (b"\n", *[b"x" * 5000 + b"\n"] * 4):
            append(store, line)
        with store.database.writing() as connection:
            connection.execute(update(schema.logs).values(state=pb.STATE_COMPLETE))
        before = read(store)
        list(compact(rewriter(store)))
        assert len(list(store.extents(pb.Filters(names=["a"])))) > 1
    assert rebuild_lost_catalog().damage == []
    with open_store(folder) as store:
        assert read(store) == before


@pytest.mark.parametrize("step", ["encoded", "write_ledgers", "delete_retired"])
@pytest.mark.parametrize("lose_catalog", [False, True])
def test_a_crash_loses_nothing_and_purge_finishes_when_run_again(folder, rebuild_lost_catalog, step, lose_catalog):
    def crash(*_):
        raise Crash

    with open_store(folder) as store:
        crashing = rewriter(store, crash if step == "encoded" else lambda: vars(store).update(dead))
        dead = {step: crash, "settle": crash}
        with pytest.raises(Crash):
            list(purge(crashing, PURGE))
        store.write_ledgers = lambda: None  # as a killed server would not
    if lose_catalog:
        assert rebuild_lost_catalog().logs == len(LOGS)
    with open_store(folder) as store:
        assert read(store) in (LOGS, PURGED)
        *_, report = purge(rewriter(store), PURGE)
        assert not report.remaining
        assert read(store) == PURGED
    assert VALUE not in all_that_is_in(folder)


def test_a_log_that_is_deleted_just_before_it_is_read_is_not_damaged(store):
    def worker(function, *args):
        list(editing.remove(store, chosen(store, pb.Filters(name="a"), False), False, set()))
        store.delete_retired()
        return function(*args)

    made = Rewriter(store, None)
    made.worker = worker
    *_, done = compact(made)
    assert (done.logs, done.damaged) == (2, 0)


@pytest.mark.parametrize(
    ("graces", "is_freed"), [([3600], False), ([0], True), ([3600, 0], True), ([0, 3600], True), ([3600] * 3, True)]
)
def test_only_a_few_logs_that_were_given_grace_stay_in_their_segment(store, folder, monkeypatch, graces, is_freed):
    monkeypatch.setattr(compaction, "_VACATED_SECONDS", 0)
    monkeypatch.setattr("logkiln_server.limits.RECLAIMED_BYTES_A_SECOND", float("inf"))
    for number in range(22):
        store_log(store, f"{number}", b"text of %d\n" % number)
    list(compact(rewriter(store)))
    for number, grace in enumerate(graces):
        list(editing.remove(store, chosen(store, pb.Filters(names=[f"{number}"]), False), False, set(), grace))
    list(reclaim_what_is_due(rewriter(store)))
    assert (b"text of 0\n" not in all_that_is_in(folder)) == is_freed


def test_a_large_new_segment_rests_so_that_deletions_share_a_rewrite(store, folder, monkeypatch):
    monkeypatch.setattr(compaction, "_VACATED_SECONDS", 0)
    store_log(store, "large", b"ballast\n" * 1_000_000)
    list(compact(rewriter(store)))
    background = rewriter(store)
    for name in LOGS:
        list(editing.remove(store, chosen(store, pb.Filters(names=[name]), False), False, set()))
        list(reclaim_what_is_due(background))
    assert background.rewritten == 0
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    list(reclaim_what_is_due(background))
    assert (background.rewritten, VALUE in all_that_is_in(folder)) == (1, False)


def test_a_period_is_listed_whole_where_every_block_holds_a_newer_log(folder):
    times = {f"log/{number:04}": number for number in range(1, 6 * schema.BLOCK_LOGS)}
    strays = {f"log/{number:04}": f"stray/{number}" for number in range(500, 6 * schema.BLOCK_LOGS, schema.BLOCK_LOGS)}
    times = {strays.get(name, name): 10_000 + when if name in strays else when for name, when in times.items()}
    with open_store(folder) as store:
        store_many(store, times)
        for since, until in [(1500, 1600), (3000, 20_000), (6000, 20_000), (10_000, 20_000), (7000, 8000)]:
            listed = [log.name for log in store.logs(pb.Filters(since=since, until=until))]
            assert listed == sorted(name for name, when in times.items() if since <= when < until)


def test_a_period_is_listed_whole_as_logs_are_deleted_renamed_and_rebuilt(folder, rebuild_lost_catalog):
    """Names follow times, so that a listing skips whole blocks."""
    times = {f"log/{number:04}": number for number in range(1, 2 * schema.BLOCK_LOGS + 100)}
    leaky = f"log/{schema.BLOCK_LOGS + 500}"

    def check(store):
        for since, until in [(1, 9), (1000, 1030), (1400, 9999), (2047, 2050), (5000, 9999)]:
            listed = [log.name for log in store.logs(pb.Filters(since=since, until=until))]
            assert listed == sorted(name for name, when in times.items() if since <= when < until)
        store.afresh().extents(pb.Filters())  # checks the catalog

    with open_store(folder) as store:
        store_many(store, times)
        check(store)
        list(editing.remove(store, chosen(store, pb.Filters(name="log/10[0-3]?"), False), False, set()))
        list(purge(rewriter(store), upkeep.PurgeRequest(secrets=[leaky.encode()])))
        times["[redacted-known]"] = times.pop(leaky)
        times = {name: when for name, when in times.items() if not 1000 <= when < 1040}
        check(store)
        with store.database.reading() as connection:
            assert set(connection.scalars(select(schema.blocks.c.first_name))) <= {*times, *LOGS}
    rebuild_lost_catalog()
    with open_store(folder) as store:
        check(store)
        assert store.catalog.turned_down([Arrival(pb.Log(name=leaky), b"", replace=False)]) == {leaky: False}


@pytest.mark.parametrize(("lines", "expected"), [(1, 2), (30, 1)])
def test_tiny_logs_are_not_compacted_into_one_long_index(store, folder, lines, expected):
    store_many(store, {f"{number}": number for number in range(6000)}, b"some words\n" * lines)
    list(rewriter(store).merge({int(extent.segment) for extent in store.extents(pb.Filters())}, Level.FAST))
    store.delete_retired(patience=0)
    assert len(segments(folder)) == expected
