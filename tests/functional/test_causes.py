"""The whole reasons of the incidents. tests/ways_out walks every cause."""

from lab.scenarios import incidents
from tests.functional import base
from tests.functional.base import GROUP
from tests.functional.base import WORKER

REPAIR = "`magnum-cluster-api-fix repair {cluster}"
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
            cluster=cluster.uuid,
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
    f"the OpenStackCluster, or end the deletion with {REPAIR} --teardown`. "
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
    "Next step (operator): Once it has waited 30 minutes, release it "
    f"with {REPAIR}`, which first asks Nova for the server. {CONTACT} "
    "never-provisioned."
)
LOCKED = (
    '[server-locked] Nova refused to delete {o[0]}: "Instance {s[0]} is '
    'locked". Left: %s. Next step (tenant): Unlock it with `openstack server '
    "unlock {s[0]}`."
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
