"""How much of the work that can wait one round does."""

import datetime

import testtools

from magnum_cluster_api_fix.observe.allowance import Allowance
from tests.unit import builders as b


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
