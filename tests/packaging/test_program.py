"""Each subcommand as the installed program, in a process of its own.

Other tests run it in theirs, which hides a missing import or option.
"""

from lab.scenarios import incidents
from tests.cli import base


class ProgramTest(base.CommandTestCase):
    in_process = False

    def test_reads_and_repairs(self):
        cluster = incidents.never_provisioned(self.lab).cluster
        self.command("check", code=0)
        self.command("leftovers", code=0)
        self.assertIn(cluster.uuid, self.command("list", code=1).out)
        explained = self.command("explain", cluster.uuid, code=1)
        self.assertIn("[never-provisioned]", explained.out)
        self.repair(cluster, *base.NOW, code=0)
        self.assert_group_deleted(cluster)

    def test_explains_an_object_without_magnums_configuration(self):
        cluster = incidents.never_provisioned(self.lab).cluster
        (name,) = cluster.names("Machine", incidents.GROUP)
        target = f"machines.cluster.x-k8s.io/{name}"
        explained = self.bare("explain", "--object", target, code=1)
        self.assertIn("[never-provisioned]", explained.out)
