"""The status of a cluster whose node groups change."""

import dataclasses
import re

from magnum_cluster_api_fix.command.common import simulation
from magnum_cluster_api_fix.decide import status
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.plan import UpstreamPoll
from magnum_cluster_api_fix.rules import wording
from tests.unit import builders as b
from tests.unit import tables

GOING = b.group(age=5)
ENTRY = Topology(("green",), replicas={"green": 1}, version="v1")
SERVING = b.cluster(("Ready", "True"))
BUSY, DONE, FAILED = "UPDATE_IN_PROGRESS", "UPDATE_COMPLETE", "UPDATE_FAILED"
UUID = b.record().uuid
NO_ENTRY = (
    "This node group is not in the cluster's topology. Next step (tenant): "
    f"Delete it with `openstack coe nodegroup delete {UUID} green`, and "
    "create it again."
)
OLD_FAILURE = wording.failed_groups(UUID, [b.group("green")], recently=False)
NEW_FAILURE = wording.failed_groups(UUID, [b.group("green")], recently=True)
NO_CLUSTER = wording.no_cluster_object()
GOES_ON = dict.fromkeys(("green", "name"), (BUSY, "in-progress"))
ENDS = dict.fromkeys(("green", "name"), (DONE, None))
HEALTHY = ("NodeHealthy", "True")


def green(state, minutes=1, **fields):
    fields = {"changed_at": b.ago(minutes), "node_count": 1, **fields}
    return b.group("green", state, None, **fields)


def of_green(kind, name, *conditions, **fields):
    defaults = {"labels": {kinds.GROUP_LABEL: "green"}, "deleted_at": None}
    return b.obj(kind, name, *conditions, **defaults | fields)


def machine(name="m", health=HEALTHY, **fields):
    below = (b.ref(kinds.OS_MACHINE, name),)
    fields = {"node": "n", "version": "v1", "references": below, **fields}
    return of_green(kinds.MACHINE, name, *filter(None, [health]), **fields)


def deployment(**fields):
    return of_green(kinds.DEPLOYMENT, "d", **{"replicas": 1, **fields})


READY = (deployment(), machine())


def seen(*groups, status=BUSY, reason=None, has_address=True, **fields):
    record = b.record(
        *groups,
        status=status,
        reason=reason,
        coe_version="v1",
        has_address=has_address,
    )
    defaults = {"topology": ENTRY, "cluster": SERVING}
    return b.snapshot(record, **defaults | fields)


def resizing(*objects, **fields):
    return seen(green(BUSY), objects=objects, **fields)


def creating(**fields):
    new = "CREATE_IN_PROGRESS"
    return seen(green(new), status=new, has_address=False, **fields)


def unfinished(minutes):
    """A new cluster whose group has been complete for so many minutes."""
    return seen(
        green("CREATE_COMPLETE", minutes),
        status="CREATE_IN_PROGRESS",
        has_address=False,
        objects=READY,
    )


