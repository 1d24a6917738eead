"""Copying an embedded store into a shared one. Segments go first, and last, in one transaction, the catalog."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, MetaData, delete, func, insert, select, update

from logkiln_core import query
from logkiln_core.errors import DamagedError, ExistsError
from logkiln_core.redaction import Settings
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.store.blobs import Blobs, write_atomically
from logkiln_server.store.database import Database
from logkiln_server.store.embedded import MOVED_MARK, open_embedded, require_catalog
from logkiln_server.store.postgres import Postgres, continue_numbering
from logkiln_server.store.schema import links, logs, segments, tokens
from logkiln_server.store.shared import connect, is_in_use, mark_of
from logkiln_server.store.store import Store
from logkiln_server.upkeep.backup import Copied

if TYPE_CHECKING:
    from logkiln_server.store.s3 import S3Blobs

_THREADS = 8  # requests to S3 at once


def move(data: Path, blobs_url: str, catalog: str, say: Callable[[str], None]) -> Copied:
    """The embedded store stays as it is. What an earlier attempt has copied is compared, and not sent again."""
    require_catalog(data)
    with open_embedded(data, Settings(), to_move=True) as source, connect(blobs_url, catalog) as (blobs, database):
        with database.claim("pairing", wait=True):  # no server can join a store that is half there
            if not (is_copied := _reserve(source, blobs, database)):
                (data / MOVED_MARK).unlink(missing_ok=True)
            wanted = _in_use(source.database)
            if is_copied:  # what the shared store has dropped since must not come back
                wanted &= _in_use(database)
            say(f"Copying {len(wanted):,} segments.")
            with ThreadPoolExecutor(_THREADS) as threads:
                sent = sum(threads.map(partial(_copy_blob, source.blobs, blobs), sorted(wanted)))
            if not is_copied:
                say("Copying the catalog.")
                for stale in blobs.keys() - wanted:  # from an earlier attempt, and since dropped or purged
                    blobs.delete(stale)
                with source.database.reading() as old, database.writing() as new:
                    _copy_catalog(old, new)
                database.scrub()  # gives the planner its statistics
        target = Store(database, blobs, Settings(), data)
        target.write_ledgers()
        say("Verifying.")
        if not (is_copied and (data / MOVED_MARK).exists()):  # or else servers may have changed the copy since
            _compare(source, target)
        damage = list(_damage(target))
        write_atomically(data / MOVED_MARK, f"{blobs.url}\n".encode())
        with database.reading() as connection:
            count = connection.execute(select(func.count()).select_from(logs)).scalar_one()
        return Copied(count, len(wanted), sent, damage)


def _reserve(source: Store, blobs: "S3Blobs", database: Postgres) -> bool:
    """Mark the blobs as this store's, and return whether the catalog has been copied already."""
    with source.database.reading() as old, database.reading() as new:
        ours, mark = mark_of(old), blobs.mark()
        if ours == mark == mark_of(new):
            return True
        if is_in_use(new):
            raise ExistsError(f"the catalog {database.name} is in use; move into a new database")
    if mark != ours and (mark or blobs.keys()):
        raise ExistsError(f"{blobs.url} is another store's; move to a new prefix")
    if any(_has_ledger(blobs, blob) for blob in blobs.keys()):  # noqa: SIM118 - not a dict
        raise ExistsError(f"this store has been moved to {blobs.url} with another catalog; give that one")
    blobs.set_mark(ours)
    return False


def _has_ledger(blobs: Blobs, blob: str) -> bool:
    with suppress(FileNotFoundError):
        return bool(blobs.get_ledger(blob))
    return False


def _in_use(database: Database) -> set[str]:
    with database.reading() as connection:
        return set(connection.scalars(select(segments.c.blob).where(segments.c.retired.is_(None))))


def _copy_blob(source: Blobs, target: "S3Blobs", blob: str) -> int:
    """Return the bytes that were sent. A segment that cannot be read is named when the copy is verified."""
    try:
        data = source.get(blob)
    except OSError:
        return 0
    with suppress(OSError):
        if target.get(blob) == data:
            return 0
    target.put_as(blob, data)
    return len(data)


def _copy_catalog(old: Connection, new: Connection) -> None:
    """Both have the same migrations behind them, so whatever tables one has, the other has too."""
    theirs, ours = MetaData(), MetaData()
    theirs.reflect(old)
    ours.reflect(new)
    for table in ours.sorted_tables:
        new.execute(delete(table))  # the version, and the keys of a server that was refused
        for rows in old.execute(select(theirs.tables[table.name])).mappings().partitions(limits.PAGE_LOGS):
            new.execute(insert(table), list(map(dict, rows)))
    continue_numbering(new)
    new.execute(update(segments).values(changes=1))  # ledgers are not copied, but written anew
    _rename_admin_token(new)


def _rename_admin_token(connection: Connection) -> None:
    """No server's file decides it any more, so it gets a name under which it can be revoked. Its links stay."""
    admin = connection.execute(select(tokens).where(tokens.c.name == "admin")).one()
    name = f"admin-{admin.hash.hex()[:8]}"
    connection.execute(insert(tokens), admin._asdict() | {"name": name, "hash": b""})  # a hash is unique
    connection.execute(update(links).where(links.c.token == admin.name).values(token=name))
    connection.execute(delete(tokens).where(tokens.c.name == admin.name))
    connection.execute(update(tokens).where(tokens.c.name == name).values(hash=admin.hash))


def _compare(source: Store, target: Store) -> None:
    everything = pb.Filters()
    listings: list[Callable[[Store, pb.Filters], Iterator[Any]]] = [Store.logs, Store.extents]
    for listing in listings:
        for old, new in zip_longest(listing(source, everything), listing(target, everything)):
            if old != new:
                raise DamagedError(
                    f"the two stores differ at {(old or new).name!r}; if the embedded one has been used since"
                    " its catalog was copied, move it into a new database and prefix"
                )


def _damage(store: Store) -> Iterator[str]:
    """Every log is read from S3, decoded and compared with its checksum."""
    for response in query.run("Verify", store.afresh(), pb.VerifyRequest()):
        yield from (f"{damage.name}: {damage.reason}" for damage in response.damaged)
