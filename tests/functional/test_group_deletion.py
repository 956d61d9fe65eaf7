"""A group's row goes when, and only when, nothing of the group is left."""

from magnum.drivers.common import driver
from magnum_cluster_api import exceptions

from lab.scenarios import incidents
from tests.functional import base
from tests.functional.base import GROUP


class MissingDeploymentTest(base.DeletionTestCase):
    plugin = False

    def finishes_after_the_fact(self, pin_driver):
        incident = incidents.missing_deployment(self.lab, pin_driver)
        cluster = incident.cluster
        self.assertRaises(
            exceptions.MachineDeploymentNotFound, self.lab.magnum.poll
        )
        stuck = cluster.group(GROUP)
        self.assertEqual("DELETE_IN_PROGRESS", stuck.status)
        self.assertIsNone(stuck.status_reason)

        self.lab.magnum.restart(plugin=True)
        self.lab.run()
        self.assertIn("5 Machines", self.reason(cluster))
        self.assertEqual(5, len(cluster.servers(GROUP)))
        incident.lift()
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_template_without_a_driver_name(self):
        self.finishes_after_the_fact(pin_driver=False)

    def test_template_that_pins_upstreams_name(self):
        self.finishes_after_the_fact(pin_driver=True)

    def test_everything_had_gone_before_the_package_came(self):
        cluster = self.seed()
        cluster.delete_group(GROUP)
        self.lab.controllers.settle()
        self.lab.magnum.restart(plugin=True)
        self.lab.magnum.poll()
        self.assert_group_deleted(cluster)


class FinishingTest(base.DeletionTestCase):
    def test_finishes_and_notifies_once(self):
        cluster = self.seed(groups={GROUP: 2, "green": 1})
        cluster.delete_group(GROUP)
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.row().status)
        self.lab.controllers.settle()
        for job in (
            self.lab.magnum.status_jobs() + self.lab.magnum.status_jobs()
        ):
            job()
        self.assert_group_deleted(cluster)
        self.assert_group_alive(cluster, "green")
        self.assertIsNone(cluster.row().status_reason)
        self.assertEqual([("update", "success")], self.completions())
        self.assertEqual([], cluster.objects("Lease"))
        self.assertEqual([], self.warnings())

    def test_row_outlasts_its_servers_at_every_step(self):
        cluster = self.seed()
        cluster.delete_group(GROUP)
        while cluster.servers(GROUP):
            self.lab.magnum.poll()
            self.assertIn("Left: ", self.reason(cluster))
            self.assertIn("node group blue", cluster.row().status_reason)
            self.assertNotEqual(0, self.lab.controllers.step())
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_second_delete_keeps_the_row_while_servers_drain(self):
        cluster, lift = self.draining()
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assertEqual(self.budget, self.cause(cluster))
        lift()
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_entry_of_another_field_manager_is_removed(self):
        cluster = self.seed(manager="somebody-else")
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_conflicting_write_is_tried_again(self):
        cluster = self.seed()
        self.lab.kube.faults.inject(409, method="PATCH", times=2)
        cluster.delete_group(GROUP)
        self.assertNotIn(GROUP, cluster.entries())

    def test_poll_redoes_a_removal_that_failed(self):
        cluster = self.seed()
        self.lab.kube.faults.inject(500, method="PATCH")
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assertEqual("service-down", self.cause(cluster))
        self.assertIn("the topology entry", self.reason(cluster))
        self.lab.kube.faults.clear()
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_busy_lock_only_puts_it_off(self):
        cluster = self.seed()
        free = self.take_lease(cluster)
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assert_group_alive(cluster)
        self.assertEqual([], self.warnings())
        free()
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_recreated_group_gets_a_new_server_group(self):
        cluster = self.seed(groups={})
        for _ in range(2):
            cluster.create_group(GROUP)
            self.lab.run()
            self.assertEqual("CREATE_COMPLETE", cluster.group(GROUP).status)
            (server,) = cluster.servers(GROUP)
            # The oldest driver makes no server groups.
            self.assertIn(
                server.server_group_id, (None, *self.lab.cloud.server_groups)
            )
            cluster.delete_group(GROUP)
            self.lab.run()
            self.assert_group_deleted(cluster)

    def test_update_nodegroups_status_can_be_called_as_upstreams(self):
        cluster, lift = self.draining()
        context = self.lab.magnum.admin_context()

        def statuses():
            row = cluster.row()
            found = driver.Driver.get_driver_for_cluster(context, row)
            groups = found.update_nodegroups_status(context, row)
            return {group.name: group.status for group in groups}

        others = {base.WORKER: "CREATE_COMPLETE"}
        self.assertEqual({**others, GROUP: "DELETE_IN_PROGRESS"}, statuses())
        lift()
        self.lab.controllers.settle()
        self.assertEqual({**others, GROUP: "DELETE_COMPLETE"}, statuses())
        self.assertIsNone(cluster.group(GROUP))


