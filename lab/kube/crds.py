"""CustomResourceDefinitions: small ones of our own, or the real ones."""

import json
import os
from pathlib import Path
from typing import Any

from lab.kube import kinds


def uses_real_schemas() -> bool:
    """``LAB_SCHEMAS`` is ``own``, or names a folder with the real ones."""
    return (os.environ.get("LAB_SCHEMAS") or "own") != "own"


def for_generation(generation: kinds.Generation) -> dict[str, dict[str, Any]]:
    """Return a definition for each kind's name."""
    definitions = {
        kind.name: small(
            kind, _cluster_spec(generation) if kind.name == "Cluster" else None
        )
        for kind in generation.kinds
    }
    if uses_real_schemas():
        folder = Path(os.environ["LAB_SCHEMAS"])
        for name in (
            f"capi-{generation.capi_release}-{generation.capi_version}.json",
            f"capo-{generation.capo_release}-{generation.capo_version}.json",
        ):
            for item in json.loads((folder / name).read_text())["items"]:
                definitions[item["spec"]["names"]["kind"]] = item
    return definitions


def small(
    kind: kinds.Kind, spec: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Return a definition that accepts any fields."""
    schema = _anything(spec=spec or _anything(), status=_anything())
    return {
        "metadata": {"name": kind.resource},
        "spec": {
            "group": kind.group,
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "names": {"kind": kind.name, "plural": kind.plural},
            "versions": [
                {
                    "name": kind.version,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}},
                    "schema": {"openAPIV3Schema": schema},
                }
            ],
        },
    }


def _anything(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "x-kubernetes-preserve-unknown-fields": True,
        "properties": properties,
    }


def _cluster_spec(generation: kinds.Generation) -> dict[str, Any]:
    """Spell out the worker list, whose type decides what an apply removes."""
    entry = _anything(name={"type": "string"}, replicas={"type": "integer"})
    entry["required"] = ["name"]
    entries = {"type": "array", "items": entry}
    workers = _anything(machineDeployments=entries)
    if not generation.old:
        entries["x-kubernetes-list-type"] = "map"
        entries["x-kubernetes-list-map-keys"] = ["name"]
    if generation.v1beta2:
        entries["minItems"] = 1
        workers["minProperties"] = 1
    return _anything(topology=_anything(workers=workers))
