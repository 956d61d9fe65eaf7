"""What a conductor loads, and so what a reviewer has to trust in it."""

import json
import pathlib
import subprocess
import sys

import fixtures
import testtools

from lab import shared

PACKAGE = "magnum_cluster_api_fix"
PARTS = {
    "clients",
    "conf",
    "decide",
    "driver",
    "engine",
    "model",
    "observe",
    "plugin",
    "rules",
    "upstream",
}


class ModulesTest(testtools.TestCase):
    def test_conductor_loads_nothing_of_the_command(self):
        result = pathlib.Path(self.useFixture(fixtures.TempDir()).path, "out")
        subprocess.run(
            [
                sys.executable,
                "-m",
                "tests.functional.conductor_modules",
                result,
            ],
            cwd=shared.CHECKOUT,
            check=True,
        )
        outcome = json.loads(result.read_text())
        self.assertTrue(outcome["is_deleted"])
        ours = [m for m in outcome["modules"] if m.startswith(f"{PACKAGE}.")]
        self.assertEqual(PARTS, {name.split(".")[1] for name in ours})