class ServersTest(base.DeletionTestCase):
    def orphaned(self, **arguments):
        cluster = self.seed(**arguments)
        cluster.delete_group(GROUP)
        self.strip(cluster, GROUP)
        return cluster

    def test_server_that_outlives_its_objects_holds_the_row(self):
        cluster = self.orphaned()
        (server,) = cluster.servers(GROUP)
        self.lab.run()
        self.assertEqual("servers-remain", self.cause(cluster))
        self.assertIn(f"{server.name} ({server.id})", self.reason(cluster))
        server.status = "SOFT_DELETED"
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_renamed_server_is_found_through_its_server_group(self):
        cluster = self.orphaned()
        (server,) = cluster.servers(GROUP)
        group = self.lab.cloud.add_server_group(f"{cluster.stack_id}-{GROUP}")
        server.name, server.server_group_id = "pet", group.id
        self.lab.cloud.page_size = 1
        self.lab.run()
        self.assertIn(f"pet ({server.id})", self.reason(cluster))

    def test_namesakes_in_another_project_are_left_alone(self):
        cluster = self.seed()
        name = f"{cluster.stack_id}-{GROUP}"
        server = self.lab.cloud.add_server(f"{name}-x", "another")
        group = self.lab.cloud.add_server_group(name, "another")
        self.lab.cloud.add_server_group(name)
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)
        self.assertIn(server.id, self.lab.cloud.servers)
        self.assertIn(group.id, self.lab.cloud.server_groups)

    def test_nova_outage_holds_the_row(self):
        cluster = self.seed()
        self.lab.cloud.faults.inject(503, path="servers/detail")
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assertIn("Nova is unavailable", self.reason(cluster))
        self.lab.cloud.faults.clear()
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_reads_that_upstream_never_needed_may_be_forbidden(self):
        self.lab.cloud.forbid("servers:all_tenants")
        forbidden = ["list servers"]
        if "OpenStackServer" in self.lab.kube.kinds:
            self.lab.kube.rights.forbid("openstackservers")
            forbidden.append("list openstackservers")
        cluster = self.seed(groups={GROUP: 1, "green": 1})
        for group in (GROUP, "green"):
            cluster.delete_group(group)
            self.lab.run()
            self.assert_group_deleted(cluster, group)
        self.assertEqual(len(forbidden), len(self.warnings()))
        for call in forbidden:
            self.assertIn(call, " ".join(self.warnings()))

    def test_other_forbidden_reads_hold_the_row(self):
        cluster = self.seed()
        cluster.delete_group(GROUP)
        self.lab.kube.rights.forbid("machines")
        self.lab.run()
        self.assertIn(
            "[forbidden] Kubernetes forbids Magnum to list machines.",
            self.reason(cluster),
        )

    def test_plain_404_is_not_absence(self):
        cluster = self.seed()
        cluster.delete_group(GROUP)
        self.lab.kube.faults.inject(404, path="/clusters/", plain=True)
        self.lab.run()
        self.assertEqual("service-down", self.cause(cluster))

    def test_verify_servers_off(self):
        self.lab.magnum.configure(verify_servers=False)
        cluster = self.orphaned()
        self.lab.run()
        self.assertIsNone(cluster.group(GROUP))
        self.assertEqual(1, len(cluster.servers(GROUP)))

    def test_wait_for_machines_off(self):
        self.lab.magnum.configure(wait_for_machines=False)
        cluster = self.seed()
        cluster.hold("drain", GROUP)
        cluster.delete_group(GROUP)
        self.lab.magnum.poll()
        self.assertIn("1 MachineDeployment", self.reason(cluster))
        (name,) = cluster.names("MachineDeployment", GROUP)
        self.lab.kube.force_remove("MachineDeployment", name)
        self.lab.magnum.poll()
        self.assertIsNone(cluster.group(GROUP))
        self.assertEqual(1, len(cluster.objects("Machine", GROUP)))

    def test_region_and_interface_are_magnums(self):
        self.lab.cloud.regions.append("Far")
        self.lab.magnum.configure(
            "nova_client", region_name="Far", endpoint_type="internalURL"
        )
        cluster = self.seed()
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)
        roots = {
            request.path.split("/")[1]
            for request in self.lab.cloud.faults.requests
            if "server" in request.path
        }
        self.assertEqual({"Far~internal"}, roots)
