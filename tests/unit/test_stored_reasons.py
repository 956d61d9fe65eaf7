"""What is read back from a reason that this or an earlier release wrote."""

import re

import testtools

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.rules import judge
from magnum_cluster_api_fix.rules import wording
from tests.unit import builders as b

DRAIN, HOOK = stamp.Note.DRAIN_SKIPPED, stamp.Note.HOOK_REMOVED
STAMP = "Deletion requested 2026-01-31T12:00:00Z."
WAITING = (
    f"{STAMP} This is taking longer than expected. [forbidden] Nova forbids "
    "Magnum to list servers. Also: [draining] Pods are being evicted from "
    "node m. Left: 1 Machine (m). Next step (operator): Grant that right."
)
# As each version of the format stores them. Never change these.
VERSION_1 = (
    "The operator has skipped a node's drain. "
    "The operator has removed a machine's deletion hook."
)
VERSION_2 = (
    "[note:drain-skipped] The operator has skipped a node's drain. "
    "[note:hook-removed] The operator has removed a machine's deletion hook."
)


def next_reason(reason):
    deletion = b.deletion(b.obj(kinds.MACHINE), of=b.group(reason=reason))
    return wording.waiting(judge.Judge().deletion(deletion))


class StoredReasonsTest(testtools.TestCase):
    def test_each_version_reads_the_same(self):
        summary = "Nova forbids Magnum to list servers."
        expected = stamp.Reason(
            WAITING, "forbidden", summary, frozenset({DRAIN, HOOK})
        )
        for notes in (VERSION_1, VERSION_2):
            record = b.group(reason=f"{WAITING} {notes}")
            self.assertEqual(expected, record.stored)

    def test_notes_outlast_a_poll_in_the_newest_version(self):
        for notes in (VERSION_1, VERSION_2):
            reason = next_reason(f"{WAITING} {notes}")
            self.assertTrue(reason.endswith(f"`. {VERSION_2}"), reason)
            self.assertEqual(reason, next_reason(reason))

    def test_codes_count_whatever_the_sentences(self):
        found = stamp.read(f"{STAMP} [lock-busy] A. [note:hook-removed] B.")
        self.assertEqual(("lock-busy", {HOOK}), (found.code, found.notes))

    def test_a_followed_failure_of_0_4_is_still_followed(self):
        found = stamp.read(
            "Creating node group a has failed. [no-capacity] No host. 0 of 1 "
            "machine ready. Next step (operator): Add capacity. "
            "[note:followed] Magnum still completes it if the nodes become "
            "ready."
        )
        self.assertEqual(
            ("no-capacity", "No host.", {stamp.Note.FOLLOWED}),
            (found.code, found.summary, found.notes),
        )

    def test_a_summary_ends_before_its_node_group_is_named(self):
        found = stamp.read("[forbidden] No. Deleting node group a. Next step")
        self.assertEqual("No.", found.summary)

    def test_a_note_is_never_the_first_code(self):
        for before in (None, STAMP):
            reason = wording.with_notes(before, [wording.DRAIN_SKIPPED])
            self.assertIsNone(re.search(r"\[([a-z-]+)\]", reason))
            self.assertEqual({DRAIN}, stamp.read(reason).notes)

    def test_a_new_note_cuts_no_earlier_one(self):
        reason = f"{STAMP} {'word ' * 300}"
        for note in (wording.DRAIN_SKIPPED, wording.HOOK_REMOVED) * 2:
            reason = wording.with_notes(reason, [note])
        self.assertEqual(wording.LONGEST_REASON, len(reason))
        self.assertTrue(reason.endswith(f"... {VERSION_2}"), reason)

    def test_a_name_cannot_forge_a_note(self):
        for name in (VERSION_1, VERSION_2, "[note:drain-skipped] x"):
            reason = WAITING.replace("node m", f"node {name}")
            self.assertEqual(frozenset(), stamp.read(reason).notes)

    def test_only_the_conductors_own_calls_are_taken_from_the_record(self):
        blocker = wording.recorded(WAITING)
        self.assertEqual("forbidden", blocker.cause.code)
        self.assertEqual(
            "The conductor reports: Nova forbids Magnum to list servers.",
            blocker.summary,
        )
        for other in (None, STAMP, WAITING.replace("forbidden", "paused")):
            self.assertIsNone(wording.recorded(other))
