"""A finished cluster, written directly: much faster than a real create."""

from __future__ import annotations

import base64
import importlib.metadata

from magnum import objects
import magnum.conf
from magnum_cluster_api import resources as upstream_resources
from magnum_cluster_api import utils as upstream_utils
import yaml

from lab import parts
from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.fake_controllers import store
from lab.kube.client import Object
from lab.magnum import pristine
from lab.magnum import rows

CLUSTER_CLASS = f"magnum-v{importlib.metadata.version('magnum-cluster-api')}"

_HAS_SERVER_GROUPS = pristine.DRIVER_VERSION >= (0, 24)
_HAS_PAYLOAD_SECRETS = pristine.DRIVER_VERSION >= (0, 29)


class Seeder:
    """Makes, for a cluster's rows, what upstream would have made."""

    def __init__(
        self,
        lab: parts.Parts,
        cluster: objects.Cluster,
        groups: list[objects.NodeGroup],
    ) -> None:
        self._lab = lab
        self._cluster = cluster
        self._groups = groups
        self._stack = cluster.stack_id
        self._layout = lab.controllers.layout
        self._draft = store.Draft(lab.kube)
        self._autoscaled = upstream_utils.get_auto_scaling_enabled(cluster)
        self._healing = self._layout.healing(
            upstream_utils.get_auto_healing_enabled(cluster)
        )

    def seed(self, manager: str) -> None:
        kube = self._lab.kube
        self._add_secrets()
        self._add_resource_sets()
        with self._lab.controllers.lock:
            self._draft.include(
                kube.get("ClusterClass", CLUSTER_CLASS)
                or create_cluster_class(self._lab)
            )
            cluster = kube.apply("Cluster", self._cluster_object(), manager)
            # In memory only, as if the autoscaler had grown each group.
            workers = cluster["spec"]["topology"]["workers"]
            counts = {group.name: group.node_count for group in self._groups}
            for entry in workers["machineDeployments"]:
                entry["replicas"] = counts[entry["name"]]
            self._draft.include(cluster)
            self._lab.controllers.build(self._draft)
        if self._autoscaled:
            upstream_resources.ClusterAutoscalerHelmRelease(
                None, self._cluster
            ).apply()

    def _add_secrets(self) -> None:
        cluster, identity = self._cluster, self._lab.cloud.identity
        credential = identity.create_credential(
            identity.login(cluster.project_id), cluster.uuid
        )
        credential.description = f"Magnum cluster ({cluster.uuid})"
        cloud = {
            # A Magnum that works names one region for all its clients.
            "region_name": magnum.conf.CONF.nova_client.region_name,
            "endpoint_type": "public",
            "identity_api_version": 3,
            "verify": True,
            "auth": {
                "auth_url": identity.url,
                "application_credential_id": credential.id,
                "application_credential_secret": credential.secret,
            },
        }
        authority = rows.authority()
        self._add_secret(
            f"{self._stack}-cloud-config",
            "Opaque",
            {"cluster-uuid": cluster.uuid},
            {
                "cacert": authority["certificate"],
                "clouds.yaml": yaml.safe_dump({"clouds": {"default": cloud}}),
            },
        )
        for suffix in ("ca", "etcd", "proxy", "sa"):
            self._add_secret(
                f"{self._stack}-{suffix}",
                "cluster.x-k8s.io/secret",
                {meta.CLUSTER: self._stack},
                {
                    "tls.crt": authority["certificate"],
                    "tls.key": authority["plain_key"],
                },
            )

    def _add_secret(
        self, name: str, type: str, labels: Object, data: dict[str, str]
    ) -> None:
        encoded = {
            key: base64.b64encode(value.encode()).decode()
            for key, value in data.items()
        }
        metadata = {"name": name, "labels": labels}
        self._draft.create(
            "Secret", {"metadata": metadata, "type": type, "data": encoded}
        )

    def _add_resource_sets(self) -> None:
        uuid = self._cluster.uuid
        names, kind = [uuid], "ConfigMap"
        if _HAS_PAYLOAD_SECRETS:
            names, kind = [uuid, f"{self._stack}-cloud-provider"], "Secret"
        for name in names:
            payload = {"addons.yaml": "---\n"}
            if _HAS_PAYLOAD_SECRETS:
                type = "addons.cluster.x-k8s.io/resource-set"
                self._add_secret(name, type, {}, payload)
            else:
                self._lab.kube.create(
                    kind, {"metadata": {"name": name}, "data": payload}
                )
            spec = {
                "clusterSelector": {"matchLabels": {"cluster-uuid": uuid}},
                "resources": [{"kind": kind, "name": name}],
            }
            self._draft.create(
                "ClusterResourceSet",
                {"metadata": {"name": name}, "spec": spec},
            )

    def _cluster_object(self) -> Object:
        master, *workers = self._groups
        variables = {
            **self._variables(master, self._stack),
            "controlPlaneFlavor": master.flavor_id,
            "clusterIdentityRefName": f"{self._stack}-cloud-config",
        }
        topology = {
            **self._layout.cluster_class(CLUSTER_CLASS),
            "version": self._cluster.labels["kube_tag"],
            "controlPlane": {"replicas": master.node_count, **self._healing},
            "workers": {"machineDeployments": list(map(self._entry, workers))},
            "variables": _pairs(variables),
        }
        labels = {"cluster-uuid": self._cluster.uuid}
        return {
            "metadata": {"name": self._stack, "labels": labels},
            "spec": {"topology": topology},
        }

    def _entry(self, group: objects.NodeGroup) -> Object:
        variables = self._variables(group, f"{self._stack}-{group.name}")
        labels = {
            f"node-role.kubernetes.io/{group.role}": "",
            "node.cluster.x-k8s.io/nodegroup": group.name,
        }
        entry = {
            "class": "default-worker",
            "name": group.name,
            "metadata": {"labels": labels},
            "variables": {"overrides": _pairs(variables)},
            **self._layout.timeout("nodeVolumeDetachTimeout", 300),
            **self._healing,
        }
        if self._autoscaled:
            entry["metadata"]["annotations"] = {
                meta.MIN_SIZE: str(group.min_node_count),
                meta.MAX_SIZE: str(group.min_node_count + 1),
            }
        else:
            entry["replicas"] = group.node_count
        return entry

    def _variables(
        self, group: objects.NodeGroup, server_group: str
    ) -> Object:
        cloud = self._lab.cloud
        (image,) = state.where(cloud.images, name=group.image_id)
        size = int(group.labels.get("boot_volume_size", 0))
        variables = {
            "bootVolume": {"size": size, "type": state.VOLUME_TYPE},
            "flavor": group.flavor_id,
            "imageRepository": "",
            "imageUUID": image.id,
        }
        if _HAS_SERVER_GROUPS:
            made = cloud.add_server_group(server_group, group.project_id)
            variables["serverGroupId"] = made.id
        return variables


def create_cluster_class(lab: parts.Parts) -> Object:
    body = {"metadata": {"name": CLUSTER_CLASS}, "spec": {}}
    return lab.kube.create("ClusterClass", body)


def _pairs(variables: Object) -> list[Object]:
    return [{"name": k, "value": v} for k, v in variables.items()]
