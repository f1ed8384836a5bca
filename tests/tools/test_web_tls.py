"""`webFetch` connects to an address that it has checked. The certificate must still be that of the URL's host."""

import hashlib
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from junior.testing.model import Call, Say


class Page(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = b"" if self.path == "/away" else f"Served to {self.headers['Host']}".encode()
        self.send_response(200 if body else 302)
        self.send_header("Location", f"https://127.0.0.1:{self.server.server_port}/")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def certificate(tmp_path):
    return self_signed(tmp_path / "localhost.pem", "CN=Test")


def self_signed(path, subject):
    """A self-signed certificate for `localhost` alone, with its key."""
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string(subject),
        datetime.now(UTC),
    )
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return path


@pytest.fixture
def port(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        yield server.server_port
        server.shutdown()


def test_a_certificate_serves_its_own_name_and_no_other_at_that_address(sqlite_deployment, model, certificate, port):
    urls = [f"https://localhost:{port}/", f"https://127.0.0.1:{port}/", f"https://localhost:{port}/away"]
    model.script(Say(calls=[Call("webFetch", {"url": url}) for url in urls]), "Done.")
    sqlite_deployment.chat("Read them.", JUNIOR_WEB_ALLOWED_NETWORKS="127.0.0.1", SSL_CERT_FILE=str(certificate))
    named, by_address, redirected = model.requests[-1].results
    assert f"Served to localhost:{port}" in named
    assert "CERTIFICATE_VERIFY_FAILED" in by_address
    assert "CERTIFICATE_VERIFY_FAILED" in redirected


def test_a_teams_own_authority_adds_to_the_systems(sqlite_deployment, model, certificate, port, tmp_path):
    subject = bytes.fromhex("310d300b06035504030c04") + b"test"  # OpenSSL finds a certificate by the hash of this
    name = hashlib.sha1(subject).digest()[3::-1].hex()
    (tmp_path / f"{name}.0").write_bytes(certificate.read_bytes())
    trust = {"SSL_CERT_DIR": str(tmp_path), "SSL_CERT_FILE": str(self_signed(tmp_path / "own.pem", "CN=Own"))}
    model.script(Call("webFetch", {"url": f"https://localhost:{port}/"}), "Done.")
    sqlite_deployment.chat("Read it.", JUNIOR_WEB_ALLOWED_NETWORKS="127.0.0.1", **trust)
    assert "Served to localhost" in model.requests[-1].results[0]
