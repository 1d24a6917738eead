"""Made-up values for examples, and the comparison of an example with its redaction."""

import random
import re
import string
from pathlib import Path

from logkiln_core.profiles import Profile
from logkiln_core.redaction import MARK, Redactor

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "a": ALNUM,
    "b": ALNUM + "+/",
    "d": string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "u": ALNUM + "-_",
    "U": string.ascii_uppercase + string.digits,
}


def fill(example, seed=0):
    """Replace `<a20>` and the like with random text, the same for the same slot."""

    def draw(slot):
        return "".join(random.Random(f"{seed}{example}{slot[0]}").choices(ALPHABETS[slot[1]], k=int(slot[2])))

    return re.sub(r"<([abdhluU])(\d+)>", draw, example)


def redact(text, profile=Profile.STANDARD, **options):
    return b"".join(Redactor(profile, b"key", **options).redact([text.encode()])).decode()


def outcome(example, profile=Profile.STANDARD, seed=0, **options):
    """What redaction makes of an example, and what it should, with a block for each mark."""
    example = fill(example, seed)
    redacted = redact(re.sub("[«»]", "", example), profile, **options)
    return MARK.sub("█".encode(), redacted.encode()).decode(), re.sub("«.*?»", "█", example)


def examples(name):
    lines = (Path(__file__).parent / name).read_text().splitlines()
    return [line.replace("⏎", "\n") for line in lines if not line.startswith("# ")]
