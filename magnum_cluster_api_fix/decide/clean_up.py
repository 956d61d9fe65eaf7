"""Removing what Cluster API does not own. Every action can be repeated."""

from collections.abc import Iterator

from magnum_cluster_api_fix.decide import inventory
from magnum_cluster_api_fix.decide import members
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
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
    snapshot: Snapshot, uuid: str, found: cloud.Balancer
) -> tuple[list[Action], tuple[str, ...]]:
    """The actions that delete a workload's, and the addresses that stay."""
    addresses = inventory.addresses_on(snapshot, found)
    own = [a for a in addresses if inventory.is_services_address(a, uuid)]
    stays = [a.title for a in addresses if a not in own and a.workload_cluster]
    if Api.FLOATING_IPS in snapshot.cloud.failures:
        stays.append(f"the floating IP, if any, of {found.title}")
    # The address first: with its load balancer gone, nothing leads to it.
    return [*map(actions.DeleteResource, (*own, found))], tuple(stays)


def at_the_end(deletion: Deletion, record: ClusterRecord) -> Iterator[Action]:
    """All that must outlast the machines and servers."""
    snapshot = deletion.snapshot
    stack = None if snapshot.name_taken else record.stack
    if deletion.group is None:
        yield from add_ons(record.uuid, stack)
    if stack:
        groups = members.server_groups(snapshot, record, deletion.group)
        yield from map(actions.DeleteResource, groups)
    if deletion.group is None:
        services = inventory.services_groups(snapshot, record.uuid)
        yield from map(actions.DeleteResource, services)
        for credential in snapshot.cloud.of(Api.CREDENTIALS):
            if credential.name == record.uuid:
                yield actions.DeleteResource(credential)
        for suffix in _SECRETS if stack else ():
            yield actions.DeleteAddOn(kinds.SECRET, f"{stack}-{suffix}")


def left_at_the_end(
    deletion: Deletion, record: ClusterRecord
) -> Iterator[str]:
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
    for found in inventory.workload_balancers(snapshot, record.uuid)[1]:
        yield f"{found.title}, which another cluster shares"
