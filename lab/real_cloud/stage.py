"""What a scenario on the real services acts on, and the checks it gets."""

from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Set
import contextlib
import subprocess
import time
import traceback
from typing import Any

from lab import cluster as lab_cluster
from lab.real_cloud import account
from lab.real_cloud import addons
from lab.real_cloud import cloud as clouds
from lab.real_cloud import infrastructure
from lab.real_cloud import machine as machines
from lab.real_cloud import purge
from lab.real_cloud.account import Account
from lab.real_cloud.inventory import Inventory
from lab.real_cloud.inventory import Item
from lab.real_cloud.plans import Plan
from lab.scenario import Scenario
from lab.scenarios import stage

# Seconds for a deletion that a service has accepted.
_CATCHING_UP = 20
#: The labels with which machines boot from a volume.
BOOT_VOLUMES = {"boot_volume_size": "1"}


class CloudStage(stage.Stage):
    """A scenario starts with a fresh project and no cluster.

    At its end the whole cloud must be as at its start, but for what it made
    in :meth:`keeping`. A subclass says how the controllers run.
    """

    #: A member of the scenario's project, whose ID is ``project``.
    member: Account

    @property
    def cloud(self) -> clouds.Cloud:
        return self.lab.cloud

    @property
    def infrastructure(self) -> infrastructure.Infrastructure:
        """Finds the network, router and so on of ``cluster``."""
        owner = self.cloud.identity.user(self.cluster.project, "member")
        return infrastructure.Infrastructure(owner, self.cluster.stack_id)

    @property
    def addons(self) -> addons.Addons:
        """Makes load balancers and volumes, as from inside ``cluster``."""
        return addons.Addons(self.infrastructure, self.cluster.uuid)

    @property
    def target(self) -> list[str]:
        """The command's words for ``cluster``, or for its ``group``."""
        return list(filter(None, (self.cluster.uuid, self.group)))

    def expect_reason(self, cause: str, word: str) -> None:
        """As :meth:`expect`, where the cloud cannot be read for comparing."""
        self.wait(
            lambda: self._cause() == cause and word in self._reason(),
            f"[{cause}] and {word}",
        )

    def play(self, scenario: Scenario) -> list[str]:
        self.scenario, self.group, self._problems = scenario, None, []
        self.lab.magnum.configure(
            stall_after=None if scenario.real_time else 0
        )
        start = self.cloud.inventory()
        try:
            self.member = self.cloud.new_member()
            self.project = self.member.project_id
            self._expected = self.cloud.inventory()
            scenario.act(self)
            self.expect_cloud(self._expected, "at the end")
        except stage.Failed as failure:
            self._problems.append(str(failure))
        except Exception:
            self._problems.append(traceback.format_exc())
        try:
            purge.back_to(self.cloud, start)
        except TimeoutError as error:
            self._problems.append(str(error))
        return self._problems

    def new_cluster(
        self, name: str = "prod", project: str = "", **options: Any
    ) -> lab_cluster.Cluster:
        """Create ``cluster`` through Magnum, and wait until it is complete.

        :param options: such as ``labels``, as for ``Lab.create_cluster``.
        """
        self.cluster = self.lab.create_cluster(
            name, project=project or self.project, wait=False, **options
        )
        self.wait_until_complete()
        return self.cluster

    @contextlib.contextmanager
    def keeping(self) -> Iterator[None]:
        """What the block makes must be there at the end, unchanged."""
        before = self.cloud.inventory()
        yield
        self.keep(self.cloud.inventory() - before)

    def keep(self, items: Iterable[Item]) -> None:
        """These must be there at the end, as they are in ``items``."""
        self._expected = Inventory({*items, *self._expected})

    def read(self, *argv: str) -> subprocess.CompletedProcess[str]:
        """Run the operator's command, which must change nothing."""
        with self.unchanged(f"after `{' '.join(argv)}`"):
            return self.run(argv)

    @contextlib.contextmanager
    def unchanged(self, when: str) -> Iterator[None]:
        """The block must leave the whole cloud identical."""
        before = self.cloud.inventory()
        yield
        if changes := before.differences(self.cloud.inventory()):
            raise stage.Failed(_listed(when, changes))

    def command(
        self, subcommand: str, *flags: str
    ) -> subprocess.CompletedProcess[str]:
        """Run it for ``cluster``, with JSON. A dry run must change nothing."""
        if "--apply" in flags:
            return super().command(subcommand, *flags)
        return self.read(subcommand, *self.target, *flags, "-f", "json")

    def plan(self, *argv: str, code: int = 1) -> Plan:
        """Run ``repair`` or ``leftovers --delete``, which changes nothing."""
        return Plan(self.read(*argv, "-f", "json"), code)

    def apply(self, *argv: str, code: int = 0) -> Plan:
        """Run it with ``--apply``, and expect this exit code."""
        return Plan(self.run([*argv, "--apply", "-f", "json"]), code)

    @contextlib.contextmanager
    def deleting(
        self, choose: Callable[[Inventory], Set[Item]]
    ) -> Iterator[None]:
        """The block must delete what is chosen, and change nothing else."""
        before = self.cloud.inventory()
        if not (going := choose(before)):
            raise stage.Failed("Nothing was chosen for deletion.")
        yield
        self.expect_cloud(Inventory(before - going), "after a deletion")

    def revoke_credential(self) -> None:
        """Delete the application credential of ``cluster``."""
        keystone = self.member.keystone
        path = f"users/{self.member.user_id}/application_credentials"
        (credential,) = keystone.list(path, name=self.cluster.uuid)
        keystone.delete(f"{path}/{credential['id']}")

    def wait_for_balancers(self, count: int) -> None:
        """Wait, with no controller running, until the project has so many."""
        octavia, own = self.cloud.admin.octavia, {"project_id": self.project}
        account.wait(
            lambda: len(octavia.list("loadbalancers", **own)) == count,
            f"the project to have {count} load balancers",
        )

    def machine(self, group: str) -> machines.Machine:
        """Finds the server, port and volume of a node group's one machine."""
        (name,) = self.cluster.names("OpenStackMachine", group)
        return machines.Machine(self.infrastructure, name)

    def expect_cloud(self, expected: Inventory, when: str) -> None:
        """Check the whole cloud, once the services have caught up."""
        deadline = time.monotonic() + _CATCHING_UP
        while changes := expected.differences(self.cloud.inventory()):
            if time.monotonic() > deadline:
                raise stage.Failed(_listed(when, changes))
            time.sleep(1)

    def inventory(self) -> set[str]:
        found = self.cloud.inventory().of(project_id=self.project)
        return set(map(str, found))


def _listed(when: str, changes: list[str]) -> str:
    return "\n         ".join([f"The cloud differs {when}:", *changes])
