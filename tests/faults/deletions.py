"""A group's and a cluster's deletion, played one stage at a time."""

import datetime
import re

from oslo_utils import fixture as oslo_fixture

from lab import cluster as lab_cluster
from lab.fake_cloud import state
from lab.fake_controllers import meta
from magnum_cluster_api_fix.model import stamp
from tests import base
from tests.faults import wiretap

REQUEST = "request"
#: Cluster API has been told, and has not begun.
MACHINES_LEFT = "machines left"
#: Kubernetes shows nothing, so that only Nova keeps the row.
SERVER_LEFT = "server left"
SERVERS_GONE = "servers gone"
BALANCERS_GONE = "balancers gone"

_GROUPS_PER_CLUSTER = 4
_MOST_ROUNDS = 6


def age_leases(lab):
    """Make it as if every lock's holder had died long ago."""
    for name in lab.kube.names("Lease"):
        patch = {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}
        lab.kube.patch("Lease", name, patch)


class Deletion:
    group = None

    def __init__(self, lab, cluster):
        self.lab = lab
        self.cluster = cluster
        self._stray = None
        lab.magnum.clear_notifications()

    def prepare(self, stage):
        """Do the part of the controllers and the cloud before a stage."""
        cloud = self.lab.cloud
        if stage == SERVER_LEFT:
            self._stray = cloud.add_server(
                f"{self.cluster.stack_id}-{self.group or 'node'}-stray",
                self.cluster.project,
                stack_id=self.cluster.stack_id,
                group=self.group,
            )
            self.lab.controllers.settle()
        elif stage == SERVERS_GONE:
            cloud.delete_server(self._stray)
        elif stage == BALANCERS_GONE:
            cloud.advance()

    def act(self, stage):
        """Do Magnum's part of a stage."""
        if stage == REQUEST:
            self.request()
        else:
            self.lab.magnum.poll()

    def servers(self):
        return self.cluster.servers(self.group)

    def reason(self):
        row = self.row()
        return (row and row.status_reason) or ""

    def progress(self):
        """Whether the row is there, and the causes that it names."""
        causes = re.findall(r"\[([a-z-]+)\] ", self.reason())
        return self.row() is not None, causes

    def is_stamped(self):
        groups = self.cluster.groups()
        carrier = groups.get(self.group or lab_cluster.WORKER)
        return bool(carrier and stamp.parse(carrier.status_reason))

    def completions(self):
        return [
            note
            for note in self.lab.magnum.notifications
            if note.cluster == self.cluster.uuid and note.outcome != "pending"
        ]


class GroupDeletion(Deletion):
    stages = (REQUEST, MACHINES_LEFT, SERVER_LEFT, SERVERS_GONE)

    def __init__(self, lab, cluster, group):
        super().__init__(lab, cluster)
        self.group = group
        self._before = self.others()

    @classmethod
    def supply(cls, lab):
        """Yield fresh ones. Several share a cluster, to save seeding."""
        names = [f"pool{n}" for n in range(_GROUPS_PER_CLUSTER)]
        while True:
            cluster = lab.seed_cluster(
                groups=dict.fromkeys(names, 1), workers=0
            )
            for name in names:
                yield cls(lab, cluster, name)
            lab.reset()

    def request(self):
        self.cluster.delete_group(self.group)

    def row(self):
        return self.cluster.group(self.group)

    def is_over(self):
        status = self.cluster.row().status
        return self.row() is None and status == "UPDATE_COMPLETE"

    def forget_reason(self):
        moment = stamp.parse(self.reason())
        self.cluster.set_group(self.group, status_reason=stamp.render(moment))

    def others(self):
        cluster, own = self.cluster, {self.group}
        return (
            cluster.groups().keys() - own,
            set(cluster.entries()) - own,
            {s.id for s in cluster.servers() if s.group not in own},
        )

    def harmed_others(self):
        return self.others() != self._before

    def leftovers(self):
        """What is left, by the name of its collection in the API."""
        cluster, name = self.cluster, f"{self.cluster.stack_id}-{self.group}"
        return {
            "entries": [e for e in cluster.entries() if e == self.group],
            "machines": cluster.names("Machine", self.group),
            "servers": self.servers(),
            "os-server-groups": [
                g for g in cluster.server_groups() if g.name == name
            ],
            "reason": re.findall(
                self.group, cluster.row().status_reason or ""
            ),
        }


