"""What varies between two runs of a build: volatile parts, which say nothing, and values, which may.

Patterns see a line's form, which has `0` for every digit and for all of a long hexadecimal number. To mark a part is
to put zero bytes over it. The patterns need look-behind, which RE2 lacks; their repeats are bounded or possessive, so
that time stays linear.
"""

import re

from logkiln_core.profiles import IDENTITY_KINDS

_NUMBER = r"0++(?:[.,]0++){0,4}+"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}+"
_DAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}+,? ++"
_CLOCK = r"00?:00(?::00)?+(?:[.,:]0++)?+(?: ?[AP]M\b)?(?:Z| ?[+-]00:?00\b)?(?: (?:UTC|GMT|[A-Z]{1,2}[SDE]T)\b)?"
_TIME_UNIT = r"(?:(?:[mnu]|µ|μ|milli|micro|nano)?s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?)"
_SIZE = rf"{_NUMBER} ?(?:[kKMGT]i?[Bb]?|B|bytes)\b"
_RANDOM = r"(?=[a-z_]{0,15}[0A-Z])\w{6,}+"

# Each of these starts a word.
_FROM_DIGIT = [
    rf"0000[-/.]00[-/.]00[T_ -]{{1,2}}(?:{_CLOCK}|00[-_.]?00[-_.]?00(?:[_.]0++)?Z?)",
    r"(?:0000-00-00|0000/00/00|00?/00?/0000|00/00/00)(?![\w/])",
    r"0{8}(?:[T_-]0{4,6}+Z?|\.0{6}(?!-0))",
    rf"00?[ /-]{_MONTH}[ /-]0000",
    rf"(?<![\w.]:)(?:00-00 )?{_CLOCK}(?: (?:min|h)\b)?(?![\w:])",
    rf"{_NUMBER} ?{_TIME_UNIT}(?: ?{_NUMBER} ?{_TIME_UNIT}){{0,3}}(?![\w/-])(?: ?\(0:00:00\))?",
    rf"(?:{_SIZE} (?:at|@) )?{_NUMBER} ?[A-Za-z]{{0,10}}+(?:/s(?:ec)?|/it|bps)\b",
    rf"{_NUMBER}(?: ?[kKMG]i?B?)? ?/ ?{_SIZE}",
    rf"{_NUMBER}(?:user|system|elapsed|%CPU| (?:wallclock|usr|sys|cusr|csys|CPU)\b)",
    r"0x[0a-fA-F]{5,}+",
    r"(?<=\w\[)0{2,7}(?=\]:)|(?<===)0++(?===)",
]
_FROM_LETTER = [
    rf"(?:{_DAY})?{_MONTH} ++00?(?:,? 0000)?(?:,? (?:at )?{_CLOCK}(?: 0000)?)?\b|{_DAY}(?=0)",
    r"(?i:p?pid|tid|process|thread|worker|daemon|job|session|gw|fork|seed)"
    r"(?: ?(?i:id))?[\"']?[ :=#(-]{0,3}0++(?![.\w]0)",
    rf"(?:(?i:(?:elapsed|duration)\w{{0,12}}+|took|time(?:(?: [a-z]{{1,12}}+){{1,5}}(?=:))?|eta|real|user|sys)"
    rf"|[a-z]{{1,16}}+(?:Time|_time|_ms|_sec(?:ond)?s))[\"']?(?:[ :]{{1,9}}|=)"
    rf"0++(?:[.,]0++)?+(?![.:]?\w| {_TIME_UNIT}\b)",
    rf"(?:tmp|temp)[._-]?{_RANDOM}|tmp[a-z_]{{8}}\b|cc[0A-Za-z]{{6}}(?=\.[a-z]\b)|pytest-0++",
    r"pip-(?:[a-z]{1,12}-){1,3}\w{6,8}\b|pip-\w{6,8}-[a-z]++",
    rf"[IWEF]0000 {_CLOCK}(?: ++0++(?= ))?",
    r"travis_(?:time|fold):\S++",
]
_ANYWHERE = [
    r"0{9,}+",
    r"(?<=[\w;\]]@)[0a-f]{5,8}\b",
    r"\b(?=[0a-f]{0,7}0)(?=0{0,7}[a-f])[0a-f]{7,8}\b",
    r"(?:(?<=localhost:)|(?<=000\.0\.0\.0:))0{5}",
]
_VOLATILE = re.compile(
    (
        r"(?![a-z](?<=[a-z]{2})|[ ./:,=-](?<!^.))(?:"  # most places start nothing, and are passed over quickly
        # A commit or an image that moved is a change, though it is spelled like a random id.
        r"(?=[cCrRHD])(?P<kept>(?:[cC]ommit|[rR]evision|checkout|HEAD is now at|Digest: sha000)[ :=]{1,3}[0a-f]{7,}+)"
        r"|[0a-fA-F]{8}(?:-[0a-fA-F]{4}){3}-0{12}"
        rf"|(?=0)(?<![A-Za-z0_.])(?:{'|'.join(_FROM_DIGIT)})"
        rf"|\b(?=[A-Za-z])(?:{'|'.join(_FROM_LETTER)})"
        rf"|(?=[0a-fA-F]{{5}})(?:{'|'.join(_ANYWHERE)})"
        r"|\[ *+0++%\]"
        rf"|\[(?:(?:{'|'.join(sorted(IDENTITY_KINDS))})-0{{12}}| *+0++\.0{{3,}}+| *+0++ ?(?:/|of) ?0++)\]"
        r"|^#0++ (?:0++\.0++ )?|^ *+\( *+0++/0++\))"
    ).encode()
)
# Below a temporary folder, a name with a random look is volatile. A version there is not.
_TEMPORARY = re.compile(rb"(?:/te?mp|/_temp|\\Te?mp|/T)[/\\][^\s/\\'\":]++")
_RANDOM_PART = re.compile(rb"(?<=[/\\._-])(?:(?=[a-z_]{0,15}0|[a-zA-Z][a-z_]{0,15}[A-Z])\w{5,}+|0{3,}+)(?!\.0)")
# In a line about progress or resources, so is every amount, unless it is a result or a setting.
_RESULT = re.compile(rb"cover|limit|score|accuracy|threshold|passed|fail")
_METER = re.compile(rb"0 ?%|b/s|it/s|progress|download|upload|memory|heap|free\b|fetched|eta\b")
_AMOUNT = re.compile(
    rf"(?<![\w.-])(?:{_NUMBER} ?%|{_NUMBER}/{_NUMBER}(?: ?[kKMG]?B)?(?![\w/.])|{_SIZE})|(?<=rogress )\(0++\)".encode()
    + rb"|(?:\xe2[\x94-\x96].)++|(?<=[\[|])[=#>. -]++|\.{4,}+"
)
_PROGRESS_ONLY = re.compile(rb"(?=Progress \(0|[^%]*+%|.*?--:--)(?:Progress)?[\0\s0.,:%/()kKMGBms#=>|\[\]-]*+")

