"""Nova over HTTP: servers, server groups and flavors."""

import re
import urllib.parse

from lab import httpd
from lab.fake_cloud import booting
from lab.fake_cloud import records
from lab.fake_cloud import routing
from lab.fake_cloud import state
from lab.fake_cloud.routing import Call
from lab.fake_cloud.routing import Json

_Ports = dict[str, list[records.Port]]

_NEWEST = 96
# From this microversion Nova shows what it knows of a cell that is down.
_DOWN_CELLS = 69
_TIME = "%Y-%m-%dT%H:%M:%SZ"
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
    unknown = [{"id": s.id, "status": "UNKNOWN"} for s in _unknown(call)]
    return call.page("servers", unknown + found)


@route("GET", "/v2.1/servers/detail", "servers:list")
def list_servers_in_detail(call: Call) -> Json:
    found = {server.id: server for server in _servers(call)}
    ids = [{"id": each} for each in found]
    body = call.page("servers", [*map(_minimal, _unknown(call)), *ids])
    # Only this page is worked out, and with one pass over the ports.
    ports = _ports_by_device(call)
    body["servers"] = [
        _show(call, found[each["id"]], ports) if each["id"] in found else each
        for each in body["servers"]
    ]
    return body


def _ports_by_device(call: Call) -> _Ports:
    found: _Ports = {}
    for port in state.where(call.cloud.ports):
        found.setdefault(port.device_id, []).append(port)
    return found


def _unknown(call: Call) -> list[records.Server]:
    """Servers of down cells, which any filter or paging leaves out."""
    filters = set(call.params) - {"all_tenants"}
    if filters or _microversion(call) < _DOWN_CELLS:
        return []
    return [
        server
        for server in state.where(call.cloud.servers)
        if call.cloud.in_down_cell(server)
        and (
            call.flag("all_tenants")
            or server.project_id == call.token.project_id
        )
    ]


def _minimal(server: records.Server) -> Json:
    return {
        "id": server.id,
        "status": "UNKNOWN",
        "tenant_id": server.project_id,
        "created": server.created_at.strftime(_TIME),
    }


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
        and not call.cloud.in_down_cell(server)
        and project in (None, server.project_id)
        and name.search(server.name)
        and params.get("status", server.status).upper() == server.status
        and params.get("uuid", server.id) == server.id
    ]


@route("GET", "/v2.1/servers/{}", "servers:show")
def show_server(call: Call, server: str) -> Json:
    found = call.find(call.cloud.servers, server)
    if call.cloud.in_down_cell(found) and _microversion(call) >= _DOWN_CELLS:
        return {
            "server": {
                **_minimal(found),
                "user_id": found.user_id or "UNKNOWN",
                "image": "",
                "flavor": {"original_name": found.flavor},
                "OS-EXT-AZ:availability_zone": "UNKNOWN",
                "OS-EXT-STS:power_state": 0,
            }
        }
    return {"server": _show(call, _reach(call, found), _ports_by_device(call))}


def _reach(call: Call, server: records.Server) -> records.Server:
    if call.cloud.in_down_cell(server):
        raise state.Refusal(
            500,
            "Unexpected API Error.\n<class 'nova.exception.NovaException'>",
        )
    return server


@route("POST", "/v2.1/servers", "servers:create")
def create_server(call: Call) -> httpd.Response:
    cloud, body = call.cloud, call.request.json()
    wanted = body["server"]
    networks = [] if wanted["networks"] == "none" else wanted["networks"]
    server = booting.create_server(
        cloud,
        wanted["name"],
        call.token.project_id,
        flavor_id=wanted["flavorRef"],
        image_id=wanted.get("imageRef"),
        ports=[call.find(cloud.ports, n["port"]) for n in networks],
        volumes=[
            call.find(cloud.volumes, device["uuid"])
            for device in wanted.get("block_device_mapping_v2", [])
            if device["source_type"] == "volume"
        ],
        server_group_id=body.get("os:scheduler_hints", {}).get("group"),
        user_id=call.token.user_id,
    )
    return httpd.Response.json({"server": {"id": server.id}}, 202)


@route("DELETE", "/v2.1/servers/{}", "servers:delete")
def delete_server(call: Call, server: str) -> None:
    found = _reach(call, call.find(call.cloud.servers, server))
    call.cloud.delete_server(found, admin=call.token.is_admin)


@route("POST", "/v2.1/servers/{}/action", "servers:update")
def act_on_server(call: Call, server: str) -> httpd.Response:
    found = _reach(call, call.find(call.cloud.servers, server))
    (action,) = call.request.json()
    if action == "forceDelete":
        call.cloud.delete_server(found, call.token.is_admin, force=True)
    elif action in ("lock", "unlock"):
        found.locked = action == "lock"
    else:
        raise state.Refusal(400, f"There is no such action: {action}")
    return httpd.Response(202)


