"""What the owners of Machines report: counts, and conditions that sum up."""

from collections.abc import Sequence
import dataclasses

from lab.fake_controllers import machine_status
from lab.fake_controllers import meta
from lab.fake_controllers import node
from lab.fake_controllers import summary
from lab.fake_controllers.layout import Condition
from lab.fake_controllers.world import World
from lab.kube.client import Object

_SEVERITIES = ("Error", "Warning", "Info")
_REPLACERS = {
    "KubeadmControlPlane": "KubeadmControlPlane",
    "MachineDeployment": "MachineDeployment/MachineSet",
    "MachineSet": "MachineSet",
}


class Replicas:
    """The Machines of a MachineDeployment, MachineSet or control plane."""

    def __init__(
        self, world: World, owner: Object, machines: list[Object]
    ) -> None:
        self._world, self._kind = world, owner["kind"]
        self._owner, self._machines = owner, machines
        self._up_to_date = {
            meta.name(m): machine_status.up_to_date(world, m) for m in machines
        }
        self.wanted: int = owner["spec"].get("replicas", 1)
        self.count = len(machines)
        self.updated = sum(c.status for c in self._up_to_date.values())
        #: What v1beta1 calls ready, which a Machine that is going can be.
        self.ready_nodes = len(node.ready(world, machines))
        self.ready = sum(
            not machine_status.failed_pods(world, machine)
            for machine in node.ready(world, meta.live(machines))
        )

    def counts(self, **v1beta1: int) -> Object:
        """Return the status fields, with more that only v1beta1 has."""
        current = {
            "readyReplicas": self.ready,
            "availableReplicas": self.ready,
            "upToDateReplicas": self.updated,
        }
        older = {"readyReplicas": self.ready_nodes, **v1beta1}
        counts = self._world.layout.counts(older, current)
        return {"replicas": self.count, **counts}

    def resized(self, noun: str) -> Condition:
        """Return the old style's ``Resized``."""
        if self.count == self.wanted:
            if self._are_all_ready():
                return Condition("Resized")
            # It stays as it was: a Machine that falls sick is no resize.
            before = self._world.layout.read(self._owner, "Resized")
            if before:
                return before
        actual = self.count if self.count != self.wanted else self.ready
        way = "up" if actual < self.wanted else "down"
        text = (
            f"Scaling {way} {noun} to {self.wanted} replicas (actual {actual})"
        )
        reason = f"Scaling{way.title()}"
        return Condition("Resized", False, reason, text, "Warning")

    def old_ready(self, *parts: Condition) -> Condition:
        """Sum these and the Machines up, as the old style's ``Ready``."""
        failed = [part for part in parts if not part.status]
        machines = self._all("Ready", new=False)
        done = sum(bool(ready.status) for ready in machines.values())
        for name, ready in machines.items():
            if not ready.status:
                failed.append(
                    dataclasses.replace(
                        ready,
                        reason=f"{ready.reason} @ Machine/{name}",
                        message=f"{done} of {self.count} completed",
                    )
                )
        if not failed:
            return Condition("Ready")
        worst = min(failed, key=lambda one: _SEVERITIES.index(one.severity))
        return dataclasses.replace(worst, type="Ready")

    def conditions(self, waits: Sequence[str] = ()) -> list[Condition]:
        """Return those of the new style that all three kinds have.

        :param waits: the preflight checks that fail.
        """
        if self._world.layout.old:
            return []
        sizes = f"from {self.count} to {self.wanted} replicas"
        if waits:
            sizes += "\n* ".join([" is blocked because:", *waits])
        down = f"Scaling down {sizes}" if self.count > self.wanted else ""
        up = f"Scaling up {sizes}" if self.count < self.wanted else ""
        return [
            self._remediating(),
            _activity("ScalingDown", down),
            _activity("ScalingUp", up),
            summary.of_machines("MachinesReady", "Ready", self._all("Ready")),
            summary.of_machines(
                "MachinesUpToDate", "UpToDate", self._up_to_date
            ),
        ]

    def rolling_out(self) -> Condition:
        if not (outdated := self.count - self.updated):
            return _activity("RollingOut", "")
        why = dict.fromkeys(
            line
            for condition in self._up_to_date.values()
            for line in condition.message.splitlines()
        )
        title = f"Rolling out {outdated} not up-to-date replicas"
        return _activity("RollingOut", "\n".join([title, *why]))

    def _are_all_ready(self) -> bool:
        if self._kind != "KubeadmControlPlane":
            return self.ready_nodes == self.count
        # In the old generation, a Machine's Ready leaves its Node out.
        found = self._all("Ready", new=not self._world.layout.old).values()
        return sum(bool(ready.status) for ready in found) == self.count

    def _all(self, type: str, new: bool = True) -> dict[str, Condition]:
        return {
            meta.name(machine): condition
            for machine in self._machines
            if (condition := self._world.layout.read(machine, type, new))
        }

    def _remediating(self) -> Condition:
        if marked := self._all("OwnerRemediated"):
            text = summary.of_machines("", "", marked).message
            return _activity("Remediating", text)
        checks = self._all("HealthCheckSucceeded")
        text = ""
        if names := [name for name, c in checks.items() if not c.status]:
            text = (
                f"{summary.machines(names)} {'are' if names[1:] else 'is'} "
                "not healthy (not to be remediated by "
                f"{_REPLACERS[self._kind]})"
            )
        return Condition(
            "Remediating", False, "NotRemediating", text, new=True
        )


def _activity(type: str, text: str) -> Condition:
    """Return a condition that is true while there is something to say."""
    reason = type if text else f"Not{type}"
    return Condition(type, bool(text), reason, text, new=True)
