"""Upstream copies a cluster's Secret to where the cluster's users read it."""

import base64
import json

import yaml

from lab.fake_cloud import keystone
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
        return result.details("refused")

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

    def test_key_pair_that_would_be_lost_is_named(self):
        cluster, entry = self.seed(), self.cloud_entry()
        cluster.set_row(keypair="ops")
        self.assertIn("key pair ops", self.assert_refused(cluster, entry))
        self.lab.cloud.key_pairs.add((f"{keystone.PROJECT}-member", "ops"))
        self.offer(cluster, entry, "--apply", code=0)

    def test_role_that_would_be_lost_is_named(self):
        cluster = self.seed()
        current = self.entry_of(cluster)["auth"]["application_credential_id"]
        self.lab.cloud.credentials[current].roles.append("octavia")
        said = self.assert_refused(cluster, self.cloud_entry())
        self.assertIn("role octavia", said)

    def test_credential_that_is_named_after_another_cluster_is_refused(self):
        cluster, other = self.seed(), self.seed()
        entry = self.entry_of(other)
        self.assertIn(other.uuid, self.assert_refused(cluster, entry))
        # The other cluster's deletion takes also those that it once ran on.
        self.offer(other, self.cloud_entry(), "--apply", code=0)
        self.assertIn(other.uuid, self.assert_refused(cluster, entry))

    def test_credential_that_another_cluster_was_given_is_refused(self):
        cluster, other, entry = self.seed(), self.seed(), self.cloud_entry()
        self.offer(other, entry, "--apply", code=0)
        self.assertIn(other.uuid, self.assert_refused(cluster, entry))

    def test_clusters_that_are_being_deleted_can_share_one(self):
        clusters = self.seed(), self.seed()
        self.lab.cloud.credentials.clear()
        for cluster in clusters:
            cluster.delete()
        self.lab.run()
        entry = self.cloud_entry()
        for cluster in clusters:
            self.offer(cluster, entry, "--apply", code=0)
        self.lab.run()
        self.assertEqual([None, None], [each.row() for each in clusters])

    def test_move_is_refused_from_its_pause_on(self):
        cluster, entry = self.seed(), self.cloud_entry()
        cluster.pause()
        self.assertIn("--unpause", self.assert_refused(cluster, entry))
        self.repair(cluster, "--unpause", "--apply", code=0)
        self.offer(cluster, entry, "--apply", code=0)
        marked = {"clusterctl.cluster.x-k8s.io/delete-for-move": ""}
        self.lab.kube.patch(
            "Cluster", cluster.stack_id, {"metadata": {"annotations": marked}}
        )
        self.assertIn("move", self.assert_refused(cluster, self.cloud_entry()))

    def places(self, cluster):
        """Return as text all that could hold a credential, by object."""
        kube, found = self.lab.kube, {}
        for namespace in ("magnum-system", "kube-system"):
            for secret in kube.list("Secret", namespace=namespace):
                values = secret.get("data", {}).values()
                found[secret["metadata"]["name"]] = str(
                    [base64.b64decode(value) for value in values]
                )
        found["ConfigMap"] = json.dumps(kube.list("ConfigMap"))
        for variable in cluster.object()["spec"]["topology"]["variables"]:
            if variable["name"] == "cloudControllerManagerConfig":
                found["Cluster"] = str(base64.b64decode(variable["value"]))
        return found

    def deliver(self, auth):
        """Make the Secrets that upstream's ClusterResourceSets apply."""
        id_ = auth["application_credential_id"]
        secret = auth["application_credential_secret"]
        self.lab.kube.ensure_namespace("kube-system")
        for name, data in {
            "cloud-config": {
                "cloud.conf": f"[Global]\napplication-credential-id={id_}\n"
                f"application-credential-secret={secret}\n"
            },
            "csi-manila-secrets": {
                "os-applicationCredentialID": id_,
                "os-applicationCredentialSecret": secret,
            },
        }.items():
            metadata = {"name": name, "namespace": "kube-system"}
            self.lab.kube.create(
                "Secret", {"metadata": metadata, "stringData": data}
            )

    def entry_of(self, cluster):
        clouds = base64.b64decode(self.secret(cluster)["clouds.yaml"])
        return yaml.safe_load(clouds)["clouds"]["default"]

    def assert_replaces_every_copy(self, cluster):
        old, entry = self.entry_of(cluster), self.cloud_entry()
        del entry["region_name"]
        self.deliver(old["auth"])
        before = self.places(cluster)
        plan = self.offer(cluster, entry, "--replace-nodes")
        self.assertEqual(before, self.places(cluster))
        done = self.offer(cluster, entry, "--replace-nodes", "--apply", code=0)
        self.assertEqual(
            *(result.json["steps"][0]["changes"] for result in (plan, done))
        )
        after = self.places(cluster)
        for key in (
            "application_credential_id",
            "application_credential_secret",
        ):
            was, now = old["auth"][key], entry["auth"][key]
            copies = [name for name in before if was in before[name]]
            self.assertGreater(len(copies), 3)
            self.assertEqual(copies, [n for n in after if now in after[n]])
            self.assertNotIn(was, str(after))
        self.assertNotIn(now, plan.out + plan.err + done.out + done.err)
        kept = self.entry_of(cluster)
        for key in ("region_name", "verify"):
            self.assertEqual(old[key], kept[key])

    def test_every_copy_is_replaced_on_an_idle_cluster(self):
        self.assert_replaces_every_copy(self.lab.create_cluster())

    def test_add_ons_are_restarted_unless_nodes_hold_the_old_one(self):
        cluster = self.lab.create_cluster()
        on_nodes = "Cluster" in self.places(cluster)
        done = self.offer(
            cluster, self.cloud_entry(), "--replace-nodes", "--apply", code=0
        )
        restart = "restart DaemonSet openstack-cloud-controller-manager"
        self.assertEqual(not on_nodes, restart in done.out)

    def test_copy_that_cannot_be_reached_is_not_called_replaced(self):
        cluster, _ = self.draining()
        name = f"{cluster.stack_id}-kubeconfig"
        self.lab.kube.delete("Secret", name)
        result = self.offer(cluster, self.cloud_entry(), "--apply")
        self.assertIn(name, result.details("refused"))
        self.assertEqual([], result.steps("done"))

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
