"""``leftovers``: what a cluster left, and its deletion on proof."""

from lab.fake_cloud import state
from lab.fake_controllers import network as provider
from tests.cli import base
from tests.cli import clouds
from tests.functional.base import GROUP

DELETE = ("--delete", "--older-than", "0", "--apply")


class LeftoversTestCase(base.CommandTestCase):
    def dropped(self, servers_run=False, **arguments):
        """Return a cluster whose objects and records were edited away."""
        cloud = self.lab.cloud
        cluster = self.seed(labels=clouds.BOOT_FROM_VOLUME, **arguments)
        cluster.add_balancer()
        self.strip(cluster)
        for server in () if servers_run else cluster.servers():
            for volume in state.where(cloud.volumes, server_id=server.id):
                volume.delete_on_termination = False
            cloud.delete_server(server)
        for record in (*cluster.groups().values(), cluster.row()):
            record.destroy()
        return cluster

    def leftovers(self, *arguments, code):
        return self.command("leftovers", *arguments, "-f", "json", code=code)

    def names(self):
        return {key[:2] for key in clouds.contents(self.lab.cloud)}


class ListTest(LeftoversTestCase):
    def test_every_resource_is_listed_with_size_and_age(self):
        cloud = self.lab.cloud
        self.seed().add_balancer()
        before = clouds.contents(cloud)
        cluster = self.dropped()
        volume, _ = clouds.add_claim(cloud, cluster)
        clouds.add_services_group(cloud, cluster)
        clouds.make_old(cloud, days=3)
        cloud.page_size = 3
        rows = {r["id"]: r for r in self.leftovers(code=1).json}
        # Octavia's and the router's ports go with their owners.
        expected = {
            id_
            for table, name, id_ in clouds.contents(cloud).keys() - before
            if table != "ports" or name.startswith(cluster.stack_id)
        }
        self.assertEqual(set(), expected - set(rows))
        self.assertEqual(set(), {key[2] for key in before} & set(rows))
        row = rows[volume.id]
        self.assertEqual(
            (cluster.uuid, "volume", 7, "3d", "label"),
            tuple(
                map(row.get, ("cluster", "kind", "size", "age", "evidence"))
            ),
        )

    def test_filters(self):
        one, other = self.dropped(), self.dropped(project="another")

        def clusters(*arguments):
            rows = self.leftovers(*arguments, code=1).json
            return {row["cluster"] for row in rows}

        for name in (one.uuid.upper(), one.stack_id):
            self.assertEqual({one.uuid, one.stack_id}, clusters(name))
        self.assertEqual(
            {other.uuid, other.stack_id}, clusters("--project", "another")
        )
        for wrong in (["my-cluster"], ["--delete"], [one.uuid, "--apply"]):
            self.leftovers(*wrong, code=2)

    def test_dead_machine_in_a_living_cluster(self):
        cloud, cluster = self.lab.cloud, self.seed()
        self.assertEqual([], self.leftovers(code=0).json)
        name = f"{cluster.stack_id}-{GROUP}-x7k2p"
        described = provider.description(cluster.stack_id)
        port = cloud.add_port(f"{name}-0", description=described)
        volume = cloud.add_volume(
            f"{name}-root", description=f"Root volume for {name}"
        )
        rows = self.leftovers(cluster.uuid, code=1).json
        self.assertEqual([port.id, volume.id], [row["id"] for row in rows])
        before = clouds.contents(cloud)
        self.leftovers("--all", *DELETE, code=1)
        self.assertEqual(before, clouds.contents(cloud))

    def test_service_that_cannot_be_read_is_never_an_empty_list(self):
        self.seed()
        for path, name in (
            ("/volume/v3/", "Cinder"),
            ("/network/v2.0/", "Neutron"),
            ("/v3/users", "Keystone"),
        ):
            for status in (403, 503):
                self.lab.cloud.faults.inject(status, path=path)
                self.assertIn(name, self.leftovers(code=1).err)
                self.lab.cloud.faults.clear()


