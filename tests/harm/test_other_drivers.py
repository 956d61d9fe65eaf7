"""Clusters of other drivers are never listed, judged or written."""

import shlex
import uuid

import fixtures

from lab import cluster as lab_cluster
from lab.magnum import pristine
from lab.magnum import rows
from lab.scenarios import incidents
from magnum_cluster_api_fix import upstream
from tests.cli.base import NOW
from tests.functional.base import GROUP
from tests.functional.base import MASTER
from tests.functional.base import WORKER
from tests.harm import base

HEAT = "k8s_fedora_coreos_v1"
HELM = "k8s_capi_helm_v1"
HELM_RELEASE = "shop-4fq7xkz2m3pa"

DRIVERS = """
from magnum.drivers.common import driver

Idle = type(
    "Idle",
    (driver.Driver,),
    dict.fromkeys(driver.Driver.__abstractmethods__, lambda *args: None),
)

class Heat(Idle):
    provides = [dict(server_type="vm", os="fedora-coreos", coe="kubernetes")]

class Helm(Idle):
    provides = [dict(server_type="vm", os="ubuntu", coe="kubernetes")]
"""


class OtherDriversTest(base.HarmTestCase):
    def setUp(self):
        super().setUp()
        # Magnum 18 has a Heat driver of its own.
        if pristine.MAGNUM_VERSION >= (23, 0):
            self.install_driver(HEAT, "Heat")

    def install_driver(self, name, class_name):
        """It loads before upstream, which so wins a template of both."""
        points = f"[magnum.drivers]\n{name} = {name}:{class_name}\n"
        self.install(name, DRIVERS, points)

    def foreign(self, distro, driver, stack_id, status="UPDATE_FAILED"):
        """Return a cluster that has a running server in a failed group."""
        context = self.lab.magnum.context(admin=True)
        template = rows.create_template(context, driver)
        template.cluster_distro = distro
        template.save()
        row = rows.new_cluster(context, template, "theirs", None)
        row.stack_id, row.status = stack_id, status
        row.create()
        cluster = lab_cluster.Cluster(self.lab, row)
        cluster.add_group_row(MASTER, role="master", is_default=True)
        cluster.add_group_row(WORKER, is_default=True)
        cluster.add_group_row(GROUP, status="DELETE_FAILED")
        self.lab.cloud.add_server(
            f"theirs-{GROUP}-w5b2tq7hxk4c-node-0", stack_id=stack_id
        )
        return cluster

    def heat(self, status="UPDATE_FAILED"):
        return self.foreign("fedora-coreos", None, str(uuid.uuid4()), status)

    def every_kind(self):
        self.install_driver(HELM, "Helm")
        stranded = self.heat()
        stranded.set_group(GROUP, status="DELETE_IN_PROGRESS")
        return [
            self.heat(),
            self.heat("DELETE_FAILED"),
            self.heat("DELETE_IN_PROGRESS"),
            stranded,
            self.foreign("ubuntu", HELM, HELM_RELEASE),
            # Magnum resolves this one to upstream; its stack_id says no.
            self.foreign("ubuntu", None, f"x{HELM_RELEASE}"),
            # No driver loads for these, whatever their stack_id.
            self.foreign("ubuntu", "uninstalled", "kube-aaaaa"),
            self.foreign("unclaimed", None, "kube-bbbbb"),
        ]

    def records(self, *clusters):
        return [
            (record.uuid, record.status, record.status_reason)
            for cluster in clusters
            for record in (cluster.row(), *cluster.groups().values())
            if record
        ]

    def test_watch_writes_and_counts_only_our_own(self):
        theirs = self.every_kind()
        ours = self.seed()
        ours.add_group_row("empty", status="DELETE_FAILED")
        before = self.records(*theirs)
        metrics = self.watch_one_round("--repair", "--older-than", "0")
        self.assertEqual(before, self.records(*theirs))
        self.assertIsNone(ours.group("empty"))
        self.assertNotRegex(
            metrics, r"(?m)_(deletions\{.*|errors_total) [1-9]"
        )

    def test_list_shows_only_our_own(self):
        ours = incidents.paused_bastion(self.lab).cluster
        self.every_kind()
        listed = self.command("list", "-f", "json", code=1).json
        self.assertEqual([ours.uuid], [row["cluster"] for row in listed])

    def test_repair_and_abandon_refuse_and_write_nothing(self):
        for cluster in self.every_kind():
            before = self.records(cluster)
            for flags in (NOW, ("--abandon", "--apply")):
                self.command("repair", cluster.uuid, *flags, code=2)
                self.assertEqual(before, self.records(cluster))

    def test_naming_one_names_its_driver(self):
        self.install_driver(HELM, "Helm")
        heat = self.heat("DELETE_FAILED")
        helm = self.foreign("ubuntu", HELM, HELM_RELEASE, "CREATE_COMPLETE")
        for driver, *arguments in (
            (HELM, "explain", helm.uuid),
            (HELM, "repair", helm.stack_id, GROUP),
            (HEAT, "explain", heat.stack_id, GROUP),
            (HEAT, "repair", heat.uuid),
        ):
            result = self.command(*arguments, code=2)
            self.assertIn(driver, result.err)
            self.assertEqual("", result.out)

    def test_explain_prints_the_object_command_that_works(self):
        self.install_driver(HELM, "Helm")
        helm = self.foreign("ubuntu", HELM, HELM_RELEASE, "DELETE_IN_PROGRESS")
        helm.set_row(project_id="4F-a1")
        kube, namespace = self.lab.kube, "site-4fa1"
        self.lab.magnum.configure(
            "capi_helm",
            namespace_prefix="site",
            kubeconfig_file=kube.admin_kubeconfig,
        )
        kube.ensure_namespace(namespace)
        body = {"metadata": {"name": HELM_RELEASE}, "spec": {"paused": True}}
        kube.create("Cluster", body, namespace)
        refused = self.command("explain", helm.uuid, code=2)
        self.assert_one_line(refused, HELM)
        _, *words = shlex.split(refused.err.partition("run: ")[2])
        shown = self.bare(*words, code=1, KUBECONFIG="/nonexistent").out
        self.assertIn("[paused]", shown)
        self.assertIn(f"Cluster {HELM_RELEASE}", shown)

        # Its driver is gone, and its objects are where upstream has them.
        orphan = self.foreign("ubuntu", "uninstalled", "kube-aaaaa")
        kube.create("Cluster", body | {"metadata": {"name": "kube-aaaaa"}})
        refused = self.command("explain", orphan.uuid, code=2)
        _, *words = shlex.split(refused.err.partition("run: ")[2])
        self.assertIn("Cluster kube-aaaaa", self.bare(*words, code=1).out)

        heat = self.command("explain", self.heat().uuid, code=2)
        self.assertNotIn("--object", heat.err)

    def test_leftovers_counts_them_as_living(self):
        for cluster in self.every_kind():
            cluster.add_balancer()
        self.lab.cloud.add_server("kube-aaaaa-default-worker-x7k2p-4fq7x")
        found = self.command("leftovers", "-f", "json", code=0).json
        self.assertEqual([], found)

    def test_check_warns_of_a_template_that_two_drivers_claim(self):
        self.assertEqual("ok", self.checked("drivers"))
        self.install_driver(HELM, "Helm")
        self.assertEqual("warning", self.checked("drivers"))

    def test_without_upstream_the_command_says_so(self):
        self.install_driver(HELM, "Helm")
        helm = self.foreign("ubuntu", HELM, HELM_RELEASE, "DELETE_FAILED")
        self.useFixture(
            fixtures.MockPatchObject(upstream, "is_installed", lambda: False)
        )
        absent = {"KUBECONFIG": "/nonexistent"}
        for words in (
            *(["list"], ["preview"], ["leftovers"], ["repair", "--all"]),
            ["check", "--clusters"],
        ):
            result = self.command(*words, code=2, **absent)
            self.assert_one_line(result, "is not installed", "--object")
        (row,) = self.command("check", "-f", "json", code=1, **absent).json
        self.assertIn("is not installed", row["detail"])
        result = self.command("explain", helm.uuid, code=2, **absent)
        self.assert_one_line(result, f"belongs to driver {HELM}. ", "--object")
