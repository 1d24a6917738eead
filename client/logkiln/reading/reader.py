"""The reading methods, written once for archives and servers."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import Any, Literal, Protocol, Self, Unpack

from logkiln.filters import Filters, listed, to_message
from logkiln.outputs import Output, StrPath, new_file
from logkiln.reading.explanations import Change, Why
from logkiln.reading.parameters import ParamColumn, ParamRow, condition
from logkiln.reading.searches import Search, grep_request, in_batches, one_by_one
from logkiln.reading.unpacking import unpacked
from logkiln.redaction import Redaction, requested
from logkiln.secrets import Secrets
from logkiln.storing.inputs import Paths
from logkiln.storing.verifying import Check, OnProblem, Proof, by_text, prove
from logkiln.values import (
    Hit,
    Hits,
    Log,
    OnError,
    OnProgress,
    Record,
    Stats,
    Summary,
    TemplateGroup,
    Verification,
    stop,
)
from logkiln_core.errors import InvalidError, NotFoundError
from logkiln_core.profiles import Level, Profile
from logkiln_core.times import When, to_seconds
from logkiln_proto.v1 import logkiln_pb2 as pb

Lines = tuple[int | None, int | None]
"""The first and the last line, counted from 1 and both included; None leaves that end open."""


class Backend(Protocol):
    def query(self, method: str, request: Any) -> Iterator[Any]:
        """Answer a request as the RPC of that name does."""

    def close(self) -> None: ...


class Reader:
    """The logs of an archive or a server. Iterators are lazy, and give logs in name order."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ls(self, *, limit: int | None = None, after: str = "", **filters: Unpack[Filters]) -> Iterator[Log]:
        """List logs. For the next page, pass the last name of this one as `after`."""
        request = pb.LsRequest(filters=to_message(filters), limit=limit or 0, after=after)
        return islice((Log.of(log) for response in self._query("Ls", request) for log in response.logs), limit)

    def cat(self, name: str, *, lines: Lines | None = None, tail: int | None = None) -> bytes:
        """The bytes of one log, or of some of its lines."""
        return b"".join(chunk for _, chunks in self.contents(names=[name], lines=lines, tail=tail) for chunk in chunks)

    def contents(
        self, *, lines: Lines | None = None, tail: int | None = None, **filters: Unpack[Filters]
    ) -> Iterator[tuple[Log, Iterator[bytes]]]:
        """Each log with its bytes in chunks, for logs too large or too many for `cat`. Read them in turn."""
        current = pb.Log()

        def log_of(response: pb.CatResponse) -> pb.Log:
            nonlocal current
            current = response.log if response.HasField("log") else current
            return current

        for log, responses in groupby(self._query("Cat", _cat_request(filters, lines, tail)), log_of):
            yield Log.of(log), (response.data for response in responses)

    def records(self, name: str, *, lines: Lines | None = None, tail: int | None = None) -> Iterator[Record]:
        """The records of one log, each with its template."""
        request = _cat_request({"names": [name]}, lines, tail)
        request.as_records = True
        parts = []
        for response in self._query("Cat", request):
            for record in response.records:
                parts.append(record.text)
                if not record.continued:
                    yield Record(record.line, b"".join(parts), record.template, record.group)
                    parts.clear()

    def grep(self, patterns: str | Iterable[str] = (), **search: Unpack[Search]) -> Iterator[Hit]:
        """The records that match any of the RE2 patterns."""
        return one_by_one(self.grep_batches(patterns, **search))

    def grep_batches(self, patterns: str | Iterable[str] = (), **search: Unpack[Search]) -> Iterator[Hits]:
        """Like `grep`, in columns, without an object for each hit."""
        return in_batches(self._query("Grep", grep_request(patterns, search)))

    def count(self, patterns: str | Iterable[str] = (), **search: Unpack[Search]) -> Iterator[tuple[str, int]]:
        """Each log's name and how many of its records `grep` selects, also where that is none."""
        request = grep_request(patterns, search)
        request.count_only = True
        return ((hits.name, hits.count) for response in self._query("Grep", request) for hits in response.hits)

    def templates(
        self,
        pattern: str = "",
        *,
        sort: Literal["count", "rarity"] = "count",
        limit: int | None = None,
        new_since: When | None = None,
        by_label: str | None = None,
        by_day: bool = False,
        **filters: Unpack[Filters],
    ) -> Iterator[TemplateGroup]:
        """Count records by readable template. `pattern` is RE2, for the template's text."""
        if by_label and by_day:
            raise InvalidError("counts can be broken down by a label or by day, not both")
        request = pb.TemplatesRequest(
            filters=to_message(filters),
            pattern=pattern,
            sort=pb.TemplatesRequest.Sort.Value(f"SORT_{sort.upper()}"),
            limit=limit or 0,
            new_since=to_seconds(new_since),
        )
        if by_label:
            request.by_label = by_label
        if by_day:
            request.by_day = True
        groups = (group for response in self._query("Templates", request) for group in response.groups)
        return map(TemplateGroup.of, islice(groups, limit))

    def params(
        self, template: str, *, where: str | Iterable[str] = (), limit: int | None = None, **filters: Unpack[Filters]
    ) -> Iterator[ParamRow]:
        """A row for each line of a template. `where` takes conditions on its columns, such as "2>90s"."""
        responses = self._params(template, where, filters, limit=limit or 0)
        return map(ParamRow.of, islice((row for response in responses for row in response.rows), limit))

    def param_columns(
        self, template: str, *, where: str | Iterable[str] = (), top: int = 10, **filters: Unpack[Filters]
    ) -> list[ParamColumn]:
        """A summary of each column of those rows."""
        responses = self._params(template, where, filters, top=top)
        return [ParamColumn.of(column) for response in responses for column in response.columns]

    def diff(self, good: str, bad: str, *, limit: int | None = None) -> Iterator[Change]:
        """What is new, gone or changed from one log to the other."""
        responses = self._query("Diff", pb.DiffRequest(good=good, bad=bad, limit=limit or 0))
        return map(Change.of, islice((change for response in responses for change in response.changes), limit))

    def why(self, name: str, /, *, limit: int | None = None, **filters: Unpack[Filters]) -> Why:
        """The lines that explain a failed build. The filters say where to seek related ones."""
        (response,) = self._query("Why", pb.WhyRequest(name=name, filters=to_message(filters), limit=limit or 0))
        return Why.of(response)

    def stats(self, **filters: Unpack[Filters]) -> Stats:
        (response,) = self._query("Stats", pb.StatsRequest(filters=to_message(filters)))
        return Stats.of(response)

    def verify(self, *, on_progress: OnProgress | None = None, **filters: Unpack[Filters]) -> Verification:
        """Decode logs and compare them with their checksums."""
        advance = self._tracker(on_progress, filters)
        logs = size = 0
        damaged: dict[str, str] = {}
        for response in self._query("Verify", pb.VerifyRequest(filters=to_message(filters))):
            logs += response.logs
            size += response.size
            damaged |= {damage.name: damage.reason for damage in response.damaged}
            advance(size)
        return Verification(logs, size, damaged)

    def verify_against(
        self,
        originals: Paths,
        *,
        name: str | None = None,
        secrets: Secrets = (),
        exclude: Iterable[StrPath] = (),
        on_problem: OnProblem | None = None,
        on_progress: OnProgress | None = None,
    ) -> Proof:
        """Check that each original, or each whose name matches the glob, is stored whole and decodes.

        Give the paths and the `secrets` as they were given when the logs were stored.
        """
        masking = Redaction(Profile.NONE, secrets)
        return prove(self._check_of_originals(masking), originals, name, masking, exclude, on_problem, on_progress)

    def unpack(
        self,
        folder: StrPath,
        *,
        gzip: bool = False,
        force: bool = False,
        on_error: OnError = stop,
        on_progress: OnProgress | None = None,
        **filters: Unpack[Filters],
    ) -> Summary:
        """Write logs as files below `folder`, with their times; with `gzip`, as NAME.gz. Only `force` replaces one."""
        advance = self._tracker(on_progress, filters)
        logs = size = 0
        for log in unpacked(self, filters, folder, gzip, force, on_error):
            logs, size = logs + 1, size + log.size
            advance(size)
        return Summary(logs, size)

    def pull(
        self,
        output: Output,
        *,
        redact: Profile | str | None = None,
        level: Level | str = Level.DEFAULT,
        force: bool = False,
        on_progress: OnProgress | None = None,
        **filters: Unpack[Filters],
    ) -> Summary:
        """Write logs to a new archive, redacting further those that have had less than `redact`."""
        effort = pb.Level.Value(f"LEVEL_{Level(level).name}")
        request = pb.PullRequest(filters=to_message(filters), redact=requested(redact), level=effort)
        return self._save(self._query("Pull", request), output, force, self._tracker(on_progress, filters))

    def share(self, **filters: Unpack[Filters]) -> Iterator[tuple[str, Iterator[bytes]]]:
        """Each log's redacted name and its bytes in chunks, fit to publish. Read them in turn."""
        responses = self._query("Share", pb.ShareRequest(filters=to_message(filters)))
        for _, parts in groupby(responses, lambda response: response.logs):
            yield next(parts).name, (response.data for response in parts)  # noqa: B031

    def share_archive(
        self, output: Output, *, force: bool = False, on_progress: OnProgress | None = None, **filters: Unpack[Filters]
    ) -> Summary:
        """Write what `share` gives to a new archive."""
        responses = self._query("Share", pb.ShareRequest(filters=to_message(filters), archive=True))
        return self._save(responses, output, force, self._tracker(on_progress, filters))

    def _query(self, method: str, request: Any) -> Iterator[Any]:
        try:
            yield from self._backend.query(method, request)
        except NotFoundError as error:
            if str(error).isascii():
                raise
            raise NotFoundError(f"{error}; an accent has two spellings, so copy the name from ls") from None

    def _check_of_originals(self, masking: Redaction) -> Check:
        return by_text(self)

    def _save(self, responses: Iterable[Any], output: Output, force: bool, advance: Callable[[int], object]) -> Summary:
        logs = size = 0
        with new_file(output, force) as file:
            for response in responses:
                file.write(response.data)
                logs, size = max(logs, response.logs), max(size, response.size)
                advance(size)
        return Summary(logs, size, file.size)

    def _params(self, template: str, where: str | Iterable[str], filters: Filters, **fields: Any) -> Iterator[Any]:
        conditions = map(condition, listed(where))
        request = pb.ParamsRequest(filters=to_message(filters), template=template, where=conditions, **fields)
        return self._query("Params", request)

    def _tracker(self, on_progress: OnProgress | None, filters: Filters) -> Callable[[int], object]:
        total = self.stats(**filters).size if on_progress else 0
        return lambda done: on_progress and on_progress(done, total)


def _cat_request(filters: Filters, lines: Lines | None, tail: int | None) -> pb.CatRequest:
    if isinstance(lines, str | int):
        raise TypeError("lines takes a pair, such as (10, 20)")
    first, last = lines or (None, None)
    if any(line is not None and line < 1 for line in (first, last)) or (first and last and first > last):
        raise InvalidError("lines count from 1, and the first must not come after the last")
    return pb.CatRequest(filters=to_message(filters), first_line=first or 0, last_line=last or 0, tail=tail)
