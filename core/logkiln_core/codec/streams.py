"""The streams of a segment, in the order that they are stored."""

from typing import NamedTuple

from logkiln_core.codec.columns import FormColumns, NumberColumns
from logkiln_core.codec.sequence import Sequence
from logkiln_core.kernels.jit import Bytes


class Structure(NamedTuple):
    """What turns the rows of a segment into its records."""

    template_count: Bytes
    sequence: Sequence
    forms: FormColumns
    numbers: NumberColumns

    def flat(self) -> list[Bytes]:
        return [self.template_count, *self.sequence, *self.forms, *self.numbers]

    @classmethod
    def of(cls, flat: list[Bytes]) -> "Structure":
        return cls(flat[0], Sequence(*flat[1:4]), FormColumns(*flat[4:6]), NumberColumns(*flat[6:]))
