"""The machines that never ran, and when it is safe to replace one."""

from collections.abc import Iterator

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.change import BOOT_TIME
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.cloud import Quota
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.tries import Obstacle
from magnum_cluster_api_fix.rules import complaints

_NOVA_READS = (Api.SERVERS, Api.COMPUTE_SERVICES)


def among(change: Change, machines: list[KubeObject]) -> list[KubeObject]:
    """Return the Machines that never ran, and that the provider failed."""
    return [
        machine
        for machine in sorted(machines, key=str)
        if not (machine.node or machine.provider_id)
        and any(_has_failed(change, obj) for obj in change.below(machine))
    ]


def _has_failed(change: Change, obj: KubeObject) -> bool:
    """Say whether the provider has failed to get a server for an object.

    After most failures it gives up. After the others, such as a refused port
    or a missing flavor, it pauses for up to 17 minutes.
    """
    if obj.is_given_up or (obj.lacks_flavor and change.quiet):
        return True
    # Only an OpenStackServer may say so, and Magnum may not read those.
    if any(server.status == "ERROR" for server in change.servers_of(obj)):
        return True
    complaint = complaints.about_creating(change, obj)
    return bool(complaint and complaint.answer)


def lacks_credential(snapshot: Snapshot) -> bool:
    """Say whether the provider could not even delete a machine's server."""
    view = snapshot.cloud
    return bool(
        snapshot.secret_missing
        or view.credential_refused
        or view.project_gone
        or view.ca_untrusted
    )


def proof_reads(change: Change, machines: list[KubeObject]) -> Iterator[Api]:
    """Yield the reads that show these machines to be safe to replace."""
    yield from _NOVA_READS
    if any(o.has_volumes for m in machines for o in change.below(m)):
        yield Api.VOLUMES


def quota_reads(change: Change, machines: list[KubeObject]) -> Iterator[Api]:
    """Yield the reads of the quotas that have refused these machines."""
    for machine in machines:
        for obj in change.below(machine):
            said = complaints.about_creating(change, obj)
            if said and said.requested:
                is_novas = said.service is Service.NOVA
                yield Api.LIMITS if is_novas else Api.QUOTAS


def has_room(change: Change, machine: KubeObject) -> bool:
    """Say whether the quotas that refused a machine may now have room."""
    quotas = {each.id: each for each in change.snapshot.cloud.all(Quota)}
    for obj in change.below(machine):
        complaint = complaints.about_creating(change, obj)
        if complaint is None:
            continue
        for name, amount in complaint.requested.items():
            quota = quotas.get(name)
            if quota and 0 <= quota.limit < quota.used + amount:
                return False
    return True


def obstacle(change: Change, machine: KubeObject) -> Obstacle | None:
    """Return what the cloud is shown to have against replacing a machine."""
    snapshot, objects = change.snapshot, (machine, *change.below(machine))
    failures = snapshot.cloud.failures
    cells = failures.get(Api.COMPUTE_SERVICES)
    if Api.SERVERS in failures or (cells and not snapshot.excuses(cells)):
        return Obstacle.NOVA_UNREAD
    if Api.VOLUMES in failures and any(obj.has_volumes for obj in objects):
        return Obstacle.CINDER_UNREAD
    for obj in objects:
        for server in change.servers_of(obj):
            if server.status != "ERROR" or server.has_booted or server.locked:
                return Obstacle.SERVER_STAYS
    if any(_is_getting_a_volume(change, obj) for obj in objects):
        return Obstacle.VOLUME_BUSY
    return None


def _is_getting_a_volume(change: Change, obj: KubeObject) -> bool:
    """Say whether a machine's boot volume is being made, or is about to serve.

    Cinder refuses to delete a volume that it is making. A volume that is newer
    than the provider's complaint shows that the provider has got further.
    """
    complaint = complaints.about_creating(change, obj)
    snapshot = change.snapshot
    for volume in snapshot.cloud.matching(Api.VOLUMES, "machine", obj.name):
        if volume.is_being_made:
            return True
        made_at = volume.created_at
        if made_at is None or snapshot.now - made_at > BOOT_TIME:
            continue
        is_newer = complaint and complaint.at and complaint.at < made_at
        if is_newer and volume.status == "available" and not obj.is_given_up:
            return True
    return False


def why_not_now(change: Change, machine: KubeObject) -> str:
    """Say what in Kubernetes keeps any machine from being replaced."""
    snapshot = change.snapshot
    is_paused = change.paused_objects or change.moving_objects
    if change.failures or is_paused:
        return "The cluster is paused, or cannot be read."
    if not (machine.owners and snapshot.cluster_is_live):
        return "Nothing would make a new machine."
    if kinds.OS_MACHINE not in snapshot.kinds_read:
        return "The provider's objects were not read."
    return ""


def nova_is_read(snapshot: Snapshot) -> bool:
    view = snapshot.cloud
    cells = view.failures.get(Api.COMPUTE_SERVICES)
    knows_cells = view.knows(Api.COMPUTE_SERVICES) or bool(
        cells and snapshot.excuses(cells)
    )
    return view.knows(Api.SERVERS) and knows_cells and view.sees_project


def replace(change: Change, machine: KubeObject) -> Step:
    """Return the step that replaces a refused machine, or its refusal."""
    why = "It has never had a Node, or a server that booted."
    step = Step(Stage.RETRY, Task.RETRY, str(machine), why)
    if refusal := why_not_now(change, machine):
        return step.refused(refusal)
    if not nova_is_read(change.snapshot):
        return step.refused("Nova does not show that it never ran.")
    has_volumes = any(obj.has_volumes for obj in change.below(machine))
    if has_volumes and not change.snapshot.cloud.knows(Api.VOLUMES):
        return step.refused("Cinder does not show the state of its volume.")
    found = obstacle(change, machine)
    if found is Obstacle.VOLUME_BUSY:
        return step.waiting("Cinder is making its volume.")
    if found is not None:
        return step.refused("Its server may have run, or is locked.")
    return step.but(actions=(actions.ReplaceMachine(machine),))
