"""Nova over HTTP: servers, server groups and flavors."""

import re

from lab.cloud import records
from lab.cloud import routing
from lab.cloud import state
from lab.cloud.routing import Call
from lab.cloud.routing import Json

_NEWEST = 96
_FAULTS = {
    400: "badRequest",
    403: "forbidden",
    404: "itemNotFound",
    409: "conflictingRequest",
}


def error(code: int, text: str) -> Json:
    return {_FAULTS.get(code, "computeFault"): {"code": code, "message": text}}


service = routing.Service("compute", "compute", "/v2.1", error)
route = service.route


def _microversion(call: Call) -> int:
    headers = call.request.headers
    asked = headers.get("OpenStack-API-Version") or headers.get(
        "X-OpenStack-Nova-API-Version", "2.1"
    )
    if asked.endswith("latest"):
        return _NEWEST
    minor = int(asked.rpartition(".")[2])
    if minor > _NEWEST:
        raise state.Refusal(406, f"Version 2.{minor} is not supported.")
    return minor


@route("GET", "", None)
def versions(call: Call) -> Json:
    return {"versions": [version(call)["version"]]}


@route("GET", "/v2.1", None)
def version(call: Call) -> Json:
    limits = {"min_version": "2.1", "version": f"2.{_NEWEST}"}
    return {"version": call.version("v2.1", "v2.1", **limits)}


@route("GET", "/v2.1/servers", "servers:list")
def list_servers(call: Call) -> Json:
    found = [{"id": s.id, "name": s.name} for s in _servers(call)]
    return call.page("servers", found)


@route("GET", "/v2.1/servers/detail", "servers:list")
def list_servers_in_detail(call: Call) -> Json:
    return call.page("servers", [_show(call, s) for s in _servers(call)])


def _servers(call: Call) -> list[records.Server]:
    params = call.params
    project = call.token.project_id
    # Without all_tenants, Nova ignores a filter on the project.
    if call.flag("all_tenants"):
        call.enforce("servers:all_tenants")
        if not call.token.is_admin:
            raise state.Refusal(403, "Policy doesn't allow all_tenants.")
        project = params.get("project_id") or params.get("tenant_id")
    try:
        name = re.compile(params.get("name", ""))
    except re.error:
        raise state.Refusal(400, "Invalid input for name.") from None
    deleted = call.token.is_admin and call.flag("deleted")
    return [
        server
        for server in state.where(call.cloud.servers)
        + state.where(call.cloud.deleted_servers)
        if server.status.endswith("DELETED") == deleted
        and project in (None, server.project_id)
        and name.search(server.name)
        and params.get("status", server.status).upper() == server.status
        and params.get("uuid", server.id) == server.id
    ]


@route("GET", "/v2.1/servers/{}", "servers:show")
def show_server(call: Call, server: str) -> Json:
    return {"server": _show(call, call.find(call.cloud.servers, server))}


@route("DELETE", "/v2.1/servers/{}", "servers:delete")
def delete_server(call: Call, server: str) -> None:
    found = call.find(call.cloud.servers, server)
    call.cloud.delete_server(found, admin=call.token.is_admin)


def _show(call: Call, server: records.Server) -> Json:
    minor = _microversion(call)
    volumes = [
        {"id": v.id, "delete_on_termination": v.delete_on_termination}
        if minor >= 3
        else {"id": v.id}
        for v in state.where(call.cloud.volumes, server_id=server.id)
    ]
    body = {
        "id": server.id,
        "name": server.name,
        "status": server.status,
        "tenant_id": server.project_id,
        "metadata": {},
        "addresses": {},
        "flavor": {"original_name" if minor >= 47 else "id": server.flavor},
        "OS-EXT-STS:task_state": server.task_state,
        "OS-EXT-STS:vm_state": server.status.lower(),
        "os-extended-volumes:volumes_attached": volumes,
    }
    if minor >= 9:
        body["locked"] = server.locked
    if server.status == "ERROR":
        body["fault"] = {"code": 500, "message": server.fault}
    return body


@route("GET", "/v2.1/os-server-groups", "server_groups:list")
def list_groups(call: Call) -> Json:
    """Page by offset, with no links and no filters, as Nova does."""
    groups = state.where(call.cloud.server_groups)
    # Nova looks only at whether the parameter is there.
    if "all_projects" in call.params and call.token.is_admin:
        call.enforce("server_groups:all_projects")
    else:
        groups = [g for g in groups if g.project_id == call.token.project_id]
    start = int(call.params.get("offset", 0))
    page = groups[start : start + call.limit()]
    return {"server_groups": [_show_group(call, group) for group in page]}


@route("POST", "/v2.1/os-server-groups", "server_groups:create")
def create_group(call: Call) -> Json:
    wanted = call.request.json()["server_group"]
    group = call.cloud.add_server_group(
        wanted["name"],
        call.token.project_id,
        policy=wanted.get("policy") or wanted["policies"][0],
    )
    return {"server_group": _show_group(call, group)}


@route("GET", "/v2.1/os-server-groups/{}", "server_groups:show")
def show_group(call: Call, group: str) -> Json:
    found = call.find(call.cloud.server_groups, group)
    return {"server_group": _show_group(call, found)}


@route("DELETE", "/v2.1/os-server-groups/{}", "server_groups:delete")
def delete_group(call: Call, group: str) -> None:
    groups = call.cloud.server_groups
    groups.pop(call.find(groups, group).id, None)


def _show_group(call: Call, group: records.ServerGroup) -> Json:
    minor = _microversion(call)
    members = [
        server.id
        for server in list(call.cloud.servers.values())
        if server.server_group_id == group.id
    ]
    body: Json = {"id": group.id, "name": group.name, "members": members}
    if minor >= 13:
        body["project_id"] = group.project_id
    if minor >= 64:
        return {**body, "policy": group.policy, "rules": {}}
    return {**body, "policies": [group.policy], "metadata": {}}


@route("GET", "/v2.1/flavors(?:/detail)?", "flavors:list")
def list_flavors(call: Call) -> Json:
    flavors = state.where(call.cloud.flavors)
    return {"flavors": [vars(flavor) for flavor in flavors]}


@route("GET", "/v2.1/flavors/{}", "flavors:show")
def show_flavor(call: Call, flavor: str) -> Json:
    return {"flavor": vars(call.find(call.cloud.flavors, flavor))}
