"""The record of what an operator's command has done, and on which proof."""

from collections.abc import Callable
from collections.abc import Sequence
import getpass
import json
import logging as std_logging
import os
import pathlib
from typing import Any
import uuid

from oslo_log import handlers
from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.command.common import audit_file
from magnum_cluster_api_fix.engine import audit_record
from magnum_cluster_api_fix.engine import loop
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.snapshot import Snapshot

SYSLOG_SOCKET = "/dev/log"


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
        self._kube = kube
        self._complain = complain
        self._path, self._step_id = path, ""
        self._projects: dict[str, str] = {}
        self._with_magnum = with_magnum
        self._author = audit_record.Author(_user(), flags, reason)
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
            "as a Kubernetes Event",
            lambda: audit_record.as_event(self._kube, step, snapshot, entry),
        )
        if self._with_magnum:
            self._try(
                "as a notification",
                lambda: audit_record.as_notification(entry),
            )

    def _entry(self, step: Step, snapshot: Snapshot) -> dict[str, Any]:
        entry = audit_record.of(step, snapshot, self._author)
        cluster = entry["cluster"]
        # A leftover object has no project, but its cluster's resources had.
        project = entry["project"] or self._projects.get(cluster)
        if cluster and project and not snapshot.record:
            self._projects[cluster] = project
        return entry | {"project": project}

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
        logger = audit_record.LOG.logger
        logger.setLevel(logging.INFO)
        if not logger.handlers:
            handler = handlers.OSSysLogHandler()
            handler.setFormatter(std_logging.Formatter("%(name)s %(message)s"))
            logger.addHandler(handler)
        audit_record.LOG.info("%s", line)
        # The C library drops the line in silence.
        if not os.path.exists(SYSLOG_SOCKET):
            self._report("in the system's log", f"there is no {SYSLOG_SOCKET}")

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
