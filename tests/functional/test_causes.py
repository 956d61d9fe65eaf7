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
    """Whole reasons. o: OpenStackMachines; s: servers' IDs."""

    def check(self, scenario):
        incident = incidents.SCENARIOS[scenario](self.lab)
        cluster, group = incident.cluster, incident.group
        self.lab.run()
        expected = self.reasons[scenario].format(
            cluster=cluster.uuid,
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
    "[drain-blocked] Pods cannot be evicted from node {o[0]} and 4 more: "
    '"%s". Left: 5 Machines. Next step (tenant): Relax the '
    "PodDisruptionBudget or fix the webhook, make room for the pods "
    "elsewhere, or delete them."
)
PARENT = (
    "[openstack-cluster-missing] The OpenStackCluster has gone, and without "
    "it no controller will delete OpenStackMachine {o[0]} and 1 more. "
    "Left: 3 Machines. Next step (operator): "
    "Restore "
    f"the OpenStackCluster, or end the deletion with {REPAIR} --teardown`. "
    f"{CONTACT} openstack-cluster-missing."
)
PAUSED = (
    "[paused] Cluster API is paused for Cluster kube-00001. "
    "Left: 1 Machine. Next "
    "step (operator): Make sure that no move is under way, then remove the "
    f"pause with {REPAIR} --unpause`. {CONTACT} paused."
)
NEVER = (
    '[never-provisioned] %s {o[0]} never had a server: "Quota exceeded for '
    'instances: Requested 1, but already used 2 of 2 instances". '
    "Left: 1 Machine. "
    "Next step (operator): Once it has waited 30 minutes, release it "
    f"with {REPAIR}`, which first asks Nova for the server. {CONTACT} "
    "never-provisioned."
)
LOCKED = (
    '[server-locked] Nova refused to delete {o[0]}: "Instance {s[0]} is '
    'locked". Left: 1 Machine. Next step (tenant): Unlock it with '
    "`openstack server unlock {s[0]}`."
)


class NewIncidentsTest(IncidentsMixin, CauseTestCase):
    generation = "new"
    reasons = {  # noqa: RUF012
        "missing-deployment": DRAIN
        % (
            "Pod shop/web-0: The disruption budget web needs 2 healthy pods "
            "and has 2 currently"
        ),
        "parent-gone": PARENT,
        "paused-bastion": PAUSED,
        "never-provisioned": NEVER % "OpenStackServer",
        "cloud-refuses": LOCKED,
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
        "{o[0]} and 4 more. Left: 5 Machines. Next step (tenant): Wait "
        "for the pods to stop, or delete those that do not.",
        "parent-gone": PARENT,
        "paused-bastion": PAUSED,
        "never-provisioned": NEVER % "OpenStackMachine",
        "cloud-refuses": LOCKED,
    }
