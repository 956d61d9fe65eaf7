"""Removing what Cluster API does not own. Every step can be repeated."""

from collections.abc import Iterable
from collections.abc import Iterator
import contextlib

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import helm
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.driver.runtime import log_once
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.cloud import Balancer
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.snapshot import HELM
from magnum_cluster_api_fix.model.snapshot import Problem
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.observe import infrastructure

LOG = logging.getLogger(__name__)

_SECRETS = ("ca", "etcd", "proxy", "sa", "kubeconfig", "cloud-config")


@contextlib.contextmanager
def _unless_forbidden(row: ClusterRow, what: str) -> Iterator[None]:
    """Waiting would not help, so say what is left and go on."""
    try:
        yield
    except errors.ServiceError as error:
        failure = error.failure
        no_helm = (
            failure.call.service == HELM
            and failure.problem is Problem.NOT_INSTALLED
        )
        if not (error.forbidden or no_helm):
            raise
        log_once(
            logging.WARNING,
            f"Leaving behind {what} of cluster {row.uuid}, if any: {error}",
        )


def server_groups(runtime: Runtime, deletion: Deletion) -> None:
    snapshot = deletion.snapshot
    row = snapshot.row
    names = row.server_group_names(deletion.group)
    if snapshot.name_taken or not names:
        return
    found = snapshot.cloud.server_groups if snapshot.cloud else None
    if found is None:
        listed = ", ".join(sorted(map(repr, names)))
        with _unless_forbidden(row, f"server groups {listed}"):
            found = infrastructure.own_server_groups(runtime.cloud, row)
    for group in found or ():
        if group.name in names:
            with _unless_forbidden(row, f"server group {group.id}"):
                runtime.cloud.delete_server_group(group.id)


def balancers(
    runtime: Runtime, row: ClusterRow, found: Iterable[Balancer]
) -> tuple[list[Balancer], errors.ServiceError | None]:
    """Ask for their deletion without waiting.

    Returns those that are worth waiting for, and the first error.
    """
    awaited, first_error = [], None
    for balancer in found:
        try:
            with _unless_forbidden(row, f"load balancer {balancer.id}"):
                if not balancer.busy:
                    _delete_balancer(runtime, row, balancer)
                awaited.append(balancer)
        except errors.ServiceError as error:
            awaited.append(balancer)
            first_error = first_error or error
    return awaited, first_error


def _delete_balancer(
    runtime: Runtime, row: ClusterRow, balancer: Balancer
) -> None:
    # The address first: with its balancer gone, nothing leads to it.
    port = balancer.vip_port_id
    with _unless_forbidden(row, f"the floating IP on port {port}"):
        for address in (
            runtime.cloud.floating_ips(port_id=port) if port else ()
        ):
            if (address.port_id, address.project_id, address.cluster_uuid) == (
                port,
                row.project_id,
                row.uuid,
            ):
                runtime.cloud.delete_floating_ip(address.id)
    runtime.cloud.delete_balancer(balancer.id)
    LOG.info("Deleting load balancer %s of cluster %s.", balancer.id, row.uuid)


def add_ons(runtime: Runtime, row: ClusterRow, stack: str | None) -> None:
    """The ClusterResourceSets, what they would apply, and the autoscaler."""
    for name in (row.uuid, *([f"{stack}-cloud-provider"] if stack else [])):
        _delete(runtime, row, kinds.RESOURCE_SET, name)
        _delete(runtime, row, kinds.SECRET, name)
    _delete(runtime, row, kinds.CONFIG_MAP, row.uuid)
    if stack:
        with _unless_forbidden(row, f"Helm release {stack}"):
            helm.uninstall(stack, runtime.settings.helm_timeout)


def cluster(runtime: Runtime, deletion: Deletion) -> None:
    """All that must outlast the cluster's machines and servers."""
    row = deletion.snapshot.row
    stack = None if deletion.snapshot.name_taken else row.stack
    add_ons(runtime, row, stack)
    server_groups(runtime, deletion)
    _credential(runtime, row)
    for suffix in _SECRETS if stack else ():
        _delete(runtime, row, kinds.SECRET, f"{stack}-{suffix}")


def _credential(runtime: Runtime, row: ClusterRow) -> None:
    if not row.user_id:
        return
    what = f"user {row.user_id}'s application credential {row.uuid}"
    with _unless_forbidden(row, what):
        for found in runtime.cloud.credentials(row.user_id, name=row.uuid):
            if found.name == row.uuid:
                runtime.cloud.delete_credential(row.user_id, found.id)


def _delete(
    runtime: Runtime, row: ClusterRow, kind: kinds.Kind, name: str
) -> None:
    with _unless_forbidden(row, f"{kind.name} {name}"):
        runtime.kube.delete(kind, name)
