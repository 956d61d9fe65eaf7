"""Creating servers and their volumes, and why that can fail."""

from collections.abc import Sequence
from typing import Any

from lab.fake_cloud import records
from lab.fake_cloud import state


def create_volume(
    cloud: state.State, name: str, project: str, **fields: Any
) -> records.Volume:
    status = "creating" if project in cloud.without_storage else "available"
    return cloud.add_volume(name, project, status=status, **fields)


def create_server(
    cloud: state.State,
    name: str,
    project: str,
    *,
    flavor_id: str,
    image_id: str | None,
    ports: Sequence[records.Port],
    volumes: Sequence[records.Volume],
    **fields: Any,
) -> records.Server:
    """Boot as Nova would. ``image_id`` is None for a boot from a volume."""
    if image_id and image_id not in cloud.images:
        raise state.Refusal(400, f"Image {image_id} could not be found.")
    if flavor_id not in cloud.flavors:
        raise state.Refusal(400, f"Flavor {flavor_id} could not be found.")
    used = len(state.where(cloud.servers, project_id=project))
    quota = cloud.server_quotas.get(project)
    if quota is not None and used >= quota:
        raise state.Refusal(
            403,
            "Quota exceeded for instances: Requested 1, but already used "
            f"{used} of {quota} instances",
        )
    server = cloud.add_server(
        name, project, flavor=cloud.flavors[flavor_id].name, **fields
    )
    if project in cloud.without_hosts or server.flavor == state.NO_HOST_FLAVOR:
        server.status, server.fault = "ERROR", "No valid host was found. "
    else:
        for port in ports:
            port.device_id, port.device_owner = server.id, "compute:nova"
    for volume in volumes:
        volume.server_id = server.id
    return server
