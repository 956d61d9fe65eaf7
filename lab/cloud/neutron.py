"""Neutron over HTTP: list, show and delete, alike for each resource."""

from lab.cloud import records
from lab.cloud import routing
from lab.cloud import state
from lab.cloud.routing import Call
from lab.cloud.routing import Json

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
        body["trunk_details"] = {"trunk_id": trunk.id, "sub_ports": []}
    return body


def _serve(path: str, table: str, deleter: str | None = None) -> None:
    """Add a collection's routes. ``table`` and ``deleter`` are State's."""
    key = path.replace("-", "_")

    @route("GET", f"/v2.0/{path}", f"{table}:list")
    def list_all(call: Call) -> Json:
        visible = [
            _show(call, record)
            for record in state.where(getattr(call.cloud, table))
            if call.sees(record) or getattr(record, "external", False)
        ]
        return call.page(key, call.filtered(visible))

    @route("GET", f"/v2.0/{path}/{{}}", f"{table}:show")
    def show(call: Call, record_id: str) -> Json:
        found = call.find(getattr(call.cloud, table), record_id)
        return {key[:-1]: _show(call, found)}

    @route("DELETE", f"/v2.0/{path}/{{}}", f"{table}:delete")
    def delete(call: Call, record_id: str) -> None:
        found = call.find(getattr(call.cloud, table), record_id)
        if deleter:
            getattr(call.cloud, deleter)(found)
        else:
            getattr(call.cloud, table).pop(found.id, None)


_serve("networks", "networks", "delete_network")
_serve("subnets", "subnets", "delete_subnet")
_serve("routers", "routers", "delete_router")
_serve("security-groups", "security_groups", "delete_security_group")
_serve("ports", "ports", "delete_port")
_serve("trunks", "trunks")
_serve("floatingips", "floating_ips")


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
