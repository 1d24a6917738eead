"""Labels and times from a manifest or from a pattern on the path."""

import gzip
import os

import pytest

import logkiln
from logkiln.storing import inputs

CSV = 'name,package,version,time\n0000/0007.txt.gz,café,1.10,2026-03-01T12:00\n0000/0008.txt,"a,b",,\n'
JSON = (
    '{"name": "0000/0007.txt", "package": "caf\\u00e9", "version": 1.10, "time": 1772366400}\n\n'
    '{"Name": "0000/0008.txt.gz", "package": "a,b", "version": null}\n'
)
WANTED = {
    "0000/0007.txt": ({"package": "café", "version": "1.10"}, "2026-03-01T12:00:00Z"),
    "0000/0008.txt": ({"package": "a,b"}, "2001-09-09T01:46:40Z"),
}
SAVED = {
    "csv": CSV.encode(),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.replace("\n", "\r\n").encode("utf-16"),
    "cr": CSV.replace("\n", "\r").encode(),
    "semicolons": CSV.replace(",", ";").replace('"a;b"', "a,b").encode(),
    "tabs": CSV.replace(",", "\t").replace('"a\tb"', "a,b").encode(),
    "headings": CSV.replace("name,package", "File , PACKAGE").encode(),
    "empty-rows": ("\nBuilds of March\n" + CSV.replace("\n", "\n,,,\n\n")).encode(),
    "windows-paths": CSV.replace("0000/", ".\\0000\\").encode(),
    "whole-paths": CSV.replace("0000/", "./in/0000/").encode(),
    "quoted": CSV.replace("name,package", '"name","package"').replace("1.10", '"1.10"').encode(),
    "month-name": CSV.replace("2026-03-01T12:00", '"Sun, 01 Mar 2026 13:00:00 +0100"').encode(),
    "milliseconds": JSON.replace("1772366400", "1772366400000").encode(),
    "repeated-row": (CSV + CSV.splitlines()[1]).encode(),
    "json": JSON.encode(),
    "json-utf-16": JSON.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.fixture
def packed(cli, write, tmp_path):
    """Packs two logs with these options, and gives their labels and times, or else the failure."""
    write({f"in/{name}.gz": gzip.compress(b"built\n") for name in WANTED})
    for name in WANTED:
        os.utime(tmp_path / f"in/{name}.gz", (0, 10**9))

    def pack(*options, manifest=None):
        if manifest is not None:
            write({"in/builds": manifest})
            options += ("--manifest", "in/builds")
        if (result := cli("pack", "in", "-o", "logs.kiln", "-f", *options)).status:
            return result
        pack.said = result.err
        return {log["name"]: (log["labels"], log["time"]) for log in cli("ls", "-a", "logs.kiln", "--json").objects}

    return pack


@pytest.mark.parametrize("form", SAVED)
def test_a_manifest_means_the_same_however_it_was_saved(packed, form):
    assert packed(manifest=SAVED[form]) == WANTED


def test_a_manifest_may_give_absolute_paths(packed, tmp_path):
    assert packed(manifest=CSV.replace("0000/", f"{tmp_path}/in/0000/").encode()) == WANTED


def test_a_row_finds_its_file_whichever_way_the_accents_are_spelt(packed, write):
    write({"in/cafe\u0301": b"", "in/th\u00e9": b""})
    found = packed(manifest="name,a\ncaf\u00e9,1\nthe\u0301,2\n".encode())
    assert (found["cafe\u0301"][0], found["th\u00e9"][0]) == ({"a": "1"}, {"a": "2"})


def test_a_manifest_must_fit_some_log_however_large_the_tree(packed, monkeypatch):
    monkeypatch.setattr(inputs, "_LOOK_AHEAD", 1)
    assert packed(manifest=b"name,a\nelsewhere/x,1\n").failed(2, "none of the logs")
    assert [labels for labels, _ in packed(manifest=b"name,a\n0000/0008.txt,1\n").values()] == [{}, {"a": "1"}]


def test_a_listing_is_a_manifest(packed, cli):
    packed(manifest=CSV.encode())
    assert packed(manifest=cli("ls", "-a", "logs.kiln", "--json").out) == WANTED


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        (b"", ["row 1", "header"]),
        (b"id,package\n1,a\n", ["header", "name"]),
        (b"name,a,A\n", ["row 1", "one heading"]),
        (b"name,a\nx,1\n\n,2\n", ["row 4", "empty"]),
        (b"name,a\nx,1,2\n", ["row 2", "no heading"]),
        (b"name,a\nx,1\nx.gz,2\n", ["row 3", "row 2"]),
        (b"name,time\nx,01/02/2026\n", ["row 2", "01/02/2026", "2026-01-02 or 2026-02-01"]),
        (b"name,time\nx,46082\n", ["row 2", "46082", "not a time"]),
        (b"name,a\nx,1\ny,caf\xe9\n", ["row 3", "UTF-8"]),
        (b'name,a\nx,"1\ny,2\n', ["row 3", "quotation"]),
        (b'{"name": "x"}\n{"name": \n', ["row 2", "JSON"]),
        (b'{"name": "x", "a": [1]}\n', ["row 1", "text"]),
        (b"name,a\nelsewhere/x,1\n", ["none of the logs"]),
    ],
)
def test_a_mistake_in_a_manifest_names_its_row(packed, tmp_path, manifest, words):
    assert packed(manifest=manifest).failed(2, *words)
    assert not (tmp_path / "logs.kiln").exists()


@pytest.mark.parametrize("end", ["", r"\.txt$", r"\.txt\.gz$"])
def test_a_pattern_sees_the_path_with_and_without_its_suffix(packed, end):
    found = packed("--label-pattern", rf"^(?P<shelf>\d+)/0*(?P<build>\d+)(?P<never>x)?{end}")
    assert [labels for labels, _ in found.values()] == [{"shelf": "0000", "build": build} for build in "78"]


@pytest.mark.parametrize(("pattern", "word"), [("(?P<a>", "not valid"), ("(x)", "named"), ("(?P<a>q)", "none")])
def test_a_useless_pattern_is_refused(packed, pattern, word):
    assert packed("--label-pattern", pattern).failed(2, word)


def test_the_more_particular_label_wins_and_a_log_without_a_row_is_told(packed):
    options = "--label", "a=all", "--label", "b=all", "--label", "c=all", "--label-pattern", "(?P<b>0)(?P<c>0)"
    found = packed(*options, manifest=b"name,c\n0000/0007.txt,row\n")
    assert [labels for labels, _ in found.values()] == [{"a": "all", "b": "0", "c": c} for c in ("row", "0")]
    assert "1 of the logs, such as 0000/0008.txt" in packed.said


def test_a_push_takes_them_too(raw_server, write, tmp_path):
    write({"in/listed/a.log": b"a\n", "builds.csv": b"name,status,time\nlisted/a.log,failed,2026-03-01\n"})
    with logkiln.connect(raw_server.address, raw_server.token) as server:
        server.push(tmp_path / "in", manifest=tmp_path / "builds.csv", label_pattern="(?P<top>[^/]+)/")
        (log,) = server.ls(name="listed/*")
    assert (log.labels, log.time.isoformat()) == ({"status": "failed", "top": "listed"}, "2026-03-01T00:00:00+00:00")
