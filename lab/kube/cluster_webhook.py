"""The check of a new version that Cluster API's Cluster webhook makes."""

import base64
import re
from typing import Any

from lab.kube import kinds

PATH = "/lab/validate-cluster"
CONFIGURATIONS = (
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
)

_UNCHECKED = "unsafe.topology.cluster.x-k8s.io/disable-update-version-check"
_VERSION = re.compile(r"v?(\d+)\.(\d+)\.(\d+)")


def configuration(url: str, ca: bytes) -> dict[str, Any]:
    """Have the API server ask ``url``, but only when the version changes."""
    old, new = (
        f"{name}.?spec.?topology.?version.orValue('')"
        for name in ("oldObject", "object")
    )
    webhook = {
        "name": f"validation.cluster.{kinds.CAPI}",
        "admissionReviewVersions": ["v1"],
        # Which lets a dry run ask it too.
        "sideEffects": "None",
        "clientConfig": {
            "url": url + PATH,
            "caBundle": base64.b64encode(ca).decode(),
        },
        "rules": [
            {
                "apiGroups": [kinds.CAPI],
                "apiVersions": ["*"],
                "operations": ["UPDATE"],
                "resources": ["clusters"],
            }
        ],
        "matchConditions": [{"name": "new", "expression": f"{old} != {new}"}],
    }
    return {"metadata": {"name": "cluster-api"}, "webhooks": [webhook]}


def review(asked: dict[str, Any]) -> dict[str, Any]:
    """Answer an AdmissionReview."""
    request = asked["request"]
    response = {"uid": request["uid"], "allowed": True}
    if problem := _problem(request["oldObject"], request["object"]):
        status = _invalid(request["name"], problem)
        response |= {"allowed": False, "status": status}
    kind = {key: asked[key] for key in ("apiVersion", "kind")}
    return kind | {"response": response}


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
