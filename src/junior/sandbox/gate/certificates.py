"""The gate's own certificate authority. Its key never leaves this process, and only sandboxes trust it."""

import functools
import ipaddress
import os
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_NAME = x509.Name.from_rfc4514_string("CN=Junior's gate")
_PEM = serialization.Encoding.PEM


@functools.cache
def authority() -> bytes:
    """Its certificate, as PEM."""
    usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)  # signs certificates and lists
    identifier = x509.SubjectKeyIdentifier.from_public_key(_key().public_key())
    builder = _builder(_NAME, _key()).add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
    builder = builder.add_extension(usage, critical=True).add_extension(identifier, critical=False)
    return builder.sign(_key(), hashes.SHA256()).public_bytes(_PEM)


@functools.cache
def server_context(host: str) -> ssl.SSLContext:
    """What the gate shows a command in that host's name. Ask only for hosts that have a route."""
    key = ec.generate_private_key(ec.SECP256R1())
    try:
        name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        name = x509.DNSName(host)
    builder = _builder(x509.Name.from_rfc4514_string("O=Junior"), key)
    for extension in (
        x509.SubjectAlternativeName([name]),
        x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH]),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(_key().public_key()),
    ):
        builder = builder.add_extension(extension, critical=False)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with os.fdopen(os.memfd_create("certificate"), "wb", buffering=0) as file:  # `ssl` reads only files
        file.write(builder.sign(_key(), hashes.SHA256()).public_bytes(_PEM))
        file.write(key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context


@functools.cache
def _key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _builder(subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    since, until = now - timedelta(days=1), now + timedelta(days=3650)
    return x509.CertificateBuilder(_NAME, subject, key.public_key(), x509.random_serial_number(), since, until)
