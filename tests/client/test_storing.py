"""Inputs, names and redaction, alike through `pack` and `push`."""

import bz2
import gzip
import io
import lzma
import os
import random
import uuid
from codecs import BOM_UTF16_LE

import pytest
import zstandard

import logkiln
from logkiln.storing import preparing

COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstandard.compress}
TEXT = b"".join(b"step %d took %d ms\n" % (number, number * 7919 % 1000) for number in range(2000))
TOKEN = "ghp_" + "Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4zAb7c"


class Store:
    """Names on a shared server must not clash, so a test's logs get a folder or a name that starts with `own`."""

    def __init__(self, cli, files_in, folder, server):
        self.own = uuid.uuid4().hex[:8]
        self._cli, self._files_in, self._out = cli, files_in, folder / "unpacked"
        self._put = ["push", "-s", server.address] if server else ["pack", "-o", "logs.kiln"]
        self._where = ["-s", server.address] if server else ["-a", "logs.kiln"]

    def put(self, *args, stdin=b""):
        return self._cli(*self._put, *args, stdin=stdin)

    def get(self, *args):
        return self._cli(*args, *self._where, "--name", f"{self.own}*")

    def logs(self):
        self.get("unpack", "-o", self._out)
        return {name[len(self.own) + 1 :]: log for name, log in self._files_in(self._out).items()}


@pytest.fixture(params=["pack", "push"])
def store(request, cli, files_in, tmp_path, monkeypatch):
    server = request.getfixturevalue("server") if request.param == "push" else None
    if server:
        monkeypatch.setenv("LOGKILN_TOKEN", server.token)
    return Store(cli, files_in, tmp_path, server)


@pytest.fixture
def folder(store, tmp_path):
    """Inside `in`."""
    return tmp_path / "in" / store.own


def test_a_folder_is_read_recursively_and_decompressed(store, folder, write):
    files = {f"deep/er/{suffix}.log.{suffix}": compress(TEXT) * 2 for suffix, compress in COMPRESSORS.items()}
    write(files | {".hidden": b"x", "nothing.gz": gzip.compress(b"")}, folder)
    result = store.put("in")
    assert (result.status, result.out, result.err.count("\n")) == (0, b"", 1)
    assert " 6 logs (" in result.err
    assert store.logs() == {f"deep/er/{end}.log": TEXT * 2 for end in COMPRESSORS} | {".hidden": b"x", "nothing": b""}


