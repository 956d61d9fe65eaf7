"""Changes to OpenStack's resources."""

from magnum_cluster_api_fix.clients import cloud as clouds
from magnum_cluster_api_fix.clients.cloud_http import path_of
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.cloud import Credential
from magnum_cluster_api_fix.model.cloud import Port
from magnum_cluster_api_fix.model.cloud import Resource


def delete(cloud: clouds.Cloud, resource: Resource) -> None:
    """Delete a resource. It is no error if it has gone already."""
    # Octavia and Cinder refuse a second request.
    if resource.is_going:
        return
    client = cloud.clients[resource.api.service]
    if isinstance(resource, Port) and resource.is_router_interface:
        client.request(
            Call(Verb.UPDATE, Api.ROUTERS),
            path_of("routers", resource.device_id, "remove_router_interface"),
            body={"port_id": resource.id},
        )
        return
    if isinstance(resource, Credential):
        path = path_of("users", resource.user_id, "application_credentials")
    else:
        path, _ = clouds.COLLECTIONS[resource.api]
    client.request(
        Call(Verb.DELETE, resource.api),
        path + path_of(resource.id),
        {"cascade": True} if resource.api is Api.BALANCERS else {},
    )


def describe_like(
    cloud: clouds.Cloud, port: Resource, parent: Resource
) -> None:
    """Give a subport its parent's description, and a name derived from it."""
    fields = {"name": f"{parent.name}sub", "description": parent.description}
    cloud.clients[port.api.service].request(
        Call(Verb.UPDATE, port.api),
        path_of("ports", port.id),
        body={"port": fields},
    )
