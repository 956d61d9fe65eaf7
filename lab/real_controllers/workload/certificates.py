"""The certificate that kubeadm would make for a cluster's API server."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

# KubeadmControlPlane reads the expiry from the certificate of this name, and
# replaces a master some weeks before it.
_SUBJECT = x509.Name.from_rfc4514_string("CN=kube-apiserver")
_LIFETIME = datetime.timedelta(days=365)


def issue(address: str, ca: str, ca_key: str) -> tuple[bytes, bytes]:
    """Return a key and its certificate. All four are in PEM."""
    issuer = x509.load_pem_x509_certificate(ca.encode())
    key = ec.generate_private_key(ec.SECP256R1())
    start = datetime.datetime.now(datetime.timezone.utc)
    names = [x509.IPAddress(ipaddress.ip_address(address))]
    signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(
        issuer.public_key()
    )
    certificate = (
        x509.CertificateBuilder(
            issuer_name=issuer.subject,
            subject_name=_SUBJECT,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=start,
            not_valid_after=start + _LIFETIME,
        )
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(signer, critical=False)
        .sign(
            serialization.load_pem_private_key(ca_key.encode(), None),
            hashes.SHA256(),
        )
    )
    private = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption(),
    )
    return private, certificate.public_bytes(serialization.Encoding.PEM)
