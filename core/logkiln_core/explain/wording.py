"""What the words of a line say about a failure. The cues are English, and those of common build tools."""

from enum import IntFlag, auto
from functools import cache
from typing import Any

import numpy as np
import re2

from logkiln_core import limits
from logkiln_core.kernels.jit import Flags, Ints
from logkiln_core.templates.texts import Texts

_READ_BYTES = 1000  # of each line


class Cue(IntFlag):
    DIAGNOSIS = auto()  # spelled as a compiler, test runner or runtime reports a fault
    ERROR = auto()
    TROUBLE = auto()  # how a fault is put in plain words
    LOCATION = auto()
    WARNING = auto()
    HARMLESS = auto()  # has such words, and reports no fault
    ADVICE = auto()  # what a tool adds to every failure
    FRAME = auto()
    STEP = auto()  # a command starts
    FAILED = auto()  # a command ends badly
    PASSED = auto()
    CLOSING = auto()  # the whole build's outcome
    CHORE = auto()
    BLANK = auto()  # or a rule, or only a prefix


# Timestamps and the like, before what a tool printed.
_START = r"^(?:\S*\d:\d\d\S* |\[[\d\s:.sTZ-]+\] |#\d+ [\d.]+ )?\s*"
_WORD_START, _WORD_END = r"(?:^|[^\w/.\\=-])", r"(?:$|[^\w/.\\=-]|\.(?:\s|$|\.))"
_EXIT = r"(?:exit(?:ed)?|returned)(?: with)?(?: a)?(?: non-zero)?(?: exit| error)?(?: code| status| value)?:? [\[(]?"


def _words(words: str) -> str:
    return rf"(?i:{_WORD_START}(?:{words}){_WORD_END})"


