"""The lock does not trust the clocks of two hosts to agree."""

import datetime

from magnum_cluster_api import utils as upstream_utils

from lab import processes
from tests.functional.base import GROUP
from tests.harm import base

OTHER = "another-conductor"


class LeaseTest(base.HarmTestCase):
    def setUp(self):
        super().setUp()
        self.lab.magnum.configure(lock_timeout=0)
        self.cluster = self.seed()
        self.name = f"cluster-{self.cluster.uuid}"

    def renew(self, duration, clock_behind):
        """Renew the Lease as a conductor whose clock differs from ours."""
        now = datetime.datetime.now(datetime.timezone.utc)
        moment = now - datetime.timedelta(seconds=clock_behind)
        spec = {
            "holderIdentity": OTHER,
            "renewTime": f"{moment:%Y-%m-%dT%H:%M:%S.%fZ}",
            "leaseDurationSeconds": duration,
        }
        self.lab.kube.patch("Lease", self.name, {"spec": spec})

    def request_behind_the_lease(self, duration, clock_behind):
        self.take_lease(self.cluster)
        self.renew(duration, clock_behind)
        self.cluster.set_row(status="UPDATE_IN_PROGRESS")
        self.cluster.set_group(GROUP, status="DELETE_IN_PROGRESS")
        self.age(self.cluster, seconds=0)

    def holder(self):
        lease = self.lab.kube.get("Lease", self.name)
        return lease and lease["spec"]["holderIdentity"]

    def test_live_lease_of_a_slow_clock_is_not_taken(self):
        self.request_behind_the_lease(60, clock_behind=70)
        for behind in (70, 3600, 70):
            self.renew(60, behind)
            self.lab.magnum.poll()
            self.assertEqual(OTHER, self.holder())
            self.assertIn(GROUP, self.cluster.entries())

    def test_dead_lease_of_a_fast_clock_is_taken(self):
        self.request_behind_the_lease(1, clock_behind=-3600)

        def started():
            self.lab.magnum.poll()
            return GROUP not in self.cluster.entries()

        processes.wait_until(started, "the deletion", timeout=15, interval=0.3)
        self.assertIsNone(self.holder())

    def test_lease_that_is_days_old_is_taken_at_once(self):
        self.request_behind_the_lease(60, clock_behind=2 * 86400)
        self.lab.magnum.poll()
        self.assertNotIn(GROUP, self.cluster.entries())

    def test_lease_lost_during_upstreams_call_is_left_to_its_holder(self):
        self.just_before(
            upstream_utils, "validate_cluster", lambda: self.renew(60, 0)
        )
        self.cluster.resize(GROUP, 2)
        self.assertIn("was lost during a change", " ".join(self.warnings()))
        self.assertEqual(OTHER, self.holder())

    def test_group_deleted_while_the_lease_was_lost_keeps_no_entry(self):
        def overtake():
            self.lab.kube.delete("Lease", self.name)
            self.cluster.group(GROUP).destroy()

        self.just_before(upstream_utils, "validate_cluster", overtake)
        self.cluster.resize(GROUP, 2)
        self.lab.run()
        self.assertNotIn(GROUP, self.cluster.entries())
        self.assertEqual([], self.cluster.servers(GROUP))
