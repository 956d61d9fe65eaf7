"""The lane of ``tools/run real``, which plays several scenarios at a time."""

import argparse
import collections
from collections.abc import Sequence
import contextlib
from pathlib import Path
import sys
import threading

from lab import command_line
from lab import programs
from lab import report
from lab import shared
from lab.lane import Lane
from lab.real_cloud import install
from lab.real_cloud import services
from lab.real_controllers import fixture
from lab.real_controllers import namespace
from lab.real_controllers import recording
from lab.real_controllers import releases
from lab.real_controllers import stage
from lab.scenario import Need
from lab.scenario import Scenario

_PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "helm")


class ControllersLane(Lane):
    """Run scenarios on the real Cluster API and OpenStack provider.

    CAPI_MANAGER and CAPO_MANAGER name the two managers' programs. CAPI_SOURCE
    and CAPO_SOURCE name their source folders, which hold the manifests.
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
            help="how many scenarios run at a time (default: %(default)s)",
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
        core, provider = releases.find()
        self._enter_namespace()
        cloud = None
        if self._real_cloud:
            started = services.Services(shared.folder())
            cloud = stack.enter_context(started).cloud
        report.say(
            f"Starting Cluster API {core.series}, the OpenStack provider "
            f"{provider.series}, two API servers and Magnum."
        )
        self._lab = stack.enter_context(fixture.RealLab(core, provider, cloud))
        self._turns = stage.Turns(self._lab)
        folder = self.options.record
        self._recorder = folder and recording.Recorder(self._lab, folder)

    def play(self, scenario: Scenario) -> list[str]:
        return self._own.stage.play(scenario)

    def play_all(self, scenarios: Sequence[Scenario]) -> int:
        # On the real cloud each compares the whole cloud, so they take turns.
        jobs = 1 if self._real_cloud else self.options.jobs
        passed: list[Scenario] = []
        # A group's scenario leaves its cluster to the next scenario.
        ordered = sorted(scenarios, key=lambda one: one.whole_cluster)
        together = collections.deque(s for s in ordered if not s.alone)
        alone = collections.deque(s for s in ordered if s.alone)
        threads = [
            threading.Thread(
                target=self._work, args=(together, passed), daemon=True
            )
            for _ in range(jobs)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        # In this thread, since a manager dies with the one that starts it.
        self._work(alone, passed)
        (shared.folder() / "magnum.log").write_text(self._lab.magnum.logs.text)
        return len(passed)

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

    def _enter_namespace(self) -> None:
        """Start this run anew where there is only loopback, unless it is."""
        if not namespace.is_entered():
            # Inside, nothing can be downloaded.
            for name in _PROGRAMS:
                programs.find(name)
            if self._real_cloud:
                install.everything()
            namespace.enter(["-m", "lab.runner", *sys.argv[1:]])
        namespace.start_loopback()
