"""``openstack coe credential rotate``, through Magnum's own handler."""

import base64
import json
import time
import unittest

from magnum.common import exception
import yaml

from lab.fake_cloud import keystone
from lab.magnum import pristine
from tests.cli import base
from tests.deploy import test_rbac
from tests.faults import test_crashes
from tests.faults import wiretap
from tests.functional.base import GROUP

HAS_THE_CALL = pristine.MAGNUM_VERSION >= (21, 0)
CREATOR, HEIR = f"{keystone.PROJECT}-member", "heir"
INSIDE = "kube-system"


class RotationTestCase(base.CommandTestCase):
    def rotate(self, cluster, user=HEIR, project=keystone.PROJECT):
        cluster.rotate_credential(user, project)

    def refusal(self, cluster, **caller):
        error = exception.MagnumException
        with self.assertRaisesRegex(error, "") as raised:
            self.rotate(cluster, **caller)
        return str(raised.exception)

    def secret(self, cluster):
        return self.lab.kube.get("Secret", f"{cluster.stack_id}-cloud-config")

    def entry(self, cluster):
        clouds = base64.b64decode(self.secret(cluster)["data"]["clouds.yaml"])
        return yaml.safe_load(clouds)["clouds"]["default"]

    def current(self, cluster):
        """Return the credential in its Secret, which must work."""
        auth = self.entry(cluster)["auth"]
        project = self.lab.cloud.identity.project_of(auth)
        self.assertEqual(cluster.project, project)
        return self.lab.cloud.credentials[auth["application_credential_id"]]

    def made_for(self, cluster):
        found = self.lab.cloud.credentials.values()
        return [each for each in found if cluster.uuid in each.name]

    def deliver(self, cluster):
        """Make the Secret that upstream's ClusterResourceSet applies."""
        old = self.current(cluster)
        conf = (
            f"[Global]\napplication-credential-id={old.id}\n"
            f"application-credential-secret={old.secret}\n"
        )
        self.lab.kube.ensure_namespace(INSIDE)
        self.lab.kube.delete("Secret", "cloud-config", INSIDE)
        metadata = {"name": "cloud-config", "namespace": INSIDE}
        self.lab.kube.create(
            "Secret",
            {"metadata": metadata, "stringData": {"cloud.conf": conf}},
        )
        return old

    def delivered(self):
        secret = self.lab.kube.get("Secret", "cloud-config", INSIDE)
        return base64.b64decode(secret["data"]["cloud.conf"]).decode()

    def start_pod(self, name="manager", owner="DaemonSet", **spec):
        """Start a pod that reads the Secret. Returns what stops it."""
        volume = {"name": "conf", "secret": {"secretName": "cloud-config"}}
        reference = {"apiVersion": "apps/v1", "kind": owner, "uid": "u"}
        metadata = {
            "name": name,
            "labels": {"pod-template-hash": "5d9"},
            "ownerReferences": [reference | {"name": f"{name}-5d9"}],
        }
        spec = {"containers": [{"name": "c", "image": "i"}]} | (
            spec or {"volumes": [volume]}
        )
        pods = f"/api/v1/namespaces/{INSIDE}/pods"
        self.lab.kube.request(
            "POST", pods, {"metadata": metadata, "spec": spec}
        )
        self.addCleanup(self.lab.kube.request, "DELETE", pods)
        return lambda: self.lab.kube.request("DELETE", f"{pods}/{name}")

    def assert_deletion_takes_all(self, cluster):
        cluster.delete()
        self.lab.run()
        self.assert_cluster_deleted(cluster)
        self.assertEqual([], self.made_for(cluster))


