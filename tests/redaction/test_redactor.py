import bz2
import gzip
import lzma
import pickle
import random
import tempfile

import pytest
import zstandard

from logkiln_core.errors import InvalidError
from logkiln_core.names import check_name
from logkiln_core.profiles import Profile
from logkiln_core.redaction import MARK, Redactor, Report, blocks
from redaction.invented import examples, fill, redact

TOKEN = fill("ghp_<a36>")


def run(redactor, *chunks):
    return b"".join(redactor.redact(chunks))


def test_the_result_does_not_depend_on_chunks():
    rng = random.Random(1)
    lines = [
        fill(line).replace("«", "").replace("»", "") for line in examples("secrets.txt") + examples("identities.txt")
    ]
    log = "".join(line + "\n" + "compiling é\n" * rng.randrange(400) for line in lines).encode()
    redactor = Redactor()
    whole = run(redactor, log)
    assert len(log) > 2 * blocks.BLOCK_BYTES
    assert whole.decode().count("\n") == log.count(b"\n")
    for size in (7, 4099, blocks.BLOCK_BYTES):
        assert run(redactor, *(log[at : at + size] for at in range(0, len(log), size))) == whole


@pytest.mark.parametrize("filler", [b"filler line\n", b"filler word ", "é".encode() * 6])
def test_nothing_slips_through_the_end_of_a_block(filler):
    value = fill("<a24>").encode()
    text = b" PASSWORD=Kumquat42! %s /home/pdoe/a %s\n%s " % (TOKEN.encode(), value[:9], value[9:])
    text = text if b"\n" in filler else text.replace(b"\n", b"")
    redactor = Redactor(known=[value])
    wanted = run(redactor, text)
    padding = filler * (blocks.BLOCK_BYTES // len(filler))
    for shift in range(0, len(text) + 12, 12):
        head = padding[: len(padding) - shift]
        assert run(redactor, head, text, padding) == head + wanted + padding


def test_a_long_log_waits_on_disk_encrypted(monkeypatch, tmp_path):
    spill = tmp_path / "spill"
    monkeypatch.setattr(blocks, "MEMORY_BYTES", 1)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: spill.open("w+b"))
    filler = b"compiling\n" * 100_000
    assert run(Redactor(), b"Kumquat42!\n", filler, b"PASSWORD=Kumquat42!\n") == (
        b"[redacted-password]\n" + filler + b"PASSWORD=[redacted-password]\n"
    )
    assert spill.stat().st_size > len(filler) // 2
    assert b"Kumquat" not in spill.read_bytes()
    assert b"compiling" not in spill.read_bytes()


def test_a_stream_answers_each_line_before_it_reads_on():
    pending = iter([b"PASSWORD=Kum", b"quat42!\nuse Kum", b"quat42!\n", b"50%\r", b"end"])
    stream = Redactor().stream(pending)
    assert next(stream) == b"PASSWORD=[redacted-password]\n"
    assert next(stream) == b"use [redacted-password]\n"
    assert next(stream) == b"50%\r"
    assert list(pending) == [b"end"]


@pytest.mark.parametrize("width", [2, 5, 17, 30])
def test_a_stream_holds_a_line_that_begins_a_known_value(width):
    value = fill("<a40>").encode()
    lines = [b"use " + value[:width] + b"\n", value[width : width + 20] + b"\n", value[width + 20 :] + b" now\n"]
    out = b"".join(Redactor(Profile.NONE, known=[value]).stream(lines))
    assert not any(value[at : at + 4] in out for at in range(len(value) - 3))
    assert out.endswith(b" now\n")


def test_a_stream_follows_a_private_key():
    lines = (
        fill("-----BEGIN PRIVATE KEY-----\n<b64>\n<b12>\n-----END PRIVATE KEY-----\ndone\n").encode().splitlines(True)
    )
    assert list(Redactor().stream(lines)) == [b"[redacted-private-key]\n"] * 4 + [b"done\n"]


def test_the_report_counts_new_marks_by_kind_and_line():
    report = Report()
    list(Redactor().redact([f"[redacted-key]\n{TOKEN}\n/home/pdoe /home/pdoe\n\npdoe\n".encode()], report))
    assert report.counts == {"github-token": 1, "user": 3}
    assert report.lines == {"github-token": [2], "user": [3, 5]}
    assert report.secrets == 1


@pytest.mark.parametrize(
    ("value", "line"),
    [
        ("PDoe", "/home/pdoe"),
        ("anvil.build.lan", "https://anvil.build.lan/"),
        ("10.1.2.3", "on ip-10-1-2-3"),
        ("fd12::1f", "inet6 fd12:0:0::1f"),
        ("02:42:ac:11:00:02", "ether 02-42-AC-11-00-02"),
        ("pat@example.com", "to pat%40example.com"),
    ],
)
def test_a_pseudonym_can_be_looked_up_under_its_key(value, line):
    (mark,) = MARK.finditer(redact(line).encode())
    assert mark[0].decode() in Redactor(key=b"key").pseudonym(value)
    assert mark[0].decode() not in Redactor(key=b"other").pseudonym(value) + Redactor().pseudonym(value)


def test_rekeying_unlinks_pseudonyms_and_keeps_them_consistent():
    redactor = Redactor(key=b"key")
    stored = run(redactor, b"/home/pdoe /home/pdoe " + TOKEN.encode())
    shares = [stored, run(redactor.rekey(), stored), run(redactor.rekey(), stored)]
    assert len(set(shares)) == 3
    for first, second, mask in map(bytes.split, shares):
        assert (first, mask) == (second, b"[redacted-github-token]")


def test_names_and_labels():
    redactor = Redactor(known=[b"Kumquat"])
    redactor.check_metadata("pdoe/token-service/10.1.2.3.log", {"key": "auth", "commit": fill("<h40>")})
    for name, labels in [
        (f"a/{TOKEN}.log", {}),
        ("a", {"note": TOKEN}),
        ("a", {"password": "x7Kq9Z"}),
        ("Kumquat", {}),
    ]:
        with pytest.raises(InvalidError, match=r"^a (log name|label) must not hold a secret$"):
            redactor.check_metadata(name, labels)
    assert MARK.sub(b"#", redactor.redact_name("home/pdoe/pat@example.com/a.log").encode()) == b"home/#/#/a.log"
    check_name(redactor.redact_name("a@b.io/" * 140 + "x"))


def test_a_used_redactor_can_be_pickled():
    redactor = Redactor(Profile.STRICT, known=[b"Kumquat"])
    before = run(redactor, b"Kum\nquat /home/pdoe/a/b.c")
    assert run(pickle.loads(pickle.dumps(redactor)), b"Kum\nquat /home/pdoe/a/b.c") == before


def test_rekeying_under_a_given_key_names_old_and_new_finds_alike():
    redactor, line = Redactor(), b"cd /home/pdoe/src\n"
    stored = run(redactor, line)
    first, second = run(redactor.rekey(b"one"), stored + line).splitlines(keepends=True)
    assert first == second == run(redactor.rekey(b"one"), stored)
    assert len({stored, first, run(redactor.rekey(b"two"), stored)}) == 3


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstandard])
def test_compressed_data_does_not_pass_for_redacted(module):
    data = module.compress(b"password=Plum-Teapot-4471\n" * 100)
    for way in (Redactor().redact, Redactor().stream):
        with pytest.raises(InvalidError, match="unpack it first"):
            list(way([data[:1], data[1:]]))
    assert b"".join(Redactor(Profile.NONE).redact([data])) == data
