"""Each reading command must give the same answer on an archive and on a server."""

import subprocess
from datetime import UTC, datetime

import pytest

ODD = "web/caf\u00e9 %d.log"


def test_ls_prints_one_name_a_line(query, shelf):
    assert query("ls") == (0, "".join(f"{name}\n" for name in shelf.logs).encode(), "")


@pytest.mark.parametrize(
    ("options", "names"),
    [
        (["--name", "api/*"], ["api/1.log", "api/2.log"]),
        (["--name", "*2.log"], ["api/2.log"]),
        (["--name", "api"], []),
        (["--label", "other=x"], []),
        (["--since", "2026-03-02", "--until", "2026-03-04"], ["api/2.log", "empty.log"]),
        (["--until", "2026-03-02T00:30+01:00"], ["api/1.log"]),
        (["--since", "2 Mar 2026", "--until", "2026/03/03"], ["api/2.log"]),
        (["--since", "5000w", "--limit", "1"], ["api/1.log"]),
        (["--after", "api/1.log", "--limit", "2"], ["api/2.log", "empty.log"]),
        (["--limit", "0"], []),
        (["empty.log", "api/1.log"], ["api/1.log", "empty.log"]),
    ],
)
def test_filters(query, options, names):
    result = query("ls", *options)
    assert (result.status, result.lines) == (0, names)


def test_ls_describes_a_log(query):
    (log,) = query("ls", "--json", "api/1.log").objects
    assert log.items() >= {"time": "2026-03-01T00:00:00Z", "size": 82, "records": 4, "profile": "none"}.items()
    assert query("ls", "-l", "api/1.log").lines == [
        "TIME (UTC)        SIZE  LINES  PROFILE  NAME",
        "2026-03-01 00:00  82 B      4  none     api/1.log  set=shelf",
    ]


def test_cat_gives_exact_bytes_in_the_order_asked(query, shelf):
    names = list(reversed(shelf.logs))
    assert query("cat", *names) == (0, b"".join(shelf.logs[name] for name in names), "")


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (["--lines", "3:4"], b"retry 1\nretry 2\n"),
        (["--lines", "3"], b"retry 1\n"),
        (["--lines", ":1"], b"Collecting flask\n"),
        (["--lines", "8:"], b"\ngave up"),
        (["--lines", "50:60"], b""),
        (["--tail", "1"], b"gave up"),
        (["--tail", "0"], b""),
        (["--lines", "1:4", "--tail", "1"], b"retry 2\n"),
    ],
)
def test_cat_of_some_lines(query, options, text):
    assert query("cat", "api/2.log", *options) == (0, text, "")


def test_cat_json_gives_each_record_its_template(query, shelf):
    records = query("cat", "api/1.log", "--json").objects
    assert [(each["line"], each["text"]) for each in records] == [
        *enumerate(shelf.logs["api/1.log"].decode().splitlines(), 1)
    ]
    assert records[0]["template"] != records[1]["template"] == records[2]["template"]
    assert records[0]["group"] != records[1]["group"] == records[2]["group"]


def test_templates_count_every_record_and_select_their_lines(query):
    templates = query("templates", "--json").objects
    assert sum(each["count"] for each in templates) == 15
    top = templates[0]
    assert (top["template"], top["count"], top["logs"]) == ("copying <*> -> <*>", 3, 2)
    assert (top["first_seen"], top["last_seen"]) == ("2026-03-01T00:00:00Z", "2026-03-02T00:00:00Z")
    assert query("grep", "--template", top["id"], "-c", "--name", "api/*").lines == ["api/1.log:2", "api/2.log:1"]
    assert [line.split() for line in query("templates", "^copy", "--by", "day").lines] == [
        ["COUNT", "LOGS", "ID", "TEMPLATE"],
        ["3", "2", top["id"], "copying", "<*>", "->", "<*>"],
        ["2026-03-01:", "2"],
        ["2026-03-02:", "1"],
    ]


def test_templates_by_rarity_label_and_age(query):
    assert [each["count"] for each in query("templates", "--sort", "rarity", "--limit", "2", "--json").objects] == [
        1,
        1,
    ]
    assert query("templates", "^copy", "--by", "set", "--json").objects[0]["counts_by"] == {"shelf": 3}
    assert query("templates", "^copy", "--new-since", "2026-03-02", "--json").objects == []
    assert b"example: built in 12 ms" in query("templates", "built", "--long").out


def test_stats_add_up(query, shelf):
    (stats,) = query("stats", "--json").objects
    assert (stats["logs"], stats["records"], stats["size"]) == (4, 15, sum(map(len, shelf.logs.values())))
    assert sum(stats["parts"].values()) == stats["stored_size"] > 0
    assert query("stats").lines[0] == f"4 logs, 15 lines, {stats['size']} B"
    assert query("stats", "--name", "nothing").lines[0] == "0 logs, 0 lines, 0 B"


def test_verify(query):
    assert query("verify", "api/1.log") == (0, b"Verified 1 log (82 B), no damage\n", "")