ADDRESS = UpstreamPoll({"api_address": "https://a:1"})
# A snapshot; what upstream finds, or None if it must not be asked; and the
# writes by the record's name. The cluster's is "name".
POLLS = {
    "a deletion ends": (seen(GOING), None, {"name": (DONE, None)}),
    "with a Cluster that is not ready": (
        seen(GOING, cluster=b.cluster()),
        None,
        {"name": (DONE, None)},
    ),
    "beside an old failure": (
        seen(GOING, green(FAILED, 20)),
        None,
        {"name": (DONE, OLD_FAILURE)},
    ),
    "beside a new failure": (
        seen(GOING, green(FAILED)),
        None,
        {"name": (FAILED, NEW_FAILURE)},
    ),
    "without a Cluster": (
        seen(GOING, cluster=None),
        None,
        {"name": (FAILED, NO_CLUSTER)},
    ),
    "it was the last group of an upgrade": (
        seen(GOING, topology=Topology(version="v2"), cluster=b.cluster()),
        None,
        {},
    ),
    "a group has just been resized": (
        seen(GOING, green(DONE), cluster=b.cluster()),
        None,
        {},
    ),
    "a create goes on": (
        seen(GOING, status="CREATE_IN_PROGRESS", cluster=b.cluster()),
        None,
        {},
    ),
    "a resize ends": (resizing(*READY), None, ENDS),
    "its Cluster is not ready": (
        resizing(*READY, cluster=b.cluster()),
        None,
        {"green": (DONE, None)},
    ),
    "nor with an old failure": (
        seen(green(FAILED), cluster=b.cluster()),
        None,
        {"name": GOES_ON["name"]},
    ),
    "the autoscaler wants two": (
        resizing(
            deployment(replicas=2),
            machine(),
            machine("n"),
            topology=Topology(("green",)),
        ),
        None,
        ENDS,
    ),
    **{
        name: (snapshot, None, GOES_ON)
        for name, snapshot in {
            "no machine": resizing(deployment()),
            "no Node": resizing(deployment(), machine(node="")),
            "health not reported": resizing(deployment(), machine(health=())),
            "silent Node": resizing(
                deployment(), machine(health=("NodeHealthy", "Unknown"))
            ),
            "old version": resizing(deployment(), machine(version="v0")),
            "old image": resizing(
                *READY,
                of_green(kinds.OS_MACHINE, "m", image="old", server_id="vm"),
                topology=dataclasses.replace(ENTRY, images={"green": "new"}),
            ),
            "one too many": resizing(*READY, machine("n")),
            "one is leaving": resizing(*READY, machine("n", deleted_at=b.NOW)),
            "no set": resizing(machine()),
            "its set is behind": resizing(
                deployment(is_behind=True), machine()
            ),
            "its set is not told": resizing(deployment(replicas=2), machine()),
            "the request waits for the lock": seen(
                green(BUSY, node_count=2), objects=READY
            ),
            "the autoscaler has only one of two": resizing(
                deployment(replicas=2),
                machine(),
                topology=Topology(("green",)),
            ),
        }.items()
    },
    "the request never got the lock": (
        seen(green(BUSY, 20, node_count=2), objects=READY),
        None,
        dict.fromkeys(GOES_ON, (FAILED, "request-lost")),
    ),
    "silence": (
        seen(green(BUSY, 21), objects=(deployment(),)),
        None,
        dict.fromkeys(GOES_ON, (BUSY, "no-progress")),
    ),
    "it has failed, and gets there": (
        seen(
            green(FAILED, reason=wording.FOLLOWED),
            status=FAILED,
            reason=wording.FOLLOWED,
            objects=READY,
        ),
        None,
        ENDS,
    ),
    "a handler's failure stays": (
        seen(green(FAILED, reason="No."), status=FAILED, objects=READY),
        None,
        {},
    ),
    "a resize without a Cluster": (
        seen(green(BUSY, 600), cluster=None),
        None,
        dict.fromkeys(GOES_ON, (BUSY, "cluster-missing")),
    ),
    "a create that never made its Cluster": (
        seen(
            green("CREATE_IN_PROGRESS", 21),
            status="CREATE_IN_PROGRESS",
            has_address=False,
            cluster=None,
        ),
        None,
        dict.fromkeys(GOES_ON, ("CREATE_FAILED", "cluster-missing")),
    ),
    "the Cluster cannot be read": (
        seen(
            green(BUSY, 600),
            cluster=None,
            cluster_read=False,
            failures=(b.failure(kinds.CLUSTER),),
        ),
        None,
        dict.fromkeys(GOES_ON, (BUSY, "service-down")),
    ),
    "no entry": (
        seen(green(BUSY), topology=Topology()),
        None,
        {"green": (FAILED, NO_ENTRY), "name": (FAILED, NEW_FAILURE)},
    ),
    "no entry yet": (
        seen(green("CREATE_IN_PROGRESS"), topology=Topology()),
        None,
        {**GOES_ON, "green": ("CREATE_IN_PROGRESS", "in-progress")},
    ),
    "a create ends": (
        creating(objects=READY),
        ADDRESS,
        dict.fromkeys(GOES_ON, ("CREATE_COMPLETE", None)),
    ),
    "upstream is not asked before the API is up": (
        creating(cluster=b.cluster()),
        None,
        dict.fromkeys(GOES_ON, ("CREATE_IN_PROGRESS", "in-progress")),
    ),
    "upstream raises": (
        creating(objects=READY),
        UpstreamPoll(error="A"),
        {"green": ("CREATE_COMPLETE", None)},
    ),
    "upstream raises again": (
        unfinished(minutes=19),
        UpstreamPoll(error="A"),
        {"name": ("CREATE_IN_PROGRESS", "finish-failed")},
    ),
    "upstream keeps raising": (
        unfinished(minutes=20),
        UpstreamPoll(error="A"),
        {"name": ("CREATE_FAILED", "finish-failed")},
    ),
    "upstream no longer raises": (
        unfinished(minutes=20),
        ADDRESS,
        {"name": ("CREATE_COMPLETE", None)},
    ),
    "a posted stamp": (
        seen(b.group("green", "CREATE_COMPLETE"), status=DONE),
        None,
        {"green": ("CREATE_COMPLETE", None)},
    ),
    "the failed group has gone": (
        seen(
            green("DELETE_FAILED"),
            status=DONE,
            reason=OLD_FAILURE,
            topology=Topology(),
        ),
        None,
        {"name": (DONE, None)},
    ),
}


