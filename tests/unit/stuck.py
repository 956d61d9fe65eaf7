"""Snapshots of operations whose new machines are stuck."""

import datetime

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import progress
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.snapshot import Policy
from tests.unit import builders as b

MASTER = "default-master"
DAY = 24 * 60
UP = (("ControlPlaneInitialized", "True"), ("RemoteConnectionProbe", "True"))


def minutes(count):
    return datetime.timedelta(minutes=count)


def live(kind, name, *conditions, age=5, group="blue", **fields):
    labels = {kinds.GROUP_LABEL: group}
    if group == MASTER:
        labels = {kinds.CONTROL_PLANE_LABEL: ""}
    fields = {"deleted_at": None, "created_at": b.ago(age), **fields}
    return b.obj(kind, name, *conditions, labels=labels, **fields)


def machine(name="m", *conditions, **fields):
    below = (b.ref(kinds.OS_MACHINE, name),)
    fields = {"version": "v2", "references": below, **fields}
    return live(kinds.MACHINE, name, *conditions, **fields)


def given_up(name="m", age=5, group="blue", **fields):
    """A Machine, and the provider's object that has no server for it."""
    fields = {"is_given_up": True, "server_status": "ERROR", **fields}
    return (
        machine(name, age=age, group=group),
        live(kinds.OS_MACHINE, name, age=age, group=group, **fields),
    )


def refusal(message, name="m", age=1):
    """The provider's Event for a 403 of Nova."""
    text = (
        "Expected HTTP response code [201 202] when accessing "
        "[POST https://cloud.example.net/servers], but got 403 instead: "
        f'{{"forbidden": {{"message": "{message}"}}}}'
    )
    uid = f"{kinds.OS_MACHINE.name}/{name}"
    return Event(uid, "Failedcreateserver", text, b.ago(age))


def volume(status, **fields):
    described = {"description": "Root volume for m", "status": status}
    return b.resource(Api.VOLUMES, "v", "m-root", **described, **fields)


def seen(*objects, group="blue", began=5, wanted=1, stored=None, **fields):
    """One group's operation. ``stored`` has fields of its progress."""
    own = b.group(
        group,
        "UPDATE_IN_PROGRESS",
        None,
        changed_at=b.ago(began),
        node_count=wanted,
    )
    annotations = {}
    if stored is not None:
        known = progress.Progress(b.ago(began), wanted, wanted, b.ago(began))
        value = progress.render({own.uuid: known.but(**stored)})
        annotations = {progress.ANNOTATION: value}
    entry = kinds.CONTROL_PLANE_ENTRY if group == MASTER else group
    record = b.record(
        own, coe_version="v2", has_address=fields.pop("has_address", True)
    )
    defaults = {
        "topology": Topology(
            ("blue",), version="v2", replicas={entry: wanted}
        ),
        "cluster": b.cluster(
            *fields.pop("conditions", UP),
            annotations=annotations,
            new_style=fields.pop("new_style", True),
        ),
        "policy": Policy(retry_for=minutes(fields.pop("retry_for", DAY))),
    }
    return b.snapshot(record, *objects, **defaults | fields)
