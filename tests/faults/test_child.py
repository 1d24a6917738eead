"""The server's worker processes, killed at awkward moments."""

import os

import pytest

from logkiln_core.errors import UnavailableError
from logkiln_server.child import Child

# Begins an answer of 1,000 bytes, and dies.
DIE_IN_MID_ANSWER = """
import gc, os, struct
from multiprocessing.connection import Connection
(pipe,) = (each for each in gc.get_objects() if isinstance(each, Connection))
os.write(pipe.fileno(), struct.pack("!i", 1000) + b"half")
os._exit(1)
"""


def test_a_death_in_mid_answer_is_noticed_and_the_next_call_works():
    child = Child(os.getpid)
    try:
        with pytest.raises(UnavailableError):
            child(exec, DIE_IN_MID_ANSWER, {})
        os.kill(first := child(os.getpid), 9)
        assert child(os.getpid) != first
    finally:
        child.rest()


def test_a_death_at_the_start_is_worth_trying_again():
    with pytest.raises(UnavailableError):
        Child(os._exit, 1)(os.getpid)
