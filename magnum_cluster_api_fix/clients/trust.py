"""Whether a cluster's copy of the cloud's CA fits the cloud's certificate."""

import contextlib
from http import client
import ssl
from urllib import parse

from oslo_log import log as logging

LOG = logging.getLogger(__name__)

# OpenSSL's codes for a certificate that no trusted CA has signed. The others,
# such as for one that has expired, are not mended by another CA.
_UNKNOWN_ISSUER = (2, 7, 18, 19, 20, 21)


def origin(url: str) -> str:
    """Return a URL's scheme and host, as they are written."""
    return "/".join(url.split("/")[:3])


def is_untrusted(url: str, authorities: str, timeout: float) -> bool:
    """Say whether none of these CAs has signed a server's certificate.

    It only shakes hands, and sends no request. Any other failure gives False.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # The OpenStack provider also trusts an intermediate CA by itself.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        context.load_verify_locations(cadata=authorities)
        address = parse.urlsplit(url)
        connection = client.HTTPSConnection(
            address.hostname or "",
            address.port,
            timeout=timeout,
            context=context,
        )
        with contextlib.closing(connection):
            connection.connect()
    except ssl.SSLCertVerificationError as error:
        return error.verify_code in _UNKNOWN_ISSUER
    except (OSError, ValueError, client.HTTPException) as error:
        LOG.debug("Cannot check the certificate of %s: %s", url, error)
    return False