def test_unpack_restores_bytes_and_times(query, shelf, tmp_path, files_in):
    result = query("unpack", "-o", "out")
    assert (result.status, result.out, result.err[:16]) == (0, b"", "Unpacked 4 logs ")
    assert files_in(tmp_path / "out") == shelf.logs
    assert (tmp_path / "out" / ODD).stat().st_mtime == datetime(2026, 3, 4, tzinfo=UTC).timestamp()


def test_pull_makes_an_archive_of_the_selected_logs(query, cli, shelf):
    assert query("pull", "--name", "api/*", "-o", "api.kiln").err.startswith("Pulled 2 logs")
    assert cli("ls", "-a", "api.kiln", "--json").objects == query("ls", "--name", "api/*", "--json").objects
    assert cli("cat", "-a", "api.kiln", "api/2.log").out == shelf.logs["api/2.log"]
    assert query("pull", "-o", "api.kiln").failed(4, "api.kiln", "--force")
    assert query("pull", "-o", "api.kiln", "--force", "--redact", "strict", "--level", "fast").status == 0
    assert [log["profile"] for log in cli("ls", "-a", "api.kiln", "--json").objects] == ["strict"] * 4


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["cat", "missing.log"], 3, "missing.log"),
        (["pull", "missing.log", "-o", "new.kiln"], 3, "missing.log"),
        (["unpack", "missing.log", "-o", "out"], 3, "missing.log"),
        (["unpack", "-o", "/dev/null"], 2, "Not a directory"),
        (["grep", "x", "missing.log"], 2, "missing.log"),
        (["grep", "(a"], 2, "pattern"),
        (["grep", "\udcff"], 2, "UTF-8"),
        (["grep"], 2, "pattern"),
        (["templates", "(?<=a)b"], 2, "pattern"),
        (["cat", "api/1.log", "--lines", "3:2"], 2, "lines"),
        (["cat", "api/1.log", "--lines", "a-b"], 2, "--lines"),
        (["cat", "web/cafe\u0301 %d.log"], 3, "accent"),
        (["ls", "--since", "03/01/2026"], 2, "2026-01-03 or 2026-03-01"),
        (["ls", "--since", "soon"], 2, "soon"),
        (["ls", "--label", "branch"], 2, "KEY=VALUE"),
        (["pull", "-o", "no/such/folder.kiln"], 2, "no/such/folder.kiln"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(query, tmp_path, args, status, cause):
    result = query(*args)
    assert result.failed(status, cause), result
    assert (result.out, list(tmp_path.iterdir())) == (b"", [])


def _has_gnu_grep():
    return b"GNU grep" in subprocess.run(["grep", "--version"], capture_output=True).stdout


@pytest.mark.skipif(not _has_gnu_grep(), reason="compares with GNU grep")
@pytest.mark.parametrize(
    "flags",
    [
        "error",
        "absent",
        "-i error",
        "-w error",
        "-iw -o error",
        "-E retry.[0-9]|^$",
        "-F a.c",
        "-F -o a.c",
        "-v o",
        "-v -o o",
        "-e retry -e -> -e 100%",
        "-e retry\nflask",
        "-e ",
        "ok.$",
        "up$",
        "-o [0-9]*",
        "-c copying",
        "-c absent",
        "-cv copying",
        "-c -m1 copying",
        "-l copying",
        "-L copying",
        "-L absent",
        "-lv copying",
        "-q error",
        "-q absent",
        "-m1 retry|copying",
        "-m0 retry",
        "-m1 -A2 retry",
        "-m2 -v retry",
        "-A1 copying",
        "-B2 gave|disk",
        "-C1 flask|ERROR",
        "-C0 retry|flask",
        "-C1 -A0 retry",
        "-C1 -v o",
        "-o -C1 flask|ERROR",
        "-c -C1 retry",
    ],
)
def test_grep_agrees_with_gnu_grep(query, shelf, flags):
    args = flags.split(" ")
    syntax = [] if "-F" in args else ["-E"]
    gnu = subprocess.run(
        ["env", "LC_ALL=C", "grep", "-aHn", *syntax, *args, *shelf.logs], cwd=shelf.folder, capture_output=True
    )
    assert query("grep", *args) == (gnu.returncode, gnu.stdout, "")


def test_grep_json_limit_and_colour(query):
    assert query("grep", "--json", "-B1", "disk").objects == [
        {"name": "api/2.log", "line": 1, "text": "Collecting flask", "context": True},
        {"name": "api/2.log", "line": 2, "text": "error: disk full", "context": False},
    ]
    assert query("grep", "--json", "ok", ODD).objects[0]["text"] == "caf\u00e9 \ufffd\x00 ok\r"
    assert query("grep", "--json", "-c", "retry", "api/2.log").objects == [{"name": "api/2.log", "count": 2}]
    assert query("grep", "--limit", "1", "flask").lines == ["api/1.log:1:Collecting flask"]
    assert query("grep", "--color", "always", "disk").out.endswith(b"error: \x1b[1;31mdisk\x1b[m full\n")
