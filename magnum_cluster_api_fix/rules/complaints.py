"""What the OpenStack provider reports, in conditions and Events.

A report is read by its parts: its reason, the request that it quotes, the
HTTP status, and the service's own message. Names are left out, because tenants
choose them.
"""

import dataclasses
import datetime
import functools
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Report
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.rules import answers
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text

_LONG_AGO = datetime.datetime.min.replace(tzinfo=datetime.timezone.utc)
# The summaries of these kinds only repeat what other objects or Nodes say.
_SUMMING_UP = (
    kinds.CLUSTER,
    kinds.DEPLOYMENT,
    kinds.CONTROL_PLANE,
    kinds.MACHINE_SET,
    kinds.MACHINE,
)
_NO_FLAVOR = re.compile(r"no flavors were found with the name [\w.-]+", re.A)
_WITH_ID = re.compile(
    r"Failed to delete (port|trunk|security group|network|router) (?:\S+ )?"
    r"with id ([0-9a-f-]{36})"
)
_ABOUT_DELETING = "Delete?(ion)?Failed|failed( to )?delete|be removed from"
_FAILED = "fail|error|invalid|unable"
_AN_ERROR = f"{_FAILED}|forbidden|denied|exceeded"
# A conflict ends by itself, and Keystone is asked about a refused login.
_PASSING = "the object has been modified|Authentication|providerClient"
# These checks "fail" in each healthy create and upgrade.
_WAITS_FOR_ITS_TURN = (
    "ControlPlaneIsStable|ControlPlaneVersionSkew|^ControlPlaneUnhealthy:"
)
# For a report that quotes no request.
_SERVICES = {
    r"load ?balancer": Service.OCTAVIA,
    r"^Failed\w{1,40}volume|\bvolume \S+ (did|is in)": Service.CINDER,
    r"^Failed\w{1,40}(port|trunk|network|router|group)\b": Service.NEUTRON,
}
# By the words of the provider, or of Go's libraries.
_OWN_WORDS = {
    "x509: certificate signed by unknown authority": catalog.CA_UNTRUSTED,
    "unable to determine control plane endpoint": catalog.NO_ENDPOINT,
    "authentication failed": catalog.CREDENTIAL_REFUSED,
    r"load balancer.{0,500}(timed out|deadline exceeded)": (
        catalog.BALANCER_STUCK
    ),
}


@dataclasses.dataclass(frozen=True)
class Complaint(Report):
    """A report of a controller, read for the cloud's answer in it."""

    is_event: bool = False

    @functools.cached_property
    def request(self) -> answers.Request | None:
        """The request to the cloud that it quotes, with the answer."""
        return answers.request_in(self.message)

    @functools.cached_property
    def own_words(self) -> str:
        """Its reason and the controller's words, without any name."""
        said = self.request.before if self.request else self.message
        return f"{self.reason.partition(' ')[0]}: {text.without_names(said)}"

    def says(self, pattern: str) -> bool:
        """Say whether its own words match, ignoring case."""
        return bool(re.search(pattern, self.own_words, re.I))

    @property
    def answer(self) -> str:
        """The part that a tenant may read: the cloud API's own message."""
        if self.request:
            return self.request.message
        found = _NO_FLAVOR.search(self.message)
        return found[0] if found else ""

    @property
    def ending(self) -> str:
        """The end of a sentence about the complaint, with its quote."""
        return text.ending(self.answer)

    @property
    def resource(self) -> str:
        """The resource that it is about, with the ID."""
        request = self.request
        if request and request.api and request.resource_id:
            return f"{request.api.noun} {request.resource_id}"
        named = _WITH_ID.match(self.message)
        return f"{named[1]} {named[2]}" if named else ""

    @property
    def requested(self) -> dict[str, int]:
        """What a quota has refused, by the quota's name."""
        if self.cause is not catalog.QUOTA_EXCEEDED:
            return {}
        return answers.requested(self.answer)

    @property
    def service(self) -> Service:
        if self.request and self.request.service:
            return self.request.service
        matches = (s for known, s in _SERVICES.items() if self.says(known))
        return next(matches, Service.NOVA)

    @functools.cached_property
    def cause(self) -> Cause:
        if self.request:
            found = answers.cause_of(self.request.message, self.request.status)
        else:
            # Other controllers pass the service's message on in their own way.
            found = answers.cause_of(text.without_names(self.message))
        matches = (c for known, c in _OWN_WORDS.items() if self.says(known))
        return found or next(matches, catalog.CLOUD_REFUSED)


def about(work: Work, obj: KubeObject) -> list[Complaint]:
    """Return all that is reported of an object, newest first."""
    found = [Complaint(error) for error in obj.errors]
    found += (
        Complaint(each.message, each.reason, each.at)
        for each in obj.facts.errors[::-1]
        if not (each.is_summary and obj.kind in _SUMMING_UP)
    )
    found += (
        Complaint(
            each.message,
            each.reason,
            each.seen_at or obj.changed_at,
            is_event=True,
        )
        for each in work.snapshot.events
        if each.is_warning and each.uid == obj.uid
    )
    return sorted(found, key=lambda each: each.at or _LONG_AGO)[::-1]


def about_creating(work: Work, obj: KubeObject) -> Complaint | None:
    """Return the newest failure, unless the object has since got a server."""
    if obj.kind != kinds.OS_CLUSTER and obj.server_id:
        return None
    found = (c for c in about(work, obj) if c.request or c.says(_FAILED))
    return next(found, None)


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
    request = complaint.request
    return bool(
        request
        and request.method == "DELETE"
        and request.api
        and view.knows(request.api)
        and not view.matching(request.api, "id", request.resource_id)
    )


def unexplained(work: Work, obj: KubeObject) -> Complaint | None:
    """Return the newest error of an object that is neither old nor passing."""
    began = obj.deleted_at or work.since
    found = [*about(work, obj)]
    found += (Complaint(e.message, e.reason) for e in obj.facts.scaling_errors)
    for each in found:
        if (
            (each.request or each.says(_AN_ERROR))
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
