"""Scenarios on the simulated controllers, where waiting takes no time."""

from collections.abc import Callable
from collections.abc import Sequence
import subprocess

from lab import cluster as lab_cluster
from lab.magnum import command
from lab.scenarios import stage

# Each is a poll and all that the controllers can do after it.
_ROUNDS = 6


class SimulatedStage(stage.Stage):
    def new_cluster(self, name: str) -> lab_cluster.Cluster:
        return self.lab.seed_cluster(name, project=name)

    def reaches(
        self, check: Callable[[], object], brief: bool = False
    ) -> bool:
        for _ in range(_ROUNDS):
            if check():
                return True
            self.settle()
        return bool(check())

    def settle(self) -> None:
        self.lab.controllers.settle()
        stage.poll(self.lab)
        self.lab.controllers.settle()

    def let_pass(self, minutes: int) -> None:
        self.lab.pass_time(minutes=minutes)

    def run(self, argv: Sequence[str]) -> subprocess.CompletedProcess[str]:
        magnum = self.lab.magnum
        conf = ["--config-file", str(magnum.conf_path)]
        return command.run(
            magnum, [*conf, *argv], {}, self.lab.controllers.step
        )
