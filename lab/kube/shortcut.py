"""What the API server makes of a write to an object that no schema checks.

The simulated controllers write past it, which is quicker.
Each function returns the object as it is to be stored, or None if it goes.
"""

import datetime

from lab.kube.client import Object


def now() -> str:
    return f"{datetime.datetime.now(datetime.timezone.utc):%Y-%m-%dT%H:%M:%SZ}"


def updated(before: Object, after: Object) -> Object | None:
    metadata = {k: v for k, v in after["metadata"].items() if v or v == 0}
    if "deletionTimestamp" in metadata and "finalizers" not in metadata:
        return None
    if after.get("spec") != before.get("spec"):
        metadata["generation"] += 1
    return after | {"metadata": metadata}


def deleted(obj: Object) -> Object | None:
    metadata = obj["metadata"]
    if "deletionTimestamp" in metadata:
        return obj
    marks = {
        "deletionTimestamp": now(),
        "deletionGracePeriodSeconds": 0,
        "generation": metadata["generation"] + 1,
    }
    return updated(obj, obj | {"metadata": metadata | marks})
