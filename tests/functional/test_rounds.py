"""A round shares its reads, and writes only on fresh ones."""

import operator
import threading

from lab import processes
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.engine import rounds
from tests.functional import base
from tests.functional.base import GROUP

MANY = 6


class RoundsTest(base.DeletionTestCase):
    def job(self, cluster):
        jobs = self.lab.magnum.status_jobs()
        return next(job for job in jobs if job.cluster.uuid == cluster.uuid)

    def many_draining(self, count=MANY):
        clusters = [self.seed(workers=0) for _ in range(count)]
        for cluster in clusters:
            cluster.hold("drain", GROUP)
            cluster.delete_group(GROUP)
        self.lab.run()
        return clusters

    def requests_of_a_round(self):
        logs = (self.lab.kube.faults, self.lab.cloud.faults)
        for log in logs:
            log.clear_log()
        self.lab.magnum.poll()
        return [len(log.requests) for log in logs]

    def test_cost_of_a_round_is_flat(self):
        counts = []
        for _ in range(2):
            for cluster in self.many_draining():
                self.age(cluster, hours=2)
            self.lab.magnum.poll()
            counts.append(self.requests_of_a_round())
        self.assertEqual(counts[0], counts[1])
        self.assertLessEqual(counts[0][0], 10)
        self.assertEqual(0, counts[0][1])

    def test_stale_list_that_shows_nothing_left_finishes_nothing(self):
        first, late, *_ = self.many_draining()
        for server in late.servers(GROUP):
            self.lab.cloud.delete_server(server)
        (machine,) = late.objects("Machine", GROUP)
        self.strip(late, GROUP)
        # This round's lists are taken now, and then a restore follows.
        self.job(first)()
        self.lab.kube.create("Machine", machine)
        self.job(late)()
        self.assertIn("Left: 1 Machine", self.reason(late))

    def test_state_that_the_lists_skip_is_finished_a_round_later(self):
        first, late, *_ = self.many_draining()
        self.job(first)()
        self.lab.controllers.holds.clear()
        self.lab.controllers.settle()
        self.job(late)()
        self.lab.magnum.poll()
        self.assert_group_deleted(late)

    def test_stalled_deletion_is_read_at_once_when_its_objects_change(self):
        cluster, relax = self.draining()
        self.age(cluster, hours=2)
        self.lab.magnum.poll()
        self.assertEqual(0, self.requests_of_a_round()[1])
        relax()
        self.lab.controllers.settle()
        self.lab.magnum.poll()
        self.assert_group_deleted(cluster)

    def test_servers_of_the_whole_cloud_are_read_in_small_pages(self):
        for number in range(600):
            self.lab.cloud.add_server(f"kube-other-{number}")
        clusters = self.many_draining()
        for cluster in clusters:
            self.strip(cluster, GROUP)
        faults = self.lab.cloud.faults
        faults.clear_log()
        self.lab.magnum.poll()
        pages = [r for r in faults.requests if "name=%5Ekube-&" in r.query]
        self.assertEqual([True] * 2, ["limit=500" in r.query for r in pages])
        for cluster in clusters:
            self.assertIn("1 server", self.reason(cluster))

    def test_server_groups_are_listed_once_for_many(self):
        clusters = self.many_draining()
        self.lab.controllers.holds.clear()
        self.lab.controllers.settle()
        self.pass_time(minutes=2)
        faults = self.lab.cloud.faults
        faults.clear_log()
        self.lab.magnum.poll()
        for cluster in clusters:
            self.assert_group_deleted(cluster)
        lists = [r for r in faults.requests if r.path.endswith("-groups")]
        self.assertEqual(1, sum("offset=0" in r.query for r in lists))


