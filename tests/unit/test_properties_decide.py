"""What holds of every plan. Each world is made from its seed alone."""

import random

import testtools

from magnum_cluster_api_fix.command.common import simulation
from magnum_cluster_api_fix.engine.gate import Gate
from magnum_cluster_api_fix.engine.gate import Refused
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.snapshot import Snapshot
from tests import lanes
from tests.unit import builders
from tests.unit import fakes
from tests.unit import oracle
from tests.unit import worlds


def due(snapshot, permissions):
    """Later steps count on these, and are decided again after them."""
    steps = builders.decision(snapshot, permissions).due
    return [action for step in steps for action in oracle.destructive(step)]


def stages(snapshot, permissions):
    """Yield each stage of a dry run, with the world that it starts from."""
    history = History(snapshot.record)
    while steps := builders.decision(snapshot, permissions, history).due:
        yield snapshot, steps
        snapshot = simulation.after(snapshot, steps)
        done = [step.but(result=Result.DONE) for step in steps]
        history = history.after(done, snapshot)


def sort_of(action):
    if isinstance(action, actions.DeleteResource):
        return action.resource.api
    return type(action)


class DecideTest(testtools.TestCase):
    def test_no_destructive_action_lacks_its_evidence(self):
        checked = set()
        for seed in range(40 * lanes.EXAMPLES):
            dice = random.Random(seed)
            world = worlds.World(dice)
            snapshot = world.snapshot
            for read in dice.sample(worlds.READS, dice.choice((0, 0, 1, 2))):
                snapshot = worlds.with_unknown(snapshot, read)
            for seen, steps in stages(snapshot, world.permissions):
                for action in (
                    a for s in steps for a in oracle.destructive(s)
                ):
                    asked = seen.but(record=snapshot.record)
                    known = oracle.Oracle(asked, world.permissions)
                    self.assertEqual(
                        [], known.lacking(action), f"{seed}: {action}"
                    )
                    checked.add(sort_of(action))
        # Or the worlds no longer reach the code that they are meant for.
        expected = {
            *(
                actions.RemoveTopologyEntry,
                actions.DeleteObject,
                actions.DeleteCluster,
            ),
            *(actions.RemoveFinalizers, actions.Annotate, actions.Unpause),
            *(actions.DeleteAddOn, actions.UninstallAutoscaler),
            *(actions.DestroyRecords, actions.DeleteCertificates),
            *(actions.HandOver, Api.SERVERS, Api.SERVER_GROUPS, Api.PORTS),
            *(Api.BALANCERS, Api.FLOATING_IPS, Api.CREDENTIALS, Api.NETWORKS),
        }
        self.assertEqual(set(), expected - checked)

    def test_gate_admits_all_that_is_planned(self):
        for seed in range(20 * lanes.EXAMPLES):
            dice = random.Random(seed)
            world = worlds.World(dice)
            snapshot, permissions = world.snapshot, world.permissions
            for read in dice.sample(worlds.READS, dice.choice((0, 0, 1))):
                snapshot = worlds.with_unknown(snapshot, read)
            for seen, steps in stages(snapshot, permissions):
                for step in steps:
                    gate = Gate(seen, permissions, fakes.Now(seen), step.owner)
                    for action in step.actions:
                        try:
                            gate.admit(action)
                        except Refused as refusal:
                            self.fail(f"{seed}: {action}: {refusal}")

    def test_gate_admits_nothing_on_a_snapshot_with_no_read(self):
        refused = set()
        for seed in range(4 * lanes.EXAMPLES):
            world = worlds.World(random.Random(seed))
            seen, permissions = world.snapshot, world.permissions
            blank = Snapshot.of_record(seen.now, seen.policy, seen.record)
            for step in builders.plan(seen, permissions).planned:
                gate = Gate(blank, permissions, fakes.Now(seen), step.owner)
                for action in oracle.destructive(step):
                    self.assertRaises(Refused, gate.admit, action)
                    refused.add(type(action))
        self.assertGreater(len(refused), 8)

    def test_unknown_read_never_adds_a_destructive_action(self):
        for seed in range(4 * lanes.EXAMPLES):
            world = worlds.World(random.Random(seed))
            permissions = world.permissions
            # With this flag the operator answers for what cannot be read.
            if permissions.allows(Flag.INFRASTRUCTURE_GONE):
                continue
            steps = builders.plan(world.snapshot, permissions).planned
            before = {str(a) for s in steps for a in oracle.destructive(s)}
            for read in worlds.READS:
                unknown = worlds.with_unknown(world.snapshot, read)
                after = set(map(str, due(unknown, permissions)))
                self.assertEqual(set(), after - before, f"{seed}: {read}")
