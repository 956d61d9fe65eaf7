"""When a node is ready, and when a create, resize or upgrade fails."""

import dataclasses
import datetime

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import progress
from magnum_cluster_api_fix.model.change import is_ready
from magnum_cluster_api_fix.model.snapshot import Policy
from tests.unit import builders as b
from tests.unit import replay
from tests.unit import tables
from tests.unit import test_changes
from tests.unit import test_recorded_changes
from tests.unit import test_status

BUSY, DONE, FAILED = "UPDATE_IN_PROGRESS", "UPDATE_COMPLETE", "UPDATE_FAILED"
HEALTHY, READY = ("NodeHealthy", "True"), ("NodeReady", "True")
PODS = ("APIServerPodHealthy", "EtcdPodHealthy", "EtcdMemberHealthy")


def old_style(message):
    return "NodeHealthy", "False", "NodeConditionsFailed", message


def new_style(message):
    return "NodeHealthy", "False", "NodeNotHealthy", message


FULL_DISK = "Node condition DiskPressure is True. "
# A Machine's conditions, and whether it is ready.
NODES = {
    "healthy": ([HEALTHY], True),
    "not reported": ([], False),
    "full disk": ([old_style(FULL_DISK)], True),
    "two pressures, as from 1.9": (
        [old_style(FULL_DISK + "Node condition PIDPressure is True")],
        True,
    ),
    "pressure, and not ready": (
        [old_style(FULL_DISK + "Node condition Ready is False. ")],
        False,
    ),
    "new style, full disk": (
        [new_style("* Node.DiskPressure: kubelet has disk pressure"), READY],
        True,
    ),
    "a Node's message that looks like pressure": (
        [new_style(FULL_DISK), ("NodeReady", "False")],
        False,
    ),
    "its Node has gone": (
        [("NodeHealthy", "False", "NodeNotFound"), READY],
        False,
    ),
    "only the old style is healthy": (
        [("NodeReady", "Unknown", "ConnectionDown"), HEALTHY],
        False,
    ),
    "sound master": ([HEALTHY, *((pod, "True") for pod in PODS)], True),
    **{
        f"{pod} is {status}": ([HEALTHY, (pod, status)], False)
        for pod in PODS
        for status in ("False", "Unknown")
    },
}


def statuses(snapshot):
    """Return the statuses that a poll leaves, of the records not complete."""
    record = snapshot.record
    found = {r.uuid: r.status for r in (record, *record.groups) if r.is_open}
    for step in b.plan(snapshot).planned:
        for action in step.actions:
            if isinstance(action, actions.SetStatus):
                found[action.record.uuid] = action.status
    return set(found.values())


def master(*conditions, ready_replicas):
    """A resize of the control plane to one master, which has a ready Node."""
    fields = {"labels": {kinds.CONTROL_PLANE_LABEL: ""}}
    group = b.group("default-master", BUSY, None, node_count=1)
    plane = test_status.of_green(
        kinds.CONTROL_PLANE,
        "kcp",
        replicas=1,
        ready_replicas=ready_replicas,
        **fields,
    )
    machine = test_status.of_green(
        kinds.MACHINE, "m", HEALTHY, *conditions, node="n", **fields
    )
    topology = dataclasses.replace(test_status.ENTRY, replicas={"": 1})
    return test_status.seen(group, objects=(plane, machine), topology=topology)


def older_node(*conditions, **fields):
    fields = {"created_at": b.ago(600), **fields}
    return test_status.of_green(
        kinds.MACHINE, "old", *conditions, node="n", version="v1", **fields
    )


def resize(count, *machines, **fields):
    topology = dataclasses.replace(
        test_status.ENTRY, replicas={"green": count}
    )
    return test_status.seen(
        test_status.green(BUSY, 30, node_count=count),
        objects=(test_status.deployment(replicas=count), *machines),
        **{"topology": topology, **fields},
    )


SICK = (*old_style("Node condition Ready is False. "), b.ago(25))
UNHEALTHY = ("HealthCheckSucceeded", "False")
NEW = test_status.machine(created_at=b.ago(29))
NO_TOPOLOGY = (
    *("TopologyReconciled", "False", "ReconcileFailed", "no template"),
    b.ago(1),
)
NEVER = Policy(fail_after=datetime.timedelta())


def not_joined(**fields):
    fields = {"began": 25, "policy": Policy(), **fields}
    return test_changes.seen(*test_changes.booted(24), **fields)


def error_of_the_set(minutes):
    condition = (*test_changes.NO_TEMPLATE, b.ago(minutes))
    maker = test_changes.live(kinds.MACHINE_SET, "set", condition, age=60)
    return test_changes.seen(maker, began=60, policy=Policy())


