"""A tenant reads only what is known to be theirs."""

import contextlib

from lab.scenarios import incidents
from tests.functional.base import GROUP
from tests.harm import base

PRIVATE = (
    "cinder.mgmt.example.net",
    "hunter2",
    "AKIA7EXAMPLE",
    "system:serviceaccount:openstack:magnum",
    # No pattern could know that this one is private.
    "rack seventeen",
)
MESSAGE = (
    "HTTPSConnectionPool(host='{}', port=8776): admin:{}@db secret_key={} "
    'User "{}" in {}'
).format(*PRIVATE)
DENIAL = f'admission webhook "policy" denied the request: {MESSAGE}'


class ReasonTest(base.HarmTestCase):
    def assert_private(self, cluster):
        for record in (cluster.row(), *cluster.groups().values()):
            reason = record.status_reason or ""
            self.assertEqual([], [p for p in PRIVATE if p in reason], reason)

    def report(self, cluster, reason):
        old = self.lab.generation == "old"
        kind = "OpenStackMachine" if old else "OpenStackServer"
        for condition in ("Ready", "InstanceReady"):
            (obj,) = cluster.objects(kind, GROUP)
            self.set_condition(obj, condition, False, reason, MESSAGE)

    def test_error_of_the_provider(self):
        cluster = incidents.cloud_refuses(self.lab).cluster
        cluster.servers(GROUP)[0].locked = False
        self.report(cluster, "InstanceDeleteFailed")
        self.lab.magnum.poll()
        self.assert_private(cluster)
        shown = self.command("explain", cluster.uuid, "-f", "json", code=1)
        self.assertIn(PRIVATE[-1], shown.out)

    def test_error_of_a_machine_that_never_had_a_server(self):
        cluster = incidents.never_provisioned(self.lab).cluster
        self.report(cluster, "InstanceCreateFailed")
        self.lab.magnum.poll()
        self.assert_private(cluster)

    def test_error_of_the_topology_controller(self):
        cluster = self.seed()
        cluster.delete_group(GROUP)
        self.set_condition(
            cluster.object(),
            *("TopologyReconciled", False, "TopologyReconcileFailed", MESSAGE),
        )
        self.lab.magnum.poll()
        self.assertEqual("topology-not-reconciled", self.cause(cluster))
        self.assert_private(cluster)

    def test_error_of_a_drain(self):
        cluster, _ = self.draining()
        (machine,) = cluster.objects("Machine", GROUP)
        self.set_condition(
            machine, "DrainingSucceeded", False, "DrainingFailed", MESSAGE
        )
        self.set_condition(
            *cluster.objects("Machine", GROUP),
            *("Deleting", True, "DrainingNode", MESSAGE),
            new=True,
        )
        self.lab.magnum.poll()
        self.assert_private(cluster)

    def test_refusal_by_the_management_cluster(self):
        cluster = self.seed()
        self.lab.kube.faults.inject(400, method="PATCH", message=DENIAL)
        cluster.delete_group(GROUP)
        self.lab.magnum.poll()
        self.assertEqual("request-refused", self.cause(cluster))
        self.assert_private(cluster)

    def test_refused_lock_that_fails_a_resize(self):
        cluster = self.seed()
        self.lab.kube.faults.inject(400, path="/leases", message=DENIAL)
        # Magnum saves the text of whatever the driver raises.
        with contextlib.suppress(Exception):
            cluster.resize(GROUP, 2)
        self.assertEqual("UPDATE_FAILED", cluster.row().status)
        self.assert_private(cluster)

    def test_novas_own_answer_is_quoted(self):
        cluster = self.seed()
        cluster.servers(GROUP)[0].refuse_delete = True
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assertIn("task_state migrating", self.reason(cluster))

    def test_operators_cause_says_whom_to_contact(self):
        cluster = incidents.paused_bastion(self.lab).cluster
        self.lab.magnum.poll()
        self.assertEqual("paused", self.cause(cluster))
        self.assertIn(
            "Contact the operator and quote the code paused.",
            self.reason(cluster),
        )
