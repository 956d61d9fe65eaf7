"""The cause that is named for a create that real controllers left waiting."""

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.rules import wording
from tests.unit import builders
from tests.unit import replay
from tests.unit import tables
from tests.unit import test_recordings

# The code, and what the reason must mention.
CREATES = {
    "create-bad-flavor": ("create-refused", "does not exist"),
    "create-bad-image": ("create-refused", "Nova refused"),
    "create-no-host": ("no-capacity", "No valid host"),
    "create-quota": ("quota-exceeded", "used 20 of 20 cores"),
    "create-volume-stuck": ("volume-stuck", "state creating"),
}


def world_of(name):
    world = replay.Replay(f"provider/{name}")
    if name != "create-bad-flavor":
        flavor = world.one(kinds.OS_SERVER)["spec"]["flavor"]
        world.add(Api.FLAVORS, "flavor", flavor)
    if name == "create-volume-stuck":
        world.cloud[Api.VOLUMES][0]["status"] = "creating"
    return world


def plan_for(world, status, depth):
    group = builders.group(
        status=status, age=None, changed_at=world.changed_at
    )
    is_complete = status.endswith("_COMPLETE")
    record = world.record(
        group,
        status="UPDATE_COMPLETE" if is_complete else "UPDATE_IN_PROGRESS",
    )
    snapshot = world.observe(
        test_recordings.QUIET, record, [group], depth=depth
    )
    return builders.plan(snapshot)


class CreatesTest(tables.TableTestCase):
    def check_causes(self, status, depth, operation):
        def said(name, words):
            (verdict,) = plan_for(world_of(name), status, depth).verdicts
            self.assertIs(operation, verdict.work.operation)
            reason = wording.waiting(verdict)
            self.assertNotRegex(reason, test_recordings.NOT_FOR_TENANTS)
            return (
                verdict.blockers[0].cause.code if words in reason else reason
            )

        self.check(
            said, {n: (n, words, code) for n, (code, words) in CREATES.items()}
        )

    def test_every_create_has_a_case(self):
        self.assertEqual(
            [name for name in replay.NAMES if "/create-" in name],
            [f"provider/{name}" for name in CREATES],
        )

    def test_in_a_poll(self):
        self.check_causes("CREATE_IN_PROGRESS", Depth.POLL, Operation.CREATE)

    def test_a_create_that_upstream_calls_complete(self):
        self.check_causes("CREATE_COMPLETE", Depth.FULL, Operation.CREATE)

    def test_a_resize_that_upstream_calls_complete(self):
        self.check_causes("UPDATE_COMPLETE", Depth.FULL, Operation.RESIZE)

    def test_the_reason_says_how_a_machine_gets_another_try(self):
        def says(name, status, words):
            plan = plan_for(world_of(name), status, Depth.POLL)
            return words in wording.waiting(plan.verdicts[0])

        busy, again = "CREATE_IN_PROGRESS", "Magnum tries again at"
        self.check(
            says,
            {
                "quota": ("create-quota", busy, again, True),
                "image": ("create-bad-image", busy, again, True),
                "no host": ("create-no-host", busy, again, True),
                "complete": ("create-quota", "CREATE_COMPLETE", again, False),
            },
        )

    def test_explaining_a_complete_group_writes_nothing(self):
        world = world_of("create-quota")
        plan = plan_for(world, "CREATE_COMPLETE", Depth.FULL)
        self.assertEqual([], builders.writes(plan.steps))

    def test_a_complete_group_with_its_nodes_has_no_cause(self):
        world = world_of("create-quota")
        world.one(kinds.MACHINE)["status"] = {
            "nodeRef": {"name": "node"},
            "conditions": [{"type": "NodeHealthy", "status": "True"}],
        }
        (verdict,) = plan_for(world, "CREATE_COMPLETE", Depth.FULL).verdicts
        self.assertEqual((), verdict.blockers)
