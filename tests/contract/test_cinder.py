from lab.real_cloud import account
from tests.contract import base

VOLUMES = "volumes/detail"
SNAPSHOTS = "snapshots/detail"
HOST = "os-vol-host-attr:host"
SAID = {"description": "Created by a test", "metadata": {"a.b/cluster": "c"}}


class CinderTest(base.ContractTestCase):
    def find(self, path, **query):
        return self.cinder.list(path, all_tenants=1, limit=500, **query)

    def test_volume_is_shown_listed_hidden_from_neighbours_and_deleted(self):
        volume = self.new_volume(name=base.unique(), **SAID)
        others = self.new_volume(self.neighbour, name=volume["name"])
        path = f"volumes/{volume['id']}"
        (found,) = self.find(
            VOLUMES, project_id=self.project, name=volume["name"]
        )
        for each in (found, self.cinder.get(path)):
            self.assert_has(
                each,
                SAID | {"os-vol-tenant-attr:tenant_id": self.project},
                id=volume["id"],
                size=1,
                status="available",
                attachments=[],
                source_volid=None,
                snapshot_id=None,
                consistencygroup_id=None,
                migration_status=None,
            )
            self.assert_time(each["created_at"])
        # Cinder ignores a member's all_tenants, and does not refuse.
        cinder = self.neighbour.cinder
        self.assert_finds([others], cinder, VOLUMES, all_tenants=1)
        self.assert_refuses(404, volume["id"], cinder, "GET", path)
        self.assert_deletes(self.cinder, path)

    def test_snapshot_holds_its_volume(self):
        volume = self.new_volume()
        self.new_snapshot(self.new_volume())
        snapshot = self.new_snapshot(volume, name="kept", **SAID)
        path = f"snapshots/{snapshot['id']}"
        (found,) = self.find(SNAPSHOTS, volume_id=volume["id"])
        owner = {"os-extended-snapshot-attributes:project_id": self.project}
        for each in (found, self.cinder.get(path)):
            self.assert_has(
                each, SAID | owner, name="kept", size=1, volume_id=volume["id"]
            )
            self.assert_has(each, group_snapshot_id=None)
            self.assert_time(each["created_at"])
        self.assertIn(found, self.find(SNAPSHOTS, project_id=self.project))
        self.assertEqual([], self.find(SNAPSHOTS, project_id=base.NO_ID))
        held = f"volumes/{volume['id']}"
        self.assert_refuses(400, "snapshots", self.cinder, "DELETE", held)
        self.assert_deletes(self.cinder, path)
        self.assert_deletes(self.cinder, held)

    def test_copies_are_found_by_their_source_and_do_not_hold_it(self):
        volume = self.new_volume()
        snapshot = self.new_snapshot(volume)
        for key, path, source in (
            ("snapshot_id", "snapshots", snapshot["id"]),
            ("source_volid", "volumes", volume["id"]),
        ):
            copy = self.new_volume(**{key: source})
            (found,) = self.find(VOLUMES, **{key: source})
            self.assert_has(found, {key: source}, id=copy["id"])
            self.assert_deletes(self.cinder, f"{path}/{source}")

    def test_volume_that_is_being_created_is_deleted_only_after_a_reset(self):
        with self.cloud.troubles.stuck_volumes(self.project):
            path = f"volumes/{self.new_volume(status='creating')['id']}"
            # Until it has a host, Cinder would simply forget it.
            account.wait(lambda: self.cinder.get(path)[HOST], "a host")
            self.assert_refuses(400, "status", self.cinder, "DELETE", path)
            reset = {"os-reset_status": {"status": "error"}}
            self.cinder.request("POST", f"{path}/action", reset)
            self.assert_has(self.cinder.get(path), status="error")
            self.cinder.request("DELETE", path)

    def test_group_holds_a_volume_and_shows_only_with_a_microversion(self):
        volume = self.new_volume()
        path = f"volumes/{volume['id']}"
        group_id = self.cloud.put_in_group(self.member, volume)
        self.assert_has(self.cinder.get(path), group_id=group_id)
        self.assertNotIn("group_id", base.at(self.cinder, None).get(path))
        self.assert_refuses(400, "group", self.cinder, "DELETE", path)
