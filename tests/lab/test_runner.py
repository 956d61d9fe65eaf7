"""The catalogue of scenarios, and the runner's choice and exit status."""

import io

import fixtures
import testtools

from lab import catalog
from lab import command_line
from lab import lane
from lab import runner
from lab import shared
from lab.scenario import Collection
from lab.scenario import Need

SCENARIOS = Collection(Need.STAND_IN_CLOUD)


@SCENARIOS.add()
def passes(played):
    """Nothing is wrong."""
    played.append("passes")


@SCENARIOS.add()
def raises(played):
    """Something is wrong."""
    raise ValueError("it broke")


@SCENARIOS.add()
def passes_too(played):
    """Nothing is wrong here either."""
    played.append("passes-too")


@SCENARIOS.add(needs=[Need.REAL_CONTROLLERS])
def demanding(played):
    """It needs more than the lane has."""
    played.append("demanding")


class OutputTestCase(testtools.TestCase):
    def run_lane(self, *argv):
        """Return the exit status and the lines of the output."""
        with fixtures.MonkeyPatch("sys.stdout", io.StringIO()) as patch:
            return runner.run(argv), patch.new_value.getvalue().splitlines()


class CatalogTest(OutputTestCase):
    def listed(self, *argv):
        status, lines = self.run_lane(*argv, "--list")
        self.assertEqual(0, status)
        return [line.split()[0] for line in lines]

    def test_has_every_module_with_scenarios(self):
        written = {
            ".".join(path.relative_to(shared.CHECKOUT).with_suffix("").parts)
            for path in (shared.CHECKOUT / "lab").rglob("*.py")
            if "\nSCENARIOS = Collection(" in path.read_text()
        }
        self.assertEqual(
            written, {one.act.__module__ for one in catalog.SCENARIOS}
        )

    def test_each_scenario_is_usual_in_one_lane(self):
        listed = self.listed("real", "--cloud=real")
        for name in runner.LANES:
            listed += self.listed(name)
        self.assertEqual(
            sorted(one.name for one in catalog.SCENARIOS), sorted(listed)
        )

    def test_real_controllers_run_a_scenario_of_the_cloud_if_named(self):
        self.assertNotIn("check", self.listed("real", "--cloud=real"))
        self.assertEqual(
            ["check"], self.listed("real", "check", "--cloud=real")
        )


class RunnerTest(OutputTestCase):
    def setUp(self):
        super().setUp()
        played = self.played = []

        class Lane(lane.Lane):
            offers = frozenset({Need.STAND_IN_CLOUD})

            def start(self, stack):
                played.append("start")
                stack.callback(played.append, "stop")

            def play(self, scenario):
                scenario.act(played)

        self.patch(runner, "LANES", {"own": Lane})
        self.patch(catalog, "SCENARIOS", SCENARIOS)
        # It would leave a folder behind.
        self.useFixture(fixtures.MockPatch("lab.report.keep_logs"))

    def test_goes_on_after_a_failure(self):
        status, lines = self.run_lane("own")
        self.assertEqual((1, "2 passed, 1 failed"), (status, lines[-1]))
        self.assertIn("ValueError: it broke", lines)
        self.assertEqual(
            ["start", "passes", "passes-too", "stop"], self.played
        )

    def test_plays_named_ones_once_in_the_catalogues_order(self):
        status, lines = self.run_lane("own", "passes-too", "passes", "passes")
        self.assertEqual((0, "2 passed, 0 failed"), (status, lines[-1]))
        self.assertEqual(
            ["start", "passes", "passes-too", "stop"], self.played
        )

    def test_refuses_before_it_starts_anything(self):
        error = self.assertRaises(
            command_line.Refused,
            self.run_lane,
            *("own", "passes", "demanding", "typo"),
        )
        self.assertEqual(
            "demanding needs the real controllers.\n"
            "No scenario is named typo. See --list.",
            str(error),
        )
        self.assertEqual([], self.played)

    def test_refuses_two_scenarios_of_one_name(self):
        self.patch(catalog, "SCENARIOS", [*SCENARIOS, SCENARIOS[0]])
        self.assertRaises(ValueError, self.run_lane, "own")
