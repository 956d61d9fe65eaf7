"""What keeps the OpenStack provider from making a server or a network."""

from collections.abc import Iterator
import dataclasses
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.cloud import Quota
from magnum_cluster_api_fix.model.cloud import Volume
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import complaints
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import provider
from magnum_cluster_api_fix.rules.causes import resources
from magnum_cluster_api_fix.rules.causes.provider import Finding
from magnum_cluster_api_fix.rules.complaints import Complaint

_QUOTA = re.compile(r"quota|LimitExceeded", re.I)
NEUTRON_QUOTA = re.compile(r"Quota exceeded for resources: \W*(\w+)", re.A)
_NO_HOST = re.compile(r"No valid host|not enough hosts", re.I)
_FAILED = re.compile(r"fail|error|invalid|unable|but got [45]\d\d", re.I)
_NOT_FOUND = re.compile(
    r"no (image|flavor|network|subnet|security group|server group)s? "
    r"(were|was|could be) found|(network|subnet|router).{0,80}no matches",
    re.I,
)
_REFUSED = re.compile(
    r"but got 4\d\d|Bad request with|Resource not found", re.I
)
_ANSWERED = re.compile(r"\[(GET|POST|PUT) ")
_LOG_IN = re.compile(r"providerClient|Authentication", re.I)
_NO_RETRY = (
    "The provider does not try this machine again: auto-healing replaces it, "
    "or the operator deletes its Machine."
)


def credential(change: Change) -> Iterator[Blocker]:
    return provider.credential_of(change, tuple(change.unprovided))


def cloud_down(change: Change) -> Iterator[Blocker]:
    if change.unprovided:
        explained = any(complaint_about(change, o) for o in change.unprovided)
        yield from provider.outages(change, explained=explained)


def refused(change: Change) -> Iterator[Blocker]:
    found = (
        _from_nova(change, obj)
        or _from_complaint(change, obj)
        or _without_server(change, obj)
        for obj in change.unprovided
        if obj.kind == kinds.OS_CLUSTER or provider.talks_to_nova(change, obj)
    )
    return provider.blockers(change, map(_with_way_out, filter(None, found)))


def _with_way_out(finding: Finding) -> Finding:
    """The provider gives up on a machine once it records the state ERROR."""
    # The next steps of these two end that way already.
    if finding.obj.server_status != "ERROR" or finding.cause in (
        catalog.NO_CAPACITY,
        catalog.SERVER_ERROR,
    ):
        return finding
    cause = catalog.IN_A_CHANGE.get(finding.cause, finding.cause)
    next_step = f"{cause.next_step} {_NO_RETRY}"
    cause = dataclasses.replace(cause, next_step=next_step)
    return dataclasses.replace(finding, cause=cause)


def load_balancer(change: Change) -> Iterator[Blocker]:
    waiting = [o for o in change.unprovided if o.kind == kinds.OS_CLUSTER] + [
        obj
        for obj in change.of_kind(kinds.OS_MACHINE)
        if obj.condition("APIServerIngressReadyCondition", "False")
        or obj.condition("APIServerIngressReady", "False")
    ]
    stuck = [
        each
        for each in change.infrastructure
        if each.api is Api.BALANCERS
        and each.status != "ACTIVE"
        # An amphora takes minutes to boot.
        and (each.status != "PENDING_CREATE" or change.is_overdue)
    ]
    if waiting and stuck:
        yield resources.balancers_in(stuck, waiting)


def complaint_about(change: Change, obj: KubeObject) -> Complaint | None:
    """The newest failure, unless the object has since got its server."""
    if obj.kind != kinds.OS_CLUSTER and obj.server_id:
        return None
    said = complaints.about(change, obj)
    return next((each for each in said if each.says(_FAILED)), None)


def _from_nova(change: Change, obj: KubeObject) -> Finding | None:
    for server in change.servers_of(obj):
        if server.status == "ERROR":
            fault = f": {text.quote(server.fault)}." if server.fault else "."
            cause, lead = catalog.SERVER_ERROR, "The new server {} is in ERROR"
            if _NO_HOST.search(server.fault):
                cause, lead = catalog.NO_CAPACITY, "Nova has no host for {}"
            elif _QUOTA.search(server.fault):
                cause = catalog.QUOTA_EXCEEDED
            command = ("openstack", "server", "show", server.id)
            return Finding(cause, obj, lead, fault, command=command)
    if obj.server_status == "ERROR" and not change.snapshot.cloud.knows(
        Api.SERVERS
    ):
        return Finding(
            catalog.SERVER_ERROR, obj, "The new server {} is in ERROR"
        )
    return None


def _from_complaint(change: Change, obj: KubeObject) -> Finding | None:
    complaint = complaint_about(change, obj)
    if complaint is None or complaint.says(_LOG_IN):
        return None
    service, ending = complaint.service.value, complaint.ending
    cause, lead = (
        complaint.cause,
        f"{service} refused to create what {{}} needs",
    )
    command: tuple[str, ...] = ()
    if _QUOTA.search(complaint.answer):
        cause, ending = (
            catalog.QUOTA_EXCEEDED,
            ending + _usage(change, complaint),
        )
        project = change.snapshot.project_id or ""
        command = ("openstack", "quota", "show", "--usage", project)
    elif missing := _NOT_FOUND.search(complaint.message):
        what = (missing[1] or missing[3]).lower()
        cause, lead = (
            catalog.CREATE_REFUSED,
            f"The {what} of {{}} was not found",
        )
    elif cause is catalog.BALANCER_STUCK:
        # Octavia's own word goes first.
        if change.snapshot.cloud.knows(Api.BALANCERS):
            return None
        lead = "The load balancer of {} is busy or in error"
    elif cause is catalog.CLOUD_REFUSED:
        if complaint.says(_REFUSED):
            cause = catalog.CREATE_REFUSED
        elif not (complaint.says(_ANSWERED) and change.quiet):
            return None
    return Finding(cause, obj, lead, ending, complaint.message, command)


def _usage(change: Change, complaint: Complaint) -> str:
    named = NEUTRON_QUOTA.search(complaint.answer)
    for quota in change.snapshot.cloud.all(Quota):
        if named and quota.id == named[1]:
            return f" The project uses {quota.used} of {quota.limit}."
    return ""


def _without_server(change: Change, obj: KubeObject) -> Finding | None:
    """The provider only logs these."""
    if obj.kind == kinds.OS_CLUSTER or obj.server_id or change.servers_of(obj):
        return None
    view, flavor = change.snapshot.cloud, text.names([obj.flavor])
    if obj.flavor and view.knows(Api.FLAVORS):
        lead = "The flavor of {}"
        if not any(obj.flavor in (f.name, f.id) for f in view.of(Api.FLAVORS)):
            ending = f", {flavor}, does not exist."
            return Finding(catalog.CREATE_REFUSED, obj, lead, ending)
        if obj.lacks_flavor and change.quiet and not view.credential_refused:
            ending = f", {flavor}, exists, but the project cannot see it."
            return Finding(catalog.CREATE_REFUSED, obj, lead, ending)
    # A large image takes minutes to copy.
    is_copying = any(
        volume.machine == obj.name and volume.status == "downloading"
        for volume in view.all(Volume)
    )
    if is_copying and not change.is_overdue:
        return None
    return provider.stuck_volume(change, obj)
