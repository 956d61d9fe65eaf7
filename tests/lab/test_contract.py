"""The contract tests make each call that the command makes."""

import re
import unittest
from unittest import mock
import urllib.parse

from lab import faults
from lab import shared
from tests.cli import clouds
from tests.cli import test_leftovers
from tests.cli import test_teardown

# On the stand-in, a project's or a user's ID may be any word.
_ID = re.compile(
    r"(?<=/users/)[^/]+|(?<=/projects/)[^/]+|(?<=/)[0-9a-f-]{32,}"
)


def calls_of(act):
    """Return each method and path, alone and with each of its parameters."""
    found, meet = set(), faults.FaultTable.meet

    def note(table, method, path, query):
        call = f"{method} {_ID.sub('ID', path).rstrip('/')}"
        call = call.replace("/v2/lbaas", "/v2.0/lbaas")
        found.add(call)
        found.update(f"{call}?{key}" for key in urllib.parse.parse_qs(query))
        return meet(table, method, path, query)

    with mock.patch.object(faults.FaultTable, "meet", note):
        act()
    return found


class CoverageTest(
    test_leftovers.LeftoversTestCase, test_teardown.TeardownTestCase
):
    def run_contract(self):
        suite = unittest.defaultTestLoader.discover(
            shared.CHECKOUT / "tests/contract", top_level_dir=shared.CHECKOUT
        )
        self.assertTrue(suite.run(unittest.TestResult()).wasSuccessful())

    def test_no_call_is_outside_the_contract(self):
        cloud = self.lab.cloud
        dead = self.dropped()
        clouds.add_claim(cloud, dead)
        stuck = self.furnished()
        clouds.add_backends(
            cloud, clouds.api_balancer(cloud, stuck), stuck.servers()
        )
        self.without_provider(stuck)

        def run_commands():
            self.command("check", code=0)
            self.command("explain", stuck.uuid, code=1)
            self.repair(stuck, *test_teardown.TEAR_DOWN, code=0)
            flags = ("--delete-volumes", "--delete-credentials")
            self.leftovers(dead.uuid, *flags, *test_leftovers.DELETE, code=0)

        made = calls_of(run_commands)
        self.assertIn("DELETE /network/v2.0/routers/ID", made)
        self.assertEqual([], sorted(made - calls_of(self.run_contract)))
