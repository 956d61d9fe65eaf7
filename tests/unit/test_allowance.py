"""How much of the work that can wait one round does."""

import dataclasses
import datetime

import testtools

from magnum_cluster_api_fix.observe import memory
from magnum_cluster_api_fix.observe.allowance import Allowance
from magnum_cluster_api_fix.observe.allowance import Postponed
from tests.unit import builders as b
from tests.unit import replay


class AllowanceTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.allowance = Allowance(10, datetime.timedelta(minutes=5))

    def served(self, costs, minutes_ago=0):
        self.allowance.begin_round()
        return [
            name
            for name, cost in costs.items()
            if self.allowance.take(name, b.ago(minutes_ago), cost)
        ]

    def test_small_work_fills_the_round(self):
        self.assertEqual(["a", "c"], self.served({"a": 6, "b": 6, "c": 4}))

    def test_work_that_is_too_large_for_any_round_is_done_alone(self):
        self.assertEqual(["a"], self.served({"a": 30, "b": 1}))

    def test_those_that_never_fit_are_served_apart_within_ten_minutes(self):
        waiting = dict.fromkeys(map(str, range(100)), 1)
        counts = []
        for minutes_ago in range(10, -1, -1):
            served = self.served({"first": 10} | waiting, minutes_ago)[1:]
            counts.append(len(served))
            for name in served:
                del waiting[name]
        self.assertEqual({}, waiting)
        self.assertEqual([0] * 6, counts[:6])
        self.assertLess(max(counts), 40)


class TryTest(testtools.TestCase):
    """A cluster whose try is due, in a round that has made all its tries."""

    def setUp(self):
        super().setUp()
        data = replay.load("kubeadm/group-quota")
        self.groups = {each["name"]: each for each in data["magnum"]["groups"]}
        data["magnum"]["status"] = "UPDATE_IN_PROGRESS"
        self.groups["full"]["status"] = "CREATE_IN_PROGRESS"
        self.world = replay.Replay("kubeadm/group-quota", data)
        self.looks = memory.new()

    def waits(self, *other_groups):
        seen = self.world.observe_as_recorded(30, looks=self.looks)
        groups = (*seen.record.groups, *other_groups)
        record = dataclasses.replace(seen.record, groups=groups)
        tries = Allowance(1, datetime.timedelta(minutes=5))
        tries.spend(1)
        minutes = (seen.now - self.world.changed_at).total_seconds() / 60
        try:
            self.world.observe(
                minutes,
                record,
                record.operations,
                looks=self.looks,
                tries=tries,
            )
        except Postponed:
            return True
        return False

    def test_try_waits(self):
        self.assertTrue(self.waits())

    def test_another_groups_deletion_does_not(self):
        self.assertFalse(self.waits(b.group("other")))

    def test_another_groups_completion_does_not(self):
        self.groups["default-master"]["status"] = "UPDATE_IN_PROGRESS"
        self.assertFalse(self.waits())

    def test_try_that_cannot_be_made_takes_no_turn(self):
        self.world.cloud_faults["refuses_credential"] = True
        self.assertFalse(self.waits())
