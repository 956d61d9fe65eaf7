"""Deleting servers and resources in the OpenStack provider's place."""

from collections.abc import Iterable
from collections.abc import Iterator
from typing import Any

from magnum_cluster_api_fix.command.common import resource_steps
from magnum_cluster_api_fix.command.takeover import unblock
from magnum_cluster_api_fix.decide.deletion import remains
from magnum_cluster_api_fix.decide.whose import cloud_resources
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.decide.whose import shapes
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.calls import INFRASTRUCTURE
from magnum_cluster_api_fix.model.calls import OF_MACHINES
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Evidence
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Need
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.permissions import need
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

_ASKED = (need(Flag.TEARDOWN),)


def servers(
    deletion: Deletion, found: Iterable[cloud.Server]
) -> Iterator[Step]:
    """Delete servers when asked, and never past a lock, hook or drain."""
    # An older OpenStackCluster records its bastion.
    recorders = {
        server_id: obj
        for obj in sorted(
            deletion.objects,
            key=lambda o: o.terminating and tree.is_machine(o),
        )
        for server_id in (obj.server_id, *obj.infrastructure.made_ids)
    }
    owner = remains.owner_of(deletion)
    for server in found:
        grants, proof = (
            [Grant(Flag.DELETE_SERVER, server.id)],
            "It was named by its ID.",
        )
        if recorder := recorders.get(server.id):
            proof = f"{recorder} is being deleted and records its ID."
            grants.append(Grant(Flag.TEARDOWN))
            if recorder.terminating and tree.is_machine(recorder):
                grants.append(Grant(Flag.DELETE_SERVERS))
        result = cloud_resources.sort_out(
            deletion.snapshot, owner, {server: Evidence.RECORD}
        )
        step = Step(
            Stage.SERVERS,
            Task.DELETE_SERVER,
            str(server),
            proof,
            tuple(result.cleared.values()),
            needs=(
                Need(tuple(grants)),
                *unblock.drain_needs(deletion, [server]),
            ),
        )
        held_by = [
            hook
            for machine in deletion.machines_of(server)
            for hook in deletion.holding_hooks(machine)
        ]
        if result.held:
            step = step.refused(result.held[server].why)
        elif held_by:
            step = step.refused(
                f"Hook {text.names(held_by)} holds its Machine."
            )
            ask = "To override its owner, add --lift-hook."
            lifts = (
                unblock.hook_need(h, ask)
                for h in held_by
                if h != kinds.CONTROL_PLANE_HOOK
            )
            step = step.but(needs=(*step.needs, *lifts))
        yield step


def dead_ports(deletion: Deletion) -> dict[Any, Evidence]:
    """Return the ports that the provider never deletes, with their trunks."""
    view = deletion.snapshot.cloud
    if deletion.strays or not view.knows(Api.TRUNKS):
        return {}
    return {
        each: Evidence.DESCRIPTION
        for port in deletion.dead_ports
        for each in (*view.matching(Api.TRUNKS, "port_id", port.id), port)
    }


def resources(deletion: Deletion) -> cloud_resources.Sorted:
    """Sort out all that the provider would delete after the servers."""
    snapshot, found = deletion.snapshot, dead_ports(deletion)
    if not _why_not_yet(deletion):
        for obj in filter(tree.is_machine, deletion.objects):
            found |= ownership.of_machine(snapshot, obj)
        if deletion.group is None:
            found |= {
                each: evidence
                for each, evidence in ownership.own(
                    snapshot, *OF_MACHINES, *INFRASTRUCTURE
                ).items()
                # Claims are users' data, and the last step has these groups.
                if not getattr(each, "claim_cluster", "")
                and not (
                    each.api is Api.SECURITY_GROUPS and each.workload_cluster
                )
            }
    found = resource_steps.with_interfaces(snapshot, found)
    return cloud_resources.sort_out(
        snapshot, remains.owner_of(deletion), found
    )


def _why_not_yet(deletion: Deletion) -> Step | None:
    step = Step(
        Stage.OBJECTS,
        Task.DELETE_RESOURCE,
        f"resources of {deletion}",
        "",
        needs=_ASKED,
        holds_up=True,
    )
    view = deletion.snapshot.cloud
    for api in (
        *OF_MACHINES,
        *(() if deletion.group else INFRASTRUCTURE),
    ):
        if not view.knows(api):
            failure = view.failures.get(api)
            why = access.in_words(failure) if failure else ""
            return step.refused(f"Its {api.noun}s cannot be read. {why}")
    if left := [server.title for server in deletion.servers]:
        return step.waiting(f"Its {', '.join(left)} must go first.")
    return None


def steps(deletion: Deletion, found: cloud_resources.Sorted) -> Iterator[Step]:
    snapshot, dead = deletion.snapshot, dead_ports(deletion)
    if not_yet := _why_not_yet(deletion):
        yield not_yet
    if snapshot.cloud.project_gone or (
        deletion.infrastructure
        and deletion.objects
        and (snapshot.cluster_absent or not snapshot.seen(kinds.OS_CLUSTER))
    ):
        ask = "No controller will delete them. To do so, add --teardown."
        subject = f"resources of {deletion}"
        needs = (need(Flag.TEARDOWN, ask=ask),)
        yield Step(
            Stage.RESOURCES, Task.DELETE_RESOURCE, subject, "", needs=needs
        )
    yield from _mark_subports(deletion, found)
    yield from resource_steps.steps(
        found, lambda r: () if r in dead else _ASKED
    )


def _mark_subports(
    deletion: Deletion, found: cloud_resources.Sorted
) -> Iterator[Step]:
    """Let unused subports go with their trunk, as with the provider."""
    view = deletion.snapshot.cloud
    owner = remains.owner_of(deletion)
    for trunk in found.cleared:
        if not isinstance(trunk, cloud.Trunk):
            continue
        (parent,) = view.matching(Api.PORTS, "id", trunk.port_id)
        for port_id in trunk.subport_ids:
            for port in view.matching(Api.PORTS, "id", port_id):
                mark = actions.MarkSubport(port, parent)
                against = shapes.objections(mark.marked, view, owner)
                if (
                    port.description != parent.description
                    and port.project_id == parent.project_id
                    and all(each.unless_gone == trunk.id for each in against)
                ):
                    why = "It is a subport on the provider's port."
                    yield Step(
                        Stage.OBJECTS,
                        Task.DELETE_RESOURCE,
                        f"subport {port.id}",
                        why,
                        (mark,),
                        needs=_ASKED,
                        holds_up=True,
                    )
