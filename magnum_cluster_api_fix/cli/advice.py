"""The exact command that comes next."""

from magnum_cluster_api_fix.cli import selection
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.repair import servers
from magnum_cluster_api_fix.repair import unblock
from magnum_cluster_api_fix.rules import catalog

_FLAGS = {
    catalog.PAUSED: ["--unpause"],
    catalog.SECRET_MISSING: ["--credential", "clouds.yaml"],
    catalog.CREDENTIAL_REFUSED: ["--credential", "clouds.yaml"],
    catalog.WORKLOAD_UNREACHABLE: ["--skip-drain"],
    catalog.DRAIN_BLOCKED: ["--skip-drain"],
    catalog.NOTHING_LEFT: [],
    catalog.IN_PROGRESS: [],
}
_HOOKS = (catalog.PRE_DRAIN_HOOK, catalog.PRE_TERMINATE_HOOK)
# No controller will get these any further.
_RELEASED = (
    catalog.CLUSTER_MISSING,
    catalog.OS_CLUSTER_MISSING,
    catalog.OWNER_MISSING,
    catalog.NEVER_PROVISIONED,
    catalog.UNKNOWN_FINALIZER,
    catalog.NO_OWNER,
    catalog.SERVER_ERROR,
    catalog.CLOUD_POLICY,
    catalog.CLOUD_REFUSED,
)


def next_command(
    deletion: Deletion, blocker: Blocker, repair: list[str]
) -> list[str]:
    """``repair`` is the command that would repair this deletion."""
    cause, row = blocker.cause, deletion.snapshot.row
    if cause == catalog.REQUEST_LAPSED:
        noun = "nodegroup" if deletion.group else "cluster"
        names = selection.row_words(row, deletion.group)
        return ["openstack", "coe", noun, "delete", *names]
    if cause == catalog.SERVER_LOCKED and blocker.servers:
        return [
            "openstack",
            "server",
            "unlock",
            *(s.id for s in blocker.servers),
        ]
    # A name proves nothing: it may be the tenant's own, or a moved cluster's.
    if cause == catalog.SERVERS_REMAIN:
        return ["openstack", "server", "show", blocker.servers[0].id]
    if cause == catalog.PORT_IN_USE and deletion.snapshot.cloud:
        return [
            "openstack",
            "port",
            "show",
            deletion.snapshot.cloud.blocking_ports[0].id,
        ]
    if cause == catalog.BALANCER_STUCK and deletion.balancers:
        return ["openstack", "loadbalancer", "show", deletion.balancers[0].id]
    if deletion.failures and not blocker.objects and row.uuid:
        return [*repair[: repair.index("repair")], "check"]
    # A repair changes only what is being deleted.
    if deletion.going:
        flags = _repair_flags(deletion, blocker)
        if flags is not None:
            return [*repair, *flags, "--apply"]
    for obj in blocker.objects:
        target = f"{obj.kind.resource}/{obj.name}"
        kubectl = ["kubectl", "--namespace", obj.namespace]
        if cause == catalog.PAUSED and obj.spec_paused:
            patch = '{"spec":{"paused":false}}'
            return [
                *kubectl,
                "patch",
                target,
                "--type=merge",
                "--patch",
                patch,
            ]
        return [*kubectl, "describe", target]
    return repair


def _repair_flags(deletion: Deletion, blocker: Blocker) -> list[str] | None:
    if blocker.cause in _HOOKS:
        hooks = {h for obj in blocker.objects for h in unblock.hooks_of(obj)}
        hooks -= {kinds.CONTROL_PLANE_HOOK}
        return [
            word for hook in sorted(hooks) for word in ("--lift-hook", hook)
        ] or None
    if blocker.cause not in _RELEASED:
        return _FLAGS.get(blocker.cause)
    recorded = {obj.server_id for obj in deletion.objects if obj.terminating}
    by_id = {obj.server_id for obj in deletion.objects}
    alive = servers.own_servers(deletion)
    flags = ["--delete-servers"] if recorded & set(alive) else []
    if blocker.cause in (catalog.CLUSTER_MISSING, catalog.NO_OWNER):
        for server_id in sorted(set(alive) & by_id - recorded):
            flags += ["--delete-server", server_id]
    return flags
