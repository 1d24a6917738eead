"""A second reader, written from docs/format.md alone, so that the page stays true."""

import re
import struct
from collections import defaultdict
from itertools import accumulate, pairwise
from pathlib import Path

import pytest
import zstandard

from kilns import made_up_log, packed
from logkiln_core.archive import frames
from logkiln_proto.v1.archive_pb2 import Footer, SegmentIndex

VOCABULARY = zstandard.ZstdCompressionDict(Path(frames.__file__).with_name("vocabulary.txt").read_bytes())
PLACES = {0xFA: 10, 0xFB: 6, 0xFC: 10}


def varints(data):
    for found in re.findall(rb"[\x80-\xff]*[\0-\x7f]", data):
        yield sum((byte & 127) << 7 * place for place, byte in enumerate(found))


def unzigzag(number):
    return -(number + 1) // 2 if number % 2 else number // 2


def cut(data, sizes):
    return [data[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


def content_of(frame):
    if frame.startswith(struct.pack("<I", 0x184D2A5A)):
        return zstandard.ZstdDecompressor(VOCABULARY).decompress(frame[8:])
    return zstandard.decompress(frame)


def rows_of(text, uses, sizes, digests):
    """Each row as a list of bytes of text, column numbers in tuples, and marks of places."""
    fresh, used, uses = iter(cut(digests, varints(sizes))), [], varints(uses)

    def digest(_):
        if not (back := next(uses)):
            used.append(next(fresh))
        return used[-max(back, 1)].hex().encode()

    row = []
    for part in re.findall(rb"(?s)\xf8.|\xf9..|.", re.sub(rb"\xfd", digest, text)):
        if part[0] == 0xF8:
            row.append(bytes([0xF8 + part[1]]))
        elif part[0] == 0xF9:
            row.append(((part[1] - 128) * 120 + part[2] - 128,))
        elif part[0] < 0xFE:
            row.append(part[0] if part[0] in PLACES else part)
        if part in (b"\n", b"\xfe", b"\xff"):
            yield row
            row = []


def order_of(runs, moves, jumps):
    order, after, jumps = [], defaultdict(int), varints(jumps)
    cursor = successor = known = 0
    runs = varints(runs)
    for move in [None] * next(runs) + [step for each in moves for step in [each] + [None] * next(runs)]:
        if move == 0:
            template, known = known, known + 1
        elif move == 1:
            template = order[-1] + unzigzag(next(jumps))
            cursor = after[template]
        else:
            if move == 2:
                cursor = successor
            elif move:
                cursor = cursor + (move - 1) // 2 * (1 if move % 2 else -1) if move < 67 else len(order) - (move - 66)
            template, cursor = order[cursor], cursor + 1
        order.append(template)
        successor, after[template] = after[template], len(order)
    return order


def forms_of(columns, choices, arrivals):
    forms, brought, arrivals = {}, defaultdict(list), varints(arrivals)
    known = borrowed = 0
    for parameter, choice in zip(sorted(range(len(columns)), key=columns.__getitem__), varints(choices), strict=True):
        own = brought[columns[parameter]]
        if not choice:
            if step := next(arrivals):
                own.append(borrowed := borrowed + unzigzag(step - 1))
            else:
                own.append(known)
                known += 1
        forms[parameter] = own[choice - 1]
    return [forms[parameter] for parameter in range(len(columns))]


def time_residuals(heads, reversals, tails):
    bits, back = int.from_bytes(tails, "little"), set(accumulate(varints(reversals)))
    for place, head in enumerate(heads):
        width = max(head // 4 - 1, 0)
        yield 2 * ((head - 4 * width) * 2**width + bits % 2**width) - (place in back)
        bits >>= width


def filled(form, number):
    out, first = list(form), None
    for at in reversed(range(len(form))):
        if isinstance(mark := form[at], int):
            out[at] = b" " if mark == 0xFC and not number else b"%d" % (number % PLACES[mark])
            number, first = number // PLACES[mark], at
    if number:
        out.insert(first, b"%d" % number)
    return b"".join(out)


def text_of(streams):
    rows, order, count = list(rows_of(*streams[:4])), order_of(*streams[5:8]), next(varints(streams[4]))
    slots = [(row, at, part[0]) for row in order for at, part in enumerate(rows[row]) if isinstance(part, tuple)]
    columns = [column for *_, column in slots]
    forms = [rows[count + form] for form in forms_of(columns, *streams[8:10])]
    numeric = sorted((n for n, form in enumerate(forms) if PLACES.keys() & form), key=columns.__getitem__)
    residuals = dict(zip(numeric, [*time_residuals(*streams[12:]), *varints(streams[11])], strict=True))
    numbers, latest = [0, 0], defaultdict(int)
    for parameter, slot in enumerate(slots):
        number, predictor = residuals.get(parameter, 0), streams[10][slot[2]]
        if parameter in residuals:
            if predictor:
                number = [latest[slot[2]], latest[slot], numbers[-1], numbers[-2]][predictor - 1] + unzigzag(number)
            latest[slot[2]] = latest[slot] = number
        numbers.append(number)
    values = map(filled, forms, numbers[2:])
    return b"".join(next(values) if isinstance(part, tuple) else part for row in order for part in rows[row])


def read(data):
    (size,) = struct.unpack("<I", data[-4:])
    segments = [segment.frame_sizes for segment in Footer.FromString(data[-4 - size : -4]).segments]
    logs = defaultdict(bytes)
    for stored, sizes in zip(cut(data, map(sum, segments)), segments, strict=True):
        content = b"".join(map(content_of, cut(stored, sizes)))
        end = 4 + struct.unpack_from("<I", content)[0]
        index = SegmentIndex.FromString(content[4:end])
        texts = cut(text_of(cut(content[end:], index.stream_sizes)), [entry.log.size for entry in index.entries])
        for entry, text in zip(index.entries, texts, strict=True):
            logs[entry.log.name] += text
    return logs


@pytest.mark.parametrize("lines", [3, 200, 3000])
def test_a_second_reader_agrees(lines):
    counting = b"".join(b"step %d of %d, then %d\n" % (n * n, n * n + 1, n * n + 3) for n in range(lines))
    logs = {"a": made_up_log(lines, lines), "b": counting, "c": made_up_log(lines, lines // 2)}
    assert read(packed(logs)) == logs
