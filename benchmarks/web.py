"""How soon each page begins and ends, the first time after the server starts and again."""

import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlencode, urlsplit

import logkiln
from benchmarks.corpus import Corpus
from benchmarks.report import at_most, table, targets
from logkiln_core.locations import recorded_token
from scripts.local_server import local_server

HUGE, HUGE_BYTES = "huge.log", 100_000_000
_OPTIONS = "--http", "127.0.0.1:0"


class Visit(NamedTuple):
    first_ms: float  # until the first bytes of the body
    whole_ms: float


def section(corpus: Corpus) -> None:
    with corpus.workspace() as work:
        data, rows, slowest = work / "data", [], 0.0
        with local_server(data, *_OPTIONS, quiet=True), logkiln.connect() as client:
            pages = _fill(client, corpus, work)
        for title, path in pages.items():
            with local_server(data, *_OPTIONS, quiet=True):
                cold, warm = _visit(data, path), _visit(data, path)
            slowest = max(slowest, cold.first_ms, warm.first_ms)
            rows.append([title, *(f"{milliseconds:,.0f}" for milliseconds in (*cold, *warm))])
    print(f"Milliseconds, on {corpus.main} and one huge log made of them. Cold is the first request after a start.\n")
    table(["Page", "Cold: first response", "whole", "Warm: first response", "whole"], rows)
    targets(at_most("First response, slowest page", slowest, 300, " ms"))


def _fill(client: logkiln.Server, corpus: Corpus, work: Path) -> dict[str, str]:
    """Store the logs, and return the address of each page."""
    logs = corpus.main
    with logs.solid.open("rb") as solid:
        (work / HUGE).write_bytes(solid.read(HUGE_BYTES))
    client.push([logs.folder, work / HUGE])
    place = logs.files.index(logs.typical)
    good, bad = (logs.files[at].relative_to(logs.folder).as_posix() for at in (place - 1, place))
    (huge,), (template,) = client.ls(names=[HUGE]), client.templates(limit=1)
    return {
        "List": "/",
        "Log": f"/log/{quote(bad)}",
        "Raw": f"/raw/{quote(bad)}",
        "Huge log, at a late line": f"/log/{HUGE}?line={huge.records * 9 // 10}",
        "Search": "/search?pattern=error&fixed-strings&ignore-case",
        "Search without a match": "/search?pattern=xyzzy-plugh&fixed-strings&ignore-case",
        "Templates": "/templates",
        "Most frequent template": f"/template/{template.id}",
        "Diff": f"/diff?{urlencode({'good': good, 'bad': bad})}",
        "Overview": "/overview",
        "Share preview": f"/share/{quote(bad)}",
        "Shared log": urlsplit(str(client.create_link(bad).url)).path,
        "Shared huge log": urlsplit(str(client.create_link(HUGE).url)).path,
    }


def _visit(data: Path, path: str) -> Visit:
    with closing(HTTPConnection(urlsplit((data / "url").read_text().strip()).netloc)) as connection:
        started = time.perf_counter()
        connection.request("GET", path, headers={"Authorization": f"Bearer {recorded_token(data)}"})
        response = connection.getresponse()
        body, first = response.read(1), time.perf_counter()
        body += response.read()
        if response.status != 200 or b'class="problem"' in body:
            raise SystemExit(f"{path} failed with status {response.status}:\n{body[-500:].decode(errors='replace')}")
        return Visit(1000 * (first - started), 1000 * (time.perf_counter() - started))
