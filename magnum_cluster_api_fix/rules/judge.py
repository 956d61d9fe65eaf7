"""Run the rules, which name the causes of a wait.

No cause completes an operation or holds it up: what is ready or left decides
that. But the causes do decide whether a create, resize or upgrade fails, and
which of its machines are replaced. So a rule that raises or yields nonsense
gives the cause ``rule-failed``, under which neither happens.
"""

from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
import dataclasses
import itertools
from typing import Any
from typing import TypeVar

from oslo_log import log as logging
from stevedore import extension

from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.cloud import Server
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.verdict import Rule
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import advice
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import causes
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import unexplained
from magnum_cluster_api_fix.rules.causes import access
from magnum_cluster_api_fix.rules.causes import retrying

LOG = logging.getLogger(__name__)

ENTRY_POINT_GROUP = "magnum_cluster_api_fix.rules"

W = TypeVar("W", bound=Work)

# A rule that yields more is taken to be in an endless loop.
_MOST_BLOCKERS = 100_000

_EXPIRED = Blocker(
    catalog.REQUEST_EXPIRED,
    "The request failed or is too old, and the nodes may be in use.",
)


def site_rules() -> list[Rule]:
    """Load the site's rules. Stevedore logs and skips one that fails."""
    manager: Any = extension.ExtensionManager(ENTRY_POINT_GROUP)
    return [found.plugin for found in manager]


class Judge:
    def __init__(self, more_rules: Sequence[Rule] = ()) -> None:
        self._rules = (*causes.OF_DELETIONS, *more_rules)
        self._broken: set[str] = set()

    def deletion(self, deletion: Deletion) -> Verdict:
        """Explain a deletion. A requested one gets at least one blocker."""
        blockers = self._run(self._rules, deletion)
        if deletion.state in (State.EXPIRED, State.FAILED):
            blockers.insert(0, _EXPIRED)
        if not blockers and deletion.state is not State.NOT_REQUESTED:
            blockers = self._run([_unexplained_deletion], deletion)
        return Verdict(deletion, tuple(blockers))

    def change(self, change: Change) -> Verdict:
        """Give a change at least one blocker, without the site's rules."""
        blockers = self._run(causes.OF_CHANGES, change)
        if not blockers and (kept := self._run([retrying.last_cause], change)):
            return Verdict(change, tuple(kept))
        if change.leaving is not None:
            blockers += self._run(causes.OF_MACHINES, change.leaving)
        blockers = _in_order(
            dataclasses.replace(b, cause=advice.in_a_change(b.cause, change))
            for b in blockers
        )
        if change.awaited is None:
            blockers = blockers or self._run([_unexplained_change], change)
            return Verdict(change, tuple(blockers))
        awaited = self.change(change.awaited)
        if not blockers:
            return Verdict(change, tuple(_waiting_for(awaited)), awaited)
        # Its own causes may only follow from the one that was not found.
        blockers += failed_rules(awaited)
        return Verdict(change, tuple(_in_order(blockers)))

    def _run(
        self, rules: Iterable[Callable[[W], Iterable[Blocker]]], work: W
    ) -> list[Blocker]:
        if not work.snapshot.cluster_read:
            # Every other cause is judged by the Cluster.
            rules = [access.failed_calls]
        blockers: list[Blocker] = []
        names = work.snapshot.names
        for rule in rules:
            try:
                blockers += _checked(rule(work) or ())
            except (Exception, SystemExit) as error:
                blockers.append(
                    self._report(
                        rule,
                        error,
                        names.uuid or names.stack,
                    )
                )
        return _in_order(blockers)

    def _report(
        self, rule: object, error: BaseException, cluster: str
    ) -> Blocker:
        """Return the blocker for a rule's error, and log the first error."""
        module = getattr(rule, "__module__", "")
        name = f"{module}:{getattr(rule, '__name__', rule)}"
        # It fails again at each poll.
        if name not in self._broken:
            self._broken.add(name)
            LOG.error(
                "Rule %s failed for cluster %s, and is skipped.",
                name,
                cluster,
                exc_info=error,
            )
        return Blocker(
            catalog.RULE_FAILED,
            "One of Magnum's checks has an error, so a cause may be missing.",
            detail=f"Rule {name} raised {type(error).__name__}.",
        )


def failed_rules(verdict: Verdict) -> list[Blocker]:
    """Return the blockers that show a verdict to be incomplete."""
    return [b for b in verdict.blockers if b.cause is catalog.RULE_FAILED]


def _unexplained_deletion(deletion: Deletion) -> list[Blocker]:
    return [unexplained.of_deletion(deletion)]


def _unexplained_change(change: Change) -> list[Blocker]:
    return [unexplained.of_change(change)]


def _in_order(blockers: Iterable[Blocker]) -> list[Blocker]:
    found = sorted(
        blockers, key=lambda b: (b.cause.rank, b.cause.code, b.summary)
    )
    return list({(b.cause.code, b.summary): b for b in found}.values())


def _checked(yielded: Iterable[Blocker]) -> list[Blocker]:
    """Return what a rule yields, or raise if that is nonsense."""
    found = list(itertools.islice(yielded, _MOST_BLOCKERS + 1))
    if len(found) > _MOST_BLOCKERS:
        raise ValueError(f"A rule may yield {_MOST_BLOCKERS} blockers.")
    if not all(map(_is_well_formed, found)):
        raise TypeError("A rule must yield well-formed Blocker objects.")
    return found


def _is_well_formed(blocker: object) -> bool:
    if not (isinstance(blocker, Blocker) and isinstance(blocker.cause, Cause)):
        return False
    cause = blocker.cause
    texts = (blocker.summary, cause.code, cause.next_step)
    return (
        all(isinstance(text, str) and text for text in texts)
        and isinstance(cause.rank, int)
        and isinstance(cause.actor, Actor)
        and isinstance(blocker.detail, str)
        and _holds_only(cause.remedy or (), Flag)
        and _holds_only(blocker.objects, KubeObject)
        and _holds_only(blocker.servers, Server)
        and _holds_only(blocker.command, str)
    )


def _holds_only(items: object, kind: type) -> bool:
    return isinstance(items, tuple | list) and all(
        isinstance(item, kind) for item in items
    )


def _waiting_for(awaited: Verdict) -> list[Blocker]:
    group, root = awaited.work.group, awaited.blockers[0]
    name = "the control plane"
    if group and not group.is_master:
        name = f"node group {text.names([group.name])}"
    cause, summary = catalog.ROLLOUT_WAITING, f"It waits for {name}."
    if root.cause in catalog.PASSING:
        return [Blocker(cause, summary)]
    cause = dataclasses.replace(
        cause, actor=root.cause.actor, next_step=root.cause.next_step
    )
    return [Blocker(cause, summary), *awaited.blockers]
