"""What Cluster API's Cluster webhooks do to a null count and a new version."""

import base64
import json
import re
from typing import Any

from lab.kube import kinds

DEFAULT_PATH = "/lab/default-cluster"
VALIDATE_PATH = "/lab/validate-cluster"

_ADMISSION = "/apis/admissionregistration.k8s.io/v1"
_UNCHECKED = "unsafe.topology.cluster.x-k8s.io/disable-update-version-check"
_VERSION = re.compile(r"v?(\d+)\.(\d+)\.(\d+)")


def configurations(url: str, ca: bytes) -> dict[str, dict[str, Any]]:
    """Return by API path what makes the API server ask ``url``.

    To save time, it asks only about a null count or a new version.
    """
    has_null = (
        "object.?spec.?topology.?workers.?machineDeployments.orValue([])"
        ".exists(entry, 'replicas' in entry && entry.replicas == null)"
    )
    old, new = (
        f"{name}.?spec.?topology.?version.orValue('')"
        for name in ("oldObject", "object")
    )
    return {
        f"{_ADMISSION}/mutatingwebhookconfigurations": _configuration(
            "default", url + DEFAULT_PATH, ca, ["CREATE", "UPDATE"], has_null
        ),
        f"{_ADMISSION}/validatingwebhookconfigurations": _configuration(
            "validation",
            url + VALIDATE_PATH,
            ca,
            ["UPDATE"],
            f"{old} != {new}",
        ),
    }


def _configuration(
    name: str, url: str, ca: bytes, operations: list[str], condition: str
) -> dict[str, Any]:
    webhook = {
        "name": f"{name}.cluster.{kinds.CAPI}",
        "admissionReviewVersions": ["v1"],
        # Which lets a dry run ask it too.
        "sideEffects": "None",
        "clientConfig": {
            "url": url,
            "caBundle": base64.b64encode(ca).decode(),
        },
        "rules": [
            {
                "apiGroups": [kinds.CAPI],
                "apiVersions": ["*"],
                "operations": operations,
                "resources": ["clusters"],
            }
        ],
        "matchConditions": [{"name": "needed", "expression": condition}],
    }
    return {"metadata": {"name": "cluster-api"}, "webhooks": [webhook]}


def default(asked: dict[str, Any]) -> dict[str, Any]:
    """Answer an AdmissionReview by dropping the null of older drivers."""
    workers = asked["request"]["object"]["spec"]["topology"]["workers"]
    path = "/spec/topology/workers/machineDeployments/{}/replicas"
    changes = [
        {"op": "remove", "path": path.format(index)}
        for index, entry in enumerate(workers["machineDeployments"])
        if "replicas" in entry and entry["replicas"] is None
    ]
    patch = base64.b64encode(json.dumps(changes).encode()).decode()
    return _answer(asked, allowed=True, patchType="JSONPatch", patch=patch)


def validate(asked: dict[str, Any]) -> dict[str, Any]:
    """Answer an AdmissionReview by checking the new version."""
    request = asked["request"]
    if problem := _problem(request["oldObject"], request["object"]):
        status = _invalid(request["name"], problem)
        return _answer(asked, allowed=False, status=status)
    return _answer(asked, allowed=True)


def _answer(asked: dict[str, Any], **response: Any) -> dict[str, Any]:
    kind = {key: asked[key] for key in ("apiVersion", "kind")}
    return kind | {"response": {"uid": asked["request"]["uid"], **response}}


def _problem(before: dict[str, Any], after: dict[str, Any]) -> str | None:
    old, new = (
        cluster.get("spec", {}).get("topology", {}).get("version", "")
        for cluster in (before, after)
    )
    found = [_VERSION.match(version) for version in (old, new)]
    annotations = after["metadata"].get("annotations", {})
    if not all(found) or _UNCHECKED in annotations:
        return None
    has, wanted = (tuple(map(int, one.groups())) for one in found)
    if has <= wanted < (has[0], has[1] + 2, 0):
        return None
    way = "decreased" if wanted < has else "increased"
    return (
        f'Invalid value: "{new}": version cannot be {way} from '
        f'"{old.lstrip("v")}" to "{new.lstrip("v")}"'
    )


def _invalid(name: str, problem: str) -> dict[str, Any]:
    field = "spec.topology.version"
    cause = {"reason": "FieldValueInvalid", "message": problem, "field": field}
    return {
        "status": "Failure",
        "code": 422,
        "reason": "Invalid",
        "message": f'Cluster.{kinds.CAPI} "{name}" is invalid: {field}: '
        + problem,
        "details": {
            "name": name,
            "group": kinds.CAPI,
            "kind": "Cluster",
            "causes": [cause],
        },
    }