class ClusterDeletion(Deletion):
    stages = (*GroupDeletion.stages, BALANCERS_GONE)

    def __init__(self, lab, labels=None):
        super().__init__(lab, lab.seed_cluster(workers=0, labels=labels))
        self.cluster.add_balancer()
        self._foreign = self.cluster.add_balancer(
            "tenant/own", description="The tenant's own", vip_network_id=""
        )
        (address,) = state.where(
            lab.cloud.floating_ips, port_id=self._foreign.vip_port_id
        )
        address.description = ""

    @classmethod
    def supply(cls, lab):
        while True:
            yield cls(lab)

    def prepare(self, stage):
        super().prepare(stage)
        if stage == SERVER_LEFT:
            if self.cluster.object():
                # The first sweep was missed, and a balancer holds the network.
                self.lab.magnum.poll()
                self.lab.controllers.settle()
            # The workload made one more before its nodes went.
            self.cluster.add_balancer("default/late")

    def request(self):
        self.cluster.delete()

    def row(self):
        return self.cluster.row()

    def is_over(self):
        return self.row() is None

    def forget_reason(self):
        self.cluster.set_row(status_reason=None)

    def harmed_others(self):
        addresses = state.where(
            self.lab.cloud.floating_ips, port_id=self._foreign.vip_port_id
        )
        return self._foreign.provisioning_status != "ACTIVE" or not addresses

    def leftovers(self):
        cluster, cloud = self.cluster, self.lab.cloud

        def described(table):
            return [r for r in table.values() if cluster.uuid in r.description]

        return {
            "rows": list(cluster.groups()),
            "clusters": cluster.names("Cluster"),
            "secrets": cluster.names("Secret"),
            "configmaps": cluster.names("ConfigMap"),
            "clusterresourcesets": [
                meta.name(obj)
                for obj in cluster.objects("ClusterResourceSet")
                # Their controller still has to lift its finalizer.
                if not meta.deleting(obj)
            ],
            "servers": self.servers(),
            "os-server-groups": cluster.server_groups(),
            "loadbalancers": described(cloud.balancers),
            "floatingips": described(cloud.floating_ips),
            "application_credentials": state.where(
                cloud.credentials, name=cluster.uuid
            ),
        }


class FaultTestCase(base.LabTestCase):
    lab_options = (
        (
            "conf",
            {
                "cluster_api_fix": {
                    # A busy machine must not add faults of its own.
                    "kubernetes_timeout": 60,
                    "openstack_timeout": 60,
                    "stall_after": 24 * 3600,
                }
            },
        ),
    )

    def setUp(self):
        super().setUp()
        self.tap = self.useFixture(wiretap.Wiretap())
        now = datetime.datetime.now(datetime.timezone.utc)
        self.clock = self.useFixture(
            oslo_fixture.TimeFixture(now.replace(tzinfo=None))
        )

    def restart(self):
        """Start a new conductor, once the old one's lock has expired."""
        self.lab.magnum.restart()
        age_leases(self.lab)
        self.clock.advance_time_seconds(61)

    def record(self, deletion):
        """Return each stage's calls and progress when nothing goes wrong."""
        calls, progress = {}, {}
        for stage in deletion.stages:
            deletion.prepare(stage)
            self.lab.magnum.restart()
            with self.tap.listening():
                deletion.act(stage)
            calls[stage] = list(self.tap.calls)
            progress[stage] = deletion.progress()
        self.assertTrue(deletion.is_over())
        self.assert_finishes(deletion, "a clean run")
        self.assertEqual(1, len(deletion.completions()))
        return calls, progress

    def assert_row_outlives_servers(self, deletion, story):
        if deletion.row() is None:
            self.assertEqual([], deletion.servers(), story)

    def assert_finishes(self, deletion, story, excused=()):
        """Polls alone must end it: there is no second request."""
        for _ in range(_MOST_ROUNDS):
            if deletion.is_over():
                break
            self.lab.controllers.settle()
            self.lab.magnum.poll()
            self.assert_row_outlives_servers(deletion, story)
        self.assertTrue(deletion.is_over(), f"{story}: {deletion.reason()}")
        left = {
            kind: found
            for kind, found in deletion.leftovers().items()
            if found and kind not in excused
        }
        self.assertEqual({}, left, story)
        self.assertFalse(deletion.harmed_others(), story)
