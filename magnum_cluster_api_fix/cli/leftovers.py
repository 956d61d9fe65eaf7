"""``leftovers``: it only reports."""

import dataclasses
from typing import Any

from magnum_cluster_api_fix.cli import environment
from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.observe import leftovers

FIELDS = tuple(field.name for field in dataclasses.fields(leftovers.Leftover))


def run(app: Any) -> tuple[list[dict[str, Any]], bool]:
    runtime = environment.magnum_runtime(app)
    found, failures = leftovers.find(
        runtime.kube, runtime.cloud, database.load_all
    )
    environment.report_failures(app, failures)
    return list(map(dataclasses.asdict, found)), not (found or failures)
