"""A server with a real Dask cluster on loopback must answer as one without it does."""

import gc
import gzip
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest
from distributed import Client, Event

import logkiln
from farms import all_that_is_in, build, contents, eventually, push, segments
from logkiln_core.limits import SEGMENT_LINES
from logkiln_server.bulk import task
from logkiln_server.config import Config
from scripts.local_cluster import LocalCluster
from server.certificates import issue

SECRET = "ghp_" + "k3Jd8sLq0Zx7Vb2Nm5Tr9Wy4Hc6Fg1Pa3Ue8"
LEAK = b"marzipan-lighthouse"


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """Two workers. A test that ends one starts another."""
    with LocalCluster(tmp_path_factory.mktemp("dask")) as cluster:
        cluster.start_scheduler()
        cluster.start_worker(), cluster.start_worker()
        with Client(cluster.address, set_as_default=False) as cluster.client:
            cluster.client.wait_for_workers(2)
            yield cluster


@pytest.fixture(scope="module")
def backlog(tmp_path_factory):
    """Each file is enough for its batch to be handed over. Half of the files are compressed."""
    folder = tmp_path_factory.mktemp("backlog")
    for project in ("alpha", "beta", "gamma"):
        (folder / project).mkdir()
        for number in range(2):
            text = build(project, number, 29_000) + f"error {number}: token {SECRET} for /home/wendel/src\n".encode()
            path = folder / project / f"{project}-{number}.log{'.gz' * (number % 2)}"
            path.write_bytes(gzip.compress(text, 1) if number % 2 else text)
            os.utime(path, (1_700_000_000 + number,) * 2)
    return folder


@pytest.fixture(scope="module")
def start(start_shared_server, backlog, tmp_path_factory):
    config = tmp_path_factory.mktemp("config") / "logkiln.toml"
    config.write_text(f'backlog = "{backlog}"\nmetrics = "127.0.0.1:0"\n[upkeep]\ncompact = false\n')

    def start(*options, **more):
        server = start_shared_server("--config", config, *options, **more)
        server.client = logkiln.connect(server.address, server.token)
        return server

    return start


@pytest.fixture(scope="module")
def shared(start, dask):
    return start("--scheduler", dask.address)


@pytest.fixture
def farm(shared):
    """The server with the cluster, empty."""
    eventually(lambda: metric(shared, "threads") == 2)
    shared.client.rm(all=True)
    return shared


@pytest.fixture(scope="module")
def plain(start, backlog):
    """What a server without a cluster makes of the backlog. Its pseudonyms differ, since its key does."""
    server = start()
    fill(server, backlog)
    return SimpleNamespace(client=server.client, contents=anonymous(contents(server.client)))


def anonymous(texts):
    return {name: re.sub(rb"/home/\[[^]]*\]", b"/home/USER", text) for name, text in texts.items()}


def fill(server, backlog, **options):
    """At least one segment for each project."""
    for folder in sorted(backlog.iterdir()):
        server.client.push(folder, label_pattern="^(?P<project>[a-z]+)-", **options)


def metric(server, name, **labels):
    with closing(HTTPConnection(re.search(r"metrics on http://(\S+)/metrics", server.output())[1])) as connection:
        connection.request("GET", "/metrics")
        text = connection.getresponse().read().decode()
    pairs = ",".join(f'{key}="{value}"' for key, value in labels.items())
    found = re.search(rf"^logkiln_cluster_{name}{re.escape(f'{{{pairs}}}' if pairs else '')} (\S+)", text, re.M)
    return float(found[1]) if found else 0


@contextmanager
def on_the_cluster(server, kind, tasks=1):
    """At least so many tasks of this kind must succeed meanwhile, and none may fail."""
    done, failed = (metric(server, "tasks_total", kind=kind, outcome=outcome) for outcome in ("done", "failed"))
    yield
    assert metric(server, "tasks_total", kind=kind, outcome="failed") == failed, server.output()
    assert metric(server, "tasks_total", kind=kind, outcome="done") >= done + tasks


def known_tasks(dask):
    return dask.client.run_on_scheduler(
        lambda dask_scheduler: [key for key in dask_scheduler.tasks if key.startswith("logkiln-")]
    )


def described(client):
    return [(log.name, log.time, log.size, log.labels) for log in client.ls()]


@pytest.mark.parametrize("by_path", [False, True])
def test_an_import_is_what_a_plain_push_stores(farm, plain, backlog, by_path):
    with on_the_cluster(farm, "pack", 3):
        fill(farm, backlog, by_path=by_path)
    assert anonymous(contents(farm.client)) == plain.contents
    assert described(farm.client) == described(plain.client)
    assert farm.client.pseudonym("wendel")[0].encode() in farm.client.cat("beta-1.log")
    assert SECRET.encode() not in all_that_is_in(farm.data)
    assert farm.client.verify_against(backlog / "beta").holds
    again = farm.client.push(list(backlog.iterdir()), by_path=not by_path)
    assert (again.logs, again.unchanged) == (0, 6)


