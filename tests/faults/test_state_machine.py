"""Requests, polls, controllers, crashes and faults, in any order."""

import contextlib
import dataclasses
import itertools
import os

import hypothesis
from hypothesis import stateful
from hypothesis import strategies as st

from lab import cluster as lab_cluster
from lab import faults as lab_faults
from lab.fake_cloud import state
from lab.fake_controllers import meta
from magnum_cluster_api_fix.model import stamp
from tests import faults
from tests.faults import deletions
from tests.faults import wiretap

SETTINGS = hypothesis.settings(
    max_examples=30 if faults.EXHAUSTIVE else 4,
    stateful_step_count=40 if faults.EXHAUSTIVE else 25,
    derandomize="HYPOTHESIS_RANDOM" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
    # Shrinking would replay minutes of lab time.
    phases=[hypothesis.Phase.generate],
    report_multiple_bugs=False,
)

CLUSTERS = st.sampled_from((0, 0, 1))
GROUPS = st.sampled_from(("blue", "green"))
ANY_GROUP = st.sampled_from(("blue", "green", lab_cluster.WORKER))
# No hang: upstream's creates and upgrades have no timeouts.
FAULTS = st.sampled_from(
    (
        500,
        403,
        409,
        lab_faults.RESET,
        lab_faults.RESET_AFTER,
        lab_faults.CUT_OFF,
    )
)
PATHS = st.sampled_from(
    (
        "^/api",
        "/clusters/",
        "/leases",
        "/machinedeployments",
        "/machines",
        "/openstackmachines",
        "/secrets",
        "^/compute",
        "^/identity",
        "^/load-balancer",
    )
)


@dataclasses.dataclass
class Tracked:
    """What a cluster's owner knows of it."""

    cluster: lab_cluster.Cluster
    #: The names of the groups that must stay, by UUID.
    kept: dict[str, str]
    #: Of those, the ones that have been seen in the topology.
    entered: set[str] = dataclasses.field(default_factory=set)
    #: The servers that no resize or upgrade may have replaced, by group.
    servers: dict[str, set[str]] = dataclasses.field(default_factory=dict)
    #: The UUIDs of the groups that must go.
    doomed: set[str] = dataclasses.field(default_factory=set)
    deleted: bool = False


