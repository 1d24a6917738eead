import hashlib
import io

import pytest
import zstandard

from logkiln.storing import uploading
from logkiln.storing.uploading import Upload
from logkiln_core.errors import DeniedError, ExistsError, KilnError
from logkiln_core.profiles import Profile
from logkiln_proto.v1 import logkiln_pb2 as pb
from server.calls import begin, build_log, cat, chunk, connect, end, logs, names, open_push, push, spooled, wait_until

# Without digits, so that the codec would keep them in one piece and a search of its frames would find them.
PASSWORD, MAILBOX, USER = b"wXqzHorseBatteryKpv", b"quillfeather@example.com", b"zebulonq"
TOKEN = "ghp_" + "aBcDeFgHiJkLmNoPqRsTuVwXyZ" + "0123456789"
LEAKY = b"export DB_PASSWORD=%s\nnotifying %s\ncd /home/%s/project\nharmless words\n" % (PASSWORD, MAILBOX, USER)


def all_that_is_kept(server):
    kept = [server.output().encode()]
    for path in filter(lambda path: path.is_file(), server.data.rglob("*")):
        kept += [bytes(path), content := path.read_bytes()]
        if path.suffix == ".kiln":
            kept.append(zstandard.ZstdDecompressor().stream_reader(io.BytesIO(content), read_across_frames=True).read())
    return b"".join(kept)


def test_nothing_unredacted_is_kept(server):
    content = LEAKY + build_log(90_000) + LEAKY
    with open_push(server) as (call, send):
        send(begin("leaky"), chunk(content))
        wait_until(lambda: any(path.stat().st_size for path in spooled(server)))
        while_spooled = all_that_is_kept(server)
        send(end(content))
        assert next(call).receipts[0].outcome == pb.Receipt.OUTCOME_STORED
    push(server, {"leaky-utf-16": ("\ufeff" + LEAKY.decode()).encode("utf-16-le")})

    kept = all_that_is_kept(server)
    assert b"harmless words" in kept
    read = cat(server, "leaky") + cat(server, "leaky-utf-16").decode("utf-16").encode()
    assert read.count(b"harmless words") == 3
    for value in (
        PASSWORD,
        MAILBOX,
        USER,
        PASSWORD.decode().encode("utf-16-le"),
        hashlib.sha256(content).digest()[:16],
    ):
        assert [value in place for place in (while_spooled, kept, read)] == [False] * 3


def test_names_and_labels_that_hold_secrets_are_refused(server):
    by_name, innocent = push(server, {f"named/{TOKEN}": b"text\n", "named/innocent": b"text\n"})
    [by_label] = push(server, {"named/labelled": b"text\n"}, labels={"auth": TOKEN})
    for refusal in (by_name, by_label):
        assert isinstance(refusal, KilnError)
        assert "secret" in str(refusal)
        assert TOKEN not in str(refusal)
    assert innocent is True
    assert names(server, name="named/*") == ["named/innocent"]
    assert TOKEN.encode() not in all_that_is_kept(server)


@pytest.mark.parametrize("profile", [Profile.NONE, Profile.SECRETS])
def test_less_redaction_is_refused_before_content_is_read(server, profile):
    uploads = iter([Upload("less", [LEAKY])])
    with connect(server) as remote, pytest.raises(DeniedError, match="standard"):
        list(uploading.push(remote, uploads, profile))
    assert len(list(uploads)) == 1


def test_more_redaction_is_granted_and_recorded(raw_server):
    push(raw_server, {"more": LEAKY}, Profile.SECRETS)
    [log] = logs(raw_server, names=["more"])
    assert log.profile == pb.PROFILE_SECRETS
    assert log.rules_version > 0
    assert PASSWORD not in cat(raw_server, "more")
    assert MAILBOX in cat(raw_server, "more")


def test_a_repeat_does_not_pass_for_more_redaction(raw_server):
    push(raw_server, {"regretted": LEAKY})
    [refusal] = push(raw_server, {"regretted": LEAKY}, Profile.STANDARD)
    assert isinstance(refusal, ExistsError)
    assert push(raw_server, {"regretted": LEAKY}, Profile.STANDARD, replace=True) == [True]
    assert PASSWORD not in cat(raw_server, "regretted")
    assert push(raw_server, {"regretted": LEAKY}) == [False]


def test_pseudonyms_belong_to_the_store(server, raw_server):
    for each, name in [(server, "alias/1"), (server, "alias/2"), (raw_server, "alias/1")]:
        push(each, {name: LEAKY}, Profile.STANDARD)
    assert cat(server, "alias/1") == cat(server, "alias/2") != cat(raw_server, "alias/1")
