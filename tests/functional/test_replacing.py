"""Stuck machines are replaced by a try, or when somebody asks."""

from lab.fake_cloud import records
from lab.fake_cloud import state
from lab.magnum import rows
from lab.scenarios import troubles
from tests.functional import test_failing
from tests.functional.base import GROUP
from tests.functional.base import MASTER
from tests.functional.base import WORKER

NO_HEALING = {"auto_healing_enabled": "false"}


class TriesTest(test_failing.FailingTestCase):
    def test_boot_volume_that_came_too_late(self):
        cluster = self.seed(groups={})
        cloud = self.lab.cloud
        cloud.without_storage.add(cluster.project)
        labels = cluster.row().labels | troubles.BOOT_VOLUMES
        cluster.create_group(GROUP, labels=labels)
        self.lab.run()
        machines = cluster.names("Machine")
        self.later(minutes=9)
        self.assertEqual(machines, cluster.names("Machine"))
        self.assertNotIn("tries again at", cluster.group(GROUP).status_reason)

        cloud.without_storage.clear()
        for volume in state.where(cloud.volumes, status="creating"):
            volume.status = "available"
        self.later(minutes=9)
        self.assert_ends(cluster)

    def test_quota_that_is_raised_just_before_the_deadline(self):
        cluster = self.over_quota()
        for minutes in (3, 4, 8):
            self.later(minutes=minutes)
        self.lab.cloud.server_quotas.clear()
        self.later(minutes=6)
        self.assertEqual("CREATE_COMPLETE", cluster.group(GROUP).status)
        self.assertEqual([("update", "success")], self.completions())

    def test_old_request_waits_until_it_is_repeated(self):
        cluster = self.seed(groups={}, labels=NO_HEALING)
        self.lab.cloud.without_hosts.add(cluster.project)
        cluster.resize(WORKER, 2)
        self.lab.controllers.settle()
        self.lab.cloud.without_hosts.clear()
        machines = cluster.names("Machine")
        self.lab.pass_time(days=90)
        # As the health task of an autoscaled cluster does.
        cluster.set_group(WORKER, status_reason="saved")
        self.lab.run_for(minutes=25)
        self.assertEqual(machines, cluster.names("Machine"))
        reason = cluster.group(WORKER).status_reason
        self.assertIn(f"cluster resize {cluster.uuid} 2 ", reason)

        cluster.resize(WORKER, 2)
        self.assert_ends(cluster)

    def test_without_tries_nothing_is_deleted(self):
        self.lab.magnum.configure(retry_for=0, fail_after=0)
        cluster = self.without_a_host()
        machines = cluster.names("Machine")
        self.lab.run_for(minutes=30, every=10)
        self.assertEqual(machines, cluster.names("Machine"))
        self.assertIn("does not try again", cluster.group(GROUP).status_reason)


class WithoutANodeTest(test_failing.FailingTestCase):
    def stays(self, cluster, minutes):
        self.lab.run()
        machines = cluster.names("Machine")
        self.later(minutes=minutes)
        self.assertEqual(machines, cluster.names("Machine"))
        return machines

    def test_group_of_one(self):
        cluster = self.seed(groups={})
        mend = cluster.spoil_image(GROUP)
        cluster.create_group(GROUP)
        machines = self.stays(cluster, 9)
        mend()
        cluster.resize(GROUP, 1)
        self.assertEqual(machines, self.stays(cluster, 25))

        reconnect = cluster.hold("unreachable")
        self.lab.run()
        cluster.resize(GROUP, 1)
        self.assertEqual(machines, self.stays(cluster, 1))

        reconnect()
        self.lab.run()
        cluster.resize(GROUP, 1)
        self.assert_ends(cluster)

    def test_repeated_upgrade_while_auto_healing_is_at_work(self):
        cluster = self.seed(groups={})
        mend = cluster.spoil_image()
        cluster.upgrade()
        self.lab.run_for(minutes=22, every=11)
        self.assertEqual("UPDATE_FAILED", cluster.row().status)
        mend()
        cluster.upgrade(image=state.IMAGE)
        self.lab.run_for(minutes=10, every=10)
        self.assert_ends(cluster)

    def test_create_whose_image_is_corrected(self):
        cluster = self.lab.create_cluster(wait=False)
        mend = cluster.spoil_image()
        self.stays(cluster, 25)
        mend()
        good = state.add(self.lab.cloud.images, records.Image(name="good"))
        cluster.upgrade(kube_tag=rows.KUBE_TAG, image=good.name)
        self.assert_ends(cluster)

    def test_corrected_upgrade_without_auto_healing(self):
        cluster = self.seed(groups={}, labels=NO_HEALING)
        bad = state.add(self.lab.cloud.images, records.Image(name="bad"))
        mend = cluster.spoil_image(MASTER)
        cluster.upgrade(image=bad.name)
        self.stays(cluster, 25)
        mend()
        self.lab.kube.audit.clear()
        cluster.upgrade(image=state.IMAGE)
        self.assert_ends(cluster)
        asked = self.lab.kube.audit.requests()
        self.assertIn(("patch", "machines"), asked)
        self.assertNotIn(("delete", "machines"), asked)