class PaceTest(base.DeletionTestCase):
    def lists_of_machines(self, task):
        """Return how many of them came from the cache, and how many not."""
        faults = self.lab.kube.faults
        faults.clear_log()
        task()
        lists = [r for r in faults.requests if r.path.endswith("/machines")]
        cached = sum("resourceVersion=0" in each.query for each in lists)
        return cached, len(lists) - cached

    def test_only_a_reason_is_written_on_a_cached_list(self):
        cluster = self.seed()
        boot = cluster.hold("boot", GROUP)
        cluster.resize(GROUP, 2)
        self.lab.controllers.settle()
        poll = self.lab.magnum.poll
        self.assertEqual((2, 0), self.lists_of_machines(poll))
        self.assertIn("1 of 2", cluster.group(GROUP).status_reason)
        boot()
        self.lab.controllers.settle()
        self.assertEqual((1, 1), self.lists_of_machines(poll))
        self.assertEqual("UPDATE_COMPLETE", cluster.group(GROUP).status)

    def test_what_changes_before_the_lock_is_read_in_full(self):
        cluster = self.seed()
        boot = cluster.hold("boot", GROUP)
        cluster.resize(GROUP, 2)
        self.lab.controllers.settle()
        hold = lock.Locks.hold

        def late(*arguments):
            boot()
            self.lab.controllers.settle()
            return hold(*arguments)

        self.patch(lock.Locks, "hold", late)
        self.assertEqual((2, 1), self.lists_of_machines(self.lab.magnum.poll))
        self.assertEqual("UPDATE_COMPLETE", cluster.group(GROUP).status)

    def test_looks_that_come_due_together_are_spread(self):
        self.patch(rounds, "_CALLS_FOR_LOOKS", 4)
        clusters = [self.draining(workers=0)[0] for _ in range(MANY)]
        for cluster in clusters:
            self.age(cluster, hours=2)
        self.lab.magnum.restart()
        self.lab.magnum.poll()
        self.pass_time(minutes=6)
        faults, looks = self.lab.cloud.faults, []
        for _ in range(4):
            faults.clear_log()
            self.lab.magnum.poll()
            looks.append(sum("/servers" in r.path for r in faults.requests))
        self.assertEqual([2, 2, 2, 0], looks)

    def test_tries_that_come_due_together_are_spread(self):
        clusters = [self.seed(workers=0) for _ in range(5)]
        self.lab.cloud.without_hosts.add(self.lab.cloud.project)
        for cluster in clusters:
            cluster.resize(GROUP, 2)
        self.lab.run()
        before = [cluster.names("Machine") for cluster in clusters]
        self.lab.pass_time(minutes=3)
        self.patch(rounds, "_SECONDS_FOR_FULL_READS", 1000)
        tried = []
        for _ in range(3):
            self.lab.magnum.poll()
            self.lab.controllers.settle()
            after = (cluster.names("Machine") for cluster in clusters)
            tried.append(sum(map(operator.ne, before, after)))
        self.assertEqual([2, 4, 5], tried)


class OutageTest(base.DeletionTestCase):
    def many_waiting_for_octavia(self):
        clusters = [self.seed(groups={}, workers=0) for _ in range(MANY)]
        for cluster in clusters:
            cluster.delete()
        self.lab.controllers.settle()
        self.lab.cloud.faults.inject("hang", path="/loadbalancers")
        return clusters

    def hanging(self):
        return sum(r.fault == "hang" for r in self.lab.cloud.faults.requests)

    def test_service_that_timed_out_is_left_alone_for_a_while(self):
        self.lab.magnum.configure(openstack_timeout=1)
        clusters = self.many_waiting_for_octavia()
        self.pass_time(seconds=0)
        self.lab.magnum.poll()
        self.assertEqual(1, self.hanging())
        self.assertEqual("service-down", self.cause(clusters[-1], None))
        self.lab.cloud.faults.clear()
        self.pass_time(seconds=4)
        self.lab.run()
        self.assertEqual([], self.lab.clusters())

    def test_polls_that_wait_for_a_service_take_no_others_turn(self):
        self.many_waiting_for_octavia()
        other = self.seed()
        other.delete_group(GROUP)
        self.lab.controllers.settle()
        jobs = self.lab.magnum.status_jobs()
        (free,) = (job for job in jobs if job.cluster.uuid == other.uuid)
        threads = [threading.Thread(target=j) for j in jobs if j is not free]
        for thread in threads:
            thread.start()
            self.addCleanup(thread.join)
        self.addCleanup(self.lab.cloud.faults.clear)
        processes.wait_until(lambda: self.hanging() >= 4, "the hanging polls")
        free()
        self.assert_group_deleted(other)
        self.assertEqual([True] * MANY, [t.is_alive() for t in threads])
