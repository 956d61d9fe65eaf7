"""The shortest proof that a pair of releases works."""

from tests.functional import base


class SmokeTest(base.DeletionTestCase):
    def test_create_resize_and_delete(self):
        cluster = self.lab.create_cluster(groups={base.GROUP: 1})
        cluster.resize(base.GROUP, 2)
        self.lab.run()
        self.assertEqual(2, len(cluster.servers(base.GROUP)))
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)

        lift = cluster.hold("drain", base.GROUP)
        cluster.delete_group(base.GROUP)
        self.lab.run()
        self.assertEqual(self.budget, self.cause(cluster))
        lift()
        self.lab.run()
        self.assert_group_deleted(cluster)

        cluster.add_balancer()
        cluster.delete()
        self.lab.run()
        self.assert_cluster_deleted(cluster)
        self.assertEqual([], self.warnings())
