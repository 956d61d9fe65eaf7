"""The table of ``check --clusters``, which ``watch`` exports too."""

import contextlib
import dataclasses
import re

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.command.check import idle_causes
from magnum_cluster_api_fix.command.check import idle_reads
from magnum_cluster_api_fix.command.check.provider_login import ProviderLogin
from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording

BRIEF = ("cluster", "cluster_name", "cause", "actor", "summary", "next_step")
FIELDS = (*BRIEF, "project", "status")


def rows(runtime: runtimes.Runtime) -> list[base.Row]:
    """Return a table row for each trouble of each idle cluster."""
    conductor, policy = runtime.conductor, runtime.conductor.policy()
    ours = conductor.clusters.ours(database.load_all())
    records = sorted(
        filter(idle_reads.is_idle, ours), key=lambda r: (r.name, r.uuid)
    )
    images = upstream.image_names(runtimes.settings().openstack_timeout)
    with contextlib.ExitStack() as cleanup:
        login = ProviderLogin(runtime.cloud, cleanup)
        reader = idle_reads.IdleReader(
            runtime.kube, runtime.cloud, images, records, login
        )
        found = {
            r.uuid: idle_causes.troubles(reader.read(r, policy))
            for r in records
        }
    for verdict in conductor.health.of(records).lasting():
        blocker, troubles = (
            verdict.blockers[0],
            found[verdict.work.snapshot.names.uuid],
        )
        if all(each.cause.code != blocker.cause.code for each in troubles):
            step = wording.step(blocker, verdict.work)
            cause = dataclasses.replace(blocker.cause, next_step=step)
            troubles.append(dataclasses.replace(blocker, cause=cause))
    # A deletion that began meanwhile takes these things away on purpose.
    still = {r.uuid for r in database.load_all() if idle_reads.is_idle(r)}
    return [
        {
            "cluster": record.uuid,
            "cluster_name": text.printable(record.name),
            "project": text.printable(record.project_id),
            "status": record.status,
            "cause": each.cause.code,
            "summary": wording.for_operator(each),
            "actor": each.cause.actor.value,
            "next_step": re.sub(
                r"\bCLUSTER\b", record.uuid, each.cause.next_step
            ),
        }
        for record in records
        for each in found[record.uuid]
        if record.uuid in still
    ]
