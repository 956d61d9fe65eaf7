"""Causes in the cloud: why the OpenStack provider cannot create or delete."""

from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
import dataclasses
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.cloud import Port
from magnum_cluster_api_fix.model.cloud import Quota
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.cloud import Volume
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.work import STARTED
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import answers
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import complaints
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access
from magnum_cluster_api_fix.rules.causes import credentials
from magnum_cluster_api_fix.rules.complaints import Complaint

_VOLUME_WAIT = re.compile(r"volume ([0-9a-f-]{36}) did not become available")
_NO_CONNECTION = "dial tcp|connection re(fused|set)|TLS handshake timeout"
_USABLE = ("available", "in-use")
_BALANCER_IN_USE = dataclasses.replace(
    catalog.PORT_IN_USE,
    next_step="Move what still needs it, then delete it with "
    "`openstack loadbalancer delete --cascade ID`. Its floating IP stays "
    "yours to keep or delete.",
)
_NO_HOST = re.compile(r"No valid host|not enough hosts", re.I)
# Nova's answers start so.
_NO_IMAGE_OR_FLAVOR = re.compile(
    r"(Image|Flavor) \S+ (could not be found|is not active)"
    r"|Can not find requested image|Invalid (image|flavor)Ref"
)
_NOT_FOUND = re.compile(
    r"no (image|flavor|network|subnet|security group|server group)s? "
    r"(were|was|could be) found|(network|subnet|router).{0,80}no matches",
    re.I,
)
_NO_ENDPOINT = (
    "The cluster's API can have no address (endpoint): it has neither a load "
    "balancer nor a floating IP."
)


def _about(
    obj: KubeObject,
    cause: Cause,
    sentence: str,
    detail: str = "",
    command: tuple[str, ...] = (),
) -> Blocker:
    """Return one object's blocker, with ``{}`` for ``_merged`` to fill in."""
    return Blocker(cause, sentence, (obj,), (), detail, command)


def _merged(work: Work, found: Iterable[Blocker | None]) -> Iterator[Blocker]:
    """Merge the blockers that have the same cause, and name the objects."""
    by_cause: dict[Cause, list[Blocker]] = {}
    for each in sorted(filter(None, found), key=lambda b: str(b.objects[0])):
        by_cause.setdefault(each.cause, []).append(each)
    for cause, same in by_cause.items():
        first, objects = same[0], tuple(each.objects[0] for each in same)
        servers = tuple(s for obj in objects for s in work.servers_of(obj))
        command = first.command
        if cause is catalog.SERVER_LOCKED and servers:
            ids = dict.fromkeys(server.id for server in servers)
            command = ("openstack", "server", "unlock", *ids)
        # Not format(): the rest of the sentence can quote the cloud.
        names = text.first_name(obj.name for obj in objects)
        ours, mark, quoted = first.summary.partition('"')
        summary = ours.replace("{}", names, 1) + mark + quoted
        yield Blocker(cause, summary, objects, servers, first.detail, command)


def _waiting(work: Work) -> tuple[KubeObject, ...]:
    """Return the objects that wait for the provider to create or delete."""
    if isinstance(work, Change):
        return tuple(work.unprovided)
    return tuple(work.terminating(*kinds.PROVIDER_KINDS))


def _talks_to_nova(work: Work, obj: KubeObject) -> bool:
    """Say whether an object is the one that manages its server.

    From the provider's release 0.11, that is an OpenStackServer.
    """
    return obj.kind == kinds.OS_SERVER or (
        obj.kind == kinds.OS_MACHINE
        and work.snapshot.named(kinds.OS_SERVER, obj.name) is None
    )


def credential(work: Work) -> Iterator[Blocker]:
    snapshot, waiting = work.snapshot, _waiting(work)
    if not waiting:
        return
    refused = snapshot.cloud.credential_refused
    # The provider says the same when Keystone is only down, or not trusted.
    if refused is None and not (
        snapshot.cloud.failures or snapshot.cloud.ca_untrusted
    ):
        refused = any(obj.facts.login_failed for obj in waiting)
    if found := credentials.trouble(snapshot, is_refused=bool(refused)):
        yield dataclasses.replace(found, objects=waiting)


