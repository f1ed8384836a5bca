"""Gives a loopback server real host names: an HTTPS proxy that ends TLS itself, and never looks a name up."""

import asyncio
import datetime
import ssl
from contextlib import asynccontextmanager, closing, suppress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

PEM = serialization.Encoding.PEM


class TlsProxy:
    """Answers CONNECT for port 443 of `hosts`. `authority` is the file to trust, and `refused` has the other lines."""

    def __init__(self, hosts, folder):
        self.authority, self.refused = folder / "authority.pem", []
        self._targets = {f"{host}:443" for host in hosts}
        self._context = _certify(hosts, self.authority, folder / "server.pem")
        self._tunnels = set()

    @asynccontextmanager
    async def serving(self, upstream_port):
        """Listen at `url`. `upstream_port()` gives the loopback port that takes the decrypted bytes."""

        def accept(reader, writer):
            tunnel = asyncio.create_task(self._tunnel(reader, writer, upstream_port()))
            self._tunnels.add(tunnel)
            tunnel.add_done_callback(self._tunnels.discard)

        async with await asyncio.start_server(accept, "127.0.0.1", 0) as server:
            self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            yield
            server.close()
            for tunnel in self._tunnels:
                tunnel.cancel()
            await asyncio.gather(*self._tunnels, return_exceptions=True)

    async def _tunnel(self, reader, writer, port):
        socket = writer.transport
        try:
            with suppress(OSError, asyncio.IncompleteReadError):
                line = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").partition(" HTTP/")[0]
                method, _, target = line.partition(" ")
                if method != "CONNECT" or target not in self._targets:
                    self.refused.append(line)
                    writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
                    return
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await writer.start_tls(self._context)
                answers, upstream = await asyncio.open_connection("127.0.0.1", port)
                await asyncio.gather(_copy(reader, upstream), _copy(answers, writer))
        finally:
            # A polite end of TLS would wait for a client that keeps its connection.
            socket.abort()


async def _copy(reader, writer):
    with closing(writer), suppress(OSError):
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()


def _certify(hosts, authority_file, server_file):
    """Make an authority and its one certificate, with the extensions that Python 3.13's strict checks demand."""
    signer, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    issuer, now = x509.Name.from_rfc4514_string("CN=Test authority"), datetime.datetime.now(datetime.UTC)

    def certificate(subject, public_key, critical, others):
        day = datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(issuer, subject, public_key, x509.random_serial_number())
        builder = builder.not_valid_before(now - day).not_valid_after(now + day)
        identifiers = [
            x509.SubjectKeyIdentifier.from_public_key(public_key),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
        ]
        for extension in [*critical, *others, *identifiers]:
            builder = builder.add_extension(extension, extension in critical)
        return builder.sign(signer, hashes.SHA256()).public_bytes(PEM)

    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    as_authority = [x509.BasicConstraints(ca=True, path_length=0), signs_certificates]
    authority_file.write_bytes(certificate(issuer, signer.public_key(), as_authority, []))
    as_server = [
        x509.SubjectAlternativeName([x509.DNSName(host) for host in hosts]),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
    ]
    server_file.write_bytes(
        certificate(x509.Name.from_rfc4514_string(f"CN={hosts[0]}"), key.public_key(), [], as_server)
        + key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server_file)
    return context
