"""A timeout costs only the project or the resource whose request it was."""

from lab import faults as lab_faults
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.driver import runtime
from magnum_cluster_api_fix.model.calls import Api
from tests.cli import base
from tests.functional.base import GROUP


class TimeoutTest(base.CommandTestCase):
    def setUp(self):
        super().setUp()
        self.lab.magnum.configure(openstack_timeout=1)
        self.faults = self.lab.cloud.faults
        self.cloud = runtime.current().cloud

    def emptied_groups(self):
        """Return the clusters of a slow and a healthy project."""
        clusters = [self.seed(project=name) for name in ("slow", "well")]
        for cluster in clusters:
            cluster.delete_group(GROUP)
        self.lab.controllers.settle()
        self.faults.inject(lab_faults.HANG, query="project_id=slow")
        return clusters

    def test_repair_all_finishes_the_healthy_project(self):
        slow, well = self.emptied_groups()
        for cluster, hours in ((slow, 3), (well, 2)):
            self.age(cluster, hours=hours)
        self.command("repair", "--all", *base.NOW, code=1)
        self.assertIsNotNone(slow.group(GROUP))
        self.assertIsNone(well.group(GROUP))

    def test_conductor_finishes_the_healthy_project(self):
        slow, well = self.emptied_groups()
        self.pass_time(seconds=0)
        self.lab.magnum.poll()
        self.assertEqual("service-down", self.cause(slow))
        self.assertIsNone(well.group(GROUP))

    def test_slow_resources_in_a_row_pause_no_others(self):
        ports = [self.lab.cloud.add_port("port") for _ in range(3)]
        *slow, well = (port.id for port in ports)
        self.faults.inject(lab_faults.HANG, path="|".join(slow))
        for port_id in slow:
            self.assertRaises(
                errors.TimedOut, self.cloud.get, Api.PORTS, port_id
            )
        self.assertEqual(well, self.cloud.get(Api.PORTS, well).id)

    def test_hanging_service_costs_three_timeouts_for_all_projects(self):
        self.pass_time(seconds=0)
        self.faults.inject(lab_faults.HANG, path="/ports")
        for project in "abcdefgh":
            self.assertRaises(
                errors.TimedOut, self.cloud.find, Api.PORTS, project_id=project
            )
        self.assertEqual(3, sum(bool(r.fault) for r in self.faults.requests))
