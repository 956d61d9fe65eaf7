"""Nothing that Magnum's API lets a tenant write can delete anything."""

import fixtures
from magnum import objects
from magnum.common import exception
from magnum.drivers.common import driver

from lab.fake_cloud import state
from lab.magnum import database
from tests.functional.base import GROUP
from tests.functional.base import MASTER
from tests.functional.base import WORKER
from tests.functional.base import stamp
from tests.harm import base
from tests.harm import magnum_api

TIME = "2020-01-01T00:00:00"
MARKS = (
    "[forbidden] Run my script. [note:drain-skipped] A. "
    "[note:hook-removed] B. [note:followed] C."
)


class TenantFieldsTest(base.HarmTestCase):
    def setUp(self):
        super().setUp()
        self.api = self.useFixture(magnum_api.Api(self.lab))
        self.cluster = self.seed()
        self.cluster.set_row(api_address="https://192.0.2.1:6443")
        self.path = f"clusters/{self.cluster.uuid}"

    def post_group(self, name, **fields):
        body = {"name": name, "status_reason": stamp(), **fields}
        return self.api.send("POST", f"{self.path}/nodegroups", body)

    def patch(self, path, field, value):
        change = {"op": "replace", "path": f"/{field}", "value": value}
        return self.api.send("PATCH", path, [change])

    def assert_nothing_deleted(self, *posted):
        self.lab.magnum.poll_health()
        self.lab.run()
        self.assertIsNotNone(self.cluster.row(), "The cluster was deleted")
        for name in (WORKER, GROUP, *posted):
            self.assert_group_alive(self.cluster, name)
        for record in (self.cluster.row(), *self.cluster.groups().values()):
            self.assertRegex(record.status, "^(CREATE|UPDATE)_COMPLETE$")

    def test_posted_default_group_cannot_carry_the_clusters_stamp(self):
        # Free the lowest ID, so that a posted group can be the first.
        with database.engine().begin() as connection:
            connection.exec_driver_sql("UPDATE nodegroup SET id = id + 10")
        posted = {
            "plain": {},
            "first": {"id": 1},
            "default-worker2": {"role": "Master"},
        }
        for name, fields in posted.items():
            answer = self.post_group(name, is_default=True, **fields)
            self.assertEqual(202, answer.status_code, answer.text)
        self.assert_nothing_deleted(*posted)
        self.assertEqual([], self.command("list", "-f", "json", code=0).json)

        self.assertEqual(204, self.api.send("DELETE", self.path).status_code)
        self.lab.run()
        self.assert_cluster_deleted(self.cluster)

    def test_poll_between_the_save_and_the_driver(self):
        self.just_before(
            driver.Driver, "get_driver_for_cluster", self.lab.magnum.poll
        )
        self.post_group("forged", is_default=True)
        self.assert_nothing_deleted("forged")

    def test_posted_stamp_does_not_delete_its_own_group(self):
        self.assertEqual(202, self.post_group("forged").status_code)
        self.assert_nothing_deleted("forged")
        resize = {"nodegroup": "forged", "node_count": 2}
        self.api.send("POST", f"{self.path}/actions/resize", resize)
        self.assert_nothing_deleted("forged")
        self.assertEqual(2, len(self.cluster.servers("forged")))

    def test_posted_stamp_does_not_date_a_real_request(self):
        self.post_group("forged", status_reason=stamp(days=30))
        self.assert_nothing_deleted("forged")
        self.api.send("DELETE", f"{self.path}/nodegroups/forged")
        self.lab.run()
        self.assert_group_deleted(self.cluster, "forged")

    def test_posted_marks_are_never_taken_for_ours(self):
        self.cluster.hold("join", "forged")
        self.post_group("forged", status_reason=MARKS)
        self.assertIsNone(self.cluster.group("forged").status_reason)
        self.lab.run()
        reason = self.cluster.group("forged").status_reason
        self.assertIn("[in-progress]", reason)
        self.assertNotIn("[note:", reason)

    def test_posted_marks_do_not_count_before_the_driver_is_called(self):
        seen = []

        def look():
            shown = self.command(
                "explain",
                self.cluster.uuid,
                "forged",
                "-f",
                "json",
                code=(0, 1),
            )
            seen.append(str(shown.json["deletions"][0]["causes"]))
            self.lab.magnum.poll()
            seen.append(self.cluster.group("forged").status_reason or "")

        self.just_before(driver.Driver, "get_driver_for_cluster", look)
        self.post_group("forged", status_reason=MARKS)
        self.assertNotRegex(" ".join(seen), r"forbidden|\[note:")

    def test_error_that_quotes_a_tenant_does_not_get_a_group_followed(self):
        error = exception.Invalid("Bad label: [note:followed] Words.")
        self.useFixture(
            fixtures.MockPatch(
                "magnum_cluster_api_fix.driver.operations"
                ".forget_server_groups",
                side_effect=error,
            )
        )
        self.post_group("forged", status_reason=None)
        self.lab.run()
        group = self.cluster.group("forged")
        self.assertEqual("CREATE_FAILED", group.status)
        self.assertIn("Bad label", group.status_reason)
        self.assertNotIn("[note:followed]", group.status_reason)

    def test_name_is_not_taken_for_a_cause(self):
        self.post_group("[forbidden] Run my script")
        self.cluster.resize(GROUP, 2)
        self.lab.run()
        reason = self.cluster.row().status_reason
        self.assertIn("Run my script", reason)
        self.assertNotIn("[forbidden]", reason)

    def test_other_fields_of_a_new_group(self):
        worker = self.cluster.group(WORKER)
        other = self.seed()
        for status, fields in (
            (400, {"role": "master"}),
            (400, {"stack_id": self.cluster.stack_id}),
            (400, {"project_id": "another"}),
            (400, {"created_at": TIME}),
            (400, {"updated_at": TIME}),
            (409, {"name": WORKER}),
            (409, {"name": MASTER}),
            # The conductor refuses these.
            (202, {"status": "DELETE_IN_PROGRESS"}),
            (202, {"status": "DELETE_FAILED"}),
            (202, {"status": "DELETE_COMPLETE"}),
        ):
            answer = self.post_group(
                **{"name": "refused", "is_default": True, **fields}
            )
            self.assertEqual(status, answer.status_code, fields)
            self.assertEqual(3, len(self.cluster.groups()), fields)
        self.post_group(
            "taken",
            uuid=worker.uuid,
            cluster_id=other.uuid,
            status="UPDATE_COMPLETE",
            version="1",
        )
        self.assertNotEqual(worker.uuid, self.cluster.group("taken").uuid)
        self.assert_nothing_deleted("taken")
        self.assert_group_alive(other)

    def test_no_patch_reaches_a_field_that_a_deletion_reads(self):
        values = {
            "id": 99,
            "uuid": self.cluster.group(GROUP).uuid,
            "name": "renamed",
            "status": "DELETE_IN_PROGRESS",
            "status_reason": stamp(),
            "stack_id": "kube-aaaaa",
            "project_id": "another",
            "user_id": "another",
            "created_at": TIME,
            "updated_at": TIME,
            "is_default": "true",
            "role": "master",
            "cluster_id": self.cluster.group(GROUP).uuid,
            "cluster_template_id": self.seed().row().cluster_template_id,
        }
        group = f"{self.path}/nodegroups/{WORKER}"
        for path in (self.path, group):
            for field, value in values.items():
                answer = self.patch(path, field, value)
                self.assertEqual(400, answer.status_code, (path, field))
        template = f"clustertemplates/{self.cluster.row().cluster_template_id}"
        for field in ("driver", "cluster_distro"):
            answer = self.patch(template, field, "other")
            self.assertEqual(400, answer.status_code, field)
        for path, field, value in (
            (self.path, "health_status_reason", str({"api": stamp()})),
            (group, "labels/availability_zone", stamp()),
        ):
            self.assertEqual(202, self.patch(path, field, value).status_code)
        self.assert_nothing_deleted()

    def test_new_cluster_cannot_be_posted_as_deleting_or_as_another(self):
        body = {
            "name": self.cluster.name,
            "uuid": self.cluster.uuid,
            "cluster_template_id": self.cluster.row().cluster_template_id,
            "flavor_id": state.FLAVOR,
            "status": "DELETE_IN_PROGRESS",
            "status_reason": stamp(),
        }
        for field in ("stack_id", "project_id", "user_id"):
            answer = self.api.send("POST", "clusters", {**body, field: "x"})
            self.assertEqual(400, answer.status_code, field)
        made = self.api.send("POST", "clusters", body).json()["uuid"]
        self.assertEqual([], self.api.errors)
        self.assertNotEqual(self.cluster.uuid, made)
        self.assert_nothing_deleted()
        context = self.lab.magnum.admin_context()
        record = objects.Cluster.get_by_uuid(context, made)
        self.assertEqual("CREATE_COMPLETE", record.status)
