"""A cluster's deletion leaves nothing of its own and touches nothing else."""

import subprocess
import threading

import fixtures
from magnum.common import exception

from tests.functional import base
from tests.functional.base import GROUP


class FinishingTest(base.DeletionTestCase):
    def test_leaves_nothing_and_spares_the_neighbours(self):
        cluster = self.seed(stack_id="kube-abcde")
        neighbour = self.seed(stack_id="kube-abcdef")
        cluster.add_balancer()
        neighbour.add_balancer()
        volume = self.lab.cloud.add_volume(
            "pvc-1", description=f"from cluster {cluster.uuid}"
        )
        theirs = self.possessions(neighbour)
        cluster.delete()
        self.lab.run()
        self.assert_cluster_deleted(cluster)
        self.assertEqual(theirs, self.possessions(neighbour))
        self.assertIn(volume.id, self.lab.cloud.volumes)
        self.assertEqual([("delete", "success")], self.completions())
        self.assertEqual([], self.warnings())

    def test_credential_and_row_outlast_every_server(self):
        cluster = self.seed()
        cluster.delete()
        while cluster.servers():
            self.lab.magnum.poll()
            self.assertIn("Left: ", self.reason(cluster, None))
            held = self.possessions(cluster)
            self.assertIn(f"credential {cluster.uuid}", held)
            self.assertIn(f"Secret {cluster.stack_id}-cloud-config", held)
            self.assertNotEqual(0, self.lab.controllers.step())
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_upstream_can_finish_what_the_package_began(self):
        cluster = self.seed()
        cluster.add_balancer()
        cluster.delete()
        self.lab.controllers.settle()
        self.lab.magnum.restart(plugin=False)
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_can_be_asked_twice(self):
        cluster = self.seed()
        for _ in range(2):
            cluster.delete()
            self.lab.controllers.step()
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_autoscalers_release_goes(self):
        cluster = self.lab.create_cluster(
            labels={"auto_scaling_enabled": "true"}
        )
        command = ["helm", "list", "--short", "--namespace", "magnum-system"]
        self.assertEqual(
            [cluster.stack_id.encode()],
            subprocess.check_output(command).split(),
        )
        cluster.delete()
        self.lab.run()
        self.assert_cluster_deleted(cluster)
        self.assertEqual(b"", subprocess.check_output(command))

    def test_poll_deletes_a_cluster_that_the_request_could_not(self):
        cluster = self.seed()
        self.lab.kube.faults.inject(503)
        cluster.delete()
        self.lab.magnum.poll()
        self.assertEqual("service-down", self.cause(cluster, None))
        self.lab.kube.faults.clear()
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_every_thread_can_create_monitor_and_delete(self):
        done = []

        def work():
            cluster = self.lab.create_cluster(wait=False)
            self.lab.run()
            self.lab.magnum.poll_health()
            health = cluster.row().health_status
            cluster.delete()
            self.lab.run()
            done.append((health, cluster.row()))

        for _ in range(2):
            thread = threading.Thread(target=work, daemon=True)
            thread.start()
            thread.join(150)
        self.assertEqual([("HEALTHY", None)] * 2, done)