POLLS = {
    "an older node is sick": (resize(2, older_node(SICK), NEW), {DONE}),
    "its own node is sick": (
        resize(1, older_node(SICK, created_at=b.ago(29))),
        {FAILED},
    ),
    "its own Machine was made just before the record was saved": (
        resize(
            1,
            older_node(
                SICK,
                ("InfrastructureReady", "True", "", "", b.ago(29)),
                created_at=b.ago(31),
            ),
        ),
        {FAILED},
    ),
    "healing removes an older node": (
        resize(2, older_node(SICK, UNHEALTHY, deleted_at=b.ago(20)), NEW),
        {DONE},
    ),
    "an earlier resize removes an older node": (
        resize(2, older_node(SICK, deleted_at=b.ago(40)), NEW),
        {BUSY},
    ),
    "it has to remove the sick node": (
        resize(1, older_node(SICK, UNHEALTHY, deleted_at=b.ago(20)), NEW),
        {BUSY},
    ),
    "the Cluster is not seen": (
        resize(1, NEW, cluster=b.cluster(("Ready", "True"), is_behind=True)),
        {BUSY},
    ),
    "the topology has an error, and nothing has changed": (
        resize(
            1,
            older_node(HEALTHY),
            cluster=b.cluster(("Ready", "True"), NO_TOPOLOGY),
            policy=NEVER,
        ),
        {BUSY},
    ),
    "the topology has an error, after it has made the machine": (
        resize(1, NEW, cluster=b.cluster(("Ready", "True"), NO_TOPOLOGY)),
        {DONE},
    ),
    "a master that the control plane has ready": (
        master(ready_replicas=1),
        {DONE},
    ),
    "a master that it has not checked": (master(ready_replicas=0), {BUSY}),
    "a sound master with a full disk": (
        master(*((pod, "True") for pod in PODS), ready_replicas=0),
        {DONE},
    ),
    "no Node joins": (not_joined(), {FAILED}),
    "fail_after is 0": (not_joined(policy=NEVER), {BUSY}),
    "fail_after is 0, and it has no entry": (
        resize(1, topology=test_status.Topology(), policy=NEVER),
        {BUSY},
    ),
    "an error that has lasted": (error_of_the_set(5), {FAILED}),
    "an error after a long silence": (error_of_the_set(3), {BUSY}),
}
# Minutes after the recording, and the statuses that a poll then leaves.
RECORDED = {
    "api-down-early": [(0, {BUSY})],
    "api-down-half-failed": [(0, {FAILED})],
    "cabpk-down-unnamed": [(0, {BUSY}), (60, {BUSY})],
    "corrected-no-healing": [(0, {BUSY}), (20, {FAILED})],
    "group-never-joins": [(0, {"CREATE_FAILED", FAILED})],
    "healthy-slow-cni-create": [(0, {"CREATE_IN_PROGRESS"})],
    "never-init-no-way-out": [(0, {"CREATE_FAILED"})],
    "upgrade-image-deleted": [(0, {FAILED})],
}


class JudgeTest(tables.TableTestCase):
    def test_ready_nodes(self):
        def ready(conditions):
            return is_ready(
                test_status.of_green(kinds.MACHINE, "m", *conditions, node="n")
            )

        self.check(ready, NODES)

    def test_polls(self):
        self.check(statuses, POLLS)

    def test_count_that_is_taken_back_within_a_second_is_no_shortfall(self):
        earlier = progress.Progress(b.ago(30), 4, 3, b.ago(30), asked=4)
        stored = {
            progress.ANNOTATION: progress.render({"uuid-green": earlier})
        }
        cluster = b.cluster(("Ready", "True"), annotations=stored)
        plan = b.plan(resize(1, NEW, cluster=cluster))
        writes = [
            (action.status, action.reason)
            for step in plan.planned
            for action in step.actions
            if isinstance(action, actions.SetStatus)
        ]
        self.assertEqual([(DONE, None)] * 2, writes)

    def test_topology_controller_has_its_own_generation(self):
        def is_behind(of_cluster, of_topology):
            seen = {"observedGeneration": of_topology}
            conditions = [{"type": "TopologyReconciled"} | seen]
            raw = {
                "metadata": {"name": "c", "generation": 3},
                "status": {
                    "observedGeneration": of_cluster,
                    "v1beta2": {"conditions": conditions},
                },
            }
            return capi.read_object(kinds.CLUSTER, raw).is_behind

        self.check(
            is_behind,
            {
                "both have seen it": (3, 3, False),
                "only the Cluster's controller": (3, 2, True),
                "the old style": (2, None, True),
            },
        )

    def test_recordings(self):
        self.check(
            lambda name, minutes: statuses(
                test_recorded_changes.snapshot_of(name, minutes)
            ),
            {
                f"{name} after {minutes}": (name, minutes, expected)
                for name, rows in RECORDED.items()
                for minutes, expected in rows
            },
        )

    def test_recorded_master_whose_etcd_crashes_is_not_complete(self):
        world = replay.Replay("kubeadm-0.3/complete-etcd-crashing")
        magnum = world._data["magnum"]
        made = (m["metadata"] for m in world.objects[kinds.MACHINE])
        asked_at = max(each["creationTimestamp"] for each in made)
        masters = [g for g in magnum["groups"] if "master" in g["name"]]
        for record in (magnum, *masters):
            record.update(status=BUSY, changed_at=asked_at)
        self.assertEqual({BUSY}, statuses(world.observe_as_recorded()))