def test_searches_agree(farm, plain, backlog):
    fill(farm, backlog)
    (group,) = farm.client.templates("error")
    for pattern, options in [
        ("error [01]", {}),
        ("error", {"before_context": 2, "after_context": 1}),
        ("TOOK 3", {"ignore_case": True, "max_count": 5, "after_context": 3}),
        ("compiling", {"name": "*-0.log"}),
        ("took [0-7]", {"invert_match": True, "name": "*-1.log"}),
        ("absent", {}),
    ]:
        with on_the_cluster(farm, "search", 3):
            hits = list(farm.client.grep(pattern, **options))
        expected = list(plain.client.grep(pattern, **options))
        assert [(*hit[:2], hit.text.partition(b"/home")[0], hit[3]) for hit in hits] == [
            (*hit[:2], hit.text.partition(b"/home")[0], hit[3]) for hit in expected
        ]
        assert bool(hits) == (pattern != "absent")
    with on_the_cluster(farm, "search", 6):
        assert list(farm.client.count("took 4")) == list(plain.client.count("took 4"))
        assert [hit.line for hit in farm.client.grep(template=group.id)] == [29_001] * 6


def test_compaction(farm, backlog):
    fill(farm, backlog)
    for name in ("a-long", "z-long"):  # too many lines for one segment
        push(farm.client, name, b"\n" * (SEGMENT_LINES * 6 // 10))
    before = contents(farm.client)
    with on_the_cluster(farm, "rewrite", 2):
        assert farm.client.compact().logs == 8
    assert contents(farm.client) == before
    eventually(lambda: len(segments(farm.data)) == 2)


def test_a_purge_leaves_nothing_and_tells_the_cluster_nothing(farm, dask):
    def keeps_the_pattern():
        import re2

        return LEAK in repr(gc.get_referents(re2._Regexp._make.__func__)).encode()

    for name in ("one", "two"):
        push(farm.client, name, b"the word is " + LEAK + b"\n")
    with on_the_cluster(farm, "search", 2):
        assert len(list(farm.client.grep(LEAK.decode()))) == 2
    rewrites = metric(farm, "tasks_total", kind="rewrite", outcome="done")
    assert not farm.client.purge(LEAK).remaining
    assert metric(farm, "tasks_total", kind="rewrite", outcome="done") == rewrites
    assert not list(farm.client.grep(LEAK.decode()))
    eventually(lambda: not known_tasks(dask))
    assert not any(dask.client.run(keeps_the_pattern).values())


def test_cancelling_a_search_cancels_its_tasks(farm, dask):
    for name in ("one", "two", "three"):
        push(farm.client, name, b"a line\n")
    gate = Event("gate", dask.client)
    blockers = [dask.client.submit(gate.wait, workers=[worker], pure=False) for worker in dask.client.nthreads()]
    eventually(lambda: set(dask.client.run(lambda dask_worker: dask_worker.state.executing_count).values()) == {1})
    command = [sys.executable, "-m", "logkiln", "grep", "line", "-s", farm.address]
    try:
        with subprocess.Popen(command, env=os.environ | {"LOGKILN_TOKEN": farm.token}) as search:
            try:
                eventually(lambda: len(known_tasks(dask)) == 3)
            finally:
                search.kill()
        eventually(lambda: not known_tasks(dask))
    finally:
        gate.set()
        dask.client.gather(blockers)


def test_dask_is_shown_neither_text_nor_keys(farm, dask, backlog):
    """Not even if a task fails because a worker lacks logkiln."""

    def hide(hidden):
        if hidden:
            sys.modules["logkiln_server.bulk.task"] = sys.modules["logkiln_server.bulk"] = None
        else:
            del sys.modules["logkiln_server.bulk.task"], sys.modules["logkiln_server.bulk"]

    dask.client.run(hide, True)
    try:
        text = f"token {SECRET} {LEAK.decode()}\n".encode() + build("hidden", 0, 40_000)
        assert push(farm.client, "hidden", text).logs == 1
    finally:
        dask.client.run(hide, False)
    assert "a worker cannot import logkiln_server" in farm.output()
    assert "Compute Failed" in dask.output()
    assert "\\x" not in dask.output()  # no pickle is quoted
    for word in (SECRET, LEAK.decode(), "wendel"):
        assert word not in dask.output() + farm.output()


def test_results_are_encrypted_and_errors_quote_nothing():
    key, call = task.wrap(bytes, LEAK)
    assert LEAK not in (sealed := task.perform(task.RELEASE, call))
    assert task.unwrap(key, sealed) == LEAK
    key, call = task.wrap(int, LEAK)
    with pytest.raises(logkiln.KilnError, match=r"^internal error in the server \(ValueError\)"):
        task.unwrap(key, task.perform(task.RELEASE, call))
    with pytest.raises(logkiln.KilnError, match="a worker has logkiln"):
        task.unwrap(key, task.perform("0.0", call))


def test_what_a_worker_writes_elsewhere_is_not_taken_for_stored(farm, dask, plain, backlog, tmp_path):
    def divert(folder):
        from logkiln_server.store.blobs import FolderBlobs

        if folder:
            FolderBlobs.__setstate__ = lambda self, _: vars(self).update(folder=folder)
        else:
            del FolderBlobs.__setstate__

    dask.client.run(divert, tmp_path)
    try:
        fill(farm, backlog, by_path=True)
        assert len(list(farm.client.grep("error"))) == 6
        assert farm.client.compact().damaged == 0
    finally:
        dask.client.run(divert, None)
    assert list(tmp_path.glob("*.kiln"))
    assert anonymous(contents(farm.client)) == plain.contents
    assert "do they share their storage?" in farm.output()


def test_a_killed_worker_changes_no_result(farm, dask, plain, backlog, tmp_path):
    def die_after_the_first_write():
        from logkiln_server.store.blobs import FolderBlobs

        def put(self, data, put=FolderBlobs.put):
            key = put(self, data)
            if not (tmp_path / "orphan").exists():
                (tmp_path / "orphan").write_text(key)
                os.kill(os.getpid(), 9)
            return key

        FolderBlobs.put = put

    dask.client.run(die_after_the_first_write)
    with on_the_cluster(farm, "pack", 3):
        fill(farm, backlog, by_path=True)
    dask.start_worker()
    assert anonymous(contents(farm.client)) == plain.contents
    orphan = (tmp_path / "orphan").read_text()
    assert [path.stem for path in farm.data.glob("segments/*.pending")] == [orphan]


def test_the_server_works_while_the_scheduler_is_away(start, plain, backlog, tmp_path):
    with LocalCluster(tmp_path) as dask:
        dask.start_scheduler()
        dask.kill()
        server = start("--scheduler", dask.address)
        eventually(lambda: "its scheduler cannot be reached" in server.output())
        fill(server, backlog, by_path=True)

        scheduler, worker = dask.start_scheduler(), dask.start_worker()
        eventually(lambda: metric(server, "threads") == 1)
        worker.send_signal(signal.SIGSTOP)
        with ThreadPoolExecutor(1) as thread, Client(dask.address, set_as_default=False) as dask.client:
            hits = thread.submit(list, server.client.grep("error"))
            eventually(lambda: known_tasks(dask))
            dask.client.close()
            scheduler.kill()
            assert len(hits.result(90)) == 6
    assert anonymous(contents(server.client)) == plain.contents
    server.stop()
    assert server.process.returncode == 0


def test_with_tls_s3_and_postgresql(start, place, plain, backlog, tmp_path, monkeypatch):
    pair = issue(tmp_path, "dask.test")
    files = {"CA_FILE": pair.cert}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        files |= {f"{role}__CERT": pair.cert, f"{role}__KEY": pair.key}
    for name, path in files.items():
        monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{name}", str(path))
    with LocalCluster(tmp_path, "tls") as dask:
        dask.start_scheduler(), dask.start_worker()
        server = start("--scheduler", dask.address, *place.options)
        assert dask.address.startswith("tls://")
        eventually(lambda: metric(server, "threads") == 1)
        with on_the_cluster(server, "pack"):
            fill(server, backlog, by_path=True)
        with on_the_cluster(server, "search", 3):
            assert len(list(server.client.grep("error"))) == 6
        with on_the_cluster(server, "rewrite"):
            assert server.client.compact().logs == 6
        assert anonymous(contents(server.client)) == plain.contents
        server.stop()


def test_an_unencrypted_scheduler_beyond_loopback_is_refused():
    with pytest.raises(ValueError, match="give a tls:// address, or --allow-insecure"):
        Config(scheduler="tcp://dask.example.com:8786")
    with pytest.raises(ValueError, match="write it as tls://HOST:PORT"):
        Config(scheduler="ws://127.0.0.1:8786")


def test_dask_is_optional(tmp_path):
    script = "import sys; sys.modules.update(dask=None, distributed=None); from logkiln_server.main import main; main()"
    command = [sys.executable, "-c", script, "--data", tmp_path, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        line = server.stdout.readline()
        server.terminate()
    assert b"listening on" in line
    refused = subprocess.run([*command, "--scheduler", "127.0.0.1:1"], capture_output=True, text=True, timeout=60)
    assert refused.returncode == 2
    assert re.search(r"pip install .*/.*\[dask\]", refused.stderr)
