"""The causes of creates and upgrades that version 0.3.0 judged wrongly."""

from magnum_cluster_api_fix.rules import wording
from tests.unit import builders
from tests.unit import replay
from tests.unit import tables
from tests.unit import test_recordings

FOLDER = "kubeadm-0.3"
MASTER, WORKER = "default-master", "default-worker"
NOT_READY = "control-plane-not-ready"
# A node group, words of its reason, and its root cause.
CAUSES = {
    "api-down-half-failed": (MASTER, "API cannot be reached", NOT_READY),
    "cabpk-down-unnamed": (MASTER, "webhook", "controller-down"),
    "group-never-joins": ("pool", "console log show", "node-not-joined"),
    "never-init-no-way-out": (MASTER, "console log show", "node-not-joined"),
    "upgrade-image-deleted": (MASTER, "could not be found", "create-refused"),
}


def snapshot_of(name, minutes=0, **more):
    """Return what a poll sees, so many minutes after the recording."""
    world = replay.Replay(f"{FOLDER}/{name}")
    return world.observe_as_recorded(minutes, **more)


def verdict_on(name, group, minutes=0):
    verdicts = builders.plan(snapshot_of(name, minutes)).verdicts
    return next(v for v in verdicts if v.work.group.name == group)


class CausesTest(tables.TableTestCase):
    def test_root_causes(self):
        def found(name, group, words):
            verdict = verdict_on(name, group)
            reason = wording.waiting(verdict)
            self.assertNotRegex(reason, test_recordings.NOT_FOR_TENANTS)
            code = verdict.root.blockers[0].cause.code
            return code if words in reason else reason

        self.check(found, {name: (name, *row) for name, row in CAUSES.items()})
