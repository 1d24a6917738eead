import gzip
from urllib.parse import quote

import pytest

TEXT = b"".join(b"step %d \x1b[32mok\x1b[m \xff\r\n" % n for n in range(200)) + b"no newline"


def test_a_log_comes_back_exactly_under_any_name(push, reader):
    path = "/raw/" + quote(push(TEXT, 'a b/50% "é"?#&.html'))
    plain, packed, head = reader.get(path), reader.get(path, accept_encoding="br, gzip"), reader.get(path, "HEAD")
    assert plain.body == gzip.decompress(packed.body) == TEXT
    assert plain.headers["content-type"] == "text/plain; charset=utf-8"
    assert plain.headers["x-content-type-options"] == "nosniff"
    assert (head.body, head.headers["content-length"]) == (b"", str(len(TEXT)))
    assert plain.headers["etag"] != packed.headers["etag"]
    assert reader.get(path, accept_encoding="gzip;q=0").body == TEXT
    assert reader.get(f"{path}?line=3").body == TEXT.splitlines(True)[2]
    assert reader.get(f"{path}x").status == 404


@pytest.mark.parametrize("content", [b"", "naïve\r\nbuild\r\n".encode("utf-16")])
def test_empty_and_utf16_logs(push, reader, content):
    name = push(content)
    assert reader.get(f"/raw/{name}").body == content
    assert reader.get(f"/raw/{name}", range="bytes=3-").body == content[3:]
    assert ("naïve" if content else "0 lines") in reader.get(f"/log/{name}").text


def test_ranges(push, reader):
    path, size = f"/raw/{push(TEXT)}", len(TEXT)
    parts = {"0-9": (0, 10), "100-": (100, size), "-7": (size - 7, size), "5-99999": (5, size), "-99999": (0, size)}
    for asked, (start, end) in parts.items():
        answer = reader.get(path, range=f"bytes={asked}", accept_encoding="gzip")
        assert (answer.status, answer.body) == (206, TEXT[start:end])
        assert answer.headers["content-range"] == f"bytes {start}-{end - 1}/{size}"
    assert [reader.get(path, range=f"bytes={asked}").status for asked in (f"{size}-", "-0")] == [416, 416]
    assert {reader.get(path, range=f"bytes={asked}").body for asked in ("9-2", "-", "0-1,4-5", "x")} == {TEXT}


def test_the_etag_changes_with_the_text(push, reader, store):
    path = f"/raw/{push('the word is quince-marmalade')}"
    tags = [reader.get(path).headers["etag"]]
    assert reader.get(path, if_none_match=f'"other", W/{tags[0]}').status == 304
    assert reader.get(path, range="bytes=4-7", if_range=tags[0]).body == b"word"
    push("the ward is quince-marmalade", replace=True)
    tags.append(reader.get(path).headers["etag"])
    store.purge("quince-marmalade")
    for tag in tags:
        assert reader.get(path, if_none_match=tag).status == 200
        assert reader.get(path, range="bytes=4-7", if_range=tag).body == b"the ward is [redacted-known]"
