"""The command on creates, resizes and upgrades."""

from unittest import mock

from magnum.common import exception
from magnum.conductor.handlers import ca_conductor
from magnum.conductor.handlers.common import cert_manager
from magnum_cluster_api import resources

from lab.fake_controllers import meta
from tests.cli import base
from tests.functional.base import GROUP
from tests.functional.base import WORKER

RESET = ("--reset-status", "--apply")


class ChangesTestCase(base.CommandTestCase):
    def listed(self, *arguments, code):
        rows = self.command("list", *arguments, "-f", "json", code=code).json
        return [(r["cluster"], r["operation"], r["cause"]) for r in rows]

    def over_quota(self):
        cluster = self.seed(groups={}, project="full")
        self.lab.cloud.server_quotas[cluster.project] = 2
        cluster.create_group(GROUP)
        self.lab.controllers.settle()
        return cluster


class ChangesTest(ChangesTestCase):
    def test_list_and_explain(self):
        stuck, healthy = self.over_quota(), self.seed()
        healthy.hold("boot", GROUP)
        healthy.resize(GROUP, 2)
        self.lab.controllers.settle()
        plain = self.command("list", "-f", "json", code=0)
        self.assertEqual([], plain.json)
        self.assert_one_line(plain, "1 other operation is stuck", "--all")
        self.assertCountEqual(
            [
                (stuck.uuid, "create", "quota-exceeded"),
                (healthy.uuid, "resize", "in-progress"),
            ],
            self.listed("--all", code=1),
        )
        shown = self.command("explain", stuck.uuid, code=1).out
        self.assertIn("Root cause: [quota-exceeded]", shown)
        shown = self.command("explain", healthy.uuid, code=0).out
        self.assertIn("Resize: 1 of 2 machines ready", shown)

    def test_group_that_upstream_completed_without_its_server(self):
        cluster = self.over_quota()
        cluster.set_group(GROUP, status="CREATE_COMPLETE")
        cluster.set_row(status="UPDATE_COMPLETE")
        self.assertEqual(
            [(cluster.uuid, "create", "quota-exceeded")],
            self.listed("--all", code=1),
        )

    def test_machine_that_others_delete(self):
        cluster = self.seed()
        cluster.hold("drain", GROUP)
        self.lab.kube.delete("Machine", cluster.names("Machine", GROUP)[0])
        self.lab.controllers.settle()
        self.assertEqual([], self.listed("--all", code=0))
        self.lab.magnum.configure(stall_after=0)
        self.assertEqual(
            [(cluster.uuid, "machine-deletion", "drain-blocked")],
            self.listed("--all", code=1),
        )
        self.repair(cluster, "--skip-drain", "--apply", code=0)
        self.lab.controllers.settle()
        self.assertEqual([], self.listed("--all", code=0))

    def test_server_of_a_machine_whose_finalizer_was_blanked(self):
        cluster = self.seed()
        cluster.hold("drain", GROUP)
        cluster.resize(GROUP, 0)
        self.lab.run()
        self.lab.kube.force_remove("Machine", *cluster.names("Machine", GROUP))
        self.lab.run_for(minutes=31, every=31)
        self.assertEqual(1, len(cluster.servers(GROUP)))
        self.assertEqual(
            [(cluster.uuid, "resize", "owner-missing")],
            self.listed("--all", code=1),
        )
        self.command("explain", cluster.uuid, code=1)

    def test_repair_touches_only_terminating_machines(self):
        self.make_budgets_block()
        cluster = self.seed(groups={GROUP: 2})
        cluster.hold("drain", GROUP)
        cluster.resize(GROUP, 1)
        self.lab.run()
        before = self.state(cluster)
        self.repair(cluster, "--delete-servers", *base.NOW, code=1)
        self.assertEqual(before, self.state(cluster))
        self.repair(cluster, "--skip-drain", "--apply", code=0)
        for machine in cluster.objects("Machine"):
            self.assertEqual(
                bool(meta.deleting(machine)),
                any("drain" in key for key in meta.annotations(machine)),
            )
        self.lab.run()
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)

    def test_next_command_of_a_paused_resize_works(self):
        cluster = self.seed()
        cluster.pause()
        cluster.resize(GROUP, 2)
        _, *words = self.command("explain", cluster.uuid, code=1).next_command
        self.bare(*words, "--apply", code=0)
        self.lab.run()
        self.assertEqual(2, len(cluster.servers(GROUP)))


