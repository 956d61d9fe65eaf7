"""One operation in a cluster of a random shape, and what must hold of it."""

import random
import re

from lab.fake_controllers import meta
from lab.fake_controllers import node
from lab.magnum import rows
from tests.functional.base import GROUP
from tests.functional.base import MASTER
from tests.functional.base import WORKER

OPERATIONS = (
    "create",
    "create-group",
    "grow",
    "shrink",
    "grow-masters",
    "upgrade",
)


class History:
    """The same seed gives the same history. ``told`` is its story."""

    def __init__(self, case, operation, seed, *, heals=None):
        self.case, self.lab, self.operation = case, case.lab, operation
        self.random = random.Random(f"{operation} {seed}")
        self.heals = self.random.random() < 0.6 if heals is None else heals
        self.told = [f"{operation}, seed {seed}, healing {self.heals}"]
        self.project = f"tenant-{operation}-{seed}"
        self.cluster, self.older, self._said = None, {}, {}
        self._shape = {
            "project": self.project,
            "labels": {"auto_healing_enabled": str(self.heals).lower()},
            "masters": self.random.choice((1, 3)),
            "workers": 2,
        }
        if operation == "grow-masters":
            self._shape["masters"] = 1
        if operation != "create":
            groups = {GROUP: 3, "empty": 0}
            self.cluster = self.lab.seed_cluster(groups=groups, **self._shape)
            self.lab.pass_time(hours=1)
            self.older = {
                name: set(self.cluster.names("Machine", name))
                for name in self.cluster.groups()
            }
            self._said = self.statuses()

    def request(self):
        if self.operation == "create":
            self.cluster = self.lab.create_cluster(wait=False, **self._shape)
            # That limit is the tenant's own, and needs no evidence.
            self.cluster.set_row(create_timeout=None)
        elif self.operation == "create-group":
            self.cluster.create_group("new", self.random.choice((1, 2)))
        elif self.operation == "upgrade":
            self.cluster.upgrade()
        else:
            self.cluster.resize(
                *{
                    "grow": (GROUP, self.random.choice((4, 5))),
                    "shrink": (GROUP, 2),
                    "grow-masters": (MASTER, 3),
                }[self.operation]
            )

    def repeat(self):
        """Send the same kind of request again, for each unfinished group."""
        self.told.append("The tenant asks again.")
        if self.operation == "upgrade":
            self.cluster.upgrade()
            return
        for name, group in self.cluster.groups().items():
            if not group.status.endswith("_COMPLETE"):
                self.cluster.resize(name, group.node_count)

    def sicken(self):
        """Break one older worker's Node, if one is left."""
        name = self.random.choice((GROUP, GROUP, WORKER))
        left = self.older.get(name, set())
        left = sorted(left & set(self.cluster.names("Machine", name)))
        if left:
            machine = self.random.choice(left)
            self.told.append(f"The Node of {machine} breaks.")
            self.lab.controllers.break_node(
                machine, self.random.random() < 0.5
            )

    def pass_minutes(self, minutes):
        self.told.append(f"{minutes} minutes pass.")
        self.lab.pass_time(minutes=minutes)

    def statuses(self):
        records = (self.cluster.row(), *self.cluster.groups().values())
        return {record.name: record.status for record in records}

    @property
    def is_complete(self):
        return all(s.endswith("_COMPLETE") for s in self.statuses().values())

    @property
    def codes(self):
        reason = self.cluster.row().status_reason or ""
        return re.findall(r"\[([a-z-]+)\]", reason)

    def poll(self, *, may_fail=False):
        """Poll, and check each status that has changed."""
        self.lab.magnum.poll()
        row, now = self.cluster.row(), self.statuses()
        line = f"{now}: {row.status_reason}"
        if line not in self.told[-2:]:
            self.told.append(line)
        for name, status in now.items():
            self.expect(may_fail or "FAILED" not in status, "A false failure")
            is_new = status != self._said.get(name)
            if is_new and status.endswith("_COMPLETE") and name != row.name:
                self._check_machines(name)
        if row.status.endswith("_COMPLETE"):
            self.expect(self.is_complete, "Complete before its groups")
        if self.operation != "create":
            advice = row.status_reason or ""
            self.expect("cluster delete" not in advice, "Harmful advice")
        self._said = now

    def _check_machines(self, group):
        wanted = self.cluster.group(group).node_count
        machines = self.cluster.objects("Machine", group)
        older = self.older.get(group, set())
        if self.operation == "upgrade":
            older = set()
            versions = {each["spec"]["version"] for each in machines}
            self.expect(versions <= {rows.NEXT_KUBE_TAG}, "An old version")
        new = [each for each in machines if meta.name(each) not in older]
        ready = node.ready(self.lab.controllers, meta.live(new))
        self.expect(
            len(machines) == wanted and len(ready) >= wanted - len(older),
            f"{group} is complete with {len(ready)} new and ready machines "
            f"among {len(machines)}",
        )

    def expect(self, holds, fault):
        if not holds:
            self.case.fail("\n".join([*self.told, fault]))
