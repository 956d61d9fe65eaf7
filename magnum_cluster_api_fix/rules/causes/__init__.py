"""Our own rules. Each yields the blockers of one kind."""

from magnum_cluster_api_fix.model.verdict import Rule
from magnum_cluster_api_fix.rules.causes import access
from magnum_cluster_api_fix.rules.causes import machine_steps
from magnum_cluster_api_fix.rules.causes import orphans
from magnum_cluster_api_fix.rules.causes import other_kinds
from magnum_cluster_api_fix.rules.causes import pause
from magnum_cluster_api_fix.rules.causes import provider
from magnum_cluster_api_fix.rules.causes import resources
from magnum_cluster_api_fix.rules.causes import topology

OF_DELETIONS: tuple[Rule, ...] = (
    access.failed_calls,
    access.webhook_down,
    pause.moving,
    pause.paused,
    orphans.cluster_missing,
    orphans.openstack_cluster_missing,
    orphans.owner_missing,
    orphans.no_owner,
    orphans.unknown_finalizer,
    topology.not_reconciled,
    machine_steps.workload_unreachable,
    machine_steps.hooks,
    machine_steps.drain,
    machine_steps.volume_detach,
    machine_steps.node_deletion,
    provider.credential,
    provider.cloud_down,
    provider.cloud_refuses,
    provider.without_server,
    other_kinds.reference_missing,
    other_kinds.other_machines,
    resources.servers_remain,
    resources.balancer_stuck,
    resources.port_in_use,
)
