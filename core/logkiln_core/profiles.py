"""The two settings that every interface offers: how much to redact and how hard to compress."""

from enum import StrEnum

# What the standard and strict profiles replace with pseudonyms.
IDENTITY_KINDS = frozenset({"dir", "email", "host", "ip", "mac", "name", "tmp", "user"})


class Profile(StrEnum):
    """Each profile removes all that the one before it does."""

    NONE = "none"
    SECRETS = "secrets"
    STANDARD = "standard"
    STRICT = "strict"

    @property
    def rank(self) -> int:
        """Orders the profiles, and is their number in the .proto."""
        return _BY_RANK.index(self) + 1

    @classmethod
    def of_rank(cls, rank: int) -> "Profile":
        return _BY_RANK[rank - 1]


_BY_RANK = list(Profile)


class Level(StrEnum):
    FAST = "fast"
    DEFAULT = "default"
    BEST = "best"
