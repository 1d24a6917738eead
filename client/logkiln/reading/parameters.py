"""What `params` takes and returns."""

import re
from datetime import datetime
from typing import NamedTuple

from logkiln_core.errors import InvalidError
from logkiln_core.times import to_datetime
from logkiln_proto.v1 import logkiln_pb2 as pb

_CONDITION = re.compile(r"\s*[p$]?([0-9]{1,6})\s*(==|!=|!~|<=|>=|[=~<>])\s*(.*)", re.DOTALL)


def condition(text: str) -> pb.ParamsRequest.Condition:
    if not (found := _CONDITION.fullmatch(text)):
        raise InvalidError("a condition is a column's number, one of = != ~ !~ < <= > >=, and a value: such as 2>90s")
    return pb.ParamsRequest.Condition(column=int(found[1]), operator=found[2].replace("==", "="), value=found[3])


class ParamRow(NamedTuple):
    """One occurrence of a template, with its log's time and a value for each `<*>`."""

    name: str
    line: int
    time: datetime
    values: list[str]

    @classmethod
    def of(cls, row: pb.ParamRow) -> "ParamRow":
        return cls(row.name, row.line, to_datetime(row.time), list(row.values))


class Numbers(NamedTuple):
    """Figures of the values that are quantities: durations in "s", sizes in "B", others in their own unit."""

    count: int  # type: ignore[assignment]  # hides tuple.count
    unit: str
    min: float
    mean: float
    p50: float
    p90: float
    p99: float
    max: float


class ParamColumn(NamedTuple):
    """A summary of one `<*>`, counted from 1. It has `numbers` if most of its values are quantities."""

    column: int
    count: int  # type: ignore[assignment]  # hides tuple.count
    distinct: int
    top: dict[str, int]
    numbers: Numbers | None

    @classmethod
    def of(cls, column: pb.ParamColumn) -> "ParamColumn":
        numbers = Numbers(*(getattr(column.numbers, field) for field in Numbers._fields))
        top = {value.value: value.count for value in column.top}
        return cls(column.column, column.count, column.distinct, top, numbers if numbers.count else None)
