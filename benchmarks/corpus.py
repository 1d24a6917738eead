"""The logs under test, and the forms of them that peers read, each made once."""

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import run
from logkiln_core.compression import split_suffix

RATIO_SETS = ("piwheels", "maven", "travis", "actions", "docker", "pytest", "rpm", "firefox")
NAMED_SETS = (*RATIO_SETS, "large", "windows", "breakages", "failures", "loghub")


def files_in(folder: Path) -> list[Path]:
    return sorted((path for path in folder.rglob("*") if path.is_file()), key=str)


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in (files_in(path) if path.is_dir() else [path]))


class Corpus:
    """A folder that consists mostly of named sets. Any other folder is one set."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self._paths = (scratch / str(number) for number in count())
        self._scratch = scratch
        named = {name: folder / name for name in NAMED_SETS if (folder / name).is_dir()}
        folders = named if 2 * len(named) > len(list(folder.iterdir())) else {folder.name: folder}
        self.sets = {name: LogSet(name, path.resolve(), self) for name, path in folders.items()}
        self.is_complete = self.sets.keys() >= {*RATIO_SETS, "large"}

    @cached_property
    def main(self) -> "LogSet":
        """The set that is timed."""
        return self.sets.get("large") or max(self.sets.values(), key=lambda logs: logs.size)

    @property
    def ratio_sets(self) -> list["LogSet"]:
        return [self.sets[name] for name in RATIO_SETS if name in self.sets] or [self.main]

    def needed(self, name: str) -> "LogSet | None":
        """The set of this name. Without it, says that the section is skipped."""
        if name not in self.sets:
            print(f"Skipped: it needs the set `{name}`.\n")
        return self.sets.get(name)

    def new_path(self) -> Path:
        """For something that stays until the run ends."""
        return next(self._paths)

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self._scratch) as folder:
            yield Path(folder)


class LogSet:
    def __init__(self, name: str, folder: Path, corpus: Corpus) -> None:
        self.name = name
        self._given = folder
        self._new_path = corpus.new_path

    def __str__(self) -> str:
        return f"`{self.name}` ({len(self.files):,} logs, {self.size / 1e6:,.1f} MB)"

    @cached_property
    def folder(self) -> Path:
        """Plain files, so that every tool reads the same bytes."""
        if not any(split_suffix(file.name)[1] or file.is_symlink() for file in files_in(self._given)):
            return self._given
        archive, plain = self._new_path(), self._new_path()
        run("logkiln pack {} --redact none --level fast -o {}", self._given, archive)
        run("logkiln unpack -a {} -o {}", archive, plain)
        return plain

    @cached_property
    def files(self) -> list[Path]:
        return files_in(self.folder)

    @cached_property
    def size(self) -> int:
        return size_of(self.folder)

    @cached_property
    def typical(self) -> Path:
        """The log of median size."""
        return sorted(self.files, key=size_of)[len(self.files) // 2]

    @cached_property
    def solid(self) -> Path:
        """All logs in one file, in name order."""
        with (path := self._new_path()).open("wb") as solid:
            for file in self.files:
                with file.open("rb") as log:
                    shutil.copyfileobj(log, solid)
        return path

    @cached_property
    def gzipped(self) -> Path:
        """A copy of the folder with each file compressed."""
        run("cp -R {0} {1} && chmod -R u+w {1} && gzip -6 -r {1}", self.folder, path := self._new_path())
        return path

    def equals(self, folder: Path) -> bool:
        return all(filecmp.cmp(file, folder / file.relative_to(self.folder), shallow=False) for file in self.files)

    def sample(self, size: int) -> bytes:
        """The start of the shortest log that has this many bytes, or else the longest log."""
        by_size = sorted(self.files, key=size_of)
        with next((file for file in by_size if size_of(file) >= size), by_size[-1]).open("rb") as log:
            return log.read(size)
