"""Compiles or loads every kernel ahead of its first real use."""

from pathlib import Path
from tempfile import TemporaryDirectory

from logkiln_core import query
from logkiln_core.archive.file import Archive, ArchiveWriter
from logkiln_core.profiles import Level
from logkiln_proto.v1 import logkiln_pb2 as pb


def warm_up() -> None:
    """Run a query of each kind over a made-up archive."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "warm.kiln")
        with path.open("wb") as file, ArchiveWriter(file.write, Level.FAST) as writer:
            for name in ("good", "bad"):
                writer.add(pb.Log(name=name), [f"12:00:00 {name} error {n} ms\n".encode() for n in range(3000)])
        archive = Archive(path)
        (templates,) = query.run("Templates", archive, pb.TemplatesRequest())
        for method, request in {
            "Cat": pb.CatRequest(as_records=True, tail=1),
            "Grep": pb.GrepRequest(patterns=["error"], before_context=1, limit=1),
            "Params": pb.ParamsRequest(template=templates.groups[0].id, limit=1),
            "Diff": pb.DiffRequest(good="good", bad="bad"),
            "Why": pb.WhyRequest(name="bad"),
        }.items():
            list(query.run(method, archive, request))
        archive.close()
