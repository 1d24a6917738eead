"""Reads and redacts the inputs of a pack. That holds the GIL, so much input is shared out among processes.

They are plain subprocesses, since multiprocessing would run the caller's main script again.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain, cycle
from time import time as now
from typing import IO, NamedTuple, Self

from logkiln.storing.inputs import Source
from logkiln_core import limits
from logkiln_core.errors import KilnError
from logkiln_core.ingest import redacted
from logkiln_core.profiles import Profile
from logkiln_core.redaction import Redactor
from logkiln_proto.v1 import logkiln_pb2 as pb

# Work is weighed in bytes of plain text.
_FILE_WEIGHT = 20_000
_TURN_WEIGHT = 4 * limits.MIB
_WORTH_PROCESSES = 16 * limits.MIB
_MANY_FILES = 10_000  # merely opening so many takes longer than starting a process
_BATCHES_AHEAD = 8  # work goes on while the caller loads Numba, or reads from another process


class _End(NamedTuple):
    bytes_read: int


# For each input: its log, its text in chunks, and its end. An error ends it at any point.
_Event = pb.Log | bytes | _End | KilnError


class Preparer:
    """Call `prepare` for each of the sources, in order, and read its text to the end."""

    def __init__(self, sources: list[Source], redactor: Redactor) -> None:
        self._sources = sources
        self._redactor = redactor
        self._events: dict[str, Iterator[_Event]] = {}
        self._running = ExitStack()

    def __enter__(self) -> Self:
        files = list(filter(self._is_slow, filter(_is_file, self._sources)))
        if sum(map(_weight, files)) >= _WORTH_PROCESSES and sys.executable:
            turns = list(_turns(files))
            count = min(limits.THREADS, len(turns))
            workers = [self._start(turns[number::count]) for number in range(count)]
            self._events = {source.name: events for turn, events in zip(turns, cycle(workers)) for source in turn}
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def prepare(self, source: Source) -> tuple[pb.Log, Iterator[bytes]]:
        if (events := self._events.get(source.name)) is None:
            return _prepare(source, self._redactor)
        log = next(events)
        if isinstance(log, KilnError):
            raise log
        assert isinstance(log, pb.Log)
        return log, _text(source, events)

    def _is_slow(self, source: Source) -> bool:
        """Whether preparing it takes longer than taking its text from a pipe."""
        is_one_of_many = source.file_size < _FILE_WEIGHT and len(self._sources) >= _MANY_FILES
        return self._redactor.profile is not Profile.NONE or bool(source.suffix) or is_one_of_many

    def _start(self, turns: list[list[Source]]) -> Iterator[_Event]:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.work()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the caller to handle
            pipesize=limits.MIB // 4,
        )
        self._running.enter_context(process)
        self._running.callback(process.kill)
        assert process.stdin and process.stdout
        pickle.dump((turns, self._redactor), process.stdin)
        process.stdin.close()
        return _received(process.stdout)


def _is_file(source: Source) -> bool:
    """Whether another process would find the same input at its path."""
    return source.is_regular and source.file_size > 0


def _weight(source: Source) -> int:
    return _FILE_WEIGHT + source.likely_size


def _turns(sources: list[Source]) -> Iterator[list[Source]]:
    start = weight = 0
    for end, source in enumerate(sources, 1):
        weight += _weight(source)
        if weight >= _TURN_WEIGHT or end == len(sources):
            yield sources[start:end]
            start, weight = end, 0


def _prepare(source: Source, redactor: Redactor) -> tuple[pb.Log, Iterator[bytes]]:
    log = pb.Log(name=source.name, labels=source.labels, time=int(now()) if source.time is None else source.time)
    return log, redacted(log, source.chunks(), redactor)


def _received(pipe: IO[bytes]) -> Iterator[_Event]:
    try:
        while True:
            yield from pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        raise ChildProcessError("a redacting process ended early; the machine may be short of memory") from None


def _text(source: Source, events: Iterator[_Event]) -> Iterator[bytes]:
    while isinstance(event := next(events), bytes):
        source.position = min(source.position + len(event), source.file_size)
        yield event
    if isinstance(event, KilnError):
        raise event
    assert isinstance(event, _End)
    source.bytes_read, source.position = event.bytes_read, source.file_size


# The rest runs in the processes.


def _events(source: Source, redactor: Redactor) -> Iterator[_Event]:
    try:
        log, text = _prepare(source, redactor)
        yield log
        yield from text
        yield _End(source.bytes_read)
    except KilnError as error:
        yield error


def _batches(events: Iterable[_Event]) -> Iterator[list[_Event]]:
    batch: list[_Event] = []
    size = 0
    for event in events:
        batch.append(event)
        if isinstance(event, bytes) and (size := size + len(event)) > _TURN_WEIGHT:
            yield batch
            batch, size = [], 0
    yield batch


def _send(batch: list[_Event]) -> None:
    pickle.dump(batch, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def work() -> None:
    gc.set_threshold(100_000)  # redaction makes very many objects, and hardly any cycles
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # if the caller has gone, go quietly
    turns, redactor = pickle.load(sys.stdin.buffer)
    sending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as sender:
        for turn in turns:
            for batch in _batches(chain.from_iterable(_events(source, redactor) for source in turn)):
                sending.append(sender.submit(_send, batch))
                if len(sending) > _BATCHES_AHEAD:
                    sending.popleft().result()
