"""Copying a log to its spool as it is written, with secrets masked."""

from collections.abc import Callable, Iterable, Iterator

from logkiln.live.spool import Spool
from logkiln.live.tape import Tape, UnwantedError
from logkiln.redaction import Redaction
from logkiln_core.encoding import from_text
from logkiln_core.mixed import to_legible_text
from logkiln_core.redaction.hindsight import Hindsight, count_breaks, first_lines

_LEAST_PAUSE_SECONDS = 0.25  # between two times that the spool is written anew


class Mirror:
    """Lines are added as they come. For one that may reveal a secret, the spool is written anew."""

    def __init__(self, tape: Tape, spool: Spool, masking: Redaction, wanted: Callable[[], object]) -> None:
        self._tape, self._spool, self._masking, self._wanted = tape, spool, masking, wanted
        self._hindsight = Hindsight(_LEAST_PAUSE_SECONDS)
        self._breaks = 0
        self._ends_line = False

    def run(self) -> bool:
        """Until the log ends. Returns whether the spool has all of it."""
        try:
            encoding, text = to_legible_text(self._chunks(), self._masking.profile, stream=True)
            self._spool.extend(from_text(encoding, self._not_withheld(self._masking.redactor.stream(text))))
        except UnwantedError:
            return False
        return not self._hindsight.is_withholding

    def _is_worthwhile(self) -> bool:
        return bool(self._wanted()) and not (self._tape.end and self._hindsight.is_withholding)

    def _chunks(self) -> Iterator[bytes]:
        """The redactor asks for more when it has answered all that it can, and is given nothing now and then."""
        for chunk in self._tape.follow(self._is_worthwhile):
            yield chunk
            if self._hindsight.is_due and self._ends_line:
                with self._hindsight.redacting_again():
                    lines = first_lines(self._tape.follow(self._is_worthwhile), self._breaks)
                    self._spool.write(self._masking.apply(lines))
                self._hindsight.is_withholding = False

    def _not_withheld(self, masked: Iterable[bytes]) -> Iterator[bytes]:
        for text in filter(None, masked):
            self._breaks += count_breaks(text)
            self._ends_line = text.endswith((b"\n", b"\r"))
            if not self._hindsight.withholds(text):
                yield text
