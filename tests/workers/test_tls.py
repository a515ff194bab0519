"""A server behind TLS, with a certificate that only this test's files vouch for."""

import asyncio
import ssl
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from devloop.api import UsageError
from devloop.workers.remote import Patience, RemoteJobs
from tests.workers.temporal import running_worker

pytestmark = pytest.mark.extended


@pytest.fixture
def certificate(tmp_path):
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=test"),
        datetime.now(UTC),
    )
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem = serialization.Encoding.PEM
    (tmp_path / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    (tmp_path / "certificate.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    return tmp_path / "certificate.pem"


@pytest.fixture
async def encrypted(address, certificate):
    """The address of a relay to the server."""

    async def carry(reader, writer):
        with closing(writer), suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)

    async def relay(reader, writer):
        replies, requests = await asyncio.open_connection(*address.split(":"))
        await asyncio.gather(carry(reader, requests), carry(replies, writer))

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_name("key.pem"))
    context.set_alpn_protocols(["h2"])
    with closing(await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)) as listener:
        yield f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"


async def test_a_worker_works_over_tls_and_an_unknown_certificate_is_refused(
    server, encrypted, certificate, jobs, tmp_path
):
    with pytest.raises(UsageError, match="InvalidCertificate"):
        await RemoteJobs(replace(server, address=encrypted, tls=True), Patience(at_start=0)).check()

    settings = {"DEVLOOP_TEMPORAL_ADDRESS": f"https://{encrypted}", "SSL_CERT_FILE": certificate}
    async with running_worker(server, tmp_path / "worker", **settings):
        assert await jobs.output(RemoteJobs(server), "echo private") == "private\n"
