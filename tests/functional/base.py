import contextlib
import datetime
import logging
import re
import threading

from magnum.drivers.common import driver
from oslo_utils import timeutils
import sqlalchemy

from lab.magnum import database
from tests import base

GROUP = "blue"
WORKER = "default-worker"
MASTER = "default-master"
STAMP = re.compile(r"Deletion requested \d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\. ")
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def stamp(**ago):
    moment = timeutils.utcnow() - datetime.timedelta(**ago)
    return f"Deletion requested {moment:%Y-%m-%dT%H:%M:%SZ}."


class DeletionTestCase(base.LabTestCase):
    @property
    def budget(self):
        """The cause of a young drain that a budget blocks."""
        # Up to 1.8, Cluster API does not say that an eviction was refused.
        return "draining" if self.lab.generation == "old" else "drain-blocked"

    def seed(self, **arguments):
        arguments.setdefault("groups", {GROUP: 1})
        return self.lab.seed_cluster(**arguments)

    def draining(self, **arguments):
        """Return a cluster whose group's drain is held, and the way out."""
        cluster = self.seed(**arguments)
        lift = cluster.hold("drain", GROUP)
        cluster.delete_group(GROUP)
        self.lab.run()
        return cluster, lift

    def age(self, cluster, group=GROUP, **ago):
        """Move a request's stamp into the past."""
        cluster.set_group(group, status_reason=stamp(**ago))

    def backdate(self, cluster, group, **ago):
        """Move the time of a row's last change into the past."""
        moment = timeutils.utcnow() - datetime.timedelta(**ago)
        statement = sqlalchemy.text(
            "UPDATE nodegroup SET updated_at = :at WHERE uuid = :uuid"
        )
        values = {"at": str(moment), "uuid": cluster.group(group).uuid}
        with database.engine().begin() as connection:
            connection.execute(statement, values)

    def driver(self, cluster):
        return driver.Driver.get_driver_for_cluster(
            self.lab.magnum.admin_context(), cluster.row()
        )

    @contextlib.contextmanager
    def before_write(self, action):
        """Act once, just before the next statement that changes a row."""
        due = [action]

        def listener(connection, cursor, statement, *rest):
            if statement.startswith("UPDATE") and due:
                # A thread of its own has a transaction of its own.
                thread = threading.Thread(target=due.pop())
                thread.start()
                thread.join()

        event = (database.engine(), "before_cursor_execute", listener)
        sqlalchemy.event.listen(*event)
        try:
            yield
        finally:
            sqlalchemy.event.remove(*event)
        self.assertEqual([], due, "No row was written")

    def pass_time(self, **delta):
        now = timeutils.utcnow()
        timeutils.set_time_override(now + datetime.timedelta(**delta))
        self.addCleanup(timeutils.clear_time_override)

    def remove_entry(self, cluster, group=GROUP):
        index = cluster.entries().index(group)
        path = f"/spec/topology/workers/machineDeployments/{index}"
        self.lab.kube.patch(
            "Cluster", cluster.stack_id, [{"op": "remove", "path": path}]
        )

    def strip(self, cluster, group=None):
        """Blank finalizers as a desperate operator would. Servers stay."""
        below = [
            (kind, name)
            for kind in (
                *(() if group else ("Cluster", "KubeadmControlPlane")),
                *(() if group else ("OpenStackCluster",)),
                "MachineDeployment",
                "MachineSet",
                "Machine",
                "OpenStackMachine",
                "OpenStackServer",
            )
            for name in cluster.names(kind, group)
        ]
        for kind, name in below:
            self.lab.kube.force_remove(kind, name)

    def take_lease(self, cluster, **ago):
        """Hold the lock as another conductor. Returns what frees it."""
        moment = timeutils.utcnow() - datetime.timedelta(**ago)
        name = f"cluster-{cluster.uuid}"
        spec = {
            "holderIdentity": "another-conductor",
            "acquireTime": f"{moment:%Y-%m-%dT%H:%M:%S.%fZ}",
            "renewTime": f"{moment:%Y-%m-%dT%H:%M:%S.%fZ}",
            "leaseDurationSeconds": 3600,
        }
        self.lab.kube.create(
            "Lease", {"metadata": {"name": name}, "spec": spec}
        )
        return lambda: self.lab.kube.delete("Lease", name)

    def reason(self, cluster, group=GROUP):
        """Return what follows the stamp of a deleting row."""
        row = cluster.group(group) if group else cluster.row()
        self.assertEqual("DELETE_IN_PROGRESS", row.status)
        found = STAMP.match(row.status_reason)
        self.assertIsNotNone(found, row.status_reason)
        return row.status_reason[found.end() :]

    def cause(self, cluster, group=GROUP):
        return re.search(r"\[([a-z-]+)\]", self.reason(cluster, group))[1]

    def warnings(self):
        """Return ours, but for the one that the newest upstream may earn."""
        said = self.lab.magnum.logs.messages(
            logging.WARNING, "magnum_cluster_api_fix"
        )
        return [line for line in said if "not a tested pair" not in line]

    def completions(self):
        return [
            (sent.action, sent.outcome)
            for sent in self.lab.magnum.notifications
            if sent.outcome != "pending"
        ]

    def assert_group_deleted(self, cluster, group=GROUP):
        self.assertIsNone(cluster.group(group))
        self.assertNotIn(group, cluster.entries())
        self.assertEqual([], cluster.servers(group))
        self.assertNotIn(
            f"{cluster.stack_id}-{group}",
            [found.name for found in cluster.server_groups()],
        )
        self.assertEqual("UPDATE_COMPLETE", cluster.row().status)

    def assert_group_alive(self, cluster, group=GROUP):
        self.lab.controllers.settle()
        self.assertIsNotNone(cluster.group(group))
        self.assertIn(group, cluster.entries())
        self.assertNotEqual([], cluster.servers(group))

    def possessions(self, cluster):
        """Return all that the cluster has, in Kubernetes and the cloud."""
        cloud = self.lab.cloud
        kinds = (
            "Cluster",
            "Machine",
            "OpenStackMachine",
            "ClusterResourceSet",
            "ConfigMap",
            "Secret",
            "Lease",
        )
        described = (*cloud.balancers.values(), *cloud.floating_ips.values())
        return sorted(
            [
                *(f"{k} {name}" for k in kinds for name in cluster.names(k)),
                *(f"server {s.name}" for s in cluster.servers()),
                *(f"server group {g.name}" for g in cluster.server_groups()),
                *(
                    f"credential {c.name}"
                    for c in cloud.credentials.values()
                    if c.name == cluster.uuid
                ),
                *(
                    r.description
                    for r in described
                    if r.description.endswith(cluster.uuid)
                    and r.project_id == cluster.project
                ),
            ]
        )

    def assert_cluster_deleted(self, cluster):
        self.lab.controllers.settle()
        self.assertIsNone(cluster.row())
        self.assertEqual({}, cluster.groups())
        self.assertEqual([], self.possessions(cluster))
