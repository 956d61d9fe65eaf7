"""What ``tools/run real`` does before any manager runs."""

import io

import fixtures
import testtools

from lab import catalog
from lab import command_line
from lab import runner
from lab.real_controllers import parts
from lab.real_controllers import releases

SCENARIOS = {scenario.name: scenario for scenario in catalog.SCENARIOS}


class WithoutManagersTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        for project in releases.PROJECTS:
            for name in (project.program_variable, project.source_variable):
                self.useFixture(fixtures.EnvironmentVariable(name))

    def test_names_each_missing_variable_once(self):
        error = self.assertRaises(command_line.Refused, runner.run, ["real"])
        self.assertEqual(
            [
                "CAPI_MANAGER",
                "CAPI_SOURCE",
                "KUBEADM_CONTROL_PLANE_MANAGER",
                "KUBEADM_BOOTSTRAP_MANAGER",
                "CAPO_MANAGER",
                "CAPO_SOURCE",
            ],
            [line.split()[1] for line in str(error).splitlines()],
        )

    def test_a_part_whose_lab_does_not_start_fails(self):
        output = io.StringIO()
        with fixtures.MonkeyPatch("sys.stdout", output):
            passed = parts.play_apart(
                {"hurried": [SCENARIOS["budget"]]}, jobs=1, recordings=None
            )
        self.assertEqual(0, passed)
        self.assertIn("Set CAPI_MANAGER", output.getvalue())
        self.assertIn("FAILED budget (its lab ended first)", output.getvalue())


class SplitTest(testtools.TestCase):
    def test_only_scenarios_of_one_kind_share_a_lab(self):
        expected = {
            "hurried": ["budget", "cluster-gone"],
            "hurried-alone": ["provider-down"],
            "real-time": ["etcd-crashes", "healthy-one-master"],
            "real-time-alone": ["bootstrap-manager-down"],
        }
        chosen = [SCENARIOS[n] for names in expected.values() for n in names]
        self.assertEqual(
            expected,
            {
                part: [scenario.name for scenario in scenarios]
                for part, scenarios in parts.split(chosen).items()
            },
        )
