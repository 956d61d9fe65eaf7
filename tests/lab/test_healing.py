"""Rollouts and health checks of the simulated controllers."""

import datetime
import json

from testtools import matchers

from lab import cluster as lab_cluster
from lab.kube import client
from lab.kube import kinds
from lab.magnum import rows
from tests.lab.controllers import ControllersTestCase

MASTER, WORKER = lab_cluster.MASTER, lab_cluster.WORKER


class _EveryGeneration:
    def test_worker_that_never_joins_is_replaced_every_ten_minutes(self):
        cluster = self.lab.seed_cluster()
        old = self.machines(cluster)
        join = cluster.hold("join", WORKER)
        self.grow(cluster, 2)
        (deployment,) = cluster.objects("MachineDeployment")
        self.assertEqual(
            "ScalingUp" if self.layout.old else "Running",
            deployment["status"]["phase"],
        )
        self.assertEqual(
            ("False", "WaitingForAvailableMachines"),
            self.said(deployment, "Available"),
        )
        self.assertEqual((2, 2, 1), self.counts(cluster))
        tried = set()
        for _ in range(2):
            (new,) = self.machines(cluster) - old - tried
            tried.add(new)
            self.after(minutes=9)
            self.assertEqual(old | {new}, self.machines(cluster))
            self.after(minutes=1)
            self.assertNotIn(new, self.machines(cluster))
        marked = self.lab.kube.list("Event", fields="type=Normal")
        self.assertEqual(tried, {e["involvedObject"]["name"] for e in marked})
        join()
        self.after(minutes=10)
        self.assertEqual((2, 2, 2), self.counts(cluster))
        self.assertEqual(2, len(cluster.servers(WORKER)))

    def test_only_node_of_a_group_is_never_replaced(self):
        cluster = self.lab.seed_cluster()
        (name,) = self.machines(cluster)
        mend = cluster.break_node()
        self.after(minutes=60)
        machine = self.lab.kube.get("Machine", name)
        self.assertEqual(
            ("False", "UnhealthyNode"),
            self.said(machine, "HealthCheckSucceeded"),
        )
        (check,) = cluster.objects("MachineHealthCheck", WORKER)
        self.assertIn(
            "(total: 1, unhealthy: 1, maxUnhealthy: 80%)",
            self.layout.condition(check, "RemediationAllowed")["message"],
        )
        self.assertEqual((1, 1, 0), self.counts(cluster))
        mend()
        self.settle()
        machine = self.lab.kube.get("Machine", name)
        self.assertTrue(self.layout.is_true(machine, "Ready"))
        self.assertEqual((1, 1, 1), self.counts(cluster))

    def test_version_may_rise_by_one_minor_at_most(self):
        cluster = self.lab.seed_cluster()
        path = self.lab.kube.kinds["Cluster"].path(
            kinds.NAMESPACE, cluster.stack_id
        )

        def ask(version, dry_run):
            patch = {"spec": {"topology": {"version": version}}}
            style = "application/merge-patch+json"
            self.lab.kube.request("PATCH", path, patch, style, dryRun=dry_run)

        for version, way in (("1.29.0", "increased"), ("1.27.3", "decreased")):
            for dry_run in ("All", ""):
                error = self.assertRaises(
                    client.ApiError, ask, f"v{version}", dry_run
                )
                self.assertEqual(422, error.status)
                # As kubeadm/skip-minor.json has it.
                self.assertEqual(
                    'admission webhook "validation.cluster.cluster.x-k8s.io" '
                    "denied the request: Cluster.cluster.x-k8s.io "
                    f'"{cluster.stack_id}" is invalid: spec.topology.version: '
                    f'Invalid value: "v{version}": version cannot be {way} '
                    f'from "1.27.4" to "{version}"',
                    json.loads(str(error).partition(": ")[2])["message"],
                )
        ask("v1.28.9", "All")
        ask("v1.27.10", "")
        topology = cluster.object()["spec"]["topology"]
        self.assertEqual("v1.27.10", topology["version"])


class OldTest(_EveryGeneration, ControllersTestCase):
    generation = "old"


