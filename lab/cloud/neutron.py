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


@route("GET", "", None)
def versions(call: Call) -> Json:
    return {"versions": [call.version("v2.0", "v2.0")]}


def _show(call: Call, record: records.Record) -> Json:
    body = {**vars(record), "tenant_id": record.project_id, "tags": []}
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
_serve("subnets", "subnets")
_serve("security-groups", "security_groups", "delete_security_group")
_serve("ports", "ports", "delete_port")
_serve("trunks", "trunks")
_serve("floatingips", "floating_ips")
