"""Deleting servers: only by ID, only when asked, and never past a lock."""

from magnum_cluster_api_fix.decide.draft import Draft
from magnum_cluster_api_fix.decide.draft import Slot
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.work import Deletion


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
        # Nova would let an administrator through.
        if server.locked:
            why = "It is locked, and a repair never unlocks a server."
            draft.refuse(slot, why)
        elif draft.take(slot, proof, [actions.DeleteResource(server)]):
            going.add(server.id)
    return going
