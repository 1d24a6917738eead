"""Append calls made by hand, and waiting for their effect."""

import hashlib
import queue
import time

import pytest

import logkiln
from logkiln_proto.v1.live_pb2 import AppendRequest


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if result := condition():
                return result
        except (logkiln.NotFoundError, logkiln.UnavailableError):
            pass
        time.sleep(0.02)
    pytest.fail("the condition was never met")


class Call:
    def __init__(self, remote, **opening):
        self._remote, self._requests = remote, queue.SimpleQueue()
        self._call = remote.start("Append", iter(self._requests.get, None))
        self._requests.put(AppendRequest(open=AppendRequest.Open(**opening)))
        self.first = self.answer()

    def answer(self):
        try:
            return next(response for response in self._call if response.WhichOneof("step"))
        except Exception as failure:
            raise self._remote.explain(failure) from None

    def send(self, offset, data):
        self._requests.put(AppendRequest(chunk=AppendRequest.Chunk(offset=offset, data=data)))

    def end(self, whole):
        self._requests.put(AppendRequest(end=AppendRequest.End(size=len(whole), sha256=hashlib.sha256(whole).digest())))
        return self.answer()

    def drop(self):
        self._call.cancel()
        self._requests.put(None)
