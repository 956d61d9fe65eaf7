"""Which permissions a repair lacks to get past a deletion's root cause."""

import dataclasses
import datetime

from magnum_cluster_api_fix.decide.plan import decide
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.rules.judge import Judge


def lacking(verdict: Verdict, judge: Judge) -> list[Grant]:
    """Ask ``decide``, grant what it lacks, and ask again."""
    work, remedy = verdict.work, verdict.blockers[0].cause.remedy or ()
    owner = work.record.uuid if work.record else ""
    permissions = Permissions(repair=True, attended=True)
    while True:
        steps = decide(work.snapshot, permissions, judge).steps
        grants = permissions.grants | {
            grant
            for step in steps
            for grant in step.lacks
            if step.owner == owner and grant.flag in remedy
        }
        if grants == permissions.grants:
            break
        permissions = dataclasses.replace(permissions, grants=grants)
        if permissions.values(Flag.OLDER_THAN):
            permissions = dataclasses.replace(
                permissions, older_than=datetime.timedelta()
            )
    if permissions.allows(Flag.TEARDOWN):
        covered = (Flag.DELETE_SERVER, Flag.OLDER_THAN)
        grants = frozenset(g for g in grants if g.flag not in covered)
    return sorted(grants, key=lambda g: (remedy.index(g.flag), g.value))