def test_a_suffix_may_be_in_upper_case(store, folder, write):
    write({f"{suffix}.LOG.{suffix.upper()}": compress(TEXT) for suffix, compress in COMPRESSORS.items()}, folder)
    assert store.put("in").status == 0
    assert store.logs() == {f"{suffix}.LOG": TEXT for suffix in COMPRESSORS}


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_damaged_inputs_are_each_reported_and_the_rest_stored(store, folder, write, suffix):
    whole = COMPRESSORS[suffix](TEXT)
    bad = {"cut": whole[: len(whole) // 2], "end": whole[:-1], "empty": b"", "plain": TEXT, "tail": whole + b"junk" * 9}
    write({f"{name}.{suffix}": data for name, data in bad.items()} | {"a.log": b"a\n", "z.log": b"z\n"}, folder)
    result = store.put("in")
    assert result.status == 2
    assert [result.err.count(f"/{name}.{suffix}: ") for name in bad] == [1] * 5
    assert result.err.endswith("; 5 failed\n")
    assert store.logs() == {"a.log": b"a\n", "z.log": b"z\n"}


def test_missing_files_and_unusable_names_do_not_stop_the_rest(store, folder, write):
    write({"good.log": b"a\n", "bell\x07\x1b[2J": b"b\n", "latin\udce9": b"c\n", f"{TOKEN}.log": b"d\n"}, folder)
    (folder / "dangling").symlink_to("nowhere")
    result = store.put("in", "missing.log")
    assert (result.status, result.err.endswith("; 5 failed\n")) == (2, True)
    assert "missing.log: No such file" in result.err
    assert not {"\x07", "\x1b"} & set(result.err)
    assert TOKEN not in result.err
    assert "latin\\xe9: a log name must be valid UTF-8; rename it" in result.err
    assert store.logs() == {"good.log": b"a\n"}


def test_names_come_back_as_they_were_spelt(store, folder, write, tmp_path):
    names = ["caf\u00e9/a b", "cafe\u0301/ a ", "-n", "-/--help", "a[1]*?.log", "a1.log", "back\\slash", "k=v", "%s"]
    write(logs := {name: name.encode() for name in names}, folder)
    (tmp_path / "in").rename(top := tmp_path / "-latin\udce9 [x]")
    assert store.put("--", top.name).status == 0
    assert store.logs() == logs
    assert store.get("cat", *(f"{store.own}/{name}" for name in names)).out == "".join(names).encode()


def test_loops_and_pipes_in_a_folder_are_skipped(store, folder, write):
    write({"real.log": b"a\n"}, folder)
    (folder / "alias.log").symlink_to("real.log")
    (folder / "loop").symlink_to(".")
    os.mkfifo(folder / "pipe")
    result = store.put("in")
    assert (result.status, result.err.count("skipped")) == (0, 2)
    assert store.logs() == {"alias.log": b"a\n", "real.log": b"a\n"}


def test_two_inputs_with_one_name_store_nothing(store, folder, write):
    write({"a.log": b"1\n", "a.log.gz": gzip.compress(b"2\n"), "b.log": b"3\n"}, folder)
    assert store.put("in").failed(2, "a.log ", "a.log.gz")
    assert store.logs() == {}


def test_standard_input_with_a_name_labels_and_a_time(store):
    options = ["--name", f"{store.own}/piped", "--label", "os=linux", "--label", "q=a=b", "--time", "2026-03-01T12:00"]
    assert store.put("-", *options, stdin=TEXT).status == 0
    (log,) = store.get("ls", "--json").objects
    assert (log["labels"], log["time"]) == ({"os": "linux", "q": "a=b"}, "2026-03-01T12:00:00Z")
    assert store.logs() == {"piped": TEXT}


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["-", "--name", "../up"], "relative path"),
        (["-", "--name", ""], "name"),
        ([".", "--name", "x"], "folder"),
        (["-", "-", "--name", "x"], "one input"),
        (["-", "--label", "a=1", "--label", "a=2"], "two values"),
        (["-", "--time", "99999999999999"], "not a time"),
        (["-", "--secret-env", "LOGKILN_NOT_SET"], "--secret-env"),
        (["-", "--secrets-file", "absent.txt"], "absent.txt"),
        (["-", "--secrets-file", "/dev/zero"], "at most"),
        (["absent.log"], "absent.log"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(store, tmp_path, args, cause):
    result = store.put(*args)
    assert result.failed(7 if cause == "at most" else 2, cause), result
    assert list(tmp_path.iterdir()) == []


def test_redaction_is_on_by_default_and_takes_known_secrets(store, folder, write, monkeypatch):
    log = f"using {TOKEN} in /home/demouser/x\nsaid plum-teapot-pie and quince-ladder-jam\n"
    secrets = b"quince-ladder-jam\r\n\r\n"
    write({"a.log": log.encode(), "w.log": BOM_UTF16_LE + log.encode("utf-16-le"), "known": secrets}, folder)
    monkeypatch.setenv("PIE", "plum-teapot-pie")
    assert store.put("in", "--secret-env", "PIE", "--secrets-file", folder / "known").status == 0
    logs = store.logs()
    assert logs.keys() == {"a.log", "w.log"}
    text = logs["a.log"].decode()
    assert logs["w.log"].decode("utf-16") == text
    assert [word for word in (TOKEN, "demouser", "plum", "quince", "said") if word in text] == ["said"]
    assert {log["profile"] for log in store.get("ls", "--json").objects} == {"standard"}


def test_a_name_that_holds_a_known_secret_is_refused(store, folder, write, monkeypatch):
    write({"plum-teapot-pie.log": b"a\n", "good.log": b"b\n"}, folder)
    monkeypatch.setenv("PIE", "plum-teapot-pie")
    result = store.put("in", "--secret-env", "PIE")
    assert (result.status, "secret" in result.err, "plum" in result.err) == (2, True, False)
    assert store.logs() == {"good.log": b"b\n"}


def test_a_line_longer_than_a_message(store, folder, write):
    line = b"start " + bytes(random.Random(1).choices(b"ab ", k=50_000)) * 100
    write({"long.log": b"before\n" + line + b"\nafter\n"}, folder)
    assert store.put("in").status == 0
    assert store.get("grep", "-A1", "^start").out == b"%s:2:%s\n%s-3-after\n" % (
        name := f"{store.own}/long.log".encode(),
        line,
        name,
    )
    assert [each["text"] for each in store.get("cat", "--json").objects] == ["before", line.decode(), "after"]


def test_pushing_again(cli, server, monkeypatch):
    monkeypatch.setenv("LOGKILN_SERVER", server.address)
    monkeypatch.setenv("LOGKILN_TOKEN", server.token)
    push = ["push", "-", "--name", "client/again.log"]
    assert cli(*push, stdin=b"one\n") == (0, b"", f"Pushed 1 log (4 B) to {server.address}\n")
    assert cli(*push, stdin=b"one\n") == (0, b"", f"Pushed 0 logs (0 B) to {server.address}; 1 unchanged\n")
    assert cli(*push, stdin=b"two\n").failed(4, "client/again.log")
    assert cli(*push, "--replace", "--redact", "none", stdin=b"two\n").failed(9, "standard")
    assert cli("cat", "client/again.log").out == b"one\n"
    assert cli(*push, "--replace", stdin=b"two\n").status == 0
    assert cli("cat", "client/again.log").out == b"two\n"


def test_the_local_server_needs_no_settings_and_any_other_a_token(cli, server, monkeypatch):
    assert cli("ls", "-s", server.address).failed(8, "LOGKILN_TOKEN")
    monkeypatch.setenv("LOGKILN_DATA", str(server.data))
    assert cli("ls", "--name", "nothing") == (0, b"", "")


@pytest.mark.parametrize("profile", ["standard", "none"])
def test_processes_pack_what_one_would(tmp_path, write, monkeypatch, profile):
    logs = {f"{n:02}.log": b"cd /home/qtester%d\npassword=Plum-Teapot-%d\n" % (n, n) * 50 for n in range(20)}
    write(logs | {"05x.gz": gzip.compress(b"cut short" * 999)[:-9], "empty": b""}, tmp_path / "in")
    monkeypatch.setattr(preparing, "_TURN_WEIGHT", 50_000)
    monkeypatch.setattr(preparing, "_MANY_FILES", 10)
    results = []
    for worth in (0, 1 << 40):
        monkeypatch.setattr(preparing, "_WORTH_PROCESSES", worth)
        errors, output = [], io.BytesIO()
        summary = logkiln.pack(
            tmp_path / "in", output, redact=logkiln.Redaction(profile, key=b"k" * 32), on_error=errors.append
        )
        results.append((summary, output.getvalue(), list(map(str, errors))))
    assert results[0] == results[1]
    assert (summary.logs, len(errors)) == (21, 1)
