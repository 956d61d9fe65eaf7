"""Kubernetes JSON to model objects, in every layout that Cluster API has.

A field that only explains may be missing or of any type. One that says
whether something exists must be readable, or the answer is unknown.
"""

import base64
import re
from typing import Any

import yaml

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.objects import Condition
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import Infrastructure
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Reference
from magnum_cluster_api_fix.model.objects import Topology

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
# In an OpenStackCluster's status, what only the provider can have made.
_ALWAYS_MADE = (
    "apiServerLoadBalancer",
    "apiServerManagedLoadBalancer",
    "bastion",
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
        raise errors.malformed(Call(Verb.GET, kind))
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
                fields.moment(entry, "lastTransitionTime"),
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
        version=fields.text(raw, "spec", "version"),
        server_status=_server_status(raw),
        flavor=fields.text(raw, "spec", "flavor")
        or fields.text(raw, "spec", "flavorID"),
        lacks_flavor=bool(fields.text(raw, "status", "resolved", "imageID"))
        and not fields.text(raw, "status", "resolved", "flavorID")
        and not fields.items(metadata, "finalizers"),
        credential_secret=fields.text(raw, "spec", "identityRef", "name"),
        infrastructure=_infrastructure(raw),
    )


def read_topology(raw: Any) -> Topology:
    unreadable = errors.malformed(Call(Verb.GET, kinds.CLUSTER))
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
    parts = dict(zip(entries, value or (), strict=True))
    parts[kinds.CONTROL_PLANE_ENTRY] = fields.at(topology, "controlPlane")
    counts = {name: fields.at(e, "replicas") for name, e in parts.items()}
    variables = _variables(topology, "variables")
    overrides = {
        name: _variables(entry, "variables", "overrides")
        for name, entry in parts.items()
    }
    return Topology(
        entries,
        fields.text(topology, "class")
        or fields.text(topology, "classRef", "name"),
        fields.text(topology, "classNamespace")
        or fields.text(topology, "classRef", "namespace")
        or kinds.NAMESPACE,
        fields.text(topology, "version"),
        {name: n for name, n in counts.items() if isinstance(n, int)},
        {
            name: overrides[name].get("imageUUID")
            or variables.get("imageUUID", "")
            for name in parts
        },
        kinds.CLOUD_CONF_VARIABLE in variables,
        {
            name: overrides[name]["serverGroupId"]
            for name in entries
            if "serverGroupId" in overrides[name]
        },
    )


def _variables(raw: Any, *path: str) -> dict[str, str]:
    return {
        fields.text(each, "name"): fields.text(each, "value")
        for each in fields.items(raw, *path)
    }


def lacks_ready_replicas(raw: Any) -> bool:
    wanted = fields.at(raw, "spec", "replicas")
    return bool(wanted) and wanted != fields.at(raw, "status", "readyReplicas")


def read_event(raw: Any) -> Event:
    return Event(
        fields.text(raw, "involvedObject", "uid"),
        fields.text(raw, "reason"),
        fields.text(raw, "message"),
        fields.moment(raw, "series", "lastObservedTime")
        or fields.moment(raw, "lastTimestamp")
        or fields.moment(raw, "eventTime")
        or fields.moment(raw, "metadata", "creationTimestamp"),
        fields.text(raw, "type") == "Warning",
    )


def read_data(secret: Any, key: str) -> bytes:
    """Return a Secret's value; empty if it is missing or malformed."""
    try:
        return base64.b64decode(fields.text(secret, "data", key))
    except ValueError:
        return b""


def read_clouds(secret: Any) -> list[Any]:
    """The ``auth`` of each entry in a Secret's ``clouds.yaml``."""
    return [fields.at(entry, "auth") for entry in _clouds(secret).values()]


def read_region(secret: Any) -> str:
    """Return the region that all entries of a Secret's clouds.yaml name."""
    regions = {fields.text(e, "region_name") for e in _clouds(secret).values()}
    return regions.pop() if len(regions) == 1 else ""


def _clouds(secret: Any) -> dict[str, Any]:
    try:
        document = yaml.safe_load(read_data(secret, "clouds.yaml"))
    except (ValueError, yaml.YAMLError):
        return {}
    clouds = fields.at(document, "clouds")
    return clouds if isinstance(clouds, dict) else {}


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


def _server_status(raw: Any) -> str:
    conditions = fields.items(raw, "status", "conditions")
    reasons = {fields.text(condition, "reason") for condition in conditions}
    by_condition = "ERROR" if "InstanceStateError" in reasons else ""
    return fields.text(raw, "status", "instanceState") or by_condition


def _drain_timeout(raw: Any) -> float:
    seconds = fields.at(raw, "spec", "deletion", "nodeDrainTimeoutSeconds")
    if isinstance(seconds, int):
        return seconds
    parts = _DURATION.findall(fields.text(raw, "spec", "nodeDrainTimeout"))
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def _is_set(value: Any) -> bool:
    """Older versions store an empty filter where there is none."""
    if isinstance(value, dict):
        value = list(value.values())
    return any(map(_is_set, value)) if isinstance(value, list) else bool(value)


def _infrastructure(raw: Any) -> Infrastructure:
    spec, status = fields.at(raw, "spec"), fields.at(raw, "status")
    network = fields.at(status, "network")
    subnets = [*fields.items(network, "subnets"), fields.at(network, "subnet")]
    made = [fields.at(status, key) for key in _ALWAYS_MADE]
    made += fields.items(status, "resources", "ports")
    supplied: list[Any] = []
    # The status also records a network, subnet or router of the user's.
    own_network = not _is_set(
        [fields.at(spec, key) for key in ("network", "subnet", "subnets")]
    )
    (made if own_network else supplied).extend([network, *subnets])
    own_router = own_network and not _is_set(fields.at(spec, "router"))
    (made if own_router else supplied).append(fields.at(status, "router"))
    addresses = {
        fields.text(spec, "apiServerFloatingIP"),
        fields.text(spec, "apiServer", "floatingIP"),
        fields.text(spec, "bastion", "floatingIP"),
    }
    return Infrastructure(
        frozenset(fields.text(each, "id") for each in made) - {""},
        frozenset({fields.text(e, "id") for e in supplied} | addresses) - {""},
    )
