"""Copying an embedded store, whose server may be running. Segments go first, and last the catalog that names them."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from logkiln_core import locations
from logkiln_core.archive import frames
from logkiln_core.archive.segment import reading
from logkiln_core.errors import DamagedError, ExistsError, InvalidError, UnavailableError
from logkiln_server.store import formats
from logkiln_server.store.blobs import FolderBlobs, sync_folder, write_atomically
from logkiln_server.store.embedded import BACKUP_MARK, CATALOG, SEGMENTS, require_catalog
from logkiln_server.store.folder import KEYS, LOCK, TOKEN_NAME, claim, copied_keys
from logkiln_server.store.store import read_segment

# Each pass copies what was written during the one before, so they shorten quickly.
_PASSES = 50


class Copied(NamedTuple):
    logs: int
    segments: int
    new_bytes: int
    damage: list[str]


def back_up(data: Path, target: Path) -> Copied:
    """An earlier backup in `target` is brought up to date, and stays usable if that is interrupted."""
    if (data / TOKEN_NAME).exists():
        raise InvalidError(f"{data} belongs to a shared store, which is backed up with PostgreSQL's and S3's own tools")
    require_catalog(data)
    if target.resolve().is_relative_to(data.resolve()):
        raise InvalidError("a backup cannot be inside the data folder")
    if not (target / BACKUP_MARK).is_file():
        _require_empty(target, "give a new folder, or one that holds an earlier backup")
    elif not copied_keys(target).items() <= copied_keys(data).items():  # a store gains keys, and changes none
        raise ExistsError(f"{target} is a backup of another store")
    with claim(target):
        write_atomically(target / BACKUP_MARK, b"A backup of a logkiln store. `logkiln-server restore` reads it.\n")
        return _copy(data, target)


def restore(backup: Path, data: Path) -> Copied:
    require_catalog(backup)
    _require_empty(data, "restore into a new or empty folder")
    with claim(data):
        return _copy(backup, data)


def _require_empty(folder: Path, advice: str) -> None:
    if folder.exists() and {path.name for path in folder.iterdir()} - {LOCK, formats.FILE, "lost+found"}:
        raise ExistsError(f"{folder} is not empty; {advice}")


def _copy(source: Path, target: Path) -> Copied:
    copier = _Copier(FolderBlobs(source / SEGMENTS), FolderBlobs(target / SEGMENTS))
    try:
        with closing(sqlite3.connect(source / CATALOG, isolation_level=None)) as catalog:
            copier.copy(_in_use(catalog))  # the bulk, with no snapshot open that would make the catalog's log grow
            for _ in range(_PASSES):
                catalog.execute("BEGIN")
                if copier.copy(blobs := _in_use(catalog)):
                    break
                catalog.execute("ROLLBACK")
            else:
                raise UnavailableError("segments are being rewritten faster than they can be copied; try again")
            for name in (KEYS, locations.TOKEN_FILE):
                if (source / name).exists():
                    write_atomically(target / name, (source / name).read_bytes())
            logs = _copy_catalog(catalog, target / CATALOG)
    except sqlite3.Error as error:
        raise DamagedError(f"the catalog {source / CATALOG} cannot be copied: {error}") from None
    for path in (target / SEGMENTS).iterdir():
        if path.name not in blobs:
            path.unlink()
    return Copied(logs, len(blobs), copier.new_bytes, [text for blob, text in copier.damage.items() if blob in blobs])


def _in_use(catalog: sqlite3.Connection) -> dict[str, int]:
    """The newest come first, as they are the first to be compacted away."""
    return dict(catalog.execute("SELECT blob, fingerprint FROM segments WHERE retired IS NULL ORDER BY id DESC"))


class _Copier:
    def __init__(self, source: FolderBlobs, target: FolderBlobs) -> None:
        self._source, self._target = source, target
        self._sound: set[str] = set()
        self.damage: dict[str, str] = {}
        self.new_bytes = 0
        target.folder.mkdir(exist_ok=True)

    def copy(self, blobs: dict[str, int]) -> bool:
        """Whether all were copied. One that fails twice is damaged: the catalog would have dropped a deleted one."""
        failed_before = len(self.damage)
        for blob in [blob for blob in blobs if blob not in self._sound and blob not in self.damage]:
            try:
                self._copy(blob, blobs[blob])
                self._sound.add(blob)
            except DamagedError as error:
                self.damage[blob] = str(error)
        return len(self.damage) == failed_before

    def _copy(self, blob: str, fingerprint: int) -> None:
        try:
            _check(self._target, blob, fingerprint)
        except DamagedError:
            try:
                data = self._source.get(blob)
            except OSError as error:
                raise DamagedError(f"segment {blob} cannot be read: {error.strerror}") from None
            write_atomically(self._target.folder / blob, data)
            self.new_bytes += len(data)
            _check(self._target, blob, fingerprint)


def _check(blobs: FolderBlobs, blob: str, fingerprint: int) -> None:
    """Every frame has a checksum, so this needs no decoding."""
    segment = read_segment(blobs, blob, fingerprint)
    with reading(segment.origin):
        frames.read_streams(segment.stored, range(len(frames.PARTS)))


def _copy_catalog(catalog: sqlite3.Connection, path: Path) -> int:
    """Copy the snapshot that is open, and return its number of logs."""
    (draft := path.with_name(f"{path.name}.new")).unlink(missing_ok=True)
    with closing(sqlite3.connect(draft, isolation_level=None)) as copy:
        catalog.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")  # one file, which can be read from a read-only disk
        copy.execute("DELETE FROM segments WHERE retired IS NOT NULL")
        copy.execute("UPDATE segments SET changes = 1")  # ledgers are not copied, but written at the first start
        if copy.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise DamagedError("the catalog is damaged, so it was not copied; `logkiln-server rebuild` makes a new one")
        logs: int = copy.execute("SELECT count(*) FROM logs").fetchone()[0]
    draft.replace(path)
    sync_folder(path.parent)
    return logs
