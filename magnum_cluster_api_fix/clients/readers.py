"""Kubernetes JSON to model objects, in every layout that Cluster API has.

A field that only explains may be missing or of any type. One that says
whether something exists must be readable, or the answer is unknown.
"""

import re
from typing import Any

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import Condition
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Reference
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.snapshot import KUBERNETES
from magnum_cluster_api_fix.model.snapshot import Call

_CONDITIONS = (
    ("status", "v1beta2", "conditions"),
    ("status", "conditions"),
    ("status", "deprecated", "v1beta1", "conditions"),
    ("status", "providerStatus", "conditions"),
)
_ERRORS = (
    ("status", "failureMessage"),
    ("status", "deprecated", "v1beta1", "failureMessage"),
    ("status", "errorMessage"),
    ("status", "lastOperation", "description"),
)
_REFERENCES = (
    ("spec", "infrastructureRef"),
    ("spec", "controlPlaneRef"),
    ("spec", "bootstrap", "configRef"),
    ("spec", "template", "spec", "infrastructureRef"),
)
_SECURITY_GROUPS = (
    "controlPlaneSecurityGroup",
    "workerSecurityGroup",
    "bastionSecurityGroup",
)
_DURATION = re.compile(r"(\d{1,12}(?:\.\d+)?)(ms|h|m|s)", re.ASCII)
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


def read_object(kind: kinds.Kind, raw: Any) -> KubeObject:
    metadata = fields.at(raw, "metadata")
    name = fields.text(metadata, "name")
    if not name:
        raise errors.malformed(Call(KUBERNETES, "read", kind.resource))
    references = (_reference(fields.at(raw, *path)) for path in _REFERENCES)
    owners = map(_reference, fields.items(metadata, "ownerReferences"))
    return KubeObject(
        kind=kind,
        name=name,
        namespace=fields.text(metadata, "namespace"),
        uid=fields.text(metadata, "uid"),
        resource_version=fields.text(metadata, "resourceVersion"),
        labels=fields.text_map(metadata, "labels"),
        annotations=fields.text_map(metadata, "annotations"),
        finalizers=fields.texts(metadata, "finalizers"),
        owners=tuple(filter(None, owners)),
        references=tuple(filter(None, references)),
        created_at=fields.moment(metadata, "creationTimestamp"),
        deleted_at=fields.moment(metadata, "deletionTimestamp"),
        conditions=tuple(
            Condition(
                fields.text(entry, "type"),
                fields.text(entry, "status"),
                fields.text(entry, "reason"),
                fields.text(entry, "message"),
            )
            for path in _CONDITIONS
            for entry in fields.items(raw, *path)
        ),
        new_style=fields.at(raw, "status", "v1beta2") is not None
        or fields.text(raw, "apiVersion").endswith("/v1beta2"),
        errors=tuple(filter(None, (fields.text(raw, *p) for p in _ERRORS))),
        spec_paused=kind == kinds.CLUSTER
        and fields.at(raw, "spec", "paused") is True,
        ready=fields.at(raw, "status", "ready") is not False,
        provider_id=fields.text(raw, "spec", "providerID"),
        server_id=_server_id(raw),
        node=fields.text(raw, "status", "nodeRef", "name"),
        drain_timeout=_drain_timeout(raw),
        **(_network(raw) if kind == kinds.OS_CLUSTER else {}),
    )


def read_topology(raw: Any) -> Topology:
    unreadable = errors.malformed(Call(KUBERNETES, "read", "the topology"))
    value = raw
    for key in ("spec", "topology", "workers", "machineDeployments"):
        if value is not None and not isinstance(value, dict):
            raise unreadable
        value = fields.at(value, key)
    if value is not None and not isinstance(value, list):
        raise unreadable
    entries = tuple(fields.text(entry, "name") for entry in value or ())
    if not all(entries):
        raise unreadable
    topology = fields.at(raw, "spec", "topology")
    return Topology(
        entries,
        fields.text(topology, "class")
        or fields.text(topology, "classRef", "name"),
        fields.text(topology, "classNamespace")
        or fields.text(topology, "classRef", "namespace")
        or kinds.NAMESPACE,
    )


def _reference(raw: Any) -> Reference | None:
    kind, name = fields.text(raw, "kind"), fields.text(raw, "name")
    if not (kind and name):
        return None
    group = (
        fields.text(raw, "apiGroup")
        or fields.text(raw, "apiVersion").rpartition("/")[0]
    )
    return Reference(group, kind, name, fields.text(raw, "uid"))


def _server_id(raw: Any) -> str:
    provider_id = fields.text(raw, "spec", "providerID")
    return (
        fields.text(raw, "status", "instanceID")
        or fields.text(raw, "spec", "instanceID")
        or fields.text(raw, "status", "providerStatus", "instanceId")
        or (
            provider_id.rpartition("/")[2]
            if provider_id.startswith("openstack://")
            else ""
        )
    )


def _drain_timeout(raw: Any) -> float:
    seconds = fields.at(raw, "spec", "deletion", "nodeDrainTimeoutSeconds")
    if isinstance(seconds, int):
        return seconds
    parts = _DURATION.findall(fields.text(raw, "spec", "nodeDrainTimeout"))
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def _network(raw: Any) -> dict[str, Any]:
    chosen = fields.text_map(raw, "spec", "network")
    groups = (fields.text(raw, "status", k, "id") for k in _SECURITY_GROUPS)
    users_own = any(chosen.values()) or bool(
        fields.at(raw, "spec", "network", "filter")
    )
    return {
        "network_id": ""
        if users_own
        else fields.text(raw, "status", "network", "id"),
        "balancer_id": fields.text(
            raw, "status", "apiServerLoadBalancer", "id"
        ),
        "security_group_ids": tuple(filter(None, groups)),
    }