def ca_untrusted(work: Work) -> Iterator[Blocker]:
    waiting = _waiting(work)
    said = [
        each for obj in waiting for each in complaints.about(work, obj)[:1]
    ]
    reported = [each for each in said if each.cause is catalog.CA_UNTRUSTED]
    # An answer shows that the provider reaches the cloud, whatever we see.
    is_seen = work.snapshot.cloud.ca_untrusted and not any(
        each.request for each in said
    )
    if waiting and (reported or is_seen):
        yield Blocker(
            catalog.CA_UNTRUSTED,
            "The cloud has a certificate that the cluster does not trust.",
            waiting,
            detail=reported[0].message if reported else "",
        )


def cloud_down(work: Work) -> Iterator[Blocker]:
    """Name a service that is down for us, and so for the provider too.

    The provider only logs that.
    """
    if not (waiting := _waiting(work)):
        return
    about = complaints.about_deleting
    if isinstance(work, Change):
        about = complaints.about_creating
    explained = any(about(work, obj) for obj in waiting)
    named = {failure.call.service for failure in work.failures}
    for api, failure in work.snapshot.cloud.failures.items():
        service = failure.call.service
        if failure.problem is not Problem.DOWN or service in named:
            continue
        if api is Api.SERVERS or (work.quiet and not explained):
            named.add(service)
            yield access.blocker_for(failure)


def delete_refused(deletion: Deletion) -> Iterator[Blocker]:
    found = (_refusal(deletion, obj) for obj in _waiting(deletion))
    return _merged(deletion, found)


def _refusal(deletion: Deletion, obj: KubeObject) -> Blocker | None:
    complaint = complaints.about_deleting(deletion, obj)
    # Neutron's policy keeps a port for as long as such a server holds it.
    if (
        obj.server_id in deletion.snapshot.cloud.soft_deleted_ids
        and _talks_to_nova(deletion, obj)
        and (complaint or deletion.quiet)
    ):
        return _soft_deleted(obj)
    is_vague = complaint is None or complaint.cause is catalog.CLOUD_REFUSED
    if is_vague and _talks_to_nova(deletion, obj):
        detail = complaint.message if complaint else ""
        if found := _old_server(deletion, obj, detail):
            return found
    # Other rules name these.
    if complaint is None or complaint.cause in (
        catalog.CA_UNTRUSTED,
        catalog.PORT_IN_USE,
        catalog.BALANCER_STUCK,
    ):
        return None
    service = complaint.service
    what = "{}" if service is Service.NOVA else "a resource of {}"
    if service is not Service.NOVA and (named := complaint.resource):
        what = named
    verb = "refused to delete" if complaint.answer else "has not deleted"
    said = f"{service.value} {verb} {what}{complaint.ending}"
    return _about(obj, complaint.cause, said, complaint.message)


def _old_server(work: Work, obj: KubeObject, detail: str) -> Blocker | None:
    """Return what Nova shows of a server that does not go."""
    for server in work.servers_of(obj):
        if server.locked:
            said = "Nova refuses to delete {}: the server is locked."
            return _about(obj, catalog.SERVER_LOCKED, said, detail)
        if server.status == "ERROR":
            said = "Nova has not deleted {}, which is in ERROR"
            said += text.ending(server.fault)
            return _about(obj, catalog.SERVER_ERROR, said, detail)
        if server.task_state == "deleting" and (work.quiet or detail):
            said = (
                "Nova accepted the deletion of {}, but its task_state is "
                "still deleting."
            )
            return _about(obj, catalog.CLOUD_REFUSED, said, detail)
    return None


def _soft_deleted(obj: KubeObject) -> Blocker:
    command = ("openstack", "server", "delete", "--force", obj.server_id)
    cause = dataclasses.replace(
        catalog.CLOUD_REFUSED,
        actor=Actor.TENANT,
        next_step="Wait until Nova reclaims it, or delete it for good with "
        f"`{' '.join(command)}`.",
        remedy=None,
    )
    said = "Nova keeps {} as SOFT_DELETED, with its ports and volumes."
    return _about(obj, cause, said, command=command)


def without_server(deletion: Deletion) -> Iterator[Blocker]:
    found = (
        _stuck_volume(deletion, obj) or _never_provisioned(deletion, obj)
        for obj in deletion.terminating(kinds.OS_MACHINE, kinds.OS_SERVER)
        if _talks_to_nova(deletion, obj) and not deletion.servers_of(obj)
    )
    return _merged(deletion, found)


