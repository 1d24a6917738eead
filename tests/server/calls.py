"""Short ways to call a server, through the client's connection or with bare gRPC."""

import hashlib
import queue
import random
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import grpc

from logkiln.remote.connection import Remote
from logkiln.storing import uploading
from logkiln.storing.uploading import Upload
from logkiln_proto.v1 import logkiln_pb2 as pb

START = pb.PushStep(start=pb.PushStep.Start())


def connect(server, token=None):
    return closing(Remote(getattr(server, "named", server.address), token or server.token, getattr(server, "ca", None)))


def logkiln_command(*arguments):
    command = [sys.executable, "-m", "logkiln", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def push(server, logs, profile=None, **options):
    """Push {name: content} in one call, and return the outcomes."""
    return push_uploads(server, [Upload(name, [content], **options) for name, content in logs.items()], profile)


def push_uploads(server, uploads, profile=None):
    with connect(server) as remote:
        return [outcome for _, outcome in uploading.push(remote, uploads, profile)]


def query(server, method, **fields):
    with connect(server) as remote:
        return list(remote.query(method, getattr(pb, f"{method}Request")(**fields)))


def logs(server, limit=0, after="", **filters):
    return [log for page in query(server, "Ls", filters=filters, limit=limit, after=after) for log in page.logs]


def names(server, **conditions):
    return [log.name for log in logs(server, **conditions)]


def cat(server, name, **fields):
    return b"".join(response.data for response in query(server, "Cat", filters={"names": [name]}, **fields))


def damaged(server, **filters):
    return {damage.name: damage.reason for part in query(server, "Verify", filters=filters) for damage in part.damaged}


def channel(server):
    options = [("grpc.enable_http_proxy", 0)]
    if hasattr(server, "ca"):
        return grpc.secure_channel(server.named, grpc.ssl_channel_credentials(server.ca.read_bytes()), options)
    return grpc.insecure_channel(server.address, options)


@contextmanager
def open_push(server, token=None):
    """An accepted Push call, and a function that sends steps on it. Sending None ends the stream."""
    requests = queue.SimpleQueue()

    def send(*steps):
        requests.put(pb.PushRequest(steps=filter(None, steps)))
        if None in steps:
            requests.put(None)

    with connect(server, token) as remote:
        call = remote.start("Push", iter(requests.get, None))
        try:
            send(START)
            assert next(call).HasField("accepted")
            yield call, send
        finally:
            send(None)


def begin(name, **fields):
    return pb.PushStep(begin=pb.PushStep.Begin(name=name, **fields))


def chunk(content):
    return pb.PushStep(chunk=content)


def end(content):
    return pb.PushStep(end=pb.PushStep.End(size=len(content), sha256=hashlib.sha256(content).digest()))


def build_log(lines, seed=0):
    rng = random.Random(seed)
    return b"".join(b"compiling module%d.c took %d ms\n" % (line, rng.randrange(9999)) for line in range(lines))


def spooled(server):
    return list((server.data / "spool").iterdir())


def blobs(server):
    return set((server.data / "segments").iterdir())


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
