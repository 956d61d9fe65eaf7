"""Each distinct call of a clean deletion fails, in each way."""

import itertools
import logging

from lab import faults as lab_faults
from tests import faults
from tests.faults import deletions
from tests.faults import wiretap

KINDS = (
    500,
    lab_faults.HANG,
    409,
    lab_faults.RESET,
    429,
    lab_faults.CUT_OFF,
    403,
)
RETRY_AFTER = 7
# Of one call in one poll, which reads before it takes the lock and after.
MOST_ATTEMPTS = 18


def distinct_calls(calls_by_stage):
    """Each call, and the stage at which its failure could do most harm."""
    stages = {}
    for stage, calls in calls_by_stage.items():
        for call in calls:
            # No deletion waits for its audit record: see test_account.py.
            if call.method == "POST" and call.target.endswith("/events"):
                continue
            if call.is_http and stages.get(call) != deletions.SERVER_LEFT:
                stages.pop(call, None)
                stages[call] = stage
    return stages


def hidden_by_refusal(call):
    """The collections that cannot be cleaned up if policy forbids a call."""
    collections = set(call.target.split("/"))
    if call.service == "Octavia":
        collections.add("floatingips")
    if call.target == "/apis/addons.cluster.x-k8s.io/v1beta1":
        collections.add("clusterresourcesets")
    return collections


def blamed_for(call):
    """The service that a reason names while this call fails."""
    # Ours only logs what stays. Helm lists the Secrets too, and needs them.
    if call.method == "GET" and call.target.endswith("/secrets"):
        return wiretap.HELM
    return call.service


class OutageTestCase(deletions.FaultTestCase):
    def table(self, call):
        in_kubernetes = call.service == wiretap.KUBERNETES
        return (self.lab.kube if in_kubernetes else self.lab.cloud).faults

    def inject(self, call, kind, times=None):
        self.table(call).inject(
            kind,
            method=call.method,
            path=call.path_pattern,
            times=times,
            retry_after=RETRY_AFTER if kind == 429 else None,
        )

    def end_faults(self):
        self.tap.hanging = lambda call: False
        self.lab.kube.faults.clear()
        self.lab.cloud.faults.clear()

    def warnings(self):
        return self.lab.magnum.logs.messages(
            logging.WARNING, "magnum_cluster_api_fix"
        )


