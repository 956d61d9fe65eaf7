"""What a poll asks for. How long it takes is the benchmark's business."""

import threading

from lab import processes
from tests.functional import base
from tests.functional.base import GROUP


class CostTest(base.DeletionTestCase):
    def cost(self, task):
        """Return Kubernetes requests, cloud calls and database writes."""
        kube, cloud = self.lab.kube.faults, self.lab.cloud.faults
        kube.clear_log()
        cloud.clear_log()
        writes = self.lab.magnum.db_writes
        task()
        return (
            [request.path for request in kube.requests],
            len(cloud.requests),
            self.lab.magnum.db_writes - writes,
        )

    def test_steady_poll_is_flat_and_writes_nothing(self):
        counts = []
        for others in (0, 48):
            groups = {GROUP: 1} | {f"g{n}": 0 for n in range(others)}
            self.draining(groups=groups)
            job = self.lab.magnum.status_jobs()[-1]
            paths, cloud_calls, writes = self.cost(job)
            self.assertEqual((0, 0), (cloud_calls, writes))
            self.assertEqual([], [path for path in paths if "leases" in path])
            counts.append(len(paths))
        self.assertEqual([5, 5], counts)

    def test_steady_poll_of_a_deleting_cluster(self):
        self.seed().delete()
        self.lab.magnum.poll()
        paths, cloud_calls, writes = self.cost(self.lab.magnum.poll)
        self.assertLessEqual(len(paths), 9)
        self.assertEqual((0, 0), (cloud_calls, writes))

    def test_cloud_is_asked_for_causes_every_five_minutes_once_stalled(self):
        self.draining()
        self.pass_time(minutes=31)
        self.assertGreater(self.cost(self.lab.magnum.poll)[1], 0)
        self.pass_time(minutes=4)
        self.assertEqual((0, 0), self.cost(self.lab.magnum.poll)[1:])
        self.pass_time(minutes=2)
        self.assertGreater(self.cost(self.lab.magnum.poll)[1], 0)
        self.assertEqual(1, len(self.warnings()))

    def test_no_deletion_costs_no_more_than_with_upstream(self):
        idle, busy = self.seed(), self.seed(groups={})
        busy.create_group(GROUP)
        counts = {}
        for plugin in (False, True):
            self.lab.magnum.restart(plugin)
            self.lab.magnum.poll()
            (health,) = (
                job
                for job in self.lab.magnum.health_jobs()
                if job.cluster.uuid == idle.uuid
            )
            tasks = (self.lab.magnum.poll, health)
            counts[plugin] = [len(self.cost(task)[0]) for task in tasks]
        for ours, upstreams in zip(counts[True], counts[False], strict=True):
            self.assertLessEqual(ours, upstreams)

    def test_lists_are_paged(self):
        cluster, _ = self.draining(groups={GROUP: 5})
        self.lab.kube.faults.limit_pages(2)
        paths, _, writes = self.cost(self.lab.magnum.poll)
        self.assertEqual(3, sum(path.endswith("/machines") for path in paths))
        self.assertEqual(0, writes)
        self.assertIn("5 Machines", self.reason(cluster))

    def test_polls_do_not_pile_up_behind_a_slow_one(self):
        self.draining()
        faults = self.lab.kube.faults
        faults.clear_log()
        faults.inject("hang", nth=1)
        slow = threading.Thread(target=self.lab.magnum.status_jobs()[0])
        slow.start()
        processes.wait_until(lambda: faults.requests, "the slow poll")
        self.assertEqual([], self.cost(self.lab.magnum.poll)[0])
        faults.clear()
        slow.join()
