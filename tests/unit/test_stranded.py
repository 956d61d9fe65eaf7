"""Which records depend on a conductor, and how they are handed back."""

from magnum_cluster_api_fix.command.common import stranded
from tests.unit import builders as b
from tests.unit import tables

WAIT = "[no-capacity] No host. Magnum tries again at 2026-01-31T12:08:00Z."
FAILED = f"{WAIT} [note:followed] It can still complete."
REMARK = "[note:not-applied] Not applied: node_taints."
STAMP = "Deletion requested 2026-01-31T12:00:00Z."
LEFT = f"{STAMP} If it does not finish, contact the operator."
SKIPPED = "[note:drain-skipped] The operator has skipped a node's drain."
UPDATING, DELETING = "UPDATE_IN_PROGRESS", "DELETE_IN_PROGRESS"

GROUPS = {
    "complete": ("UPDATE_COMPLETE", None, None),
    "upstream's wait": (UPDATING, None, None),
    "upstream's failure": ("UPDATE_FAILED", "Machine [a] is bad.", None),
    "upstream's deletion": (DELETING, None, None),
    "refused for good": ("UPDATE_FAILED", "[request-refused] No.", None),
    "waiting": (UPDATING, WAIT, (UPDATING, None)),
    "failed": ("CREATE_FAILED", FAILED, ("CREATE_IN_PROGRESS", None)),
    "resized again by upstream": (UPDATING, FAILED, (UPDATING, None)),
    "completed by upstream": (
        "UPDATE_COMPLETE",
        WAIT,
        ("UPDATE_COMPLETE", None),
    ),
    "a remark stays": (UPDATING, f"{WAIT} {REMARK}", (UPDATING, REMARK)),
    "a remark alone": (UPDATING, REMARK, None),
    "deleting": (DELETING, f"{STAMP} [draining] Soon.", (DELETING, LEFT)),
    "a stamp under another status": ("UPDATE_FAILED", LEFT, (DELETING, LEFT)),
    "an override stays known": (
        DELETING,
        f"{STAMP} [draining] Soon. {SKIPPED}",
        (DELETING, f"{LEFT} {SKIPPED}"),
    ),
    "a deletion that was handed back": (DELETING, f"{LEFT} {SKIPPED}", None),
    "deleted": ("DELETE_COMPLETE", STAMP, None),
}


class StrandedTest(tables.TableTestCase):
    def test_node_group(self):
        def handed_back(status, reason):
            group = b.group(status=status, reason=reason)
            found = stranded.in_cluster(b.record(group))
            return next(((each.status, each.reason) for each in found), None)

        self.check(handed_back, GROUPS)
