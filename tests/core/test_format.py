"""A second reader, written from docs/format.md alone, so that the page stays true."""

import hashlib
import random
import re
import struct
from collections import defaultdict
from itertools import accumulate, pairwise
from pathlib import Path

import pytest
import zstandard
from xxhash import xxh3_64_intdigest

from kilns import made_up_log, packed
from logkiln_core import limits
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


def small_segment(frame):
    content = zstandard.ZstdDecompressor(VOCABULARY).decompress(bytes.fromhex("28 B5 2F FD") + frame)
    end = 2 + struct.unpack_from("<H", content)[0]
    return content[2:end], content[end:]


def segments_of(data):
    """The index and the joined streams of each."""
    if data.startswith(struct.pack("<I", 0x184D2A5C)):
        assert data[8] == 1
        yield small_segment(data[9:])
        return
    body = data[-4 - struct.unpack("<I", data[-4:])[0] : -4]
    assert body[0] == 1
    segments = [segment.frame_sizes for segment in Footer.FromString(body[1:]).segments]
    for stored, sizes in zip(cut(data, map(sum, segments)), segments, strict=True):
        if len(sizes) == 1:
            yield small_segment(stored[8:])
        else:
            index, *parts = map(zstandard.decompress, cut(stored, sizes))
            yield index, b"".join(parts)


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
    logs = defaultdict(bytes)
    for described, content in segments_of(data):
        index = SegmentIndex.FromString(described)
        content = text_of(cut(content, index.stream_sizes)) if index.stream_sizes else content
        texts = cut(content, [entry.log.size for entry in index.entries])
        for entry, text in zip(index.entries, texts, strict=True):
            assert xxh3_64_intdigest(text) == entry.checksum
            logs[entry.log.name] += text
    return logs


@pytest.mark.parametrize("lines", [3, 200, 3000])
def test_a_second_reader_agrees(lines):
    counting = b"".join(b"step %d of %d, then %d\n" % (n * n, n * n + 1, n * n + 3) for n in range(lines))
    logs = {"a": made_up_log(lines, lines), "b": counting, "c": made_up_log(lines, lines // 2)}
    assert read(packed(logs)) == logs


def test_a_second_reader_agrees_on_several_segments(small_segments):
    logs = {"a": made_up_log(1, 900), "b": b"short\n"}
    assert read(packed(logs)) == logs


def test_a_second_reader_agrees_on_plain_text():
    logs = {"a": random.Random(0).randbytes(100_000), "b": b"short"}
    assert read(packed(logs)) == logs


def test_the_vocabulary_and_the_limits_are_those_of_the_page():
    page = (Path(__file__).parents[2] / "docs/format.md").read_text()
    assert hashlib.sha256(VOCABULARY.as_bytes()).hexdigest() in page
    stated = re.findall(r"\| ([\d,]+)( [KM]iB|) \| (2 . |)`(\w+)` \|", page)
    assert len(stated) == 9
    for number, unit, twice, name in stated:
        value = int(number.replace(",", "")) * {"": 1, " KiB": limits.KIB, " MiB": limits.MIB}[unit]
        assert value == getattr(limits, name) * (2 if twice else 1)
