"""Providers and machine controllers other than the ones that Magnum uses."""

from collections.abc import Iterator
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.work import Deletion
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import complaints
from magnum_cluster_api_fix.rules import text

# A last operation is also where such a controller reports its progress.
_COMPLAINT = re.compile(
    r"fail|error|forbid|refus|cannot|denied|locked|\b[45]\d\d\b", re.I
)
_OURS = (kinds.CLUSTER, kinds.BOOTSTRAP, *kinds.TREE)


def reference_missing(deletion: Deletion) -> Iterator[Blocker]:
    snapshot = deletion.snapshot
    others = [o for o in deletion.objects if o.kind not in _OURS]
    if snapshot.cluster is None or not others:
        return
    gone = list(filter(snapshot.is_missing, snapshot.cluster.references))
    leaves = [
        obj
        for obj in tree.Tree(deletion.objects).leaves()
        if obj.terminating and obj.kind not in _OURS
    ]
    if gone and leaves:
        yield Blocker(
            catalog.OWNER_MISSING,
            f"{text.names(gone)} went before {text.names(leaves)}, which "
            "cannot finish alone.",
            tuple(leaves),
        )


def other_machines(deletion: Deletion) -> Iterator[Blocker]:
    for obj in deletion.objects:
        if obj.kind in _OURS or not (obj.terminating and tree.is_machine(obj)):
            continue
        servers = tuple(deletion.servers_of(obj))
        said = [*obj.errors, *(c.message for c in obj.conditions)]
        complaint = next(filter(_COMPLAINT.search, said), "")
        if not (obj.provider_id or obj.server_id or servers):
            yield Blocker(
                catalog.NEVER_PROVISIONED,
                f"{text.names([obj])} never had a server.",
                (obj,),
                detail=complaint,
            )
        elif complaint:
            yield Blocker(
                complaints.Complaint(complaint).cause,
                f"The cloud refused to delete {text.names([obj.name])}.",
                (obj,),
                servers,
                complaint,
            )
