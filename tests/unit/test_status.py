"""The status of a cluster whose node groups change."""

import dataclasses
import re

from magnum_cluster_api_fix.decide import dry_run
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
ENTRY = Topology(("green",))
COMPLETE = {"status": "UPDATE_COMPLETE"}
BUSY, DONE, FAILED = "UPDATE_IN_PROGRESS", "UPDATE_COMPLETE", "UPDATE_FAILED"
OLD_FAILURE = wording.failed_groups([b.group("green")], recently=False)
NEW_FAILURE = wording.failed_groups([b.group("green")], recently=True)
NO_CLUSTER = wording.no_cluster_object()
GOES_ON = dict.fromkeys(("green", "name"), (BUSY, "in-progress"))


def green(state, minutes=20):
    return b.group("green", state, None, changed_at=b.ago(minutes))


def seen(*groups, status=BUSY, reason=None, **fields):
    record = b.record(*groups, status=status, reason=reason)
    return b.snapshot(record, **{"topology": ENTRY, **fields})


def saved(**by_name):
    return UpstreamPoll(
        {"uuid" if k == "name" else f"uuid-{k}": v for k, v in by_name.items()}
    )


# A snapshot; what upstream finds, or None if it must not be asked; and the
# writes by the record's name. The cluster's is "name".
POLLS = {
    "a deletion ends": (seen(GOING), None, {"name": (DONE, None)}),
    "beside an old failure": (
        seen(GOING, green(FAILED)),
        None,
        {"name": (DONE, OLD_FAILURE)},
    ),
    "beside a new failure": (
        seen(GOING, green(FAILED, 1)),
        None,
        {"name": (FAILED, NEW_FAILURE)},
    ),
    "without a Cluster": (
        seen(GOING, cluster=None),
        None,
        {"name": (FAILED, NO_CLUSTER)},
    ),
    "it was the last group of an upgrade": (
        seen(GOING, topology=Topology(version="v2")),
        saved(),
        {},
    ),
    "a group has just been resized": (
        seen(GOING, green(DONE, 1)),
        saved(),
        {},
    ),
    "a create goes on": (
        seen(GOING, status="CREATE_IN_PROGRESS"),
        saved(),
        {},
    ),
    "a resize goes on": (seen(green(BUSY)), saved(), GOES_ON),
    "a resize ends": (
        seen(green(BUSY)),
        saved(green=COMPLETE, name=COMPLETE),
        {"green": (DONE, None), "name": (DONE, None)},
    ),
    "its Cluster is not ready": (
        seen(green(BUSY)),
        saved(green=COMPLETE),
        {"green": (DONE, None)},
    ),
    "nor with an old failure": (
        seen(green(FAILED)),
        saved(),
        {"name": GOES_ON["name"]},
    ),
    "upstream completes too early": (
        seen(green(BUSY)),
        saved(name=COMPLETE),
        GOES_ON,
    ),
    "a resize without a Cluster": (
        seen(green(BUSY), cluster=None),
        None,
        dict.fromkeys(GOES_ON, (BUSY, "cluster-missing")),
    ),
    "the Cluster cannot be read": (
        seen(
            green(BUSY),
            cluster=None,
            cluster_read=False,
            failures=(b.failure(kinds.CLUSTER),),
        ),
        None,
        dict.fromkeys(GOES_ON, (BUSY, "service-down")),
    ),
    "no entry": (
        seen(green(BUSY), topology=Topology()),
        saved(),
        {"green": (FAILED, wording.NO_ENTRY), "name": (FAILED, NEW_FAILURE)},
    ),
    "no entry yet": (
        seen(green("CREATE_IN_PROGRESS", 1), topology=Topology()),
        saved(),
        {**GOES_ON, "green": ("CREATE_IN_PROGRESS", "in-progress")},
    ),
    "upstream raises": (
        seen(green(BUSY)),
        UpstreamPoll(errors={"uuid": "A", "uuid-green": "B"}),
        {
            "green": (BUSY, wording.unchecked("B")),
            "name": (BUSY, wording.unchecked("A")),
        },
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
    found = re.match(r"(?:Creating|Resizing).*?\[([a-z-]+)\]", reason or "")
    return found[1] if found else reason


class StatusTest(tables.TableTestCase):
    def written(self, snapshot, upstream):
        history, steps = History(snapshot.record), []
        while due := b.decision(snapshot, history=history).due:
            done = [s.but(result=Result.DONE) for s in due]
            if due[0].task is Task.POLL:
                done = [done[0].but(polled=upstream)]
            snapshot = dry_run.after(snapshot, due)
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
        self.assertIn("Deleting node group blue. [in-progress]", reason)

    def test_steady_state_has_an_empty_plan(self):
        snapshot = seen(GOING, objects=(b.obj(kinds.MACHINE),))
        written = self.written(snapshot, None)
        group = dataclasses.replace(GOING, reason=written["blue"][1])
        record = b.record(group, reason=written["name"][1])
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
                dry_run.after(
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
