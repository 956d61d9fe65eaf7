"""What keeps the OpenStack provider from deleting a server."""

from collections.abc import Iterator
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

_REFUSALS = (
    (re.compile(r"\blocked\b", re.I), catalog.SERVER_LOCKED),
    (
        re.compile(r"authentication failed|requires authentication", re.I),
        catalog.CREDENTIAL_REFUSED,
    ),
    (re.compile(r"\bpolicy\b", re.I), catalog.CLOUD_POLICY),
)
_DELETE_FAILED = re.compile(r"Delete?(ion)?Failed|failed( to )?delete", re.I)
# A provider's message starts with the request and ends with the answer.
_ANSWER = re.compile(r'"message": ?"((?:[^"\\]|\\.)+)"')


def cause_of_refusal(message: str) -> Cause:
    for pattern, cause in _REFUSALS:
        if pattern.search(message):
            return cause
    return catalog.CLOUD_REFUSED


def _refusal(obj: KubeObject) -> str:
    complaints = [
        *(
            condition.message or condition.reason
            for condition in obj.conditions
            if condition.status == "False"
            and _DELETE_FAILED.search(condition.reason)
        ),
        *filter(_DELETE_FAILED.search, obj.errors),
    ]
    if not complaints:
        return ""
    answer = _ANSWER.search(complaints[0])
    return answer[1] if answer else complaints[0]


def _leaves(deletion: Deletion) -> list[KubeObject]:
    """The terminating objects whose controller talks to Nova."""
    return [
        obj
        for obj in deletion.terminating(kinds.OS_MACHINE, kinds.OS_SERVER)
        if obj.kind == kinds.OS_SERVER
        or deletion.snapshot.named(kinds.OS_SERVER, obj.name) is None
    ]


def credential(deletion: Deletion) -> Iterator[Blocker]:
    snapshot = deletion.snapshot
    waiting = tuple(deletion.terminating(*kinds.PROVIDER_KINDS))
    if not waiting:
        return
    if snapshot.secret_missing:
        name = kinds.cloud_config_name(snapshot.row.stack or "")
        yield Blocker(
            catalog.SECRET_MISSING,
            f"Secret {name}, which holds the cluster's cloud credential, "
            "is missing.",
            waiting,
        )
    elif (snapshot.cloud and snapshot.cloud.credential_refused) or any(
        obj.condition("OpenStackAuthenticationSucceeded", "False")
        for obj in waiting
    ):
        yield Blocker(
            catalog.CREDENTIAL_REFUSED,
            "Keystone refuses the cluster's application credential: it, its "
            "user or its roles have gone.",
            waiting,
        )


def cloud_refuses(deletion: Deletion) -> Iterator[Blocker]:
    refused: dict[Cause, list[tuple[KubeObject, str]]] = {}
    waiting = _leaves(deletion) + deletion.terminating(kinds.OS_CLUSTER)
    for obj in sorted(waiting, key=str):
        servers = deletion.servers_of(obj)
        message = _refusal(obj)
        cause = cause_of_refusal(message) if message else None
        if cause in (None, catalog.CLOUD_REFUSED):
            if any(server.locked for server in servers):
                cause = catalog.SERVER_LOCKED
                message = message or "the server is locked"
            elif broken := [s for s in servers if s.status == "ERROR"]:
                cause = catalog.SERVER_ERROR
                message = broken[0].fault or "the server is in ERROR"
        if cause is not None:
            refused.setdefault(cause, []).append((obj, message))
    for cause, found in refused.items():
        objects = tuple(obj for obj, _ in found)
        yield Blocker(
            cause,
            f"The cloud does not delete {text.names(o.name for o in objects)}"
            f": {text.quote(found[0][1])}.",
            objects,
            tuple(s for obj in objects for s in deletion.servers_of(obj)),
        )


def never_provisioned(deletion: Deletion) -> Iterator[Blocker]:
    found = {}
    for obj in sorted(_leaves(deletion), key=str):
        machine = deletion.snapshot.named(kinds.OS_MACHINE, obj.name) or obj
        if (
            obj.server_id
            or machine.server_id
            or deletion.servers_of(obj)
            or _refusal(obj)
        ):
            continue
        complaints = [
            *obj.errors,
            *(c.message for c in obj.conditions if c.status == "False"),
        ]
        complaint = next(filter(None, complaints), "")
        # Otherwise it may just have been deleted while it was being built.
        if complaint or deletion.stalled:
            found[obj.name] = (obj, complaint)
    if found:
        first = next(filter(None, (c for _, c in found.values())), "")
        yield Blocker(
            catalog.NEVER_PROVISIONED,
            f"{text.names(obj for obj, _ in found.values())} never had a "
            f"server{f': {text.quote(first)}' if first else ''}.",
            tuple(obj for obj, _ in found.values()),
        )
