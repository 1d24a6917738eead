"""Files in which secrets could hide from the rules."""

import gzip
import io
import tarfile

import pytest

import logkiln
from logkiln_core import mixed

WIDE = "starting the build\r\nexport API_TOKEN=Zq81Lm0Pw7Xc44Rt\r\nC:\\Users\\pdoyle\\src\r\n".encode("utf-16-le")
NARROW = b"connecting with password=Plum-Teapot-4471 now\r\n"
BOM = b"\xff\xfe"


@pytest.mark.parametrize("log", [BOM + WIDE + NARROW, BOM + WIDE + b"x" + NARROW + WIDE, NARROW + BOM + WIDE])
def test_both_parts_of_a_log_in_two_encodings_are_redacted(log, tmp_path):
    (original := tmp_path / "build.log").write_bytes(log)
    logkiln.pack(original, tmp_path / "logs.kiln")
    with logkiln.open_archive(tmp_path / "logs.kiln") as archive:
        assert archive.verify_against(original).holds
        stored = archive.cat("build.log")
    bytewise = b"".join(logkiln.Redaction().apply(log[at : at + 1] for at in range(len(log))))
    for redacted in (stored, bytewise):
        assert b"connecting with password=[redacted-password] now\r\n" in redacted
        assert WIDE[:40] in redacted
        assert [word for word in (b"Zq81", b"44Rt", b"pdoyle") if word in redacted.replace(b"\0", b"")] == []


@pytest.mark.parametrize("line", ["token=Zq81Lm0Pw\r\n", "token=Zq81Lm0Pw7Xc44Rt gepr\xfcft\r\n"])
def test_a_short_or_accented_line_shows_the_second_encoding_too(line):
    assert b"token=[redacted-" in logkiln.redact(BOM + "starting\r\n".encode("utf-16-le") + line.encode())


def test_it_is_refused_where_that_shows_too_late(monkeypatch):
    monkeypatch.setattr(mixed, "MIXED_ENCODING_BYTES", len(WIDE))
    for stream in (False, True):
        with pytest.raises(logkiln.InvalidError, match="another encoding"):
            list(logkiln.Redaction().apply([BOM + WIDE, NARROW[:-9], NARROW[-9:]], stream=stream))


def test_japanese_and_zeros_between_values_are_not_taken_for_that():
    log = BOM + "そのため上記のとおり\r\n".encode("utf-16-le") + WIDE
    assert "API_TOKEN=[redacted-token]" in logkiln.redact(log).decode("utf-16")
    assert logkiln.redact(b"LANG=C\0mail a.b@example.com\0PATH=/bin\0").endswith(b"]\0PATH=/bin\0")


def tar_of(*contents):
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as members:
        for number, content in enumerate(contents):
            (member := tarfile.TarInfo(f"{number}.log")).size = len(content)
            members.addfile(member, io.BytesIO(content))
    return tar.getvalue()


@pytest.mark.parametrize("contents", [[gzip.compress(NARROW)], [NARROW, NARROW]], ids=["compressed", "several"])
def test_a_tar_file_is_a_log_only_if_it_holds_one_plain_file(contents):
    with pytest.raises(logkiln.InvalidError, match="tar data"):
        logkiln.redact(tar_of(*contents))
    assert b"password=[redacted-password]" in logkiln.redact(tar_of(NARROW))


def test_an_archive_is_not_a_log_and_share_names_it(tmp_path):
    logkiln.pack(io.BytesIO(NARROW), tmp_path / "inner.kiln", redact="none")
    logkiln.pack(tmp_path / "inner.kiln", tmp_path / "outer.kiln", redact="none")
    with (
        logkiln.open_archive(tmp_path / "outer.kiln") as archive,
        pytest.raises(logkiln.InvalidError, match=r"inner\.kiln: this log is kiln data"),
    ):
        archive.share_archive(io.BytesIO())
