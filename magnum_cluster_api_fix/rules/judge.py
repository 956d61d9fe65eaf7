"""Run the rules. They explain a wait, and neither end nor prolong one."""

from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
import dataclasses
from typing import Any
from typing import TypeVar

from oslo_log import log as logging
from stevedore import extension

from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Rule
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.model.work import State
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import causes
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import unexplained

LOG = logging.getLogger(__name__)

NAMESPACE = "magnum_cluster_api_fix.rules"

W = TypeVar("W", bound=Work)

_EXPIRED = Blocker(
    catalog.REQUEST_EXPIRED,
    "The request failed or is too old, and the nodes may be in use.",
)


def site_rules() -> list[Rule]:
    """Load the site's rules. Stevedore logs and skips one that fails."""
    manager: Any = extension.ExtensionManager(NAMESPACE)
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
            blockers = [unexplained.of_deletion(deletion)]
        return Verdict(deletion, tuple(blockers))

    def change(self, change: Change) -> Verdict:
        """Give a change at least one blocker, without the site's rules."""
        blockers = self._run(causes.OF_CHANGES, change)
        if change.leaving is not None:
            blockers += self._run(causes.OF_MACHINES, change.leaving)
        blockers = _in_order(
            dataclasses.replace(
                b, cause=catalog.IN_A_CHANGE.get(b.cause, b.cause)
            )
            for b in blockers
        )
        if blockers or change.awaited is None:
            return Verdict(
                change, tuple(blockers or [unexplained.of_change(change)])
            )
        awaited = self.change(change.awaited)
        return Verdict(change, tuple(_waiting_for(awaited)), awaited)

    def _run(
        self, rules: Iterable[Callable[[W], Iterable[Blocker]]], work: W
    ) -> list[Blocker]:
        blockers: list[Blocker] = []
        for rule in rules:
            try:
                found = list(rule(work) or ())
                if not all(map(_is_well_formed, found)):
                    raise TypeError("A rule must yield Blocker objects.")
            except Exception:
                # A site's rule can raise anything, and does so at each poll.
                name = f"{rule.__module__}:{getattr(rule, '__name__', rule)}"
                if name not in self._broken:
                    self._broken.add(name)
                    LOG.exception("Rule %s failed and is skipped.", name)
                continue
            blockers += found
        return _in_order(blockers)


def _in_order(blockers: Iterable[Blocker]) -> list[Blocker]:
    found = sorted(
        blockers, key=lambda b: (b.cause.rank, b.cause.code, b.summary)
    )
    return list({(b.cause.code, b.summary): b for b in found}.values())


def _is_well_formed(blocker: Blocker) -> bool:
    cause = blocker.cause
    texts = (blocker.summary, cause.code, cause.next_step)
    return (
        all(isinstance(text, str) and text for text in texts)
        and isinstance(cause.rank, int)
        and isinstance(cause.actor, Actor)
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
