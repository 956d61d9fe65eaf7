"""The cluster's Lease: shared with upstream, renewed, lost and inherited."""

import threading
import time

import fixtures
from magnum_cluster_api import sync

from lab import faults as lab_faults
from magnum_cluster_api_fix.driver import runtime
from magnum_cluster_api_fix.engine import lock
from tests import base
from tests.faults import deletions

GROUP = "blue"
PATIENCE = 60


class LockTest(base.LabTestCase):
    def setUp(self):
        super().setUp()
        self.cluster = self.lab.seed_cluster(groups={GROUP: 1}, workers=0)
        self.name = f"cluster-{self.cluster.uuid}"
        self.patch_constant("conductor._REQUEST_WAITS_FOR", 0)

    def patch_constant(self, name, value):
        name = f"magnum_cluster_api_fix.engine.{name}"
        self.useFixture(fixtures.MonkeyPatch(name, value))

    def renew_often(self):
        self.patch_constant("lock.RENEWALS_PER_LEASE", lock.LEASE_SECONDS * 10)

    def lease(self):
        lease = self.lab.kube.get("Lease", self.name)
        return lease and lease["spec"]

    def wait_until(self, check):
        deadline = time.monotonic() + PATIENCE
        while not check():
            self.assertLess(time.monotonic(), deadline, "Waited in vain")
            time.sleep(0.05)

    def ours(self):
        return runtime.current().conductor.locks.hold(self.cluster.uuid)

    def request_behind_upstreams_lock(self):
        theirs = sync.ClusterLock(self.cluster.uuid)
        self.assertTrue(theirs.acquire(blocking=False))
        # Or its destructor would call the API server during another test.
        self.addCleanup(setattr, theirs, "_owner", None)
        self.cluster.delete_group(GROUP)
        return theirs

    def poll_slowly(self):
        """Start a poll that stalls in a read under the lock.

        Returns what lets it go on, and waits for its end.
        """
        with self.ours():
            self.cluster.delete_group(GROUP)
        faults = self.lab.kube.faults
        self.lab.magnum.configure(kubernetes_timeout=PATIENCE)
        # The first such read comes before the lock.
        faults.inject(lab_faults.HANG, path="/machinedeployments$", nth=2)
        errors = []
        thread = threading.Thread(
            target=lambda: errors.extend(self.lab.magnum.poll(check=False))
        )
        thread.start()

        def go_on():
            faults.clear()
            thread.join(PATIENCE)
            self.assertFalse(thread.is_alive())
            self.assertEqual([], errors)

        self.addCleanup(go_on)
        self.wait_until(
            lambda: any(r.fault == lab_faults.HANG for r in faults.requests)
        )
        self.assertIsNotNone(self.lease())
        return go_on

    def test_upstreams_lock_keeps_us_out_until_released(self):
        theirs = self.request_behind_upstreams_lock()
        held = self.lease()
        self.lab.magnum.poll()
        self.assertIn(GROUP, self.cluster.entries())
        self.assertEqual(held, self.lease())

        theirs.release()
        self.lab.magnum.poll()
        self.assertNotIn(GROUP, self.cluster.entries())
        self.assertIsNone(self.lease())

    def test_our_lock_keeps_upstream_out_until_released(self):
        theirs = sync.ClusterLock(self.cluster.uuid)
        with self.ours():
            self.assertFalse(theirs.acquire(blocking=False))
        self.assertTrue(theirs.acquire(blocking=False))
        theirs.release()

    def test_expired_lease_of_a_dead_holder_is_taken_over(self):
        self.request_behind_upstreams_lock()
        deletions.age_leases(self.lab)
        self.lab.magnum.poll()
        self.assertNotIn(GROUP, self.cluster.entries())
        self.assertIsNone(self.lease())

    def test_upstream_takes_over_our_expired_lease_and_keeps_it(self):
        theirs = sync.ClusterLock(self.cluster.uuid)
        with self.ours():
            deletions.age_leases(self.lab)
            self.assertTrue(theirs.acquire(blocking=False))
            held = self.lease()
        self.assertEqual(held, self.lease())
        theirs.release()

    def test_lease_is_renewed_during_long_work(self):
        self.renew_often()
        go_on = self.poll_slowly()
        holder = self.lease()["holderIdentity"]
        for _ in range(2):
            deletions.age_leases(self.lab)
            self.wait_until(lambda: self.lease()["renewTime"] > "2021")
        self.assertEqual(holder, self.lease()["holderIdentity"])
        go_on()
        self.assertNotIn(GROUP, self.cluster.entries())
        self.assertIsNone(self.lease())

    def test_renewal_outlasts_faults(self):
        self.renew_often()
        go_on = self.poll_slowly()
        faults = self.lab.kube.faults

        def renewed_after_the_faults():
            met = [r.fault for r in faults.requests if r.method == "PUT"]
            return sum(map(bool, met)) == 4 and met[-3:] == [None] * 3

        for kind in (500, lab_faults.RESET_AFTER, lab_faults.CUT_OFF):
            faults.clear_log()
            faults.inject(kind, method="PUT", path="/leases/", times=4)
            self.wait_until(renewed_after_the_faults)
        go_on()
        self.assertNotIn(GROUP, self.cluster.entries())
        self.assertIsNone(self.lease())

    def test_lost_lease_stops_the_pass(self):
        self.renew_often()
        go_on = self.poll_slowly()
        threads = threading.active_count()
        self.lab.kube.patch(
            "Lease", self.name, {"spec": {"holderIdentity": "another"}}
        )
        # The renewing thread ends when it sees the loss.
        self.wait_until(lambda: threading.active_count() < threads)
        writes = self.lab.magnum.db_writes
        go_on()
        self.assertIn(GROUP, self.cluster.entries())
        self.assertEqual(writes, self.lab.magnum.db_writes)
        self.assertEqual("another", self.lease()["holderIdentity"])

    def test_lease_that_was_not_renewed_in_time_stops_the_pass(self):
        self.patch_constant("lock.LEASE_SECONDS", 1)
        self.patch_constant("lock.RENEWALS_PER_LEASE", 1 / PATIENCE)
        go_on = self.poll_slowly()
        time.sleep(1.1)
        go_on()
        self.assertIn(GROUP, self.cluster.entries())
