"""Small snapshots for tests that need no lab."""

import datetime

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import remains
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.objects import Condition
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Reference
from magnum_cluster_api_fix.model.rows import ClusterRow
from magnum_cluster_api_fix.model.rows import GroupRow
from magnum_cluster_api_fix.model.snapshot import CloudView
from magnum_cluster_api_fix.model.snapshot import Snapshot

NOW = datetime.datetime(2026, 1, 31, 12, tzinfo=datetime.timezone.utc)
STACK = "kube-abcde"
PROJECT = "tenant"


def group(name="blue", status="DELETE_IN_PROGRESS", age=0):
    """``age`` is the stamp's, in minutes; None leaves it out."""
    reason = None
    if age is not None:
        reason = stamp.render(NOW - datetime.timedelta(minutes=age))
    return GroupRow(f"uuid-{name}", name, status, reason, NOW)


def obj(kind, name="m", *conditions, **fields):
    """A terminating object of group blue, with an owner of no known kind."""
    defaults = {
        "deleted_at": NOW,
        "labels": {kinds.GROUP_LABEL: "blue"},
        "owners": (Reference("example.org", "Owner", "o"),),
        "conditions": tuple(Condition(*each) for each in conditions),
    }
    return KubeObject(kind, name, **defaults | fields)


def cluster(*conditions, **fields):
    fields = {"deleted_at": None, "labels": {}, "owners": (), **fields}
    return obj(kinds.CLUSTER, STACK, *conditions, **fields)


def deletion(*objects, row=None, others=(), **fields):
    """A group's deletion, in a cluster whose cloud shows no server."""
    row = row or group()
    parent = ClusterRow(
        *("uuid", "name", "UPDATE_IN_PROGRESS", None, NOW),
        project_id=PROJECT,
        stack_id=STACK,
        groups=(row, *others),
    )
    infrastructure = obj(kinds.OS_CLUSTER, "osc", labels={}, deleted_at=None)
    defaults = {
        "cluster": cluster(),
        "cloud": CloudView(servers=()),
        "objects": (*objects, infrastructure),
    }
    return remains.of(Snapshot(parent, NOW, **defaults | fields), row)
