"""A cluster's health, from small snapshots."""

import testtools

from magnum_cluster_api_fix.decide import health
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import Topology
from tests.unit import builders as b

MASTER = {kinds.CONTROL_PLANE_LABEL: ""}
COMPLETE, CHANGING = "UPDATE_COMPLETE", "UPDATE_IN_PROGRESS"


def said(type_, status, minutes=60, reason=""):
    return type_, status, reason, "", b.ago(minutes)


def machine(*conditions, name="w", **fields):
    conditions = conditions or [said("NodeHealthy", "True")]
    defaults = {"node": name, "deleted_at": None, "created_at": b.ago(60)}
    return b.obj(kinds.MACHINE, name, *conditions, **defaults | fields)


def master(*conditions, ready_for=60, **fields):
    node = said("NodeHealthy", "True", ready_for)
    return machine(node, *conditions, name="m", labels=MASTER, **fields)


def plane(*conditions, ready=1):
    return b.obj(
        kinds.CONTROL_PLANE,
        "plane",
        *conditions,
        labels={},
        deleted_at=None,
        replicas=1,
        ready_replicas=ready,
    )


def deployment(*conditions, replicas=1):
    return b.obj(
        kinds.DEPLOYMENT, "d", *conditions, deleted_at=None, replicas=replicas
    )


def judged(*changed, status=COMPLETE, **fields):
    """A healthy cluster, but for the objects that are given."""
    sound = (plane(), master(), deployment(), machine())
    objects = {obj.key: obj for obj in (*sound, *changed)}
    groups = (
        b.group(name, status, None, node_count=1)
        for name in ("default-master", "blue")
    )
    record = b.record(*groups, status=status)
    return health.judge(
        b.snapshot(record, *objects.values(), **fields), record
    )


def summary(found):
    code = found.troubles[0].blockers[0].cause.code if found.troubles else ""
    return found.status.value, found.api_serves, code


HEALTHY = ("HEALTHY", True, "")
API_DOWN = ("UNHEALTHY", False, "control-plane-not-ready")
SICK_MASTER = ("UNHEALTHY", True, "control-plane-not-ready")
SICK_NODE = ("UNHEALTHY", True, "node-not-ready")
NOT_READY = said("NodeHealthy", "False", 1)
NO_ETCD = said("EtcdPodHealthy", "False", 1)
PROBE = "RemoteConnectionProbe"


