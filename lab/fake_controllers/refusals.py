"""The cloud's refusals, worded as the provider's OpenStack client does."""

import json

from lab.fake_cloud import neutron
from lab.fake_cloud import nova
from lab.fake_cloud import octavia
from lab.fake_cloud import state
from lab.fake_cloud import storage
from lab.fake_controllers.world import World

_SERVICES = {
    "servers": (nova.service, "v2.1"),
    "volumes": (storage.cinder, "v3"),
    "lbaas": (octavia.service, "v2.0"),
}
_EXPECTED = {"DELETE": "202 204", "POST": "200 202", "PUT": "200"}


def worded(
    world: World, refusal: state.Refusal, path: str, method: str = "DELETE"
) -> str:
    """``path`` is like ``ports/ID``, which also says whose answer it is."""
    service, version = _SERVICES.get(
        path.partition("/")[0], (neutron.service, "v2.0")
    )
    url = f"{world.cloud.url}/{service.prefix}/{version}/{path}"
    body = json.dumps(service.error(refusal.status, str(refusal)))
    return (
        f"Expected HTTP response code [{_EXPECTED[method]}] when accessing "
        f"[{method} {url}], but got {refusal.status} instead: {body}"
    )
