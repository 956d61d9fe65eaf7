"""The record of a step, which the conductor and the command both make."""

from collections.abc import Sequence
import dataclasses
import json
import socket
from typing import Any

from oslo_log import log as logging

from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.clients.writes import kubernetes
from magnum_cluster_api_fix.clients.writes import notifications
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.rules import text

LOG = logging.getLogger("magnum_cluster_api_fix.audit")

EVENT_TYPE = "magnum.cluster_api_fix.audit"

_LONGEST_EVENT = 3000

Entry = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Author:
    """Who takes a step, and why."""

    user: str
    flags: Sequence[str] = ()
    reason: str = ""


def of(step: Step, snapshot: Snapshot, author: Author) -> Entry:
    """Return the record of a step. Actions' words hold no secret."""
    changes: list[str] = []
    for action in step.unskipped:
        is_magnums = isinstance(action, actions.HandOver)
        changes += actions.in_words(action) if is_magnums else [str(action)]
    return {
        "time": f"{observer.now():%Y-%m-%dT%H:%M:%SZ}",
        "user": author.user,
        "host": socket.gethostname(),
        "flags": list(author.flags),
        "reason": author.reason,
        "cluster": cluster_of(step, snapshot),
        "project": _project_of(step, snapshot),
        "action": step.task.value,
        "subject": step.subject,
        "state": step.result.value,
        "proof": text.redact(step.detail),
        "changes": changes,
        "stays": list(step.stays),
    }


def cluster_of(step: Step, snapshot: Snapshot) -> str:
    """Return the UUID of a step's cluster, or else its ``stack_id``."""
    record = snapshot.record or snapshot.record_before
    return record.uuid if record else snapshot.stack or step.owner


def as_event(kube: Kube, step: Step, snapshot: Snapshot, entry: Entry) -> None:
    kubernetes.record_event(
        kubernetes.Writer(kube, only=kinds.EVENT),
        _object_of(step, snapshot, entry["cluster"]),
        step.task.value.title().replace("-", ""),
        text.shorten(json.dumps(entry), _LONGEST_EVENT),
        entry["time"],
    )


def as_notification(entry: Entry) -> None:
    notifications.send(EVENT_TYPE, entry)


def _project_of(step: Step, snapshot: Snapshot) -> str | None:
    found = [snapshot.project_id]
    found += [
        value.project_id
        for action in step.actions
        for value in vars(action).values()
        if isinstance(value, Resource)
    ]
    found += [
        record.project_id
        for record in (snapshot.scope.records if snapshot.scope else ())
        if step.owner in (record.uuid, record.stack)
    ]
    return next(filter(None, found), None)


def _object_of(step: Step, snapshot: Snapshot, cluster: str) -> KubeObject:
    """Return the object that a step's Event is about. It may have gone."""
    for action in step.actions:
        obj = getattr(action, "obj", None)
        if isinstance(obj, KubeObject):
            return obj
    if snapshot.cluster_read and snapshot.cluster:
        return snapshot.cluster
    name = snapshot.stack or cluster or "unknown"
    return KubeObject(kinds.CLUSTER, name, snapshot.names.namespace)
