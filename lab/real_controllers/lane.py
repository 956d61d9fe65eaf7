"""The lane of ``tools/run real``, which plays several scenarios at a time."""

import argparse
import collections
from collections.abc import Sequence
import contextlib
from pathlib import Path
import sys
import threading
import time

from lab import command_line
from lab import programs
from lab import report
from lab import shared
from lab.lane import Lane
from lab.real_cloud import install
from lab.real_cloud import services
from lab.real_controllers import fixture
from lab.real_controllers import namespace
from lab.real_controllers import parts
from lab.real_controllers import recording
from lab.real_controllers import releases
from lab.real_controllers import stage
from lab.scenario import Need
from lab.scenario import Scenario

_PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "helm")
# A create takes the managers about that much processor time.
_SECONDS_BETWEEN_STARTS = 25


class ControllersLane(Lane):
    """Run scenarios on the real Cluster API and its providers.

    CAPI_MANAGER, KUBEADM_CONTROL_PLANE_MANAGER, KUBEADM_BOOTSTRAP_MANAGER and
    CAPO_MANAGER name the four managers' programs. CAPI_SOURCE and CAPO_SOURCE
    name the two source folders, which hold the manifests.
    """

    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(options)
        self._real_cloud = options.cloud == "real"
        if self._real_cloud and options.record:
            raise command_line.Refused("--record reads the stand-in cloud.")
        cloud = Need.REAL_CLOUD if self._real_cloud else Need.STAND_IN_CLOUD
        self.offers = {Need.REAL_CONTROLLERS, cloud}
        # Each thread has a stage of its own.
        self._own = threading.local()

    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--cloud",
            choices=("stand-in", "real"),
            default="stand-in",
            help="real starts OpenStack's services, and has scenarios of its "
            "own (default: %(default)s)",
        )
        parser.add_argument(
            "--jobs",
            type=int,
            default=6,
            choices=range(1, 10),
            metavar="1-9",
            help="how many hurried scenarios run at a time "
            "(default: %(default)s)",
        )
        parser.add_argument(
            "--record",
            type=Path,
            metavar="FOLDER",
            help="write each stuck state there as JSON",
        )

    def is_usual(self, scenario: Scenario) -> bool:
        # Those of `tools/run cloud` run here only if they are named.
        return scenario.needs != {Need.REAL_CLOUD}

    def start(self, stack: contextlib.ExitStack) -> None:
        """Check and install. The scenarios decide which servers start."""
        self._stack = stack
        self._releases = releases.find()
        if not namespace.is_entered():
            namespace.check()
            # Inside, nothing can be downloaded.
            for name in _PROGRAMS:
                programs.find(name)
            if self._real_cloud:
                install.everything()

    def play(self, scenario: Scenario) -> list[str]:
        return self._own.stage.play(scenario)

    def play_all(self, scenarios: Sequence[Scenario]) -> int:
        if self._real_cloud:
            # Each compares the whole cloud, so they take turns.
            return self._play_here(scenarios, jobs=1, real_time=False)
        split = parts.split(scenarios)
        if len(split) > 1:
            options = self.options
            return parts.play_apart(split, options.jobs, options.record)
        if scenarios[0].real_time:
            # These mostly wait.
            return self._play_here(scenarios, len(scenarios), real_time=True)
        return self._play_here(scenarios, self.options.jobs, real_time=False)

    def _play_here(
        self, scenarios: Sequence[Scenario], jobs: int, real_time: bool
    ) -> int:
        self._start_lab(real_time)
        passed: list[Scenario] = []
        # A group's scenario leaves its cluster to the next scenario.
        ordered = sorted(scenarios, key=lambda one: one.whole_cluster)
        together = collections.deque(s for s in ordered if not s.alone)
        alone = collections.deque(s for s in ordered if s.alone)
        threads = [
            threading.Thread(
                target=self._work, args=(together, passed), daemon=True
            )
            for _ in range(min(jobs, len(together)))
        ]
        for thread in threads:
            thread.start()
            if real_time:
                time.sleep(_SECONDS_BETWEEN_STARTS)
        for thread in threads:
            thread.join()
        # In this thread, since a manager dies with the one that starts it.
        self._work(alone, passed)
        (shared.folder() / "magnum.log").write_text(self._lab.magnum.logs.text)
        return len(passed)

    def _start_lab(self, real_time: bool) -> None:
        if not namespace.is_entered():
            # The run starts anew, where there is only loopback.
            namespace.enter(["-m", "lab.runner", *sys.argv[1:]])
        namespace.start_loopback()
        cloud = None
        if self._real_cloud:
            started = services.Services(shared.folder())
            cloud = self._stack.enter_context(started).cloud
        core, provider = self._releases["core"], self._releases["provider"]
        report.say(
            f"Starting Cluster API {core.series}, the OpenStack provider "
            f"{provider.series}, two API servers and Magnum."
        )
        lab = fixture.RealLab(self._releases, real_time, cloud)
        self._lab = self._stack.enter_context(lab)
        self._turns = stage.Turns(lab)
        folder = self.options.record
        self._recorder = folder and recording.Recorder(lab, folder)

    def _work(
        self, queue: collections.deque[Scenario], passed: list[Scenario]
    ) -> None:
        kind = stage.RealCloudStage if self._real_cloud else stage.RealStage
        self._own.stage = kind(self._lab, self._turns, self._recorder)
        with self._turns.lock:
            while queue:
                scenario = queue.popleft()
                if self.attempt(scenario):
                    passed.append(scenario)