def gist(reason):
    """Of the reason of a create or resize, only its code."""
    found = re.match(rf"(?:{wording.STALLED} )?\[([a-z-]+)\]", reason or "")
    if reason == NO_CLUSTER or "Deleting node group" in (reason or ""):
        return reason
    return found[1] if found else reason


class StatusTest(tables.TableTestCase):
    def written(self, snapshot, upstream):
        history, steps = History(snapshot.record), []
        while due := b.decision(snapshot, history=history).due:
            done = [s.but(result=Result.DONE) for s in due]
            if due[0].task is Task.POLL:
                done = [done[0].but(polled=upstream)]
            snapshot = simulation.after(snapshot, due)
            history = history.after(done, snapshot)
            steps += due
        asked = sum(step.task is Task.POLL for step in steps)
        if asked != (upstream is not None):
            return f"upstream is asked {asked} times"
        writes = [s.actions[0] for s in steps if s.task is Task.SET_STATUS]
        return {w.record.name: (w.status, gist(w.reason)) for w in writes}

    def test_polls(self):
        self.check(self.written, POLLS)

    def test_cluster_shows_the_cause_of_its_group(self):
        snapshot = seen(GOING, objects=(b.obj(kinds.MACHINE),))
        state, reason = self.written(snapshot, None)["name"]
        self.assertEqual(BUSY, state)
        self.assertIn("is left. Deleting node group blue.", reason)

    def test_steady_state_has_an_empty_plan(self):
        snapshot = seen(GOING, objects=(b.obj(kinds.MACHINE),))
        written = self.written(snapshot, None)
        group = dataclasses.replace(GOING, reason=written["blue"][1])
        record = b.record(group, reason=written["name"][1], has_address=True)
        steady = dataclasses.replace(snapshot, record=record)
        self.assertEqual([], b.plan(steady).planned)

    def test_repair_settles_only_what_needs_no_upstream(self):
        def notifications(snapshot):
            return b.writes(
                b.plan(snapshot, b.repair()).planned, actions.Notify
            )

        self.check(
            notifications,
            {
                "alone": (
                    seen(GOING),
                    [f"send Magnum's notification of {DONE}"],
                ),
                "beside a resize": (seen(GOING, green(BUSY)), []),
                "not finished": (seen(GOING, cloud=b.cloud(b.server())), []),
            },
        )

    def test_status_that_gets_a_cluster_polled(self):
        self.check(
            lambda record: (
                simulation.after(
                    b.snapshot(record), [*status.pick_up(record)]
                ).record.status
            ),
            {
                "idle": (b.record(status=DONE), DONE),
                "a group's request": (b.record(GOING, status=DONE), BUSY),
                "failed deletion": (
                    b.record(GOING, status="DELETE_FAILED"),
                    "DELETE_FAILED",
                ),
                "overwritten request": (
                    b.deleting_record(status=FAILED),
                    "DELETE_IN_PROGRESS",
                ),
            },
        )
