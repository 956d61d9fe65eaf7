"""A cloud service's answer, as the OpenStack provider quotes it."""

import dataclasses
from http import HTTPStatus
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.rules import catalog

# The provider's client quotes the request, and then the answer's body.
_REQUEST = re.compile(r"\[(GET|POST|PUT|PATCH|DELETE) (http[^\s?]*)")
_STATUS = re.compile(r"but got (\d{3}) instead")
# Its first release has words for some statuses, and no number.
_STATUS_IN_WORDS = {
    "Bad request with: ": HTTPStatus.BAD_REQUEST,
    "Request forbidden: ": HTTPStatus.FORBIDDEN,
    "Resource not found: ": HTTPStatus.NOT_FOUND,
}
_MESSAGE = re.compile(r'"(?:message|faultstring)": ?"((?:[^"\\]|\\.)+)"', re.S)
# By the last part of their path.
_COLLECTIONS = {api.path.rpartition("/")[2]: api for api in Api if api.path}
_SERVICES = {
    "/lbaas/": Service.OCTAVIA,
    "/v2.0/": Service.NEUTRON,
    "/v2/images": Service.GLANCE,
}
# The services' own phrases. No name can match one by itself.
_CAUSES = {
    r"Quota exceeded|Quota has been met|is over a limit for|exceeded for quota"
    r"|exceeds allowed \S+ quota|Maximum number of [\w ()]{1,40} exceeded"
    r"|maximum allowed limit": catalog.QUOTA_EXCEEDED,
    r"Instance (\S+ )?is locked": catalog.SERVER_LOCKED,
    "requires authentication": catalog.CREDENTIAL_REFUSED,
    r"Policy does(n't| not) allow|disallowed by policy": catalog.CLOUD_POLICY,
    r"ports still (in use|attached)|still has ports|Group \S+ in use": (
        catalog.PORT_IN_USE
    ),
    r"Invalid state \w+ of loadbalancer|is immutable": catalog.BALANCER_STUCK,
}
# With these, a service repeats the input that it does not take.
_BAD_INPUT = (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND)

NEUTRON_QUOTA = re.compile(r"Quota exceeded for resources: \W*(\w+)", re.A)
_NOVA_QUOTA = re.compile(
    r"Quota exceeded for ([\w, ]{1,200}): Requested (\d{1,9}(?:, \d{1,9})*)",
    re.A,
)
_UNIFIED_LIMIT = re.compile(
    r"Resource (\S+) is over limit of \d+ due to current usage \d+ and delta "
    r"(\d{1,9})",
    re.A,
)
# What Nova's older quotas, and its list of limits, call them.
_QUOTA_NAMES = {
    "servers": "instances",
    "class:VCPU": "cores",
    "class:MEMORY_MB": "ram",
}


@dataclasses.dataclass(frozen=True)
class Request:
    """A request that has failed."""

    # What the report says before it quotes the request.
    before: str
    method: str
    # The last collection in its path, and the ID that follows, if any.
    api: Api | None
    resource_id: str
    service: Service | None
    status: int | None
    # The service's own message.
    message: str

    @property
    def is_refused(self) -> bool:
        """Whether the service objects to the request, and has not failed."""
        status = self.status or HTTPStatus.OK
        return (
            HTTPStatus.BAD_REQUEST <= status < HTTPStatus.INTERNAL_SERVER_ERROR
        )


def request_in(report: str) -> Request | None:
    found = _REQUEST.search(report)
    if found is None:
        return None
    before, url = report[: found.start()], found[2].rstrip("],")
    between, _, body = report[found.end() :].partition("{")
    statuses = [int(number) for number in _STATUS.findall(between)]
    statuses += (
        status
        for words, status in _STATUS_IN_WORDS.items()
        if before.endswith(words)
    )
    api, resource_id = _target(url)
    services = [service for part, service in _SERVICES.items() if part in url]
    if api:
        services.insert(0, api.service)
    quoted = _MESSAGE.search(body)
    message = quoted[1] if quoted else ""
    return Request(
        before,
        found[1],
        api,
        resource_id,
        next(iter(services), None),
        next(iter(statuses), None),
        message.replace('\\"', '"').replace("\\n", " "),
    )


def _target(url: str) -> tuple[Api | None, str]:
    after = ""
    for part in reversed(url.split("/")):
        if part in _COLLECTIONS:
            is_id = kinds.UUID.fullmatch(after)
            return _COLLECTIONS[part], after if is_id else ""
        after = part
    return None, ""


def cause_of(message: str, status: int | None = None) -> Cause | None:
    """Return the cause that a service's message and HTTP status show."""
    if status in _BAD_INPUT:
        return None
    if status == HTTPStatus.UNAUTHORIZED:
        return catalog.CREDENTIAL_REFUSED
    for phrases, cause in _CAUSES.items():
        if re.search(phrases, message, re.I):
            return cause
    return None


def requested(message: str) -> dict[str, int]:
    """Return what a quota has refused, by the quota's name."""
    if of_nova := _NOVA_QUOTA.search(message):
        amounts = map(int, of_nova[2].split(", "))
        return dict(zip(of_nova[1].split(", "), amounts, strict=False))
    if of_neutron := NEUTRON_QUOTA.search(message):
        return {of_neutron[1]: 1}
    return {
        _QUOTA_NAMES.get(name, name): int(amount)
        for name, amount in _UNIFIED_LIMIT.findall(message)
    }
