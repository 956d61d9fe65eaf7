"""The causes of creates and upgrades that version 0.3.0 judged wrongly."""

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.observe import memory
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
    "api-down-early": (MASTER, "API cannot be reached", NOT_READY),
    "api-down-half-failed": (MASTER, "API cannot be reached", NOT_READY),
    "cabpk-down-unnamed": (MASTER, "webhook", "controller-down"),
    "complete-etcd-crashing": (MASTER, "etcd or API server of", NOT_READY),
    "corrected-no-healing": (MASTER, "n6gjn-cg24t", "node-not-joined"),
    "group-never-joins": ("pool", "coe cluster resize", "node-not-joined"),
    "healthy-slow-cni-create": (MASTER, "Wait.", "in-progress"),
    "never-init-no-way-out": (MASTER, "To replace the", "node-not-joined"),
    "upgrade-image-deleted": (MASTER, "could not be found", "create-refused"),
}


def snapshot_of(name, minutes=0, **more):
    """Return what a poll sees, so many minutes after the recording."""
    world = replay.Replay(f"{FOLDER}/{name}")
    return world.observe_as_recorded(minutes, **more)


def as_it_should_be(name):
    """Return a recording, with a wrong completion taken back."""
    data = replay.load(f"{FOLDER}/{name}")
    if name == "complete-etcd-crashing":
        masters = data["magnum"]["groups"][0]
        masters["status"] = data["magnum"]["status"] = "UPDATE_IN_PROGRESS"
        masters["changed_at"] = "2026-12-31T19:31:45Z"
    return replay.Replay(f"{FOLDER}/{name}", data)


def verdicts_on(world, minutes=0):
    return builders.plan(world.observe_as_recorded(minutes)).verdicts


def codes(verdicts):
    found = (each.cause.code for v in verdicts for each in v.blockers)
    return set(found) - {"rollout-waiting"}


def set_condition(raw, type_, status, reason=""):
    """Change a condition in both styles."""
    for holder in (raw["status"], raw["status"]["v1beta2"]):
        for condition in holder["conditions"]:
            if condition["type"] == type_:
                condition.update(status=status, reason=reason)


def verdict_on(name, group, minutes=0):
    verdicts = verdicts_on(as_it_should_be(name), minutes)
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

    def test_every_recording_has_a_case(self):
        self.assertEqual(
            [name for name in replay.NAMES if name.startswith(FOLDER)],
            sorted(f"{FOLDER}/{name}" for name in CAUSES),
        )

    def test_no_group_has_another_cause_then_or_later(self):
        def found(name, minutes):
            return codes(verdicts_on(as_it_should_be(name), minutes))

        late = {"healthy-slow-cni-create": "node-not-ready"}
        self.check(
            found,
            {
                f"{name}, {minutes}": (
                    *(name, minutes),
                    {late.get(name, code) if minutes else code},
                )
                for name, (_, _, code) in CAUSES.items()
                for minutes in (0, 6, 40)
            },
        )

    def test_an_api_that_is_down_is_not_blamed_on_etcd(self):
        for name in ("api-down-early", "api-down-half-failed"):
            for verdict in verdicts_on(as_it_should_be(name)):
                self.assertNotIn("etcd", wording.waiting(verdict))

    def test_a_healthy_cluster_is_not_called_unready_in_an_upgrade(self):
        reason = wording.waiting(verdict_on("cabpk-down-unnamed", MASTER))
        self.assertIn("0 of 1 machine upgraded.", reason)

    def test_an_event_that_comes_after_a_look_is_soon_seen(self):
        world, looks = as_it_should_be("cabpk-down-unnamed"), memory.new()
        events = world.objects.pop(kinds.EVENT)

        def found(minutes):
            snapshot = world.observe_as_recorded(minutes, looks=looks)
            return codes(builders.plan(snapshot).verdicts)

        self.assertEqual({"in-progress"}, found(0))
        world.objects[kinds.EVENT] = events
        self.assertEqual({"controller-down"}, found(1))

    def test_add_ons_wait_for_the_first_master(self):
        world = as_it_should_be("never-init-no-way-out")
        failed = {"type": "ResourcesApplied", "status": "False"}
        world.objects[kinds.RESOURCE_SET] = [
            {"metadata": {"name": name}, "status": {"conditions": [failed]}}
            for kind, name in snapshot_of(
                "never-init-no-way-out"
            ).names.add_ons
            if kind == kinds.RESOURCE_SET
        ]
        self.assertEqual({"node-not-joined"}, codes(verdicts_on(world)))

    def test_a_first_master_that_serves_and_has_no_node(self):
        world = as_it_should_be("never-init-no-way-out")
        for type_ in ("ControlPlaneInitialized", "RemoteConnectionProbe"):
            set_condition(world.one(kinds.CLUSTER), type_, "True")
        self.assertIn(
            "the cloud controller has not set up its Node",
            wording.waiting(verdicts_on(world)[0]),
        )
