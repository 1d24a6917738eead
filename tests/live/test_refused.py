"""A live log that redaction refuses, at its start or in its middle."""

import gzip
import random

import pytest

import logkiln
from live.appending import wait_until

GZIP = gzip.compress(b"hidden\n")
SECRETS = b"".join(b"API_TOKEN=zQ%s\n" % random.Random(n).randbytes(14).hex().encode() for n in range(30))
HOMES = b"".join(b"cd /home/invented%s/src\n" % bytes([97 + n % 26, 97 + n // 26]) for n in range(30))


@pytest.fixture(scope="module")
def low_limits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    lowering = "from logkiln_core import limits\nlimits.LOG_SECRETS = limits.LOG_IDENTITIES = 10\n"
    (folder / "sitecustomize.py").write_text(lowering)
    return {"PYTHONPATH": str(folder)}


@pytest.fixture(scope="module")
def farm(start_shared_server, low_limits):
    return start_shared_server(variables=low_limits | {"LOGKILN_LIVE_ROUND_SECONDS": "0.04"})


def test_it_keeps_its_stored_lines_and_holds_up_no_other(store, name):
    with store.writer(f"{name}.good") as good:
        bad = store.writer(name)
        bad.write(b"begun\n")
        wait_until(lambda: store.cat(name))
        bad.write(SECRETS)
        assert "different secrets" in str(wait_until(lambda: bad.refusal))
        good.write(b"goes on\n")
        assert wait_until(lambda: store.cat(f"{name}.good")) == b"goes on\n"
        with pytest.raises(logkiln.LimitError, match=f"{name}: .*different secrets"):
            bad.close(keep_refused=False)
    assert ([log.state for log in store.ls(names=[name])], store.cat(name)) == (["incomplete"], b"begun\n")


def test_without_stored_lines_it_leaves_its_name_free(command, store, name):
    refused = command("push", "-", "--name", name)
    assert (b"gzip data" in refused.communicate(GZIP)[1], refused.returncode) == (True, 2)
    with store.writer(name) as writer:
        writer.write(b"hidden\n")
    assert store.cat(name) == b"hidden\n"


@pytest.mark.parametrize(
    ("text", "cause", "is_away"), [(GZIP, b"gzip data", True), (SECRETS, b"secrets", False)], ids=["away", "up"]
)
def test_its_build_goes_on_and_nothing_is_spooled(
    command, name, nowhere, low_limits, default_data, text, cause, is_away
):
    script = "--", "sh", "-c", "cat; sleep 1; exit 3"
    process = command("run", "--name", name, *script, address=is_away and nowhere, env=low_limits)
    out, err = process.communicate(text)
    (warning,) = err.splitlines()
    assert (process.returncode, out, name.encode() in warning, cause in warning) == (3, text, True, True)
    assert not list(default_data.glob("unsent/*"))


def test_if_it_can_be_spooled_it_is_not_sent_again_unasked(store, name):
    with pytest.raises(logkiln.LimitError, match="is spooled"), store.writer(name) as writer:
        writer.write(HOMES)
    assert store.send_spooled().logs == 0
    with pytest.raises(logkiln.LimitError, match="stays spooled"):
        store.send_spooled(again=True)