class BrokenClusterTest(base.DeletionTestCase):
    def deletes(self, cluster):
        cluster.delete()
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_missing_labels(self):
        cluster = self.seed()
        cluster.set_row(labels={})
        self.deletes(cluster)

    def test_badly_typed_labels(self):
        cluster = self.seed()
        cluster.set_row(
            labels={"auto_scaling_enabled": "maybe", "boot_volume_size": "big"}
        )
        self.deletes(cluster)

    def test_no_certificates_or_secrets(self):
        cluster = self.seed()
        cluster.set_row(ca_cert_ref=None, magnum_cert_ref=None)
        for suffix in ("ca", "etcd", "proxy", "sa"):
            self.lab.kube.delete("Secret", f"{cluster.stack_id}-{suffix}")
        self.deletes(cluster)

    def test_no_default_groups(self):
        cluster = self.seed()
        for group in cluster.groups().values():
            group.destroy()
        cluster.delete()
        self.lab.run()
        self.assertIsNone(cluster.row())
        self.assertEqual([], cluster.servers())

    def test_no_stack_id_selects_nothing_by_name(self):
        neighbour = self.seed(stack_id="none")
        cluster = self.seed()
        self.lab.kube.delete("Cluster", cluster.stack_id)
        self.lab.controllers.settle()
        cluster.set_row(stack_id=None, status="CREATE_FAILED")
        theirs = self.possessions(neighbour)
        self.lab.kube.faults.clear_log()
        cluster.delete()
        self.lab.run()
        self.assertIsNone(cluster.row())
        self.assertEqual(theirs, self.possessions(neighbour))
        self.assertNotIn(
            f"credential {cluster.uuid}", self.possessions(cluster)
        )
        for request in self.lab.kube.faults.requests:
            if "/namespaces/" in request.path and request.method != "POST":
                # By its name, or by a selector for its label.
                self.assertIn(cluster.uuid, f"{request.path}?{request.query}")

    def test_stack_id_that_another_cluster_now_has(self):
        neighbour = self.seed()
        cluster = self.seed(project="another")
        self.lab.kube.delete("Cluster", cluster.stack_id)
        self.lab.controllers.settle()
        cluster.set_row(stack_id=neighbour.stack_id)
        theirs = self.possessions(neighbour)
        cluster.delete()
        self.lab.run()
        self.assertIsNone(cluster.row())
        self.assertEqual(theirs, self.possessions(neighbour))

    def test_half_created(self):
        # The last step of a create.
        self.lab.kube.faults.inject(
            400, method="POST|PATCH", path="/clusters\\b"
        )
        self.assertRaises(Exception, self.lab.create_cluster)  # noqa: B017
        self.lab.kube.faults.clear()
        (cluster,) = self.lab.clusters()
        self.assertEqual("CREATE_FAILED", cluster.row().status)
        self.assertNotEqual([], self.possessions(cluster))
        self.deletes(cluster)

    def test_delete_during_the_early_work_of_a_create(self):
        def delete_and_finish():
            (cluster,) = self.lab.clusters()
            cluster.delete()
            self.lab.run()
            self.assertIsNone(cluster.row())
            deleted.append(cluster)

        def validate(*args):
            delete_and_finish()

        deleted = []
        self.useFixture(
            fixtures.MonkeyPatch(
                "magnum_cluster_api.utils.validate_cluster", validate
            )
        )
        # Magnum's handler finds its row gone.
        self.assertRaises(exception.ClusterNotFound, self.lab.create_cluster)
        self.assert_cluster_deleted(deleted[0])

    def test_groups_that_upstream_cannot_poll(self):
        cluster = self.seed()
        self.remove_entry(cluster)
        cluster.set_group(GROUP, status="UPDATE_IN_PROGRESS")
        for kind in ("Cluster", "KubeadmControlPlane"):
            for name in cluster.names(kind):
                self.lab.kube.patch_status(kind, name, None)
        cluster.delete()
        self.lab.magnum.poll()
        self.assertEqual("in-progress", self.cause(cluster, None))
        self.lab.run()
        self.assert_cluster_deleted(cluster)


class VanishedClusterTest(base.DeletionTestCase):
    def moved_away(self):
        cluster = self.seed()
        cluster.add_balancer()
        self.strip(cluster)
        self.lab.controllers.settle()
        return cluster, self.possessions(cluster)

    def test_nothing_goes_while_its_servers_run(self):
        cluster, before = self.moved_away()
        cluster.delete()
        self.lab.run()
        self.assertEqual("servers-remain", self.cause(cluster, None))
        self.assertEqual(before, self.possessions(cluster))
        for server in cluster.servers():
            self.lab.cloud.delete_server(server)
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_forbidden_server_list_names_the_right_and_the_option(self):
        cluster, before = self.moved_away()
        self.lab.cloud.forbid("servers:all_tenants")
        cluster.delete()
        self.lab.run()
        self.assertIn("Magnum to list servers", self.reason(cluster, None))
        self.assertIn("verify_servers = false", self.reason(cluster, None))
        self.assertEqual(before, self.possessions(cluster))
        self.lab.magnum.configure(verify_servers=False)
        self.lab.run()
        self.assertIsNone(cluster.row())


class CleanUpTest(base.DeletionTestCase):
    def test_forbidden_steps_are_logged_and_hold_nothing_up(self):
        cluster = self.seed()
        balancer = cluster.add_balancer(vip_network_id="")
        self.lab.cloud.forbid("credentials:list", "balancers:delete")
        cluster.delete()
        self.lab.run()
        self.assertIsNone(cluster.row())
        said = "\n".join(self.warnings())
        self.assertIn(f"application credential {cluster.uuid}", said)
        self.assertIn(f"load balancer {balancer.id}", said)

    def test_failing_step_is_named_and_repeated(self):
        cluster = self.seed()
        self.lab.cloud.faults.inject(500, path="application_credentials/")
        cluster.delete()
        self.lab.run()
        self.assertIn("Keystone is unavailable", self.reason(cluster, None))
        self.lab.cloud.faults.clear()
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_helm_failure_needs_no_second_request(self):
        cluster = self.seed()
        self.lab.kube.faults.inject(500, path="secrets$", query="helm")
        cluster.delete()
        self.lab.run()
        self.assertIn("Helm is unavailable", self.reason(cluster, None))
        self.lab.kube.faults.clear()
        self.lab.run()
        self.assert_cluster_deleted(cluster)