class Deletions(stateful.RuleBasedStateMachine):
    def __init__(self, case):
        super().__init__()
        self.case, self.lab = case, case.lab
        self.lab.reset()
        self.lab.controllers.holds.clear()
        # Nobody lives to release a lock that is held.
        self.lab.magnum.configure(lock_timeout=0)
        self.tracked = [self.seed("blue", "green"), self.seed("blue")]
        self.stale_jobs = []
        self.fatal_write = None
        self.crashed = False

    def seed(self, *groups):
        cluster = self.lab.seed_cluster(
            groups=dict.fromkeys(groups, 1), workers=0
        )
        cluster.add_balancer()
        kept = {row.uuid: name for name, row in cluster.groups().items()}
        servers = {
            name: {server.id for server in cluster.servers(name)}
            for name in kept.values()
        }
        return Tracked(cluster, kept, servers=servers)

    def conduct(self, work):
        """Run it in the conductor, and say whether that lived."""
        writes = itertools.count(1)

        def kill(side, call, nth):
            return side == wiretap.AFTER and next(writes) == self.fatal_write

        try:
            with self.case.tap.listening(kill):
                work()
        except wiretap.Crash:
            self.fatal_write, self.crashed = None, True
            self.restart()
            return False
        return True

    def change(self, work):
        """Magnum may refuse a change, and a fault may fail it."""
        with contextlib.suppress(Exception):
            self.conduct(work)

    def find(self, number, name):
        tracked = self.tracked[number]
        return tracked, tracked.cluster.row() and tracked.cluster.group(name)

    @stateful.initialize(number=CLUSTERS, name=GROUPS, drains=st.booleans())
    def begin_with_a_deletion(self, number, name, drains):
        if drains:
            self.tracked[number].cluster.hold("drain", name)
        self.delete_group(number, name)

    @stateful.rule(number=CLUSTERS, name=GROUPS)
    def delete_group(self, number, name):
        tracked, group = self.find(number, name)
        if not group:
            return
        lived = self.conduct(lambda: tracked.cluster.delete_group(name))
        if lived or stamp.parse(tracked.cluster.group(name).status_reason):
            tracked.kept.pop(group.uuid, None)
            tracked.servers.pop(name, None)
            tracked.doomed.add(group.uuid)

    @stateful.rule(number=CLUSTERS)
    def delete_cluster(self, number):
        tracked = self.tracked[number]
        if tracked.cluster.row():
            self.conduct(tracked.cluster.delete)
            status = tracked.cluster.row().status
            tracked.deleted |= status == "DELETE_IN_PROGRESS"

    @stateful.rule(number=CLUSTERS, name=GROUPS)
    def create_or_recreate(self, number, name):
        tracked, group = self.find(number, name)
        if tracked.cluster.row() and not group:
            self.change(lambda: tracked.cluster.create_group(name))
            if group := tracked.cluster.group(name):
                tracked.kept[group.uuid] = name

    @stateful.rule(number=CLUSTERS, name=ANY_GROUP, count=st.integers(1, 2))
    def resize(self, number, name, count):
        tracked, group = self.find(number, name)
        if group:
            tracked.servers.pop(name, None)
            self.change(lambda: tracked.cluster.resize(name, count))

    @stateful.rule(number=CLUSTERS, name=ANY_GROUP)
    def upgrade(self, number, name):
        tracked, group = self.find(number, name)
        if group:
            tracked.servers.clear()
            self.change(lambda: tracked.cluster.upgrade(name))

    @stateful.rule(steps=st.sampled_from((0, 1, 3, 8)))
    def step_and_poll(self, steps):
        self.step(steps)
        self.conduct(self.lab.magnum.poll)

    @stateful.rule(steps=st.integers(1, 4))
    def step(self, steps):
        for _ in range(steps):
            if not self.lab.controllers.step():
                break

    @stateful.rule()
    def poll_with_stale_rows(self):
        jobs, self.stale_jobs = self.stale_jobs, self.lab.magnum.status_jobs()
        self.conduct(lambda: [job() for job in jobs])

    @stateful.rule()
    def poll_health(self):
        self.conduct(self.lab.magnum.poll_health)

    @stateful.rule()
    def restart(self):
        self.stale_jobs = []
        self.case.restart()

    @stateful.rule(write=st.integers(1, 6))
    def crash_soon(self, write):
        self.fatal_write = write

    @stateful.rule(kind=FAULTS, path=PATHS, times=st.sampled_from((1, 4, 30)))
    def fail(self, kind, path, times):
        for service in (self.lab.kube, self.lab.cloud):
            service.faults.inject(kind, path=path, times=times)

    @stateful.invariant()
    def no_row_goes_while_its_server_lives(self):
        for tracked in self.tracked:
            cluster = tracked.cluster
            rows = cluster.groups() if cluster.row() else {}
            for server in cluster.servers():
                self.case.assertIn(server.group, rows)

    @stateful.invariant()
    def nothing_unasked_is_touched(self):
        for tracked in self.tracked:
            if not tracked.deleted:
                self.assert_cluster_is_whole(tracked.cluster)
                self.assert_groups_are_whole(tracked)

    def assert_cluster_is_whole(self, cluster):
        case, cloud = self.case, self.lab.cloud
        case.assertNotIn("DELETE", cluster.row().status)
        case.assertFalse(meta.deleting(cluster.object()))
        secret = f"{cluster.stack_id}-cloud-config"
        case.assertIsNotNone(self.lab.kube.get("Secret", secret))
        case.assertTrue(state.where(cloud.credentials, name=cluster.uuid))
        case.assertEqual(
            ["ACTIVE"],
            [
                balancer.provisioning_status
                for balancer in cloud.balancers.values()
                if balancer.description.endswith(cluster.uuid)
            ],
        )

    def assert_groups_are_whole(self, tracked):
        case, cluster = self.case, tracked.cluster
        rows = {row.uuid: row for row in cluster.groups().values()}
        entries = cluster.entries()
        for uuid, name in tracked.kept.items():
            case.assertIn(uuid, rows, name)
            case.assertNotIn("DELETE", rows[uuid].status, name)
            if name in entries:
                tracked.entered.add(uuid)
            else:
                case.assertNotIn(uuid, tracked.entered, name)
        alive = {server.id for server in cluster.servers()}
        for name, servers in tracked.servers.items():
            case.assertEqual(set(), servers - alive, name)

    def unfinished(self):
        for tracked in self.tracked:
            row = tracked.cluster.row()
            if row and tracked.deleted:
                yield row
            elif row:
                groups = tracked.cluster.groups().values()
                yield from (g for g in groups if g.uuid in tracked.doomed)

    def recover(self):
        self.restart()
        self.lab.magnum.poll_health()
        self.lab.run()
        self.no_row_goes_while_its_server_lives()
        self.nothing_unasked_is_touched()

    def teardown(self):
        """Once faults stop, every deletion finishes or names its cause."""
        self.lab.kube.faults.clear()
        self.lab.cloud.faults.clear()
        self.recover()
        if waiting := list(self.unfinished()):
            for row in waiting:
                reason = row.status_reason or ""
                # Up to 1.8, Cluster API does not report a refused eviction.
                is_silent = self.lab.generation == "old" and (
                    "[draining]" in reason
                )
                self.case.assertTrue(
                    is_silent or "[drain-blocked]" in reason, reason
                )
            self.lab.controllers.holds.clear()
            self.recover()
        self.case.assertEqual([], [row.name for row in self.unfinished()])
        for tracked in self.tracked if not self.crashed else ():
            completions = [
                note
                for note in self.lab.magnum.notifications
                if (note.action, note.cluster)
                == ("delete", tracked.cluster.uuid)
                and note.outcome != "pending"
            ]
            self.case.assertEqual(int(tracked.deleted), len(completions))


class StateMachineTest(deletions.FaultTestCase):
    def test_deletions_hold_in_any_order(self):
        stateful.run_state_machine_as_test(
            lambda: Deletions(self), settings=SETTINGS
        )
