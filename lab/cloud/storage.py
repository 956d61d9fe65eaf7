"""Glance and Cinder over HTTP, read-only."""

from lab.cloud import nova
from lab.cloud import records
from lab.cloud import routing
from lab.cloud import state
from lab.cloud.routing import Call
from lab.cloud.routing import Json

glance = routing.Service(
    "image", "image", "", lambda code, text: {"code": code, "message": text}
)
cinder = routing.Service("volume", "volumev3", "/v3", nova.error)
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
    return {**vars(image), "status": "active"}


@cinder.route("GET", "(?:/v3)?", None)
def volume_versions(call: Call) -> Json:
    limits = {"min_version": "3.0", "version": "3.70"}
    return {"versions": [call.version("v3.0", "v3", **limits)]}


@cinder.route("GET", "/v3/types", "volume_types:list")
def list_types(call: Call) -> Json:
    return {"volume_types": [_TYPE]}


@cinder.route("GET", "/v3/types/default", "volume_types:list")
def default_type(call: Call) -> Json:
    return {"volume_type": _TYPE}


@cinder.route("GET", "/v3/volumes(?:/detail)?", "volumes:list")
def list_volumes(call: Call) -> Json:
    everywhere = call.flag("all_tenants") and call.token.is_admin
    volumes = [
        _show_volume(volume)
        for volume in state.where(call.cloud.volumes)
        if everywhere or volume.project_id == call.token.project_id
    ]
    return call.page("volumes", call.filtered(volumes))


@cinder.route("GET", "/v3/volumes/{}", "volumes:show")
def show_volume(call: Call, volume: str) -> Json:
    return {"volume": _show_volume(call.find(call.cloud.volumes, volume))}


def _show_volume(volume: records.Volume) -> Json:
    attached = [{"server_id": volume.server_id}] if volume.server_id else []
    return {
        **vars(volume),
        "os-vol-tenant-attr:tenant_id": volume.project_id,
        "status": "in-use" if attached else "available",
        "attachments": attached,
    }
