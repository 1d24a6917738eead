import csv
import io

import pytest

import logkiln
from logkiln_core.templates.quantities import quantity

LOGS = {
    "a.log": b"start\nFetched 'flask' in 900 ms\nFetched 'numpy' in 1.5 s\nFetched 'flask' in 2 s\n",
    "b.log": b"Fetched '@sum' in 30 ms\nother\nFetched 'pyyaml' in 100 s\n",
}


@pytest.fixture(params=["archive", "server"])
def params(request, cli, write, tmp_path, raw_server, monkeypatch):
    write(LOGS, tmp_path / "in/params")
    if request.param == "archive":
        cli("pack", "in", "-o", "a.kiln", "--redact", "none", "--time", "2026-03-01")
    monkeypatch.setenv("LOGKILN_TOKEN", raw_server.token)
    if request.param == "server":
        cli("push", "in", "-s", raw_server.address, "--time", "2026-03-01")
    where = [*(["-a", "a.kiln"] if request.param == "archive" else ["-s", raw_server.address]), "--name", "params/*"]
    (template,) = cli("templates", "Fetched", "--json", *where).objects
    return lambda *args: cli("params", template["id"], *where, *args)


def test_a_row_for_each_occurrence(params):
    rows = params("--json").objects
    assert rows[0] == {"name": "params/a.log", "line": 2, "time": "2026-03-01T00:00:00Z", "values": ["flask", "900 ms"]}
    assert [(row["name"][7], row["line"]) for row in rows] == [("a", 2), ("a", 3), ("a", 4), ("b", 1), ("b", 3)]
    assert params("--limit", "1").lines[1].split() == ["2026-03-01", "00:00", "params/a.log", "2", "flask", "900", "ms"]


@pytest.mark.parametrize(
    ("conditions", "durations"),
    [
        (["1=flask"], ["900 ms", "2 s"]),
        (["1~py", "2 < 1 min"], ["1.5 s"]),
        (["1!~py|sum", "2>=1000ms"], ["2 s"]),
        (["2>2"], ["100 s"]),
        (["2>1 kB"], []),
    ],
)
def test_where(params, conditions, durations):
    rows = params("--json", *(f"--where={condition}" for condition in conditions)).objects
    assert [row["values"][1] for row in rows] == durations


@pytest.mark.parametrize("condition", ["flask", "3=x", "0=x", "2>soon", "1~("])
def test_a_bad_condition_is_one_line(params, condition):
    assert params("--where", condition).failed(2)


def test_summary(params):
    names, durations = params("--top", "1", "--json").objects
    assert names == {"column": 1, "count": 5, "distinct": 4, "top": {"flask": 2}, "numbers": None}
    figures = {"count": 5, "unit": "s", "min": 0.03, "mean": 20.886, "p50": 1.5, "p90": 100, "p99": 100, "max": 100}
    assert durations["numbers"] == pytest.approx(figures)
    assert "min 0.03, mean 20.886, p50 1.5, p90 100, p99 100, max 100 s" in params("--summary").lines


def test_csv_cells_are_never_formulas(params):
    heading, *rows = csv.reader(io.StringIO(params("--csv").out.decode()))
    assert heading == ["name", "line", "time", "1", "2"]
    assert [row[3] for row in rows] == ["flask", "numpy", "flask", "'@sum", "pyyaml"]
    assert rows[3] == ["params/b.log", "1", "2026-03-01T00:00:00Z", "'@sum", "30 ms"]
    assert '1,"\'@sum",1' in params("--summary", "--csv").lines


def test_an_unknown_template(shelf):
    with logkiln.open_archive(shelf.archive) as logs, pytest.raises(logkiln.NotFoundError):
        list(logs.params("0" * 16))


@pytest.mark.parametrize(
    ("text", "amount", "unit"),
    [
        ("-12", -12, ""),
        ("1,290 kB", 1_290_000, "B"),
        ("1,5s", 1.5, "s"),
        ("2 MiB/s", 2 << 20, "B/s"),
        ("01:05 min", 65, "s"),
        ("1:02:03.5", 3723.5, "s"),
        ("1h 2m3s", 3723, "s"),
        ("45%", 45, "%"),
    ],
)
def test_quantities(text, amount, unit):
    assert quantity(text) == (amount, unit)


@pytest.mark.parametrize("text", ["", "1.2.3", "v1", "1e999", "3f9a", "nan"])
def test_what_is_no_quantity(text):
    assert quantity(text) is None


def test_a_value_that_only_some_lines_have_keeps_its_column(tmp_path):
    log = io.BytesIO(b"Downloading a/1.whl (1 MB)\nDownloading a/2.whl\n")
    logkiln.pack(log, tmp_path / "logs.kiln")
    with logkiln.open_archive(tmp_path / "logs.kiln") as logs:
        (group,) = logs.templates()
        assert group.template == "Downloading <*> (<*>)"
        assert [row.values for row in logs.params(group.id)] == [["a/1.whl", "1 MB"], ["a/2.whl", ""]]