class LastingOutageTest(OutageTestCase):
    """One deletion suffers outage after outage, for as long as it lasts."""

    def fail_every_call(self, supply, services):
        calls, self.clean = self.record(next(supply))
        stages = distinct_calls(calls)
        self.assertLessEqual(services, {call.service for call in stages})
        if faults.EXHAUSTIVE:
            pending = list(itertools.product(stages, KINDS))
        else:
            pending = list(zip(stages, itertools.cycle(KINDS)))
        while pending:
            met = self.play(next(supply), stages, pending)
            self.assertNotEqual([], met, f"Never reached {pending[0]}")
            pending = [case for case in pending if case not in met]
        self.assertEqual(set(), self.tap.without_timeout)

    def play(self, deletion, stages, pending):
        met, self.excused = [], set()
        for stage in deletion.stages:
            deletion.prepare(stage)
            for call, kind in pending:
                if stages[call] != stage:
                    continue
                if not (
                    deletion.row() and self.suffer(deletion, stage, call, kind)
                ):
                    break
                met.append((call, kind))
            self.restart()
            if stage != deletions.REQUEST or not deletion.is_stamped():
                deletion.act(stage)
        story = "; ".join(f"{kind} on {call}" for call, kind in met)
        self.assert_finishes(deletion, story, self.excused)
        outcomes = [note.outcome for note in deletion.completions()]
        self.assertEqual(["success"], outcomes, story)
        return met

    def suffer(self, deletion, stage, call, kind):
        """Return whether the call was made."""
        story = f"{stage}: {kind} on {call}"
        self.restart()
        self.lab.magnum.logs.clear()
        if stage != deletions.REQUEST:
            deletion.forget_reason()
        self.inject(call, kind)
        if kind == lab_faults.HANG:
            self.tap.hanging = call.__eq__
        with self.tap.listening():
            deletion.act(stage)
            if stage == deletions.REQUEST:
                stage = deletions.MACHINES_LEFT
                deletion.act(stage)
        self.end_faults()
        if call not in self.tap.calls:
            return False

        self.assertLessEqual(self.tap.calls.count(call), MOST_ATTEMPTS, story)
        if kind == 429:
            for pause in self.tap.pauses:
                self.assertGreaterEqual(pause, RETRY_AFTER, story)
        if kind == 403 and self.warnings():
            self.excused |= hidden_by_refusal(call)
            if self.decides_without(deletion, call):
                return True
        self.assert_row_outlives_servers(deletion, story)
        is_busy_lock = (kind, call.method) == (409, "POST") and (
            call.target.endswith("/leases")
        )
        if deletion.progress() != self.clean[stage] and not is_busy_lock:
            self.assertIn(blamed_for(call), deletion.reason(), story)
        return True

    def decides_without(self, deletion, call):
        """Whether a refusal by policy may be warned of and passed over."""
        if call.service in ("Octavia", "Neutron"):
            return not deletion.servers()
        # Upstream never needed this right, and the Cluster is there.
        return bool(deletion.group) and call.target.endswith("/servers/detail")

    def test_group(self):
        self.fail_every_call(
            deletions.GroupDeletion.supply(self.lab),
            {wiretap.KUBERNETES, "Keystone", "Nova"},
        )

    def test_cluster(self):
        self.fail_every_call(
            deletions.ClusterDeletion.supply(self.lab),
            {wiretap.KUBERNETES, *wiretap.SERVICES.values()},
        )


class OneOffFaultTest(OutageTestCase):
    """Every call fails once, in one deletion."""

    def fail_every_call_once(self, supply):
        calls, _ = self.record(next(supply))
        stages = distinct_calls(calls)
        # A refusal by policy is final for a clean-up, so it is not passing.
        kinds = [kind for kind in KINDS if kind != 403]
        for shift in range(len(kinds) if faults.EXHAUSTIVE else 1):
            rotation = itertools.islice(
                itertools.cycle(kinds), shift + 3, None
            )
            pending = dict(zip(stages, rotation, strict=False))
            while pending:
                count = len(pending)
                self.play(next(supply), stages, pending)
                self.assertLess(len(pending), count, f"Unmet: {pending}")

    def play(self, deletion, stages, pending):
        story = str({str(call): kind for call, kind in pending.items()})
        for stage in deletion.stages:
            deletion.prepare(stage)
            due = {c: k for c, k in pending.items() if stages[c] == stage}
            for call, kind in due.items():
                self.inject(call, kind, times=1)
            self.restart()
            self.endure(deletion, stage, due, story)
            self.end_faults()
            for call in [c for c in pending if stages[c] == stage]:
                if call not in due:
                    del pending[call]
        # A service that has timed out is left alone for a while.
        self.clock.advance_time_seconds(10 * 60)
        self.assert_finishes(deletion, story)
        outcomes = [note.outcome for note in deletion.completions()]
        self.assertEqual(["success"], outcomes, story)

    def endure(self, deletion, stage, due, story):
        """Poll while that meets faults, and take those out of ``due``."""

        def hanging(call):
            return due.pop(call, None) == lab_faults.HANG

        self.tap.hanging = hanging
        count = None
        while count != len(due):
            count = len(due)
            with self.tap.listening():
                deletion.act(stage)
            self.assert_row_outlives_servers(deletion, story)
            if stage == deletions.REQUEST:
                stage = deletions.MACHINES_LEFT

    def test_group(self):
        self.fail_every_call_once(deletions.GroupDeletion.supply(self.lab))

    def test_cluster(self):
        self.fail_every_call_once(deletions.ClusterDeletion.supply(self.lab))
