"""Which errors of the topology controller are a cause, and from when."""

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import Topology
from tests.unit import builders as b
from tests.unit import tables

NAMED, HEALTHY = ["topology-not-reconciled"], ["in-progress"]
# The reasons and the words of Cluster API.
BRIEF = {
    "changed class": (
        "ReconcileFailed",
        "ClusterClass is not successfully reconciled: "
        "ClusterClass.status.observedGeneration must be 6, but is 5",
    ),
    "new class": (
        "ReconcileFailed",
        "ClusterClass is not successfully reconciled: status of "
        'VariablesReady condition on ClusterClass must be "True"',
    ),
    "class not in its cache": (
        "TopologyReconcileFailed",
        "failed to retrieve ClusterClass magnum-system/magnum-v0.38.2",
    ),
    "changed class, in older releases": ("ClusterClassNotReconciled", ""),
    "conflict": (
        "ReconcileFailed",
        "Operation cannot be fulfilled: the object has been modified",
    ),
}
LASTING = ("ReconcileFailed", "error reading the ClusterClass: no template")


def reported(error, *ages):
    """In one style for each age, which is in minutes or None."""
    return b.cluster(
        *(
            ("TopologyReconciled", "False", *error, age and b.ago(age))
            for age in ages
        )
    )


def resizing(cluster, idle, *more):
    group = b.group(
        "blue",
        "UPDATE_IN_PROGRESS",
        None,
        node_count=1,
        changed_at=b.ago(idle),
    )
    return b.snapshot(
        b.record(group, changed_at=b.ago(idle)),
        b.obj(kinds.DEPLOYMENT, deleted_at=None, created_at=b.ago(idle)),
        *more,
        cluster=cluster,
        topology=Topology(("blue",), replicas={"blue": 1}),
    )


def deleting(cluster, idle):
    return b.snapshot(
        b.record(b.group(age=idle)),
        b.obj(kinds.DEPLOYMENT, deleted_at=None),
        cluster=cluster,
        changed_at=b.ago(idle),
    )


def cases(error):
    """The Cluster, the operation's idle minutes, and the codes."""
    return {
        "young": ((reported(error, 0.1), 0), HEALTHY),
        "young, while a server boots": ((reported(error, 0.1), 5), HEALTHY),
        "young, in a long upgrade": ((reported(error, 20, 0.1), 0), HEALTHY),
        "old": ((reported(error, 2), 0), NAMED),
        "renewed until it stalls": ((reported(error, 0.1), 31), NAMED),
        "no time": ((reported(error, None), 0), HEALTHY),
        "no time, and nothing moves": ((reported(error, None), 2), NAMED),
    }


TABLE = {
    f"{name}: {age}": case
    for name, error in BRIEF.items()
    for age, case in cases(error).items()
    if not (name.startswith("changed class") and age.startswith("renewed"))
} | {"another error": ((reported(LASTING, 0.1), 0), NAMED)}


def codes(snapshot):
    verdict = b.plan(snapshot).verdicts[0]
    return [blocker.cause.code for blocker in verdict.blockers]


class TopologyErrorsTest(tables.TableTestCase):
    def test_in_a_resize(self):
        self.check(lambda case: codes(resizing(*case)), TABLE)

    def test_in_a_groups_deletion(self):
        self.check(lambda case: codes(deleting(*case)), TABLE)

    def test_another_tenants_rewrite_does_not_explain_a_stall(self):
        for name in ("changed class", "changed class, in older releases"):
            cluster = reported(BRIEF[name], 0.1)
            self.assertEqual(["no-progress"], codes(resizing(cluster, 31)))
            self.assertEqual(["no-progress"], codes(deleting(cluster, 31)))

    def test_none_is_the_cause_while_a_new_machine_waits(self):
        """In an upgrade, the new style keeps the time of an earlier state."""
        new = b.obj(kinds.MACHINE, deleted_at=None, created_at=b.ago(20))
        for error in BRIEF.values():
            snapshot = resizing(reported(error, 20), 20, new)
            self.assertNotIn(NAMED[0], codes(snapshot))

    def test_young_one_does_not_hide_a_stalled_drain(self):
        leaving = b.obj(kinds.MACHINE, deleted_at=b.ago(31))
        snapshot = resizing(reported(BRIEF["conflict"], 0.1), 31, leaving)
        self.assertNotIn(NAMED[0], codes(snapshot))
