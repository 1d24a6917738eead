"""What the pages say, without a browser."""

import asyncio
import re
from html import unescape
from io import BytesIO

import pytest
from starlette.requests import Request

from logkiln_server.web import markup, responses


def hrefs(answer, prefix):
    return [unescape(href) for href in re.findall(rf'href="({prefix}[^"]*)"', answer.html)]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (b"\x1b[1;31mno\x1b[22m way\x1b[0m out", '<span class="bold fg1">no</span><span class="fg1"> way</span> out'),
        (b"\x1b[38;5;46ma\x1b[38;2;20;20;250mb", '<span class="fg2">a</span><span class="fg4">b</span>'),
        (b"\x1b[32m10%\r50%\r100%\r  \r", '<span class="fg2">100%</span>'),
        (b"fold:end\r\x1b[0K\r", ""),
        (b"spin -\b\\\b|\bdone\x1b]0;title\a\x1b[?25h", "spin done"),
        (b"<b>&\x00\xff\xe2\x80\xae", "&lt;b&gt;&amp;·�·"),
        (b"pw=[redacted-password]", 'pw=<span class="secret">[redacted-password]</span>'),
    ],
)
def test_a_record_looks_as_in_a_terminal(record, expected):
    assert markup.line(record) == expected


def test_templates_that_take_turns_are_folded_and_errors_are_not(push, reader):
    fetches = "".join(f"Fetching part {n}\nFetched {n} kB\n" for n in range(20))
    errors = "".join(f"main.c:{n}:1: error: expected ';'\n" for n in range(20))
    html = reader.get(f"/lines/{push(fetches + errors)}").html
    [folded] = re.findall(r"<details.*?</details>", html, re.DOTALL)
    assert re.findall(r'id="L(\d+)"', folded) == [str(line) for line in range(3, 40)]


def test_the_list_filters_and_pages(store, folder, reader, tmp_path):
    for number in range(105):
        (tmp_path / f"{number:03}.log").write_text(f"build {number}\n")
    store.push(tmp_path, labels={"batch": folder}, time="2024-01-01")
    store.push(BytesIO(b"late\n"), name=f"{folder}.log", labels={"batch": folder, "os": "a=b"})
    first = reader.get(f"/?label=batch={folder}&until=2024-01-02")
    second = reader.get(hrefs(first, r'/\?[^"]*after')[0])
    assert hrefs(first, "/log/") + hrefs(second, "/log/") == [f"/log/{number:03}.log" for number in range(105)]
    for query in (f"label=batch={folder}&since=1d", f"label=batch={folder}&label=os=a=b", f"name={folder[1:]}"):
        assert hrefs(reader.get(f"/?{query}"), "/log/") == [f"/log/{folder}.log"]


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("/?since=soon", "is not a time"),
        ("/?label=x", "key=value"),
        ("/search?pattern=(", "RE2 cannot take"),
        ("/search?pattern=x&context=-1", "whole number"),
        ("/templates?sort=rare", "count or rarity"),
        ("/template/0123456789abcdef?where=flask", "such as 1=flask"),
        ("/diff?good=absent&bad=absent", "No log is named"),
    ],
)
def test_bad_input_is_explained_on_its_page(reader, path, reason):
    assert reason in reader.get(path).text


def test_search_shows_a_match_that_was_overwritten_or_lies_far_to_the_right(push, reader):
    name = push("before\nneedle one\rhay\n" + "hay " * 20_000 + "needle two\n")
    found = reader.get(f"/search?pattern=NEEDLE&ignore-case&log={name}")
    assert re.findall(r"<mark[^>]*>(\w+)</mark> (\w+)", found.html) == [("needle", "one"), ("needle", "two")]
    assert len(found.body) < 20_000
    assert "No line matches" in reader.get(f"/search?pattern=NEEDLE&log={name}").text


def test_templates_diff_and_overview_lead_to_lines(push, folder, reader):
    good = push("start\nUsing pillow 9.1.0\ntook 3s\npassword=plum-Tree-77\n", "1.log", time="2026-03-01")
    bad = push("start\n\nUsing pillow 9.2.0\ntook 5s\ntook 5s\nfatal: no luck\n", "2.log", time="2026-03-20")
    template = reader.get(hrefs(reader.get(f"/templates?name={folder}&pattern=took"), "/template/")[0])
    assert hrefs(template, r'/log/[^"]*#') == [f"/log/{good}#L3", f"/log/{bad}#L4", f"/log/{bad}#L5"]
    assert re.findall(r"<title>(2026\S+ [\d:]+|2026\S+): ([1-9])", template.html) == [
        ("2026-03-01 00:00", "1"),
        ("2026-03-20 00:00", "2"),
    ]
    narrowed = reader.get(hrefs(template, r'/template/[^"]*where=1%3D3s')[0].partition("#")[0])
    assert hrefs(narrowed, r'/log/[^"]*#') == [f"/log/{good}#L3"]

    diff = reader.get(f"/diff?good={good}&bad={bad}")
    assert {f"/log/{bad}#L6", f"/log/{good}#L2", f"/log/{bad}#L3"} <= set(hrefs(diff, "/log/"))
    assert re.findall(r"<mark[^>]*>([^<]+)", diff.html) == ["9.1.0", "9.2.0"]
    overview = reader.get(f"/overview?name={folder}")
    assert "<dd>2</dd><dd>10 lines</dd>" in overview.html and re.search(r"password\s+1\s", overview.text)
    assert hrefs(reader.get(hrefs(overview, r'/search\?[^"]*pattern')[0]), r'/log/[^"]*#') == [f"/log/{good}#L4"]


def test_an_address_takes_the_words_of_the_command_line(push, reader):
    name = push("a.c\nabc\nA.C\nabc\nxa.c\n")
    for flags, lines in {"": "1245", "&fixed-strings": "15", "&ignore-case": "12345", "&word-regexp": "124"}.items():
        found = reader.get(f"/search?pattern=a.c&context=0&log={name}{flags}")
        assert hrefs(found, r'/log/[^"]*#') == [f"/log/{name}#L{line}" for line in lines]
    for sort, first in {"count": "&lt;*&gt;", "rarity": "A.C"}.items():
        name = push("1\n2\nA.C\n", sort)
        assert first in reader.get(f"/templates?log={name}&sort={sort}&limit=1").html


def test_a_slow_page_begins_at_once_and_its_work_ends_when_the_visitor_leaves():
    async def visit():
        sent, has_left, was_cancelled = [], asyncio.Event(), asyncio.Event()

        async def endless():
            try:
                await asyncio.Future()
            finally:
                was_cancelled.set()

        async def send(message):
            sent.append(message.get("body", b""))
            has_left.set()

        async def receive():
            await has_left.wait()
            return {"type": "http.disconnect"}

        scope = {"type": "http", "path": "/overview", "query_string": b"", "headers": []}
        await (await responses.page(Request(scope), "overview", endless()))(scope, receive, send)
        await asyncio.wait_for(was_cancelled.wait(), 10)
        return b"".join(sent).decode()

    top = asyncio.run(visit())
    assert "<h1>Overview</h1>" in top and "Working" in top
