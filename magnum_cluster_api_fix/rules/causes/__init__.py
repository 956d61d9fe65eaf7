"""Our own rules, each of which yields the blockers of one kind."""

from collections.abc import Callable
from collections.abc import Iterable

from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Rule
from magnum_cluster_api_fix.rules.causes import access
from magnum_cluster_api_fix.rules.causes import control_plane
from magnum_cluster_api_fix.rules.causes import machines
from magnum_cluster_api_fix.rules.causes import nodes
from magnum_cluster_api_fix.rules.causes import provider
from magnum_cluster_api_fix.rules.causes import rollout

# For the Machines that a scale-down or an upgrade deletes, too.
OF_MACHINES: tuple[Rule, ...] = (
    machines.openstack_cluster_missing,
    machines.owner_missing,
    machines.unknown_finalizer,
    machines.node_steps,
    machines.hooks,
    provider.credential,
    provider.ca_untrusted,
    provider.cloud_down,
    provider.delete_refused,
    provider.without_server,
    provider.load_balancer_stuck,
)
_OF_ALL = (
    access.failed_calls,
    access.webhook_down,
    access.moving,
    access.paused,
    access.topology_not_reconciled,
)
OF_DELETIONS: tuple[Rule, ...] = (
    *_OF_ALL,
    *OF_MACHINES,
    machines.cluster_missing,
    machines.no_owner,
    machines.reference_missing,
    machines.other_machines,
    provider.servers_remain,
    provider.port_in_use,
)
OF_CHANGES: tuple[Callable[[Change], Iterable[Blocker]], ...] = (
    *_OF_ALL,
    provider.credential,
    provider.ca_untrusted,
    provider.cloud_down,
    provider.create_refused,
    provider.new_load_balancer_stuck,
    rollout.cluster_missing,
    rollout.operation_failed,
    rollout.request_lost,
    rollout.upgrade_refused,
    nodes.bootstrap,
    nodes.add_ons,
    nodes.not_joined,
    nodes.not_ready,
    control_plane.api_down,
    control_plane.not_ready,
    control_plane.manager_down,
)
