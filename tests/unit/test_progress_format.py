"""Each version of the stored progress, which later releases must read."""

import datetime

import testtools

from magnum_cluster_api_fix.model import progress

VERSION_1 = (
    '{"operations":{"a-uuid":{"began":"2026-01-31T12:00:00Z",'
    '"booted":["0a1b2c3d"],"estimated":true,"joined":true,'
    '"moved_at":"2026-01-31T12:05:00Z","remaining":2,"replaced":3,'
    '"retry_at":"2026-01-31T12:07:00Z","retry_until":"2026-01-31T12:09:00Z",'
    '"tries":4,"wanted":5}},"version":1}'
)


VERSION_2 = (
    '{"operations":{"a-uuid":{"asked":6,"began":"2026-01-31T12:01:00Z",'
    '"blocked_at":"2026-01-31T12:06:00Z","had":3,'
    '"moved_at":"2026-01-31T12:05:00Z","owns_since":"2026-01-31T12:00:00Z",'
    '"remaining":2,"tried_at":"2026-01-31T12:07:00Z","unbuilt":true,'
    '"wanted":5}},"version":2}'
)


def at(minute):
    return datetime.datetime.fromisoformat(f"2026-01-31T12:0{minute}:00+00:00")


class FormatTest(testtools.TestCase):
    def test_version_1(self):
        whole = progress.Progress(
            began=at(0),
            wanted=5,
            remaining=2,
            moved_at=at(5),
            booted=("0a1b2c3d",),
            joined=True,
            replaced=3,
            estimated=True,
            tries=4,
            retry_at=at(7),
        )
        self.assertEqual({"a-uuid": whole}, progress.parse(VERSION_1))
        again = progress.parse(progress.render({"a-uuid": whole}))
        self.assertEqual({"a-uuid": whole}, again)

    def test_version_2(self):
        whole = progress.Progress(
            began=at(1),
            wanted=5,
            remaining=2,
            moved_at=at(5),
            tried_at=at(7),
            owns_since=at(0),
            had=3,
            asked=6,
            blocked_at=at(6),
            unbuilt=True,
        )
        self.assertEqual({"a-uuid": whole}, progress.parse(VERSION_2))
        self.assertEqual(VERSION_2, progress.render({"a-uuid": whole}))

    def test_zeros_survive(self):
        least = {"a-uuid": progress.Progress(at(0), 0, 0, at(0))}
        self.assertEqual(least, progress.parse(progress.render(least)))

    def test_damaged_or_newer_value_counts_as_none(self):
        for value in (
            None,
            "",
            "[]",
            "[" * 100_000,
            VERSION_1[:-1],
            VERSION_1.replace('"version":1', '"version":3'),
            VERSION_1.replace('"wanted":5', '"wanted":"many"'),
            VERSION_1.replace('"wanted":5', '"wanted":Infinity'),
            VERSION_1.replace("12:05:00Z", "noon"),
        ):
            self.assertEqual({}, progress.parse(value), value)
