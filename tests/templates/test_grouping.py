"""Which templates merge, which stay apart, and the parameters of a group."""

import random
from collections import defaultdict

import numpy as np
import pytest

from logkiln_core.errors import DamagedError
from logkiln_core.templates.grouping import group
from logkiln_core.templates.parameters import parameters
from logkiln_core.templates.template import templates_of
from logkiln_core.templates.texts import Texts


def grouped(records):
    """The records of each group, with their parameters, by the group's text."""

    found = templates_of(*Texts.of(records))
    order = np.argsort(found.ids)
    grouping = group(found.texts.take(order), found.ids[order])
    members = defaultdict(list)
    for record, number in zip(records, grouping.groups[np.argsort(order)[found.of_record]], strict=True):
        members[number].append(record)
    texts, result = grouping.texts.strings(), {}
    for number, own in members.items():
        columns = [column.strings() for column in parameters(grouping, number, *Texts.of(own))]
        assert len(columns) == texts[number].count(b"<*>")
        result[texts[number]] = {record: [column[n] for column in columns] for n, record in enumerate(own)}
    assert len(result) == len(members), [text for text in texts if texts.count(text) > 1]
    return result


def texts(lines):
    return sorted(text.decode() for text in grouped([line.encode() for line in lines]))


@pytest.mark.parametrize(
    ("form", "values", "expected"),
    [
        ("Collecting {}", ["numpy", "flask", "requests"], "Collecting <*>"),
        ("Collecting {}", ["numpy", "urllib3"], "Collecting <*>"),
        ("Unpacking {} (from a/b.deb) ...", ["perl", "libc6"], "Unpacking <*> (from <*>) ..."),
        ("Collecting {}==1.0", ["numpy", "flask", "requests"], "Collecting <*>==<*>"),
        ("Successfully built {}", ["kite-core", "kite_extras"], "Successfully built <*>"),
        ("ImportError: No module named '{}'", ["yaml", "test"], "ImportError: No module named '<*>'"),
        ("session closed for user {}", ["wren", "finch", "test"], "session closed for user <*>"),
        ("Failed password for {} from 10.0.0.1", ["wren", "finch", "lark"], "Failed password for <*> from <*>"),
        ("[INFO] Running {}", ["org.kite.ATest", "org.kite.BTest"], "[INFO] Running <*>"),
        ("Successfully installed {}", ["a-1.0", "a-1.0 b-2.0", "a-1.0 b-2.0 c-3"], "Successfully installed <*>"),
        ("copying {} -> build/lib/a", ["a/b.py", "a/__init__.py", "a/my data.txt", "LICENSE.md"], "copying <*> -> <*>"),
        (
            "Found link https://example.com/a-1.zip (from https://example.com/a/){}, version: 1.0",
            ["", " (requires-python:>=3.7)", " (requires-python:>=2.7, !=3.0.*, <4)", " (requires-python:~=3.6)"],
            "Found link <*> (from <*>) (requires-python:>=<*>), version: <*>",
        ),
    ],
)
def test_word_valued_parameters_merge(form, values, expected):
    assert texts(map(form.format, values)) == [expected]


MANY_WORDS = [first + second for first in ("gro", "bla", "twi", "sno", "fri", "plu") for second in "bdgkmp"]


@pytest.mark.parametrize(
    ("form", "values"),
    [
        ("error: connection {}", ["refused", "reset", "closed", "timeout", "lost", "dropped", "hung"]),
        ("Failed to {} /tmp/a", ["open", "read", "unlink", "chmod", "stat", *MANY_WORDS]),
        ("npm ERR! code {}", ["ENOENT", "EACCES", "ELIFECYCLE", *map(str.upper, MANY_WORDS)]),
        ("{}: 'kite'", ["KeyError", "ValueError", "TypeError", "java.io.IOException"]),
        ("error: expected 'a' {} 'b'", ["before", "after", "or"]),
        ("tests/a.py::test_b {}", ["PASSED", "FAILED", "SKIPPED", "ERROR"]),
        ("build failed with 1 ({} 9)", ["signal", "status"]),
        ("{} https://example.com/a.jar", ["Downloading", "Downloaded", "Uploading", "Fetching"]),
        ("worker 7 {}", ["started", "stopped", "ready", "idle"]),
        ("received {}", ["org.kite.Event.SCREEN_ON", "org.kite.Event.SCREEN_OFF", "org.kite.Event.TICK"]),
        ("{}", ["alpha", "beta", "gamma", "delta", *MANY_WORDS]),
    ],
)
def test_different_messages_stay_apart(form, values):
    assert len(texts(map(form.format, values))) == len(values)


def test_the_word_that_opens_a_message_stays():
    lines = [f"[INFO] {name}-kit 1.0" for name in MANY_WORDS] + ["[INFO] Building 1.0"]
    assert texts(lines) == ["[INFO] <*> <*>", "[INFO] Building <*>"]


def test_further_asides_do_not_hide_siblings():
    lines = [f"No wheel for {name}: a/b (from c/d) (python:>=3)" for name in ("kite-core", "kite-cli")]
    assert len(texts([*lines, "No wheel for lark: a/b (from c/d)"])) == 1


def test_parameters_are_the_visible_values():
    records = [
        b"12:00:01 Fetched \x1b[1mnumpy\x1b[0m in 1.5 s from /a/b.whl\n",
        b"Fetched flask in 12 ms from /c\r\n",
        b"Fetched six in 1 from /c",
        b"wait\rFetched py3-x in 7 from /d, /e, /f",
    ]
    assert list(grouped(records)[b"Fetched <*> in <*> from <*>"].values()) == [
        [b"numpy", b"1.5 s", b"/a/b.whl"],
        [b"flask", b"12 ms", b"/c"],
        [b"six", b"1", b"/c"],
        [b"py3-x", b"7", b"/d, /e, /f"],
    ]


def test_a_shorter_list_leaves_columns_empty():
    found = grouped([b"got a-b 1", b"got c-d 2", b"got 3"])
    assert found == {
        b"got <*> <*>": {b"got a-b 1": [b"a-b", b"1"], b"got c-d 2": [b"c-d", b"2"], b"got 3": [b"3", b""]}
    }


def test_a_record_of_another_group_is_refused():
    found = templates_of(*Texts.of([b"took 5"]))
    with pytest.raises(DamagedError, match="differs from its template"):
        parameters(group(found.texts, found.ids), 0, *Texts.of([b"gave 5"]))


def test_order_does_not_matter_and_every_parameter_comes_from_its_record():
    pieces = b"get user error kite lark a_b Big Top 7 a/b ( ) , : = ' ... <*> * \xe2\x80\x98 \xff".split() + [b" "] * 12
    chance = random.Random(2)
    records = [b"".join(chance.choices(pieces, k=chance.randrange(10))) for _ in range(3000)]
    found = grouped(records)
    assert found == grouped(records[::-1])
    assert len(found) < len(templates_of(*Texts.of(records)).ids)
    for members in found.values():
        for record, values in members.items():
            assert all(value in record for value in values)
