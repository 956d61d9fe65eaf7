"""Removing what Cluster API does not own. Every action can be repeated."""

from collections.abc import Iterator

from magnum_cluster_api_fix.decide import inventory
from magnum_cluster_api_fix.decide import members
from magnum_cluster_api_fix.decide import removal
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.work import Deletion

_SECRETS = ("ca", "etcd", "proxy", "sa", "kubeconfig", "cloud-config")


def add_ons(uuid: str, stack: str | None) -> Iterator[Action]:
    """The ClusterResourceSets, what they would apply, and the autoscaler."""
    for name in (uuid, *([f"{stack}-cloud-provider"] if stack else [])):
        yield actions.DeleteAddOn(kinds.RESOURCE_SET, name)
        yield actions.DeleteAddOn(kinds.SECRET, name)
    yield actions.DeleteAddOn(kinds.CONFIG_MAP, uuid)
    if stack:
        yield actions.UninstallAutoscaler(stack)


def balancer(
    deletion: Deletion, found: cloud.Balancer
) -> tuple[list[Action], tuple[str, ...]]:
    """Return the actions that delete a workload's, and what stays.

    There are no actions unless the load balancer itself can go.
    """
    snapshot = deletion.snapshot
    addresses = inventory.services_addresses(snapshot, found)
    result = removal.sort_out(
        snapshot, inventory.owner_of(deletion), [found, *addresses]
    )
    if found not in result.cleared:
        return [], ()
    stays = result.stays
    if Api.FLOATING_IPS in snapshot.cloud.failures:
        stays += (f"the floating IP, if any, of {found.title}",)
    return list(result.cleared.values()), stays


def at_the_end(
    deletion: Deletion, record: ClusterRecord, going: set[str]
) -> tuple[list[Action], tuple[str, ...]]:
    """Return the deletions of all that outlasts the servers, and what stays.

    ``going``: the IDs of what earlier steps of the plan delete.
    """
    snapshot, is_cluster = deletion.snapshot, deletion.group is None
    is_taken = snapshot.name_taken or (
        is_cluster and snapshot.secret_owner not in ("", record.uuid)
    )
    stack = None if is_taken else record.stack
    found: list[cloud.Resource] = []
    if stack:
        found += members.server_groups(snapshot, record, deletion.group)
    if is_cluster:
        found += inventory.services_groups(snapshot, record.uuid)
        credentials = snapshot.cloud.of(Api.CREDENTIALS)
        found += (each for each in credentials if each.name == record.uuid)
    result = removal.sort_out(
        snapshot, inventory.owner_of(deletion), found, going
    )
    todo: list[Action] = list(result.cleared.values())
    stays = [*result.stays, *_left(deletion, record)]
    if is_cluster:
        # Only that Secret's label shows whose the stack_id is.
        if stack and snapshot.cluster is None and snapshot.has_secret is None:
            stays.append(f"the Secrets and add-ons, if any, of {stack}")
            stack = None
        todo[:0] = add_ons(record.uuid, stack)
        for suffix in _SECRETS if stack else ():
            todo.append(actions.DeleteAddOn(kinds.SECRET, f"{stack}-{suffix}"))
    return todo, tuple(stays)


def _left(deletion: Deletion, record: ClusterRecord) -> Iterator[str]:
    snapshot = deletion.snapshot
    unread = snapshot.cloud.failures
    if Api.SERVER_GROUPS in unread:
        names = members.server_group_names(record, deletion.group)
        yield f"server group {', '.join(sorted(names))}, if any"
    if deletion.group is not None:
        return
    if Api.CREDENTIALS in unread:
        yield (
            f"user {record.user_id}'s application credential {record.uuid}, "
            "if any"
        )
    if Api.SECURITY_GROUPS in unread:
        yield "the security groups, if any, of its Services"
    for volume in inventory.claims(snapshot, record.uuid, record.stack):
        yield f"{volume.title} of a persistent claim, {volume.size} GiB"
    for found in deletion.balancers:
        if deletion.stalled and found.busy:
            yield f"{found.title}, which Octavia keeps in {found.status}"
    for found, why in deletion.kept_balancers:
        yield f"{found.title}: {why}"
