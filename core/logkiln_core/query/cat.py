"""Reads logs back, as bytes or as records with their templates."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from logkiln_core import limits
from logkiln_core.archive.source import Source
from logkiln_core.encoding import from_text
from logkiln_core.query.scan import messages
from logkiln_core.query.texts import Stored, slices, stored_logs, texts
from logkiln_proto.v1 import logkiln_pb2 as pb

_BATCH_RECORDS = 8192


def cat(source: Source, request: pb.CatRequest) -> Iterator[pb.CatResponse]:
    if request.as_records:
        for stored in stored_logs(source, request.filters):
            yield pb.CatResponse(log=stored.log)
            records = _records(source, stored, _wanted(request, stored.log.records))
            yield from (pb.CatResponse(records=batch) for batch in messages(records))
        return
    for log, text in texts(source, request.filters, partial(_wanted, request)):
        data = from_text(log.encoding, text)
        yield pb.CatResponse(log=log, data=next(data, b""))
        yield from (pb.CatResponse(data=chunk) for chunk in data)


def _wanted(request: pb.CatRequest, count: int) -> range:
    records = range(count)[max(request.first_line - 1, 0) : request.last_line or None]
    return records[max(len(records) - request.tail, 0) :] if request.HasField("tail") else records


def _records(source: Source, stored: Stored, wanted: range) -> Iterator[pb.Record]:
    from logkiln_core.query.templates import label_records  # plain reading does without its kernels

    label = label_records(source, stored.extents)
    for _, extent, records in slices(stored, wanted):
        segment = source.segment(extent.segment)
        first = segment.records(extent.entry).start
        for at in records[::_BATCH_RECORDS]:
            batch = np.arange(first + at, first + min(at + _BATCH_RECORDS, records.stop), dtype=np.int32)
            text, starts = segment.render(batch)
            rows = zip(pairwise(starts.tolist()), *label(segment, batch), strict=True)
            for line, ((start, end), template, group) in enumerate(rows, extent.first_record + at + 1):
                whole = text[start:end].tobytes()
                whole = whole[:-1].removesuffix(b"\r") if whole.endswith(b"\n") else whole
                for cut in range(0, len(whole) or 1, limits.CHUNK_BYTES):
                    part, continued = whole[cut : cut + limits.CHUNK_BYTES], cut + limits.CHUNK_BYTES < len(whole)
                    yield pb.Record(line=line, text=part, template=template, group=group, continued=continued)