@unittest.skipUnless(HAS_THE_CALL, "Magnum has the call from release 21")
class RotationTest(RotationTestCase):
    def test_every_copy_and_the_owner_change_and_the_old_one_goes(self):
        cluster = self.lab.create_cluster()
        old, settings = self.deliver(cluster), self.entry(cluster)
        self.lab.kube.rights.bind_only(test_rbac.roles("upstream", "driver"))
        self.rotate(cluster)
        new = self.current(cluster)
        self.assertEqual([new], self.made_for(cluster))
        row = cluster.row()
        self.assertEqual(
            (HEIR, HEIR, "CREATE_COMPLETE", None),
            (new.user_id, row.user_id, row.status, row.status_reason),
        )
        self.assertIn(new.secret, self.delivered())
        held = [
            base64.b64decode(value).decode()
            for secret in self.lab.kube.list("Secret")
            for value in secret["data"].values()
        ]
        self.assertNotIn(old.id, str(held))
        self.assertGreater(sum(new.secret in each for each in held), 1)
        self.assertEqual(
            settings | {"auth": 0}, self.entry(cluster) | {"auth": 0}
        )
        self.assertNotIn(new.secret, self.lab.magnum.logs.text)
        noted = self.secret(cluster)["metadata"]["annotations"]
        self.assertEqual(
            {"version": 1, "users": [HEIR, CREATOR]},
            json.loads(noted["magnum-cluster-api-fix/credential-users"]),
        )
        cluster.resize("default-worker", 2)
        self.lab.run()
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)
        self.assert_deletion_takes_all(cluster)

    def test_unfit_callers_are_refused_before_anything_is_made(self):
        cluster = self.seed()
        cluster.set_row(keypair="my key")
        before = self.secret(cluster), [*self.lab.cloud.credentials]
        for caller, words in (
            ({"project": "other"}, "another project"),
            ({"user": "tenant-admin"}, "your role admin"),
            ({}, "`openstack keypair create --public-key FILE 'my key'`"),
        ):
            self.assertIn(words, self.refusal(cluster, **caller))
        after = self.secret(cluster), [*self.lab.cloud.credentials]
        self.assertEqual(before, after)
        self.assertEqual(CREATOR, cluster.row().user_id)
        self.lab.cloud.key_pairs.add((HEIR, "my key"))
        self.rotate(cluster)
        self.assertEqual(HEIR, self.current(cluster).user_id)

    def test_old_one_stays_until_the_pods_have_been_restarted(self):
        cluster = self.seed()
        first = self.deliver(cluster)
        stops = self.start_pod(), self.start_pod("csi", "ReplicaSet")
        self.rotate(cluster, CREATOR)
        second, row = self.current(cluster), cluster.row()
        self.assertEqual([first, second], self.made_for(cluster))
        self.assertEqual("CREATE_COMPLETE", row.status)
        self.assertEqual(
            "The cluster has a new credential. Pods read it only when they "
            "start. Run `kubectl -n kube-system rollout restart "
            "daemonset/manager-5d9 deployment/csi`. An old credential stays, "
            f"as pods may use it. When it is unused, user {CREATOR} can run "
            f"`openstack application credential delete {first.id}`. Otherwise "
            "a later rotation or the cluster's deletion does that.",
            row.status_reason,
        )
        self.assertIn(first.id, " ".join(self.warnings()))
        self.rotate(cluster)
        third = self.current(cluster)
        self.assertEqual([first, second, third], self.made_for(cluster))

        for stop in stops:
            stop()
        # The API server's times are in whole seconds.
        time.sleep(1.1)
        stop = self.start_pod()
        self.rotate(cluster)
        self.assertEqual(
            [third, self.current(cluster)], self.made_for(cluster)
        )
        stop()
        self.rotate(cluster)
        self.assertEqual([self.current(cluster)], self.made_for(cluster))
        self.assertIsNone(cluster.row().status_reason)

    def test_old_one_stays_while_nodes_have_it_in_a_file(self):
        cluster = self.seed()
        old = self.deliver(cluster)
        file = {"path": "/etc/kubernetes/cloud.conf"}
        self.start_pod(volumes=[{"name": "conf", "hostPath": file}])
        self.rotate(cluster)
        self.assertIn(old, self.made_for(cluster))
        upgrade = f"`openstack coe cluster upgrade {cluster.uuid} TEMPLATE`"
        self.assertIn(upgrade, cluster.row().status_reason)
        self.assert_deletion_takes_all(cluster)

    def test_cluster_that_cannot_be_reached_keeps_the_old_one(self):
        cluster = self.seed()
        old = self.current(cluster)
        self.lab.kube.delete("Secret", f"{cluster.stack_id}-kubeconfig")
        said = self.refusal(cluster)
        self.assertIn(f"credential rotate {cluster.uuid}` again", said)
        self.assertEqual(said, cluster.row().status_reason)
        self.assertEqual([old, self.current(cluster)], self.made_for(cluster))
        cluster.row().destroy()
        self.lab.cloud.faults.inject(403, path="/v3/users$")
        left = self.command("leftovers", "-f", "json", code=1).json
        self.assertLessEqual(
            {each.id for each in self.made_for(cluster)},
            {each["id"] for each in left if each["cluster"] == cluster.uuid},
        )

    def test_old_one_that_keystone_refuses_goes_despite_pods(self):
        cluster = self.seed()
        self.deliver(cluster).secret = "so that its login fails"
        self.start_pod()
        self.rotate(cluster)
        self.assertEqual([self.current(cluster)], self.made_for(cluster))
        self.assertIn("rollout restart", cluster.row().status_reason)

    def test_look_alikes_are_never_deleted(self):
        cluster, identity = self.seed(), self.lab.cloud.identity
        described = self.current(cluster).description
        token, own = identity.issue(HEIR, cluster.project), []
        for suffix, description in (
            ("", "Magnum cluster (mine)"),
            ("-rotated-0123abcd", ""),
            ("-backup", described),
        ):
            own.append(
                identity.create_credential(token, cluster.uuid + suffix)
            )
            own[-1].description = description
        self.rotate(cluster)
        self.assertEqual([*own, self.current(cluster)], self.made_for(cluster))
        cluster.delete()
        self.lab.run()
        self.assertIsNone(cluster.row())
        self.assertEqual(own, self.made_for(cluster))

    def test_failures_change_no_credential_and_quote_only_keystone(self):
        cluster = self.seed()
        old, cloud, kube = self.current(cluster), self.lab.cloud, self.lab.kube
        making = {"method": "POST", "path": "application_credentials"}
        for faults, status, where, is_quoted in (
            (cloud.faults, 403, making, True),
            (cloud.faults, 500, making, False),
            (kube.faults, 422, {"method": "PATCH", "path": "secrets"}, False),
            (kube.faults, 403, {"path": "secrets"}, False),
            (kube.faults, 403, {"path": "leases"}, False),
        ):
            faults.inject(status, message="Its own words", **where)
            said = self.refusal(cluster)
            faults.clear()
            self.assertEqual(is_quoted, "Its own words" in said, said)
            self.assertEqual([old], self.made_for(cluster))
            self.assertEqual(old, self.current(cluster))
            self.assertEqual(CREATOR, cluster.row().user_id)

    def test_cluster_whose_deletion_was_requested_is_refused(self):
        cluster = self.seed()
        self.age(cluster, "default-worker", seconds=1)
        self.assertIn("being deleted", self.refusal(cluster))
        self.assertEqual(1, len(self.made_for(cluster)))

    def test_resize_goes_on_after_the_creator_has_left(self):
        cluster = self.seed()
        self.lab.cloud.credentials.clear()
        cluster.resize(GROUP, 2)
        self.lab.run_for(minutes=5)
        reason = cluster.group(GROUP).status_reason
        self.assertIn("[credential-refused]", reason)
        self.assertIn("Next step (tenant)", reason)
        self.assertIn(
            f"`openstack coe credential rotate {cluster.uuid}`", reason
        )
        self.rotate(cluster)
        self.lab.run()
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)
        self.assertEqual(2, len(cluster.servers(GROUP)))
        self.assertEqual([self.current(cluster)], self.made_for(cluster))

    def test_group_deletion_goes_on_after_the_secret_has_gone(self):
        cluster = self.seed()
        settings = self.entry(cluster)
        self.lab.kube.delete("Secret", f"{cluster.stack_id}-cloud-config")
        cluster.delete_group(GROUP)
        # A rotation that fails must not hide that the Secret is missing.
        self.lab.cloud.faults.inject(500, method="POST", path="credentials")
        self.refusal(cluster)
        self.lab.cloud.faults.clear()
        self.lab.run()
        self.assertEqual("secret-missing", self.cause(cluster))
        self.assertIn("credential rotate", self.reason(cluster))
        report = self.command("explain", cluster.uuid, "-f", "json", code=1)
        self.assertEqual(
            f"openstack coe credential rotate {cluster.uuid}",
            report.json["deletions"][0]["next_command"],
        )
        self.rotate(cluster)
        self.lab.run()
        self.assert_group_deleted(cluster)
        self.assertEqual(
            settings | {"auth": 0}, self.entry(cluster) | {"auth": 0}
        )

    def test_caller_is_told_of_pods_where_the_reason_is_an_operations(self):
        cluster, _ = self.draining()
        self.deliver(cluster)
        self.start_pod()
        before = cluster.row()
        self.assertIn("rollout restart", self.refusal(cluster))
        row = cluster.row()
        self.assertEqual(
            (HEIR, before.status, before.status_reason),
            (row.user_id, row.status, row.status_reason),
        )
        self.assertLessEqual(row.updated_at, before.updated_at)

    def test_kill_at_every_write(self):
        tap = self.useFixture(wiretap.Wiretap())
        sample = self.seed(groups={})
        self.deliver(sample)
        with tap.listening():
            self.rotate(sample)
        calls = [call for call in tap.calls if "/leases" not in call.target]
        points = test_crashes.crash_points({"": calls})
        self.assertEqual(
            {wiretap.DATABASE, wiretap.KUBERNETES, "Keystone"},
            {point.call.service for point in points},
        )
        for number, point in enumerate(points):
            cluster = self.seed(groups={}, stack_id=f"kube-9{number:04d}")
            self.deliver(cluster)

            def kill(*where, point=point):
                return test_crashes.Point("", *where) == point

            with (
                self.assertRaisesRegex(wiretap.Crash, ""),
                tap.listening(kill),
            ):
                self.rotate(cluster)
            self.lab.magnum.restart()
            self.lab.kube.delete("Lease", f"cluster-{cluster.uuid}")
            self.current(cluster)
            inside = [
                c.secret in self.delivered() for c in self.made_for(cluster)
            ]
            self.assertIn(True, inside, str(point))
            if number % 2:
                self.rotate(cluster, "another")
                self.assertEqual(
                    [self.current(cluster)], self.made_for(cluster)
                )
            self.assert_deletion_takes_all(cluster)


class AdviceTest(RotationTestCase):
    def test_tenant_acts_only_where_magnum_takes_the_call(self):
        living, going = self.seed(), self.seed()
        self.lab.cloud.credentials.clear()
        living.delete_group(GROUP)
        going.delete()
        self.lab.run()
        rows = self.command("list", "-f", "json", code=1).json
        self.assertEqual(
            {
                (living.uuid, "tenant" if HAS_THE_CALL else "operator"),
                (going.uuid, "operator"),
            },
            {
                (row["cluster"], row["actor"])
                for row in rows
                if row["cause"] == "credential-refused"
            },
        )
        has_method = hasattr(self.driver(living), "rotate_credential")
        self.assertEqual(HAS_THE_CALL, has_method)