class V1beta2Test(_EveryGeneration, ControllersTestCase):
    generation = "v1beta2"


class NewTest(_EveryGeneration, ControllersTestCase):
    generation = "new"

    def test_node_that_stays_not_ready_is_replaced_after_five_minutes(self):
        for group, silent in ((WORKER, False), (MASTER, True)):
            cluster = self.lab.seed_cluster(masters=3, workers=2)
            before = self.machines(cluster, group)
            cluster.break_node(group, silent)
            self.after(minutes=4)
            broken = self.lab.kube.get("Machine", min(before))
            self.assertEqual(
                ("Unknown" if silent else "False", "NodeConditionsFailed"),
                self.said(broken, "NodeHealthy"),
            )
            self.after(minutes=1)
            after = self.machines(cluster, group)
            self.assertEqual({min(before)}, before - after)
            self.assertEqual(len(before), len(after))

    def test_label_turns_healing_off(self):
        labels = {"auto_healing_enabled": "false"}
        cluster = self.lab.seed_cluster(workers=2, labels=labels)
        before = self.machines(cluster)
        cluster.break_node()
        self.after(minutes=60)
        self.assertEqual(before, self.machines(cluster))
        self.assertEqual([], cluster.names("MachineHealthCheck"))

    def test_upgrade_waits_with_one_machine_too_many(self):
        cluster = self.lab.seed_cluster(masters=3, workers=2)
        join = cluster.hold("join", MASTER)
        become_ready = cluster.hold("ready", WORKER)
        self.set_topology(cluster, "version", rows.NEXT_KUBE_TAG)
        self.settle()
        kind = "KubeadmControlPlane"
        self.assertEqual((4, 1, 3), self.counts(cluster, kind))
        (plane,) = cluster.objects(kind)
        self.assertEqual(
            ("False", "RollingUpdateInProgress"), self.said(plane, "Ready")
        )
        self.assertTrue(self.layout.is_true(plane, "Available"))
        join()
        self.settle()
        self.assertEqual((3, 3, 3), self.counts(cluster, kind))
        self.assertEqual((3, 1, 2), self.counts(cluster))
        (deployment,) = cluster.objects("MachineDeployment")
        self.assertEqual("ScalingDown", deployment["status"]["phase"])
        self.assertRegex(
            self.layout.condition(deployment, "MachinesReady", True)[
                "message"
            ],
            r"^\* Machine \S+:\n  \* NodeHealthy:\n    \* Node.Ready: cont",
        )
        become_ready()
        self.settle()
        self.assertEqual((2, 2, 2), self.counts(cluster))


class ThroughMagnumTest(ControllersTestCase):
    def test_refused_upgrade_leaves_the_cluster_object_as_it_was(self):
        cluster = self.lab.seed_cluster()
        # Each driver has its own class for it.
        refused = matchers.MatchesException(Exception, ".*cannot be increased")
        self.assertThat(
            lambda: cluster.upgrade(kube_tag="v1.30.1"),
            matchers.Raises(refused),
        )
        self.assertEqual("UPDATE_FAILED", cluster.row().status)
        topology = cluster.object()["spec"]["topology"]
        self.assertEqual(rows.KUBE_TAG, topology["version"])

    def test_time_passes_alike_for_records_objects_and_servers(self):
        cluster = self.lab.seed_cluster()
        cluster.set_group(WORKER, status_reason="Since 2026-01-01T00:10:00Z.")

        def times():
            made = cluster.object()["metadata"]["creationTimestamp"]
            return [
                datetime.datetime.fromisoformat(made.rstrip("Z")),
                cluster.row().created_at,
                cluster.group(WORKER).updated_at,
                cluster.servers()[0].created_at,
            ]

        before = times()
        self.lab.run_for(minutes=12)
        self.assertEqual(
            [datetime.timedelta(minutes=12)] * 4,
            [then - now for then, now in zip(before, times(), strict=True)],
        )
        self.assertEqual(
            "Since 2025-12-31T23:58:00Z.", cluster.group(WORKER).status_reason
        )
