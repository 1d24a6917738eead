"""The redact command, and the files that people bring to it."""

import gzip
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE

import pytest

TOKEN = b"ghp_" + b"Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4zAb7c"
LOG = b"building \xff\x00\r\nusing " + TOKEN + b"\ncd /home/demouser/work\ndone"
SAVED_AS = {
    "no final newline": lambda text: text.rstrip().encode(),
    "Notepad": lambda text: BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "PowerShell": lambda text: BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "big-endian": lambda text: BOM_UTF16_BE + text.encode("utf-16-be"),
    "padded": lambda text: ("\n" + text.replace("\n", " \n")).encode(),
}


@pytest.mark.parametrize(
    ("profile", "kept"), [("none", [TOKEN, b"demouser"]), ("secrets", [b"demouser"]), ("standard", []), ("strict", [])]
)
def test_profiles(cli, profile, kept):
    status, out, err = cli("redact", "--redact", profile, stdin=LOG)
    assert (status, err, [value for value in (TOKEN, b"demouser") if value in out]) == (0, "", kept)
    assert out.startswith(b"building \xff\x00\r\nusing ")
    assert out.endswith(b"\ndone")


def test_a_compressed_file_is_read_and_a_bad_one_named(cli, write):
    write({"a.log.gz": gzip.compress(LOG), "cut.gz": gzip.compress(LOG)[:-9]})
    assert cli("redact", "a.log.gz", "--redact", "none").out == LOG
    assert cli("redact", "cut.gz").failed(2, "cut.gz", "truncated")
    assert cli("redact", "absent.log").failed(2, "absent.log")
    assert cli("redact", ".").failed(2, "directory")


def test_the_report_has_kinds_and_lines_but_no_values(cli):
    status, out, err = cli("redact", "--report", stdin=LOG)
    assert (status, out.endswith(b"done")) == (0, True)
    assert sorted(line.partition(": ")[2] for line in err.splitlines()) == ["1, on line 2", "1, on line 3"]
    assert {"kind": "user", "count": 1, "lines": [3]} in cli("redact", "--check", "--json", stdin=LOG).objects


def test_check_fails_until_the_log_is_redacted(cli):
    status, out, _ = cli("redact", "--check", stdin=LOG)
    assert (status, TOKEN in out, b"building" in out) == (1, False, False)
    assert cli("redact", "--check", stdin=cli("redact", stdin=LOG).out) == (0, b"Nothing to redact\n", "")


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_secrets_and_keys_mean_the_same_however_they_were_saved(cli, write, save):
    def redacted(save):
        write(
            {"secrets": save("plum-teapot-pie\nquinc\u00e9 ladder jam\n"), "key": save("0123456789abcdef" * 4 + "\n")}
        )
        log = "a plum-teapot-pie, b quinc\u00e9 ladder jam, c /home/demouser\n".encode()
        return cli("redact", "--secrets-file", "secrets", "--key-file", "key", stdin=log).out

    assert redacted(save) == (plain := redacted(str.encode))
    assert [word for word in (b"plum", b"ladder", b"demouser", b", c /home/") if word in plain] == [b", c /home/"]


def test_a_dotenv_file_gives_its_values_as_secrets(cli, write):
    write({".env": b"""ONE=plum-teapot\nexport TWO="quince ladder"\nTHREE = 'fig=kettle' \nDEBUG=1\ncGVhcg==\n"""})
    out = cli("redact", "--secrets-file", ".env", stdin=b"1 plum-teapot = quince ladder, fig=kettle, cGVhcg==\n").out
    assert out.replace(b"[redacted-known]", b"X") == b"1 X = X, X, X\n"


@pytest.mark.parametrize(
    "line",
    [
        "A=cr\u00e8me pie # from the vault",
        'A="cr\u00e8me pie"  # from the vault',
        "'cr\u00e8me pie'",
        "db.pass-word = cr\u00e8me pie",
        "password: cr\u00e8me pie",
        "SET A=cr\u00e8me pie",
        '$env:A = "cr\u00e8me pie"',
        "cre\u0300me pie",
        "cr\u00e8me\u00a0pie",
    ],
)
def test_a_secret_is_found_however_its_line_is_written(cli, write, line):
    write({"secrets": line.encode()})
    out = cli("redact", "--secrets-file", "secrets", stdin="a cr\u00e8me pie\n".encode()).out
    assert out == b"a [redacted-known]\n"


def test_pseudonyms_differ_without_a_key_and_a_weak_key_is_refused(cli, write):
    assert cli("redact", stdin=LOG).out != cli("redact", stdin=LOG).out
    write({"key": b"short\n"})
    assert cli("redact", "--key-file", "key", stdin=LOG).failed(2, "key", "16 bytes")


def test_a_rules_file(cli, write):
    write({"good.toml": b'[[rules]]\nkind = "ticket"\npattern = "TCK-[0-9]+"\n', "bad.toml": b"rules = ["})
    assert cli("redact", "--rules", "good.toml", stdin=b"see TCK-123456\n").out == b"see [redacted-ticket]\n"
    assert cli("redact", "--rules", "bad.toml", stdin=LOG).failed(2, "bad.toml")
