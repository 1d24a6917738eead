"""A server set up as for a farm. Tests share it where they need its options, or would disturb `server`."""

from types import SimpleNamespace

import pytest

from server.certificates import issue


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    authority = issue(folder, "ca.test")
    return SimpleNamespace(
        ca=authority, other=issue(folder, "other.test"), server=issue(folder, "localhost", authority)
    )


@pytest.fixture(scope="session")
def farm(start_shared_server, certificates):
    """It uses TLS, serves metrics, and takes three calls of a kind at once."""
    config = certificates.server.cert.with_name("farm.toml")
    config.write_text(
        'tls_cert = "localhost.crt"\ntls_key = "localhost.key"\nmetrics = "127.0.0.1:0"\nmax_streams = 3\n'
        'redact = "none"\n'
    )
    server = start_shared_server("--config", config)
    server.named = f"localhost:{server.address.rpartition(':')[2]}"
    server.ca = certificates.ca.cert
    return server