def _stuck_volume(work: Work, obj: KubeObject) -> Blocker | None:
    view = work.snapshot.cloud
    waits = (
        _VOLUME_WAIT.search(c.message) for c in complaints.about(work, obj)
    )
    named = next((match[1] for match in waits if match), None)
    stuck = {
        volume.id: f" stays in state {text.names([volume.status])}."
        for field, value in (("machine", obj.name), ("id", named or ""))
        for volume in view.matching(Api.VOLUMES, field, value)
        if volume.status not in _USABLE
        # One in error can be deleted, but not booted from.
        and not (obj.terminating and volume.status == "error")
        and (named or work.quiet)
    }
    if named and not view.knows(Api.VOLUMES):
        stuck = {named: " did not become available."}
    for volume_id, ending in sorted(stuck.items()):
        said = f"The boot volume of {{}} ({text.names([volume_id])}){ending}"
        command = ("openstack", "volume", "show", volume_id)
        volumes = view.matching(Api.VOLUMES, "id", volume_id)
        has_failed = any(volume.status == "error" for volume in volumes)
        cause = catalog.VOLUME_FAILED if has_failed else catalog.VOLUME_STUCK
        return _about(obj, cause, said, command=command)
    return None


def _never_provisioned(work: Work, obj: KubeObject) -> Blocker | None:
    machine = work.snapshot.named(kinds.OS_MACHINE, obj.name) or obj
    if obj.server_id or machine.server_id:
        return None
    said = complaints.about(work, obj)
    if not said or complaints.about_deleting(work, obj):
        return None
    summary = f"{obj.kind.name} {{}} never had a server{said[0].ending}"
    return _about(obj, catalog.NEVER_PROVISIONED, summary, said[0].message)


def servers_remain(deletion: Deletion) -> Iterator[Blocker]:
    servers = deletion.strays
    if deletion.state not in STARTED or deletion.runs_elsewhere or not servers:
        return
    yield Blocker(
        catalog.SERVERS_REMAIN,
        f"Nova still has {text.count(len(servers), 'server')} that Cluster "
        f"API does not manage: {text.names(servers)}.",
        servers=servers,
        # A name proves nothing: it may be the tenant's own.
        command=("openstack", "server", "show", servers[0].id),
    )


def _complaining(
    deletion: Deletion, cause: Cause
) -> list[tuple[KubeObject, Complaint]]:
    waiting = sorted(_waiting(deletion), key=str)
    said = ((obj, complaints.about_deleting(deletion, obj)) for obj in waiting)
    return [(obj, c) for obj, c in said if c and c.cause is cause]


def _balancers_in(
    stuck: Sequence[Resource], objects: Sequence[KubeObject], detail: str = ""
) -> Blocker:
    states = text.names(f"{each.id} ({each.status})" for each in stuck)
    return Blocker(
        catalog.BALANCER_STUCK,
        f"Octavia has not finished with load balancer {states}.",
        tuple(objects),
        detail=detail,
        command=("openstack", "loadbalancer", "show", stuck[0].id),
    )


def load_balancer_stuck(deletion: Deletion) -> Iterator[Blocker]:
    # Until the servers have gone, the Services' are left alone on purpose.
    stuck: list[Resource] = [
        balancer
        for balancer in deletion.balancers
        if not deletion.strays
        and (
            deletion.stalled
            or balancer.status in ("ERROR", "PENDING_CREATE", "PENDING_UPDATE")
        )
    ]
    said = _complaining(deletion, catalog.BALANCER_STUCK)
    # A control plane's machine first leaves the API's load balancer.
    waiting = [obj for obj, _ in said] or [
        obj
        for obj in deletion.terminating(kinds.OS_CLUSTER, kinds.OS_MACHINE)
        if obj.kind == kinds.OS_CLUSTER
        or kinds.CONTROL_PLANE_LABEL in obj.labels
    ]
    if said or (waiting and deletion.quiet):
        stuck += (
            each
            for each in deletion.infrastructure
            if each.api is Api.BALANCERS and each.status != "ACTIVE"
        )
    detail = said[0][1].message if said else ""
    if stuck:
        yield _balancers_in(stuck, waiting, detail)
    elif said:
        yield Blocker(
            catalog.BALANCER_STUCK,
            "The load balancer of the cluster's API is busy or in error"
            + said[0][1].ending,
            tuple(waiting),
            detail=detail,
        )


def _held_by(deletion: Deletion, port: Port) -> str:
    """Name the cluster's resource that a port keeps from being deleted."""
    used = (port.network_id, port.device_id, *port.security_group_ids)
    held = {each.id: each for each in deletion.infrastructure}
    for resource in filter(None, map(held.get, used)):
        return f"the cluster's {resource.api.noun} {resource.id}"
    return "the cluster's network, router or one of its security groups"


