"""Writing an archive from files, with no server."""

from collections.abc import Iterable, Mapping

from logkiln.outputs import Output, StrPath, new_file
from logkiln.redaction import Redaction
from logkiln.storing.inputs import Inputs, Paths, telling
from logkiln.storing.labelling import Labelling
from logkiln.values import OnError, OnProgress, Summary, stop
from logkiln_core.errors import KilnError
from logkiln_core.profiles import Level, Profile
from logkiln_core.times import When


def pack(
    paths: Paths,
    output: Output,
    *,
    redact: Redaction | Profile | str = Profile.STANDARD,
    level: Level | str = Level.DEFAULT,
    name: str | None = None,
    labels: Mapping[str, str] | None = None,
    time: When | None = None,
    manifest: StrPath | None = None,
    label_pattern: str | None = None,
    force: bool = False,
    exclude: Iterable[StrPath] = (),
    on_error: OnError = stop,
    on_progress: OnProgress | None = None,
) -> Summary:
    """Redact files, folders or a binary stream into a new archive. None is written if every input fails."""
    from logkiln.storing.preparing import Preparer

    redaction = Redaction.of(redact)
    inputs = Inputs(redaction, telling(on_error), on_progress)
    with Labelling(labels, time, manifest, label_pattern) as labelling:
        sources = list(inputs.find(paths, name, labelling, [output, *exclude]))
    logs = size = 0
    with new_file(output, force) as file, Preparer(sources, redaction.redactor) as preparer:
        from logkiln_core.archive.file import ArchiveWriter  # loads Numba, while the first logs are being redacted

        with ArchiveWriter(file.write, Level(level)) as archive:
            for source in sources:
                try:
                    log, text = preparer.prepare(source)
                    archive.add(log, inputs.tracked(source, text))
                except KilnError as error:
                    inputs.report(source.place, error)
                else:
                    logs, size = logs + 1, size + source.bytes_read
        if inputs.failures and not logs:
            file.discard()
    return Summary(logs, size, file.size)
