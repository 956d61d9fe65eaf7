"""The lane of ``tools/run terraform``."""

import argparse
from collections.abc import Sequence
import contextlib
from multiprocessing import pool

from lab import processes
from lab import programs
from lab.acceptance import deployment
from lab.lane import Lane
from lab.scenario import Need
from lab.scenario import Scenario
from lab.terraform import proxy
from lab.terraform import stage
from lab.terraform import tofu

# Short enough to wait for, and longer than any step of a healthy operation.
_FAIL_AFTER = 60


class TerraformLane(Lane):
    """Drive the whole stack with OpenTofu.

    TERRAFORM_PROVIDER_OPENSTACK names the program of
    terraform-provider-openstack 3.x.
    """

    offers = frozenset({Need.TERRAFORM})

    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--jobs",
            type=int,
            default=6,
            choices=range(1, 21),
            metavar="1-20",
            help="how many scenarios run at a time (default: %(default)s)",
        )
        parser.add_argument(
            "--without-package",
            action="store_true",
            help="run Magnum and its driver alone, to compare",
        )
        parser.add_argument(
            "--without-proxy",
            action="store_true",
            help="let the provider meet the races of magnum-api",
        )

    def start(self, stack: contextlib.ExitStack) -> None:
        self._provider = tofu.find_provider()
        programs.find("tofu")
        self._site = stack.enter_context(deployment.Deployment())
        if not self.options.without_package:
            self._site.install_package()
            self._site.configure(fail_after=_FAIL_AFTER)
        port = self._site.api_port
        if not self.options.without_proxy:
            server = proxy.Proxy(port)
            server.start()
            stack.callback(server.stop)
            port = server.port
        self._magnum_url = f"http://{processes.LOOPBACK}:{port}/v1/"

    def play(self, scenario: Scenario) -> list[str]:
        own = stage.Stage(
            self._site, self._provider, self._magnum_url, scenario.name
        )
        try:
            scenario.act(own)
        except (AssertionError, TimeoutError) as error:
            return [f"After: {own.last_step}", *str(error).splitlines()]
        return []

    def play_all(self, scenarios: Sequence[Scenario]) -> int:
        """Play them side by side, since they mostly wait."""
        # Not concurrent.futures: its threads would be awaited after Ctrl-C.
        with pool.ThreadPool(self.options.jobs) as threads:
            return sum(threads.imap_unordered(self.attempt, scenarios))
