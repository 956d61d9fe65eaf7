"""Whether a deletion starts, waits, finishes or has expired.

Only what is left decides that. Rules explain a wait, and can neither end
nor prolong one.
"""

from collections.abc import Mapping
from typing import Any

from oslo_log import log as logging
from stevedore import extension

from magnum_cluster_api_fix.model import remains
from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.model.verdict import Outcome
from magnum_cluster_api_fix.model.verdict import Rule
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules import catalog

LOG = logging.getLogger(__name__)

NAMESPACE = "magnum_cluster_api_fix.rules"

_LAPSED = Blocker(
    catalog.REQUEST_LAPSED,
    "The request failed or is too old, and the nodes may be in use.",
)


def load_rules() -> dict[str, Rule]:
    """Stevedore logs and skips a rule that does not import."""
    manager: Any = extension.ExtensionManager(NAMESPACE)
    return {found.entry_point_target: found.plugin for found in manager}


def outcome_of(deletion: Deletion) -> Outcome:
    if deletion.unfinished and remains.nothing_is_left(deletion):
        return Outcome.FINISH
    if not deletion.asked_for:
        return Outcome.LEAVE
    if not deletion.live:
        return Outcome.WAIT
    snapshot, stamped_at = deletion.snapshot, deletion.stamped_at
    if (
        stamped_at
        and snapshot.now - stamped_at <= snapshot.policy.resume_window
    ):
        return Outcome.START
    return Outcome.EXPIRE


class Judge:
    def __init__(self, rules: Mapping[str, Rule]) -> None:
        self._rules = rules
        self._broken: set[str] = set()

    def judge(self, deletion: Deletion) -> Verdict:
        outcome = outcome_of(deletion)
        if outcome is Outcome.FINISH:
            return Verdict(deletion, outcome)
        return Verdict(deletion, outcome, self.explain(deletion))

    def explain(self, deletion: Deletion) -> tuple[Blocker, ...]:
        """Its blockers, deepest first. An unfinished one has at least one."""
        blockers = [
            blocker
            for name, rule in self._rules.items()
            for blocker in self._apply(name, rule, deletion)
        ]
        blockers.sort(key=lambda b: (b.cause.rank, b.cause.code, b.summary))
        if not deletion.going:
            return tuple(blockers)
        if (
            _is_unstarted(deletion)
            and outcome_of(deletion) is not Outcome.START
        ):
            blockers.insert(0, _LAPSED)
        return tuple(blockers) or (_in_progress(deletion),)

    def _apply(
        self, name: str, rule: Rule, deletion: Deletion
    ) -> list[Blocker]:
        try:
            found = list(rule(deletion) or ())
            if not all(map(_is_well_formed, found)):
                raise TypeError("A rule must yield Blocker objects.")
        except Exception:
            # Once: it would otherwise fill the log every ten seconds.
            if name not in self._broken:
                self._broken.add(name)
                LOG.exception("Rule %s failed and is skipped.", name)
            return []
        return found


def _is_unstarted(deletion: Deletion) -> bool:
    return deletion.unfinished and deletion.live


def _is_well_formed(blocker: Blocker) -> bool:
    cause = blocker.cause
    texts = (blocker.summary, cause.code, cause.next_step)
    return (
        all(isinstance(text, str) and text for text in texts)
        and isinstance(cause.rank, int)
        and isinstance(cause.actor, Actor)
    )


def _in_progress(deletion: Deletion) -> Blocker:
    summary = "Cluster API is deleting what is left."
    if _is_unstarted(deletion):
        summary = "Magnum has yet to hand the request to Cluster API."
    elif deletion.balancers and not deletion.objects:
        summary = "Octavia is deleting the cluster's load balancers."
    return Blocker(catalog.IN_PROGRESS, summary)
