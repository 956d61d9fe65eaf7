"""Judging every operation in the cloud, from shared reads."""

import dataclasses

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.command.common import summary
from magnum_cluster_api_fix.decide import cluster
from magnum_cluster_api_fix.engine.conductor import Conductor
from magnum_cluster_api_fix.engine.health import HealthRound
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.records import CREATE_FAILED
from magnum_cluster_api_fix.model.records import CREATE_IN_PROGRESS
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.observe import observer as observers
from magnum_cluster_api_fix.observe.observer import Depth


@dataclasses.dataclass(frozen=True)
class Survey:
    # Oldest first.
    verdicts: list[Verdict]
    # Why trouble in complete clusters could not be looked for.
    failures: list[Failure]


def survey(
    conductor: Conductor, depth: Depth, project: str | None = None
) -> Survey:
    """Judge every operation in the cloud, from shared reads."""
    records = conductor.clusters.unfinished(or_failed=True)
    failures = []
    try:
        stuck = _with_stuck_machines(conductor)
    except errors.ServiceError as error:
        stuck, failures = {}, [error.failure]
    if stuck:
        others = [r for r in database.load_all() if r.stack in stuck]
        everyone = (*conductor.clusters.ours(others), *records)
        records = list({record.uuid: record for record in everyone}.values())
    records = [r for r in records if project in (None, r.project_id)]
    observer = dataclasses.replace(conductor.observer, depth=depth)
    observer, policy = observer.for_many(records), conductor.policy()
    verdicts: list[Verdict] = []
    for record in records:
        targets = _targets(record, stuck.get(record.stack or "", set()))
        if targets:
            snapshot = observer.observe(record, policy, targets, fresh=False)
            found = cluster.verdicts(conductor.judge, snapshot, History())
            requested = filter(summary.is_requested, found)
            verdicts += (
                verdict
                for verdict in map(summary.with_recorded_cause, requested)
                if verdict.work.group in record.operations
                or not summary.is_well(verdict)
            )
    return Survey(sorted(verdicts, key=summary.since), failures)


def health(conductor: Conductor, project: str | None = None) -> HealthRound:
    """Return a round over the clusters that have been created, and live."""
    unborn = (CREATE_IN_PROGRESS, CREATE_FAILED)
    return conductor.health.of(
        [
            record
            for record in conductor.clusters.all()
            if project in (None, record.project_id)
            and record.status not in unborn
            and not (record.deleting or record.delete_failed)
        ]
    )


def with_unhealthy(found: Survey, of_health: HealthRound) -> Survey:
    """Add the unhealthy clusters whose trouble no operation accounts for."""
    listed = {verdict.work.uuid for verdict in found.verdicts}
    added = [v for v in of_health.lasting() if v.work.uuid not in listed]
    return Survey(
        sorted((*found.verdicts, *added), key=summary.since),
        found.failures or of_health.failures(),
    )


def _with_stuck_machines(conductor: Conductor) -> dict[str, set[str]]:
    """Find the node groups whose Machines may be stuck, by ``stack_id``."""
    kube = conductor.observer.source.kube
    limit = observers.now() - conductor.policy().stall_after
    listed = kube.list_all(
        kinds.MACHINE, NAMESPACE, metadata_only=True, cached=True
    )
    machines = (capi.read_object(kinds.MACHINE, raw) for raw in listed)
    stuck = [m for m in machines if m.deleted_at and m.deleted_at < limit]
    # Upstream can call a group complete before its servers exist.
    stuck += (
        capi.read_object(kinds.DEPLOYMENT, raw)
        for raw in kube.list_all(kinds.DEPLOYMENT, NAMESPACE, cached=True)
        if capi.lacks_ready_replicas(raw)
    )
    found: dict[str, set[str]] = {}
    for obj in stuck:
        stack = obj.labels.get(kinds.CLUSTER_LABEL, "")
        group = obj.labels.get(kinds.GROUP_LABEL, kinds.CONTROL_PLANE_ENTRY)
        found.setdefault(stack, set()).add(group)
    return found


def _targets(
    record: ClusterRecord, stuck: set[str]
) -> list[GroupRecord | None]:
    targets = [*record.operations, *record.refusals]
    if None in targets:
        return targets
    return targets + [
        group
        for group in record.groups
        if group not in targets
        and (kinds.CONTROL_PLANE_ENTRY if group.is_master else group.name)
        in stuck
    ]
