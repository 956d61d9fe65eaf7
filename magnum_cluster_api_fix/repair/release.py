"""Deleting and releasing one object, on evidence that is read again."""

import re

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import edits
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.cloud import Port
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.observe import infrastructure
from magnum_cluster_api_fix.repair import unblock
from magnum_cluster_api_fix.repair.steps import Refusal
from magnum_cluster_api_fix.repair.subjects import Subject
from magnum_cluster_api_fix.rules import text

LOG = logging.getLogger(__name__)

_ATTEMPTS = 3
_OWNS_PORTS = (kinds.OS_MACHINE, kinds.OS_SERVER)
_KNOWN_CHILDREN = {(k.group, k.name): k for k in kinds.TREE}


def _confirm_no_server(subject: Subject, objects: list[KubeObject]) -> None:
    if subject.cloud is None:
        return
    alive = infrastructure.servers_of(
        subject.cloud, objects, subject.project_id
    )
    if alive:
        raise Refusal(f"Nova has server {text.names(alive)}.")


def delete(
    subject: Subject,
    obj: KubeObject,
    below: list[KubeObject],
    above: list[KubeObject],
) -> None:
    for parent in filter(
        None, (unblock.reread(subject.kube, o) for o in above)
    ):
        if not parent.terminating:
            raise Refusal(f"{parent} is live, and would replace it.")
    fresh = (unblock.reread(subject.kube, each) for each in below)
    _confirm_no_server(subject, [*below, *filter(None, fresh)])
    edits.delete(subject.kube, obj)


def release(subject: Subject, obj: KubeObject) -> str | None:
    """Remove its finalizers one by one. Returns what it leaves behind."""
    notes: list[str] | None = None
    conflicts = 0
    # One that is added meanwhile was not in the plan.
    while (fresh := unblock.reread(subject.kube, obj)) and (
        held := [name for name in fresh.finalizers if name in obj.finalizers]
    ):
        _confirm_no_child(subject, fresh)
        _confirm_no_server(subject, [obj, fresh])
        if notes is None:
            notes = _clear_cloud(subject, fresh)
        try:
            edits.remove_finalizer(subject.kube, fresh, held[0])
            LOG.info("Removed finalizer %r from %r.", held[0], str(obj))
        except errors.ServiceError as error:
            if not error.patch_was_stale:
                raise
        conflicts += 1
        if conflicts > len(obj.finalizers) + _ATTEMPTS:
            raise Refusal("It keeps changing: a controller is at work on it.")
    if notes is None:
        return "Its controller had finished with it."
    return " ".join(notes) or None


def _confirm_no_child(subject: Subject, obj: KubeObject) -> None:
    for group, kind_name, name in tree.named_below(obj):
        kind = _KNOWN_CHILDREN.get((group, kind_name))
        if kind and subject.kube.get(kind, name, obj.namespace) is not None:
            raise Refusal(f"{kind.name} {name} is still there.")


def _ports(cloud: Cloud, project_id: str, obj: KubeObject) -> list[Port]:
    """By name and description; the network may be the user's own."""
    clusters = infrastructure.provider_names(obj)
    # A longer machine's name would add a second generated part.
    suffix = re.compile(re.escape(obj.name) + r"-[^-]+")
    return [
        port
        for port in cloud.ports(project_id=project_id)
        if port.project_id == project_id
        and port.provider_cluster in clusters
        and suffix.fullmatch(port.name)
        and not (port.device_id and cloud.server(port.device_id))
    ]


def _clear_cloud(subject: Subject, obj: KubeObject) -> list[str]:
    """Without its finalizer, nothing would remember what it made."""
    notes = []
    if obj.kind == kinds.OS_CLUSTER:
        made = ", ".join(
            filter(None, [obj.network_id, *obj.security_group_ids])
        )
        notes.append(
            "Its network, router, security groups and API load balancer stay "
            f"if they are still there ({made or 'no IDs are recorded'})."
        )
    if subject.cloud is None or obj.kind not in _OWNS_PORTS:
        return notes
    project_id = subject.project_id or subject.cloud.project_id()
    ports = _ports(subject.cloud, project_id, obj)
    for port in ports:
        subject.cloud.delete_port(port)
        LOG.info("Deleted port %s of %r.", port.id, str(obj))
    if ports:
        notes.append(f"Deleted port {', '.join(port.id for port in ports)}.")
    return notes + _volumes(subject.cloud, project_id, obj)


def _volumes(cloud: Cloud, project_id: str, obj: KubeObject) -> list[str]:
    try:
        volumes = cloud.volumes(project_id)
    except errors.ServiceError as error:
        return [f"Its volumes, if any, stay: {error}."]
    left = [
        f"{volume.name} ({volume.id})"
        for volume in volumes
        if volume.name == f"{obj.name}-root"
        or volume.description.endswith(f" for {obj.name}")
    ]
    return [f"Volume {', '.join(left)} stays."] if left else []
