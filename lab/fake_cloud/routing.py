"""What the stand-in services share: routes, scoping and paging."""

from collections.abc import Callable
import dataclasses
import functools
import re
from typing import Any
from typing import TypeVar
import urllib.parse

from lab import httpd
from lab.fake_cloud import identity
from lab.fake_cloud import records
from lab.fake_cloud import site
from lab.fake_cloud.state import Refusal

Json = dict[str, Any]
Handler = Callable[..., httpd.Response | Json | None]

_R = TypeVar("_R", bound=records.Record)
_TAG_FILTERS: dict[str, Callable[[set[str], set[str]], bool]] = {
    "tags": lambda asked, has: asked <= has,
    "tags-any": lambda asked, has: bool(asked & has),
    "not-tags": lambda asked, has: not asked <= has,
    "not-tags-any": lambda asked, has: not asked & has,
}


@dataclasses.dataclass
class Call:
    cloud: site.Site
    request: httpd.Request
    #: The URL of the service's root, as the caller reached it.
    root: str
    #: None only for a public route.
    token: identity.Token

    @property
    def params(self) -> dict[str, str]:
        return self.request.params

    @functools.cached_property
    def routers(self) -> dict[str, str]:
        """Found once, or each address of a list would search all ports."""
        return self.cloud.routers_by_network()

    def flag(self, name: str) -> bool:
        return self.params.get(name, "0").lower() in ("", "1", "true", "yes")

    def enforce(self, rule: str) -> None:
        if rule in self.cloud.forbidden:
            raise Refusal(403, f"Policy doesn't allow {rule} to be performed.")

    def sees(self, record: records.Record) -> bool:
        return self.token.is_admin or record.project_id in (
            "",
            self.token.project_id,
        )

    def find(self, table: dict[str, _R], record_id: str) -> _R:
        record = table.get(record_id)
        if record is None or not self.sees(record):
            raise Refusal(404, f"Resource {record_id} could not be found.")
        return record

    def filtered(self, items: list[Json], but: str = "") -> list[Json]:
        """Filter on every parameter that names a field, as Neutron does."""
        wanted = urllib.parse.parse_qs(self.request.query)
        wanted.pop(but, None)
        for name, test in _TAG_FILTERS.items():
            if given := wanted.pop(name, None):
                tags = set(",".join(given).split(","))
                items = [
                    i for i in items if test(tags, set(i.get("tags", ())))
                ]

        def matches(value: Any, choices: list[str]) -> bool:
            if isinstance(value, bool):
                return str(value).lower() in map(str.lower, choices)
            if isinstance(value, list):
                return any(element in choices for element in value)
            return value in choices

        return [
            item
            for item in items
            if all(matches(item[k], v) for k, v in wanted.items() if k in item)
        ]

    def chosen_fields(self, items: list[Json]) -> list[Json]:
        """Keep only what the parameter ``fields`` names, if it is given."""
        names = urllib.parse.parse_qs(self.request.query).get("fields")
        if not names:
            return items
        return [{k: item[k] for k in names if k in item} for item in items]

    def limit(self) -> int:
        most = self.cloud.page_size
        return min(int(self.params.get("limit") or most), most)

    def page(self, key: str, items: list[Json]) -> Json:
        """Return one page by ``marker`` and ``limit``, with its next link."""
        start = 0
        if marker := self.params.get("marker"):
            ids = [item["id"] for item in items]
            if marker not in ids:
                raise Refusal(400, f"marker [{marker}] not found")
            start = ids.index(marker) + 1
        end = start + self.limit()
        body: Json = {key: items[start:end]}
        if end < len(items):
            pairs = urllib.parse.parse_qsl(self.request.query, True)
            pairs = [pair for pair in pairs if pair[0] != "marker"]
            pairs.append(("marker", items[end - 1]["id"]))
            query = urllib.parse.urlencode(pairs)
            href = f"{self.cloud.url}{self.request.path}?{query}"
            body[f"{key}_links"] = [{"rel": "next", "href": href}]
        return body

    def version(self, name: str, path: str, **extra: str) -> Json:
        """Return one entry of a version discovery document."""
        link = {"rel": "self", "href": f"{self.root}/{path}/"}
        return {"id": name, "status": "CURRENT", "links": [link], **extra}


@dataclasses.dataclass(frozen=True)
class Route:
    method: str
    pattern: re.Pattern[str]
    handler: Handler
    #: A name for ``Cloud.forbidden``. None means that no token is needed.
    rule: str | None


class Service:
    """The routes below one prefix. A handler's None means 204."""

    def __init__(
        self,
        prefix: str,
        catalog_type: str,
        endpoint: str,
        error: Callable[[int, str], Json],
    ) -> None:
        self.prefix = prefix
        self.catalog_type = catalog_type
        self.endpoint = endpoint
        self.error = error
        self.routes: list[Route] = []

    def route(
        self, method: str, path: str, rule: str | None
    ) -> Callable[[Handler], Handler]:
        """Register a handler. Each ``{}`` in the path is an argument."""
        pattern = re.compile(path.replace("{}", "([^/]+)") + "/?")

        def register(handler: Handler) -> Handler:
            self.routes.append(Route(method, pattern, handler, rule))
            return handler

        return register
