"""A recording, made into a management cluster and a cloud to observe."""

import base64
import collections
import datetime
import json
from pathlib import Path

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.names import NAMESPACE
from tests.unit import builders
from tests.unit import fakes

FOLDER = Path(__file__).with_name("recordings")
NAMES = sorted(f"{p.parent.name}/{p.stem}" for p in FOLDER.glob("*/*.json"))

_KINDS = {kind.name: kind for kind in (kinds.CLUSTER, *kinds.TREE)}
_AUTH = {
    "application_credential_id": "a",
    "application_credential_secret": "b",
}
_CLOUDS = json.dumps({"clouds": {"default": {"auth": _AUTH}}}).encode()
# Where an OpenStackCluster's status has a resource, by the end of its name.
_RECORDED = (
    ("lbs", Api.BALANCERS, "-kubeapi", "apiServerLoadBalancer"),
    ("networks", Api.NETWORKS, "", "network"),
    ("routers", Api.ROUTERS, "", "router"),
    *(
        (
            "secgroups",
            Api.SECURITY_GROUPS,
            f"-{r.lower()}",
            f"{r}SecurityGroup",
        )
        for r in ("controlPlane", "worker", "bastion")
    ),
)


def load(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


class Replay:
    """Change ``objects``, ``cloud`` and the like, then call ``observe``."""

    def __init__(self, name, data=None):
        """``data`` is a changed copy of the recording."""
        self._data = data = data or load(name)
        self.stack, self.group = data["stack_id"], data["group"]
        self.by_provider = (
            "Created by cluster-api-provider-openstack cluster "
            f"{NAMESPACE}-{self.stack}"
        )
        #: JSON by kind, and by collection.
        self.objects = collections.defaultdict(list)
        self.cloud = collections.defaultdict(list)
        #: Arguments for the cloud: services that are down, and the like.
        self.cloud_faults = {}
        for raw in data["objects"]:
            self.objects[_KINDS[raw["kind"]]].append(raw)
        self._read = [
            capi.read_object(kind, raw)
            for kind, raws in self.objects.items()
            for raw in raws
        ]
        self.changed_at = max(obj.changed_at for obj in self._read)
        going = [obj.deleted_at for obj in self._read if obj.terminating]
        self.requested_at = min(going, default=self.changed_at)
        self.objects[kinds.EVENT] = data.get("events", [])
        self._add_prerequisites()
        self._add_servers()
        self._add_named(data.get("cloud", {}))

    def one(self, kind):
        (raw,) = self.objects[kind]
        return raw

    def add(self, api, id_, name="", **more):
        raw = {"id": id_, "name": name, "project_id": builders.PROJECT}
        self.cloud[api].append(raw | {"status": "ACTIVE"} | more)

    def recorded_id(self, key):
        owners = self.objects[kinds.OS_CLUSTER]
        return fields.text(owners and owners[0], "status", key, "id") or key

    def _add_prerequisites(self):
        self.objects[kinds.SECRET] = [
            {
                "metadata": {"name": f"{self.stack}-cloud-config"},
                "data": {"clouds.yaml": base64.b64encode(_CLOUDS).decode()},
            }
        ]
        self.objects[kinds.CLUSTER_CLASS] = [
            {"metadata": {"name": capi.read_topology(raw).class_name}}
            for raw in self.objects[kinds.CLUSTER]
        ]

    def _add_servers(self):
        for server in self._data.get("nova", ()):
            self.add(
                *(Api.SERVERS, server["id"], server["name"]),
                status=server["status"],
                locked=server["locked"],
                fault={"message": server["fault"]},
                **{"OS-EXT-STS:task_state": server["task_state"]},
            )
        if "nova" not in self._data:
            for obj in self._read:
                if obj.kind == kinds.OS_MACHINE and obj.server_id:
                    self.add(Api.SERVERS, obj.server_id, obj.name)

    def _add_named(self, names):
        described = {"description": self.by_provider}
        for table, api, ending, key in _RECORDED:
            for name in names.get(table, ()):
                if self.stack in name and name.endswith(ending):
                    self.add(api, self.recorded_id(key), name, **described)
        for balancer in self.cloud[Api.BALANCERS]:
            balancer["vip_port_id"] = f"octavia-lb-{balancer['id']}"
        for name in names.get("volumes", ()):
            about = f"Root volume for {name.removesuffix('-root')}"
            self.add(
                Api.VOLUMES, name, name, description=about, status="in-use"
            )
        for name in names.get("ports", ()):
            self._add_port(name)

    def _add_port(self, name):
        port_id, more = name, {"network_id": self.recorded_id("network")}
        if name == "network:router_interface":
            more.update(
                device_owner=name, device_id=self.recorded_id("router")
            )
        elif name.startswith(self.stack):
            machine = name.rpartition("-")[0]
            ids = [
                s["id"]
                for s in self.cloud[Api.SERVERS]
                if s["name"] == machine
            ]
            more.update(description=self.by_provider, device_id="".join(ids))
            for obj in self._read:
                if obj.name == machine and obj.infrastructure.made_ids:
                    (port_id,) = obj.infrastructure.made_ids
        self.add(Api.PORTS, port_id, name, **more)

    def deleting_record(self):
        """Magnum's record, with the request that led to this state."""
        reason = stamp.render(self.requested_at)
        asked = builders.group(self.group or "default-worker", reason=reason)
        return self.record(
            asked, status="UPDATE_IN_PROGRESS" if self.group else asked.status
        )

    def record(self, *groups, **more):
        labels = {k: v for obj in self._read for k, v in obj.labels.items()}
        uuid = labels.get(kinds.UUID_LABEL, builders.UUID)
        return builders.record(*groups, uuid=uuid, stack_id=self.stack, **more)

    def observe_as_recorded(self, minutes=0, group="", **more):
        """The snapshot with the recorded statuses, so many minutes later."""
        for flavor in {obj.flavor for obj in self._read if obj.flavor}:
            self.add(Api.FLAVORS, flavor, flavor)
        magnum = self._data["magnum"]
        groups = [
            builders.group(
                each["name"],
                each["status"],
                reason=each.get("status_reason"),
                node_count=each["node_count"],
                changed_at=fields.moment(each, "changed_at"),
            )
            for each in magnum["groups"]
        ]
        record = self.record(
            *groups,
            status=magnum["status"],
            reason=magnum.get("status_reason"),
            coe_version=magnum["coe_version"] or "",
            has_address=not magnum["status"].startswith("CREATE"),
        )
        age = fields.moment(self._data, "recorded_at") - self.changed_at
        minutes += age.total_seconds() / 60
        targets = [g for g in groups if g.name == group] or record.operations
        return self.observe(minutes, record, targets, **more)

    def observe(self, minutes, record=None, targets=None, **more):
        """The snapshot, so many minutes after the objects' last change."""
        record = record or self.deleting_record()
        # The package does not read KubeadmConfigs for a change.
        error = self._data.get("v1beta1_error", "Kind=KubeadmConfig")
        fallback = "Kind=KubeadmConfig" not in str(error)
        return fakes.observe(
            fakes.Source(self.objects, fallback=fallback),
            fakes.Cloud(self.cloud, **self.cloud_faults),
            record,
            record.deletions if targets is None else targets,
            self.changed_at + datetime.timedelta(minutes=minutes),
            **more,
        )