def _show(call: Call, server: records.Server, ports: _Ports) -> Json:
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
        "user_id": server.user_id,
        "created": server.created_at.strftime(_TIME),
        "metadata": {},
        "addresses": _addresses(call, ports.get(server.id, [])),
        "flavor": {"original_name" if minor >= 47 else "id": server.flavor},
        "OS-EXT-STS:task_state": server.task_state,
        "OS-EXT-STS:vm_state": server.status.lower(),
        "OS-SRV-USG:launched_at": None
        if server.status == "BUILD" or "No valid host" in server.fault
        else server.created_at.strftime("%Y-%m-%dT%H:%M:%S.%f"),
        "os-extended-volumes:volumes_attached": volumes,
    }
    if minor >= 9:
        body["locked"] = server.locked
    if server.status == "ERROR":
        body["fault"] = {"code": 500, "message": server.fault}
    return body


def _addresses(call: Call, ports: list[records.Port]) -> Json:
    found: Json = {}
    for port in ports:
        if network := call.cloud.networks.get(port.network_id):
            found.setdefault(network.name, []).extend(
                {
                    "addr": ip["ip_address"],
                    "version": 4,
                    "OS-EXT-IPS:type": "fixed",
                }
                for ip in port.fixed_ips
            )
    return found


@route("GET", "/v2.1/limits", "limits:show")
def show_limits(call: Call) -> Json:
    project = call.params["tenant_id"]
    servers = state.where(call.cloud.servers, project_id=project)
    flavors = [
        flavor
        for server in servers
        for flavor in state.where(call.cloud.flavors, name=server.flavor)
    ]
    most = call.cloud.server_quotas.get(project, -1)
    absolute = {
        "totalInstancesUsed": len(servers),
        "maxTotalInstances": most,
        "totalCoresUsed": sum(flavor.vcpus for flavor in flavors),
        "maxTotalCores": -1,
        "totalRAMUsed": sum(flavor.ram for flavor in flavors),
        "maxTotalRAMSize": -1,
    }
    return {"limits": {"rate": [], "absolute": absolute}}


@route("GET", "/v2.1/os-availability-zone", "zones:list")
def list_zones(call: Call) -> Json:
    zone = {"zoneName": "nova", "zoneState": {"available": True}}
    return {"availabilityZoneInfo": [zone]}


@route("GET", "/v2.1/os-services", "compute_services:list")
def list_services(call: Call) -> Json:
    """One compute host that is up, and one in each cell that is down."""
    if not call.token.is_admin:
        raise state.Refusal(
            403,
            "Policy doesn't allow os_compute_api:os-services:list to be "
            "performed.",
        )
    compute = {"binary": "nova-compute"}
    up = {"status": "enabled", "state": "up", "zone": "nova"}
    services = [{**compute, "host": "compute-0", **up}]
    if _microversion(call) >= _DOWN_CELLS:
        services += [
            {**compute, "host": f"compute-{number}", "status": "UNKNOWN"}
            for number, _ in enumerate(call.cloud.down_cells, 1)
        ]
    return {"services": call.filtered(services)}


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
        user_id=call.token.user_id,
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
    # Nova asks each member's cell, and does not expect it to be down.
    members = [
        _reach(call, server).id
        for server in list(call.cloud.servers.values())
        if server.server_group_id == group.id
        and server.status != "SOFT_DELETED"
    ]
    body: Json = {"id": group.id, "name": group.name, "members": members}
    if minor >= 13:
        body.update(project_id=group.project_id, user_id=group.user_id)
    if minor >= 64:
        return {**body, "policy": group.policy, "rules": {}}
    return {**body, "policies": [group.policy], "metadata": {}}


@route("POST", "/v2.1/os-keypairs", "keypairs:create")
def create_key_pair(call: Call) -> httpd.Response:
    name, user = call.request.json()["keypair"]["name"], call.token.user_id
    call.cloud.key_pairs.add((user, name))
    return httpd.Response.json(
        {"keypair": {"name": name, "user_id": user}}, 201
    )


@route("GET", "/v2.1/os-keypairs/{}", "keypairs:show")
def show_key_pair(call: Call, quoted: str) -> Json:
    name = urllib.parse.unquote(quoted)
    user = call.params.get("user_id", call.token.user_id)
    if (user, name) not in call.cloud.key_pairs:
        raise state.Refusal(404, f"Keypair {name} not found for user {user}")
    return {"keypair": {"name": name, "user_id": user}}


@route("GET", "/v2.1/flavors(?:/detail)?", "flavors:list")
def list_flavors(call: Call) -> Json:
    flavors = state.where(call.cloud.flavors)
    return {"flavors": [flavor.fields() for flavor in flavors]}


@route("GET", "/v2.1/flavors/{}", "flavors:show")
def show_flavor(call: Call, flavor: str) -> Json:
    return {"flavor": call.find(call.cloud.flavors, flavor).fields()}
