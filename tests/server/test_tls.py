import socket
import ssl
import threading
from codecs import BOM_UTF8
from contextlib import closing, suppress

import pytest
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption

from logkiln.remote import endpoint
from logkiln.remote.connection import Remote
from logkiln_core.errors import InvalidError, UnavailableError
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import tls
from server.calls import logkiln_command
from server.certificates import issue


def answers(*arguments, **options):
    with closing(Remote(*arguments, **options)) as remote:
        return len(list(remote.query("Stats", pb.StatsRequest(filters={"name": "nothing"})))) == 1


def test_a_ca_is_named_by_argument_option_or_variable(farm, certificates, monkeypatch):
    assert answers(farm.named, farm.token, ca=farm.ca)
    monkeypatch.setenv("LOGKILN_CA", str(farm.ca))
    assert answers(farm.named, farm.token)
    monkeypatch.setenv("LOGKILN_CA", str(certificates.other.cert))
    monkeypatch.setenv("LOGKILN_TOKEN", farm.token)
    assert logkiln_command("ls", "-s", farm.named, "--ca", farm.ca).returncode == 0
    refused = logkiln_command("ls", "-s", farm.named)
    [line] = refused.stderr.splitlines()
    assert refused.returncode == UnavailableError.exit_code
    assert f"not signed by {certificates.other.cert}" in line


def test_a_ca_file_saved_on_windows(farm, tmp_path):
    (saved := tmp_path / "ca.pem").write_bytes(BOM_UTF8 + farm.ca.read_bytes().replace(b"\n", b"\r\n"))
    assert answers(farm.named, farm.token, ca=saved)


def test_the_systems_roots_are_the_default(farm, monkeypatch):
    with pytest.raises(UnavailableError, match="not signed by an authority that this system trusts"):
        answers(f"tls://{farm.named}", farm.token)
    monkeypatch.setenv("SSL_CERT_FILE", str(farm.ca))
    assert answers(f"tls://{farm.named}", farm.token)


def test_the_local_server_needs_no_settings(farm, server, certificates, monkeypatch):
    for local in farm, server:
        monkeypatch.setenv("LOGKILN_DATA", str(local.data))
        assert answers()
        assert answers(local.address.removeprefix("tls://"))
        assert answers(ca=certificates.other.cert)  # meant for some other server
        with pytest.raises(UnavailableError):
            answers(local.address, ca=certificates.other.cert)


def test_a_certificate_for_another_name(farm):
    with pytest.raises(UnavailableError, match="is for another name"):
        answers(farm.address, farm.token, ca=farm.ca)


def test_a_certificate_that_has_expired(certificates, tmp_path):
    expired = issue(tmp_path, "localhost", certificates.ca, days=-1)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(expired.cert, expired.key)

    def greet():
        with suppress(OSError), listener.accept()[0] as connection:
            context.wrap_socket(connection, server_side=True).close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=greet, daemon=True).start()
        with pytest.raises(UnavailableError, match="has expired"):
            answers(f"127.0.0.1:{listener.getsockname()[1]}", ca=certificates.ca.cert)


def test_mismatched_modes(farm, server):
    with pytest.raises(UnavailableError, match="if it uses TLS, give --ca"):
        answers(farm.named, farm.token)
    with pytest.raises(UnavailableError, match="does not use TLS"):
        answers(server.address, server.token, ca=farm.ca)


@pytest.mark.parametrize(
    ("address", "variables", "encrypted"),
    [
        ("logs.example.com:7456", {}, True),
        ("192.0.2.1:7456", {}, True),
        ("localhost.example.com:7456", {}, True),
        ("logs.example.com:7456", {"ALLOW_INSECURE": "0"}, True),
        ("logs.example.com:7456", {"ALLOW_INSECURE": "true"}, False),
        ("logs.example.com:7456", {"ALLOW_INSECURE": "1", "CA": "ca.pem"}, True),
        ("tls://logs.example.com:7456", {"ALLOW_INSECURE": "1"}, True),
        ("127.0.0.1:7456", {}, False),
        ("[::1]:7456", {}, False),
        ("tls://localhost:7456", {}, True),
    ],
)
def test_when_tls_is_used(monkeypatch, address, variables, encrypted):
    for name, value in variables.items():
        monkeypatch.setenv(f"LOGKILN_{name}", value)
    assert endpoint.find(address, "secret").tls is encrypted  # only decides; nothing is called


def test_a_ca_file_that_cannot_be_used(farm, certificates, tmp_path):
    with pytest.raises(InvalidError, match=r"missing\.pem: No such file"):
        Remote(farm.named, ca=tmp_path / "missing.pem")
    with pytest.raises(InvalidError, match="not a certificate"):
        Remote(farm.named, ca=certificates.ca.key)


def test_the_server_says_what_is_wrong_with_its_pair(certificates, tmp_path):
    good, expired = certificates.server, issue(tmp_path, "expired.test", days=-1)
    locked = issue(tmp_path, "locked.test", encryption=BestAvailableEncryption(b"phrase"))
    for certificate, key, reason in [
        (good.key, good.key, "not a certificate"),
        (good.cert, good.cert, "not a private key"),
        (good.cert, certificates.other.key, "not the key of the first certificate"),
        (good.cert, tmp_path / "missing", "No such file"),
        (expired.cert, expired.key, "valid only from"),
        (locked.cert, locked.key, "passphrase"),
    ]:
        with pytest.raises(InvalidError, match=reason):
            tls.load_pair(certificate, key)
