"""Work that lets go of the GIL, such as compressing and hashing, spread over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from logkiln_core import limits
from logkiln_core.errors import KilnError

T = TypeVar("T")
R = TypeVar("R")

_TURN_BYTES = 256 * limits.KIB  # handing a small item to a thread by itself would cost more than its work
_ITEM_BYTES = 4 * limits.KIB


def ahead(work: Callable[[T], R], items: Iterable[T], size: Callable[[T], int]) -> Iterator[R]:
    """Like `map`, but working on the next few items meanwhile. If `items` fails, those before are still given."""
    from concurrent.futures import Future, ThreadPoolExecutor

    threads = ThreadPoolExecutor(limits.THREADS, "ahead")
    started: deque[Future[list[R]]] = deque()
    turn: list[T] = []
    weight, failure = 0, None
    try:
        try:
            for item in items:
                turn.append(item)
                if (weight := weight + size(item) + _ITEM_BYTES) >= _TURN_BYTES:
                    started.append(threads.submit(list, map(work, turn)))
                    turn, weight = [], 0
                    if len(started) > 2 * limits.THREADS:
                        yield from started.popleft().result()
        except KilnError as error:
            failure = error
        last = list(map(work, turn))
        while started:
            yield from started.popleft().result()
        yield from last
        if failure:
            raise failure
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
