"""The record of what an operator's command has done, and on which proof."""

from collections.abc import Callable
from collections.abc import Sequence
import getpass
import json
import logging as std_logging
import os
import pathlib
import socket
from typing import Any
import uuid

from oslo_log import handlers
from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.clients.writes import kubernetes
from magnum_cluster_api_fix.command.common import audit_file
from magnum_cluster_api_fix.command.common import kubernetes_writes
from magnum_cluster_api_fix.command.common import magnum_writes
from magnum_cluster_api_fix.engine import loop
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.rules import text

LOG = logging.getLogger("magnum_cluster_api_fix.audit")

EVENT_TYPE = "magnum.cluster_api_fix.audit"
SYSLOG_SOCKET = "/dev/log"

_LONGEST_EVENT = 3000


def _user() -> str:
    try:
        name = getpass.getuser()
    except (KeyError, OSError):
        # A container's user need not have a name.
        name = f"uid {os.getuid()}"
    behind = os.environ.get("SUDO_USER")
    return f"{name} (sudo by {behind})" if behind else name


class Auditor(loop.Audit):
    """Records each step in the audit file, before and after it is taken.

    A finished step also goes to the system's log, an Event and a
    notification. If one of those fails, that is reported once.
    """

    def __init__(
        self,
        kube: Kube,
        path: pathlib.Path | None,
        flags: Sequence[str],
        reason: str,
        complain: Callable[[str], None],
        *,
        with_magnum: bool = True,
    ) -> None:
        """Record steps in the file at ``path``.

        The path is None for a command that takes no step.
        """
        self._kube = kubernetes.Writer(kube, only=kinds.EVENT)
        self._complain = complain
        self._path, self._step_id = path, ""
        self._projects: dict[str, str] = {}
        self._with_magnum = with_magnum
        self._who = {
            "user": _user(),
            "host": socket.gethostname(),
            "flags": list(flags),
            "reason": reason,
        }
        self.failures: dict[str, str] = {}
        # These have timed out, and would hold up every step.
        self._down: set[str] = set()

    def try_again(self) -> None:
        self._down.clear()

    def started(self, step: Step, snapshot: Snapshot) -> None:
        self._step_id = str(uuid.uuid4())
        entry = self._entry(step, snapshot) | {"state": "started"}
        if why := self._to_the_file(entry):
            raise audit_file.Unwritable(why)

    def stopped(self, step: Step, snapshot: Snapshot, state: str) -> None:
        entry = self._entry(step, snapshot) | {"state": state}
        if why := self._to_the_file(entry):
            self._report("in the audit file", why)

    def finished(self, step: Step, snapshot: Snapshot) -> None:
        entry = self._entry(step, snapshot)
        if why := self._to_the_file(entry):
            self._report("in the audit file", why)
        self._to_the_log(json.dumps(entry))
        self._try(
            "as a Kubernetes Event", lambda: self._event(step, snapshot, entry)
        )
        if self._with_magnum:
            self._try(
                "as a notification",
                lambda: magnum_writes.notify_of(EVENT_TYPE, entry),
            )

    def _entry(self, step: Step, snapshot: Snapshot) -> dict[str, Any]:
        record = snapshot.record
        cluster = record.uuid if record else snapshot.stack or step.owner
        # A leftover object has no project, but its cluster's resources had.
        project = _project_of(step, snapshot) or self._projects.get(cluster)
        if cluster and project and not record:
            self._projects[cluster] = project
        return {
            "time": f"{observer.now():%Y-%m-%dT%H:%M:%SZ}",
            **self._who,
            "cluster": cluster,
            "project": project,
            "action": step.task.value,
            "subject": step.subject,
            "state": step.result.value,
            "proof": text.redact(step.detail),
            "changes": list(map(str, step.unskipped)),
            "stays": list(step.stays),
        }

    def _to_the_file(self, entry: dict[str, Any]) -> str:
        """Append an entry to the audit file, and say why not if that fails."""
        if self._path is None:
            return "there is no audit file"
        try:
            audit_file.append(self._path, {"step": self._step_id, **entry})
        except OSError as error:
            return f"{self._path} cannot be written: {error.strerror}"
        return ""

    def _to_the_log(self, line: str) -> None:
        logger = LOG.logger
        logger.setLevel(logging.INFO)
        if not logger.handlers:
            handler = handlers.OSSysLogHandler()
            handler.setFormatter(std_logging.Formatter("%(name)s %(message)s"))
            logger.addHandler(handler)
        LOG.info("%s", line)
        # The C library drops the line in silence.
        if not os.path.exists(SYSLOG_SOCKET):
            self._report("in the system's log", f"there is no {SYSLOG_SOCKET}")

    def _event(
        self, step: Step, snapshot: Snapshot, entry: dict[str, Any]
    ) -> None:
        message = json.dumps(entry)
        kubernetes_writes.record_event(
            self._kube,
            _object_of(step, snapshot, entry["cluster"]),
            step.task.value.title().replace("-", ""),
            text.shorten(message, _LONGEST_EVENT),
            entry["time"],
        )

    def _try(self, place: str, write: Callable[[], None]) -> None:
        try:
            if place not in self._down:
                write()
        except errors.ServiceError as error:
            if error.failure.problem is Problem.DOWN:
                self._down.add(place)
            self._report(place, str(error))

    def _report(self, place: str, why: str) -> None:
        if place not in self.failures:
            self.failures[place] = f"Not recorded {place}: {why}."
            self._complain(self.failures[place])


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
        if isinstance(
            action,
            actions.DeleteCluster
            | actions.ReplaceMachine
            | actions.MarkForRemoval
            | actions.DeleteObject
            | actions.RemoveFinalizers
            | actions.Annotate
            | actions.Unpause
            | actions.SetDrainTimeout,
        ):
            return action.obj
    if snapshot.cluster_read and snapshot.cluster:
        return snapshot.cluster
    name = snapshot.stack or cluster or "unknown"
    return KubeObject(kinds.CLUSTER, name, snapshot.names.namespace)
