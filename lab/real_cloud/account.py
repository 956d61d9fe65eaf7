"""One user's way to the APIs, in plain JSON."""

from collections.abc import Callable
import dataclasses
from typing import Any

from keystoneauth1 import plugin
from keystoneauth1 import session

from lab import processes

Json = dict[str, Any]

#: Seconds, for one request and for one change of status. Machines are busy.
TIMEOUT = 300


class Refused(Exception):
    """An error answer from a service."""

    def __init__(self, method: str, url: str, status: int, body: str) -> None:
        super().__init__(f"{method} {url} gave {status}: {body}")
        self.method, self.url = method, url
        self.status, self.body = status, body


@dataclasses.dataclass(frozen=True)
class Api:
    """One service. Paths are like ``ports/ID``; keywords are the query."""

    session: session.Session
    service_type: str
    #: Between the catalog's URL and a path.
    prefix: str = ""
    microversion: str | None = None

    def request(
        self, method: str, path: str, body: Json | None = None, **query: Any
    ) -> Json:
        """Return the whole answer, or raise :class:`Refused`."""
        url = path if "://" in path else self.url(path)
        headers = {}
        if self.microversion:
            headers["OpenStack-API-Version"] = self.microversion
        response = self.session.request(
            url,
            method,
            json=body,
            params=query,
            headers=headers,
            raise_exc=False,
            # A restarted API has closed its connections.
            connect_retries=2,
        )
        if not response.ok:
            raise Refused(
                method, response.url, response.status_code, response.text
            )
        return response.json() if response.content else {}

    def url(self, path: str) -> str:
        catalog = self.session.auth.get_access(self.session).service_catalog
        root = catalog.url_for(self.service_type)
        return f"{root}{self.prefix}/{path}"

    def list(self, path: str, **query: Any) -> list[Json]:
        """Return the items of every page."""
        found: list[Json] = []
        while path:
            page = self.request("GET", path, **query)
            (key,) = (
                key
                for key, value in page.items()
                if isinstance(value, list) and not key.endswith("_links")
            )
            found += page[key]
            path, query = _next_page(page, key), {}
        return found

    def get(self, path: str) -> Json | None:
        """Return a resource, or None for a 404."""
        try:
            return _unwrapped(self.request("GET", path))
        except Refused as error:
            if error.status != 404:
                raise
            return None

    def create(self, path: str, kind: str, /, **fields: Any) -> Json:
        """For example ``create("ports", "port", network_id=...)``."""
        return _unwrapped(self.request("POST", path, {kind: fields}))

    def update(self, path: str, kind: str, /, **fields: Any) -> Json:
        return _unwrapped(self.request("PUT", path, {kind: fields}))

    def delete(self, path: str, **query: Any) -> None:
        """Ask for a deletion. What has gone already is no error."""
        try:
            self.request("DELETE", path, **query)
        except Refused as error:
            if error.status != 404:
                raise

    def wait_for(self, path: str, *statuses: str | None) -> Json:
        """Wait for one of the statuses, where None is gone. Errors raise."""
        found: Json = {}

        def is_there() -> bool:
            nonlocal found
            found = self.get(path) or {}
            status = found.get("provisioning_status", found.get("status"))
            if status not in statuses and status in ("ERROR", "error", None):
                raise RuntimeError(f"{path} is {status or 'gone'}: {found}")
            return status in statuses

        wait(is_there, f"{path} to be {' or '.join(map(str, statuses))}")
        return found


class Account:
    """A login to one project. ``session`` also suits openstacksdk."""

    def __init__(self, auth: plugin.BaseAuthPlugin) -> None:
        self.session = one = session.Session(auth, timeout=TIMEOUT)
        # A proxy from the environment could not reach loopback.
        one.session.trust_env = False
        self.keystone = Api(one, "identity")
        self.nova = Api(one, "compute", microversion="compute 2.79")
        self.neutron = Api(one, "network", "/v2.0")
        self.octavia = Api(one, "load-balancer", "/v2.0/lbaas")
        self.cinder = Api(one, "block-storage", microversion="volume 3.60")
        self.glance = Api(one, "image", "/v2")

    @property
    def project_id(self) -> str:
        return self.session.get_project_id()

    @property
    def user_id(self) -> str:
        return self.session.get_user_id()


def wait(check: Callable[[], object], what: str) -> None:
    processes.wait_until(check, what, TIMEOUT, interval=0.5)


def _unwrapped(answer: Json) -> Json:
    """All services but Glance put a resource under its kind's name."""
    return next(iter(answer.values())) if len(answer) == 1 else answer


def _next_page(page: Json, key: str) -> str:
    for link in page.get(f"{key}_links") or []:
        if link["rel"] == "next":
            return link["href"]
    # Glance's form.
    return page.get("next", "").removeprefix("/v2/")