def _holder(port: Port) -> str:
    if port.is_router_interface:
        return (
            f"{port.id} (router {port.device_id} on network {port.network_id})"
        )
    return port.id


def _way_to_free(port: Port) -> Cause:
    """Return the cause, with the command that takes this port away."""
    step = (
        "Move the port off the cluster's network and security groups. Or, if "
        f"nothing needs it, run `openstack port delete {port.id}`."
    )
    # Neutron refuses to delete a router's interface as a port.
    if port.is_router_interface:
        step = (
            "If nothing needs that route, run `openstack router remove port "
            f"{port.device_id} {port.id}`."
        )
    return dataclasses.replace(catalog.PORT_IN_USE, next_step=step)


def port_in_use(deletion: Deletion) -> Iterator[Blocker]:
    waiting = tuple(deletion.terminating(kinds.OS_CLUSTER))
    if not waiting or deletion.of_kind(*kinds.MACHINE_KINDS):
        return
    said = _complaining(deletion, catalog.PORT_IN_USE)
    kept = {b.vip_port_id: (b, why) for b, why in deletion.kept_balancers}
    for balancer, why in (
        kept[p.id] for p in deletion.foreign_ports if p.id in kept
    ):
        command = ("openstack", "loadbalancer", "show", balancer.id)
        yield Blocker(
            _BALANCER_IN_USE,
            f"Load balancer {balancer.id} holds the cluster's network. Magnum "
            "does not delete it, because it has been changed or has other "
            "users.",
            waiting,
            detail=why,
            command=command,
        )
    ports = [port for port in deletion.foreign_ports if port.id not in kept]
    if kept:
        ports = [p for p in ports if not p.name.startswith("octavia-lb-")]
    if ports:
        yield Blocker(
            _way_to_free(ports[0]),
            f"Port {text.names(map(_holder, ports))} holds "
            f"{_held_by(deletion, ports[0])}.",
            waiting,
            command=("openstack", "port", "show", ports[0].id),
        )
    if deletion.dead_ports:
        yield Blocker(
            _way_to_free(deletion.dead_ports[0]),
            f"Port {text.names(deletion.dead_ports)} of a machine that has "
            f"gone holds {_held_by(deletion, deletion.dead_ports[0])}.",
            waiting,
        )
    named = deletion.foreign_ports or deletion.dead_ports or deletion.balancers
    if said and not named:
        held = said[0][1].resource or "network, router or security group"
        yield Blocker(
            catalog.PORT_IN_USE,
            f"A port holds the cluster's {held}{said[0][1].ending}",
            waiting,
            detail=said[0][1].message,
        )


def create_refused(change: Change) -> Iterator[Blocker]:
    found = (
        _new_server(change, obj)
        or _from_complaint(change, obj)
        or _missing_input(change, obj)
        or _given_up(change, obj)
        for obj in change.unprovided
        if obj.kind == kinds.OS_CLUSTER or _talks_to_nova(change, obj)
    )
    return _merged(change, found)


def new_load_balancer_stuck(change: Change) -> Iterator[Blocker]:
    waiting = [o for o in change.unprovided if o.kind == kinds.OS_CLUSTER]
    machines = change.of_kind(kinds.OS_MACHINE)
    waiting += (obj for obj in machines if obj.facts.awaits_load_balancer)
    stuck = [
        each
        for each in change.infrastructure
        if each.api is Api.BALANCERS
        and each.status != "ACTIVE"
        # An amphora takes minutes to boot.
        and (each.status != "PENDING_CREATE" or change.is_overdue)
    ]
    if waiting and stuck:
        yield _balancers_in(stuck, waiting)


def _new_server(change: Change, obj: KubeObject) -> Blocker | None:
    """Return why a new server is in ERROR."""
    cause, said = catalog.SERVER_ERROR, "The new server {} is in ERROR"
    for server in change.servers_of(obj):
        if server.status == "ERROR":
            if _NO_HOST.search(server.fault):
                cause = catalog.NO_CAPACITY
                said = "Nova has no host for a new server"
            elif answers.cause_of(server.fault) is catalog.QUOTA_EXCEEDED:
                cause = catalog.QUOTA_EXCEEDED
            said += text.ending(server.fault)
            command = ("openstack", "server", "show", server.id)
            return _about(obj, cause, said, command=command)
    is_read = change.snapshot.cloud.knows(Api.SERVERS)
    if obj.server_status == "ERROR" and not is_read:
        return _about(obj, cause, f"{said}.")
    return None


