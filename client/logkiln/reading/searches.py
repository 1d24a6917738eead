"""What `grep` takes, and how its responses become hits."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, repeat
from typing import Any

from logkiln.filters import Filters, listed, to_message
from logkiln.values import Hit, Hits
from logkiln_proto.v1 import logkiln_pb2 as pb

_new_hit = partial(tuple.__new__, Hit)  # skips the Python-level constructor, which would take most of a search's time


class Search(Filters, total=False):
    """Keywords of `grep` and `count`."""

    fixed_strings: bool
    ignore_case: bool
    word_regexp: bool
    invert_match: bool
    template: str | None
    max_count: int | None
    limit: int | None
    before_context: int | None
    after_context: int | None


def grep_request(patterns: str | Iterable[str], search: Search) -> pb.GrepRequest:
    own = Search.__annotations__.keys() - Filters.__annotations__.keys()
    filters: Any = {key: value for key, value in search.items() if key not in own}
    fields: dict[str, Any] = {key: value for key, value in search.items() if key in own}
    if 0 in (search.get("limit"), search.get("max_count")):  # which a request would take for no limit
        filters["names"] = []
    return pb.GrepRequest(filters=to_message(filters), patterns=listed(patterns), **fields)


def in_batches(responses: Iterable[pb.GrepResponse]) -> Iterator[Hits]:
    unfinished: list[bytes] = []  # of a record that is longer than a message
    for response in responses:
        for hits in response.hits:
            *texts, rest = hits.text.split(b"\n")
            if texts:
                texts[0] = b"".join([*unfinished, texts[0]])
                unfinished.clear()
                yield Hits(hits.name, list(hits.lines), texts, frozenset(hits.context))
            unfinished.append(rest)


def one_by_one(batches: Iterable[Hits]) -> Iterator[Hit]:
    return chain.from_iterable(
        map(_new_hit, zip(repeat(name), lines, texts, map(context.__contains__, lines)))
        for name, lines, texts, context in batches
    )
