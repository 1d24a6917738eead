"""Counting, labelling and selecting records by readable template."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from logkiln_core import limits
from logkiln_core.archive.segment import Segment
from logkiln_core.archive.source import Extent, Source
from logkiln_core.errors import NotFoundError
from logkiln_core.kernels import arrays
from logkiln_core.kernels.jit import Flags, Ints, Longs
from logkiln_core.query.patterns import compile_regex, legible
from logkiln_core.templates.census import segment_templates, take_census
from logkiln_core.templates.grouping import Grouping
from logkiln_core.templates.template import format_ids, parse_id
from logkiln_core.templates.texts import Texts
from logkiln_core.templates.totals import Totals, add_up, break_down, entry_bytes, examples
from logkiln_proto.v1 import logkiln_pb2 as pb

_ID_BYTES = 18  # on the wire
_NUMBER_BYTES = 80  # a group's id and numbers on the wire, at most
_DAY = 86_400


def templates(source: Source, request: pb.TemplatesRequest) -> Iterator[pb.TemplatesResponse]:
    search = compile_regex(request.pattern).search if request.pattern else None
    extents = list(source.extents(request.filters))
    grouping, uses = take_census(source, extents)
    totals = add_up(uses, extents, len(grouping.leaders))

    wanted = _matching(grouping, search) if search else np.ones(len(grouping.leaders), np.bool_)
    if request.HasField("new_since"):
        wanted &= totals.first_seen >= request.new_since
    sign = 1 if request.sort == pb.TemplatesRequest.SORT_RARITY else -1
    order = np.lexsort((grouping.leaders, sign * totals.logs, sign * totals.records))
    chosen = order[wanted[order]][: min(request.limit, len(order)) or None]

    keys = _breakdown_keys(source, request, extents)
    breakdowns = break_down(uses, keys, chosen, len(order)) if keys else []
    yield from _responses(grouping, totals, chosen, examples(source, extents, totals, chosen), breakdowns)


def label_records(source: Source, extents: Iterable[Extent]) -> Callable[[Segment, Ints], tuple[list[str], list[str]]]:
    """A function that gives the template ids and the group ids of records, which must lie in the extents."""
    grouping, _ = take_census(source, list(extents))
    group_ids = grouping.ids[grouping.leaders][grouping.groups]

    def label(segment: Segment, records: Ints) -> tuple[list[str], list[str]]:
        found = segment_templates(segment)
        ids = found.ids[found.of_record[records]]
        return format_ids(ids), format_ids(group_ids[np.searchsorted(grouping.ids, ids)])

    return label


def select_template(source: Source, extents: Iterable[Extent], template_id: str) -> Callable[[Segment], Flags]:
    """A function that flags the records of a segment that are in the template's group."""
    return select_group(*find_group(source, extents, template_id))


def select_group(grouping: Grouping, number: int) -> Callable[[Segment], Flags]:
    members = grouping.ids[grouping.groups == number]

    def select(segment: Segment) -> Flags:
        found = segment_templates(segment)
        return np.isin(found.ids, members)[found.of_record]

    return select


def find_group(source: Source, extents: Iterable[Extent], template_id: str) -> tuple[Grouping, int]:
    """The grouping of the extents' templates, and the number of the group that holds one of them."""
    wanted = parse_id(template_id)
    grouping, _ = take_census(source, list(extents))
    groups = grouping.groups[grouping.ids == wanted]
    if not len(groups):
        raise NotFoundError(f"the selected logs have no template {template_id}")
    return grouping, int(groups[0])


def _matching(grouping: Grouping, search: Callable[[bytes], object]) -> Flags:
    def match(texts: Texts) -> Flags:
        return np.array([bool(search(legible(text))) for text in texts.strings()], np.bool_)

    matches = match(grouping.texts)
    unsure = np.flatnonzero((~matches & (np.bincount(grouping.groups) > 1))[grouping.groups])
    matches[grouping.groups[unsure[match(grouping.templates.take(unsure))]]] = True
    return matches


def _breakdown_keys(source: Source, request: pb.TemplatesRequest, extents: Sequence[Extent]) -> list[str]:
    """The key that each extent counts under; none without a breakdown."""
    if request.by_label:
        values = {log.name: log.labels.get(request.by_label, "") for log in source.logs(request.filters)}
        return [values.get(extent.name, "") for extent in extents]
    if request.by_day:
        return list(map(str, np.array([extent.time // _DAY for extent in extents], "datetime64[D]")))
    return []


def _responses(
    grouping: Grouping, totals: Totals, chosen: Longs, samples: Texts, breakdowns: list[dict[str, int]]
) -> Iterator[pb.TemplatesResponse]:
    sizes = np.bincount(grouping.groups)
    starts, listed = arrays.offsets(sizes)[chosen], np.minimum(sizes[chosen], limits.LISTED_MEMBERS).astype(np.int32)

    # An invalid byte of a template becomes a character of three.
    weights = _NUMBER_BYTES + 3 * grouping.texts.sizes()[chosen] + _ID_BYTES * listed + samples.sizes()
    if breakdowns:
        weights += [sum(map(entry_bytes, counts)) for counts in breakdowns]
    cuts = np.flatnonzero(np.diff(np.cumsum(weights) // limits.CHUNK_BYTES, prepend=-1))
    for first, last in pairwise([*cuts.tolist(), len(chosen)]):
        some = chosen[first:last]
        ids = format_ids(grouping.members[arrays.ranges(starts[first:last], listed[first:last])])
        rows = zip(
            grouping.texts.take(some).strings(),
            *(column[some].tolist() for column in totals[:4]),
            samples.take(np.arange(first, last)).strings(),
            pairwise(arrays.offsets(listed[first:last]).tolist()),
            strict=True,
        )
        response = pb.TemplatesResponse()
        add = response.groups.add
        for text, count, logs, first_seen, last_seen, example, (start, end) in rows:
            add(
                id=ids[start],
                template=text.decode(errors="replace"),
                count=count,
                logs=logs,
                first_seen=first_seen,
                last_seen=last_seen,
                example=example,
                members=ids[start:end],
            )
        for group, counts in zip(response.groups if breakdowns else (), breakdowns[first:last], strict=True):
            group.counts_by.update(counts)
        yield response
