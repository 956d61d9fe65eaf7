"""No stored value or tenant's text makes a whole decision raise or spin."""

import base64
import json

import hypothesis
from hypothesis import strategies as st
import testtools

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.command.common import summary
from magnum_cluster_api_fix.decide import cluster as conductor
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import progress
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.rules import judge
from magnum_cluster_api_fix.rules import wording
from tests.unit import builders as b
from tests.unit import test_properties_support as support

FAR_TIMES = (
    "0001-01-01T00:00:00Z",
    "0999-01-01T00:00:00Z",
    "2199-01-01T00:00:00Z",
    "9999-12-31T23:59:59Z",
)
DAMAGE = (
    *support.WRONG,
    *FAR_TIMES,
    *(-1, 10**30, -(10**30), 10**4299, float("nan"), float("inf"), 1e308),
    "9" * 5000,
    ["\ud800"] * 1000,
)
ALMOST_NOW = f"{b.ago(5):%Y-%m-%dT%H:%M:%SZ}"
BEGAN = f"{b.ago(60):%Y-%m-%dT%H:%M:%SZ}"
STORED = {
    "version": 1,
    "operations": {
        "uuid-blue": {
            "began": BEGAN,
            "wanted": 2,
            "remaining": 2,
            "moved_at": BEGAN,
            "booted": ["0a1b2c3d"],
            "joined": True,
            "replaced": 1,
            "estimated": True,
            "tries": 1,
            "retry_at": ALMOST_NOW,
            "retry_until": f"{b.ago(-60):%Y-%m-%dT%H:%M:%SZ}",
        }
    },
}
OPERATION = ("operations", "uuid-blue")
STATUSES = ("UPDATE_IN_PROGRESS", "UPDATE_FAILED", "DELETE_IN_PROGRESS")


def machine(name, time, status):
    """Read a Machine and its OpenStackMachine, with this time everywhere."""
    metadata = {
        "name": name,
        "namespace": b.NAMESPACE,
        "creationTimestamp": time,
        "ownerReferences": [{"kind": "MachineSet", "name": "set"}],
        "labels": {kinds.GROUP_LABEL: "blue"},
    }
    condition = {"type": "InstanceReady", "lastTransitionTime": time} | status
    below = {"kind": "OpenStackMachine", "name": name}
    raws = {
        kinds.MACHINE: {"spec": {"infrastructureRef": below}},
        kinds.OS_MACHINE: {"status": {"conditions": [condition]}},
    }
    if status["status"] == "True":
        raws[kinds.OS_MACHINE]["status"]["instanceState"] = "ACTIVE"
    return [
        capi.read_object(
            kind, raw | {"metadata": metadata | {"uid": kind.name + name}}
        )
        for kind, raw in raws.items()
    ]


def resize(stored=STORED, status=STATUSES[0], reason=None, time=BEGAN):
    """A resize of which one machine has booted, and Nova refuses one."""
    if reason is None and status == "UPDATE_FAILED":
        reason = wording.FOLLOWED
    group = b.group(
        "blue", status, reason=reason, node_count=2, changed_at=b.ago(60)
    )
    refused = {
        "status": "False",
        "reason": "InstanceCreateFailed",
        "message": 'error creating: [POST http://n/servers] {"message": '
        '"Quota exceeded for cores: Requested 2"}',
    }
    annotations = {progress.ANNOTATION: json.dumps(stored)}
    return b.snapshot(
        b.record(group),
        *machine("booted", time, {"status": "True"}),
        *machine("refused", time, refused),
        cluster=b.cluster(annotations=annotations),
        topology=Topology(("blue",), replicas={"blue": 2}),
        cloud=b.cloud(),
    )


def statuses(snapshot):
    """Return the statuses that a poll writes on node group blue."""
    return [
        action.status
        for step in b.plan(snapshot).planned
        for action in step.actions
        if isinstance(action, actions.SetStatus)
        and action.record.name == "blue"
    ]


