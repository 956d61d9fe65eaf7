"""Whole creates, resizes and upgrades, with seeded random noise.

``LAB_HISTORIES=N`` tries N seeds of each kind.
"""

import contextlib
import os

from magnum_cluster_api_fix import upstream
from tests import base
from tests import faults
from tests.faults import histories

SEEDS = range(
    int(os.environ.get("LAB_HISTORIES", 6 if faults.EXHAUSTIVE else 1))
)
# The longest that each harmless delay lasts, in minutes, with auto-healing
# and without. Auto-healing takes a longer one for a fault.
DELAYS = {
    "boot": (8, 45),
    "join": (8, 8),
    "ready": (4, 4),
    "drain": (45, 45),
    "core": (45, 45),
    "provider": (8, 45),
    "kubernetes": (45, 45),
    "nova": (45, 45),
    "pause": (45, 45),
}


class HistoryTestCase(base.LabTestCase):
    def histories(self, operation, **options):
        if operation == "grow-masters" and not upstream.can_resize_masters():
            self.skipTest("These releases cannot resize masters.")
        for seed in SEEDS:
            self.lab.reset()
            self.lab.controllers.holds.clear()
            yield histories.History(self, operation, seed, **options)

    def add_noise(self, history):
        """Let something happen that is no fault of the operation."""
        noise = history.random.choice(("sick", "disk", "restart", "health"))
        history.told.append(f"Noise: {noise}.")
        if noise == "sick":
            history.sicken()
        elif noise == "disk":
            history.cluster.hold("pressure")
        elif noise == "restart":
            self.lab.magnum.restart()
        else:
            self.lab.magnum.poll_health()


class HealthyTest(HistoryTestCase):
    """It never fails, never completes early, and completes in the end."""

    @contextlib.contextmanager
    def delayed(self, history, delay):
        lab, cluster = self.lab, history.cluster
        if delay in ("core", "provider"):
            end = lab.controllers.take_down(delay)
        elif delay == "kubernetes":
            lab.kube.faults.inject(503)
            end = lab.kube.faults.clear
        elif delay == "nova":
            lab.cloud.faults.inject(503, path="^/compute")
            end = lab.cloud.faults.clear
        elif delay == "pause":
            cluster.pause()
            end = lambda: cluster.pause(False)  # noqa: E731
        else:
            end = cluster.hold(delay)
        try:
            yield
        finally:
            end()

    def play(self, operation):
        for history in self.histories(operation):
            if history.cluster and history.random.random() < 0.5:
                history.sicken()
                self.lab.controllers.settle()
            history.request()
            history.poll()
            for _ in range(8):
                if not history.is_complete:
                    self.add_noise(history)
                    self.wait_a_while(history)
            for _ in range(4):
                self.lab.controllers.settle()
                history.poll()
            history.expect(history.is_complete, "It does not complete")

    def wait_a_while(self, history):
        controllers, chance = self.lab.controllers, history.random
        delay = chance.choice(sorted(DELAYS))
        longest = DELAYS[delay][0 if history.heals else 1]
        history.told.append(f"Delay: {delay}.")
        with self.delayed(history, delay):
            for _ in range(2):
                # Magnum's outages do not stop the controllers.
                controllers.settle()
                history.poll()
                history.pass_minutes(chance.randint(1, longest // 2))
            controllers.settle()
            history.poll()
        for _ in range(chance.randint(4, 7)):
            controllers.step()
            history.poll()

    def test_create(self):
        self.play("create")

    def test_create_group(self):
        self.play("create-group")

    def test_grow(self):
        self.play("grow")

    def test_shrink(self):
        self.play("shrink")

    def test_grow_masters(self):
        self.play("grow-masters")

    def test_upgrade(self):
        self.play("upgrade")


class BlockedTest(HistoryTestCase):
    """It names its cause, fails, and completes once the advice is followed."""

    def block(self, history, blocker):
        """Return the cause, and what mends it for new machines."""
        cloud, project = self.lab.cloud, history.project
        if blocker == "quota":
            servers = history.cluster.servers() if history.cluster else ()
            cloud.server_quotas[project] = len(servers)
            return "quota-exceeded", cloud.server_quotas.clear
        if blocker == "hosts":
            cloud.without_hosts.add(project)
            return "no-capacity", cloud.without_hosts.clear
        if blocker == "image":
            return "node-not-joined", history.cluster.spoil_image()
        return "node-not-ready", history.cluster.hold("ready")

    def play(self, operation):
        blockers = ("quota", "hosts", "image", "network")
        for history in self.histories(operation):
            blocker = history.random.choice(blockers)
            history.told.append(f"Blocker: {blocker}.")
            # A hold needs the cluster's name, and no controller has run yet.
            is_first = operation == "create" and blocker not in blockers[:2]
            if is_first:
                history.request()
            cause, mend = self.block(history, blocker)
            if not is_first:
                history.request()
            self.run_until(history, lambda h=history: self.has_failed(h), 60)
            history.expect(cause in history.codes, f"Expected {cause}")
            mend()
            if blocker == "image":
                history.repeat()
            self.run_until(history, lambda h=history: h.is_complete, 30)

    def has_failed(self, history):
        ends = {s.partition("_")[2] for s in history.statuses().values()}
        is_split = ends >= {"FAILED", "IN_PROGRESS"}
        history.expect(not is_split, "Both failed and in progress")
        return "FAILED" in ends

    def run_until(self, history, check, minutes):
        while True:
            for _ in range(2):
                self.lab.controllers.settle()
                history.poll(may_fail=True)
            if check():
                return
            history.expect(minutes > 0, "It does not end")
            passed = history.random.randint(3, 8)
            history.pass_minutes(passed)
            minutes -= passed
            if history.random.random() < 0.3:
                self.lab.magnum.restart()

    def test_create(self):
        self.play("create")

    def test_create_group(self):
        self.play("create-group")

    def test_grow(self):
        self.play("grow")

    def test_grow_masters(self):
        self.play("grow-masters")

    def test_upgrade(self):
        self.play("upgrade")
