"""Octavia over HTTP.

A deleted balancer is ``PENDING_DELETE`` until it has been read so once, or
until the controllers' next step.
"""

from lab.cloud import records
from lab.cloud import routing
from lab.cloud import state
from lab.cloud.routing import Call
from lab.cloud.routing import Json

service = routing.Service(
    "load-balancer",
    "load-balancer",
    "",
    lambda code, text: {"faultcode": "Client", "faultstring": text},
)
route = service.route
_BALANCERS = r"/v2(?:\.0)?/lbaas/loadbalancers"


@route("GET", "", None)
def versions(call: Call) -> Json:
    return {"versions": [call.version("v2.0", "v2")]}


@route("GET", _BALANCERS, "balancers:list")
def list_balancers(call: Call) -> Json:
    visible = {
        b.id: b for b in state.where(call.cloud.balancers) if call.sees(b)
    }
    items = call.filtered([_show(b) for b in visible.values()])
    body = call.page("loadbalancers", items)
    # Not between pages, where it could take the marker away.
    if "loadbalancers_links" not in body:
        for item in items:
            call.cloud.finish_deleting(visible[item["id"]])
    return body


@route("GET", _BALANCERS + "/{}", "balancers:show")
def show_balancer(call: Call, balancer: str) -> Json:
    found = call.find(call.cloud.balancers, balancer)
    call.cloud.finish_deleting(found)
    return {"loadbalancer": _show(found)}


@route("DELETE", _BALANCERS + "/{}", "balancers:delete")
def delete_balancer(call: Call, balancer: str) -> None:
    found = call.find(call.cloud.balancers, balancer)
    # Every balancer that Kubernetes makes has a listener.
    if not call.flag("cascade"):
        raise state.Refusal(
            400, f"Cannot delete Load Balancer {found.id} with children"
        )
    call.cloud.delete_balancer(found)


def _show(balancer: records.Balancer) -> Json:
    body = balancer.fields("%Y-%m-%dT%H:%M:%S")
    del body["stuck"]
    return {**body, "operating_status": "ONLINE", "provider": "amphora"}
