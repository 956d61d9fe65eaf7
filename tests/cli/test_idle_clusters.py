"""``check --clusters``: trouble that nobody has asked about yet."""

import csv
import re

from prometheus_client import parser as prometheus
import yaml

from lab import seed
from lab.fake_cloud import state
from tests.functional import test_rotation
from tests.harm import base

ROTATOR = "tenant" if test_rotation.HAS_THE_CALL else "operator"


class IdleClustersTest(base.HarmTestCase):
    def rows(self, code=1):
        return self.command(
            "check", "--clusters", "-f", "json", code=code
        ).json

    def causes(self):
        return [
            (r["cluster_name"], r["cause"], r["actor"]) for r in self.rows()
        ]

    def remove(self, table, **where):
        (found,) = state.where(table, **where)
        del table[found.id]

    def test_each_trouble_is_named_with_its_actor_and_next_step(self):
        kube, cloud = self.lab.kube, self.lab.cloud
        names = "ca class dead image no-secret paused removed well"
        made = {
            name: self.seed(name=name, groups={}) for name in names.split()
        }
        self.seed(name="flavor", flavors={"default-master": "m1.large"})
        self.seed(name="project", project="closed", groups={})
        self.assertEqual([], self.rows(code=0))

        def change(name, **topology):
            patch = {"spec": {"topology": topology}}
            kube.patch("Cluster", made[name].stack_id, patch)

        kube.delete("Secret", f"{made['ca'].stack_id}-ca")
        kube.create("ClusterClass", {"metadata": {"name": "old"}, "spec": {}})
        change("class", **self.lab.controllers.layout.cluster_class("old"))
        kube.delete("ClusterClass", "old")
        self.remove(cloud.credentials, name=made["dead"].uuid)
        self.remove(cloud.flavors, name="m1.large")
        (image,) = state.where(cloud.images, name=state.NEXT_IMAGE)
        change("image", variables=[{"name": "imageUUID", "value": image.id}])
        del cloud.images[image.id]
        kube.delete("Secret", f"{made['no-secret'].stack_id}-cloud-config")
        made["paused"].pause()
        cloud.identity.delete_project("closed")
        kube.force_remove("Cluster", made["removed"].stack_id)

        self.assertEqual(
            [
                ("ca", "bootstrap-failed", "operator"),
                ("class", "cluster-class-missing", "operator"),
                ("dead", "credential-refused", ROTATOR),
                ("flavor", "create-refused", "operator"),
                ("image", "create-refused", "tenant"),
                ("no-secret", "secret-missing", ROTATOR),
                ("paused", "paused", "operator"),
                ("project", "credential-refused", "operator"),
                ("removed", "cluster-missing", "operator"),
            ],
            self.causes(),
        )
        rows = {row["cluster_name"]: row for row in self.rows()}
        self.assertIn("m1.large", rows["flavor"]["summary"])
        self.assertIn(image.id, rows["image"]["summary"])
        self.assertIn("--teardown", rows["project"]["next_step"])
        self.assertIn(made["dead"].uuid, rows["dead"]["next_step"])

    def test_advice_for_a_pause_works_and_every_format_shows_it(self):
        cluster = self.seed()
        cluster.pause()
        (row,) = self.rows()
        shown = {
            style: self.command("check", "--clusters", "-f", style, code=1).out
            for style in ("table", "value", "yaml", "csv")
        }
        self.assertEqual([row], yaml.safe_load(shown["yaml"]))
        self.assertEqual([row], [*csv.DictReader(shown["csv"].splitlines())])
        for out in shown.values():
            self.assertIn(cluster.uuid, out)
        words = re.search("`(.*)`", row["next_step"])[1].split()
        self.command(*words[1:], "--apply", code=0)
        self.assertEqual([], self.rows(code=0))
        paused = {"annotations": {"cluster.x-k8s.io/paused": ""}}
        self.lab.kube.patch("Cluster", cluster.stack_id, {"metadata": paused})
        self.repair(cluster, "--apply", code=0)
        self.assertEqual([row], self.rows())
        self.command(*words[1:], "--apply", code=0)
        self.assertEqual([], self.rows(code=0))

    def test_advice_for_an_image_works(self):
        cluster = self.lab.create_cluster()
        self.remove(self.lab.cloud.images, name=state.IMAGE)
        (row,) = self.rows()
        self.assertIn(f"cluster upgrade {cluster.uuid} ", row["next_step"])
        cluster.upgrade()
        self.lab.run()
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)
        self.assertEqual([], self.rows(code=0))

    def test_operations_are_left_to_list(self):
        cluster, _ = self.draining()
        cluster.pause()
        self.seed().set_row(status="CREATE_FAILED")
        self.lab.kube.delete("ClusterClass", seed.CLUSTER_CLASS)
        self.assertEqual([], self.rows(code=0))

    def test_what_is_unread_is_neither_missing_nor_well(self):
        self.seed(name="one")
        kube, cloud = self.lab.kube.faults, self.lab.cloud.faults
        for faults, status, path, cause in (
            (kube, 500, "/clusters", "service-down"),
            (kube, 403, "/clusterclasses", "forbidden"),
            (kube, 403, "/secrets", "forbidden"),
            (cloud, 503, "/flavors", "service-down"),
            (cloud, 503, "/v2/images", "service-down"),
            (cloud, 503, "/auth/tokens", "service-down"),
        ):
            faults.inject(status, path=path)
            self.assertEqual(
                {("one", cause, "operator")}, {*self.causes()}, path
            )
            faults.clear()
        # Such a user would not see a private flavor or image.
        self.lab.cloud.identity.service_roles = ["member"]
        self.remove(self.lab.cloud.flavors, name=state.FLAVOR)
        self.remove(self.lab.cloud.images, name=state.IMAGE)
        self.assertEqual([("one", "forbidden", "operator")] * 2, self.causes())

    def test_each_further_cluster_costs_one_login(self):
        logs = self.lab.kube.faults, self.lab.cloud.faults

        def requests():
            for log in logs:
                log.clear_log()
            self.rows(code=0)
            found = [each.path for log in logs for each in log.requests]
            logins = sum(path.endswith("/auth/tokens") for path in found)
            return logins, len(found) - logins

        self.seed(groups={})
        logins, reads = requests()
        for number in range(4):
            self.seed(groups={}, project=f"project-{number}")
        self.assertEqual((logins + 4, reads), requests())
        self.assertLess(reads, 20)

    def test_watch_exports_them(self):
        cluster = self.seed(name="one")
        cluster.pause()
        text = self.watch_one_round("--read-only")
        labels = {
            "cause": "paused",
            "actor": "operator",
            "cluster_name": "one",
        }
        labels |= {"cluster": cluster.uuid, "project": cluster.project}
        self.assertEqual(
            [(labels, 1)],
            [
                (sample.labels, sample.value)
                for family in prometheus.text_string_to_metric_families(text)
                for sample in family.samples
                if sample.name == "magnum_cluster_api_fix_idle_cluster_trouble"
            ],
        )
