"""Certificates made on the spot."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def issue(folder, host, signer=None, days=1, encryption=None):
    """Write HOST.crt and HOST.key. Without a signer it is an authority."""
    private = rsa.generate_private_key(65537, 2048) if signer else ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)]), datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(
            signer.name if signer else name, name, private.public_key(), x509.random_serial_number()
        )
        .not_valid_before(now - timedelta(days=9))
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.BasicConstraints(ca=not signer, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(signer.private if signer else private, hashes.SHA256())
    )
    cert, key = folder / f"{host}.crt", folder / f"{host}.key"
    cert.write_bytes(certificate.public_bytes(Encoding.PEM))
    key.write_bytes(private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, encryption or NoEncryption()))
    return SimpleNamespace(cert=cert, key=key, name=name, private=private)
