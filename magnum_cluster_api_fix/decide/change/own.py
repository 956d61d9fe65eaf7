"""Which machines a create, resize or upgrade answers for.

It answers for those that it makes and removes. Older nodes that are sick, and
what auto-healing puts in their place, belong to the cluster's health.
"""

import datetime

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.change import is_ready
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.progress import Progress
from magnum_cluster_api_fix.model.work import Operation


def older(change: Change, since: datetime.datetime) -> list[KubeObject]:
    """Return the nodes that ran before the request, and are not its to remove.

    One that is leaving counts only if auto-healing removes it.
    """
    if change.operation is Operation.CREATE:
        return []
    return [
        machine
        for machine in change.of_kind(kinds.MACHINE)
        if _ran_before(machine, since)
        and (machine.facts.failed_health_check or not machine.terminating)
    ]


def _ran_before(machine: KubeObject, moment: datetime.datetime) -> bool:
    # Magnum can save a request just after its first Machine was made.
    booted_at = machine.facts.server_active_at or machine.created_at
    return bool(machine.node and booted_at and booted_at < moment)


def excused(change: Change, known: Progress) -> tuple[KubeObject, ...]:
    """Return the machines that are not ready, and not the change's fault."""
    old = older(change, known.owns_since or known.began)
    is_shrinking = len(change.of_kind(kinds.MACHINE)) > change.wanted
    return tuple(
        machine
        for machine in (*old, *_stand_ins(change, old, known.had))
        if not is_ready(machine)
        # The change has to wait for these to go, whoever removes them.
        and not (
            machine.terminating
            and (is_shrinking or change.is_outdated(machine))
        )
    )


def _stand_ins(
    change: Change, old: list[KubeObject], had: int
) -> list[KubeObject]:
    """Return the machines that were made for older nodes that have gone.

    A resize makes its own workers at once, so these are the newest. Masters
    are made one by one, so the resize answers for every new one.
    """
    lost = min(had, change.wanted) - len(old)
    if lost <= 0 or change.has_control_plane:
        return []
    keys = {machine.key for machine in old}
    new = [machine for machine in change.machines if machine.key not in keys]
    now = change.snapshot.now
    # Among those of the same second, the change answers for the unready.
    new.sort(key=lambda each: (each.created_at or now, is_ready(each)))
    return new[-lost:]
