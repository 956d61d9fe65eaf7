"""Octavia over HTTP.

A deleted balancer is ``PENDING_DELETE`` until it has been read so once, or
until the controllers' next step.
"""

from lab import httpd
from lab.fake_cloud import records
from lab.fake_cloud import routing
from lab.fake_cloud import state
from lab.fake_cloud.routing import Call
from lab.fake_cloud.routing import Json

service = routing.Service(
    "load-balancer",
    "load-balancer",
    "",
    lambda code, text: {"faultcode": "Client", "faultstring": text},
)
route = service.route
_ROOT = r"/v2(?:\.0)?/lbaas"
_BALANCERS = f"{_ROOT}/loadbalancers"


@route("GET", "", None)
def versions(call: Call) -> Json:
    return {"versions": [call.version("v2.0", "v2")]}


def _enforce_owner(call: Call, project: str | None) -> None:
    """Unlike the other services, Octavia refuses and does not hide."""
    if not (call.token.is_admin or project in (None, call.token.project_id)):
        raise state.Refusal(
            403, "Policy does not allow this request to be performed."
        )


def _find(call: Call, balancer_id: str) -> records.Balancer:
    if found := call.cloud.balancers.get(balancer_id):
        _enforce_owner(call, found.project_id)
    return call.find(call.cloud.balancers, balancer_id)


@route("GET", _BALANCERS, "balancers:list")
def list_balancers(call: Call) -> Json:
    _enforce_owner(call, call.params.get("project_id"))
    visible = {
        b.id: b for b in state.where(call.cloud.balancers) if call.sees(b)
    }
    items = call.filtered([_show(call, b) for b in visible.values()])
    body = call.page("loadbalancers", items)
    # Not between pages, where it could take the marker away.
    if "loadbalancers_links" not in body:
        for item in items:
            call.cloud.finish_deleting(visible[item["id"]])
    return body


@route("GET", _BALANCERS + "/{}", "balancers:show")
def show_balancer(call: Call, balancer: str) -> Json:
    found = _find(call, balancer)
    call.cloud.finish_deleting(found)
    return {"loadbalancer": _show(call, found)}


@route("POST", _BALANCERS, "balancers:create")
def create_balancer(call: Call) -> httpd.Response:
    wanted = call.request.json()["loadbalancer"]
    balancer = call.cloud.add_balancer(
        wanted.get("name", ""),
        call.token.project_id,
        description=wanted.get("description", ""),
        tags=wanted.get("tags", []),
        vip_port_id=wanted.get("vip_port_id", ""),
        vip_network_id=call.find(call.cloud.subnets, subnet).network_id
        if (subnet := wanted.get("vip_subnet_id"))
        else wanted.get("vip_network_id", ""),
    )
    return httpd.Response.json({"loadbalancer": _show(call, balancer)}, 201)


@route("DELETE", _BALANCERS + "/{}", "balancers:delete")
def delete_balancer(call: Call, balancer: str) -> None:
    found = _find(call, balancer)
    # Every balancer that Kubernetes makes has a listener.
    if not call.flag("cascade"):
        raise state.Refusal(
            400,
            f"Validation failure: Cannot delete Load Balancer {found.id} - it "
            "has children",
        )
    call.cloud.delete_balancer(found)


def _show(call: Call, balancer: records.Balancer) -> Json:
    body = balancer.fields("%Y-%m-%dT%H:%M:%S")
    del body["stuck"], body["helper_port_ids"]
    port = call.cloud.ports.get(balancer.vip_port_id)
    for ip in port.fixed_ips if port else []:
        body.update(
            vip_address=ip["ip_address"], vip_subnet_id=ip["subnet_id"]
        )
    return {**body, "operating_status": "ONLINE", "provider": "amphora"}


@route("GET", f"{_ROOT}/providers", "balancer_providers:list")
def list_providers(call: Call) -> Json:
    return {"providers": [{"name": "amphora"}, {"name": "amphorav2"}]}


def _show_part(call: Call, part: records.BalancerPart) -> Json:
    body = {"name": part.name, "project_id": part.project_id, **part.settings}
    body.pop("loadbalancer_id", None)
    if part.kind in ("listener", "pool"):
        body["loadbalancers"] = [{"id": part.balancer_id}]
    if part.kind == "listener":
        body["l7policies"] = [
            {"id": policy.id}
            for policy in state.where(
                call.cloud.balancer_parts, kind="l7policy"
            )
            if policy.settings["listener_id"] == part.id
        ]
    return {**body, "id": part.id, "provisioning_status": "ACTIVE"}


def _changeable(call: Call, balancer_id: str) -> records.Balancer:
    balancer = _find(call, balancer_id)
    if balancer.provisioning_status != "ACTIVE":
        raise state.Refusal(
            409,
            f"Load Balancer {balancer.id} is immutable and cannot be updated.",
        )
    return balancer


def _serve_parts(kind: str, parent: str, prefix: str = "") -> None:
    """Add the routes of one kind of part, such as listeners.

    :param parent: the field that names what a new one belongs to.
    :param prefix: the path's start, if the parent is named there instead.
    """
    plural = "l7policies" if kind == "l7policy" else f"{kind}s"
    path = f"{_ROOT}{prefix}/{plural}"

    @route("GET", path, "balancers:list")
    def list_all(call: Call, *parents: str) -> Json | httpd.Response:
        for pool in set(parents) - call.cloud.balancer_parts.keys():
            text = f"Pool {pool} not found."
            body = {"code": 404, "title": "Bad Request", "description": text}
            return httpd.Response.json(body, 404)
        found = [
            _show_part(call, part)
            for part in state.where(call.cloud.balancer_parts, kind=kind)
            if call.sees(part)
            and call.params.get("loadbalancer_id") in (None, part.balancer_id)
            and all(part.settings[parent] == one for one in parents)
        ]
        return call.page(plural, call.filtered(found))

    @route("POST", path, "balancers:update")
    def create(call: Call, *parents: str) -> httpd.Response:
        parts, settings = call.cloud.balancer_parts, call.request.json()[kind]
        above = settings.setdefault(parent, next(iter(parents), None))
        # A pool need not have a listener.
        above = above or settings["loadbalancer_id"]
        if above in parts:
            above = parts[above].balancer_id
        balancer = _changeable(call, above)
        part = records.BalancerPart(
            name=settings.get("name", ""),
            project_id=balancer.project_id,
            kind=kind,
            balancer_id=balancer.id,
            settings=settings,
        )
        state.add(parts, part)
        return httpd.Response.json({kind: _show_part(call, part)}, 201)

    @route("GET", path + "/{}", "balancers:show")
    def show(call: Call, *ids: str) -> Json:
        part = call.find(call.cloud.balancer_parts, ids[-1])
        return {kind: _show_part(call, part)}

    @route("DELETE", path + "/{}", "balancers:update")
    def delete(call: Call, *ids: str) -> None:
        part = call.find(call.cloud.balancer_parts, ids[-1])
        _changeable(call, part.balancer_id)
        del call.cloud.balancer_parts[part.id]


_serve_parts("listener", "loadbalancer_id")
_serve_parts("pool", "listener_id")
_serve_parts("healthmonitor", "pool_id")
_serve_parts("member", "pool_id", "/pools/{}")
_serve_parts("l7policy", "listener_id")
