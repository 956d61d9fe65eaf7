"""``openstack coe credential rotate``, through Magnum's own handler."""

import base64
from concurrent import futures
import json
import re
import unittest
from unittest import mock

from magnum.common import exception
import yaml

from lab import httpd
from lab import processes
from lab.fake_cloud import keystone
from lab.fake_cloud import state
from lab.magnum import pristine
from tests.cli import base
from tests.deploy import test_rbac
from tests.faults import test_crashes
from tests.faults import wiretap
from tests.functional.base import GROUP

HAS_THE_CALL = pristine.MAGNUM_VERSION >= (21, 0)
CREATOR, HEIR = f"{keystone.PROJECT}-member", "heir"
INSIDE = "kube-system"
RESTARTED = "kubectl.kubernetes.io/restartedAt"


class StandIn(httpd.Server):
    """Gives every request the same answer."""

    def __init__(self, answer):
        super().__init__()
        self.asked, self._answer = [], answer
        self.url = f"http://{processes.LOOPBACK}:{self.port}"

    def answer(self, request):
        self.asked.append(request.path)
        status, body, *headers = self._answer()
        response = httpd.Response.json(body, status)
        response.headers.update(*headers)
        return response

    def error(self, request, status, message):
        return httpd.Response.text(message, status)


class RotationTestCase(base.CommandTestCase):
    def rotate(self, cluster, user=CREATOR, project=keystone.PROJECT):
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

    def install(self, kind, name):
        """Make a workload in the cluster. Returns whether it was restarted."""
        labels = {"app": name}
        template = {
            "metadata": {"labels": labels},
            "spec": {"containers": [{"name": "c", "image": "i"}]},
        }
        spec = {"selector": {"matchLabels": labels}, "template": template}
        path = f"/apis/apps/v1/namespaces/{INSIDE}/{kind.lower()}s"
        request = self.lab.kube.request
        self.lab.kube.ensure_namespace(INSIDE)
        request("POST", path, {"metadata": {"name": name}, "spec": spec})
        self.addCleanup(request, "DELETE", f"{path}/{name}")

        def was_restarted():
            found = request("GET", f"{path}/{name}")["spec"]["template"]
            return RESTARTED in found["metadata"].get("annotations", {})

        return was_restarted

    def revoke(self, cluster):
        """Keystone deletes the credentials of a user who leaves."""
        del self.lab.cloud.credentials[self.current(cluster).id]

    def assert_refused(self, cluster, words, **caller):
        """The answer is in what the client shows, and nothing has changed."""

        def stored():
            row = cluster.row()
            secret = self.lab.kube.get(
                "Secret", f"{cluster.stack_id}-cloud-config"
            )
            credentials = [*self.lab.cloud.credentials]
            return secret, credentials, row.user_id, row.status_reason

        before = stored()
        said = self.refusal(cluster, **caller)
        self.assertIn(words, said.partition(".")[0])
        self.assertEqual(before, stored())
        return said

    def assert_deletion_takes_all(self, cluster):
        cluster.delete()
        self.lab.run()
        self.assert_cluster_deleted(cluster)
        self.assertEqual([], self.made_for(cluster))


