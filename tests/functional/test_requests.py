"""A request is carried out, or changes nothing and says why."""

from unittest import mock

from magnum.common import exception
from magnum.conductor.handlers import ca_conductor
from magnum_cluster_api import resources

from tests.functional import test_changes
from tests.functional.base import GROUP
from tests.functional.base import WORKER


class RequestsTest(test_changes.ChangesTestCase):
    def records(self, cluster):
        return [
            {
                name: row[name]
                for name in row.fields
                if name != "cluster_template"
            }
            for row in (cluster.row(), *cluster.groups().values())
        ]

    def assert_refused(self, cluster, words, request):
        before = self.records(cluster), cluster.object()["spec"]
        refusal = self.assertRaises(exception.NotSupported, request)
        self.assertIn(words, str(refusal))
        after = self.records(cluster)
        for row in (*before[0], *after):
            # Putting a record back gives one that had no time of change one.
            del row["updated_at"]
        self.assertEqual(before, (after, cluster.object()["spec"]))

    def test_refused_upgrades(self):
        cluster = self.seed()
        for version, words in (
            ("v1.30.1", "template with v1.28 first"),
            ("v1.26.0", "no version can be lowered"),
        ):
            self.assert_refused(
                cluster, words, lambda v=version: cluster.upgrade(kube_tag=v)
            )
        with mock.patch.object(
            resources,
            "apply_cluster_from_magnum_cluster",
            side_effect=RuntimeError("https://internal.example.org"),
        ):
            self.assert_refused(
                cluster, "Magnum had an error.", cluster.upgrade
            )
        cluster.upgrade()
        self.assert_ends(cluster)

    def test_ca_rotation(self):
        cluster = self.seed()
        context = self.lab.magnum.context(cluster.project)
        handler = ca_conductor.Handler()
        before = handler.get_ca_certificate(context, cluster.row(context)).pem
        self.assert_refused(
            cluster,
            "cannot rotate",
            lambda: handler.rotate_ca_certificate(
                context, cluster.row(context)
            ),
        )
        after = handler.get_ca_certificate(context, cluster.row(context)).pem
        self.assertEqual(before, after)

    def test_cluster_update_resizes_the_default_workers(self):
        cluster = self.seed(groups={})
        context = self.lab.magnum.context(cluster.project)
        self.lab.magnum.clusters.cluster_update(
            context, cluster.row(context), 3, None, None
        )
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.group(WORKER).status)
        self.assert_ends(cluster)
        self.assertEqual(3, len(cluster.servers(WORKER)))

    def test_autoscaled_group_is_resized_within_its_range(self):
        cluster = self.seed(labels={"auto_scaling_enabled": "true"})
        refusal = self.assertRaises(
            exception.Invalid, cluster.resize, GROUP, 4
        )
        self.assertIn("--max-nodes 4`", str(refusal))
        self.assertIn("replace max_node_count=4", str(refusal))
        self.assertEqual(1, cluster.group(GROUP).node_count)
        cluster.update_group(GROUP, max_node_count=4)
        self.assert_ends(cluster)
        cluster.resize(GROUP, 4)
        self.assert_ends(cluster)
        self.assertEqual(4, len(cluster.servers(GROUP)))
