"""Our own rules. Each yields the blockers of one kind."""

from collections.abc import Callable
from collections.abc import Iterable

from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Rule
from magnum_cluster_api_fix.rules.causes import access
from magnum_cluster_api_fix.rules.causes import creation
from magnum_cluster_api_fix.rules.causes import machine_steps
from magnum_cluster_api_fix.rules.causes import orphans
from magnum_cluster_api_fix.rules.causes import other_kinds
from magnum_cluster_api_fix.rules.causes import pause
from magnum_cluster_api_fix.rules.causes import provider
from magnum_cluster_api_fix.rules.causes import resources
from magnum_cluster_api_fix.rules.causes import rollout
from magnum_cluster_api_fix.rules.causes import topology

# For the Machines that a scale-down or an upgrade deletes, too.
OF_MACHINES: tuple[Rule, ...] = (
    orphans.openstack_cluster_missing,
    orphans.owner_missing,
    orphans.unknown_finalizer,
    machine_steps.workload_unreachable,
    machine_steps.hooks,
    machine_steps.drain,
    machine_steps.volume_detach,
    machine_steps.node_deletion,
    provider.credential,
    provider.cloud_down,
    provider.cloud_refuses,
    provider.without_server,
    resources.balancer_stuck,
)
_OF_ALL = (
    access.failed_calls,
    access.webhook_down,
    pause.moving,
    pause.paused,
    topology.not_reconciled,
)
OF_DELETIONS: tuple[Rule, ...] = (
    *_OF_ALL,
    *OF_MACHINES,
    orphans.cluster_missing,
    orphans.no_owner,
    other_kinds.reference_missing,
    other_kinds.other_machines,
    resources.servers_remain,
    resources.port_in_use,
)
OF_CHANGES: tuple[Callable[[Change], Iterable[Blocker]], ...] = (
    *_OF_ALL,
    creation.credential,
    creation.cloud_down,
    creation.refused,
    creation.load_balancer,
    rollout.cluster_missing,
    rollout.node_not_joined,
    rollout.control_plane,
    rollout.manager_down,
    rollout.upgrade_refused,
)
