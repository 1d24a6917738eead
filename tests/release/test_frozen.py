"""What a release has stored opens whole in this one. The frozen files are never written again."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import logkiln
from tests.release.freeze import described

FORMATS = ["format-1"]


@pytest.fixture(params=FORMATS)
def frozen(request, tmp_path):
    return shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "frozen")


@pytest.fixture
def facts(frozen):
    return json.loads((frozen / "facts.json").read_text())


def assert_whole(reader, logs):
    found = described(reader)
    assert [{field: log[field] for field in logs[0]} for log in found] == logs
    assert (reader.verify().logs, reader.verify().damaged) == (len(logs), {})
    assert sum(group.count for group in reader.templates()) == sum(log["records"] for log in logs)


@pytest.mark.parametrize(
    ("name", "pattern", "place"),
    [("odd.kiln", "step 59", ("odd/no newlines.log", 60)), ("small.kiln", "could not upload", ("libtiles/88.log", 56))],
)
def test_an_archive_opens_whole(frozen, facts, name, pattern, place):
    with logkiln.open_archive(frozen / name) as archive:
        assert_whole(archive, facts[name])
        assert [(hit.name, hit.line) for hit in archive.grep(pattern)] == [place]


def test_a_data_folder_opens_whole_with_its_keys_and_tokens(frozen, facts, start_server):
    admin_token = (frozen / "data/admin.token").read_text().strip()
    address = start_server("--redact", "none", data=frozen / "data").address
    with logkiln.connect(address, facts["read token"]) as reader, logkiln.connect(address, admin_token) as admin:
        assert_whole(reader, facts["data"])
        assert [log.name for log in reader.ls(labels={"result": "failure"})] == ["shop-api/413.log"]
        assert admin.pseudonym("demo.user@example.com") == facts["pseudonyms"]
        assert admin.push(io.BytesIO(b"second try\n"), name="odd/progress.log").unchanged == 1
        assert admin.compact().logs
        assert_whole(reader, facts["data"])


def test_its_catalog_can_be_rebuilt(frozen, facts, start_server):
    (frozen / "data/catalog.sqlite").unlink()
    subprocess.run([sys.executable, "-m", "logkiln_server", "rebuild", "--data", frozen / "data"], check=True)
    server = start_server(data=frozen / "data")
    with logkiln.connect(server.address, server.token) as reader:
        assert_whole(reader, facts["data"])
