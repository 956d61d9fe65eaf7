"""Each cause is named, and the deletion finishes once it is removed."""

import copy

from lab.controllers import meta
from lab.scenarios import incidents
from tests.functional import base
from tests.functional.base import GROUP
from tests.functional.base import WORKER

REPAIR = "`magnum-cluster-api-fix repair"
CONTACT = "Contact the operator and quote the code"


class CauseTestCase(base.DeletionTestCase):
    def finishes(self, cluster, group, lift):
        lift()
        self.lab.run()
        if group:
            self.assert_group_deleted(cluster, group)
        else:
            self.assert_cluster_deleted(cluster)


class IncidentsMixin:
    """Whole reasons. m: Machines; o: OpenStackMachines; s: servers' IDs."""

    def check(self, scenario):
        incident = incidents.SCENARIOS[scenario](self.lab)
        cluster, group = incident.cluster, incident.group
        self.lab.run()
        expected = self.reasons[scenario].format(
            m=sorted(cluster.names("Machine", group)),
            o=sorted(cluster.names("OpenStackMachine", group)),
            s=[server.id for server in cluster.servers(group)],
        )
        self.assertEqual(expected, self.reason(cluster, group))
        self.finishes(cluster, group, incident.lift)

    def test_missing_deployment(self):
        self.check("missing-deployment")

    def test_parent_gone(self):
        self.check("parent-gone")

    def test_paused_bastion(self):
        self.check("paused-bastion")

    def test_never_provisioned(self):
        self.check("never-provisioned")

    def test_cloud_refuses(self):
        self.check("cloud-refuses")


DRAIN = (
    "[drain-blocked] Pods cannot be evicted from node {o[0]}, {o[1]}, {o[2]} "
    'and 2 more: "%s". Left: %s5 Machines ({m[0]}, {m[1]}, {m[2]} and 2 '
    "more), 5 OpenStackMachines. Next step (tenant): Relax the "
    "PodDisruptionBudget or fix the webhook, make room for the pods "
    "elsewhere, or delete them."
)
PARENT = (
    "[openstack-cluster-missing] The OpenStackCluster has gone, and without "
    "it no controller will delete %s. Left: %s. Next step (operator): Restore "
    f"the OpenStackCluster, or release its machines with {REPAIR}`. "
    f"{CONTACT} openstack-cluster-missing."
)
PAUSED = (
    "[paused] Cluster API is paused for Cluster kube-00001. Left: %s. Next "
    "step (operator): Make sure that no move is under way, then remove the "
    f"pause with {REPAIR} --unpause`. {CONTACT} paused."
)
NEVER = (
    '[never-provisioned] %s {o[0]} never had a server: "Quota exceeded for '
    'instances: Requested 1, but already used 2 of 2 instances". Left: %s. '
    "Next step (operator): Release it "
    f"with {REPAIR}`, which first asks Nova for the server. {CONTACT} "
    "never-provisioned."
)
LOCKED = (
    '[server-locked] Nova refused to delete {o[0]}: "Instance {s[0]} is '
    'locked". Left: %s. Next step (tenant): Unlock it with `openstack server '
    "unlock`."
)
PARENTS = "1 MachineDeployment, 1 MachineSet, "
MACHINE = "1 Machine ({m[0]}), 1 OpenStackMachine"
WHOLE = f"{PARENTS}{MACHINE}, 1 OpenStackServer"
WORKERS = "OpenStackMachine {o[0]}, OpenStackMachine {o[1]}"
ALL_MACHINES = "3 Machines ({m[0]}, {m[1]}, {m[2]}), 3 OpenStackMachines"


class NewIncidentsTest(IncidentsMixin, CauseTestCase):
    generation = "new"
    reasons = {  # noqa: RUF012
        "missing-deployment": DRAIN
        % (
            "Pod shop/web-0: cannot evict pod as it would violate the pod's "
            "disruption budget. The disruption budget web needs 2 healthy "
            "pods and has 2 currently",
            PARENTS,
        ),
        "parent-gone": PARENT
        % (
            WORKERS,
            "1 Cluster, 2 MachineDeployments, 1 KubeadmControlPlane, 2 "
            f"MachineSets, {ALL_MACHINES}, 3 OpenStackServers",
        ),
        "paused-bastion": PAUSED % WHOLE,
        "never-provisioned": NEVER % ("OpenStackServer", WHOLE),
        "cloud-refuses": LOCKED % WHOLE,
    }


class V1beta2IncidentsTest(NewIncidentsTest):
    """Deletion needs nothing of upstream's, which speaks only v1beta1."""

    generation = "v1beta2"

    def test_last_entry_and_drain_timeout(self):
        self.lab.magnum.configure(drain_timeout=600)
        cluster = self.seed()
        self.remove_entry(cluster, WORKER)
        cluster.hold("drain", GROUP)
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assertNotIn("workers", cluster.object()["spec"]["topology"])
        (machine,) = cluster.objects("Machine", GROUP)
        self.assertEqual(
            600, machine["spec"]["deletion"]["nodeDrainTimeoutSeconds"]
        )


class OldIncidentsTest(IncidentsMixin, CauseTestCase):
    generation = "old"
    reasons = {  # noqa: RUF012
        "missing-deployment": "[draining] Pods are being evicted from node "
        "{o[0]}, {o[1]}, {o[2]} and 2 more. Left: 5 Machines ({m[0]}, {m[1]}, "
        "{m[2]} and 2 more), 5 OpenStackMachines. Next step (tenant): Wait "
        "for the pods to stop, or delete those that do not.",
        "parent-gone": PARENT
        % (WORKERS, f"1 Cluster, 1 KubeadmControlPlane, {ALL_MACHINES}"),
        "paused-bastion": PAUSED % f"{PARENTS}{MACHINE}",
        "never-provisioned": NEVER % ("OpenStackMachine", MACHINE),
        "cloud-refuses": LOCKED % MACHINE,
    }


