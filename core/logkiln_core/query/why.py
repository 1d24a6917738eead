"""The lines that best explain a failed build."""

from collections.abc import Iterator

from logkiln_core import limits
from logkiln_core.archive.source import Source
from logkiln_core.explain.evidence import evidence
from logkiln_core.explain.excerpt import excerpt
from logkiln_core.explain.log import Log
from logkiln_core.explain.peers import Peers
from logkiln_core.explain.related import related_logs
from logkiln_core.explain.wording import cues_of
from logkiln_proto.v1 import logkiln_pb2 as pb


def why(source: Source, request: pb.WhyRequest) -> Iterator[pb.WhyResponse]:
    log = Log.named(source, request.name)
    if not log.size:
        yield pb.WhyResponse()
        return
    related = related_logs(source, log, request.filters)
    cues, templates = log.map(cues_of, log.all()), log.templates(log.all())
    peers = Peers(log, templates, related)
    found = excerpt(
        evidence(cues, templates, peers), cues, templates, min(request.limit or limits.WHY_LINES, limits.WHY_LINES)
    )
    yield pb.WhyResponse(
        lines=log.lines(found.records), related=len(related), same_failure=peers.failing_with(found.signature)
    )
