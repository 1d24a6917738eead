"""The certificates that the server presents."""

from datetime import UTC, datetime
from pathlib import Path

import grpc
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from logkiln_core import locations
from logkiln_core.errors import InvalidError
from logkiln_core.files import read_settings_file
from logkiln_server.store.blobs import write_atomically

Pair = tuple[bytes, bytes]  # a private key and its certificate chain, as PEM


def load_pair(certificate_file: Path, key_file: Path) -> Pair:
    """gRPC does not say what is wrong with a pair, so it is checked here."""
    try:
        chain = x509.load_pem_x509_certificates(read_settings_file(certificate_file))
    except ValueError:
        raise InvalidError(f"{certificate_file} is not a certificate in PEM form") from None
    try:
        key = load_pem_private_key(read_settings_file(key_file), password=None)
    except TypeError:
        raise InvalidError(f"{key_file} is protected by a passphrase, which the server cannot ask for") from None
    except (ValueError, UnsupportedAlgorithm):
        raise InvalidError(f"{key_file} is not a private key in PEM form") from None
    if key.public_key() != chain[0].public_key():
        raise InvalidError(f"{key_file} is not the key of the first certificate in {certificate_file}")
    if not isinstance(key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey):
        raise InvalidError(f"{key_file} is a kind of key that gRPC clients do not accept; use RSA or ECDSA")
    start, end = chain[0].not_valid_before_utc, chain[0].not_valid_after_utc
    if not start <= datetime.now(UTC) <= end:
        raise InvalidError(f"{certificate_file} is valid only from {start:%F %R} to {end:%F %R} UTC")
    return _pem(key), b"".join(certificate.public_bytes(Encoding.PEM) for certificate in chain)


def credentials(pair: Pair, data: Path) -> grpc.ServerCredentials:
    """A client that can read the data folder asks for the folder's own certificate by name, and so needs no CA."""
    if not (file := data / locations.CERTIFICATE_FILE).exists():
        write_atomically(file, _self_signed(locations.CERTIFICATE_NAME))
    return grpc.ssl_server_credentials([pair, load_pair(file, file)])


def _self_signed(host: str) -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(datetime(2000, 1, 1))
        .not_valid_after(datetime(9999, 12, 31))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(Encoding.PEM) + _pem(key)


def _pem(key: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