def _from_complaint(change: Change, obj: KubeObject) -> Blocker | None:
    complaint = complaints.about_creating(change, obj)
    if complaint is None:
        return None
    cause, request = complaint.cause, complaint.request
    if cause is catalog.NO_ENDPOINT:
        return _about(obj, cause, _NO_ENDPOINT, complaint.message)
    # Keystone is asked about a login that has failed.
    if complaint.says("providerClient|Authentication"):
        return None
    lead, ending = _refused(complaint), complaint.ending
    command: tuple[str, ...] = ()
    if cause is catalog.QUOTA_EXCEEDED:
        ending += _usage(change, complaint)
        project = change.snapshot.project_id or ""
        command = ("openstack", "quota", "show", "--usage", project)
    elif missing := _NOT_FOUND.search(complaint.own_words):
        cause = catalog.CREATE_REFUSED
        what = (missing[1] or missing[3]).lower()
        if what in ("image", "flavor"):
            cause = catalog.NO_IMAGE_OR_FLAVOR
        lead = f"The cloud has no such {what}"
    elif cause is catalog.BALANCER_STUCK:
        # Octavia's own word goes first.
        if change.snapshot.cloud.knows(Api.BALANCERS):
            return None
        lead = "The load balancer of {} is busy or in error"
    elif request is None:
        return None
    elif cause is catalog.CLOUD_REFUSED:
        if request.is_refused and _NO_IMAGE_OR_FLAVOR.match(request.message):
            cause = catalog.NO_IMAGE_OR_FLAVOR
        elif request.is_refused:
            cause = catalog.CREATE_REFUSED
        elif request.method == "DELETE" or not change.quiet:
            return None
    return _about(obj, cause, lead + ending, complaint.message, command)


def _refused(complaint: Complaint) -> str:
    """Say which service has refused what."""
    service, request = complaint.service.value, complaint.request
    if complaint.resource:
        return f"{service} refused a request about {complaint.resource}"
    if request and request.api and request.method == "POST":
        return f"{service} refused to create a {request.api.noun}"
    return f"{service} refused a request"


def _given_up(change: Change, obj: KubeObject) -> Blocker | None:
    """Name a server that the provider has given up on, with no answer."""
    if not obj.is_given_up or obj.kind == kinds.OS_CLUSTER:
        return None
    said = complaints.about_creating(change, obj)
    if said and said.cause is catalog.CA_UNTRUSTED:
        return None
    detail = said.message if said else ""
    if volume := _VOLUME_WAIT.search(detail):
        summary = f"Cinder took too long to make boot volume {volume[1]}."
        return _about(obj, catalog.VOLUME_FAILED, summary, detail)
    summary = "Cluster API has given up on the server of {}."
    if said and said.request:
        summary = _refused(said) + said.ending
    elif said and said.says(_NO_CONNECTION):
        summary = "Cluster API could not reach the cloud to create a server."
    return _about(obj, catalog.CLOUD_REFUSED, summary, detail)


def _usage(change: Change, complaint: Complaint) -> str:
    named = answers.NEUTRON_QUOTA.search(complaint.answer)
    for quota in change.snapshot.cloud.all(Quota):
        if named and quota.id == named[1]:
            return f" The project uses {quota.used} of {quota.limit}."
    return ""


def _missing_input(change: Change, obj: KubeObject) -> Blocker | None:
    """Name a missing flavor or a stuck volume. The provider only logs them."""
    if obj.kind == kinds.OS_CLUSTER or obj.server_id or change.servers_of(obj):
        return None
    view, flavor = change.snapshot.cloud, text.names([obj.flavor])
    if obj.flavor and view.knows(Api.FLAVORS):
        cause, lead = catalog.NO_IMAGE_OR_FLAVOR, f"Flavor {flavor}"
        if not any(obj.flavor in (f.name, f.id) for f in view.of(Api.FLAVORS)):
            return _about(obj, cause, f"{lead} does not exist.")
        if obj.lacks_flavor and change.quiet and not view.credential_refused:
            said = f"{lead} exists, but the project cannot see it."
            return _about(obj, cause, said)
    # A large image takes minutes to copy.
    is_copying = any(
        volume.machine == obj.name and volume.status == "downloading"
        for volume in view.all(Volume)
    )
    if is_copying and not change.is_overdue:
        return None
    return _stuck_volume(change, obj)
