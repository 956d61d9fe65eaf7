"""Loading the entry point, and what must not happen when that goes wrong."""

import logging
import pathlib
import sys

import fixtures
from magnum.common import exception
from magnum.drivers.common import driver
from magnum_cluster_api import driver as upstream_driver
from oslo_config import cfg

from tests.functional import base

NAME = "magnum_cluster_api_fix"


class LoadingTest(base.DeletionTestCase):
    def errors(self):
        return self.lab.magnum.logs.messages(logging.ERROR, NAME)

    def look_up(self):
        return driver.Driver.get_driver("vm", "ubuntu", "kubernetes")

    def test_installs_once_without_io_and_provides_nothing(self):
        self.lab.magnum.logs.clear()
        for _ in range(2):
            driver.Driver.definitions = None
            found = driver.Driver.get_drivers()
        self.assertNotIn(NAME, [p["entry_point_name"] for p in found.values()])
        said = self.lab.magnum.logs.messages(name=NAME)
        (line,) = (line for line in said if "is active" in line)
        self.assertRegex(line, r"\d is active on Magnum \d.* with .* \d")
        self.assertEqual([], self.lab.kube.faults.requests)
        self.assertEqual([], self.lab.cloud.faults.requests)

    def test_reaches_third_party_subclasses(self):
        class Theirs(upstream_driver.UbuntuDriver):
            def delete_nodegroup(self, context, cluster, nodegroup):
                super().delete_nodegroup(context, cluster, nodegroup)

        cluster = self.seed()
        self.look_up()
        Theirs().delete_nodegroup(
            context=self.lab.magnum.context(),
            cluster=cluster.row(),
            nodegroup=cluster.group(base.GROUP),
        )
        self.assertIn("Waiting", self.reason(cluster))

    def test_disabled(self):
        self.lab.magnum.restart(plugin=False)
        pristine = dict(vars(upstream_driver.BaseDriver))
        driver.Driver.get_driver("vm", "ubuntu", "kubernetes", NAME)
        self.assertEqual(pristine, dict(vars(upstream_driver.BaseDriver)))

    def test_template_that_names_it(self):
        cluster = self.seed(pin_driver=NAME)
        for request in (cluster.delete, lambda: cluster.resize(base.GROUP, 2)):
            cluster.set_row(status="CREATE_COMPLETE")
            self.assertRaises(exception.ClusterDriverNotSupported, request)

    def test_unknown_shape_changes_nothing(self):
        def resize_cluster(self, context, cluster, size):
            raise NotImplementedError

        upstream_driver.BaseDriver.resize_cluster = resize_cluster
        before = dict(vars(upstream_driver.BaseDriver))
        self.assertIsInstance(self.look_up(), upstream_driver.UbuntuDriver)
        self.assertEqual(before, dict(vars(upstream_driver.BaseDriver)))
        (line,) = self.errors()
        self.assertIn("resize_cluster does not take the cluster's lock", line)

    def test_upstream_absent(self):
        from magnum_cluster_api_fix import plugin

        self.addCleanup(
            sys.modules.update, {upstream_driver.__name__: upstream_driver}
        )
        sys.modules[upstream_driver.__name__] = None
        self.assertEqual([], plugin.Plugin().provides)
        (line,) = self.errors()
        self.assertIn("is not active", line)

    def test_untested_release_gets_one_warning_and_works(self):
        self.useFixture(
            fixtures.MonkeyPatch(f"{NAME}.upstream.TESTED_RELEASES", ())
        )
        cluster = self.seed()
        cluster.delete_group(base.GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)
        (line,) = self.lab.magnum.logs.messages(logging.WARNING, NAME)
        self.assertIn("not a tested pair", line)

    def test_bad_option_is_named_once_and_breaks_nothing(self):
        self.lab.magnum.configure(stall_after="soon")
        self.look_up()
        self.assertEqual(1, len(self.errors()))
        # As the conductor's launcher does on start.
        cfg.CONF.log_opt_values(logging.getLogger(__name__), logging.DEBUG)
        cluster = self.seed()
        cluster.delete_group(base.GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)
        (line,) = self.errors()
        self.assertIn("[cluster_api_fix] stall_after cannot be 'soon'", line)


SITE_RULES = """
from magnum_cluster_api_fix import rules

BACKUP = rules.Cause("site-backup", 1, rules.Actor.OPERATOR, "Ask storage.")

def backup(deletion):
    yield rules.Blocker(BACKUP, f"{deletion.group.name} is being backed up.")

def broken(deletion):
    raise RuntimeError("broken rule")
"""


class SiteRulesTest(base.DeletionTestCase):
    def test_are_loaded_like_ours_and_a_broken_one_is_skipped(self):
        site = pathlib.Path(self.useFixture(fixtures.TempDir()).path)
        (site / "site_rules.py").write_text(SITE_RULES)
        info = site / "site_rules-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Name: site-rules\nVersion: 1\n")
        (info / "entry_points.txt").write_text(
            f"[{NAME}.rules]\nbackup = site_rules:backup\n"
            "broken = site_rules:broken\n"
        )
        self.useFixture(fixtures.PythonPathEntry(str(site)))
        self.useFixture(
            fixtures.MonkeyPatch(
                "stevedore.extension.ExtensionManager.ENTRY_POINT_CACHE", {}
            )
        )
        cluster, lift = self.draining()
        self.assertIn(
            "[site-backup] blue is being backed up. Also: [rule-failed]",
            self.reason(cluster),
        )
        self.assertIn(f"Also: [{self.budget}]", self.reason(cluster))
        self.assertEqual(
            [
                f"Rule site_rules:broken failed for cluster {cluster.uuid}, "
                "and is skipped."
            ],
            self.warnings(),
        )
        lift()
        self.lab.run()
        self.assert_group_deleted(cluster)
