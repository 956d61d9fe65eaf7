"""Creates and upgrades that meet a deletion."""

from magnum_cluster_api_fix.decide.deletion import overtaken
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.plan import History
from tests.unit import builders as b
from tests.unit import tables

BLUE = b.group("blue", "CREATE_COMPLETE", None)
BEFORE = b.record(BLUE)
LIVE = b.snapshot(BEFORE, topology=Topology(("blue", "other")))
UNREAD = b.snapshot(BEFORE, cluster=None, cluster_read=False)


def undone(decide, snapshot, now):
    return b.writes(decide(BEFORE, snapshot.but(record=now), History()).steps)


class OvertakenTest(tables.TableTestCase):
    def test_groups_to_upgrade(self):
        def stays(snapshot, group):
            return bool(overtaken.groups_to_upgrade(snapshot, b.record(group)))

        failed = b.group("blue", "DELETE_FAILED", None)
        self.check(
            stays,
            {
                "live": (LIVE, BLUE, True),
                "master": (
                    LIVE,
                    b.group("default-master", "CREATE_COMPLETE", None),
                    True,
                ),
                "requested": (LIVE, b.group(), False),
                "failed, with its entry": (LIVE, failed, True),
                "without an entry": (b.snapshot(BEFORE), BLUE, False),
                "no Cluster": (UNREAD, BLUE, True),
                "no Cluster, failed": (UNREAD, failed, False),
            },
        )

    def test_objects(self):
        namesake = b.snapshot(BEFORE, cluster=b.cluster(labels={}))
        cluster = f"Cluster {b.STACK}"
        self.check(
            lambda seen, now: [*undone(overtaken.objects, seen, now)],
            {
                "nothing went": (LIVE, BEFORE, []),
                "a group went": (
                    LIVE,
                    b.record(),
                    [f"remove topology entry blue from {cluster}"],
                ),
                "the cluster went": (LIVE, None, [f"delete {cluster}"]),
                "not shown to be its own": (namesake, None, []),
                "unread": (UNREAD, None, []),
            },
        )

    def test_add_ons(self):
        def named_after(snapshot, now):
            said = " ".join(undone(overtaken.add_ons, snapshot, now))
            return [name for name in (b.UUID, b.STACK) if name in said]

        taken = b.snapshot(BEFORE, cluster=None, name_taken=True)
        self.check(
            named_after,
            {
                "lives on": (LIVE, BEFORE, []),
                "deleting": (LIVE, b.deleting_record(), [b.UUID, b.STACK]),
                "gone": (LIVE, None, [b.UUID, b.STACK]),
                "a namesake": (taken, None, [b.UUID]),
                "unread": (UNREAD, None, [b.UUID]),
            },
        )
