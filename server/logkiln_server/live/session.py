"""What this server holds of a log whose writer is sending to it. All of it can be had again from the writer."""

import asyncio
import time
from enum import Enum, auto
from pathlib import Path

from logkiln_core.errors import KilnError
from logkiln_core.journal import Journal
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server.live.forward import Forward


class Standing(Enum):
    LIVE = auto()
    UNSEEN = auto()  # another log has the name, or this one was removed
    COMPLETE = auto()


class Session:
    def __init__(self, writer: bytes, log: pb.Log, replace: bool, was_stored: bool, folder: Path) -> None:
        self.writer = writer  # a hash of its secret
        self.log = log
        self.replace = replace
        self.was_stored = was_stored  # so if the catalog lacks it, it was removed
        self.content = Journal(folder)
        self.heard = time.monotonic()
        self.call: object = None  # the one that may append
        self.appending = asyncio.Lock()
        self.opened: asyncio.Future[KilnError | None] = asyncio.Future()
        self.sealing: asyncio.Task[bool] | None = None
        # These are the publisher's.
        self.standing: Standing | None = None
        self.forward: Forward | None = None
        self.revising: asyncio.Task[None] | None = None
        self.refusal: KilnError | None = None  # why its text cannot be redacted
