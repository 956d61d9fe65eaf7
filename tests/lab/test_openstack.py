"""The parts of ``tools/run cloud`` that need no running service."""

import fcntl

import fixtures
import testtools

from lab import programs
from lab.real_cloud import install
from lab.real_cloud import kept
from lab.real_cloud.inventory import Inventory
from lab.real_cloud.inventory import Item


def ports(*all_fields):
    return Inventory(Item("ports", one["id"], one) for one in all_fields)


class InventoryTest(testtools.TestCase):
    def test_names_what_came_went_and_changed(self):
        before = ports({"id": "1", "name": "old"}, {"id": "2", "tags": []})
        after = ports(
            {"id": "2", "tags": ["a"]}, {"id": "3", "tenant_id": "p"}
        )
        self.assertEqual(
            [
                "new: ports 3 of project p",
                "gone: ports old 1",
                "changed: ports 2: tags [] -> ['a']",
            ],
            before.differences(after),
        )

    def test_order_and_clocks_are_no_change(self):
        rules = [{"a": 1, "b": [2, 3]}, {"c": 4}]
        shuffled = [{"c": 4}, {"b": [3, 2], "a": 1}]
        before = ports({"id": "1", "rules": rules, "updated_at": "then"})
        after = ports({"id": "1", "rules": shuffled, "updated_at": "now"})
        self.assertEqual([], before.differences(after))


class CacheTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        folder = self.useFixture(fixtures.TempDir()).path
        self.useFixture(fixtures.EnvironmentVariable("XDG_CACHE_HOME", folder))
        programs.cache_folder().mkdir()
        self.record = programs.cache_folder() / "kept-cloud.json"

    def attach(self):
        with kept.attached() as cloud:
            return cloud

    def test_an_interrupted_fill_is_done_again_from_nothing(self):
        def interrupted(prefix):
            (prefix / "half").mkdir(parents=True)
            raise OSError("No space left on device")

        self.assertRaises(OSError, programs.cached, "dump", interrupted)
        made = programs.cached("dump", lambda prefix: prefix.mkdir())
        self.assertEqual(made, programs.cached("dump", interrupted))
        self.assertFalse((made / "half").exists())

    def test_says_that_uv_is_missing(self):
        self.patch(programs, "find", lambda name: None)
        self.useFixture(fixtures.EnvironmentVariable("PATH", ""))
        error = self.assertRaises(programs.InstallError, install.everything)
        self.assertIn("`uv` is not on PATH", str(error))

    def test_attaches_only_while_the_keeper_lives(self):
        self.record.write_text(
            '{"folder": "/", "keystone_url": "unused", "mysql_port": 1}'
        )
        with open(self.record) as keeper:
            fcntl.flock(keeper, fcntl.LOCK_EX)
            self.assertEqual(1, self.attach().site.mysql_port)
            self.assertRaises(kept.Unavailable, kept.keep, None)
        error = self.assertRaises(kept.Unavailable, self.attach)
        self.assertIn("--keep", str(error))
