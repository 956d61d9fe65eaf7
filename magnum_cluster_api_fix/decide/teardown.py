"""Doing the OpenStack provider's work, where it no longer can."""

from magnum_cluster_api_fix.decide import inventory
from magnum_cluster_api_fix.decide import removal
from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.rules.causes import access


def plan(draft: Draft, deletion: Deletion, going: set[str]) -> bool:
    """Say whether all that was asked for goes, and add it to ``going``."""
    snapshot, record = deletion.snapshot, deletion.snapshot.record
    if record is None:
        return True
    slot = Slot(
        Stage.RESOURCES, Task.DELETE_RESOURCE, f"resources of {deletion}"
    )
    if not draft.permissions.allows(Flag.TEARDOWN):
        if _has_no_provider(deletion):
            why = "No controller will delete them. To do so, add --teardown."
            draft.refuse(slot, why, Grant(Flag.TEARDOWN))
        return True
    apis = (
        *(Api.PORTS, Api.TRUNKS, Api.VOLUMES),
        *(() if deletion.group else inventory.INFRASTRUCTURE),
    )
    for api in apis:
        if not snapshot.cloud.knows(api):
            failure = snapshot.cloud.failures.get(api)
            why = access.in_words(failure) if failure else ""
            draft.refuse(slot, f"Its {api.noun}s cannot be read. {why}")
            return False
    if left := [s.title for s in deletion.servers if s.id not in going]:
        draft.wait(slot, f"Its {', '.join(left)} must go first.")
        return False
    proofs = _of_machines(deletion)
    if deletion.group is None:
        proofs |= _of_cluster(draft, deletion)
    proofs = removal.with_attachments(snapshot, proofs, subports=True)
    owner = inventory.owner_of(deletion)
    return removal.plan(draft, snapshot, owner, proofs, going)


def _has_no_provider(deletion: Deletion) -> bool:
    snapshot = deletion.snapshot
    if snapshot.cloud.project_gone:
        return True
    return bool(deletion.infrastructure and deletion.objects) and (
        snapshot.cluster_absent or not snapshot.of_kind(kinds.OS_CLUSTER)
    )


def _of_machines(deletion: Deletion) -> dict[Resource, str]:
    snapshot = deletion.snapshot
    ports: list[cloud.Port] = []
    volumes: list[cloud.Volume] = []
    for obj in filter(tree.is_machine, deletion.objects):
        ports += inventory.machine_ports(snapshot, obj)
        volumes += inventory.machine_volumes(snapshot, obj.name)
    if deletion.group is None:
        ports += inventory.provider_ports(snapshot)
        volumes += inventory.dead_volumes(snapshot)
    return {
        **dict.fromkeys(
            ports, "The provider made it for a machine that goes."
        ),
        **dict.fromkeys(
            (volume for volume in volumes if volume.machine),
            "The provider's description names a machine that goes.",
        ),
    }


def _of_cluster(draft: Draft, deletion: Deletion) -> dict[Resource, str]:
    snapshot, proofs = deletion.snapshot, {}
    for resource in deletion.infrastructure:
        evidence = inventory.evidence(snapshot, resource)
        if evidence in removal.PROOFS:
            proofs[resource] = removal.PROOFS[evidence]
        else:
            draft.keep(resource.id, resource.title, removal.ONLY_A_NAME)
    described = "Its description names this cluster's Service or Ingress."
    for balancer in (*deletion.balancers, *dict(deletion.kept_balancers)):
        addresses = inventory.services_addresses(snapshot, balancer)
        proofs |= dict.fromkeys((balancer, *addresses), described)
    return proofs
