"""How likely a word is to be a value, such as a package or a user, and not part of what a message says."""

import re

# Roles. From COMMON on a word can give way to a parameter, and from TITLE on it is no part of the wording.
OPTIONAL = 0  # in an aside that follows another
SEPARATOR = 1  # only lays values out
MARK = 2
PARAMETER = 3
FAILURE = 4
FIXED = 5  # a level, an outcome, or a word that says what a message is about
COMMON = 6  # everyday language
PREPOSITION = 7  # a value often follows
NOUN = 8  # a kind of thing; its name often follows
KEYWORD = 9  # a constant or an option
PLAIN = 10
TITLE = 11  # one of several capitalised words in a row
NAME = 12  # spelled as only identifiers are


def _words(text: str) -> frozenset[bytes]:
    return frozenset(text.encode().split())


_FAILURES = _words("""
    abort aborted bad broken cannot corrupt couldn crash crashed denied err error errors exception exceptions
    fail failed failing fails failure failures fatal illegal invalid killed missing no not panic refused rejected
    timeout unable unexpected unknown unsupported
""")
_OUTCOMES = _words("""
    critical debug done info notice ok pass passed severe skip skipped succeeded success successful successfully
    warn warning warnings xfail xpass yes
""")
_PREPOSITIONS = _words("as by for from")
_NOUNS = _words("""
    branch class column command container database dependency directory domain field file function
    group host image job key library method module name named node option package plugin project property
    repository service symbol table target task test user variable version
""")
_COMMON = _words("""
    a about above accept access active add address after again all allocate already also always an and any apply
    are argument at attempt available back be because been before begin below between bind block both buffer build
    built busy but cache call can cancel change check child clean clear client close code commit compile complete
    config configuration configure connect connection content context copy could count create current data default
    delete device did disable disconnect disk do does down download each empty enable end enter entry event
    execute exist exists exit fetch files find finish first flush format found free full get give got had has have
    header high how idle if import in index init initialize input insert install instance interface internal into
    is it its kill last launch left length level limit line link list listen load local lock log login logout low
    made make match max may memory merge message min mode more mount move must need network never new next none
    normal now number object of off offline old on once one online only open operation or other out output over
    parent parse path pause permission port prepare process pull push put queue ran read ready receive register
    release reload remote remove rename request reset resolve resource response restart result resume retry return
    right run save scan send sent server session set setup should shutdown size socket some source space stack
    start startup state status step still stop store sync system than that the then there this thread time to too
    total try type under unlock until up update upgrade upload use valid value verify via wait was we were when
    where which while will with without would write written wrong you your
""")

_LISTED = {
    word: role
    for role, words in (
        (COMMON, _COMMON),
        (NOUN, _NOUNS),
        (PREPOSITION, _PREPOSITIONS),
        (FIXED, _OUTCOMES),
        (FAILURE, _FAILURES),
    )
    for word in words
}
_INFLECTIONS = (b"ed", b"ing", b"ly", b"able", b"tion")
_THROWN_ENDINGS = (b"Error", b"Exception", b"Warning", b"Failure", b"Fault")

_SEPARATOR = re.compile(rb"""[][(){}<>,;:=|'"`!~.#\xe2]""")
_MARK = re.compile(rb"\xe2|[^A-Za-z\x80-\xff]+$")
_CLASS = re.compile(rb"(^|[.$:])[A-Z][A-Za-z]*$")
_COMPOUND = re.compile(rb"[A-Za-z][-_.$]+[A-Za-z]")


def role_of(token: bytes) -> int:
    """The role of a mark or a word, whatever stands around it."""
    word = token.lower()
    if word in _LISTED:
        return _LISTED[word]
    if token.endswith(_THROWN_ENDINGS) and _CLASS.search(token):
        return FAILURE
    if token.isalpha():
        return COMMON if len(word) > 3 and word.endswith(_INFLECTIONS) else KEYWORD if token.isupper() else PLAIN
    if _MARK.match(token):
        return SEPARATOR if _SEPARATOR.match(token) else MARK
    if token.rpartition(b".")[2].isupper() or token.startswith(b"-"):
        return KEYWORD
    return NAME if _COMPOUND.search(token) else PLAIN
