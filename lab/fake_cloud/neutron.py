"""Neutron over HTTP, mostly alike for each resource."""

import dataclasses
import ipaddress

from lab import httpd
from lab.fake_cloud import records
from lab.fake_cloud import routing
from lab.fake_cloud import state
from lab.fake_cloud.routing import Call
from lab.fake_cloud.routing import Json

service = routing.Service(
    "network",
    "network",
    "",
    lambda code, text: {
        "NeutronError": {"type": "Error", "message": text, "detail": ""}
    },
)
route = service.route
_TIME = "%Y-%m-%dT%H:%M:%SZ"


@route("GET", "", None)
def versions(call: Call) -> Json:
    return {"versions": [call.version("v2.0", "v2.0")]}


def _show(call: Call, record: records.Record) -> Json:
    body = {**record.fields(_TIME), "tenant_id": record.project_id}
    if isinstance(record, records.Network):
        body["router:external"] = body.pop("external")
    for trunk in state.where(call.cloud.trunks, port_id=record.id):
        body["trunk_details"] = {
            "trunk_id": trunk.id,
            "sub_ports": trunk.sub_ports,
        }
    if isinstance(record, records.FloatingIP):
        body["status"] = "ACTIVE" if record.port_id else "DOWN"
        body["router_id"] = call.cloud.router_of(record, call.routers)
    return body


def _settable(kind: type[records.Record], wanted: Json) -> Json:
    """Keep the part of a request that the record has fields for."""
    names = {field.name for field in dataclasses.fields(kind)}
    names -= {"id", "project_id", "created_at"}
    return {name: value for name, value in wanted.items() if name in names}


def _complete(call: Call, record: records.Record) -> None:
    """Fill in what Neutron chooses for a new resource."""
    cloud = call.cloud
    if isinstance(record, records.Port):
        shared = (record.network_id, call.token.project_id) in cloud.shares
        network = (
            cloud.networks[record.network_id]
            if shared
            else call.find(cloud.networks, record.network_id)
        )
        subnets = [
            call.find(cloud.subnets, ip["subnet_id"])
            for ip in record.fixed_ips
        ] or state.where(cloud.subnets, network_id=network.id)[:1]
        record.fixed_ips = [cloud.free_address(subnet) for subnet in subnets]
    elif isinstance(record, records.FloatingIP):
        taken = {
            a.floating_ip_address for a in state.where(cloud.floating_ips)
        }
        hosts = ipaddress.ip_network(cloud.public_range).hosts()
        free = (a for a in map(str, hosts) if a not in taken)
        record.floating_ip_address = next(free)


def _serve(
    path: str,
    table: str,
    kind: type[records.Record],
    deleter: str | None = None,
) -> None:
    """Add a collection's routes. ``table`` and ``deleter`` are State's."""
    key = path.replace("-", "_")

    @route("GET", f"/v2.0/{path}", f"{table}:list")
    def list_all(call: Call) -> Json:
        if kind is records.Trunk and not call.cloud.has_trunks:
            raise state.Refusal(404, "The resource could not be found.")
        # Even for a project that does not exist.
        if kind is records.SecurityGroup and (
            project := call.params.get("project_id")
        ):
            call.cloud.ensure_default_group(project)
        visible = {
            record.id: record
            for record in state.where(getattr(call.cloud, table))
            if call.sees(record) or getattr(record, "external", False)
        }
        if call.params.keys() - {"limit", "marker", "fields"}:
            shown = [_show(call, record) for record in visible.values()]
            body = call.page(key, call.filtered(shown))
        else:
            # Of a whole cloud, only this page is worked out.
            body = call.page(key, [{"id": each} for each in visible])
            body[key] = [_show(call, visible[i["id"]]) for i in body[key]]
        return body | {key: call.chosen_fields(body[key])}

    @route("GET", f"/v2.0/{path}/{{}}", f"{table}:show")
    def show(call: Call, record_id: str) -> Json:
        found = getattr(call.cloud, table).get(record_id)
        if not getattr(found, "external", False):
            found = call.find(getattr(call.cloud, table), record_id)
        return {key[:-1]: _show(call, found)}

    @route("POST", f"/v2.0/{path}", f"{table}:create")
    def create(call: Call) -> httpd.Response:
        call.cloud.check_network_quota(call.token.project_id, key[:-1])
        wanted = _settable(kind, call.request.json()[key[:-1]])
        record = kind(project_id=call.token.project_id, **wanted)
        _complete(call, record)
        state.add(getattr(call.cloud, table), record)
        return httpd.Response.json({key[:-1]: _show(call, record)}, 201)

    @route("PUT", f"/v2.0/{path}/{{}}", f"{table}:update")
    def update(call: Call, record_id: str) -> Json:
        found = call.find(getattr(call.cloud, table), record_id)
        wanted = call.request.json()[key[:-1]]
        # An update that names no port takes a floating IP off its port.
        if kind is records.FloatingIP and not wanted:
            wanted = {"port_id": None}
        vars(found).update(_settable(kind, wanted))
        return {key[:-1]: _show(call, found)}

    @route("PUT", f"/v2.0/{path}/{{}}/tags", f"{table}:update")
    def replace_tags(call: Call, record_id: str) -> Json:
        found = call.find(getattr(call.cloud, table), record_id)
        found.tags = call.request.json()["tags"]
        return {"tags": found.tags}

    @route("DELETE", f"/v2.0/{path}/{{}}", f"{table}:delete")
    def delete(call: Call, record_id: str) -> None:
        found = call.find(getattr(call.cloud, table), record_id)
        if kind is records.Port:
            call.cloud.delete_port(found, call.token.is_admin)
        elif deleter:
            getattr(call.cloud, deleter)(found)
        else:
            getattr(call.cloud, table).pop(found.id, None)


