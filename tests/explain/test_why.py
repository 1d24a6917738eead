import json
import os
import subprocess
import sys
from contextlib import closing

import pytest

import logkiln
from kilns import archive_of
from logkiln.reading.explanations import Why
from logkiln_core import query
from logkiln_core.archive.file import Archive
from logkiln_core.errors import NotFoundError
from logkiln_proto.v1 import logkiln_pb2 as pb

CHATTER = "".join(f"compiling src/unit{n}.c\n" for n in range(200))
CAUSE = "src/sail.c:12:3: error: unknown type name 'mast_t'"


def build(middle, status=1):
    cleanup = "$ ./cleanup\n" + "could not remove cache entry\n" * 40 + 'The command "./cleanup" exited with 0.\n'
    return (
        f'$ ./setup\nerror: no mirror, using the default\n{CHATTER}The command "./setup" exited with 0.\n'
        f'$ make\n{CHATTER}{middle}\n{CHATTER}The command "make" exited with {status}.\n'
        f"{cleanup}Done. Your build exited with {status}.\n"
    )


def ask(source, name, **request):
    (answer,) = query.run("Why", source, pb.WhyRequest(name=name, **request))
    return Why.of(answer)


@pytest.fixture
def why(tmp_path):
    def explain(logs, name="a", **request):
        with closing(archive_of(tmp_path, {name: text.encode() for name, text in logs.items()})) as source:
            return ask(source, name, **request)

    return explain


def texts(found):
    return [line.text.decode() for line in found.lines]


@pytest.mark.parametrize(
    "cause",
    [
        CAUSE,
        "E   AssertionError: assert 2 == 3",
        "--- FAIL: TestSail (0.00s)",
        "thread 'main' panicked at src/main.rs:2:5",
        "Sail.cs(4,9): error CS0103: The name 'mast' does not exist",
        "  1) Sail hoists in light wind:",
        "No matching distribution found for kite",
        "\x1b[31mfatal:\x1b[m repository not found",
    ],
)
def test_a_lone_log_shows_its_cause_and_the_command(why, cause):
    log = build(cause)
    found = why({"a": log})
    assert {cause, 'The command "make" exited with 1.'} <= set(texts(found))
    assert texts(found) == [log.split("\n")[line.line - 1] for line in found.lines]
    assert texts(why({"a": log}, limit=1)) == [cause]
    assert (found.related, found.same_failure) == (0, [])


def test_the_first_error_of_a_cascade_is_kept_within_30_lines(why):
    cascade = "".join(f"\nsrc/rig{n}.c:{n}:1: error: 'mast{n}' undeclared" for n in range(300))
    found = why({"a": build(CAUSE + cascade)}, limit=1000)
    assert CAUSE in texts(found)
    assert len(found.lines) <= 30
    assert found.lines == sorted(found.lines)


def test_errors_that_passing_builds_have_too_are_routine(why):
    routine = "error: cannot open the optional plugin"
    logs = {"a": build(f"{routine}\nthe mast is missing")}
    assert texts(why(logs, limit=1)) == [routine]
    assert texts(why(logs | {"b": build(routine, 0)}, limit=1)) == ["the mast is missing"]


def test_builds_that_failed_the_same_way_are_named(why):
    logs = {
        "a": build(CAUSE),
        "same": build(CAUSE.replace("12", "14")),
        "other-file": build(CAUSE.replace("sail", "hull")),
        "other-error": build("fatal: repository not found"),
        "passed": build("all is well", 0),
    }
    found = why(logs)
    assert (found.related, found.same_failure) == (4, ["same"])
    assert why(logs, filters=pb.Filters(name="other*"))[1:] == (2, [])
    assert why(logs | {"passed-too": logs["passed"]}, "passed").same_failure == []


@pytest.mark.parametrize(("log", "shown"), [("", []), ("\n\n", []), ("half\rall done\r\n", ["all done"])])
def test_logs_with_little_to_say(why, log, shown):
    assert texts(why({"a": log, "b": "", "c": log})) == shown


def test_a_missing_log_is_named(why):
    with pytest.raises(NotFoundError, match="absent"):
        why({"a": ""}, "absent")


def test_neighbours_are_found_without_listing_everything(tmp_path):
    class Counting(Archive):
        listed = 0

        def logs(self, filters, after=""):
            for log in super().logs(filters, after):
                self.listed += 1
                yield log

    logs = {f"{project}/{n:04}.log": b"all done\n" for project in "abc" for n in range(4000)}
    logs |= dict.fromkeys(["b/3016.log", "b/3017.log"], f"{CAUSE}\n".encode())
    archive_of(tmp_path, logs).close()
    with closing(Counting(tmp_path / "logs.kiln")) as source:
        assert ask(source, "b/3017.log")[1:] == (50, ["b/3016.log"])
        assert source.listed < 1500


def test_the_commands_on_a_server_where_labels_relate_logs(server, tmp_path):
    def push(name, logs, **labels):
        (folder := tmp_path / name).mkdir()
        for log, text in logs.items():
            (folder / f"explain-{log}").write_text(text)
        with logkiln.connect(server.address, token=server.token) as remote:
            remote.push([folder], labels=labels)

    def run(*args):
        command = [sys.executable, "-m", "logkiln", *args, "-s", server.address]
        return subprocess.run(command, env=os.environ | {"LOGKILN_TOKEN": server.token}, capture_output=True, text=True)

    bad = f"kite 1.1\n{CAUSE}\n"
    push("crowd", {f"m{n}": "all done\n" for n in range(250)})
    push("job", {"m7x": bad, "zebra": bad, "good": "kite 1.0\n"}, job="explain")

    why = run("why", "explain-m7x")
    assert (why.returncode, why.stdout) == (0, f"1:kite 1.1\n2:{CAUSE}\n")
    assert why.stderr.split()[-1] == "explain-zebra"
    diff = run("diff", "explain-good", "explain-m7x")
    assert (diff.returncode, diff.stdout) == (1, f"+ 2:{CAUSE}\n~ 1:kite 1.1  [1.0 -> 1.1]\n")
    last = json.loads(run("diff", "explain-good", "explain-m7x", "--json").stdout.splitlines()[-1])
    assert (last["good"], last["values"]) == ({"line": 1, "text": "kite 1.0"}, [{"good": "1.0", "bad": "1.1"}])
    assert run("diff", "explain-zebra", "explain-m7x").returncode == 0
