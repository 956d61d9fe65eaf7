"""The alerts and the dashboard's queries, in a real Prometheus.

conda-forge's package has the server, but not promtool. So no time is skipped,
and an alert counts once it is pending.
"""

import json
import pathlib
import threading
import time
from wsgiref import simple_server

import fixtures
import prometheus_client
import requests
import testtools
import yaml

from lab import processes
from lab import programs
from magnum_cluster_api_fix.command.watch import metrics as watch_metrics
from tests.deploy import overlays

ALERTS = overlays.ROOT / "watch/alerts.yaml"
DASHBOARD = json.loads((overlays.ROOT / "watch/dashboard.json").read_text())
QUERIES = {p["title"]: p["targets"][0]["expr"] for p in DASHBOARD["panels"]}
ABSENT = "MagnumDeletionWatchAbsent"

ROW = {
    "cluster": "uuid",
    "cluster_name": "shop",
    "project": "tenant",
    "group": "blue",
    "operation": "delete",
    "cause": "paused",
    "actor": "operator",
    "evidence": "description",
    "age_seconds": 7 * 3600,
    "is_well": False,
}
TROUBLE = [
    ROW,
    ROW | {"operation": "resize", "group": "red"},
    ROW | {"actor": "tenant", "group": "green", "evidence": "name"},
]


HEALTHY = [
    ROW | {"is_well": True},
    ROW | {"actor": "tenant", "age_seconds": 60},
]


def exported(rows, found, finished_at):
    """Return ``watch``'s own metrics, for these operations and slow reads."""
    metrics = watch_metrics.Metrics()
    metrics._rows, metrics._finished_at = rows, finished_at
    metrics._unhealthy = found
    for gauge in metrics.slow:
        gauge.read = lambda runtime: found
        gauge.refresh(None)
    return metrics


class Quiet(simple_server.WSGIRequestHandler):
    def log_message(self, *arguments):
        """Say nothing about each scrape."""


class PrometheusTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        folder = pathlib.Path(self.useFixture(fixtures.TempDir()).path)
        self.registry = prometheus_client.CollectorRegistry()
        app = prometheus_client.make_wsgi_app(self.registry)
        exporter = simple_server.make_server(
            processes.LOOPBACK, 0, app, handler_class=Quiet
        )
        threading.Thread(target=exporter.serve_forever).start()
        self.addCleanup(exporter.server_close)
        self.addCleanup(exporter.shutdown)
        targets = [f"{processes.LOOPBACK}:{exporter.server_port}"]
        config = {
            "global": {
                "scrape_interval": "1s",
                "evaluation_interval": "200ms",
            },
            "rule_files": [str(ALERTS)],
            "scrape_configs": [
                {"job_name": "watch", "static_configs": [{"targets": targets}]}
            ],
        }
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        port = processes.free_port()
        self.url = f"http://{processes.LOOPBACK}:{port}"
        argv = [
            programs.find("prometheus"),
            f"--config.file={folder / 'config.yaml'}",
            f"--storage.tsdb.path={folder / 'data'}",
            f"--web.listen-address={processes.LOOPBACK}:{port}",
        ]
        self.server = self.useFixture(processes.Process(argv, folder / "log"))
        self.server.wait_for_port(port)
        self.server.wait_until(lambda: self.get("-/ready").ok, "its start")

    def get(self, path, **query):
        return requests.get(f"{self.url}/{path}", query, timeout=60)

    def alerts_once_they_are(self, *names):
        """Return the annotations of each alert, by its name."""
        found = {}

        def are_these():
            found.clear()
            for each in self.get("api/v1/alerts").json()["data"]["alerts"]:
                found[each["labels"]["alertname"]] = each["annotations"]
            return found.keys() == set(names)

        self.server.wait_until(are_these, f"just the alerts {names}")
        return found

    def panels(self):
        """Return each panel's values, by its title."""
        found = {}
        for title, query in QUERIES.items():
            answer = self.get("api/v1/query", query=query).json()
            self.assertEqual("success", answer["status"], answer)
            result = answer["data"]["result"]
            found[title] = [float(each["value"][1]) for each in result]
        return found

    def test_without_metrics_then_healthy_then_in_trouble(self):
        counts = (
            "Stuck, for the operator",
            "Stuck, for tenants",
            "Lost servers",
        )
        self.alerts_once_they_are(ABSENT)
        self.assertEqual({title: [] for title in QUERIES}, self.panels())

        healthy = exported(HEALTHY, [], time.time())
        self.registry.register(healthy)
        self.alerts_once_they_are()
        self.assertEqual([[0], [1], [0]], list(map(self.panels().get, counts)))

        failing = exported(TROUBLE, TROUBLE, time.time() - 3600)
        failing.errors = 1
        self.registry.unregister(healthy)
        self.registry.register(failing)
        (group,) = yaml.safe_load(ALERTS.read_text())["groups"]
        names = {rule["alert"] for rule in group["rules"]}
        alerts = self.alerts_once_they_are(*names - {ABSENT})
        self.assertNotIn("error expanding template", str(alerts))
        self.assertEqual(
            "Cluster shop has lost track of servers: 2",
            alerts["MagnumServerLost"]["summary"],
        )
        panels = self.panels()
        self.assertEqual([[2], [1], [2]], list(map(panels.get, counts)))
        for title, values in panels.items():
            self.assertGreater(max(values, default=0), 0, title)