class HealthTest(testtools.TestCase):
    def check(self, table):
        self.assertEqual(
            {name: wanted for name, (wanted, _) in table.items()},
            {name: summary(found) for name, (_, found) in table.items()},
        )

    def test_api(self):
        def probed(status, *objects):
            return judged(*objects, cluster=b.cluster(said(PROBE, status, 0)))

        just_now = plane(said("EtcdClusterHealthy", "Unknown", 1), ready=0)
        for_long = plane(said("EtcdClusterHealthy", "Unknown", 3), ready=0)
        no_network = machine(NOT_READY, name="m", labels=MASTER)
        self.check(
            {
                "sound": (HEALTHY, probed("True")),
                "probe fails": (API_DOWN, probed("False")),
                "probe outranks the count": (
                    HEALTHY,
                    probed("True", for_long),
                ),
                "no quorum": (
                    API_DOWN,
                    probed("True", plane(said("Available", "False"))),
                ),
                "old style": (API_DOWN, judged(just_now)),
                "old style, a gap in a rollout": (
                    HEALTHY,
                    judged(just_now, status=CHANGING),
                ),
                "old style, a rollout": (
                    API_DOWN,
                    judged(for_long, status=CHANGING),
                ),
                "old style, no network": (
                    SICK_NODE,
                    judged(for_long, no_network),
                ),
            }
        )

    def test_masters(self):
        def member(minutes):
            return master(said("EtcdMemberHealthy", "False", minutes))

        new = master(NO_ETCD, ready_for=1)
        self.check(
            {
                "crashes": (SICK_MASTER, judged(master(NO_ETCD))),
                "crashes in a rollout": (
                    SICK_MASTER,
                    judged(master(NO_ETCD), status=CHANGING),
                ),
                "starts": (HEALTHY, judged(new, status=CHANGING)),
                "another joins": (HEALTHY, judged(member(1), status=CHANGING)),
                "scheduler stays ill": (
                    SICK_MASTER,
                    judged(master(said("SchedulerPodHealthy", "False", 6))),
                ),
                "member stays ill": (SICK_MASTER, judged(member(6))),
            }
        )

    def test_workers(self):
        booting = machine(NOT_READY, name="new", node="")
        leaving = machine(NOT_READY, name="old", deleted_at=b.NOW)

        def short(minutes, **fields):
            scaling = said("ScalingUp", "True", minutes)
            return judged(deployment(scaling, replicas=2), **fields)

        self.check(
            {
                "not ready": (SICK_NODE, judged(machine(NOT_READY))),
                "boots": (("UNHEALTHY", True, "in-progress"), judged(booting)),
                "leaves": (HEALTHY, judged(leaving)),
                "leaves, with none in its place": (
                    SICK_NODE,
                    judged(leaving, deployment(replicas=2)),
                ),
                "just scaled": (HEALTHY, short(1)),
                "never made": (("UNHEALTHY", True, "no-progress"), short(6)),
                "waits its turn": (HEALTHY, short(6, status=CHANGING)),
            }
        )

    def test_group_whose_deployment_has_gone(self):
        def without(*conditions, status=COMPLETE, count=1, objects=()):
            groups = [b.group("blue", status, None, node_count=1)]
            record = b.record(*groups, status=status)
            snapshot = b.snapshot(
                record,
                *(plane(), master(), *objects),
                cluster=b.cluster(*conditions),
                topology=Topology(("blue",), replicas={"blue": count}),
            )
            return health.judge(snapshot, record)

        def error(minutes):
            return said(
                "TopologyReconciled", "False", minutes, "ReconcileFailed"
            )

        lacking = ("UNHEALTHY", True, "no-progress")
        going = (
            b.obj(kinds.DEPLOYMENT, "d", deleted_at=b.ago(6), replicas=1),
            machine(deleted_at=b.ago(6)),
        )
        self.check(
            {
                "is not made again": (lacking, without(error(6))),
                "may yet be made": (HEALTHY, without(error(1))),
                "is new": (HEALTHY, without(error(6), status=CHANGING)),
                "needs no node": (HEALTHY, without(error(6), count=0)),
                "is deleted by hand": (lacking, without(objects=going)),
                "is deleted with its group": (HEALTHY, judged(*going)),
            }
        )

    def test_silence_is_not_health(self):
        paused, failure = b.cluster(spec_paused=True), b.failure(kinds.MACHINE)
        self.check(
            {
                "unread": (
                    ("UNKNOWN", None, "service-down"),
                    judged(failures=[failure]),
                ),
                "absent": (
                    ("UNKNOWN", None, "cluster-missing"),
                    judged(cluster=None),
                ),
                "deleted by hand": (
                    ("UNKNOWN", True, "cluster-missing"),
                    judged(cluster=b.cluster(deleted_at=b.ago(60))),
                ),
                "not made yet": (
                    ("UNKNOWN", None, ""),
                    judged(cluster=None, status="CREATE_IN_PROGRESS"),
                ),
                "paused": (
                    ("UNKNOWN", True, "paused"),
                    judged(cluster=paused),
                ),
                "manager down": (
                    ("UNKNOWN", True, "controller-down"),
                    judged(webhook_down=kinds.MACHINE),
                ),
            }
        )

    def test_only_an_idle_autoscaled_group_gets_a_new_size(self):
        def sizes(replicas, status=COMPLETE):
            topology = Topology(("blue",), replicas=replicas)
            found = judged(
                deployment(replicas=3), topology=topology, status=status
            )
            return {group.name: size for group, size in found.sizes.items()}

        self.assertEqual({"blue": 3}, sizes({}))
        self.assertEqual({}, sizes({"blue": 3}))
        self.assertEqual({}, sizes({}, CHANGING))
