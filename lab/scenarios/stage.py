"""What a scenario acts on, and the checks that every scenario gets."""

import abc
from collections.abc import Callable
from collections.abc import Sequence
import itertools
import json
from pathlib import Path
import re
import subprocess
import sysconfig
import time
from typing import Any

from lab import cluster as lab_cluster
from lab import fixture
from lab.fake_cloud import records
from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.magnum import rows
from lab.scenario import Scenario

_KINDS = (
    "MachineDeployment",
    "MachineSet",
    "Machine",
    "OpenStackMachine",
    "OpenStackServer",
)
_PROGRAM = Path(sysconfig.get_path("scripts"), "magnum-cluster-api-fix")
_COMMAND_TIMEOUT = 600
_numbers = itertools.count(1)


class Failed(Exception):
    """A scenario cannot go on."""


def poll(lab: fixture.Lab) -> None:
    # Configuring makes the plugin forget what it last saw in the cloud.
    lab.magnum.configure()
    # Upstream's part of a poll raises while objects are still being made.
    lab.magnum.poll(check=False)


def run_command(
    conf: Path, argv: Sequence[str]
) -> subprocess.CompletedProcess[str]:
    """Run the operator's command as it is installed."""
    return subprocess.run(
        [_PROGRAM, "--config-file", conf, *argv],
        capture_output=True,
        text=True,
        timeout=_COMMAND_TIMEOUT,
    )


