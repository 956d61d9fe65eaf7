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
DOWN = (UP[0], ("RemoteConnectionProbe", "False"))
NEVER_UP = (("ControlPlaneInitialized", "False"), DOWN[1])
NO_NODE = (
    *("NodeHealthy", "Unknown", "InspectionFailed"),
    "Waiting for a Node with spec.providerID openstack:///vm to exist",
)
UNSEEN = ("NodeHealthy", "Unknown", "ConnectionDown")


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


def booted(
    age=10, name="m", group="blue", image="new", node_is=NO_NODE, **fields
):
    """A Machine whose server has run for ``age`` minutes, and its object."""
    active = ("InstanceReady", "True", "", "", b.ago(age))
    both = {"age": age + 1, "group": group}
    return (
        machine(name, node_is, provider_id=f"vm-{name}", **both, **fields),
        live(
            kinds.OS_MACHINE,
            name,
            active,
            server_id=f"vm-{name}",
            image=image,
            **both,
        ),
    )


def ready(name, **fields):
    return booted(
        DAY, name, node=name, node_is=("NodeHealthy", "True"), **fields
    )


def plane(ready_replicas):
    return live(
        kinds.CONTROL_PLANE, "kcp", group=MASTER, ready_replicas=ready_replicas
    )


def first_master(*objects, **fields):
    """The create of a cluster whose API has never answered."""
    defaults = {"conditions": NEVER_UP, "has_address": False}
    return seen(*objects, group=MASTER, **defaults | fields)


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
        fields.pop("status", "UPDATE_IN_PROGRESS"),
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
        own,
        *fields.pop("others", ()),
        status=fields.pop("cluster_status", "UPDATE_IN_PROGRESS"),
        coe_version="v2",
        has_address=fields.pop("has_address", True),
    )
    defaults = {
        "topology": Topology(
            ("blue",),
            version="v2",
            replicas={entry: wanted},
            images={"": "new", "blue": "new"},
        ),
        "cluster": b.cluster(
            *fields.pop("conditions", UP),
            annotations=annotations,
            new_style=fields.pop("new_style", True),
        ),
        "policy": Policy(retry_for=minutes(fields.pop("retry_for", DAY))),
    }
    return b.snapshot(record, *objects, **defaults | fields)
