"""Builds archives in memory and makes up logs, for tests of the core."""

import random

from logkiln_core import query
from logkiln_core.archive.file import Archive, ArchiveWriter
from logkiln_core.encoding import to_text
from logkiln_core.profiles import Level
from logkiln_proto.v1 import logkiln_pb2 as pb


def packed(logs, level=Level.FAST, chunk=1 << 20):
    out = bytearray()
    with ArchiveWriter(out.extend, level) as writer:
        for name, data in logs.items():
            encoding, text = to_text(data[at : at + chunk] for at in range(0, len(data), chunk))
            writer.add(pb.Log(name=name, encoding=encoding), text)
    return bytes(out)


def archive_of(folder, logs, **options):
    path = folder / "logs.kiln"
    path.write_bytes(packed(logs, **options))
    return Archive(path)


def read(source, **request):
    logs = {}
    for response in query.run("Cat", source, pb.CatRequest(**request)):
        if response.HasField("log"):
            chunks = logs[response.log.name] = []
        chunks.append(response.data)
    return {name: b"".join(chunks) for name, chunks in logs.items()}


WORDS = ["error", "Error", "warning", "copying", "Tests", "run", "failed", "ok", "kB", "ms", "s", "T", "Z", "_", "v"]
WORDS += ["é", "\N{KELVIN SIGN}", "\N{LATIN SMALL LETTER LONG S}", "build/lib", "a3f9c"]
MARKS = [" "] * 8 + [
    "",
    "",
    "  ",
    "     ",
    ".",
    ",",
    ":",
    "-",
    "/",
    "[",
    "]",
    "#",
    "%",
    "\r",
    "\x1b[31m",
    "\x1b[1;",
    "\0",
]


def made_up_value(rng):
    digits = rng.randrange(10 ** rng.choice([1, 1, 2, 3, 7, 18, 19, 40]))
    return rng.choice(
        [
            f"{digits}",
            f"{digits:04}",
            f"{digits:6}",
            f"{digits:,}",
            f"-{digits}.{rng.randrange(100):02}",
            f"{digits}.{rng.randrange(3)}.{rng.randrange(12)}",
            f"{rng.randrange(30):02}:{rng.randrange(70):02}:{rng.randrange(70):02}",
            f"{rng.randrange(30)}:{rng.randrange(60):02}:{rng.randrange(60):02}.{digits}",
            f"{digits} kB",
            f"{rng.getrandbits(rng.choice([28, 52, 160])):x}",
            f"{rng.getrandbits(64):X}",
            "{:08x}-{:04x}-{:04x}-{:04x}-{:012x}".format(*map(rng.getrandbits, [32, 16, 16, 16, 48])),
        ]
    )


def made_up_log(seed, lines=300):
    """Lines from a few templates, with the values and punctuation that a codec could trip over."""
    rng = random.Random(seed)
    leads = [
        "",
        "",
        "2027-01-04T12:{0:02}:{1:02}.{2:07}Z ",
        "[{1:5}s] ",
        "#7 {0}.{1} ",
        "{0}:00:{1:02}",
        "[{0:3}.{1:02}",
    ]
    templates = [
        [rng.choice(leads)]
        + [rng.choice([None, made_up_value(rng), *rng.sample(WORDS, 2), *rng.sample(MARKS, 4)]) for _ in range(length)]
        for length in rng.choices(range(16), k=25)
    ]
    out = []
    for _ in range(lines):
        lead, *parts = rng.choice(templates)
        line = lead.format(rng.randrange(60), rng.randrange(60), rng.randrange(10**7))
        line += "".join(made_up_value(rng) if part is None else part for part in parts)
        out.append(line.encode() + rng.choice([b"\n"] * 20 + [b"\r\n", b"\xff\n", b"\xf9\x80x\n", b""]))
    return b"".join(out)
