"""Upstream copies a cluster's Secret to where the cluster's users read it."""

from lab.cloud import keystone
from tests.functional.base import GROUP
from tests.harm import base


class CredentialTest(base.HarmTestCase):
    def secret(self, cluster):
        name = f"{cluster.stack_id}-cloud-config"
        return self.lab.kube.get("Secret", name)["data"]

    def offer(self, cluster, entry, *flags, code=1):
        path = self.saved_on_windows("clouds.yaml", {"clouds": {"x": entry}})
        return self.repair(cluster, "--credential", path, *flags, code=code)

    def assert_refused(self, cluster, entry):
        before = self.secret(cluster)
        result = self.offer(cluster, entry, "--apply")
        self.assertEqual(before, self.secret(cluster))
        self.assertIn("set-credential", dict(result.steps("refused")))

    def admin(self):
        return self.cloud_entry(keystone.PROJECT, admin=True)

    def test_admins_credential_is_refused_if_the_cluster_lives_on(self):
        cluster, _ = self.draining()
        self.assert_refused(cluster, self.admin())

    def test_password_and_token_are_refused_if_the_cluster_lives_on(self):
        cluster, _ = self.draining()
        identity = self.lab.cloud.identity
        scope = {"auth_url": identity.url, "project_id": keystone.PROJECT}
        password = {
            "user_id": f"{keystone.PROJECT}-member",
            "password": keystone.PASSWORD,
        }
        token = {"token": identity.login(keystone.PROJECT).id}
        for kind, proof in (("v3password", password), ("v3token", token)):
            entry = {"auth_type": kind, "auth": scope | proof}
            self.assert_refused(cluster, entry)

    def test_cluster_whose_deletion_never_began_lives_on(self):
        cluster = self.seed()
        cluster.set_row(status="DELETE_FAILED")
        # A group's deletion gives the repair something to work on.
        cluster.hold("drain", GROUP)
        cluster.set_group(GROUP, status="DELETE_FAILED")
        self.remove_entry(cluster)
        self.lab.controllers.settle()
        before = self.secret(cluster)
        self.offer(cluster, self.admin(), "--apply")
        self.assertEqual(before, self.secret(cluster))

    def test_plan_says_who_can_read_a_members_credential(self):
        cluster, _ = self.draining()
        before, entry = self.secret(cluster), self.cloud_entry()
        plan = self.offer(cluster, entry)
        for word in ("read", "valid"):
            self.assertIn(word, plan.details("planned"))
        self.offer(cluster, entry, "--apply", code=0)
        self.assertNotEqual(before, self.secret(cluster))

    def test_secret_of_another_cluster_with_that_stack_id_is_not_written(self):
        owner = self.seed(project="another")
        namesake = self.seed(groups={})
        namesake.set_row(stack_id=owner.stack_id)
        namesake.add_group_row(GROUP, status="DELETE_FAILED")
        # This keeps the deletion open, whatever becomes of the Secret.
        self.lab.cloud.add_server(f"{owner.stack_id}-{GROUP}-x7k2p-4fq7x")
        path = self.saved_on_windows(
            "clouds.yaml", {"clouds": {"x": self.cloud_entry()}}
        )
        before = self.secret(owner)
        # Without the Cluster object, the Secret's label still tells.
        for _ in range(2):
            plan = self.repair(namesake, "--credential", path, code=1)
            self.assertNotIn("set-credential", dict(plan.steps("planned")))
            self.lab.kube.force_remove("Cluster", owner.stack_id)
        self.offer(namesake, self.cloud_entry(), "--apply")
        self.assertEqual(before, self.secret(owner))
