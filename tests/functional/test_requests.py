"""A request is carried out, or changes nothing and says why."""

from unittest import mock

from magnum.common import exception
from magnum.conductor.handlers import ca_conductor
from magnum_cluster_api import resources

from lab.fake_cloud import state
from lab.magnum import rows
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
        after = self.records(cluster), cluster.object()["spec"]
        self.assertEqual(before, after)

    def test_refused_upgrades(self):
        cluster = self.seed()
        for version, words in (
            ("v1.30.1", "template with v1.28 first"),
            ("v1.26.0", "No version can be lowered"),
        ):
            self.assert_refused(
                cluster, words, lambda v=version: cluster.upgrade(kube_tag=v)
            )

        def fail_after_both_tasks(*args):
            self.lab.magnum.poll_health()
            self.lab.magnum.poll()
            raise RuntimeError("https://internal.example.org")

        self.lab.magnum.poll_health()
        with mock.patch.object(
            resources,
            "apply_cluster_from_magnum_cluster",
            side_effect=fail_after_both_tasks,
        ):
            error = self.assertRaises(exception.NotSupported, cluster.upgrade)
        self.assertIn("The add-ons may already be set up", str(error))
        self.assertNotIn("internal.example", str(error))
        self.lab.run()
        for row in (cluster.row(), *cluster.groups().values()):
            self.assertEqual("CREATE_COMPLETE", row.status)
        self.assertEqual(state.IMAGE, cluster.group(WORKER).image_id)
        self.assertEqual([("update", "failure")] * 3, self.completions())
        cluster.upgrade()
        self.assert_ends(cluster)
        self.assertEqual(state.NEXT_IMAGE, cluster.group(WORKER).image_id)

    def test_dry_run_refuses_only_for_the_version(self):
        cluster = self.seed(groups={})
        complaint = (
            "spec.topology.workers.machineDeployments[0].failureDomain: "
            'Invalid value: "": should be at least 1 chars long'
        )

        self.lab.kube.faults.inject(
            422, path="/clusters/", query="dryRun", message=complaint
        )
        self.assert_refused(
            cluster, "skipped", lambda: cluster.upgrade(kube_tag="v1.30.1")
        )
        cluster.upgrade()
        self.assert_ends(cluster)
        self.assertEqual(rows.NEXT_KUBE_TAG, cluster.row().coe_version)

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
        cluster.update(3)
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.group(WORKER).status)
        self.assert_ends(cluster)
        self.assertEqual(3, len(cluster.servers(WORKER)))

    def test_ignored_parts_of_an_upgrade_are_named_to_the_end(self):
        cluster = self.seed(groups={})
        labels = {"kube_tag": rows.NEXT_KUBE_TAG, "boot_volume_size": "80"}
        boot = cluster.hold("boot")
        cluster.upgrade(flavor_id="m1.huge", labels=labels)
        said = "the new template's flavor_id, label boot_volume_size."
        self.lab.run()
        self.assertEqual("in-progress", self.said(cluster)[1])
        self.assertIn(said, cluster.row().status_reason)
        self.assert_steady()
        boot()
        self.lab.run()
        self.lab.magnum.poll_health()
        for row in (cluster.row(), *cluster.groups().values()):
            self.assertEqual("UPDATE_COMPLETE", row.status)
            self.assertRegex(row.status_reason, r"^\[note:not-applied\] ")
            self.assertIn(said, row.status_reason)
        cluster.upgrade()
        self.assert_ends(cluster)

    def test_ignored_parts_of_a_node_group(self):
        cluster = self.seed(groups={})
        fields = {"docker_volume_size": 50}
        if "node_taints" in cluster.group(WORKER).fields:
            fields |= {"node_labels": {"gpu": "yes"}}
        cluster.create_group(GROUP, **fields)
        self.lab.run()
        for row in (cluster.row(), cluster.group(GROUP)):
            self.assertRegex(row.status, "_COMPLETE$")
            for name in fields:
                self.assertIn(name, row.status_reason)
        cluster.delete_group(GROUP)
        self.assert_ends(cluster)
