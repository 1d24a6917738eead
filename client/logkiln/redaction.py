"""Redacting text on this machine. The rules are loaded on first use, as most commands need none."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, AnyStr

from logkiln.outputs import StrPath
from logkiln.secrets import Secrets, spellings
from logkiln_core import limits
from logkiln_core.encoding import from_text
from logkiln_core.errors import InvalidError
from logkiln_core.mixed import to_legible_text
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb

if TYPE_CHECKING:
    from logkiln_core.redaction import Redactor, Report, Settings


class Redaction:
    """A profile, with known `secrets` to mask as well, the `key` of pseudonyms and a TOML file of further `rules`.

    Without a key, pseudonyms agree within one Redaction and with no other.
    """

    def __init__(
        self,
        profile: Profile | str = Profile.STANDARD,
        secrets: Secrets = (),
        key: bytes | None = None,
        rules: StrPath | None = None,
    ) -> None:
        if key is not None and len(key) < limits.SHORTEST_KEY_BYTES:
            raise InvalidError(f"a key needs at least {limits.SHORTEST_KEY_BYTES} bytes, which should be random")
        self.profile = Profile(profile)
        self._known = spellings(secrets)
        self._key = key
        self._rules = rules

    @classmethod
    def of(cls, redaction: "Redaction | Profile | str") -> "Redaction":
        return redaction if isinstance(redaction, Redaction) else cls(redaction)

    def apply(
        self, chunks: Iterable[bytes], *, stream: bool = False, report: "Report | None" = None
    ) -> Iterator[bytes]:
        """Redact one log, in its own encoding. `stream` answers line by line, and learns only from earlier ones."""
        if self._is_idle:
            yield from chunks
        else:
            encoding, text = to_legible_text(chunks, self.profile, stream=stream)
            yield from from_text(encoding, (self.redactor.stream if stream else self.redactor.redact)(text, report))

    def check_metadata(self, name: str, labels: Mapping[str, str]) -> None:
        if not self._is_idle:
            self.redactor.check_metadata(name, labels)

    def pseudonym(self, value: str) -> list[str]:
        """What a user, host or address is called under this key: one for each thing that it could be."""
        return self.redactor.pseudonym(value)

    def mask(self, message: str) -> str:
        """Make text fit for an error message, whatever the profile: a path may be refused for the secret in it."""
        return os.fsdecode(b"".join(self._masker.redact([os.fsencode(message)])))

    @cached_property
    def redactor(self) -> "Redactor":
        return self._new_redactor(self.profile)

    @cached_property
    def _masker(self) -> "Redactor":
        return self._new_redactor(Profile.SECRETS)

    @cached_property
    def _settings(self) -> "Settings":
        from logkiln_core.redaction import Settings, load_settings

        return load_settings(Path(self._rules)) if self._rules else Settings()

    @property
    def _is_idle(self) -> bool:
        return self.profile is Profile.NONE and not self._known and not self._rules

    def _new_redactor(self, profile: Profile) -> "Redactor":
        from logkiln_core.redaction import Redactor

        return Redactor(profile, self._key, self._known, self._settings)


def requested(profile: Profile | str | None) -> pb.Profile.ValueType:
    """A profile as a request takes it. None leaves it to the server."""
    return pb.Profile.ValueType(Profile(profile).rank if profile else 0)


def redact(text: AnyStr, redaction: Redaction | Profile | str = Profile.STANDARD) -> AnyStr:
    """Redact a log that fits in memory. For a larger one, see `Redaction.apply`."""
    if isinstance(text, str):
        return redact(text.encode(errors="surrogateescape"), redaction).decode(errors="surrogateescape")
    return b"".join(Redaction.of(redaction).apply([text]))
