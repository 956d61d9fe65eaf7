"""What keeps the OpenStack provider from deleting what it made."""

from collections.abc import Iterable
from collections.abc import Iterator
import dataclasses
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.cloud import Volume
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import complaints
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

_VOLUME_WAIT = re.compile(r"volume ([0-9a-f-]{36}) did not become available")
_USABLE = ("available", "in-use")


@dataclasses.dataclass(frozen=True)
class Finding:
    """One object's trouble. Those with the same cause make one blocker."""

    cause: Cause
    obj: KubeObject
    # With a place for the names of all such objects.
    lead: str
    ending: str = "."
    detail: str = ""
    command: tuple[str, ...] = ()


def blockers(work: Work, found: Iterable[Finding | None]) -> Iterator[Blocker]:
    by_cause: dict[Cause, list[Finding]] = {}
    for finding in sorted(filter(None, found), key=lambda f: str(f.obj)):
        by_cause.setdefault(finding.cause, []).append(finding)
    for cause, (first, *others) in by_cause.items():
        objects = tuple(each.obj for each in (first, *others))
        servers = tuple(s for obj in objects for s in work.servers_of(obj))
        command = first.command
        if cause is catalog.SERVER_LOCKED and servers:
            ids = dict.fromkeys(server.id for server in servers)
            command = ("openstack", "server", "unlock", *ids)
        names = text.names(obj.name for obj in objects)
        summary = first.lead.format(names) + first.ending
        yield Blocker(cause, summary, objects, servers, first.detail, command)


def talks_to_nova(work: Work, obj: KubeObject) -> bool:
    """From 0.11 an OpenStackMachine leaves that to its OpenStackServer."""
    return obj.kind == kinds.OS_SERVER or (
        obj.kind == kinds.OS_MACHINE
        and work.snapshot.named(kinds.OS_SERVER, obj.name) is None
    )


def credential(deletion: Deletion) -> Iterator[Blocker]:
    waiting = deletion.terminating(*kinds.PROVIDER_KINDS)
    return credential_of(deletion, tuple(waiting))


def credential_of(
    work: Work, waiting: tuple[KubeObject, ...]
) -> Iterator[Blocker]:
    snapshot = work.snapshot
    if not waiting:
        return
    refused = snapshot.cloud.credential_refused
    # The provider says the same when Keystone is only down.
    if refused is None and not snapshot.cloud.failures:
        refused = any(
            obj.condition("OpenStackAuthenticationSucceeded", "False")
            for obj in waiting
        )
    if snapshot.cloud.project_gone:
        summary = "The cluster's project has gone, and its credential with it."
        yield Blocker(catalog.PROJECT_GONE, summary, waiting)
    elif snapshot.has_secret is False:
        name = kinds.cloud_config_name(snapshot.stack or "")
        yield Blocker(
            catalog.SECRET_MISSING,
            f"Secret {name}, which holds the cluster's cloud credential, "
            "is missing.",
            waiting,
        )
    elif refused:
        yield Blocker(
            catalog.CREDENTIAL_REFUSED,
            "Keystone refuses the cluster's application credential: it, its "
            "user or its roles have gone.",
            waiting,
        )


def cloud_down(deletion: Deletion) -> Iterator[Blocker]:
    waiting = deletion.terminating(*kinds.PROVIDER_KINDS)
    explained = any(complaints.about_deleting(deletion, o) for o in waiting)
    return outages(deletion, explained=explained) if waiting else iter(())


def outages(work: Work, *, explained: bool) -> Iterator[Blocker]:
    """A service that fails us fails the provider too, which only logs it."""
    named = {failure.call.service for failure in work.failures}
    for api, failure in work.snapshot.cloud.failures.items():
        service = failure.call.service
        if failure.problem is not Problem.DOWN or service in named:
            continue
        if api is Api.SERVERS or (work.quiet and not explained):
            named.add(service)
            yield access.blocker_for(failure)


def cloud_refuses(deletion: Deletion) -> Iterator[Blocker]:
    waiting = deletion.terminating(*kinds.PROVIDER_KINDS)
    return blockers(deletion, (_refusal(deletion, obj) for obj in waiting))