class DeleteTest(LeftoversTestCase):
    def test_all_goes_but_names_and_claims(self):
        cloud = self.lab.cloud
        self.seed().add_balancer()
        before = self.names()
        cluster = self.dropped()
        clouds.add_claim(cloud, cluster)
        clouds.add_services_group(cloud, cluster)
        cloud.add_volume(own := f"{cluster.stack_id}-blue-x7k2p-root")
        stuck = clouds.contents(cloud)
        named = (cluster.uuid, "--delete-credentials")
        plan = self.leftovers(*named, *DELETE[:-1], code=1)
        self.assertEqual(stuck, clouds.contents(cloud))

        done = self.leftovers(*named, *DELETE, code=0)
        self.assertEqual(set(plan.steps("planned")), set(done.steps("done")))
        by_name = {("server_groups", g.name) for g in cluster.server_groups()}
        by_name.add(("volumes", own))
        claims = {("volumes", "pvc-1"), ("snapshots", "snapshot-1")}
        self.assertEqual(before | by_name | claims, self.names())
        self.assertIn("pvc-1", " ".join(done.json["stays"]))

        self.leftovers(cluster.uuid, "--delete-volumes", *DELETE, code=0)
        self.assertEqual(before | by_name, self.names())

    def test_young_resources_are_spared(self):
        cluster = self.dropped()
        before = clouds.contents(self.lab.cloud)
        self.leftovers(cluster.uuid, "--delete", "--apply", code=1)
        self.assertEqual(before, clouds.contents(self.lab.cloud))

    def test_cluster_that_may_run_is_refused_and_others_go_on(self):
        cloud = self.lab.cloud
        running = self.dropped(servers_run=True)
        # Only its port still shows whose server this is.
        for server in running.servers():
            server.name = "renamed"
        unrecorded = self.seed()
        for server in unrecorded.servers():
            cloud.delete_server(server)
        unrecorded.row().destroy()
        before = clouds.contents(cloud)
        dead = self.dropped()
        result = self.leftovers("--all", *DELETE, code=1)
        self.assertEqual(2, len(result.steps("refused")))
        after = clouds.contents(cloud)
        self.assertEqual(set(), before.keys() - after.keys())
        self.assertIsNone(dead.network())

    def test_nothing_goes_while_a_guard_cannot_be_read(self):
        cloud, cluster = self.lab.cloud, self.dropped()
        before = clouds.contents(cloud)
        for faults, path in (
            (cloud.faults, "/servers/detail"),
            (cloud.faults, "/ports"),
            (self.lab.kube.faults, "/clusters$"),
        ):
            faults.inject(403, path=path)
            self.leftovers(cluster.uuid, *DELETE, code=1)
            faults.clear()
            self.assertEqual(before, clouds.contents(cloud))

    def test_another_projects_copy_of_a_description_is_not_taken(self):
        cloud, cluster = self.lab.cloud, self.dropped()
        described = provider.description(cluster.stack_id)
        router = cloud.add_router("r", "neighbour", description=described)
        refused = self.leftovers(cluster.uuid, *DELETE, code=1)
        self.assertIn("--project", refused.details("refused"))
        own = ("--project", cluster.project)
        self.leftovers(cluster.uuid, *own, *DELETE, code=0)
        self.assertEqual([router], state.where(cloud.routers))


class OrdinaryDeletionTest(LeftoversTestCase):
    def test_services_groups_go_and_claims_are_logged(self):
        cloud, cluster = self.lab.cloud, self.seed()
        clouds.add_services_group(cloud, cluster)
        volume, _ = clouds.add_claim(cloud, cluster)
        cluster.delete()
        self.lab.run()
        self.assert_cluster_deleted(cluster)
        self.assertEqual({}, cloud.security_groups)
        self.assertEqual([volume], state.where(cloud.volumes))
        self.assertIn(volume.id, " ".join(self.warnings()))