_PATTERNS = {
    Cue.DIAGNOSIS: [
        r"(?i:(?:^|[\s\]])(?:fatal error|error|fatal|panic)(?:\[\w+\]| [A-Z]+\d+)?: +\S)",
        r"\w(?:Error|Exception|Failure|Assertion)(?::| in | at |\s*$)",
        rf"{_WORD_START}(?:FAIL(?:ED|URE)?|FATAL){_WORD_END}",
        rf"{_START}(?:\d+\) +\S|not ok\b|E {{3}}|✗|✖|✘|❌|×|● |!+ |_{{3,}} .+ _{{3,}}|(?:Failure|Error)s?:\s*$)",  # noqa: RUF001
        r"(?i:panicked at|segmentation fault|core dumped|undefined reference|command not found|out of memory)",
        r"(?i:no output has been received|exceeded the maximum|no space left|nothing provides|failed test)",
        r"(?i:\[error\].*\.\w+:\[?\d+|\d:\d+ +error |<<< ERROR|compilation error|\bunmet dependenc|^\s*Killed\s*$)",
        r"Traceback \(most recent|Failed to execute goal|What went wrong|CMake Error|^E: ",
    ],
    Cue.ERROR: [_words(r"errors?|err!|fail(?:s|ed|ing|ures?)?|fatal|exception|abort(?:ed|ing)?|crash(?:ed)?|panic")],
    Cue.TROUBLE: [
        _words(
            r"cannot|can't|could ?not|couldn't|unable to"
            r"|not (?:found|available|installed|defined|satisfied|exist|match|be)"
            r"|no such|no \S+ found|no (?:match|matching|rule)|(?:does|did|is)(?: not|n't)"
            r"|denied|refused|timed? ?out|invalid"
            r"|missing|(?:un)?expect(?:ed|ing)|undefined|unresolv\w+|unknown|unrecognized|unsupported|unavailable"
            r"|illegal|incompatible|mismatch|conflicts?|killed|broken|must|is required|forbidden|violations?"
            r"|offenses?|problems?|issues|actual|assert\w*|wrong"
        )
    ],
    Cue.LOCATION: [r"^\W*[^\s:]+\.\w+(?::\d+(?::\d+)?|\(\d+,\d+\)|: \d+): +\S"],
    Cue.WARNING: [_words(r"warn(?:ings?)?|deprecat\w+|note|notice|debug|retry(?:ing)?"), r"\wWarning\b|^W: "],
    Cue.HARMLESS: [
        r"(?i:(?:(?:^|[^\d.])0|(?:^|[,\]:] |with )no) (?:errors?|fail\w+|tests? failed|problems|issues|offenses)"
        r"\b[^1]*(?:$|skip|pass|warn))",
        r"(?i:fail(?:ures|ed)?[:=] ?0\b(?:, errors[:=] ?0|[^1]*$)|errors?[:=] ?0\b[^1]*$|\(ignored\)|expected fail)",
        rf"{_START}(?:✓|✔|√|ok \d|ok  |PASS\b|\[ +OK +\]|checking |-- (?:Looking|Performing)|\+ (?:echo|if) |echo )",
        r"(?:\.\.\. ?ok|\bPASSED|\bSKIPPED|\bXFAIL|\bpassed \(.*|: OK)\s*(?:\[.*\])?\s*$",
    ],
    Cue.ADVICE: [
        r"(?i:re-?run |for more (?:information|details)|to see the full|\[help \d\] http)",
        r"(?i:complete log of this run|resume the build| -rf :)",
        r"(?i:run with --|get more help|please (?:include|report|read|refer)|not a problem with|this is most likely)",
        r"npm ERR! (?:A complete|errno|code EL|argv|node|npm|Linux|Darwin|Make sure|If |not with|Tell|You can|Or if"
        r"|There is|Exit status|Failed at|Test failed|   |\s*$)",
    ],
    Cue.FRAME: [r"^(?:\S+ )?\s+(?:at \S+.*[\d)\]]|from \S+:\d+.*|\.\.\. \d+ more|#?\d+:? +0x.*)\s*$"],
    Cue.STEP: [rf"{_START}(?:\$ \S|##\[group\]Run |Post job cleanup|Step \d+(?:/\d+)? :|Executing\(%|\[\S+\] \$ )"],
    Cue.FAILED: [
        rf"(?i:{_EXIT}-?1)",
        r"BUILD FAIL|make(?:\[\d+\])?: \*\*\*|Bad exit status|marked build as failure|##\[error\]|Job failed",
        r"No output has been received|exceeded the maximum|RPM build errors|failed to solve",
    ],
    Cue.PASSED: [rf"(?i:{_EXIT}0\b)", r"BUILD SUCCESS|Finished: SUCCESS|Job succeeded|(?i:build (?:succeeded|passed))"],
    Cue.CLOSING: [r"Your build (?:exited|has been stopped)|Finished: [A-Z]+\s*$"],
    Cue.CHORE: [
        r"travis_(?:time|fold):|##\[endgroup\]",
        rf"{_START}(?:\[INFO\] )?(?:Download(?:ing|ed)|Progress|Collecting|Unpacking|Setting up|Get:\d+|copying)\b",
    ],
    Cue.BLANK: [rf"{_START}(?:\[\w+\]|npm ERR!|E |[a-z]{{2}})?[^A-Za-z0-9\x80-\xff]*$"],
}


def cues_of(lines: Texts) -> Ints:
    """The cues of each visible line."""
    forms, of_line = lines.digits_capped(1).distinct()  # cues tell only zero from other numbers
    match, bits = _matcher().Match, [cue.value for cue in _PATTERNS]
    found = (sum(bits[number] for number in match(form[:_READ_BYTES]) or ()) for form in forms.strings())
    return np.fromiter(found, np.int32)[of_line]


def has(cues: Ints, wanted: Cue) -> Flags:
    return (cues & wanted.value).astype(np.bool_)


def is_alarming(cues: Ints) -> Flags:
    excused = has(cues, Cue.HARMLESS | Cue.ADVICE | Cue.FRAME | Cue.BLANK)
    return has(cues, Cue.DIAGNOSIS | Cue.ERROR | Cue.FAILED) & ~excused


@cache
def _matcher() -> Any:
    options = re2.Options()
    options.encoding, options.max_mem = re2.Options.Encoding.LATIN1, limits.PATTERN_MEMORY_BYTES
    matcher = re2.Set.SearchSet(options)
    for patterns in _PATTERNS.values():
        matcher.Add("|".join(patterns).encode())
    matcher.Compile()
    return matcher
