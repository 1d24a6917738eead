from fnmatch import fnmatchcase

import pytest

import logkiln
from logkiln.storing.uploading import Upload
from logkiln_core.errors import InvalidError, NotFoundError
from logkiln_core.limits import MIB
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.limits import FIRST_PAGE_LOGS, PAGE_LOGS
from server.calls import build_log, cat, connect, logs, names, push, push_uploads, query

BUILDS = {
    "builds/a": b"fetched 12 files\nerror: no compiler\ndone\n",
    "builds/b": b"fetched 345 files\nfetched 6 files\ndone\n",
}
OF_BUILDS = {"name": "builds/*"}

# SQL could take these for patterns, or sort them otherwise.
ODD_NAMES = ["A", "a", "a_b", "axb", "a%b", "a\\b", "[x]", "é", "\uffff", "😀"]
# Enough for three pages of the catalog.
FARM = [
    Upload(f"farm/{name}", [b""], {"farm": "yes", "third": str(n % 3), "hundredth": str(n % 100)}, time=n * 7 % 5003)
    for n, name in enumerate([*(f"{n:04}" for n in range(FIRST_PAGE_LOGS + PAGE_LOGS + 50)), *ODD_NAMES])
]


@pytest.fixture(scope="module")
def builds(raw_server):
    push(raw_server, BUILDS, labels={"os": "linux"}, time=1000)
    return raw_server


@pytest.fixture(scope="module")
def farm(raw_server):
    push_uploads(raw_server, FARM)
    return raw_server


def test_list_describes_each_log(builds):
    common = {"labels": {"os": "linux"}, "time": 1000, "records": 3, "profile": pb.PROFILE_NONE}
    listed = logs(builds, **OF_BUILDS)
    assert [(log.name, log.size) for log in listed] == [(name, len(content)) for name, content in BUILDS.items()]
    assert all(getattr(log, field) == value for log in listed for field, value in common.items())


def test_cat_reads_parts(builds):
    assert cat(builds, "builds/a", first_line=2, last_line=2) == b"error: no compiler\n"
    assert cat(builds, "builds/a", tail=1) == b"done\n"


def test_grep(builds):
    found = [hits for page in query(builds, "Grep", filters=OF_BUILDS, patterns=[r"\d{3}|err"]) for hits in page.hits]
    assert [(hits.name, list(hits.lines), hits.text) for hits in found] == [
        ("builds/a", [2], b"error: no compiler\n"),
        ("builds/b", [1], b"fetched 345 files\n"),
    ]


def test_templates(builds):
    top = query(builds, "Templates", filters=OF_BUILDS)[0].groups[0]
    assert (top.template, top.count, top.logs) == ("fetched <*> files", 3, 2)


def test_stats_and_verify(builds):
    size = sum(map(len, BUILDS.values()))
    [stats] = query(builds, "Stats", filters=OF_BUILDS)
    assert (stats.logs, stats.records, stats.size) == (2, 6, size)
    verified = query(builds, "Verify", filters=OF_BUILDS)
    assert (sum(part.logs for part in verified), sum(part.size for part in verified)) == (2, size)
    assert not any(part.damaged for part in verified)


def test_pull_gives_an_archive(builds, tmp_path):
    path = tmp_path / "pulled.kiln"
    path.write_bytes(b"".join(response.data for response in query(builds, "Pull", filters=OF_BUILDS)))
    with logkiln.open_archive(path) as archive:
        assert {log.name: archive.cat(log.name) for log in archive.ls()} == BUILDS


def test_errors_keep_their_kind(builds):
    with pytest.raises(NotFoundError, match="builds/c"):
        cat(builds, "builds/c")
    with pytest.raises(InvalidError):
        query(builds, "Grep", patterns=["("])


@pytest.mark.parametrize(
    "filters",
    [
        {},
        *({"name": f"farm/{glob}"} for glob in ["00*", "*7", "a", "a?b", "a_b", "a%b", "a\\b", "?", "[!0]*", "[[]x]"]),
        {"name": "*/1[0-3]?5"},
        {"labels": {"third": "1"}},
        {"labels": {"third": "1", "hundredth": "4", "farm": "yes"}},
        {"labels": {"third": "4"}},
        {"since": 70, "until": 140},
        {"since": 7},
        {"until": 0},
        {"name": "farm/1*", "labels": {"third": "0"}, "since": 100, "until": 2000},
        {"names": ["farm/0002", "farm/0001", "farm/0002"]},
        {"names": [upload.name for upload in FARM]},
    ],
    ids=lambda filters: str(filters)[:60],
)
def test_filters(farm, filters):
    filters = {"name": "farm/*"} | filters
    wanted = set(filters.get("names", [upload.name for upload in FARM]))
    expected = sorted(
        upload.name
        for upload in FARM
        if upload.name in wanted
        and fnmatchcase(upload.name, filters["name"])
        and filters.get("labels", {}).items() <= upload.labels.items()
        and filters.get("since", 0) <= upload.time < filters.get("until", 9999)
    )
    assert names(farm, **filters) == expected
    counted = query(farm, "Grep", filters=filters, patterns=["x"], count_only=True)
    assert [hits.name for page in counted for hits in page.hits] == expected


@pytest.mark.parametrize("filters", [{"name": "farm/*"}, {"labels": {"farm": "yes"}}])
def test_pages_join_up(farm, filters):
    pages = [names(farm, limit=1000, **filters)]
    while len(pages[-1]) == 1000:
        pages.append(names(farm, limit=1000, after=pages[-1][-1], **filters))
    assert len(pages) == 5
    assert [name for page in pages for name in page] == sorted(upload.name for upload in FARM)


def test_messages_stay_under_the_default_limit(raw_server):
    """The client keeps gRPC's limit of 4 MiB, so a larger message would fail these calls."""
    line = b"long line " * (MIB // 2)
    labels = {f"key{n}": "v" * 1000 for n in range(64)}
    push(raw_server, {"wide/line": line + b"\n"})
    push(raw_server, {f"wide/labels/{n}": b"" for n in range(70)}, labels=labels)

    assert len(names(raw_server, name="wide/labels/*")) == 70
    assert cat(raw_server, "wide/line") == line + b"\n"
    only = {"names": ["wide/line"]}
    grepped = query(raw_server, "Grep", filters=only, patterns=["long"])
    assert b"".join(hits.text for page in grepped for hits in page.hits) == line + b"\n"
    records = query(raw_server, "Cat", filters=only, as_records=True)
    assert b"".join(record.text for page in records for record in page.records) == line
    assert sum(group.count for page in query(raw_server, "Templates", filters=only) for group in page.groups) == 1


def test_readers_that_stall_or_leave_hold_up_nobody(raw_server):
    push(raw_server, {"stalled": build_log(1000) * 300})
    with connect(raw_server) as remote:
        readers = [remote.query("Cat", pb.CatRequest(filters={"names": ["stalled"]})) for _ in range(20)]
        assert all(next(reader).log.name == "stalled" for reader in readers)
        assert names(raw_server, name="stalled") == ["stalled"]
        for reader in readers:
            reader.close()
    assert names(raw_server, name="stalled") == ["stalled"]
    assert "internal error" not in raw_server.output()
