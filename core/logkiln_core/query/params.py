"""The parameter table of a template: its rows, or a summary of its columns."""

import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from logkiln_core import limits
from logkiln_core.archive.source import Extent, Source
from logkiln_core.errors import InvalidError
from logkiln_core.kernels.jit import Flags, Ints, Longs
from logkiln_core.query.patterns import compile_regex
from logkiln_core.query.scan import ahead, bounds_of, limited, messages, records_of, runs
from logkiln_core.query.templates import find_group, select_group
from logkiln_core.templates.parameters import parameters
from logkiln_core.templates.quantities import quantity
from logkiln_core.templates.texts import Texts
from logkiln_proto.v1 import logkiln_pb2 as pb

_BATCH_RECORDS = 50_000
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Column(NamedTuple):
    values: list[str]  # distinct
    of_row: Ints

    @classmethod
    def of(cls, cells: Texts) -> "Column":
        values, of_row = cells.distinct()
        return cls([value[: limits.PARAMETER_BYTES].decode(errors="replace") for value in values.strings()], of_row)

    def meets(self, test: Callable[[str], bool]) -> Flags:
        return np.array(list(map(test, self.values)), np.bool_)[self.of_row]


class Table(NamedTuple):
    """Rows from one segment."""

    extents: list[Extent]
    extent_of_row: Longs
    lines: Longs
    columns: list[Column]


def params(source: Source, request: pb.ParamsRequest) -> Iterator[pb.ParamsResponse]:
    extents = list(source.extents(request.filters))
    grouping, group = find_group(source, extents, request.template)
    template = grouping.texts.take(np.array([group])).strings()[0].decode(errors="replace")
    tests = [(condition.column - 1, _test(condition, template.count("<*>"))) for condition in request.where]
    select = select_group(grouping, group)

    def tables(run: list[Extent]) -> list[Table]:
        segment = source.segment(run[0].segment)
        starts, stops = bounds_of(segment, run)
        records, owners = records_of(segment, run), np.repeat(np.arange(len(run)), stops - starts)
        shifts = np.array([extent.first_record + 1 for extent in run]) - starts
        places, found = np.flatnonzero(select(segment)[records]), []
        for at in range(0, len(places), _BATCH_RECORDS):
            batch = places[at : at + _BATCH_RECORDS]
            columns = list(map(Column.of, parameters(grouping, group, *segment.render(records[batch]))))
            kept = np.logical_and.reduce([batch >= 0, *(columns[number].meets(test) for number, test in tests)])
            batch, columns = batch[kept], [Column(values, of_row[kept]) for values, of_row in columns]
            found.append(Table(run, owners[batch], records[batch] + shifts[owners[batch]], columns))
        return found

    yield pb.ParamsResponse(template=template)
    found = chain.from_iterable(ahead(tables, runs(extents)))
    if request.HasField("top"):
        for number, counts in _count_values(found).items():
            yield pb.ParamsResponse(columns=[_summary(number, counts, min(request.top, limits.TOP_VALUES))])
    else:
        rows = limited(chain.from_iterable(map(_rows, found)), request.limit)
        yield from (pb.ParamsResponse(rows=batch) for batch in messages(rows))


def _test(condition: pb.ParamsRequest.Condition, columns: int) -> Callable[[str], bool]:
    sign, wanted = condition.operator, condition.value
    if not 1 <= condition.column <= columns:
        raise InvalidError(f"a condition names column {condition.column}, and the template has {columns}")
    if sign in ("=", "!="):
        return lambda value: (value == wanted) == (sign == "=")
    if sign in ("~", "!~"):
        search = compile_regex(wanted).search
        return lambda value: bool(search(value.encode())) == (sign == "~")
    if sign not in _ORDERINGS or not (bound := quantity(wanted)):
        raise InvalidError("a condition is =, !=, ~ or !~ with text, or <, <=, > or >= with a number")

    def compare(value: str) -> bool:
        found = quantity(value)
        return bool(found and bound.unit in ("", found.unit) and _ORDERINGS[sign](found.amount, bound.amount))

    return compare


def _rows(table: Table) -> Iterator[pb.ParamRow]:
    cells = [map(column.values.__getitem__, column.of_row.tolist()) for column in table.columns]
    for owner, line, *values in zip(table.extent_of_row.tolist(), table.lines.tolist(), *cells, strict=True):
        extent = table.extents[owner]
        yield pb.ParamRow(name=extent.name, line=line, time=extent.time, values=values)


def _count_values(tables: Iterable[Table]) -> dict[int, Counter[str]]:
    counters: dict[int, Counter[str]] = defaultdict(Counter)
    for table in tables:
        for number, (values, of_row) in enumerate(table.columns, 1):
            counter = counters[number]
            for value, count in zip(values, np.bincount(of_row, minlength=len(values)).tolist(), strict=True):
                if count:
                    counter[value] += count
    return counters


def _summary(number: int, counts: Counter[str], top: int) -> pb.ParamColumn:
    column = pb.ParamColumn(column=number, count=counts.total(), distinct=len(counts))
    for value, count in counts.most_common(top):
        column.top.add(value=value, count=count)
    by_unit: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for value, count in counts.items():
        if found := quantity(value):
            by_unit[found.unit].append((found.amount, count))
    for unit, pairs in by_unit.items():
        amounts, weights = np.array(pairs).T
        if 2 * weights.sum() > column.count:
            low, p50, p90, p99, high = np.percentile(
                amounts, [0, 50, 90, 99, 100], weights=weights, method="inverted_cdf"
            )
            mean, count = np.average(amounts, weights=weights), int(weights.sum())
            column.numbers.CopyFrom(
                pb.ParamColumn.Numbers(count=count, unit=unit, min=low, mean=mean, p50=p50, p90=p90, p99=p99, max=high)
            )
    return column
