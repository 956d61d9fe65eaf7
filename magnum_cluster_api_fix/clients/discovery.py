"""Which kinds an API server serves, and in which version."""

from collections.abc import Callable
from collections.abc import Iterator
import dataclasses
import time
from typing import Any

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.kinds import Kind

# What upstream speaks, and so what the operator's roles and webhooks expect.
_PREFERRED = "v1beta1"
# A provider's upgrade adds kinds without causing any 404.
_TRUST_ABSENCE_FOR = 60
CALL = Call(Verb.GET, Api.DISCOVERY)


@dataclasses.dataclass(frozen=True)
class Served:
    kind: Kind
    namespaced: bool
    # Only what can be listed and deleted can hold up its owner.
    collectable: bool
    short_names: tuple[str, ...] = ()


def api_path(group: str, version: str) -> str:
    return f"/apis/{group}/{version}" if group else f"/api/{version}"


def _list(value: Any) -> list[Any]:
    """Require a list, or a damaged answer would read as "not installed"."""
    if not isinstance(value, list):
        raise errors.malformed(CALL)
    return value


def _name(value: Any) -> str:
    if not (isinstance(value, str) and value):
        raise errors.malformed(CALL)
    return value


class Discovery:
    def __init__(self, fetch: Callable[[str], dict[str, Any]]) -> None:
        self._fetch = fetch
        self.forget()

    def forget(self) -> None:
        self._groups: dict[str, list[str]] | None = None
        self._served: dict[tuple[str, str], list[Served]] = {}
        self._forgotten_at = time.monotonic()

    def groups(self) -> dict[str, list[str]]:
        """Return each API group's versions, best first."""
        groups = self._groups
        if groups is None:
            try:
                groups = {"": ["v1"]} | {
                    _name(group["name"]): sorted(
                        (
                            _name(entry["version"])
                            for entry in _list(group["versions"])
                        ),
                        key=lambda version: version != _PREFERRED,
                    )
                    for group in _list(self._fetch("/apis")["groups"])
                }
            except (KeyError, TypeError) as error:
                raise errors.malformed(CALL) from error
            self._groups = groups
        return groups

    def served(self, group: str) -> Iterator[Served]:
        """Yield the group's kinds, each once, in its best version."""
        seen = set()
        for version in self.groups().get(group, ()):
            for entry in self._in_version(group, version):
                if entry.kind not in seen:
                    seen.add(entry.kind)
                    yield entry

    def version_of(self, kind: Kind) -> str | None:
        version = self._find(kind)
        age = time.monotonic() - self._forgotten_at
        if version is None and (age > _TRUST_ABSENCE_FOR or not kind.optional):
            self.forget()
            version = self._find(kind)
        return version

    def other_versions(self, kind: Kind) -> list[str]:
        """Return the versions that serve a kind, except the best one."""
        return [
            version
            for version in self.groups().get(kind.group, ())
            if version != (kind.version or self._find(kind))
            and any(
                e.kind == kind for e in self._in_version(kind.group, version)
            )
        ]

    def _find(self, kind: Kind) -> str | None:
        for entry in self.served(kind.group):
            if entry.kind.plural == kind.plural:
                return entry.kind.version
        return None

    def _in_version(self, group: str, version: str) -> list[Served]:
        served = self._served.get((group, version))
        if served is None:
            body = self._fetch(api_path(group, version))
            try:
                served = [
                    Served(
                        Kind(
                            group, _name(entry["kind"]), entry["name"], version
                        ),
                        entry["namespaced"],
                        {"list", "delete"} <= set(entry["verbs"]),
                        fields.texts(entry, "shortNames"),
                    )
                    for entry in _list(body["resources"])
                    if "/" not in _name(entry["name"])
                ]
            except (KeyError, TypeError) as error:
                raise errors.malformed(CALL) from error
            self._served[group, version] = served
        return served
