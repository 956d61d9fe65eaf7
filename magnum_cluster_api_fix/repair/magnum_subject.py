"""The deletions in one Magnum cluster, as the subject of a repair."""

from collections.abc import Iterator
import contextlib
import datetime
import functools

from magnum_cluster_api_fix.driver import clusters
from magnum_cluster_api_fix.driver import conclusion
from magnum_cluster_api_fix.driver import groups
from magnum_cluster_api_fix.driver import lock
from magnum_cluster_api_fix.driver import record
from magnum_cluster_api_fix.driver import rows
from magnum_cluster_api_fix.driver import settle
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.model import remains
from magnum_cluster_api_fix.model import rows as model
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.model.verdict import Outcome
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.repair.steps import Pending
from magnum_cluster_api_fix.repair.steps import Plan
from magnum_cluster_api_fix.repair.steps import Refusal
from magnum_cluster_api_fix.repair.steps import Stage
from magnum_cluster_api_fix.repair.steps import State
from magnum_cluster_api_fix.repair.subjects import Subject
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording


class MagnumSubject(Subject):
    def __init__(
        self, runtime: Runtime, row: ClusterRow, group_uuid: str | None = None
    ) -> None:
        self.runtime = runtime.reading(strict=True)
        self.kube, self.cloud = runtime.kube, runtime.cloud
        self.project_id = row.project_id
        self.uuid = row.uuid
        self._group_uuid = group_uuid
        self._lease: lock.Lease | None = None

    def look(self) -> list[Verdict]:
        row = rows.load(self.uuid)
        if row is None:
            return []
        targets = [
            group
            for group in remains.targets(row)
            if self._group_uuid in (None, group and group.uuid)
        ]
        return self.runtime.verdicts(row, targets)

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        wait = self.runtime.settings.lock_timeout
        with self.runtime.locks.hold(self.uuid, wait) as self._lease:
            yield

    def ensure_held(self) -> None:
        if self._lease is not None:
            self._lease.ensure()

    def condemned_since(self, deletion: Deletion) -> datetime.datetime | None:
        if deletion.live:
            return None
        return deletion.requested_at or deletion.row.changed_at

    def plan_request(self, plan: Plan, verdict: Verdict) -> bool:
        deletion = verdict.deletion
        if not deletion.live:
            return True
        step = (Stage.REQUEST, "redo-request", record.subject(deletion))
        if verdict.outcome is not Outcome.START:
            why = (
                "The request failed or is too old, and the nodes may be in "
                "use. Delete it again through Magnum."
            )
            plan.leave(*step, State.REFUSED, why)
            return False
        live = "topology entry" if deletion.group else "Cluster"
        evidence = f"Its request is recent, and its {live} is still live."
        return plan.take(
            *step, evidence, functools.partial(self._start, deletion)
        )

    def plan_row(self, plan: Plan, verdict: Verdict, *, clear: bool) -> None:
        deletion = verdict.deletion
        step = (Stage.ROW, "finish-row", record.subject(deletion))
        if clear:
            evidence = "No object is left, and Nova has none of its servers."
            run = functools.partial(self._finish, deletion)
            if plan.take(*step, evidence, run):
                return
        why = wording.left(deletion) or "Not everything could be read."
        plan.leave(*step, State.WAITING, why)

    def _again(self, deletion: Deletion) -> Verdict:
        for verdict in self.look():
            if verdict.deletion.row.uuid == deletion.row.uuid:
                return verdict
        raise Refusal("It is no longer being deleted.")

    def _start(self, deletion: Deletion) -> None:
        verdict = self._again(deletion)
        if verdict.outcome is not Outcome.START:
            raise Refusal("The request has been started or has lapsed.")
        module = groups if deletion.group else clusters
        module.start(self.runtime, verdict.deletion)
        rows.refresh(self.uuid)

    def _finish(self, deletion: Deletion) -> None:
        rows.refresh(self.uuid)
        verdict = self._again(deletion)
        row = verdict.deletion.snapshot.row
        if not remains.servers_are_gone(verdict.deletion):
            raise Refusal(_why(verdict))
        settled = None
        if deletion.group is None:
            settled = self._finish_cluster(verdict)
        elif row.in_progress:
            settled = settle.advance(self.runtime, row, [verdict], None)
        else:
            groups.advance(self.runtime, [verdict])
        if settled is not None:
            conclusion.conclude(settled)
        after = rows.load(self.uuid)
        left = after and (
            after.group(deletion.row.uuid) if deletion.group else after
        )
        if left:
            raise Pending(text.scrub(left.reason or "Magnum is finishing it."))

    def _finish_cluster(self, verdict: Verdict) -> ClusterRow | None:
        row = verdict.deletion.snapshot.row
        if row.delete_failed:
            if not clusters.can_resume(verdict):
                raise Refusal(_why(verdict))
            rows.change(row, model.DELETE_IN_PROGRESS, None)
            verdict = self._again(verdict.deletion)
        return clusters.advance(self.runtime, verdict)


def _why(verdict: Verdict) -> str:
    return " ".join(map(wording.describe, verdict.blockers[:1]))