class FailedTest(ChangesTestCase):
    def failed(self):
        cluster = self.over_quota()
        self.lab.run_for(minutes=21, every=21)
        self.assertEqual("CREATE_FAILED", cluster.group(GROUP).status)
        return cluster

    def test_it_is_listed_and_explained_as_its_record_says(self):
        cluster = self.failed()
        self.assertEqual(
            [(cluster.uuid, "create", "quota-exceeded")],
            self.listed("--all", code=1),
        )
        shown = self.command("explain", cluster.uuid, code=1).out
        self.assertIn("Root cause: [quota-exceeded]", shown)
        self.assertIn("Magnum tries again at", " ".join(shown.split()))

    def test_failure_that_upstream_wrote(self):
        cluster = self.seed()
        cluster.set_row(status="UPDATE_FAILED", status_reason="A Rust error.")
        self.assertEqual(
            ["operation-failed"],
            [cause for _, _, cause in self.listed("--all", code=1)],
        )
        shown = self.command("explain", cluster.uuid, code=1)
        self.assertIn("--reset-status", shown.next_command)

    def test_retry_works_after_the_conductor_has_stopped_trying(self):
        cluster = self.failed()
        self.lab.run_for(minutes=25 * 60, every=25 * 60)
        self.lab.cloud.server_quotas.clear()
        before = self.state(cluster)
        self.repair(cluster, "--apply", code=1)
        self.repair(cluster, "--retry", code=1)
        self.assertEqual(before, self.state(cluster))
        (running,) = cluster.names("Machine", WORKER)
        self.command("repair", "--all", "--retry", "--apply", code=0)
        self.lab.run()
        self.assertEqual("CREATE_COMPLETE", cluster.group(GROUP).status)
        self.assertEqual([running], cluster.names("Machine", WORKER))
        self.assertEqual([], self.listed("--all", code=0))

    def test_retry_leaves_a_paused_cluster(self):
        cluster = self.failed()
        cluster.pause()
        before = self.state(cluster)
        self.repair(cluster, "--retry", "--apply", code=1)
        self.assertEqual(before, self.state(cluster))

    def test_preview_shows_an_old_operation_that_will_fail(self):
        cluster = self.over_quota()
        self.lab.pass_time(days=2)
        rows = self.command("preview", "-f", "json", code=0).json
        self.assertIn(
            f"set node group {GROUP} to CREATE_FAILED",
            [row["change"] for row in rows],
        )
        self.assertEqual("CREATE_IN_PROGRESS", cluster.group(GROUP).status)


class ResetTest(base.CommandTestCase):
    def statuses(self, cluster):
        return cluster.row().status, cluster.group(GROUP).status

    def test_sound_cluster_is_reset(self):
        cluster = self.seed()
        for failed in ("UPDATE_FAILED", "DELETE_FAILED"):
            cluster.set_row(status=failed, status_reason="It failed.")
            cluster.set_group(GROUP, status=failed)
            self.repair(cluster, "--reset-status", code=1)
            self.assertEqual((failed, failed), self.statuses(cluster))
            self.repair(cluster, *RESET, code=0)
            self.assertEqual(("UPDATE_COMPLETE",) * 2, self.statuses(cluster))
            self.assertIsNone(cluster.row().status_reason)
        self.assertEqual("CREATE_COMPLETE", cluster.group(WORKER).status)

    def test_refused_upgrade_is_taken_out_of_the_records(self):
        def records():
            row, groups = cluster.row(), cluster.groups().values()
            return (
                (row.cluster_template_id, row.labels),
                [(group.image_id, group.labels) for group in groups],
            )

        cluster = self.seed()
        self.lab.magnum.restart(plugin=False)
        before = records()
        refusal = RuntimeError("version cannot be increased")
        with mock.patch.object(
            resources, "apply_cluster_from_magnum_cluster", side_effect=refusal
        ):
            self.assertRaises(RuntimeError, cluster.upgrade)
        self.assertNotEqual(before, records())
        self.repair(cluster, *RESET, code=0)
        self.assertEqual(before, records())
        every = (cluster.row(), *cluster.groups().values())
        self.assertEqual({"UPDATE_COMPLETE"}, {each.status for each in every})

    def test_failed_rotation_gives_magnum_the_clusters_ca_again(self):
        def authority():
            row = cluster.row(context)
            found = cert_manager.get_cluster_ca_certificate(row, context)
            return found.get_certificate(), found.get_decrypted_private_key()

        cluster = self.seed()
        self.lab.magnum.restart(plugin=False)
        context = cluster._member()
        before = authority()
        rotate = ca_conductor.Handler().rotate_ca_certificate
        self.assertRaises(
            exception.NotSupported, rotate, context, cluster.row(context)
        )
        self.assertNotEqual(before, authority())
        self.repair(cluster, *RESET, code=0)
        self.assertEqual(before, authority())
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)

    def test_what_differs_is_said(self):
        cluster = self.seed()
        cluster.set_row(status="UPDATE_FAILED")
        cluster.set_group(GROUP, status="UPDATE_FAILED", node_count=4)
        cluster.add_group_row("green", status="CREATE_FAILED")
        said = self.repair(cluster, *RESET, code=1).details("refused")
        self.assertIn("has node_count 4, but the Cluster has 1", said)
        self.assertIn("green is not in the Cluster's topology", said)
        self.lab.kube.delete("Cluster", cluster.stack_id)
        said = self.repair(cluster, *RESET, code=1).details("refused")
        self.assertIn("is being deleted", said)
        self.assertEqual(("UPDATE_FAILED",) * 2, self.statuses(cluster))
