"""Changes to OpenStack's resources."""

import dataclasses

from magnum_cluster_api_fix.clients import cloud as clouds
from magnum_cluster_api_fix.clients import cloud_http
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.cloud_http import Json
from magnum_cluster_api_fix.clients.cloud_http import path_of
from magnum_cluster_api_fix.model import rotation
from magnum_cluster_api_fix.model.actions import CreateCredential
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.cloud import Credential
from magnum_cluster_api_fix.model.cloud import Port
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.permissions import Offer


class Writer(cloud_http.Client):
    """A reader's connection and token, with the right to write."""

    can_write = True

    def __init__(self, cloud: clouds.Cloud, api: Api) -> None:
        vars(self).update(vars(cloud.clients[api.service]))

    def post_as(self, token: str, call: Call, path: str, body: Json) -> Json:
        """Send Keystone one request with a user's token, and log no body."""
        try:
            session = self._keystone()
            with self._waiting(), errors.deadline(self._timeout()):
                response = session.post(
                    cloud_http.identity_url(session) + path,
                    json=body,
                    headers={"X-Auth-Token": token},
                    authenticated=False,
                    raise_exc=False,
                    log=False,
                )
        except Exception as error:
            raise errors.unreachable(call, error) from error
        if response.ok:
            return errors.json_object(response) or {}
        failed = errors.from_response(call, response)
        if failed.forbidden:
            # It is the user who is forbidden, and the answer is theirs.
            refusal = dataclasses.replace(
                failed.failure, problem=Problem.REFUSED
            )
            raise errors.ServiceError.of(refusal)
        raise failed


def delete(cloud: clouds.Cloud, resource: Resource) -> None:
    """Delete a resource. It is no error if it has gone already."""
    client = Writer(cloud, resource.api)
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
        path = resource.api.path
    client.request(
        Call(Verb.DELETE, resource.api),
        path + path_of(resource.id),
        {"cascade": True} if resource.api is Api.BALANCERS else {},
    )


def create_credential(cloud: clouds.Cloud, wanted: CreateCredential) -> Offer:
    """Create an application credential, and log in with it.

    It gets all roles of the caller's token.
    """
    call, key = Call(Verb.CREATE, Api.CREDENTIALS), "application_credential"
    request = wanted.request
    body = {"name": request.name, "description": wanted.description}
    answer = Writer(cloud, Api.CREDENTIALS).post_as(
        request.token,
        call,
        path_of("users", request.caller.user_id, f"{key}s"),
        {key: {**body, "unrestricted": False}},
    )
    made_id = fields.text(answer, key, "id")
    secret = fields.text(answer, key, "secret")
    if not (made_id and secret):
        raise errors.malformed(call)
    auth = {
        **wanted.settings["auth"],
        f"{key}_id": made_id,
        f"{key}_secret": secret,
    }
    data = rotation.secret_data({**wanted.settings, "auth": auth})
    try:
        login = cloud.log_in_with(made_id, secret)
    except errors.ServiceError as error:
        return Offer(request.name, data, None, error.failure.summary)
    if login is None:
        return Offer(request.name, data, None, "Keystone refuses it")
    return Offer(request.name, data, login, is_application_credential=True)
