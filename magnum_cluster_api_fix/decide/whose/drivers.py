"""Whose a cluster is: which driver has it, and whether we manage it."""

from collections.abc import Sequence
import functools
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.names import STACK_ID
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Driver

_HEXADECIMAL_ID = re.compile(r"[0-9a-f]{32}|[0-9a-f]{64}")


def is_listed(project_id: str, projects: frozenset[str] | None) -> bool:
    """Say whether the option ``projects`` includes a project."""
    return projects is None or canonical(project_id) in _canonical(projects)


@functools.lru_cache(maxsize=1)
def _canonical(projects: frozenset[str]) -> frozenset[str]:
    return frozenset(map(canonical, projects))


def canonical(project_id: str) -> str:
    """Spell an ID as Keystone does. People paste it with dashes, too."""
    digits = project_id.lower().replace("-", "")
    return digits if _HEXADECIMAL_ID.fullmatch(digits) else project_id


def other_owner(
    record: ClusterRecord, installed: Sequence[Driver]
) -> str | None:
    """Name the other driver that has a cluster; None if it is ours."""
    template = record.template
    claiming = [
        driver
        for driver in installed
        if template.cluster_type in (driver.cluster_types or ())
    ]
    if template.driver:
        chosen = [d for d in installed if d.name == template.driver]
    else:
        chosen = claiming[-1:]
    if not chosen or chosen[0].cluster_types is None:
        name = template.driver or f"for {template.cluster_type[1]}"
        return f"driver {name}, which is missing, disabled or does not load"
    if not chosen[0].is_upstream:
        return f"driver {chosen[0].name}"
    stack_id = record.stack_id
    if not stack_id or STACK_ID.fullmatch(stack_id):
        return None
    # A driver that cannot be asked may claim any template.
    rivals = [
        driver.name
        for driver in installed
        if not driver.is_upstream
        and (driver in claiming or driver.cluster_types is None)
    ]
    # An upgrade can give Heat's cluster any template, but not a new stack_id.
    if rivals or kinds.UUID.fullmatch(stack_id):
        return f"driver {' or '.join(rivals) or 'Heat'}, by its stack_id"
    return None
