"""The conductor's account of what it deletes and replaces."""

from collections.abc import Callable
import dataclasses
import datetime
import json
import threading

from oslo_log import log as logging

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.engine import audit_record
from magnum_cluster_api_fix.engine import loop
from magnum_cluster_api_fix.engine.audit_record import Author
from magnum_cluster_api_fix.engine.audit_record import Entry
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import cache
from magnum_cluster_api_fix.rules import text

_CONDUCTOR = Author("magnum-conductor")
# A broker that is short of memory lets a sender wait without a limit.
_WAIT_FOR_BROKER = 10
_PAUSE = datetime.timedelta(minutes=1)


def _is_routine(action: Action) -> bool:
    """Say whether a write only reports. Any other kind is recorded."""
    if isinstance(action, actions.SetStatus):
        return "user_id" not in action.columns
    return isinstance(action, actions.SaveProgress | actions.PollUpstream)


@dataclasses.dataclass(frozen=True)
class ConductorAudit(loop.Audit):
    """Records steps in the log, as Events and as notifications.

    No failure to record a step stops it, or a later one.
    """

    kube: Kube
    author: Author = _CONDUCTOR
    # The places that have just timed out, and would hold up every step.
    paused: cache.Cache = dataclasses.field(
        default_factory=lambda: cache.Cache(_PAUSE)
    )

    def because(self, reason: str) -> "ConductorAudit":
        author = dataclasses.replace(self.author, reason=reason)
        return dataclasses.replace(self, author=author)

    def started(self, step: Step, snapshot: Snapshot) -> None:
        # If the process is killed, only this line tells of the step.
        self._log(step, snapshot, "started")

    def stopped(self, step: Step, snapshot: Snapshot, state: str) -> None:
        entry = self._log(step, snapshot, state)
        # An outdated step has changed nothing.
        if entry and state != "outdated":
            self._send(step, snapshot, entry)

    def finished(self, step: Step, snapshot: Snapshot) -> None:
        if entry := self._log(step, snapshot, step.result.value):
            self._send(step, snapshot, entry)

    def _log(self, step: Step, snapshot: Snapshot, state: str) -> Entry | None:
        """Log a step's record and return it, unless it says nothing new."""
        if all(map(_is_routine, step.actions)):
            return None
        # A deletion's last step repeats its first, in case that was cut short.
        made = tuple(a for a in step.actions if a not in step.needless)
        entry = audit_record.of(step.but(actions=made), snapshot, self.author)
        entry["state"] = state
        has_written = state == Result.DONE.value and entry["changes"]
        # Each poll takes a step that fails again, and changes nothing.
        same = (step.key, state, *map(actions.key_of, step.actions))
        if not (
            has_written or cache.SAID.is_new((entry["cluster"], hash(same)))
        ):
            return None
        audit_record.LOG.info("%s", json.dumps(entry))
        return entry

    def _send(self, step: Step, snapshot: Snapshot, entry: Entry) -> None:
        self._try(
            entry,
            "a Kubernetes Event",
            lambda: audit_record.as_event(self.kube, step, snapshot, entry),
        )
        self._try(entry, "a notification", lambda: _notify_in_time(entry))

    def _try(
        self, entry: Entry, place: str, write: Callable[[], None]
    ) -> None:
        why = self.paused.get(place)
        try:
            if why is None:
                write()
                return
        except Exception as error:
            why = text.redact(str(error))
            if isinstance(error, errors.TimedOut | TimeoutError):
                self.paused.put(place, why)
        cache.log_once(
            logging.WARNING,
            f"A step of cluster {entry['cluster']} was not "
            f"recorded as {place}: {why}",
        )


def _notify_in_time(entry: Entry) -> None:
    """Send a notification, and raise if that fails or takes too long."""
    failures: list[Exception] = []

    def send() -> None:
        try:
            audit_record.as_notification(entry)
        except Exception as error:
            failures.append(error)

    # A daemon, so that it cannot keep the conductor from stopping.
    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    sender.join(_WAIT_FOR_BROKER)
    if sender.is_alive():
        raise TimeoutError("The message queue does not answer.")
    if failures:
        raise failures[0]
