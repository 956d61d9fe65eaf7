"""Deleting a server that is left over, once the operator has named it."""

from magnum_cluster_api_fix.command.leftovers import lost
from magnum_cluster_api_fix.decide.whose import cloud_resources
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Evidence
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Need
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot


def step(
    snapshot: Snapshot,
    record: ClusterRecord | None,
    owner: cloud.Owner,
    server: cloud.Server,
    evidence: Evidence,
) -> Step:
    """Return the step for one server. ``record`` is its living cluster's."""
    # A dead cluster is refused as a whole, which names this flag.
    ask = f"To delete it, add --delete-server {server.id}." if record else ""
    grants = (Grant(Flag.DELETE_SERVER, server.id),)
    found = Step(
        Stage.SERVERS,
        Task.DELETE_SERVER,
        str(server),
        "It was named by its ID. It has the port that the provider made for "
        "it, and no object or record claims it. No user's floating IP, port "
        "or load balancer in its project leads to it. What runs on it is not "
        "known.",
        needs=(Need(grants),),
    )
    result = cloud_resources.sort_out(snapshot, owner, {server: evidence})
    why = ""
    if obj := lost.object_of(snapshot, server):
        why = f"{obj} claims it; use `repair --object`."
    elif record and (groups := lost.groups_of(snapshot, record, server)):
        why = (
            f"It may be a node of {groups[0]}, which Magnum still has. If it "
            f"is not needed: `openstack server delete {server.id}`."
        )
    elif result.held:
        why = result.held[server].why
    if why:
        # No permission would help, so none is asked for.
        shown = Need(grants, or_attended=record is not None)
        return found.refused(why).but(needs=(shown,))
    volumes = snapshot.cloud.matching(Api.VOLUMES, "server_ids", server.id)
    kept = [each for each in volumes if each.id in server.kept_volume_ids]
    along = tuple(each for each in volumes if each not in kept)
    return found.but(
        actions=(actions.DeleteResource(server, along),),
        stays=tuple(volume.title for volume in kept),
        needs=(Need(grants, ask),),
    )
