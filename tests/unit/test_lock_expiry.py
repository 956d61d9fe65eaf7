"""When another holder's lock counts as expired."""

import datetime
from unittest import mock

import testtools

from magnum_cluster_api_fix.engine import lock


def lease(seconds_ago=0, **spec):
    now = datetime.datetime.now(datetime.timezone.utc)
    renewed = now - datetime.timedelta(seconds=seconds_ago)
    return {"spec": {"renewTime": renewed.isoformat(), **spec}}


class ExpiryTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.seconds = 0
        self.patch(lock, "time", mock.Mock(monotonic=lambda: self.seconds))
        self.expiry = lock.Expiry()

    def passed_at(self, seconds, seen):
        self.seconds = seconds
        return self.expiry.has_passed("name", seen)

    def test_holders_clock_does_not_matter(self):
        for skew in (-3600, 0, 70, 3600):
            seen = lease(skew)
            found = [self.passed_at(each, seen) for each in (0, 60, 61)]
            self.assertEqual([False, False, True], found, skew)

    def test_renewal_starts_the_wait_again(self):
        self.passed_at(0, lease(10))
        self.assertFalse(self.passed_at(61, lease(5)))

    def test_holders_own_duration_counts(self):
        seen = lease(leaseDurationSeconds=300)
        found = [self.passed_at(each, seen) for each in (0, 300, 301)]
        self.assertEqual([False, False, True], found)

    def test_ancient_or_unreadable_lease_has_expired(self):
        for seen in (lease(2 * 86400), lease(renewTime="never"), {}):
            self.assertTrue(self.passed_at(0, seen), seen)

    def test_threads_take_turns_unless_one_hangs(self):
        turns = lock.Turns()
        with turns.take("a"), turns.take("b"):
            self.assertRaises(lock.Busy, turns.take("a").__enter__)
            self.seconds = lock.LONGEST_SILENCE + lock.LEASE_SECONDS + 1
            late = turns.take("a")
            late.__enter__()
        # The one that hung must not free its successor's turn.
        self.assertRaises(lock.Busy, turns.take("a").__enter__)
        late.__exit__(None, None, None)
