"""Glance and Cinder over HTTP."""

import ast
from typing import TypeVar

from lab import httpd
from lab.fake_cloud import booting
from lab.fake_cloud import nova
from lab.fake_cloud import records
from lab.fake_cloud import routing
from lab.fake_cloud import state
from lab.fake_cloud.routing import Call
from lab.fake_cloud.routing import Json

glance = routing.Service(
    "image", "image", "", lambda code, text: {"code": code, "message": text}
)
cinder = routing.Service("volume", "volumev3", "/v3", nova.error)
_R = TypeVar("_R", bound=records.Record)
_TIME = "%Y-%m-%dT%H:%M:%S.%f"
_NEWEST = 70
_HOST = "lab@empty#empty"
_TYPE = {"id": state.VOLUME_TYPE, "name": state.VOLUME_TYPE}


@glance.route("GET", "", None)
def image_versions(call: Call) -> Json:
    return {"versions": [call.version("v2.9", "v2")]}


@glance.route("GET", "/v2/schemas/image", "images:list")
def image_schema(call: Call) -> Json:
    anything = {"type": "string"}
    return {
        "name": "image",
        "properties": {},
        "additionalProperties": anything,
    }


@glance.route("GET", "/v2/images", "images:list")
def list_images(call: Call) -> Json:
    images = [_show_image(i) for i in state.where(call.cloud.images)]
    return {"images": call.filtered(images)}


@glance.route("GET", "/v2/images/{}", "images:show")
def show_image(call: Call, image: str) -> Json:
    return _show_image(call.find(call.cloud.images, image))


def _show_image(image: records.Image) -> Json:
    return {**image.fields("%Y-%m-%dT%H:%M:%SZ"), "status": "active"}


@cinder.route("GET", "(?:/v3)?", None)
def volume_versions(call: Call) -> Json:
    limits = {"min_version": "3.0", "version": f"3.{_NEWEST}"}
    return {"versions": [call.version("v3.0", "v3", **limits)]}


@cinder.route("GET", "/v3/types", "volume_types:list")
def list_types(call: Call) -> Json:
    return {"volume_types": [_TYPE]}


@cinder.route("GET", "/v3/types/default", "volume_types:list")
def default_type(call: Call) -> Json:
    return {"volume_type": _TYPE}


@cinder.route("GET", "/v3/volumes(?:/detail)?", "volumes:list")
def list_volumes(call: Call) -> Json:
    found = [_show_volume(call, v) for v in _visible(call, call.cloud.volumes)]
    return call.page("volumes", _filtered(call, found))


def _visible(call: Call, table: dict[str, _R]) -> list[_R]:
    project = call.token.project_id
    if call.flag("all_tenants") and call.token.is_admin:
        project = call.params.get("project_id")
    return [r for r in state.where(table) if project in (None, r.project_id)]


def _filtered(call: Call, items: list[Json]) -> list[Json]:
    """Filter on fields, and on ``metadata={'key': 'value'}``."""
    try:
        wanted = ast.literal_eval(call.params.get("metadata", "{}")).items()
    except (ValueError, SyntaxError, AttributeError):
        raise state.Refusal(400, "Invalid metadata filter.") from None
    return [
        item
        for item in call.filtered(items, but="metadata")
        if wanted <= item["metadata"].items()
    ]


@cinder.route("GET", "/v3/volumes/{}", "volumes:show")
def show_volume(call: Call, volume: str) -> Json:
    found = call.find(call.cloud.volumes, volume)
    return {"volume": _show_volume(call, found)}


@cinder.route("POST", "/v3/volumes", "volumes:create")
def create_volume(call: Call) -> httpd.Response:
    wanted = call.request.json()["volume"]
    volume = booting.create_volume(
        call.cloud,
        wanted.get("name", ""),
        call.token.project_id,
        description=wanted.get("description", ""),
        size=wanted["size"],
        metadata=wanted.get("metadata") or {},
        source_volid=wanted.get("source_volid"),
        snapshot_id=wanted.get("snapshot_id"),
    )
    return httpd.Response.json({"volume": _show_volume(call, volume)}, 202)


@cinder.route("POST", "/v3/volumes/{}/action", "volumes:reset_status")
def reset_status(call: Call, volume: str) -> httpd.Response:
    wanted = call.request.json()["os-reset_status"]
    call.find(call.cloud.volumes, volume).status = wanted["status"]
    return httpd.Response(202)


@cinder.route("DELETE", "/v3/volumes/{}", "volumes:delete")
def delete_volume(call: Call, volume: str) -> httpd.Response:
    found = call.find(call.cloud.volumes, volume)
    call.cloud.delete_volume(found, cascade=call.flag("cascade"))
    return httpd.Response(202)


def _microversion(call: Call) -> int:
    asked = call.request.headers.get("OpenStack-API-Version", "3.0")
    minor = asked.rpartition(".")[2]
    return int(minor) if minor.isdecimal() else _NEWEST


def _show_volume(call: Call, volume: records.Volume) -> Json:
    body = volume.fields(_TIME) | {"consistencygroup_id": None}
    if _microversion(call) < 13:
        del body["group_id"]
    if call.token.is_admin:
        body |= {"migration_status": None, "os-vol-host-attr:host": _HOST}
    body["os-vol-tenant-attr:tenant_id"] = body.pop("project_id")
    del body["delete_on_termination"]
    server_id = body.pop("server_id")
    body["attachments"] = [{"server_id": server_id}] if server_id else []
    if server_id and volume.status == "available":
        body["status"] = "in-use"
    return body


@cinder.route("GET", "/v3/snapshots(?:/detail)?", "snapshots:list")
def list_snapshots(call: Call) -> Json:
    visible = _visible(call, call.cloud.snapshots)
    found = [_show_snapshot(call, each) for each in visible]
    return call.page("snapshots", _filtered(call, found))


@cinder.route("POST", "/v3/snapshots", "snapshots:create")
def create_snapshot(call: Call) -> httpd.Response:
    wanted = call.request.json()["snapshot"]
    volume = call.find(call.cloud.volumes, wanted["volume_id"])
    made = call.cloud.add_snapshot(
        wanted.get("name", ""),
        call.token.project_id,
        description=wanted.get("description", ""),
        metadata=wanted.get("metadata") or {},
        volume_id=volume.id,
        size=volume.size,
    )
    return httpd.Response.json({"snapshot": _show_snapshot(call, made)}, 202)


@cinder.route("GET", "/v3/snapshots/{}", "snapshots:show")
def show_snapshot(call: Call, snapshot: str) -> Json:
    found = call.find(call.cloud.snapshots, snapshot)
    return {"snapshot": _show_snapshot(call, found)}


@cinder.route("DELETE", "/v3/snapshots/{}", "snapshots:delete")
def delete_snapshot(call: Call, snapshot: str) -> httpd.Response:
    call.cloud.delete_snapshot(call.find(call.cloud.snapshots, snapshot))
    return httpd.Response(202)


def _show_snapshot(call: Call, snapshot: records.Snapshot) -> Json:
    body = snapshot.fields(_TIME)
    if _microversion(call) < 14:
        del body["group_snapshot_id"]
    project = body.pop("project_id")
    return {**body, "os-extended-snapshot-attributes:project_id": project}
