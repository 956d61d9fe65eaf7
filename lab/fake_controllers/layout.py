"""Where each generation keeps conditions, references and timeouts."""

from collections.abc import Sequence
import dataclasses
import re

from lab.fake_controllers import meta
from lab.kube import kinds
from lab.kube.client import Object

_UNITS = {"h": 3600, "ms": 0.001, "m": 60, "s": 1}
_STATUSES = {True: "True", False: "False", None: "Unknown"}


@dataclasses.dataclass(frozen=True)
class Condition:
    """``new`` marks the style that came with 1.9, such as ``Deleting``."""

    type: str
    #: None is Unknown.
    status: bool | None = True
    reason: str = ""
    message: str = ""
    severity: str = "Info"
    new: bool = False


def deleting(reason: str, message: str = "") -> Condition:
    return Condition("Deleting", True, reason, message, new=True)


def deleting_machines(reason: str, machines: list[Object]) -> Condition:
    plural = "" if len(machines) == 1 else "s"
    return deleting(reason, f"Deleting {len(machines)} Machine{plural}")


class Layout:
    def __init__(self, generation: kinds.Generation) -> None:
        self.old = generation.old
        self.v1beta2 = generation.v1beta2
        self.kinds = {kind.name: kind for kind in generation.kinds}

    def finalizers(self, kind: str) -> list[str]:
        topology = meta.TOPOLOGY_FINALIZERS.get(kind)
        if topology and self.old:
            return [topology]
        return [f for f in (topology, meta.FINALIZERS.get(kind)) if f]

    def reference(self, kind: str, name: str) -> Object:
        known = self.kinds[kind]
        if self.v1beta2:
            return {"apiGroup": known.group, "kind": kind, "name": name}
        return {
            "apiVersion": known.api_version,
            "kind": kind,
            "name": name,
            "namespace": kinds.NAMESPACE,
        }

    def cluster_class(self, name: str) -> Object:
        return (
            {"classRef": {"name": name}} if self.v1beta2 else {"class": name}
        )

    def timeout(self, field: str, seconds: int | None) -> Object:
        """Return part of a spec. ``field`` is like ``nodeDrainTimeout``."""
        if self.v1beta2:
            return {"deletion": {f"{field}Seconds": seconds}}
        return {field: None if seconds is None else f"{seconds}s"}

    def read_timeout(self, spec: Object, field: str) -> int | None:
        if self.v1beta2:
            return meta.dig(spec, "deletion", f"{field}Seconds")
        if not spec.get(field):
            return None
        parts = re.findall(r"([\d.]+)(h|ms|m|s)", spec[field])
        return round(sum(float(n) * _UNITS[unit] for n, unit in parts))

    def identity(self, stack: str) -> Object:
        """Return the part of a spec that names the cloud-config Secret."""
        secret = f"{stack}-cloud-config"
        if self.old:
            reference = {"kind": "Secret", "name": secret}
            return {"cloudName": "default", "identityRef": reference}
        reference = {"type": "Secret", "cloudName": "default", "name": secret}
        return {"identityRef": reference}

    def condition(self, obj: Object, type: str, new: bool = False) -> Object:
        """Return one of an object's conditions, or an empty dict."""
        path = self._conditions_path(obj, new)
        found = meta.dig(obj, "status", *path) if path else None
        return next((c for c in found or [] if c.get("type") == type), {})

    def is_true(self, obj: Object, type: str) -> bool:
        return self.condition(obj, type).get("status") == "True"

    def read(
        self, obj: Object, type: str, new: bool = False
    ) -> Condition | None:
        if not (found := self.condition(obj, type, new)):
            return None
        return Condition(
            type,
            {"True": True, "False": False}.get(found["status"]),
            found.get("reason", ""),
            found.get("message", ""),
            found.get("severity", "Info"),
            new,
        )

    def with_condition(
        self, obj: Object, status: Object, condition: Condition
    ) -> Object:
        """Return ``status`` with the condition set, if it has a place."""
        return self.with_conditions(obj, status, [condition])

    def with_conditions(
        self,
        obj: Object,
        status: Object,
        conditions: Sequence[Condition],
        without: str = "",
    ) -> Object:
        """Set several conditions, and remove the type ``without``."""
        now = meta.now()
        for new in (False, True):
            path = self._conditions_path(obj, new)
            wanted = [c for c in conditions if c.new == new]
            if not (path and wanted):
                continue
            current = {c["type"]: c for c in meta.dig(status, *path) or []}
            current.pop(without, None)
            for condition in wanted:
                before = current.get(condition.type, {})
                current[condition.type] = _entry(condition, before, now)
            entries = meta.nest(list(current.values()), *path)
            status = meta.merged(status, entries)
        return status

    def counts(self, older: Object, current: Object) -> Object:
        """Return part of a status, with replica counts in both styles."""
        if self.v1beta2:
            return current | {"deprecated": {"v1beta1": older}}
        return older if self.old else older | {"v1beta2": current}

    def healing(self, enabled: bool) -> Object:
        """Return what turns health checks on or off in a topology's entry."""
        if self.v1beta2:
            return {"healthCheck": {"enabled": enabled}}
        return {"machineHealthCheck": {"enable": enabled}}

    def _conditions_path(
        self, obj: Object, new: bool
    ) -> tuple[str, ...] | None:
        if self.old or obj["kind"].startswith("OpenStack"):
            return None if new else ("conditions",)
        if self.v1beta2:
            older = ("deprecated", "v1beta1", "conditions")
            return ("conditions",) if new else older
        return ("v1beta2", "conditions") if new else ("conditions",)


def _entry(condition: Condition, before: Object, now: str) -> Object:
    entry = {"type": condition.type, "status": _STATUSES[condition.status]}
    is_same = before.get("status") == entry["status"]
    if condition.new:
        entry["reason"] = condition.reason or condition.type
        entry["message"] = condition.message
    elif not condition.status:
        if condition.status is False:
            entry["severity"] = condition.severity
        entry["reason"] = condition.reason
        if condition.message:
            entry["message"] = condition.message
        # In this style, another reason is a transition too.
        is_same = is_same and before.get("reason") == condition.reason
    since = before["lastTransitionTime"] if is_same else now
    return entry | {"lastTransitionTime": since}
