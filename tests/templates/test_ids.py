"""The ids of release 1. People keep them in scripts and links, so a failure here is never mended by editing an id."""

import pytest
from xxhash import xxh3_64_hexdigest

from kilns import archive_of
from logkiln_core import query
from logkiln_core.templates.template import format_ids, templates_of
from logkiln_core.templates.texts import Texts
from logkiln_proto.v1 import logkiln_pb2 as pb

PINNED = [
    ("4ef443475f92ae3c", b"Collecting kite==1.10\n"),
    ("302c32876a4fefdb", b"Collecting kite\n"),
    ("46dcd233fa41486c", b"  Downloading kite-1.10-py3-none-any.whl (1.2 MB)\n"),
    ("7b3cf550495bef7c", b"2026-09-07T06:24:21,706   copying kite/fft.py -> build/lib/kite\n"),
    ("eea07e44bc0cfb08", b"2026-03-01T10:00:00.1234567Z ##[group]Run make test\r\n"),
    ("eea07e44bc0cfb08", b"\xef\xbb\xbf2026-03-01T10:00:00.1234567Z ##[group]Run make test\r\n"),
    ("a64c85972ebc7f1c", b"\xef\xbb\xbfBuild started.\r\n"),
    ("f841586ee3d53915", b"[   12s] + /usr/bin/make -j4 V=1\n"),
    ("3ee8a02d8152501f", b"[task 2026-03-01T10:00:00.123Z] executing setup\n"),
    ("ecee53992ae22a99", b"Mar  1 10:00:00 builder sshd[4121]: Accepted publickey for wren\n"),
    ("57a2f2bb41222cbf", b"#7 0.412 Get:1 http://mirror.example.test/debian stable InRelease [151 kB]\n"),
    ("3d3ce8f9e3e7f5fb", b"Step 3/12 : RUN apt-get update && apt-get install -y gcc\n"),
    ("88726a03ca4d7dd7", b"[INFO] Tests run: 12, Failures: 0, Errors: 0, Skipped: 1, Time elapsed: 0.31 s\n"),
    (
        "434957bf119c8bcf",
        b"[\x1b[1;31mERROR\x1b[m] Failed to execute goal com.example:kite:3.1:compile (default) on project mast\n",
    ),
    ("6d84fc619f50151c", b"\tat com.example.kite.Rig.hoist(Rig.java:88)\n"),
    ("9d1cfb0bf5816bee", b"java.lang.IllegalStateException: no sail\n"),
    ("a3d80c7a23800367", b"src/rig.c:212:5: error: unknown type name \xe2\x80\x98mast_t\xe2\x80\x99\n"),
    ("88b6f15e769d733b", b"make[2]: *** [Makefile:31: rig.o] Error 1\n"),
    ("74bb255c5c1f2007", b'  File "/srv/kite/rig.py", line 7, in <module>\n'),
    ("2b8c27173a794c35", b"tests/test_rig.py::test_hoist[left] PASSED     [ 42%]\n"),
    ("cf7486401b460a76", b"=========== 3 failed, 120 passed in 4.52s ===========\n"),
    ("11682067ae67fa3e", b"error[E0308]: mismatched types\n"),
    ("3fd277c816a98fbb", b"npm ERR! code ELIFECYCLE\n"),
    ("0fe8819873310a1e", b"ok  \texample.test/kite/rig\t0.018s\n"),
    (
        "a9dd9cdfcd9db831",
        b"C:\\src\\kite\\Rig.cs(14,9): warning CS0168: The variable 'e' is declared but never used\r\n",
    ),
    (
        "8a4733ab04b0cb60",
        b"Receiving objects:  10% (1/10)\rReceiving objects: 100% (10/10), 1,024 KiB | 3.1 MiB/s, done.\r\n",
    ),
    ("b1994c681b4f830a", b"   \xe2\x94\x81\xe2\x94\x81\xe2\x94\x81\xe2\x94\x81 1.2/1.2 MB 9.8 MB/s eta 0:00:00\n"),
    ("d9c5ff4d100a9c4f", b"waiting -\x08\\\x08|\x08 done\n"),
    ("3a474212db2e0a8b", b"\x1b]0;a title\x07\x1b(B\x1b[mready\n"),
    ("e67d81cd4f81e47e", b"HEAD is now at deadbeefcafe Mend the rig\n"),
    ("70e076ce4ba5ccb4", b"request 123e4567-e89b-12d3-a456-426614174000 from [fe80::1a]:8080 at 0x7f3a\n"),
    ("a4aba3a3c771ee6d", b"mail wren@example.com at Tue, 5 Jan 2027 07:30:00 +0100\n"),
    ("0eb9fbe547fa7c23", b"GET https://example.com/a?b=c&d=e -> 404 in 5 ms\n"),
    ("190703d78e83b349", b"password=[redacted-password] in /home/[user-0123456789ab]/kite\n"),
    ("aa1e1690de231847", b"[dir-0123456789ab] [email-0123456789ab] [host-0123456789ab] [ip-0123456789ab]\n"),
    (
        "ae60976fdee79ba6",
        b"[mac-0123456789ab] [name-0123456789ab] [tmp-0123456789ab] [user-0123456789ab] [main-loop]\n",
    ),
    ("026c64512c314a52", b'{"level":"warn","msg":"disk is slow","wait_ms":250}\n'),
    ("51e6ceaa59c72491", "Übersetzung fehlgeschlagen: ビルド失敗 3\n".encode()),
    ("833364b0aaf03c5a", b"bad \xff\xfe bytes\x00here\n"),
    ("0676ebbe39c48303", b"checking for gcc.......... yes\n"),
    ("8e736298f26705b8", b"<*> is plain text too\n"),
    ("0246ad7631e25d3e", b"word " * 150),
    ("a351dde1bd5cf94d", b"x" * 121),
    ("2d06800538d394c2", b"\n"),
]


@pytest.mark.parametrize(("pinned", "record"), PINNED, ids=range(len(PINNED)))
def test_a_record_keeps_its_id_which_is_the_hash_of_its_template(pinned, record):
    found = templates_of(*Texts.of([record]))
    assert format_ids(found.ids) == [pinned] == [xxh3_64_hexdigest(text) for text in found.texts.strings()]


def test_a_stored_log_has_the_same_ids(tmp_path):
    log = b"".join(record.removesuffix(b"\n") + b"\n" for _, record in PINNED)
    responses = query.run("Cat", archive_of(tmp_path, {"log": log * 3}), pb.CatRequest(as_records=True))
    ids = [record.template for response in responses for record in response.records]
    assert ids == [pinned for pinned, _ in PINNED] * 3
