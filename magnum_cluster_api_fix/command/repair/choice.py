"""Which clusters or object a repair is about, and how each is read."""

import argparse
from collections.abc import Sequence
import dataclasses
import functools

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.command.any_object import named as any_object_named
from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import environment
from magnum_cluster_api_fix.command.common import fleet
from magnum_cluster_api_fix.command.common import referrers
from magnum_cluster_api_fix.command.common import selection
from magnum_cluster_api_fix.command.common import stranded
from magnum_cluster_api_fix.command.common import summary
from magnum_cluster_api_fix.command.common.application import Application
from magnum_cluster_api_fix.command.repair import credential_reads
from magnum_cluster_api_fix.command.repair import hand_back
from magnum_cluster_api_fix.command.repair import planner
from magnum_cluster_api_fix.command.repair import reset_reads
from magnum_cluster_api_fix.command.repair import reset_status
from magnum_cluster_api_fix.command.repair import runs
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.engine.conductor import Selecting
from magnum_cluster_api_fix.engine.loop import Subject
from magnum_cluster_api_fix.model.permissions import Offer
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.observe.observer import Targets
from magnum_cluster_api_fix.rules.causes import access


def choose(
    app: Application, arguments: argparse.Namespace, permissions: Permissions
) -> tuple[list[runs.Run], Kube, Cloud | None]:
    if arguments.object:
        named = any_object_named.named_object(arguments)
        repair = runs.Run(
            named.engine, named.subject, permissions, only_deletions=True
        )
        return [repair], named.kube, named.cloud
    runtime = environment.magnum_runtime(app)
    if arguments.hand_back:
        chosen = [
            _for_hand_back(runtime, record.uuid, permissions)
            for record in _to_hand_back(runtime, arguments)
        ]
    elif arguments.all:
        chosen = _fleet(runtime, arguments, permissions)
    else:
        chosen = _one_cluster(runtime, arguments, permissions)
    return chosen, runtime.kube, runtime.cloud


def subject_of(
    runtime: Runtime,
    uuid: str,
    select: Selecting,
    offers: Sequence[Offer] = (),
) -> Subject:
    """Return some operations of a cluster, as a repair treats them."""
    conductor = runtime.conductor
    subject = conductor.in_full(uuid, runtimes.settings().lock_timeout, select)
    decide = functools.partial(planner.decide, conductor.judge, offers=offers)
    return referrers.added_to(subject, runtime.kube).but(decide=decide)


def _for_reset(runtime: Runtime, uuid: str) -> Subject:
    whole = subject_of(runtime, uuid, lambda record: [None])
    source, clusters = (
        runtime.conductor.observer.source,
        runtime.conductor.clusters,
    )
    return whole.but(
        observe=lambda: reset_reads.add(source, clusters, whole.observe()),
        decide=reset_status.decide,
    )


def _to_hand_back(
    runtime: Runtime, arguments: argparse.Namespace
) -> list[ClusterRecord]:
    clusters = runtime.conductor.clusters
    if arguments.all:
        project = arguments.project
        found = [
            record
            for record in clusters.all()
            if project in (None, record.project_id)
            and any(stranded.in_cluster(record))
        ]
    else:
        found = [selection.magnum_records(arguments, clusters)[0]]
    left_out = [record for record in found if not record.is_managed]
    if found and not left_out:
        raise base.UsageError(
            f"The conductors still manage {found[0]}. First turn the plugin "
            "off, or take the project out of [cluster_api_fix] projects, and "
            "restart them."
        )
    return left_out


def _for_hand_back(
    runtime: Runtime, uuid: str, permissions: Permissions
) -> runs.Run:
    subject = subject_of(runtime, uuid, lambda record: record.deletions)
    return runs.Run(
        environment.engine(runtime.clients),
        subject.but(decide=hand_back.decide),
        permissions,
        uuid,
    )


def _one_cluster(
    runtime: runtimes.Runtime,
    arguments: argparse.Namespace,
    permissions: Permissions,
) -> list[runs.Run]:
    conductor = runtime.conductor
    record, group = selection.magnum_records(arguments, conductor.clusters)
    if group and record.deleting:
        raise base.UsageError(
            "The whole cluster is being deleted; leave out GROUP."
        )
    offers: Sequence[Offer] = ()
    if arguments.credential:
        offers = credential_reads.offers(runtime, record, arguments)
    targets: Targets = [group] if group else record.operations or [None]
    run = _run_for(runtime, record, targets, permissions, offers)
    if offers:
        run.subject = credential_reads.with_reads(runtime, run.subject, offers)
    elif arguments.reset_status:
        run.subject = _for_reset(runtime, record.uuid)
    elif arguments.abandon:
        whole = subject_of(runtime, record.uuid, lambda _: [None])
        run.subject = whole.but(decide=planner.abandon)
    return [run]


def _fleet(
    runtime: Runtime,
    arguments: argparse.Namespace,
    permissions: Permissions,
) -> list[runs.Run]:
    found = fleet.survey(runtime.conductor, Depth.SURVEY, arguments.project)
    for failure in found.failures:
        raise errors.ServiceError.of(failure)
    targets: dict[ClusterRecord, list[GroupRecord | None]] = {}
    unknown: dict[ClusterRecord, str] = {}
    for verdict in found.verdicts:
        record = verdict.work.snapshot.record
        if not (record and selection.matches(verdict, arguments)):
            continue
        if summary.is_shown_stuck(verdict):
            targets.setdefault(record, []).append(verdict.work.group)
        elif failures := summary.failures(verdict):
            unknown[record] = access.in_words(failures[0])
    # A name that one cluster lacks may be another's.
    permissions = dataclasses.replace(permissions, may_lack_names=True)
    chosen = [
        _run_for(runtime, r, of, permissions) for r, of in targets.items()
    ]
    for record in unknown.keys() - targets.keys():
        chosen.append(_run_for(runtime, record, [], permissions))
        chosen[-1].error = unknown[record]
    return chosen


def _run_for(
    runtime: Runtime,
    record: ClusterRecord,
    targets: Targets,
    permissions: Permissions,
    offers: Sequence[Offer] = (),
) -> runs.Run:
    uuids = {(target or record).uuid for target in targets}

    def current(found: ClusterRecord) -> Targets:
        """Return the same targets, and none that was requested since."""
        groups = [g for g in found.groups if g.uuid in uuids]
        if found.uuid in uuids and found.deleting == record.deleting:
            return [*groups, None]
        return [] if found.deleting else groups

    subject = subject_of(runtime, record.uuid, current, offers)
    return runs.Run(
        environment.engine(runtime.clients),
        subject,
        permissions,
        record.uuid,
        only_deletions=any(target in record.deletions for target in targets),
    )
