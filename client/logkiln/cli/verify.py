"""The verify command."""

from pathlib import Path
from typing import Annotated

from logkiln.cli.display import counted, progress_bar, size, write_table
from logkiln.cli.options import Json, KnownSecrets, Names, Selection, value
from logkiln.cli.terminal import complain, write_json, write_line
from logkiln.storing.verifying import Fault, Problem, Proof
from logkiln_core.errors import DamagedError, ExistsError, InvalidError, KilnError, NotFoundError

# The gravest first.
_ERRORS: dict[Fault, type[KilnError]] = {
    "damaged": DamagedError,
    "different": ExistsError,
    "missing": NotFoundError,
    "unreadable": InvalidError,
}


def verify(
    selection: Selection,
    known: KnownSecrets,
    names: Names = None,
    against: Annotated[
        Path | None, value("--against", metavar="DIR", help="Prove that every file in this folder is stored.")
    ] = None,
    json: Json = False,
) -> int:
    """Decode logs and compare them with their checksums.

    \b
    Examples:
      logkiln verify -a logs.kiln
      logkiln verify --since 1d
      logkiln verify --against backlog/
    """
    if against:
        if names:
            raise InvalidError("--against checks every file of a folder, so it takes no names")
        return _verify_against(selection, against, known, json)
    with selection.open() as reader, progress_bar("Verifying") as advance:
        found = reader.verify(on_progress=advance, **selection.filters(names))
    for name, reason in found.damaged.items():
        complain(f"{name}: {reason}")
    if json:
        write_json(found._asdict())
    else:
        verdict = f"; {len(found.damaged):,} damaged" if found.damaged else ", no damage"
        write_line(f"Verified {counted(found.logs, 'log')} ({size(found.size)}){verdict}")
    return DamagedError.exit_code if found.damaged else 0


def _verify_against(selection: Selection, folder: Path, known: KnownSecrets, json: bool) -> int:
    """Name each original that is not safely stored, sum up, and return the exit status."""
    if selection.label or selection.since or selection.until:
        raise InvalidError("--against checks files, so of the filters only --name applies")

    def tell(problem: Problem) -> None:
        if json:
            write_json(problem._asdict())
        else:
            complain(f"{problem.name}: {problem.fault}: {problem.reason}")

    with selection.open() as reader, progress_bar("Verifying") as advance:
        proof = reader.verify_against(
            folder,
            name=selection.name,
            secrets=known.values(),
            exclude=[*known.files(), *filter(None, [selection.archive])],
            on_problem=tell,
            on_progress=advance,
        )
    if json:
        write_json({"holds": proof.holds} | {key: value for key, value in vars(proof).items() if key != "problems"})
    else:
        _sum_up(proof, in_archive=bool(selection.archive))
    return next((error.exit_code for fault, error in _ERRORS.items() if proof.faults[fault]), 0)


def _sum_up(proof: Proof, in_archive: bool) -> None:
    faults = ", ".join(f"{proof.faults[fault]:,} {fault}" for fault in _ERRORS if proof.faults[fault])
    verdict = f"{faults}. Keep those originals" if faults else "all are stored whole, and decode"
    write_line(f"Verified {counted(proof.logs, 'original')} ({size(proof.size)}); {verdict}")
    if not proof.logs:
        if proof.faults["missing"]:
            write_line("A log's name is its path below the folder given, so give the folder that was stored")
        return
    if not proof.redacted_logs:
        write_line("Redaction removed nothing from the verified logs")
        return
    values = counted(proof.redactions.total(), "value")
    write_line(
        f"Redaction removed for good {values} ({size(proof.removed_bytes)}) from {counted(proof.redacted_logs, 'log')}"
    )
    if in_archive:
        write_line("An archive keeps no trace of those values, so only the text around them was compared")
    write_line("")
    rows = [[f"{count:,}", f"{proof.logs_by_kind[kind]:,}", kind] for kind, count in proof.redactions.most_common()]
    write_table(["VALUES", "LOGS", "KIND"], rows, right=[0, 1])