@unittest.skipUnless(HAS_THE_CALL, "Magnum has the call from release 21")
class RotationTest(RotationTestCase):
    def test_every_copy_changes_and_the_reason_says_how_the_old_one_goes(self):
        cluster = self.lab.create_cluster()
        old, settings = self.deliver(cluster), self.entry(cluster)
        self.lab.kube.rights.bind_only(test_rbac.roles("upstream", "driver"))
        self.rotate(cluster)
        new = self.current(cluster)
        self.assertEqual([old, new], self.made_for(cluster))
        row = cluster.row()
        self.assertEqual(
            (CREATOR, "CREATE_COMPLETE"), (row.user_id, row.status)
        )
        self.assertEqual(
            "The cluster has a new credential. When no pod uses the old one, "
            f"user {CREATOR} can run `openstack application credential delete "
            f"{old.id}`. The cluster's deletion deletes every old one.",
            row.status_reason,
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
        del self.lab.cloud.credentials[old.id]
        cluster.resize("default-worker", 2)
        self.lab.run()
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)
        self.assert_deletion_takes_all(cluster)

    def test_unfit_callers_are_refused_before_anything_is_made(self):
        cluster = self.seed()
        cluster.set_row(keypair="my key")
        self.assert_refused(cluster, "another project", project="other")
        self.assert_refused(cluster, "your role admin", user="tenant-admin")
        said = self.assert_refused(cluster, "key pair 'my key'")
        self.assertIn("keypair create --public-key FILE 'my key'`", said)
        self.lab.cloud.key_pairs.add((CREATOR, "my key"))
        self.rotate(cluster)
        self.assertIn("-rotated-", self.current(cluster).name)

    def test_member_cannot_take_over_a_working_cluster(self):
        self.assert_refused(self.seed(), f"owner, user {CREATOR}", user=HEIR)

    def test_member_cannot_take_over_a_cluster_without_its_secret(self):
        cluster = self.seed()
        self.lab.kube.delete("Secret", f"{cluster.stack_id}-cloud-config")
        self.assert_refused(cluster, "Only the cluster's owner", user=HEIR)

    def test_only_keystones_own_refusal_lets_a_member_take_over(self):
        cluster = self.seed()
        # Magnum's own token must not meet the faults.
        self.refusal(cluster, user=HEIR)
        faults = self.lab.cloud.faults
        for kind, plain in (
            (404, True),
            (401, True),
            (404, False),
            (403, False),
            (500, False),
            (503, True),
            ("reset", False),
        ):
            faults.inject(kind, plain=plain, method="POST", path="auth/tokens")
            self.assert_refused(cluster, "Keystone is unavailable", user=HEIR)
            faults.clear()

    def test_address_in_the_secret_is_not_asked(self):
        cluster, elsewhere = self.seed(), self.serve(lambda: (401, {}))
        entry = self.entry(cluster)
        entry["auth"]["auth_url"] = f"{elsewhere.url}/v3"
        clouds = yaml.safe_dump({"clouds": {"default": entry}})
        self.lab.kube.patch(
            "Secret",
            f"{cluster.stack_id}-cloud-config",
            {"stringData": {"clouds.yaml": clouds}},
        )
        self.assert_refused(cluster, "Only the cluster's owner", user=HEIR)
        self.assertEqual([], elsewhere.asked)

    def test_member_takes_over_once_keystone_refuses_the_credential(self):
        cluster = self.seed()
        old = self.deliver(cluster)
        old.secret = "so that its login fails"
        self.rotate(cluster, HEIR)
        new = self.current(cluster)
        self.assertEqual((HEIR, HEIR), (new.user_id, cluster.row().user_id))
        self.assertEqual([old, new], self.made_for(cluster))
        noted = self.secret(cluster)["metadata"]["annotations"]
        self.assertEqual(
            {"version": 1, "users": [HEIR, CREATOR]},
            json.loads(noted["magnum-cluster-api-fix/credential-users"]),
        )
        self.assert_refused(cluster, f"owner, user {HEIR}")
        self.assert_deletion_takes_all(cluster)

    def test_of_two_members_at_once_one_takes_over(self):
        cluster = self.seed()
        self.revoke(cluster)
        with futures.ThreadPoolExecutor() as pool:
            asked = {
                user: pool.submit(self.rotate, cluster, user)
                for user in (HEIR, "another")
            }
        (winner,) = (u for u, each in asked.items() if not each.exception())
        self.assertEqual([self.current(cluster)], self.made_for(cluster))
        self.assertEqual(
            (winner, winner),
            (self.current(cluster).user_id, cluster.row().user_id),
        )

    def test_role_that_would_be_lost_is_named(self):
        cluster = self.seed()
        self.current(cluster).roles.append("load-balancer_member")
        self.assert_refused(cluster, "role load-balancer_member")

    def assert_new_one_is_not_used(self, spoil, words):
        cluster, identity = self.seed(), self.lab.cloud.identity
        old, issue_for = self.deliver(cluster), identity.issue_for

        def log_in(credential):
            if credential is not old:
                spoil(credential)
            return issue_for(credential)

        with mock.patch.object(identity, "issue_for", log_in):
            said = self.refusal(cluster)
        self.assertIn(words, said)
        self.assertEqual(old, self.current(cluster))
        self.assertIn(old.secret, self.delivered())
        _, unused = self.made_for(cluster)
        self.assertIn(f"credential delete {unused.name}`", said)
        self.assert_deletion_takes_all(cluster)

    def test_new_one_that_cannot_log_in_is_not_used(self):
        def refuse(credential):
            raise state.Refusal(401, "The user has no access to the project.")

        self.assert_new_one_is_not_used(refuse, "cannot log in")

    def test_new_one_that_logs_in_with_fewer_roles_is_not_used(self):
        def demote(credential):
            credential.roles = ["reader"]

        self.assert_new_one_is_not_used(demote, "lose the role member")

    def test_move_is_refused_from_its_pause_on(self):
        paused, copied = self.seed(), self.seed()
        paused.pause()
        marked = {"clusterctl.cluster.x-k8s.io/delete-for-move": ""}
        self.lab.kube.patch(
            "Cluster", copied.stack_id, {"metadata": {"annotations": marked}}
        )
        for cluster in (paused, copied):
            self.assert_refused(cluster, "moving")

    def test_no_credential_is_deleted_and_no_pod_is_read(self):
        cluster = self.seed()
        first = self.deliver(cluster)
        tap = self.useFixture(wiretap.Wiretap())
        with tap.listening():
            self.rotate(cluster)
            second = self.current(cluster)
            self.rotate(cluster)
        self.assertEqual(
            [first, second, self.current(cluster)], self.made_for(cluster)
        )
        self.assertEqual([], [c for c in tap.calls if "/pods" in c.target])
        deleted = re.findall(r"delete (\S+)`", cluster.row().status_reason)
        self.assertEqual({first.id, second.id}, set(deleted))
        self.assert_deletion_takes_all(cluster)

    def test_upstreams_add_ons_that_read_the_secret_are_restarted(self):
        cluster = self.lab.create_cluster()
        self.deliver(cluster)
        readers = {
            (manifest["kind"], manifest["metadata"]["name"])
            for secret in self.lab.kube.list("Secret")
            for name, value in secret["data"].items()
            if "cinder-csi" in name or "cloud-controller" in name
            for manifest in yaml.safe_load_all(base64.b64decode(value))
            if '"secretName": "cloud-config"' in json.dumps(manifest)
        }
        # The cloud controller manager, and Cinder's two plugins.
        self.assertEqual(3, len(readers))
        readers.add(("Deployment", "csi-cinder-controllerplugin"))
        readers.add(("DaemonSet", "csi-cinder-nodeplugin"))
        add_ons = {name: self.install(kind, name) for kind, name in readers}
        tenants = self.install("Deployment", "backup")
        self.rotate(cluster)
        self.assertEqual([], [n for n, was in add_ons.items() if not was()])
        self.assertFalse(tenants())

    def test_pods_that_read_a_file_on_their_node_need_new_nodes(self):
        cluster = self.seed()
        topology = cluster.object()["spec"]["topology"]
        file = {"name": "cloudControllerManagerConfig", "value": ""}
        variables = {"variables": [*topology["variables"], file]}
        self.lab.kube.patch(
            "Cluster", cluster.stack_id, {"spec": {"topology": variables}}
        )
        was_restarted = self.install("DaemonSet", "csi-cinder-nodeplugin")
        self.rotate(cluster)
        self.assertFalse(was_restarted())
        upgrade = f"`openstack coe cluster upgrade {cluster.uuid} TEMPLATE`"
        self.assertIn(upgrade, cluster.row().status_reason)

    def serve(self, answer):
        server = StandIn(answer)
        server.start()
        self.addCleanup(server.stop)
        return server

    def point_at(self, cluster, url):
        """Make that the address of the cluster's own API."""
        kubeconfig = {
            "current-context": "c",
            "contexts": [
                {"name": "c", "context": {"cluster": "c", "user": "u"}}
            ],
            "clusters": [{"name": "c", "cluster": {"server": url}}],
            "users": [{"name": "u", "user": {"token": "t"}}],
        }
        self.lab.kube.patch(
            "Secret",
            f"{cluster.stack_id}-kubeconfig",
            {"stringData": {"value": yaml.safe_dump(kubeconfig)}},
        )

    def test_isolated_cluster_is_told_that_pods_keep_the_old_one(self):
        cluster = self.seed()
        old = self.current(cluster)
        with processes.closed_port() as port:
            self.point_at(cluster, f"http://{processes.LOOPBACK}:{port}")
            self.rotate(cluster)
        reason = cluster.row().status_reason
        self.assertIn("pods keep the old one", reason)
        self.assertIn("no public address, contact the operator", reason)
        self.assertEqual([old, self.current(cluster)], self.made_for(cluster))
        cluster.row().destroy()
        self.lab.cloud.faults.inject(403, path="/v3/users$")
        left = self.command("leftovers", "-f", "json", code=1).json
        self.assertLessEqual(
            {each.id for each in self.made_for(cluster)},
            {each["id"] for each in left if each["cluster"] == cluster.uuid},
        )

    def test_clusters_api_cannot_redirect_or_flood_the_conductor(self):
        cluster, other = self.seed(), self.serve(lambda: (200, {}))
        for answer in (
            lambda: (307, {}, {"Location": other.url}),
            lambda: (200, {"padding": "x" * 5_000_000}),
            lambda: (200, {"data": {"cloud.conf": "not base64"}}),
        ):
            self.point_at(cluster, self.serve(answer).url)
            self.rotate(cluster)
            self.assertEqual([], other.asked)
            self.assertIn("pods keep the old", cluster.row().status_reason)

    def test_look_alikes_are_never_deleted(self):
        cluster, identity = self.seed(), self.lab.cloud.identity
        described = self.current(cluster).description
        token, own = identity.issue(CREATOR, cluster.project), []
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
        for each in own:
            self.assertNotIn(each.id, cluster.row().status_reason)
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
        self.assert_refused(cluster, "being deleted, so contact the operator")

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
        self.assertIn("You become its owner", reason)
        self.rotate(cluster, HEIR)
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
        self.assertIn("As the cluster's owner", self.reason(cluster))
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

    def test_success_during_an_operation_is_no_error_and_keeps_its_reason(
        self,
    ):
        cluster, _ = self.draining()
        self.deliver(cluster).secret = "so that its login fails"
        before = cluster.row()
        self.rotate(cluster, HEIR)
        # Nor is it an error that the old ones cannot be listed.
        self.lab.cloud.faults.inject(403, method="GET", path="credentials")
        self.rotate(cluster, HEIR)
        row = cluster.row()
        self.assertEqual(
            (HEIR, before.status, before.status_reason),
            (row.user_id, row.status, row.status_reason),
        )
        self.assertLessEqual(row.updated_at, before.updated_at)

    def test_pods_left_behind_are_an_error_where_no_reason_can_say_so(self):
        cluster, _ = self.draining()
        self.lab.kube.delete("Secret", f"{cluster.stack_id}-kubeconfig")
        shown, _, _ = self.refusal(cluster).partition(".")
        self.assertIn("pods keep the old one", shown)

    def test_heir_can_try_again_after_a_copy_was_not_written(self):
        cluster = self.lab.create_cluster()
        self.deliver(cluster)
        self.revoke(cluster)
        self.lab.kube.faults.inject(403, method="PATCH", path="cloud-provider")
        self.assertIn("try again", self.refusal(cluster, user=HEIR))
        self.lab.kube.faults.clear()
        self.rotate(cluster, HEIR)
        self.assertIn(self.current(cluster).secret, self.delivered())

    def kill_at_every_write(self, user):
        """Yield each cluster whose rotation was killed at another write."""
        tap = self.useFixture(wiretap.Wiretap())

        def staged(**fields):
            cluster = self.seed(groups={}, **fields)
            old = self.deliver(cluster)
            if user != CREATOR:
                old.secret = "so that its login fails"
            return cluster

        sample = staged()
        with tap.listening():
            self.rotate(sample, user)
        calls = [call for call in tap.calls if "/leases" not in call.target]
        points = test_crashes.crash_points({"": calls})
        self.assertEqual(
            {wiretap.DATABASE, wiretap.KUBERNETES, "Keystone"},
            {point.call.service for point in points},
        )
        for number, point in enumerate(points):
            cluster = staged(stack_id=f"kube-9{number:04d}")

            def kill(*where, point=point):
                return test_crashes.Point("", *where) == point

            with (
                self.assertRaisesRegex(wiretap.Crash, ""),
                tap.listening(kill),
            ):
                self.rotate(cluster, user)
            self.lab.magnum.restart()
            self.lab.kube.delete("Lease", f"cluster-{cluster.uuid}")
            yield cluster

    def test_kill_at_every_write_leaves_a_working_credential(self):
        for cluster in self.kill_at_every_write(CREATOR):
            self.current(cluster)
            inside = self.delivered()
            made = self.made_for(cluster)
            self.assertTrue(any(each.secret in inside for each in made))
            self.assert_deletion_takes_all(cluster)

    def test_heir_can_try_again_after_a_kill_at_every_write(self):
        for cluster in self.kill_at_every_write(HEIR):
            self.rotate(cluster, HEIR)
            self.assertIn(self.current(cluster).secret, self.delivered())
            self.assertEqual(HEIR, cluster.row().user_id)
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

    @unittest.skipUnless(HAS_THE_CALL, "Magnum has the call from release 21")
    def test_deletion_names_the_operator_as_magnum_refuses_the_call(self):
        cluster = self.seed()
        self.revoke(cluster)
        cluster.delete()
        self.lab.run_for(minutes=5)
        self.assertIn("DELETE_IN_PROGRESS", self.refusal(cluster, user=HEIR))
        reason = cluster.row().status_reason
        self.assertIn("[credential-refused]", reason)
        self.assertIn("Next step (operator)", reason)
        self.assertNotIn("credential rotate", reason)

    def test_paused_cluster_is_not_told_to_rotate(self):
        cluster = self.seed()
        self.revoke(cluster)
        cluster.pause()
        rows = self.command("check", "--clusters", "-f", "json", code=1).json
        self.assertEqual({"operator"}, {row["actor"] for row in rows})
