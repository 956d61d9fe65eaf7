"""A round's shared lists complete, fail and retry nothing, and cost little."""

from unittest import mock

from magnum_cluster_api_fix.driver import runtime
from tests.functional import test_failing
from tests.functional.base import WORKER

MANY = 4


class StaleListsTest(test_failing.FailingTestCase):
    def many(self):
        return [
            self.seed(groups={}, workers=0, project=f"tenant{number}")
            for number in range(MANY)
        ]

    def many_over_quota(self):
        clusters = self.many()
        for cluster in clusters:
            self.lab.cloud.server_quotas[cluster.project] = 1
            cluster.resize(WORKER, 1)
        self.lab.run()
        return clusters

    def poll(self, cluster):
        """The round's lists are taken in its first poll."""
        jobs = self.lab.magnum.status_jobs()
        next(job for job in jobs if job.cluster.uuid == cluster.uuid)()

    def replace_its_machine(self, cluster):
        del self.lab.cloud.server_quotas[cluster.project]
        self.lab.kube.delete("Machine", *cluster.names("Machine", WORKER))
        self.lab.controllers.settle()
        return cluster.names("Machine", WORKER)

    def test_node_that_has_broken_since_does_not_complete(self):
        first, late, *_ = clusters = self.many()
        for cluster in clusters:
            cluster.resize(WORKER, 1)
        self.lab.controllers.settle()
        self.poll(first)
        late.break_node(WORKER)
        self.lab.controllers.settle()
        self.poll(late)
        self.assertEqual("UPDATE_COMPLETE", first.row().status)
        self.assertEqual("UPDATE_IN_PROGRESS", late.group(WORKER).status)

    def test_machine_that_is_ready_since_does_not_fail_and_stays(self):
        first, late, *_ = self.many_over_quota()
        # Both the deadline and a try are due, by the lists.
        self.lab.pass_time(minutes=21)
        self.poll(first)
        machines = self.replace_its_machine(late)
        self.poll(late)
        self.assertEqual("UPDATE_FAILED", first.row().status)
        self.assertEqual("UPDATE_COMPLETE", late.row().status)
        self.assertEqual(machines, late.names("Machine", WORKER))
        self.assertEqual(1, len(late.servers(WORKER)))

    def test_second_conductor_does_not_repeat_a_try(self):
        first, late, *_ = self.many_over_quota()
        self.lab.cloud.server_quotas.clear()
        self.lab.cloud.without_hosts.add(late.project)
        self.lab.pass_time(minutes=3)
        refused = late.names("Machine", WORKER)
        self.poll(first)
        with mock.patch.dict(runtime._RUNTIMES, clear=True):
            self.poll(late)
        self.lab.controllers.settle()
        second = late.names("Machine", WORKER)
        self.assertNotEqual(refused, second)
        self.poll(late)
        self.lab.controllers.settle()
        self.assertEqual(second, late.names("Machine", WORKER))

    def test_steady_round_takes_no_lock_and_lists_no_others_events(self):
        self.many_over_quota()
        self.later(minutes=21)
        faults = self.lab.kube.faults
        faults.clear_log()
        self.assert_steady()
        kinds = [each.path.rpartition("/")[2] for each in faults.requests]
        self.assertNotIn("events", kinds)
        self.assertEqual([], [r for r in faults.requests if r.method != "GET"])
        self.assertLessEqual(len(kinds), 12)
