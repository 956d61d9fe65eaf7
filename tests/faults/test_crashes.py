"""The conductor dies at each write that a clean deletion makes."""

import collections
import dataclasses

from tests import faults
from tests.faults import deletions
from tests.faults import wiretap


@dataclasses.dataclass(frozen=True)
class Point:
    stage: str
    side: str
    call: wiretap.Call
    nth: int

    def __str__(self):
        return f"{self.stage}: {self.side} {self.call} (no. {self.nth})"


def crash_points(calls_by_stage):
    """Both sides of every write.

    Nothing outside changes between one write and the next, so the quick run
    lets "before" the next stand for "after" the one.
    """
    points = []
    for stage, calls in calls_by_stage.items():
        writes = [call for call in calls if call.is_write]
        seen = collections.Counter()
        for number, call in enumerate(writes, 1):
            seen[call] += 1
            points.append(Point(stage, wiretap.BEFORE, call, seen[call]))
            if faults.EXHAUSTIVE or number == len(writes):
                points.append(Point(stage, wiretap.AFTER, call, seen[call]))
    return points


class CrashTest(deletions.FaultTestCase):
    def crash_everywhere(self, supply, services):
        """Quickly, a deletion dies at all the points that it still reaches.

        Exhaustively, each dies just once.
        """
        calls, _ = self.record(next(supply))
        pending = crash_points(calls)
        self.assertLessEqual(services, {p.call.service for p in pending})
        while pending:
            points = pending[:1] if faults.EXHAUSTIVE else list(pending)
            met = self.play(next(supply), points)
            self.assertNotEqual([], met, f"Never reached {pending[0]}")
            pending = [point for point in pending if point not in met]

    def play(self, deletion, points):
        met = []
        for stage in deletion.stages:
            deletion.prepare(stage)
            while self.crashes(deletion, stage, points, met):
                self.assert_row_outlives_servers(deletion, str(met[-1]))
                self.restart()
                if deletion.completions() and deletion.row():
                    # Magnum notifies first and then destroys the rows, so a
                    # crash in between repeats both.
                    self.assertEqual(1, len(deletion.completions()))
                    self.lab.magnum.clear_notifications()
                if stage == deletions.REQUEST:
                    if deletion.is_stamped():
                        break
                    self.assert_nothing_begins(deletion, met[-1])
        story = "; ".join(map(str, met))
        self.assert_finishes(deletion, story)
        self.lab.magnum.poll()
        outcomes = [note.outcome for note in deletion.completions()]
        self.assertIn(outcomes, ([], ["success"]), story)
        return met

    def crashes(self, deletion, stage, points, met):
        def kill(*where):
            point = Point(stage, *where)
            due = point in points and point not in met
            if due:
                met.append(point)
            return due

        try:
            with self.tap.listening(kill):
                deletion.act(stage)
        except wiretap.Crash:
            return True
        self.assert_row_outlives_servers(deletion, stage)
        return False

    def assert_nothing_begins(self, deletion, point):
        """A request that was not stamped is lost whole, and is made again."""
        cluster = deletion.cluster
        before = cluster.object()
        self.lab.magnum.poll()
        self.assertEqual(before, cluster.object(), str(point))
        for row in (cluster.row(), *cluster.groups().values()):
            self.assertRegex(row.status, "^(CREATE|UPDATE)_COMPLETE$")
        self.lab.magnum.clear_notifications()

    def test_group(self):
        self.crash_everywhere(
            deletions.GroupDeletion.supply(self.lab),
            {wiretap.DATABASE, wiretap.KUBERNETES, wiretap.QUEUE},
        )

    def test_cluster(self):
        self.crash_everywhere(
            deletions.ClusterDeletion.supply(self.lab),
            {
                wiretap.DATABASE,
                wiretap.HELM,
                wiretap.KUBERNETES,
                wiretap.QUEUE,
                "Keystone",
                "Neutron",
                "Octavia",
            },
        )

    def test_autoscaler_goes_despite_crashes_around_helm(self):
        deletion = deletions.ClusterDeletion(
            self.lab, {"auto_scaling_enabled": "true"}
        )
        self.assertNotEqual([], self.releases())
        helm = wiretap.Call(wiretap.HELM, "delete", "release")
        points = [
            Point(deletions.BALANCERS_GONE, side, helm, 1)
            for side in (wiretap.BEFORE, wiretap.AFTER)
        ]
        self.assertEqual(points, self.play(deletion, points))
        self.assertEqual([], self.releases())

    def releases(self):
        return self.lab.kube.names("Secret", {"owner": "helm"})