class DecisionTest(testtools.TestCase):
    def decide(self, snapshot):
        """Poll, repair and list. Nothing raises, and all writes are sound."""
        for permissions in (None, b.repair(Flag.RETRY)):
            plan = b.plan(snapshot, permissions)
            for action in (a for step in plan.planned for a in step.actions):
                self.assert_sound(action)
        history = History(snapshot.record)
        for verdict in conductor.verdicts(judge.Judge(), snapshot, history):
            row = summary.row(summary.with_recorded_cause(verdict))
            self.assertNotIn("rule-failed", row["cause"], row)
            self.assertLess(len(json.dumps(row)), 10_000)

    def assert_sound(self, action):
        if isinstance(action, actions.SetStatus):
            reason = action.reason or ""
            if reason != action.record.reason:
                self.assertLessEqual(len(reason), wording.LONGEST_REASON)
            if reason.startswith(stamp.PREFIX):
                self.assertIsNotNone(stamp.parse(reason), reason)
        if isinstance(action, actions.SaveProgress) and action.value:
            self.assertNotEqual({}, progress.parse(action.value))

    def test_sound_annotation_is_acted_on(self):
        self.decide(resize())
        steps = b.plan(resize()).planned
        self.assertNotEqual([], b.writes(steps, actions.ReplaceMachine))

    def test_each_field_of_the_progress_damaged_in_turn(self):
        for path in support.paths(STORED):
            for new in DAMAGE:
                stored = support.replaced(STORED, path, new)
                for status in STATUSES[: 1 if support.QUICK else 2]:
                    self.decide(resize(stored, status))

    @support.settings
    @hypothesis.given(
        support.damaged(STORED),
        st.sampled_from(STATUSES),
        st.sampled_from((BEGAN, *FAR_TIMES)),
        st.sampled_from((BEGAN, *FAR_TIMES)),
        support.texts,
    )
    def test_any_mixture_of_damage(self, stored, status, time, asked, words):
        for reason in (None, words, f"{stamp.PREFIX}{asked}. {words}"):
            self.decide(resize(stored, status, reason, time))

    def test_far_times_in_objects_and_stamps(self):
        for time in FAR_TIMES:
            for status in STATUSES:
                self.decide(resize(None, status, time=time))
                self.decide(resize(None, status, f"{stamp.PREFIX}{time}."))

    def test_far_progress_neither_fails_an_operation_nor_saves_it(self):
        for time in FAR_TIMES:
            stored = support.replaced(STORED, (*OPERATION, "moved_at"), time)
            self.assertEqual({}, resize(stored).progress, time)
            self.assertEqual(statuses(resize(None)), statuses(resize(stored)))

    def test_stamp_from_the_far_future_deletes_nothing(self):
        reason = f"{stamp.PREFIX}{FAR_TIMES[-1]}."
        seen = resize(None, "DELETE_IN_PROGRESS", reason)
        self.assertEqual(["DELETE_FAILED"], statuses(seen))


class ReadingTest(testtools.TestCase):
    def test_reason_that_is_too_long_to_be_ours_holds_no_marks(self):
        found = stamp.read("[paused] x" + " [note:followed] x." * 200)
        self.assertEqual(("", frozenset()), (found.code, found.notes))

    def test_messages_are_cut(self):
        long = {"type": "NodeHealthy", "message": "x" * 1_000_000}
        raw = {
            "metadata": {"name": "m"},
            "status": {"conditions": [long], "failureMessage": "x" * 99_999},
        }
        found = capi.read_object(kinds.MACHINE, raw)
        for message in (
            found.conditions[0].message,
            found.errors[0],
            capi.read_event(long).message,
        ):
            self.assertEqual(10_240, len(message))

    def test_bad_autoscaler_range_is_none(self):
        key = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-{}-size"
        for most, expected in (
            ("3", {"blue": (1, 3)}),
            *((bad, {}) for bad in ("9" * 5000, "-1", "0", "NaN", "\u0663")),
        ):
            notes = {key.format("min"): "1", key.format("max"): most}
            entry = {"name": "blue", "metadata": {"annotations": notes}}
            topology = {"workers": {"machineDeployments": [entry]}}
            found = capi.read_topology({"spec": {"topology": topology}})
            self.assertEqual(expected, found.ranges)

    def test_damaged_secret_names_no_region(self):
        for document in (
            "[" * 5000,
            "a: !!bool maybe",
            "a: !!timestamp x",
            'a: !!int ""',
        ):
            data = base64.b64encode(document.encode()).decode()
            secret = {"data": {"clouds.yaml": data}}
            self.assertEqual("", capi.read_cloud_config(secret).region)

    def test_damaged_list_of_users_names_none(self):
        key = "magnum-cluster-api-fix/credential-users"
        for value in (
            "[" * 100_000,
            json.dumps({"users": ["\ud800", "x" * 9999, 7]}),
        ):
            secret = {"metadata": {"annotations": {key: value}}}
            self.assertEqual(set(), capi.read_cloud_config(secret).users)
