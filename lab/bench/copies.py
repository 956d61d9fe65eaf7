"""Copies of a cluster in any state, much faster than seeding each."""

import dataclasses
import itertools
import json
import re
from typing import Any
import uuid

from lab import cluster as lab_cluster
from lab import fixture
from lab.fake_cloud import state
from lab.fake_controllers import store

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_numbers = itertools.count(10000)


class Original:
    """A cluster as it is now. It must be alone in its project."""

    def __init__(self, lab: fixture.Lab, cluster: lab_cluster.Cluster) -> None:
        self._lab, self._cluster = lab, cluster
        served = filter(lab.kube.kinds.__contains__, store.KINDS)
        self._objects = [
            obj
            for obj in lab.kube.list_together({*served, "Secret"})
            if obj["metadata"]["name"].startswith(cluster.stack_id)
        ]
        for obj in self._objects:
            del obj["metadata"]["resourceVersion"]
        self._rows = [cluster.row(), *cluster.groups().values()]
        self._resources = [
            (table, record)
            for table in (getattr(lab.cloud, t) for t in state.PROJECT_TABLES)
            for record in state.where(table, project_id=cluster.project)
        ]

    def copy(self, count: int) -> None:
        """Each copy has its own project, names and IDs."""
        for number in itertools.islice(_numbers, count):
            self._lab.kube.store_together(self._renamed(self._objects, number))
            for table, record in self._resources:
                fields = self._renamed(record.fields(), number)
                state.add(table, dataclasses.replace(record, **fields))
            quotas = self._lab.cloud.server_quotas
            if self._cluster.project in quotas:
                quotas[f"p{number}"] = quotas[self._cluster.project]
            for row in self._rows:
                self._copy_row(row, number)

    def _copy_row(self, row: Any, number: int) -> None:
        own = ("id", "created_at", "updated_at", "cluster_template")
        fields = {
            name: getattr(row, name)
            for name in row.fields
            if name not in own and row.obj_attr_is_set(name)
        }
        template = {k: v for k, v in fields.items() if "template" in k}
        context = self._lab.magnum.admin_context()
        type(row)(context, **self._renamed(fields, number) | template).create()

    def _renamed(self, value: Any, number: int) -> Any:
        def new_id(match: re.Match[str]) -> str:
            return str(uuid.uuid5(uuid.UUID(match[0]), str(number)))

        text = _UUID.sub(new_id, json.dumps(value))
        text = text.replace(self._cluster.stack_id, f"kube-{number}")
        return json.loads(text.replace(self._cluster.project, f"p{number}"))
