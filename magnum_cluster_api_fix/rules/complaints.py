"""What the OpenStack provider reports, in conditions and Events."""

import dataclasses
import datetime
import re

from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

_LONG_AGO = datetime.datetime.min.replace(tzinfo=datetime.timezone.utc)
# The provider's client quotes the request, and then the answer's body.
_ANSWER = re.compile(
    r"\[(?:GET|POST|PUT|PATCH|DELETE) http[^\]]*\][^{]*\{.*?"
    r'"(?:message|faultstring)": ?"((?:[^"\\]|\\.)+)"',
    re.S,
)
_NO_FLAVOR = re.compile(r"no flavors were found with the name [\w.-]+", re.A)
_DELETED = re.compile(r"\[DELETE \S*/([a-z-]+)/([0-9a-f-]{36})")
_COLLECTIONS = {
    "servers": Api.SERVERS,
    "ports": Api.PORTS,
    "trunks": Api.TRUNKS,
    "networks": Api.NETWORKS,
    "routers": Api.ROUTERS,
    "security-groups": Api.SECURITY_GROUPS,
    "loadbalancers": Api.BALANCERS,
    "volumes": Api.VOLUMES,
}
_ABOUT_DELETING = re.compile(
    r"Delete?(ion)?Failed|failed( to )?delete|be removed from", re.I
)


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.I)


_SERVICES = (
    (_any_of(r"NeutronError|/v2\.0/(?!lbaas)"), Service.NEUTRON),
    (_any_of(r"faultstring|/lbaas/|load ?balancer"), Service.OCTAVIA),
    (_any_of(r"/volumes\b|Failed\w+volume|\bvolume \S+ did"), Service.CINDER),
    (
        _any_of(r"Failed\w+(port|trunk|network|router|group)\b"),
        Service.NEUTRON,
    ),
)
_CAUSES = (
    (_any_of(r"\blocked\b"), catalog.SERVER_LOCKED),
    (
        _any_of(r"authentication failed|requires authentication"),
        catalog.CREDENTIAL_REFUSED,
    ),
    (_any_of(r"\bpolicy\b|PolicyNotAuthorized"), catalog.CLOUD_POLICY),
    (
        _any_of(r"ports still in use|still has ports|Group \S+ in use"),
        catalog.PORT_IN_USE,
    ),
    (
        _any_of(r"Invalid state \w+ of loadbalancer|is immutable"),
        catalog.BALANCER_STUCK,
    ),
    (
        _any_of(r"load balancer.*(timed out|deadline exceeded)"),
        catalog.BALANCER_STUCK,
    ),
)


@dataclasses.dataclass(frozen=True)
class Complaint:
    # Only for the operator: it holds addresses, and may hold anything.
    message: str
    reason: str = ""
    at: datetime.datetime | None = None

    def says(self, pattern: re.Pattern[str]) -> bool:
        return pattern.search(f"{self.reason}: {self.message}") is not None

    @property
    def answer(self) -> str:
        """The part that a tenant may read: the cloud API's own message."""
        if found := _ANSWER.search(self.message):
            return found[1].replace('\\"', '"').replace("\\n", " ")
        found = _NO_FLAVOR.search(self.message)
        return found[0] if found else ""

    @property
    def ending(self) -> str:
        """How a sentence about it ends."""
        return f": {text.quote(self.answer)}." if self.answer else "."

    @property
    def service(self) -> Service:
        matches = (name for known, name in _SERVICES if self.says(known))
        return next(matches, Service.NOVA)

    @property
    def cause(self) -> Cause:
        matches = (cause for known, cause in _CAUSES if self.says(known))
        return next(matches, catalog.CLOUD_REFUSED)


def about(work: Work, obj: KubeObject) -> list[Complaint]:
    """All that is reported of it, newest first."""
    found = [Complaint(error) for error in obj.errors]
    found += (
        Complaint(each.message, each.reason, each.changed_at)
        for each in reversed(obj.conditions)
        if each.status == "False" and each.message
    )
    found += (
        Complaint(each.message, each.reason, each.seen_at or obj.changed_at)
        for each in work.snapshot.events
        if each.is_warning and each.uid == obj.uid
    )
    return sorted(found, key=lambda each: each.at or _LONG_AGO)[::-1]


def about_deleting(work: Work, obj: KubeObject) -> Complaint | None:
    """Why it cannot be deleted, unless the cloud shows that to be over."""
    for complaint in about(work, obj):
        if complaint.says(_ABOUT_DELETING) and not _is_over(
            work, obj, complaint
        ):
            return complaint
    return None


def _is_over(work: Work, obj: KubeObject, complaint: Complaint) -> bool:
    view = work.snapshot.cloud
    if complaint.service is Service.NOVA and view.knows(Api.SERVERS):
        servers = work.servers_of(obj)
        if complaint.cause is catalog.SERVER_LOCKED:
            return not any(server.locked for server in servers)
        return not servers
    if complaint.cause is catalog.BALANCER_STUCK and view.knows(Api.BALANCERS):
        balancers = [r for r in work.infrastructure if r.api is Api.BALANCERS]
        return all(balancer.status == "ACTIVE" for balancer in balancers)
    request = _DELETED.search(complaint.message)
    api = _COLLECTIONS.get(request[1]) if request else None
    return bool(
        request
        and api
        and view.knows(api)
        and all(each.id != request[2] for each in view.of(api))
    )
