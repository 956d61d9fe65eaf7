"""Changes to OpenStack's resources."""

from magnum_cluster_api_fix.clients import cloud as clouds
from magnum_cluster_api_fix.clients import credentials
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.cloud_http import path_of
from magnum_cluster_api_fix.model.actions import CreateCredential
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.cloud import Credential
from magnum_cluster_api_fix.model.cloud import Port
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.permissions import Offer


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
    changes = {"name": f"{parent.name}sub", "description": parent.description}
    cloud.clients[port.api.service].request(
        Call(Verb.UPDATE, port.api),
        path_of("ports", port.id),
        body={"port": changes},
    )


def create_credential(cloud: clouds.Cloud, wanted: CreateCredential) -> Offer:
    """Make it, with all roles of the caller's token, and describe it."""
    call, key = Call(Verb.CREATE, Api.CREDENTIALS), "application_credential"
    caller = wanted.request
    body = {"name": caller.name, "description": wanted.description}
    made = (
        cloud.clients[call.service]
        .post_as(
            caller.token,
            call,
            path_of("users", caller.user_id, f"{key}s"),
            {key: {**body, "unrestricted": False}},
        )
        .get(key)
    )
    auth = {
        f"{key}_{part}": fields.text(made, part) for part in ("id", "secret")
    }
    if not all(auth.values()):
        raise errors.malformed(call)
    entry = {**wanted.settings, "auth": {**wanted.settings["auth"], **auth}}
    roles = (fields.text(each, "name") for each in fields.items(made, "roles"))
    return Offer(
        caller.name,
        credentials.secret_data(entry),
        is_application_credential=True,
        project_id=fields.text(made, "project_id"),
        roles=frozenset(map(str.lower, roles)),
        unrestricted=bool(fields.at(made, "unrestricted")),
    )
