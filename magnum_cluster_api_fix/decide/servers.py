"""Deleting servers: by ID, when asked, and never past a lock or a hook."""

import dataclasses

from magnum_cluster_api_fix.decide import inventory
from magnum_cluster_api_fix.decide import removal
from magnum_cluster_api_fix.decide import unblock
from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.rules import text


def plan(draft: Draft, deletion: Deletion) -> set[str]:
    """Returns the IDs of those that will go."""
    snapshot, permissions = deletion.snapshot, draft.permissions
    own = {obj.key for obj in deletion.objects}
    # An object outside this deletion may record a server too.
    needed = {o.server_id for o in snapshot.objects if o.key not in own}
    tears_down = permissions.allows(Flag.TEARDOWN)
    recorders = {
        server_id: obj
        for obj in deletion.objects
        if tears_down or (obj.terminating and tree.is_machine(obj))
        # An older OpenStackCluster records its bastion.
        for server_id in (obj.server_id, *obj.infrastructure.made_ids)
    }
    owner = inventory.owner_of(deletion)
    held, lifted = _hooks(draft, deletion)
    going = set()
    for server in deletion.servers:
        if snapshot.record and (
            server.project_id != snapshot.project_id or server.id in needed
        ):
            continue
        by_id = Grant(Flag.DELETE_SERVER, server.id)
        recorder = recorders.get(server.id)
        if by_id in permissions.grants:
            proof = "It was named by its ID."
        elif recorder and (
            tears_down or permissions.allows(Flag.DELETE_SERVERS)
        ):
            proof = f"{recorder} is being deleted and records its ID."
        else:
            continue
        slot = Slot(Stage.SERVERS, Task.DELETE_SERVER, server, uses=(by_id,))
        result = removal.sort_out(snapshot, owner, [server])
        if server in result.held:
            draft.refuse(slot, result.held[server].why)
        elif hooks := held.get(server.id):
            draft.refuse(
                slot,
                f"Hook {text.names(hooks)} holds its Machine. To override "
                "its owner, add --lift-hook.",
                *(
                    Grant(Flag.LIFT_HOOK, hook)
                    for hook in hooks
                    if hook != kinds.CONTROL_PLANE_HOOK
                ),
            )
        elif draft.take(
            dataclasses.replace(
                slot, uses=(by_id, *lifted.get(server.id, ()))
            ),
            proof,
            result.cleared.values(),
        ):
            going.add(server.id)
    return going


def _hooks(
    draft: Draft, deletion: Deletion
) -> tuple[dict[str, list[str]], dict[str, list[Grant]]]:
    """Return, by server ID, the hooks that hold it and those overridden."""
    held: dict[str, list[str]] = {}
    lifted: dict[str, list[Grant]] = {}
    machines = [obj for obj in deletion.objects if obj.hooks]
    below = tree.Tree(deletion.objects if machines else ())
    for machine in machines:
        hooks = unblock.holding_hooks(draft, deletion.snapshot, machine)
        grants = [
            g for h in machine.hooks for g in unblock.hook_grants(draft, h)
        ]
        for obj in below.with_descendants(machine):
            for server in deletion.servers_of(obj):
                held.setdefault(server.id, []).extend(hooks)
                lifted.setdefault(server.id, []).extend(grants)
    return held, lifted
