"""The unit, the Deployment and the alert rules of ``watch``."""

import configparser
import re
import shlex

import testtools

from magnum_cluster_api_fix.command import main
from magnum_cluster_api_fix.command.common import base as cli_base
from magnum_cluster_api_fix.command.watch import metrics
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import verdict
from magnum_cluster_api_fix.model import work
from tests import base
from tests.deploy import overlays


def parse(command):
    """Return the arguments of ``watch``, as the program reads them."""
    app = main.Program()
    program, *arguments = command
    _, rest = app.parser.parse_known_args(arguments)
    factory, name, rest = app.command_manager.find_command(rest)
    arguments = factory(app, None).get_parser(name).parse_args(rest)
    return (program, name), arguments


class TestUnit(testtools.TestCase):
    def test_it_watches_on_loopback_and_repairs_nothing(self):
        unit = configparser.ConfigParser(interpolation=None)
        unit.read(overlays.ROOT / "watch/magnum-cluster-api-fix-watch.service")
        service = unit["Service"]
        _, *command = shlex.split(service["ExecStart"])
        names, arguments = parse(command)
        self.assertEqual((main.Program.NAME, "watch"), names)
        self.assertEqual("127.0.0.1", arguments.metrics_host)
        self.assertFalse(arguments.repair)
        self.assertEqual(
            cli_base.BAD_USAGE, service.getint("RestartPreventExitStatus")
        )


class TestDeployment(base.LabTestCase):
    def test_the_api_server_accepts_it_and_its_port_is_the_metrics(self):
        deployment, _ = overlays.documents("watch/deployment.yaml")
        namespace = deployment["metadata"]["namespace"]
        self.lab.kube.ensure_namespace(namespace)
        stored = self.lab.kube.request(
            "POST",
            f"/apis/apps/v1/namespaces/{namespace}/deployments",
            deployment,
            dryRun="All",
            fieldValidation="Strict",
        )
        (container,) = stored["spec"]["template"]["spec"]["containers"]
        names, arguments = parse(container["command"])
        self.assertEqual((main.Program.NAME, "watch"), names)
        self.assertEqual(
            [arguments.metrics_port],
            [port["containerPort"] for port in container["ports"]],
        )

    def test_its_audit_file_outlasts_the_pod(self):
        deployment, claim = overlays.documents("watch/deployment.yaml")
        pod = deployment["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        variables = {v["name"]: v.get("value") for v in container["env"]}
        mounts = {m["mountPath"]: m["name"] for m in container["volumeMounts"]}
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        self.assertEqual(
            {"claimName": claim["metadata"]["name"]},
            volumes[mounts[variables["XDG_STATE_HOME"]]][
                "persistentVolumeClaim"
            ],
        )


class TestAlerts(testtools.TestCase):
    def setUp(self):
        super().setUp()
        (document,) = overlays.documents("watch/alerts.yaml")
        (group,) = document["groups"]
        self.rules = group["rules"]
        self.queries = " ".join(rule["expr"] for rule in self.rules)

    def assert_among(self, known, named):
        self.assertNotEqual([], named)
        self.assertEqual(set(), set(named) - set(known))

    def test_each_metric_is_exported(self):
        exported = [
            family.name + ("_total" if family.type == "counter" else "")
            for family in metrics.Metrics().collect()
        ]
        self.assert_among(exported, re.findall(r"magnum_\w+", self.queries))

    def test_each_label_value_exists(self):
        known = [
            each.value
            for each in (*verdict.Actor, *work.Operation, *cloud.Evidence)
        ]
        self.assert_among(known, re.findall(r'="(.*?)"', self.queries))

    def test_only_the_operators_causes_page_and_name_the_cluster(self):
        rules = [r for r in self.rules if "stuck_operation" in r["expr"]]
        self.assertNotEqual([], rules)
        for rule in rules:
            self.assertEqual(
                'actor="operator"' in rule["expr"],
                rule["labels"]["severity"] != "info",
            )
            self.assertIn("cluster_name", rule["annotations"]["summary"])
