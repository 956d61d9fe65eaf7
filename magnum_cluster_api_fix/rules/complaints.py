"""What the OpenStack provider reports, in conditions and Events."""

import dataclasses
import datetime
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Report
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

_LONG_AGO = datetime.datetime.min.replace(tzinfo=datetime.timezone.utc)
# The provider's client quotes the request, and then the answer's body.
_QUOTED_REQUEST = re.compile(r"\[(?:GET|POST|PUT|PATCH|DELETE) http")
_ANSWER = re.compile(r'"(?:message|faultstring)": ?"((?:[^"\\]|\\.)+)"', re.S)
_NO_FLAVOR = re.compile(r"no flavors were found with the name [\w.-]+", re.A)
_DELETED = re.compile(r"\[DELETE \S*/([a-z-]+)/([0-9a-f-]{36})")
_REQUEST = re.compile(r"\[[A-Z]+ \S*/([a-z-]+)/([0-9a-f-]{36})")
# By the last part of the path, as in a request that the provider quotes.
_COLLECTIONS = {api.path.rpartition("/")[2]: api for api in Api if api.path}
_ABOUT_DELETING = "Delete?(ion)?Failed|failed( to )?delete|be removed from"
_FAILED = r"fail|error|invalid|unable|but got [45]\d\d"
_AN_ERROR = r"fail|error|invalid|unable|forbidden|denied|exceeded"
# A conflict ends by itself, and Keystone is asked about a refused login.
_PASSING = "the object has been modified|Authentication|providerClient"
# These checks "fail" in each healthy create and upgrade.
_WAITS_FOR_ITS_TURN = "ControlPlaneIsStable|ControlPlaneVersionSkew"
NEUTRON_QUOTA = re.compile(r"Quota exceeded for resources: \W*(\w+)", re.A)
_NOVA_QUOTA = re.compile(
    r"Quota exceeded for ([\w, ]{1,200}): Requested (\d{1,9}(?:, \d{1,9})*)",
    re.A,
)
_SERVICES = {
    r"NeutronError|/v2\.0/(?!lbaas)": Service.NEUTRON,
    r"faultstring|/lbaas/|load ?balancer": Service.OCTAVIA,
    r"/volumes\b|Failed\w{1,40}volume|\bvolume \S+ did": Service.CINDER,
    r"Failed\w{1,40}(port|trunk|network|router|group)\b": Service.NEUTRON,
}
_CAUSES = {
    r"\blocked\b": catalog.SERVER_LOCKED,
    "authentication failed": catalog.CREDENTIAL_REFUSED,
    "requires authentication": catalog.CREDENTIAL_REFUSED,
    r"\bpolicy\b|PolicyNotAuthorized": catalog.CLOUD_POLICY,
    "ports still (in use|attached)|still has ports": catalog.PORT_IN_USE,
    r"Group \S+ in use": catalog.PORT_IN_USE,
    r"Invalid state \w+ of loadbalancer|is immutable": catalog.BALANCER_STUCK,
    r"load balancer.{0,500}(timed out|deadline exceeded)": (
        catalog.BALANCER_STUCK
    ),
}


@dataclasses.dataclass(frozen=True)
class Complaint(Report):
    """A report of a controller, read for the cloud's answer in it."""

    is_event: bool = False

    def says(self, pattern: str) -> bool:
        """Say whether the reason or message matches, ignoring case."""
        return bool(re.search(pattern, f"{self.reason}: {self.message}", re.I))

    @property
    def answer(self) -> str:
        """The part that a tenant may read: the cloud API's own message."""
        if found := _ANSWER.search(_body_in(self.message)):
            return found[1].replace('\\"', '"').replace("\\n", " ")
        found = _NO_FLAVOR.search(self.message)
        return found[0] if found else ""

    @property
    def ending(self) -> str:
        """The end of a sentence about the complaint, with its quote."""
        return text.ending(self.answer)

    @property
    def resource(self) -> str:
        """The resource that its request was about, with the ID."""
        request = _REQUEST.search(self.message)
        api = _COLLECTIONS.get(request[1]) if request else None
        return f"{api.noun} {request[2]}" if request and api else ""

    @property
    def requested(self) -> dict[str, int]:
        """What a quota has refused, by the quota's name."""
        if of_nova := _NOVA_QUOTA.search(self.answer):
            amounts = map(int, of_nova[2].split(", "))
            return dict(zip(of_nova[1].split(", "), amounts, strict=False))
        of_neutron = NEUTRON_QUOTA.search(self.answer)
        return {of_neutron[1]: 1} if of_neutron else {}

    @property
    def service(self) -> Service:
        matches = (s for known, s in _SERVICES.items() if self.says(known))
        return next(matches, Service.NOVA)

    @property
    def cause(self) -> Cause:
        matches = (c for known, c in _CAUSES.items() if self.says(known))
        return next(matches, catalog.CLOUD_REFUSED)


def _body_in(message: str) -> str:
    """Return the answer's body that follows a quoted request, if any."""
    request = _QUOTED_REQUEST.search(message)
    if request is None:
        return ""
    after_request = message[request.end() :].partition("]")[2]
    return after_request.partition("{")[2]


def about(work: Work, obj: KubeObject) -> list[Complaint]:
    """Return all that is reported of an object, newest first."""
    found = [Complaint(error) for error in obj.errors]
    found += (
        Complaint(e.message, e.reason, e.at) for e in obj.facts.errors[::-1]
    )
    found += (
        Complaint(
            each.message, each.reason, each.seen_at or obj.changed_at, True
        )
        for each in work.snapshot.events
        if each.is_warning and each.uid == obj.uid
    )
    return sorted(found, key=lambda each: each.at or _LONG_AGO)[::-1]


def about_creating(work: Work, obj: KubeObject) -> Complaint | None:
    """Return the newest failure, unless the object has since got a server."""
    if obj.kind != kinds.OS_CLUSTER and obj.server_id:
        return None
    return next((c for c in about(work, obj) if c.says(_FAILED)), None)


def about_deleting(work: Work, obj: KubeObject) -> Complaint | None:
    """Return why an object cannot be deleted, unless that is over."""
    found = (c for c in about(work, obj) if c.says(_ABOUT_DELETING))
    return next((c for c in found if not _is_over(work, obj, c)), None)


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


def unexplained(work: Work, obj: KubeObject) -> Complaint | None:
    """Return the newest error of an object that is neither old nor passing."""
    began = obj.deleted_at or work.since
    found = [*about(work, obj)]
    found += (Complaint(e.message, e.reason) for e in obj.facts.scaling_errors)
    for each in found:
        if (
            each.says(_AN_ERROR)
            and not each.says(f"{_PASSING}|{_WAITS_FOR_ITS_TURN}")
            # A condition keeps its time for as long as it stays False.
            and not (each.is_event and began and each.at and each.at < began)
            and not (
                obj.kind in kinds.PROVIDER_KINDS and _is_old(work, obj, each)
            )
        ):
            return each
    return None


def _is_old(work: Work, obj: KubeObject, complaint: Complaint) -> bool:
    """Say whether a complaint of the provider is out of date.

    The provider never withdraws a report.
    """
    if complaint.says(_ABOUT_DELETING):
        return _is_over(work, obj, complaint)
    if obj.deleted_at:
        return not complaint.at or complaint.at < obj.deleted_at
    return obj.kind != kinds.OS_CLUSTER and bool(obj.server_id)
