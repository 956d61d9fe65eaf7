"""An upgrade whose image gives a master no Node, and its correction."""

from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.magnum import rows
from tests.functional import test_changes
from tests.functional.base import MASTER


class BadMasterImageTest(test_changes.ChangesTestCase):
    def corrected(self, **options):
        cluster = self.seed(groups={}, **options)
        (self.old,) = cluster.names("Machine", MASTER)
        correct = cluster.spoil_image()
        cluster.upgrade()
        self.lab.run_for(minutes=22, every=11)
        self.assertEqual("UPDATE_FAILED", cluster.row().status)
        correct()
        cluster.upgrade(image=state.IMAGE)
        self.lab.run()
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.row().status)
        return cluster

    def assert_upgraded(self, cluster):
        self.assert_ends(cluster)
        self.assertEqual(rows.NEXT_KUBE_TAG, cluster.row().coe_version)

    def test_auto_healing_lets_the_correction_go_on(self):
        cluster = self.corrected()
        self.lab.run_for(minutes=10, every=10)
        self.assert_upgraded(cluster)

    def test_without_healing_it_fails_again_until_the_master_is_marked(self):
        cluster = self.corrected(labels={"auto_healing_enabled": "false"})
        self.lab.run_for(minutes=22, every=11)
        self.assertEqual("UPDATE_FAILED", cluster.row().status)
        masters = set(cluster.names("Machine", MASTER))
        (stuck,) = masters - {self.old}
        self.assertIn(self.old, masters)
        self.assertIn(stuck, cluster.row().status_reason)

        # As the runbook says.
        self.lab.kube.annotate("Machine", stuck, meta.DELETE_FIRST, "yes")
        self.assert_upgraded(cluster)