class Stage(abc.ABC):
    """Plays scenarios one after another, each cluster in its own project.

    A scenario makes trouble, expects a cause, and takes the way out. The
    stage then checks that the deletion ends and leaves nothing.
    """

    scenario: Scenario
    project: str
    cluster: lab_cluster.Cluster
    #: None if the scenario is about the whole cluster.
    group: str | None
    #: When Magnum was last asked for something, by ``time.monotonic``.
    requested: float
    #: What the project must have in the cloud at the end, and no more.
    must_stay: set[str]

    def __init__(self, lab: fixture.Lab) -> None:
        self.lab = lab
        self._has_cluster = False
        self._problems: list[str] = []

    @abc.abstractmethod
    def new_cluster(self, name: str) -> lab_cluster.Cluster:
        """Ask for a cluster, in a project of the same name."""

    @abc.abstractmethod
    def reaches(
        self, check: Callable[[], object], brief: bool = False
    ) -> bool:
        """Let controllers and polls run until ``check`` holds, if it will.

        :param brief: the controllers have settled, so give up sooner.
        """

    @abc.abstractmethod
    def settle(self) -> None:
        """Let controllers and polls run until nothing changes."""

    @abc.abstractmethod
    def run(self, argv: Sequence[str]) -> subprocess.CompletedProcess[str]:
        """Run the operator's command."""

    def let_pass(self, minutes: int) -> None:  # noqa: B027
        """Skip time that the package waits, where waiting takes none."""

    def is_stuck(self, named: str, right: str) -> None:  # noqa: B027
        """Called in the stuck state, with the cause that explain names."""

    def play(self, scenario: Scenario) -> list[str]:
        """Return what went wrong."""
        number = next(_numbers)
        self.scenario, self.group, self._problems = scenario, None, []
        # One in real time has a lab with the default options, and must not
        # make the package forget what it knows of other scenarios' clusters.
        if not scenario.real_time:
            # With 0, polls act as they would long after the request.
            self.lab.magnum.configure(stall_after=0, fail_after=None)
        reusable, self._has_cluster = self._has_cluster, False
        try:
            if scenario.from_nothing or not reusable:
                self.project = f"tenant{number}"
            if not (scenario.from_nothing or reusable):
                self.cluster = self.new_cluster(self.project)
                self.wait_until_complete()
            self.must_stay = set()
            if not scenario.whole_cluster:
                self.group, self.must_stay = f"pool{number}", self.inventory()
            scenario.act(self)
            self._check_the_end()
        except Failed as failure:
            return [*self._problems, str(failure)]
        self._has_cluster = not scenario.whole_cluster
        return self._problems

    def note(self, problem: str) -> None:
        """Make the scenario fail at its end, and go on to see the rest."""
        if problem not in self._problems:
            self._problems.append(problem)

    def wait(self, check: Callable[[], object], what: str) -> None:
        if not self.reaches(check):
            raise Failed(f"Waited in vain for {what}. {self._describe()}")

    def wait_until_complete(self) -> None:
        self.wait(self.is_complete, "the cluster to be complete")

    def is_complete(self) -> bool:
        groups = self.cluster.groups().values()
        found = (self.cluster.row(), *groups)
        if not all(one.status.endswith("_COMPLETE") for one in found):
            return False
        machines = self.cluster.objects("Machine")
        nodes = [m for m in machines if meta.dig(m, "status", "nodeRef")]
        if len(nodes) != sum(group.node_count for group in groups):
            raise Failed(f"It is called complete with {len(nodes)} nodes.")
        return True

    def wait_until_failed(self, cause: str) -> None:
        """Cut the deadline short. Only for a scenario that runs alone."""
        self.lab.magnum.configure(fail_after=1)
        self.let_pass(1)
        self.wait(
            lambda: self.cluster.row().status.endswith("_FAILED"), "a failure"
        )
        self.lab.magnum.configure(fail_after=None)
        if f"[{cause}]" not in self.cluster.row().status_reason:
            raise Failed(f"Expected [{cause}]. {self._describe()}")

    def wait_until_gone(self) -> None:
        self.wait(lambda: self._record() is None, "the deletion to finish")

    def request_cluster(self, **options: Any) -> None:
        """:param options: those of ``Lab.create_cluster``."""
        self.requested = time.monotonic()
        self.cluster = self.lab.create_cluster(
            self.project, project=self.project, wait=False, **options
        )

    def request_group(self, **fields: Any) -> None:
        self.requested = time.monotonic()
        self.cluster.create_group(self.group, **fields)

    def add_group(self) -> records.Server:
        """Create the group, and return its one server."""
        self.request_group()
        self.wait_until_complete()
        (server,) = self.cluster.servers(self.group)
        return server

    def delete(self, context: rows.Context | None = None) -> None:
        self.requested = time.monotonic()
        if self.group:
            self.cluster.delete_group(self.group, context)
        else:
            self.cluster.delete(context)

    def only(self, kind: str) -> str:
        """Return the name of the group's, or the cluster's, one object."""
        (name,) = self.cluster.names(kind, self.group)
        return name

    def is_going(self, kind: str, name: str) -> bool:
        return meta.deleting(self.lab.kube.get(kind, name))

    def expect(self, cause: str, *words: str) -> None:
        """Check that Magnum's reason and ``explain`` name the cause.

        :param words: must be in both too.
        """

        def is_named() -> bool:
            return self._cause() == cause and all(
                word in self._reason() for word in words
            )

        self.settle()
        if not self.reaches(is_named, brief=True):
            wanted = " ".join([f"[{cause}]", *words])
            self._problems.append(f"Expected {wanted}. {self._describe()}")
        done = self.command("explain")
        found = json.loads(done.stdout or "{}").get("deletions", [])
        named = [c["cause"] for one in found for c in one["causes"][:1]]
        # The workers of a cluster also wait for its control plane.
        named = [c for c in named if c != "rollout-waiting"] or named
        self.is_stuck(" ".join(named) or "none", cause)
        if (done.returncode, named) != (1, [cause]):
            self._problems.append(
                f"Expected {cause} from explain, which named {named} and "
                f"exited with {done.returncode}. {done.stderr.strip()[-300:]}"
            )
        elif lacking := [word for word in words if word not in done.stdout]:
            self._problems.append(f"explain does not mention {lacking}.")

    def repair(self, *flags: str) -> None:
        done = self.command("repair", *flags, "--older-than", "0", "--apply")
        steps = json.loads(done.stdout or "{}").get("steps", [])
        states = {step["state"] for step in steps}
        if done.returncode or "done" not in states or "failed" in states:
            raise Failed(
                f"repair {' '.join(flags)} exited with {done.returncode}: "
                f"{steps} {done.stderr.strip()[-300:]}"
            )

    def inventory(self) -> set[str]:
        """Name all that the cluster's project has in the cloud."""
        return {
            f"{type(record).__name__} {record.name} {record.id}"
            for table in state.PROJECT_TABLES
            for record in state.where(
                getattr(self.lab.cloud, table), project_id=self.project
            )
        }

    def _check_the_end(self) -> None:
        self.wait_until_gone()
        before, after = self.must_stay, self.inventory()
        left = [
            f"{kind} {name}"
            for kind in _KINDS
            for name in self.cluster.names(kind, self.group)
        ]
        left += sorted(after - before)
        credentials = self.lab.cloud.credentials
        if not self.group and state.where(credentials, name=self.cluster.uuid):
            left.append("the application credential")
        if left:
            raise Failed(f"Left behind: {', '.join(left)}.")
        if lost := sorted(before - after):
            raise Failed(f"Wrongly deleted: {', '.join(lost)}.")
        if self.group:
            self.wait_until_complete()

    def command(
        self, subcommand: str, *flags: str
    ) -> subprocess.CompletedProcess[str]:
        target = filter(None, (self.cluster.uuid, self.group))
        return self.run([subcommand, *target, *flags, "-f", "json"])

    def _record(self) -> lab_cluster.Row | lab_cluster.Group | None:
        cluster = self.cluster
        return cluster.group(self.group) if self.group else cluster.row()

    def _reason(self) -> str:
        return getattr(self._record(), "status_reason", None) or ""

    def _cause(self) -> str:
        found = re.search(r"\[([a-z-]+)\]", self._reason())
        return found[1] if found else "none"

    def _describe(self) -> str:
        if (record := self._record()) is None:
            return "Magnum has no record."
        return f"Magnum says {record.status}: {record.status_reason}"
