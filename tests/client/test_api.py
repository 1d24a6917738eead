"""The Python API, where it offers more than the command line shows."""

import io
import re
import shutil
from dataclasses import is_dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

import logkiln

PROJECT = Path(__file__).parents[2]
SHELF = {"labels": {"set": "shelf"}}
METHODS = {name: getattr(logkiln.Server, name) for name in dir(logkiln.Server) if name[0] != "_"}


@pytest.fixture(params=["archive", "server"])
def reader(request, shelf):
    server = request.getfixturevalue("shelf_server") if request.param == "server" else None
    with logkiln.connect(server.address, server.token) if server else logkiln.open_archive(shelf.archive) as reader:
        yield reader


def test_results_are_plain_values(reader, shelf):
    assert {log.name: b"".join(chunks) for log, chunks in reader.contents(**SHELF)} == shelf.logs
    assert list(reader.grep("disk", after_context=1, **SHELF)) == [
        logkiln.Hit("api/2.log", 2, b"error: disk full", context=False),
        logkiln.Hit("api/2.log", 3, b"retry 1", context=True),
    ]
    assert dict(reader.count(["flask", "retry"], name="api/*", **SHELF)) == {"api/1.log": 1, "api/2.log": 3}


@pytest.mark.parametrize("since", [datetime(2026, 3, 3), date(2026, 3, 3), "2026-03-03T00:00Z", 1772496000])
def test_a_time_has_many_spellings(reader, since):
    first = next(reader.ls(since=since, **SHELF))
    assert (first.name, first.time) == ("empty.log", datetime(2026, 3, 3, tzinfo=UTC))


def test_a_span_counts_back_from_now(tmp_path):
    logkiln.pack(io.BytesIO(b"a\n"), tmp_path / "a.kiln", time=timedelta(hours=2))
    with logkiln.open_archive(tmp_path / "a.kiln") as logs:
        assert [logs.stats(since=span).logs for span in ("1h", "3h")] == [0, 1]


def test_mistakes_raise(reader):
    with pytest.raises(logkiln.NotFoundError, match="absent"):
        reader.cat("absent")
    with pytest.raises(TypeError, match="lable"):
        list(reader.grep("x", lable={"set": "shelf"}))
    with pytest.raises(ValueError, match="SIZE"):
        reader.templates(sort="size")
    with pytest.raises(ValueError, match="Profile"):
        reader.pull(io.BytesIO(), redact="all")


def test_an_empty_choice_selects_nothing(reader):
    assert list(reader.ls(names=[])) == list(reader.ls(name="")) == list(reader.grep("", limit=0)) == []


def test_a_bad_input_stops_a_pack_unless_errors_are_taken(tmp_path, write):
    write({"in/a.log": b"a\n", "in/b.gz": b"not gzip"})
    with pytest.raises(logkiln.InvalidError, match=r"b\.gz"):
        logkiln.pack(tmp_path / "in", tmp_path / "logs.kiln")
    assert not (tmp_path / "logs.kiln").exists()
    errors, progress = [], []
    done = logkiln.pack(
        tmp_path / "in", tmp_path / "logs.kiln", on_error=errors.append, on_progress=lambda *at: progress.append(at)
    )
    assert (done, len(errors), progress[0]) == ((1, 2, (tmp_path / "logs.kiln").stat().st_size, 0), 1, (2, 10))


@pytest.mark.parametrize("secrets", ["cr\u00e8me", "cr\u00e8me".encode(), ["cre\u0300me"]])
def test_a_known_secret_is_masked_in_either_spelling(secrets):
    masked = logkiln.redact("cr\u00e8me, cre\u0300me", logkiln.Redaction("none", secrets))
    assert masked == "[redacted-known], [redacted-known]"


def test_a_weak_key_is_refused():
    with pytest.raises(logkiln.InvalidError, match="16 bytes"):
        logkiln.Redaction(key=b"short")


def test_every_method_is_documented():
    page = (PROJECT / "docs/python.md").read_text()
    assert [name for name in METHODS if f"`{name}(" not in page] == []


def test_the_exports_are_what_the_methods_return_or_raise_and_the_ways_in():
    exported = {name: getattr(logkiln, name) for name in logkiln.__all__}
    returned = set()

    def note(hint):
        if isinstance(hint, type) and hint.__module__.startswith("logkiln") and hint.__name__ not in returned:
            returned.add(hint.__name__)
            note(tuple[*get_type_hints(hint).values()] if is_dataclass(hint) or issubclass(hint, tuple) else None)
        for part in get_args(hint):
            note(part)

    for method in METHODS.values():
        note(get_type_hints(method, localns=exported)["return"])
    errors = {error.__name__ for error in [logkiln.KilnError, *logkiln.KilnError.__subclasses__()]}
    ways_in = {"connect", "open_archive", "pack", "redact", "Reader", "Server", "Redaction", "Level"}
    assert exported.keys() == returned | errors | ways_in


def test_the_documented_examples_run(tmp_path, monkeypatch, server, capsys):
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOGKILN_DATA", str(server.data))
    for example in re.findall(r"```python\n(.*?)```", (PROJECT / "docs/python.md").read_text(), re.DOTALL):
        exec(example, {})
    printed = capsys.readouterr().out
    assert "could not upload" in printed
    assert "Teapot" not in printed
