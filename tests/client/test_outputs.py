"""Outputs appear whole, replace nothing unasked, and stay where they were sent."""

import os
import random
import time

import pytest

from kilns import packed
from logkiln_core import limits
from logkiln_core.archive.file import ArchiveWriter
from logkiln_core.profiles import Level
from logkiln_proto.v1 import logkiln_pb2 as pb


def test_an_archive_is_replaced_only_when_forced_and_only_by_a_good_one(cli, write, tmp_path, files_in):
    write(before := {"a.log": b"a\n", "bad.gz": b"not gzip", "logs.kiln": b"precious"})
    assert cli("pack", "a.log", "-o", "logs.kiln").failed(4, "logs.kiln", "--force")
    assert cli("pack", "bad.gz", "-o", "logs.kiln", "--force").failed(2, "bad.gz")
    assert cli("pack", "a.log", "-o", "a.log", "--force").failed(2, "both an input and the output")
    assert cli("pack", "a.log", "-o", ".", "--force").failed(2, "folder")
    assert files_in(tmp_path) == before
    assert cli("pack", "a.log", "-o", "logs.kiln", "--force").status == 0
    assert cli("pull", "-a", "logs.kiln", "-o", "logs.kiln", "--force").failed(2, "both the input and the output")
    assert cli("cat", "-a", "logs.kiln", "a.log").out == b"a\n"


def test_an_archive_does_not_pack_itself(cli, write):
    write({"a.log": b"a\n"})
    for _ in range(2):
        assert cli("pack", ".", "-o", "logs.kiln", "--force").status == 0
    assert cli("ls", "-a", "logs.kiln").lines == ["a.log"]


def test_an_archive_on_standard_output(cli, write):
    write({"piped.kiln": cli("pack", "-", "-o", "-", stdin=b"a\n").out})
    assert cli("cat", "-a", "piped.kiln", "stdin").out == b"a\n"


@pytest.mark.parametrize(("number", "status"), [(2, 130), (15, 143)], ids=["SIGINT", "SIGTERM"])
def test_an_interrupted_pack_leaves_nothing(spawn, tmp_path, number, status):
    pack = spawn("pack", "-", "-o", "logs.kiln", "--redact", "none")
    pack.stdin.write(b"more than a pipe holds\n" * 10_000)
    while not any(tmp_path.iterdir()) and pack.poll() is None:
        time.sleep(0.01)
    pack.send_signal(number)
    assert (pack.wait(), pack.stderr.read().strip(), list(tmp_path.iterdir())) == (status, b"", [])


def test_a_damaged_archive_is_named_and_gives_no_wrong_bytes(cli, shelf, write, tmp_path, files_in):
    sound = shelf.archive.read_bytes()
    flips = [sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :] for at in range(0, len(sound), 37)]
    for number, damaged in enumerate([b"", b"a log, not an archive\n" * 9, sound[:-1], sound[:100], *flips]):
        write({"damaged.kiln": damaged})
        result = cli("unpack", "-a", "damaged.kiln", "-o", number)
        restored = files_in(tmp_path / str(number))
        assert restored.items() <= shelf.logs.items()
        if restored != shelf.logs:
            assert result.status > 1
            assert "damaged.kiln" in result.err
            assert cli("verify", "-a", "damaged.kiln").status > 1


def test_unpack_keeps_existing_files_unless_forced(cli, shelf, write, tmp_path, files_in):
    write({"out/api/1.log": b"mine"})
    result = cli("unpack", "-a", shelf.archive, "-o", "out")
    assert (result.status, "api/1.log already exists" in result.err) == (4, True)
    assert files_in(tmp_path / "out") == shelf.logs | {"api/1.log": b"mine"}
    assert cli("unpack", "-a", shelf.archive, "-o", "out", "--force").status == 0
    assert files_in(tmp_path / "out") == shelf.logs


def test_unpack_follows_no_link(cli, shelf, write, tmp_path, files_in):
    write({"outside/precious": b"mine", "out/keep": b""})
    (tmp_path / "out/api").symlink_to("../outside")
    (tmp_path / "out/empty.log").symlink_to("../outside/precious")
    result = cli("unpack", "-a", shelf.archive, "-o", "out", "--force")
    assert (result.status, result.err.count("in the way")) == (2, 2)
    assert files_in(tmp_path / "outside") == {"precious": b"mine"}


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "{}/escaped", "..", "a\0b", "\x1b[2J", "x" * 300])
def test_unpack_stays_in_its_folder_whatever_the_names(cli, tmp_path, files_in, name):
    with (tmp_path / "odd.kiln").open("wb") as file, ArchiveWriter(file.write, Level.FAST) as archive:
        archive.add(pb.Log(name=name.format(tmp_path)), [b"text\n"])
    result = cli("unpack", "-a", "odd.kiln", "-o", "out", "--force")
    assert result.status > 1
    assert result.err.rstrip("\n").isprintable()
    assert files_in(tmp_path).keys() == {"odd.kiln"}


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs a device that is always full")
def test_a_full_disk_is_one_line(cli):
    assert cli("pack", "-", "-o", "/dev/full", stdin=b"a\n").failed(2, "No space left")


@pytest.mark.parametrize("segment_bytes", [4000, 200_000], ids=["index lost", "text lost"])
def test_unpack_saves_the_logs_beyond_a_damaged_segment(cli, write, files_in, tmp_path, monkeypatch, segment_bytes):
    monkeypatch.setattr(limits, "SEGMENT_BYTES", segment_bytes)
    logs = {name: random.Random(name).randbytes(segment_bytes // 3).hex(" ", 2).encode() for name in "abc"}
    data = bytearray(packed(logs))
    data[len(data) // 2] ^= 1
    write({"bad.kiln": data})
    result = cli("unpack", "-a", "bad.kiln", "-o", "out")
    assert (result.status, "bad.kiln is damaged" in result.err) == (5, True)
    assert files_in(tmp_path / "out") == {"a": logs["a"], "c": logs["c"]}
