"""The store's size after `compact`, for logs that arrived one at a time and interleaved, against `pack`."""

import random

import logkiln
from benchmarks.corpus import Corpus, size_of
from benchmarks.measure import run, timed
from benchmarks.report import at_most, table, targets
from scripts.local_server import local_server


def section(corpus: Corpus) -> None:
    rows, ratios = [], []
    catalog_bytes = empty_bytes = count = 0
    for logs in dict.fromkeys([*corpus.ratio_sets, corpus.main]):
        with corpus.workspace() as work:
            run("logkiln pack {} --redact none --level best -o {}", logs.folder, packed := work / "best.kiln")
            data = work / "data"
            with local_server(data, "--redact", "none", quiet=True), logkiln.connect() as client:
                client.compact()
                empty_bytes += size_of(data)
                for file in random.Random(1).sample(logs.files, len(logs.files)):
                    name = file.relative_to(logs.folder)
                    client.push(file, name=name.as_posix(), labels={"project": name.parts[0], "status": "passed"})
                arrived = size_of(data / "segments")
                seconds = timed(client.compact)
                compacted = size_of(data / "segments")
                catalog_bytes += size_of(data) - compacted
            count += len(logs.files)
            ratios.append(compacted / size_of(packed))
            sizes = (f"{size:,}" for size in (arrived, compacted, size_of(packed)))
            rows.append([str(logs), *sizes, f"{ratios[-1]:.3f}x", f"{seconds:.1f}"])
    table(["Logs", "Bytes before", "Compacted", "pack --level best", "Against pack", "Seconds"], rows)
    targets(
        at_most("Compacted against pack, worst set", max(ratios), 1.1),
        at_most("Catalog and ledgers, for each log with two labels", (catalog_bytes - empty_bytes) / count, 600, " B"),
    )
