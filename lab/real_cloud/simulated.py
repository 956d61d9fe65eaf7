"""Scenarios on the real services, with simulated controllers."""

from collections.abc import Callable
from collections.abc import Sequence
from concurrent import futures
import subprocess
import time

from lab.real_cloud import account
from lab.real_cloud import stage as cloud_stage
from lab.scenarios import stage

_PAUSE = 0.5
# Even a brief wait outlasts the deletion of a load balancer.
_BRIEF_TIMEOUT = 120
_QUIET = 3


class SimulatedStage(cloud_stage.CloudStage):
    """The controllers act only while a scenario waits, or applies a plan."""

    def reaches(
        self, check: Callable[[], object], brief: bool = False
    ) -> bool:
        timeout = _BRIEF_TIMEOUT if brief else account.TIMEOUT
        deadline = time.monotonic() + timeout
        while not check():
            if time.monotonic() > deadline:
                return False
            self._take_a_round()
        return True

    def settle(self) -> None:
        since = time.monotonic()
        while time.monotonic() - since < _QUIET:
            if self._take_a_round():
                since = time.monotonic()

    def run(self, argv: Sequence[str]) -> subprocess.CompletedProcess[str]:
        # In a process of its own, since it must really wait for the cloud.
        with futures.ThreadPoolExecutor(1) as pool:
            running = pool.submit(
                stage.run_command, self.lab.magnum.conf_path, argv
            )
            while not futures.wait([running], _PAUSE).done:
                if "--apply" in argv:
                    self.lab.controllers.step()
            return running.result()

    def _take_a_round(self) -> int:
        changes = self.lab.controllers.settle()
        if self.scenario.real_time:
            self.lab.magnum.poll(check=False)
        else:
            stage.poll(self.lab)
        time.sleep(_PAUSE)
        return changes
