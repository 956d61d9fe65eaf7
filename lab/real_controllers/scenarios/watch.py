"""Follows one cluster's operations, and checks what Magnum says of them."""

from collections.abc import Callable
from collections.abc import Iterable
import json
import re
import time

from lab import cluster as lab_cluster
from lab import shared
from lab.real_controllers.stage import RealStage
from lab.scenarios import updates
from lab.scenarios.stage import Failed

# Longer than a health check's ten minutes, and the conductor's longest wait
# between two tries.
_STILL_MINUTES = 12
_OPERATION_MINUTES = 30
# A poll writes a cluster's records one after another.
_DISAGREEMENT_SECONDS = 60


class Watch:
    """Asks for the stage's cluster. Each wait checks, all along, that:

    - nothing completes before exactly its sound nodes run;
    - while ``is_healthy``, nothing fails and no reason raises an alarm;
    - one operation is not both failed and in progress;
    - no resize or upgrade advises deleting the cluster;
    - etcd keeps its quorum.

    Every change of a record goes into the log ``SCENARIO.log``.

    :param options: those of ``Lab.create_cluster``.
    """

    def __init__(self, stage: RealStage, **options: object) -> None:
        self.is_healthy = True
        self._stage = stage
        self._controllers = stage.lab.controllers
        self._log = shared.folder() / f"{stage.scenario.name}.log"
        self._started = self._agreed = time.monotonic()
        #: The status and the reason, by the record's name.
        self._said: dict[str, tuple[str, str]] = {}
        self._faults: set[str] = set()
        stage.request_cluster(**options)
        self.cluster = stage.cluster

    def write(self, text: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        with open(self._log, "a") as log:
            log.write(f"{minutes:2}:{seconds:02} {text}\n")

    def fault(self, kind: str, details: str) -> None:
        """Make the scenario fail at its end. Only a kind's first is told."""
        if kind not in self._faults:
            self._faults.add(kind)
            self._stage.note(f"{kind}: {details}")
            self.write(f"FAULT {kind}")

    def reaches(self, check: Callable[[], object], minutes: float) -> bool:
        def look_and_check() -> object:
            self._look()
            return check()

        return self._stage.reaches_within(look_and_check, minutes * 60)

    def wait(self, check: Callable[[], object], what: str) -> None:
        """Wait for as long as machines come or go."""
        last, moved = None, 0.0

        def check_while_moving() -> object:
            nonlocal last, moved
            if (now := self._machines()) != last:
                last, moved = now, time.monotonic()
            if time.monotonic() - moved > _STILL_MINUTES * 60:
                raise Failed(
                    f"No machine came or went in {_STILL_MINUTES} minutes of "
                    f"waiting for {what}. {self._describe()}"
                )
            return check()

        if not self.reaches(check_while_moving, _OPERATION_MINUTES):
            raise Failed(f"Waited in vain for {what}. {self._describe()}")

    def let_pass(self, minutes: float) -> None:
        self.reaches(lambda: False, minutes)

    def until_complete(self) -> None:
        def is_complete() -> bool:
            return all(s.endswith("_COMPLETE") for s, _ in self._said.values())

        self.wait(is_complete, "the operation to complete")

    def until_deleted(self) -> None:
        """Delete the cluster. The stage then checks what is left."""
        self.write("Deleting.")
        self._stage.delete()
        self._stage.wait_until_gone()

    def expect(self, *causes: str, minutes: float) -> None:
        """Check that the cluster's reason, and ``explain``, name a cause."""
        right = " or ".join(causes)
        if not self.reaches(lambda: self.cause() in causes, minutes):
            self.fault(
                f"Expected {right} within {minutes} minutes", self._describe()
            )
        done = self._stage.command("explain")
        operations = json.loads(done.stdout or "{}").get("deletions", [])
        named = _deepest(
            cause["cause"] for one in operations for cause in one["causes"][:1]
        )
        self._stage.is_stuck(named, right)
        if named not in causes:
            self.fault(
                f"Expected {right} from explain",
                f"it named {named}. {done.stderr.strip()[-300:]}",
            )

    def status(self) -> str:
        return self._said[self.cluster.name][0]

    def reason(self) -> str:
        return self._said[self.cluster.name][1]

    def cause(self) -> str:
        return _deepest(_codes(self.reason()))

    def _describe(self) -> str:
        return f"Magnum says {self.status()}: {self.reason()}"

    def _machines(self) -> object:
        servers = [server.name for server in self.cluster.servers()]
        return servers, self._controllers.guests.sound(self.cluster.stack_id)

    def _look(self) -> None:
        row, groups = self.cluster.row(), list(self.cluster.groups().values())
        if row is None:
            raise Failed("The cluster's record has gone.")
        for record in (row, *groups):
            said = (record.status, record.status_reason or "")
            before = self._said.get(record.name, ("", ""))
            if said == before:
                continue
            self._said[record.name] = said
            self.write(f"{record.name} {said[0]}: {said[1]}")
            self._check_words(record.name, *said)
            if said[0].endswith("_COMPLETE") and said[0] != before[0]:
                for group in groups if record is row else [record]:
                    self._check_nodes(group, row.cluster_template.labels)
        self._check_agreement()
        members = self._controllers.endpoints.members(self.cluster.stack_id)
        if members and 2 * sum(members.values()) <= len(members):
            raise Failed(f"etcd has lost its quorum: {members}")

    def _check_words(self, name: str, status: str, reason: str) -> None:
        said = f"{name} is {status}: {reason}"
        if self.is_healthy and status.endswith("_FAILED"):
            self.fault("A false failure", said)
        elif self.is_healthy and set(_codes(reason)) - updates.NO_ALARM:
            self.fault("A false alarm", said)
        if status.startswith("UPDATE_") and "coe cluster delete" in reason:
            self.fault("Harmful advice", said)

    def _check_nodes(
        self, group: lab_cluster.Group, labels: dict[str, str]
    ) -> None:
        version = labels["kube_tag"]
        sound = self._controllers.guests.sound(self.cluster.stack_id)
        versions = [
            sound.get(server.name, "not sound")
            for server in self.cluster.servers(group.name)
        ]
        if versions != [version] * group.node_count:
            self.fault(
                "A false completion",
                f"{group.name} wants {group.node_count} of {version}, and "
                f"has {versions}.",
            )

    def _check_agreement(self) -> None:
        statuses = {name: said[0] for name, said in self._said.items()}
        ends = {status.partition("_")[2] for status in statuses.values()}
        if not ends >= {"FAILED", "IN_PROGRESS"}:
            self._agreed = time.monotonic()
        elif time.monotonic() - self._agreed > _DISAGREEMENT_SECONDS:
            self.fault("Both failed and in progress", str(statuses))


def _codes(reason: str) -> list[str]:
    return re.findall(r"\[([a-z-]+)\]", reason)


def _deepest(codes: Iterable[str]) -> str:
    """Return the first code, but for that of waiting for another group."""
    return next((c for c in codes if c != "rollout-waiting"), "none")