class OtherCausesTest(CauseTestCase):
    def names(self, cluster, lift, code, *words, stalled=False):
        cluster.delete_group(GROUP)
        self.lab.run()
        if stalled:
            self.age(cluster, hours=1)
            self.lab.run()
        self.assertEqual(code, self.cause(cluster))
        for word in words:
            self.assertIn(word, self.reason(cluster))
        self.assertIn(f"[{code}]", cluster.row().status_reason)
        self.finishes(cluster, GROUP, lift)

    def annotated(self, cluster, kind, key):
        (name,) = cluster.names(kind, GROUP)
        self.lab.kube.annotate(kind, name, key)
        return lambda: self.lab.kube.annotate(kind, name, key, None)

    def test_holds_on_a_machine(self):
        for hold, code, words in (
            ("volume-detach", "volume-detach", ()),
            ("node-deletion", "node-deletion", ()),
            ("unreachable", "workload-unreachable", ("cannot be reached",)),
        ):
            cluster = self.seed()
            (node,) = cluster.names("Machine", GROUP)
            self.names(cluster, cluster.hold(hold, GROUP), code, node, *words)

    def test_hooks(self):
        for stage in ("pre-drain", "pre-terminate"):
            cluster = self.seed()
            hook = f"{stage}.delete.hook.machine.cluster.x-k8s.io/backup"
            lift = self.annotated(cluster, "Machine", hook)
            self.names(cluster, lift, f"{stage}-hook", hook)

    def test_paused_object(self):
        cluster = self.seed()
        lift = self.annotated(cluster, "OpenStackMachine", meta.PAUSED)
        self.names(cluster, lift, "paused", "paused for OpenStackMachine")

    def test_move(self):
        cluster = self.seed()
        cluster.pause()
        (name,) = cluster.names("OpenStackCluster")
        self.lab.kube.annotate(
            "OpenStackCluster", name, "clusterctl.cluster.x-k8s.io/block-move"
        )
        self.names(cluster, lambda: cluster.pause(False), "move-in-progress")

    def test_missing_cluster_class(self):
        cluster = self.seed()
        name = cluster.object()["spec"]["topology"]["class"]
        backup = self.lab.kube.get("ClusterClass", name)
        self.lab.kube.delete("ClusterClass", name)
        self.names(
            cluster,
            lambda: self.lab.kube.create("ClusterClass", backup),
            "cluster-class-missing",
            name,
        )

    def test_topology_that_does_not_reconcile(self):
        cluster = self.seed()
        self.names(
            cluster, cluster.hold("topology"), "topology-not-reconciled"
        )

    def test_webhook_refuses_our_own_patch(self):
        cluster = self.seed()
        refusal = 'admission webhook "validation.cluster" denied the request'
        self.lab.kube.faults.inject(403, method="PATCH", message=refusal)
        self.names(
            cluster, self.lab.kube.faults.clear, "request-refused", "a webhook"
        )
        self.assertIn(refusal, self.lab.magnum.logs.text)

    def test_lock_that_stays_busy(self):
        cluster = self.seed()
        self.names(cluster, self.take_lease(cluster, minutes=3), "lock-busy")

    def test_missing_secret(self):
        cluster = self.seed()
        name = f"{cluster.stack_id}-cloud-config"
        backup = self.lab.kube.get("Secret", name)
        self.lab.kube.delete("Secret", name)
        self.names(
            cluster,
            lambda: self.lab.kube.create("Secret", backup),
            "secret-missing",
            name,
        )

    def test_missing_credential(self):
        cluster = self.seed()
        credentials = self.lab.cloud.credentials
        backup = copy.copy(credentials)
        credentials.clear()
        self.names(
            cluster,
            lambda: credentials.update(backup),
            "credential-refused",
            stalled=True,
        )

    def test_server_in_error(self):
        cluster = self.seed()
        (server,) = cluster.servers(GROUP)
        server.status, server.fault = "ERROR", "Volume is busy on 10.0.0.7"
        server.refuse_delete = True
        self.names(
            cluster,
            lambda: setattr(server, "refuse_delete", False),
            "server-error",
            "Volume is busy on [address]",
            stalled=True,
        )

    def test_unknown_finalizer(self):
        cluster = self.seed()
        (name,) = cluster.names("OpenStackMachine", GROUP)
        add = {
            "op": "add",
            "path": "/metadata/finalizers/-",
            "value": "a.io/b",
        }
        self.lab.kube.patch("OpenStackMachine", name, [add])
        self.names(
            cluster,
            lambda: self.lab.kube.force_remove("OpenStackMachine", name),
            "unknown-finalizer",
            "Finalizer a.io/b holds OpenStackMachine",
        )

    def test_owner_that_went_first(self):
        cluster, _ = self.draining()
        (name,) = cluster.names("Machine", GROUP)
        self.lab.kube.force_remove("Machine", name)
        self.lab.run()
        self.assertEqual("owner-missing", self.cause(cluster))
        self.assertIn(f"Machine {name} went before", self.reason(cluster))

    def test_port_that_holds_the_network(self):
        cluster = self.seed()
        port = self.lab.cloud.add_port("vm", network_id=cluster.network().id)
        cluster.delete()
        self.lab.run()
        self.age(cluster, WORKER, hours=1)
        self.lab.run()
        self.assertEqual("port-in-use", self.cause(cluster, None))
        self.assertIn(port.id, self.reason(cluster, None))
        self.finishes(cluster, None, lambda: self.lab.cloud.delete_port(port))
