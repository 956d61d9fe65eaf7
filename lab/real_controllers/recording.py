"""Write a stuck state as JSON, for tests to replay."""

import dataclasses
import json
from pathlib import Path
import re

from lab import cluster as lab_cluster
from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.kube import client
from lab.kube import kinds
from lab.kube.client import Object
from lab.real_controllers import fixture

_WHOLE_CLUSTER = ("Cluster", "KubeadmControlPlane", "OpenStackCluster")
_GROUP = (
    "MachineDeployment",
    "MachineSet",
    "Machine",
    "KubeadmConfig",
    "OpenStackMachine",
    "OpenStackServer",
)
_SERVER_FIELDS = ("id", "name", "status", "task_state", "locked", "fault")
_EVENT_FIELDS = ("involvedObject", "type", "reason", "message", "count")


class Recorder:
    """Writes a folder for each side, and an index of the causes.

    A ``core`` recording has both API versions. A ``provider`` one has the
    stored version, with Events, the cloud and the provider's errors.
    """

    def __init__(self, lab: fixture.RealLab, folder: Path) -> None:
        self._lab = lab
        self._folder = folder
        for side in ("core", "provider"):
            (folder / side).mkdir(parents=True, exist_ok=True)
        (folder / "index.tsv").write_text("file\tcause named\tright cause\n")

    def write(
        self,
        side: str,
        name: str,
        cluster: lab_cluster.Cluster,
        group: str | None,
        *,
        seconds: float,
        named: str,
        right: str,
    ) -> None:
        body: Object = {"stack_id": cluster.stack_id}
        if side == "core":
            series = self._lab.controllers.managers[side].release.series
            name = f"{series}-{name}"
            body |= {"cluster_api": series, "group": group}
            for version in ("v1beta1", "v1beta2"):
                body[version] = self._objects(cluster, group, version)
        else:
            body |= {
                "target": f"nodegroup {group}" if group else "cluster",
                "seconds_after_request": round(seconds),
                **self._provider_view(cluster, group),
            }
        file = f"{side}/{name}.json"
        (self._folder / file).write_text(json.dumps(body, indent=1) + "\n")
        with open(self._folder / "index.tsv", "a") as index:
            index.write(f"{file}\t{named}\t{right}\n")

    def _objects(
        self, cluster: lab_cluster.Cluster, group: str | None, version: str
    ) -> list[Object] | Object:
        """Return the objects, or the error if that version cannot be read."""
        kube, found = self._lab.kube, []
        for name in (*_WHOLE_CLUSTER, *_GROUP):
            kind = kube.kinds[name]
            if kind.group == kinds.CAPI or name.startswith("Kubeadm"):
                kind = dataclasses.replace(kind, version=version)
            prefix = _prefix(cluster, group if name in _GROUP else None)
            try:
                listed = kube.request("GET", kind.path(kinds.NAMESPACE))
            except client.ApiError as error:
                return {"error": str(error)}
            found += [
                _trimmed(obj)
                for obj in listed["items"]
                if meta.name(obj).startswith(prefix)
            ]
        return found

    def _provider_view(
        self, cluster: lab_cluster.Cluster, group: str | None
    ) -> Object:
        prefix = _prefix(cluster, group)
        left = {
            table: [
                record
                for record in state.where(
                    getattr(self._lab.cloud, table), project_id=cluster.project
                )
                if not group or record.name.startswith(prefix)
            ]
            for table in state.PROJECT_TABLES
        }
        log = self._lab.controllers.managers["provider"].process.log
        errors = [
            found[0]
            for line in log.read_text().splitlines()
            if prefix in line
            and (found := re.search(r'err=".*" controller="\w+"', line))
        ]
        return {
            "nova": [
                {field: getattr(server, field) for field in _SERVER_FIELDS}
                for server in left["servers"]
            ],
            "cloud": {
                table: [record.name for record in records]
                for table, records in left.items()
                if records
            },
            "events": [
                {field: event.get(field) for field in _EVENT_FIELDS}
                for event in self._lab.kube.list(
                    "Event", fields="type=Warning"
                )
                if event["involvedObject"]["name"].startswith(prefix)
            ],
            "log": list(dict.fromkeys(errors)),
            "objects": self._objects(cluster, group, "v1beta2"),
        }


def _prefix(cluster: lab_cluster.Cluster, group: str | None) -> str:
    return f"{cluster.stack_id}-{group}-" if group else cluster.stack_id


def _trimmed(obj: Object) -> Object:
    """Cut what is bulky and says nothing about a wait."""
    obj["metadata"].pop("managedFields", None)
    if obj["kind"] == "KubeadmConfig":
        obj["spec"] = {}
    obj["spec"].pop("kubeadmConfigSpec", None)
    topology = obj["spec"].get("topology", {})
    entries = meta.dig(topology, "workers", "machineDeployments") or []
    for part in (topology, *entries):
        part.pop("variables", None)
    return obj
