import math
import threading
from concurrent.futures import ThreadPoolExecutor

import logkiln
from farms import build, contents, eventually, names, push, segments, stored_size
from logkiln_core.archive import file as archive
from logkiln_server.upkeep import plan

BUILDS = {f"{project}/{number}.log": build(project, number) for number in range(8) for project in ("b", "c", "a")}


def test_compact_matches_pack_while_reads_and_uploads_go_on(client, data, tmp_path):
    for name, text in BUILDS.items():
        push(client, name, text)
    done = threading.Event()

    def read():
        reads = 0
        while not (reads and done.wait(0.1)):  # a pause, as compaction gets only the time that is left
            assert contents(client) == BUILDS
            assert sum(count for _, count in client.count("compiling")) == 300 * len(BUILDS)
            reads += 1
        return reads

    with ThreadPoolExecutor() as threads:
        reading = threads.submit(read)
        try:
            result = client.compact()
        finally:
            done.set()
    assert reading.result()
    eventually(lambda: len(segments(data)) == 1)
    client.unpack(tmp_path / "logs")
    logkiln.pack(tmp_path / "logs", tmp_path / "best.kiln", redact="none", level="best")
    assert result.size_after == stored_size(data) < 1.1 * (tmp_path / "best.kiln").stat().st_size
    assert client.compact().logs == 0

    push(client, "d.log", b"one more\n")
    assert client.compact().logs == 1


def test_a_damaged_segment_is_named_and_does_not_stop_the_rest(client, data):
    for name in "abcd":
        push(client, name, build(name, 0))
    first, second, *_ = segments(data)
    second.write_bytes(first.read_bytes())  # sound, but not the one that belongs there
    assert client.compact().damaged == 1
    assert list(client.verify().damaged) == ["b"]
    assert client.cat("d") == build("d", 0)


def test_the_background_groups_by_label_and_applies_retention(start_server, tmp_path):
    (config := tmp_path / "server.toml").write_text(
        '[upkeep]\ngroup_by = "project"\ncompact_after = "0s"\nidle_after = "2s"\nexpire_every = "1s"\n'
        '[[upkeep.retention]]\nlabels = {project = "gone"}\nolder_than = "1s"\n'
    )
    server = start_server("--config", config, "--redact", "none")
    with logkiln.connect(server.address, server.token) as client:
        for number, project in enumerate(["y", "x", "gone", "y", "x"]):
            push(client, str(number), build(project, number), labels={"project": project})
        eventually(lambda: "2" not in names(client))

    def stored_order():
        found = segments(server.data)
        entries = archive.read_segments(found[0].read_bytes(), "")[0].index.entries if len(found) == 1 else []
        return [entry.log.name for entry in entries]

    eventually(lambda: stored_order() == ["1", "4", "0", "3"])


def test_a_byte_is_rewritten_a_few_times_however_many_logs_arrive():
    runs, rewritten, count, size = {}, 0, 5000, 400_000
    for number in range(count):
        runs[number] = plan.Run([number], size // 50, size, False)
        while due := plan.crowded_tier(list(runs.values())):
            weight = sum(runs.pop(segment).weight for segment in due)
            runs[due[0]] = plan.Run(due[:1], weight // 50, weight, False)
            rewritten += weight
            assert weight <= plan.RUN_BYTES
    assert rewritten / (count * size) <= math.log(count, plan.FAN_IN) + 1
    assert len(runs) < 4 * plan.FAN_IN
