"""The certificate, users and kubeconfigs of every API server in a process.

They are shared because the driver's Rust client reads its kubeconfig once.
"""

import datetime
import functools
import ipaddress
import json
import secrets

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from lab import processes
from lab import shared
from lab.kube import kinds

MAGNUM = "magnum"
LAB = "lab"


class Access:
    def __init__(self) -> None:
        folder = shared.folder()
        self.ca = folder / "ca.crt"
        self.certificate = folder / "server.crt"
        self.key = folder / "server.key"
        self.token_file = folder / "tokens.csv"
        self.tokens = {user: secrets.token_hex() for user in (MAGNUM, LAB)}
        self.token_file.write_text(
            f"{self.tokens[MAGNUM]},{MAGNUM},1\n"
            f"{self.tokens[LAB]},{LAB},2,system:masters\n"
        )
        self._issue()

    def kubeconfig(self, url: str, user: str) -> str:
        cluster = {"server": url, "certificate-authority": str(self.ca)}
        context = {
            "cluster": "lab",
            "user": user,
            "namespace": kinds.NAMESPACE,
        }
        return json.dumps(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": "lab",
                "contexts": [{"name": "lab", "context": context}],
                "clusters": [{"name": "lab", "cluster": cluster}],
                "users": [
                    {"name": user, "user": {"token": self.tokens[user]}}
                ],
            }
        )

    def _issue(self) -> None:
        ca_key = ec.generate_private_key(ec.SECP256R1())
        key = ec.generate_private_key(ec.SECP256R1())
        signing_only = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
        ca = (
            _draft("lab-ca", ca_key)
            .add_extension(x509.BasicConstraints(True, None), True)
            .add_extension(signing_only, True)
        )
        address = x509.IPAddress(ipaddress.ip_address(processes.LOOPBACK))
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(
            ca_key.public_key()
        )
        server = (
            _draft("lab", key)
            .add_extension(x509.SubjectAlternativeName([address]), False)
            .add_extension(issuer, False)
        )
        pem = serialization.Encoding.PEM
        for path, draft in ((self.ca, ca), (self.certificate, server)):
            signed = draft.sign(ca_key, hashes.SHA256())
            path.write_bytes(signed.public_bytes(pem))
        self.key.write_bytes(
            key.private_bytes(
                pem,
                serialization.PrivateFormat.TraditionalOpenSSL,
                serialization.NoEncryption(),
            )
        )


def _draft(
    name: str, key: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    now = datetime.datetime.now(datetime.timezone.utc)
    public = key.public_key()
    identifier = x509.SubjectKeyIdentifier.from_public_key(public)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
        .issuer_name(x509.Name.from_rfc4514_string("CN=lab-ca"))
        .public_key(public)
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + datetime.timedelta(days=30))
        .add_extension(identifier, False)
    )


@functools.cache
def get() -> Access:
    return Access()