def _refusal(deletion: Deletion, obj: KubeObject) -> Finding | None:
    complaint = complaints.about_deleting(deletion, obj)
    # Neutron's policy keeps a port for as long as such a server holds it.
    if (
        obj.server_id in deletion.snapshot.cloud.soft_deleted_ids
        and talks_to_nova(deletion, obj)
        and (complaint or deletion.quiet)
    ):
        return _soft_deleted(obj)
    is_vague = complaint is None or complaint.cause is catalog.CLOUD_REFUSED
    if is_vague and talks_to_nova(deletion, obj):
        detail = complaint.message if complaint else ""
        if found := _from_nova(deletion, obj, detail):
            return found
    # Other rules name the port and the load balancer.
    if complaint is None or complaint.cause in (
        catalog.PORT_IN_USE,
        catalog.BALANCER_STUCK,
    ):
        return None
    service = complaint.service
    what = "{}" if service is Service.NOVA else "a resource of {}"
    verb = "refused to delete" if complaint.answer else "has not deleted"
    lead = f"{service.value} {verb} {what}"
    return Finding(
        complaint.cause, obj, lead, complaint.ending, complaint.message
    )


def _from_nova(work: Work, obj: KubeObject, detail: str) -> Finding | None:
    is_slow = work.quiet or bool(detail)
    for server in work.servers_of(obj):
        if server.locked:
            lead = "Nova refuses to delete {}: the server is locked"
            return Finding(catalog.SERVER_LOCKED, obj, lead, ".", detail)
        if server.status == "ERROR":
            lead = "Nova has not deleted {}, which is in ERROR"
            fault = f": {text.quote(server.fault)}." if server.fault else "."
            return Finding(catalog.SERVER_ERROR, obj, lead, fault, detail)
        if server.task_state == "deleting" and is_slow:
            lead = (
                "Nova accepted the deletion of {}, but its task_state is "
                "still deleting"
            )
            return Finding(catalog.CLOUD_REFUSED, obj, lead, ".", detail)
    return None


def _soft_deleted(obj: KubeObject) -> Finding:
    command = ("openstack", "server", "delete", "--force", obj.server_id)
    cause = dataclasses.replace(
        catalog.CLOUD_REFUSED,
        actor=Actor.TENANT,
        next_step="Wait until Nova reclaims it, or delete it for good with "
        f"`{' '.join(command)}`.",
        remedy=None,
    )
    lead = "Nova keeps {} as SOFT_DELETED, with its ports and volumes"
    return Finding(cause, obj, lead, command=command)


def without_server(deletion: Deletion) -> Iterator[Blocker]:
    found = (
        stuck_volume(deletion, obj) or _never_provisioned(deletion, obj)
        for obj in deletion.terminating(kinds.OS_MACHINE, kinds.OS_SERVER)
        if talks_to_nova(deletion, obj) and not deletion.servers_of(obj)
    )
    return blockers(deletion, found)


def stuck_volume(work: Work, obj: KubeObject) -> Finding | None:
    view = work.snapshot.cloud
    said = (
        _VOLUME_WAIT.search(c.message) for c in complaints.about(work, obj)
    )
    named = next((match[1] for match in said if match), None)
    stuck = {
        volume.id: f" stays in state {text.names([volume.status])}."
        for volume in view.all(Volume)
        if (volume.machine == obj.name or volume.id == named)
        and volume.status not in _USABLE
        # One in error can be deleted, but not booted from.
        and not (obj.terminating and volume.status == "error")
        and (named or work.quiet)
    }
    if named and not view.knows(Api.VOLUMES):
        stuck = {named: " did not become available."}
    for volume_id, ending in sorted(stuck.items()):
        return Finding(
            catalog.VOLUME_STUCK,
            obj,
            "The boot volume of {}",
            f" ({text.names([volume_id])}){ending}",
            command=("openstack", "volume", "show", volume_id),
        )
    return None


def _never_provisioned(work: Work, obj: KubeObject) -> Finding | None:
    machine = work.snapshot.named(kinds.OS_MACHINE, obj.name) or obj
    if obj.server_id or machine.server_id:
        return None
    said = complaints.about(work, obj)
    if not said or complaints.about_deleting(work, obj):
        return None
    lead = f"{obj.kind.name} {{}} never had a server"
    return Finding(
        catalog.NEVER_PROVISIONED, obj, lead, said[0].ending, said[0].message
    )
