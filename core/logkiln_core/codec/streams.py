"""The streams of a segment, in the order that they are stored."""

from typing import NamedTuple

from logkiln_core.codec.columns import FormColumns, NumberColumns
from logkiln_core.codec.digests import Packed
from logkiln_core.codec.sequence import Sequence
from logkiln_core.jit import Bytes


class Streams(NamedTuple):
    text: Packed  # the templates, then the forms
    counts: Bytes  # how many templates
    sequence: Sequence
    forms: FormColumns
    numbers: NumberColumns

    def flat(self) -> list[Bytes]:
        return [*self.text, self.counts, *self.sequence, *self.forms, *self.numbers]

    @classmethod
    def of(cls, flat: list[Bytes]) -> "Streams":
        return cls(Packed(*flat[:4]), flat[4], Sequence(*flat[5:8]), FormColumns(*flat[8:10]), NumberColumns(*flat[10:]))
