"""The exact command that comes next."""

import argparse
from typing import Any

from magnum_cluster_api_fix.cli import selection
from magnum_cluster_api_fix.cli import summary
from magnum_cluster_api_fix.decide import remedy
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules.judge import Judge

APPLY = "--apply"


def next_command(
    app: Any, arguments: argparse.Namespace, verdict: Verdict, judge: Judge
) -> list[str]:
    if verdict.awaited and verdict.blockers[1:]:
        return _for_the_awaited(app, verdict.awaited)
    work, blocker = verdict.work, verdict.blockers[0]
    cause, record = blocker.cause, work.snapshot.record
    if blocker.command:
        return list(blocker.command)
    program, names = selection.program(app), selection.object_words(arguments)
    coe = ["openstack", "coe", "nodegroup" if work.group else "cluster"]
    if record is not None:
        names = selection.record_words(record, work.group)
        if cause is catalog.REQUEST_EXPIRED:
            return [*coe, "delete", *names]
        is_general = not (blocker.objects or cause in catalog.PASSING)
        if is_general and cause.actor is Actor.OPERATOR:
            return [*program, "check"]
        if cause in catalog.PASSING and not summary.is_deletion(verdict):
            return [*coe, "show", *names]
    if cause.remedy is not None and summary.is_requested(verdict):
        grants = remedy.lacking(verdict, judge)
        waits = [g for g in grants if g.flag is Flag.OLDER_THAN]
        others = [g for g in grants if g not in waits]
        return [
            *program,
            "repair",
            *_words(waits),
            *names,
            *_words(others),
            APPLY,
        ]
    if record is not None and cause.actor is Actor.TENANT:
        return [*coe, "show", *names]
    for obj in blocker.objects:
        target = f"{obj.kind.resource}/{obj.name}"
        kubectl = ["kubectl", "--namespace", obj.namespace]
        if cause is catalog.PAUSED and obj.spec_paused:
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
    return [*program, "repair", *names]


def _for_the_awaited(app: Any, awaited: Verdict) -> list[str]:
    work = awaited.work
    record = work.snapshot.record
    names = selection.record_words(record, work.group) if record else []
    return [*selection.program(app), "explain", *names]


def _words(grants: list[Grant]) -> list[str]:
    return [word for g in grants for word in (g.flag.value, g.value) if word]
