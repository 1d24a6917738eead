"""What a query runs over: logs held as extents of segments. An archive file and the server's store provide it."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar, runtime_checkable

from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb

if TYPE_CHECKING:
    from logkiln_core.archive.segment import Segment
    from logkiln_core.redaction import Redactor

R = TypeVar("R")


class Extent(NamedTuple):
    """A run of whole records of one log. Every log has at least one, even if it is empty."""

    name: str
    time: int
    segment: int
    entry: int  # its place in that segment's index
    first_record: int  # records of the log before this extent
    records: int


class Source(Protocol):
    """Safe to use from several threads. Names are ordered by code point."""

    def logs(self, filters: pb.Filters, after: str = "") -> Iterator[pb.Log]:
        """The selected logs named later than `after`, in name order."""

    def extents(self, filters: pb.Filters) -> Iterator[Extent]:
        """The extents of the selected logs, in name and then record order."""

    def segment(self, number: int) -> "Segment":
        """A number always means the same, immutable segment."""

    def redactor(self, profile: Profile) -> "Redactor":
        """For redacting these logs further, with their own key and rules."""


@runtime_checkable
class Spreading(Protocol):
    """A Source that can have its segments worked on elsewhere."""

    def spread(self, work: Callable[["Segment", list[Extent]], R], groups: Sequence[list[Extent]]) -> Iterator[R]:
        """The result for each group, in order. A group is extents of one segment."""