_QUALIFIER = r"[.+_~-]?(?:0++|(?i:rc|alpha|beta|dev|post|final|release|snapshot|jre|[abm](?=0))(?![a-z]))"
_OUTCOME = (
    r"(?:<<< )?\b(?:PASS(?:ED)?|FAIL(?:ED|URE)?|SUCCESS(?:FUL)?|ERROR|WARN(?:ING)?|INFO|SKIP(?:PED)?|OK"
    r"|(?:not )?ok|[Tt]rue|[Ff]alse)\b!?"
)
_VALUE = rf"(?:[0a-f]{{7,40}}+\b|(?:(?<=[ =:(])-)?0++(?:,000)*+(?:{_QUALIFIER}){{0,12}}+)"
_OPENS_VALUE = r"(?=[0A-Z<-]|[a-f][0a-f]{6}|v0|ok|not ok|true|false)"  # only for speed
FREE_VALUE = re.compile(rf"{_OPENS_VALUE}(?:(?<!\w)v?{_VALUE}|{_OUTCOME})".encode())  # not the digits in a name
ANY_VALUE = re.compile(rf"{_OPENS_VALUE}(?:{_VALUE}|{_OUTCOME})".encode())


def _marked(found: re.Match[bytes]) -> bytes:
    return found[0] if found.lastgroup else b"\0" * len(found[0])


def mark_values(pattern: re.Pattern[bytes], form: bytes) -> bytes:
    return pattern.sub(_marked, form)


def mark_volatile(form: bytes) -> bytes:
    rest = _TEMPORARY.sub(lambda found: _RANDOM_PART.sub(_marked, found[0]), _VOLATILE.sub(_marked, form))
    if _PROGRESS_ONLY.fullmatch(form, len(rest) - len(rest.lstrip(b"\0 "))):
        return bytes(len(form))
    return _AMOUNT.sub(_marked, rest) if _METER.search(lower := form.lower()) and not _RESULT.search(lower) else rest