_serve("networks", "networks", records.Network, "delete_network")
_serve("subnets", "subnets", records.Subnet, "delete_subnet")
_serve("routers", "routers", records.Router, "delete_router")
_serve(
    "security-groups",
    "security_groups",
    records.SecurityGroup,
    "delete_security_group",
)
_serve("ports", "ports", records.Port)
_serve("trunks", "trunks", records.Trunk)
_serve("floatingips", "floating_ips", records.FloatingIP)


@route("POST", "/v2.0/floatingips/{}/port_forwardings", "floating_ips:update")
def forward_port(call: Call, address: str) -> httpd.Response:
    wanted = call.request.json()["port_forwarding"]
    call.find(call.cloud.floating_ips, address).port_forwardings.append(wanted)
    return httpd.Response.json({"port_forwarding": wanted}, 201)


@route("POST", "/v2.0/rbac-policies", "rbac_policies:create")
def share(call: Call) -> httpd.Response:
    wanted = call.request.json()["rbac_policy"]
    table = getattr(call.cloud, f"{wanted['object_type']}s")
    found = call.find(table, wanted["object_id"])
    # The field shows no sharing with another single project.
    if wanted["target_tenant"] == "*":
        found.shared = True
    call.cloud.shares.add((found.id, wanted["target_tenant"]))
    return httpd.Response.json({"rbac_policy": wanted}, 201)


@route("GET", "/v2.0/extensions", "extensions:list")
def list_extensions(call: Call) -> Json:
    aliases = ["router", "security-group", "standard-attr-tag"]
    aliases += ["trunk"] * call.cloud.has_trunks
    return {"extensions": [{"alias": name, "name": name} for name in aliases]}


@route("GET", "/v2.0/quotas/{}/details", "quotas:show")
def show_quotas(call: Call, project: str) -> Json:
    if not (call.token.is_admin or call.token.project_id == project):
        raise state.Refusal(
            403, "Only admin is authorized to access quotas for another tenant"
        )
    details = {}
    for resource in state.NEUTRON_QUOTAS:
        used, limit = call.cloud.network_usage(project, resource)
        details[resource] = {"used": used, "limit": limit, "reserved": 0}
    return {"quota": details}


@route("GET", "/v2.0/security-group-rules", "security_group_rules:list")
def list_rules(call: Call) -> Json:
    rules = [
        {
            "id": f"{group.id}-{number}",
            "project_id": group.project_id,
            "security_group_id": group.id,
            "remote_group_id": None,
            **rule,
        }
        for group in filter(call.sees, state.where(call.cloud.security_groups))
        for number, rule in enumerate(group.security_group_rules)
    ]
    return call.page("security_group_rules", call.filtered(rules))


@route("POST", "/v2.0/security-group-rules", "security_groups:update")
def create_rule(call: Call) -> httpd.Response:
    rule = call.request.json()["security_group_rule"]
    rule["id"] = records.new_id()
    group = call.find(call.cloud.security_groups, rule["security_group_id"])
    group.security_group_rules.append(rule)
    return httpd.Response.json({"security_group_rule": rule}, 201)


@route("DELETE", "/v2.0/security-group-rules/{}", "security_groups:update")
def delete_rule(call: Call, rule_id: str) -> None:
    for group in filter(call.sees, state.where(call.cloud.security_groups)):
        for rule in group.security_group_rules:
            if rule["id"] == rule_id:
                group.security_group_rules.remove(rule)
                return
    raise state.Refusal(404, f"Security group rule {rule_id} does not exist")


@route("GET", "/v2.0/trunks/{}/get_subports", "trunks:show")
def list_subports(call: Call, trunk: str) -> Json:
    return {"sub_ports": call.find(call.cloud.trunks, trunk).sub_ports}


@route("PUT", "/v2.0/trunks/{}/remove_subports", "trunks:update")
def remove_subports(call: Call, trunk: str) -> Json:
    found = call.find(call.cloud.trunks, trunk)
    going = {sub["port_id"] for sub in call.request.json()["sub_ports"]}
    found.sub_ports = [s for s in found.sub_ports if s["port_id"] not in going]
    return _show(call, found)


@route("PUT", "/v2.0/routers/{}/add_router_interface", "routers:add_interface")
def add_interface(call: Call, router: str) -> Json:
    cloud = call.cloud
    subnet = call.find(cloud.subnets, call.request.json()["subnet_id"])
    port = cloud.add_router_interface(call.find(cloud.routers, router), subnet)
    return _show_interface(port)


@route(
    "PUT",
    "/v2.0/routers/{}/remove_router_interface",
    "routers:remove_interface",
)
def remove_interface(call: Call, router: str) -> Json:
    found, wanted = call.find(call.cloud.routers, router), call.request.json()
    subnet_id = wanted.get("subnet_id")
    if port_id := wanted.get("port_id"):
        ports = {port.id: port for port in call.cloud.interfaces(found)}
        if port_id not in ports:
            raise state.Refusal(
                404,
                f"Router {router} does not have an interface with id "
                f"{port_id}",
            )
        subnet_id = ports[port_id].fixed_ips[0]["subnet_id"]
    if not subnet_id:
        raise state.Refusal(
            400,
            "Bad router request: Either subnet_id or port_id must be "
            "specified.",
        )
    port = call.cloud.remove_router_interface(found, subnet_id)
    return _show_interface(port)


def _show_interface(port: records.Port) -> Json:
    subnet_id = port.fixed_ips[0]["subnet_id"]
    return {
        "id": port.device_id,
        "tenant_id": port.project_id,
        "port_id": port.id,
        "network_id": port.network_id,
        "subnet_id": subnet_id,
        "subnet_ids": [subnet_id],
    }
