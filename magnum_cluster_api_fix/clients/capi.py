"""Read Cluster API's objects, in each API version, into the model.

Only this module knows the names of conditions. The old style, v1beta1, is
alone up to Cluster API 1.8. The new style, v1beta2, is alone from 1.16.

A field that only explains may be missing or of any type. One that says
whether something exists must be readable, or the answer is unknown.
"""

import base64
from collections.abc import Sequence
import datetime
import re
from typing import Any

from oslo_utils import netutils
import yaml

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import rotation
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.objects import Condition
from magnum_cluster_api_fix.model.objects import Deleting
from magnum_cluster_api_fix.model.objects import DeletionStep
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import Facts
from magnum_cluster_api_fix.model.objects import Infrastructure
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Reference
from magnum_cluster_api_fix.model.objects import Report
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.snapshot import CloudConfig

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
_SETTINGS = (
    "region_name",
    "endpoint_type",
    "interface",
    "identity_api_version",
    "verify",
)
_READY = (
    ("status", "ready"),
    ("status", "initialization", "provisioned"),
    ("status", "initialization", "controlPlaneInitialized"),
)
# By the reason of the Deleting condition.
_STEPS = {
    "WaitingForPreDrainHook": DeletionStep.PRE_DRAIN_HOOK,
    "DrainingNode": DeletionStep.DRAIN,
    "WaitingForVolumeDetach": DeletionStep.VOLUME_DETACH,
    "WaitingForPreTerminateHook": DeletionStep.PRE_TERMINATE_HOOK,
    "WaitingForInfrastructureDeletion": DeletionStep.CHILDREN,
    "WaitingForBootstrapDeletion": DeletionStep.CHILDREN,
    "DeletingNode": DeletionStep.NODE,
    "DeletionCompleted": DeletionStep.CHILDREN,
    "": DeletionStep.UNKNOWN,
}
# Last step first: one that timed out leaves its condition False.
_OLD_STEPS = {
    "PreTerminateDeleteHookSucceeded": DeletionStep.PRE_TERMINATE_HOOK,
    "VolumeDetachSucceeded": DeletionStep.VOLUME_DETACH,
    "DrainingSucceeded": DeletionStep.DRAIN,
    "PreDrainDeleteHookSucceeded": DeletionStep.PRE_DRAIN_HOOK,
}
# The other reasons are about upgrades, which do not put a deletion off.
_TOPOLOGY_FAILURES = (
    "ClusterClassNotReconciled",
    "ReconcileFailed",
    "TopologyReconcileFailed",
)
# With these reasons, NodeHealthy quotes the Node's own conditions.
_OF_NODE = ("NodeNotHealthy", "NodeHealthyUnknown", "NodeConditionsFailed")
# The old style's own words. It has no condition for the Node's Ready alone.
_ONLY_PRESSURE = re.compile(
    r"(Node condition (Memory|Disk|PID)Pressure is True\.? ?)+"
)
_OF_MEMBER = ("APIServerPodHealthy", "EtcdPodHealthy", "EtcdMemberHealthy")
# The types of condition that can quote other objects, Nodes or pods.
_SUMMARY = re.compile(
    r"(\w*Machines|Node|MachineSet|ControlPlane)?Ready|\w*Available"
    r"|\w+Healthy|HealthCheckSucceeded|OwnerRemediated|ScalingDown"
)
_IS_ERROR = re.compile(r"Error|Fail|Corrupt|logs for errors")
_AUTOSCALER = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-{}-size"
# With these reasons a sound control plane is not Ready.
_ROLLING = ("RollingUpdateInProgress", "ScalingUp", "ScalingDown")
_DURATION = re.compile(r"(\d{1,12}(?:\.\d{1,12})?)(ms|h|m|s)", re.ASCII)
_NODE_COUNT = re.compile(r"\d{1,10}", re.ASCII)
# Cluster API's own limit for a condition of the new style.
_LONGEST_MESSAGE = 10_240
# PyYAML raises the others for deep nesting, and for values that lie about
# their type.
_DAMAGED_YAML = (
    yaml.YAMLError,
    AttributeError,
    LookupError,
    RecursionError,
    ValueError,
)
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


def read_object(kind: kinds.Kind, raw: Any) -> KubeObject:
    metadata = fields.at(raw, "metadata")
    name = fields.text(metadata, "name")
    if not name:
        raise errors.malformed(Call(Verb.GET, kind))
    references = (_reference(fields.at(raw, *path)) for path in _REFERENCES)
    owners = map(_reference, fields.items(metadata, "ownerReferences"))
    conditions = tuple(
        Condition(
            fields.text(entry, "type"),
            fields.text(entry, "status"),
            fields.text(entry, "reason"),
            _message(entry, "message"),
            fields.moment(entry, "lastTransitionTime"),
        )
        for path in _CONDITIONS
        for entry in fields.items(raw, *path)
    )
    node = fields.text(raw, "status", "nodeRef", "name")
    ready = (fields.at(raw, *path) for path in _READY)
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
        conditions=conditions,
        facts=read_facts(conditions, node),
        new_style=fields.at(raw, "status", "v1beta2") is not None
        or fields.text(raw, "apiVersion").endswith("/v1beta2"),
        errors=tuple(filter(None, (_message(raw, *p) for p in _ERRORS))),
        spec_paused=kind == kinds.CLUSTER
        and fields.at(raw, "spec", "paused") is True,
        ready=next((each for each in ready if isinstance(each, bool)), None),
        provider_id=fields.text(raw, "spec", "providerID"),
        server_id=_server_id(raw),
        node=node,
        drain_timeout=_drain_timeout(raw),
        version=fields.text(raw, "spec", "version")
        or fields.text(raw, "spec", "template", "spec", "version"),
        replicas=_number(raw, "spec", "replicas"),
        ready_replicas=_number(raw, "status", "readyReplicas"),
        is_behind=_is_behind(raw),
        image=fields.text(raw, "spec", "image", "id")
        or fields.text(raw, "spec", "imageUUID"),
        server_status=_server_status(raw),
        flavor=fields.text(raw, "spec", "flavor")
        or fields.text(raw, "spec", "flavorID"),
        lacks_flavor=bool(fields.text(raw, "status", "resolved", "imageID"))
        and not fields.text(raw, "status", "resolved", "flavorID")
        and not fields.items(metadata, "finalizers"),
        is_given_up=_is_given_up(raw),
        has_volumes=bool(
            fields.at(raw, "spec", "rootVolume")
            or fields.at(raw, "spec", "additionalBlockDevices")
        ),
        credential_secret=fields.text(raw, "spec", "identityRef", "name"),
        infrastructure=_infrastructure(raw),
    )


def _message(raw: Any, *path: str) -> str:
    """Return the start of a message, which can quote a tenant's Node."""
    return fields.text(raw, *path)[:_LONGEST_MESSAGE]


def _number(raw: Any, *path: str) -> int | None:
    value = fields.at(raw, *path)
    return value if isinstance(value, int) else None


def _is_behind(raw: Any) -> bool:
    seen = [_number(raw, "status", "observedGeneration")]
    # A Cluster's own is not that of the topology controller.
    seen += (
        _number(entry, "observedGeneration")
        for path in _CONDITIONS
        for entry in fields.items(raw, *path)
        if fields.text(entry, "type") == "TopologyReconciled"
    )
    generation = _number(raw, "metadata", "generation") or 0
    if any(each is not None and each < generation for each in seen):
        return True
    counts = ("replicas", "updatedReplicas", "upToDateReplicas")
    wanted = _number(raw, "spec", "replicas")
    return any(_number(raw, "status", c) not in (None, wanted) for c in counts)


class _Conditions:
    """An object's conditions, by type. Both styles can have the same type."""

    def __init__(self, conditions: Sequence[Condition]) -> None:
        self._by_type: dict[str, list[Condition]] = {}
        for each in conditions:
            self._by_type.setdefault(each.type, []).append(each)

    def of(self, *types: str) -> list[Condition]:
        return [c for type_ in types for c in self._by_type.get(type_, ())]

    def first(self, status: str, *types: str) -> Report | None:
        for each in self.of(*types):
            if each.status == status:
                return _report(each)
        return None

    def state(self, *types: str) -> bool | None:
        """Return False if any is False, else True if any is True."""
        if self.first("False", *types):
            return False
        return True if self.first("True", *types) else None

    def all_true(self, *types: str) -> bool | None:
        """Say whether all are True, and so none is False or Unknown."""
        found = self.of(*types)
        return all(c.status == "True" for c in found) if found else None

    def lasting_error(self, *types: str) -> Report | None:
        """Return the first False condition that no rollout explains."""
        found = filter(None, (self.first("False", each) for each in types))
        return next((r for r in found if r.reason not in _ROLLING), None)


def _report(condition: Condition) -> Report:
    return Report(
        condition.message,
        condition.reason,
        condition.changed_at,
        is_summary=bool(_SUMMARY.fullmatch(condition.type)),
    )


def read_facts(conditions: Sequence[Condition], node: str = "") -> Facts:
    """Turn conditions of either style, new ones first, into facts."""
    has = _Conditions(conditions)
    summary = next((c.status for c in has.of("Ready", "Available")), "")
    active = has.of("InstanceReady", "InfrastructureReady")
    ingress = ("APIServerIngressReadyCondition", "APIServerIngressReady")
    etcd = ("EtcdMemberHealthy", "EtcdClusterHealthy")
    bootstrap = has.of("BootstrapConfigReady", "BootstrapReady")
    return Facts(
        available={"True": True, "False": False}.get(summary),
        unavailable_since=_time(has.first("False", "Available")),
        paused=bool(has.first("True", "Paused")),
        scaling_errors=tuple(
            _report(c) for c in has.of("ScalingUp") if c.status == "True"
        ),
        short_since=_time(
            has.first("True", "ScalingUp")
            or has.first("False", "Resized", "Available")
        ),
        errors=tuple(
            _report(c) for c in conditions if c.status == "False" and c.message
        ),
        messages=tuple(c.message for c in conditions if c.message),
        infrastructure_ready=has.state("InfrastructureReady"),
        control_plane_initialized=has.state("ControlPlaneInitialized"),
        control_plane_up=has.state(
            "ControlPlaneInitialized",
            "ControlPlaneReady",
            "ControlPlaneAvailable",
        ),
        # In the new style, Available also covers the workers.
        serves=bool(
            has.state("Ready", "ControlPlaneReady", "InfrastructureReady")
            and has.first("True", "Ready", "ControlPlaneAvailable")
            and has.state("RemoteConnectionProbe") is not False
        ),
        api_unreachable=has.state("RemoteConnectionProbe") is False,
        api_answers=has.state("RemoteConnectionProbe") is True,
        api_unreachable_since=_time(
            has.first("False", "RemoteConnectionProbe")
        ),
        topology_error=_topology_error(has),
        deleting=_deleting(has),
        drain_cannot_connect=_drain_cannot_connect(has, node),
        node_ready=_node_ready(has),
        member_ready=has.all_true(*_OF_MEMBER),
        failed_health_check=has.state("HealthCheckSucceeded") is False,
        node_since=_time(
            next(map(_report, has.of("NodeReady", "NodeHealthy")), None)
        ),
        node_unknown=bool(has.first("Unknown", "NodeHealthy")),
        node_absent=_node_is_absent(has),
        node_error=next(
            (
                _report(c)
                for c in has.of("NodeHealthy")
                if c.reason in _OF_NODE
            ),
            None,
        ),
        up_to_date=has.state("UpToDate"),
        lacks_bootstrap_data=any(c.status != "True" for c in bootstrap),
        bootstrap_error=next(
            (
                _report(c)
                for c in bootstrap
                if c.status != "True"
                and _IS_ERROR.search(f"{c.reason} {c.message}")
            ),
            None,
        ),
        apply_error=_apply_error(has),
        server_active_at=min(
            (
                c.changed_at
                for c in active
                if c.status == "True" and c.changed_at
            ),
            default=None,
        ),
        login_failed=has.state("OpenStackAuthenticationSucceeded") is False,
        awaits_load_balancer=has.state(*ingress) is False,
        etcd_error=has.first("False", *etcd),
        etcd_unknown=has.first("Unknown", *etcd),
        pod_error=has.first("False", "APIServerPodHealthy", "EtcdPodHealthy"),
        pod_crashes=any(
            c.status == "False" and c.reason in ("Failed", "PodFailed")
            for c in has.of("APIServerPodHealthy", "EtcdPodHealthy")
        ),
        manager_error=has.first(
            "False", "ControllerManagerPodHealthy", "SchedulerPodHealthy"
        ),
        member_error=has.lasting_error("ControlPlaneComponentsHealthy"),
        startup_error=has.lasting_error("Initialized", "Available", "Ready"),
        scaling_block=next(
            (
                _report(c)
                for c in has.of("ScalingUp", "ScalingDown")
                if c.status == "True" and "is blocked because" in c.message
            ),
            None,
        ),
    )


def _node_ready(has: _Conditions) -> bool | None:
    # Unknown: the node's kubelet is silent, or its API cannot be asked.
    is_ready = has.all_true("NodeReady")
    summaries = has.of("NodeHealthy")
    if is_ready is False or not summaries:
        return is_ready
    # NodeHealthy is False for a ready Node under pressure, too.
    return all(
        each.status == "True"
        or (is_ready and each.reason in _OF_NODE)
        or _ONLY_PRESSURE.fullmatch(each.message)
        for each in summaries
    )


def _node_is_absent(has: _Conditions) -> bool:
    """Say whether each style says that the cluster has no such Node yet.

    The old style keeps saying so while the cluster's API cannot be reached.
    """
    found = has.of("NodeHealthy")
    return bool(found) and all(
        each.reason == "NodeProvisioning"
        or (
            each.reason == "InspectionFailed"
            and each.message.startswith("Waiting for a Node with")
        )
        for each in found
    )


def _time(report: Report | None) -> datetime.datetime | None:
    return report.at if report else None


def _apply_error(has: _Conditions) -> Report | None:
    """Return why add-ons were not applied, unless their cluster was down."""
    reasons = {each.reason for each in has.of("ResourcesApplied")}
    if "RemoteClusterClientFailed" in reasons:
        return None
    return has.first("False", "ResourcesApplied")


def _topology_error(has: _Conditions) -> Report | None:
    error = has.first("False", "TopologyReconciled")
    if error is None or error.reason not in _TOPOLOGY_FAILURES:
        return None
    # The new style keeps its time while it stays False, as all through an
    # upgrade. The old style has the time of the last change of its message.
    times = (each.changed_at for each in has.of("TopologyReconciled"))
    since = max(filter(None, times), default=None)
    return Report(error.message, error.reason, since)


def _drain_error(has: _Conditions) -> Report | None:
    """Return why a drain failed. The new style says only "see the logs"."""
    old = has.first("False", "DrainingSucceeded")
    return old if old and old.reason == "DrainingFailed" else None


def _deleting(has: _Conditions) -> Deleting:
    new = has.first("True", "Deleting")
    if new and new.reason != "InternalError":
        step = _STEPS.get(new.reason, DeletionStep.OTHER)
        if step is DeletionStep.DRAIN and (error := _drain_error(has)):
            return Deleting(step, error.message, True, may_be_over=False)
        failed = new.message.startswith("Error ")
        return Deleting(step, new.message, failed, may_be_over=False)
    node = has.first("False", "NodeHealthy")
    if node and node.reason == "DeletionFailed":
        return Deleting(
            DeletionStep.NODE, node.message, True, may_be_over=False
        )
    for type_, step in _OLD_STEPS.items():
        if old := has.first("False", type_):
            return Deleting(step, old.message, old.reason.endswith("Failed"))
    return Deleting(message=new.message if new else "")


def _drain_cannot_connect(has: _Conditions, node: str) -> bool:
    # A failed connection's error is all the controller's own. A tenant's
    # words come only with an answer, and so never at the start.
    error, name = _drain_error(has), re.escape(node)
    pattern = (
        rf"(unable to get node {name}: Get"
        rf"|failed to cordon Node {name}: failed to cordon Node: Patch)"
        r' "[^"\s]+": dial tcp '
    )
    return bool(node and error and re.match(pattern, error.message))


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
    endpoint = fields.at(raw, "spec", "controlPlaneEndpoint")
    host, port = fields.text(endpoint, "host"), _number(endpoint, "port")
    flavors = {name: overrides[name].get("flavor", "") for name in entries}
    return Topology(
        entries,
        class_name=fields.text(topology, "class")
        or fields.text(topology, "classRef", "name"),
        class_namespace=fields.text(topology, "classNamespace")
        or fields.text(topology, "classRef", "namespace")
        or NAMESPACE,
        version=fields.text(topology, "version"),
        replicas={name: n for name, n in counts.items() if isinstance(n, int)},
        images={
            name: overrides[name].get("imageUUID")
            or variables.get("imageUUID", "")
            for name in parts
        },
        flavors=flavors,
        master_flavor=variables.get("controlPlaneFlavor", ""),
        ranges={name: r for name in entries if (r := _range(parts[name]))},
        address=f"https://{host}:{port}" if host and port else "",
        has_credential=kinds.CLOUD_CONF_VARIABLE in variables,
        server_group_ids={
            name: overrides[name]["serverGroupId"]
            for name in entries
            if "serverGroupId" in overrides[name]
        },
    )


def _range(entry: Any) -> tuple[int, int] | None:
    annotations = fields.text_map(entry, "metadata", "annotations")
    least, most = (
        annotations.get(_AUTOSCALER.format(end), "") for end in ("min", "max")
    )
    if not (_NODE_COUNT.fullmatch(least) and _NODE_COUNT.fullmatch(most)):
        return None
    # The autoscaler ignores a group with such a range.
    if int(least) > int(most):
        return None
    return int(least), int(most)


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
        _message(raw, "message"),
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
    """Return the ``auth`` of each entry in a Secret's ``clouds.yaml``."""
    return [fields.at(entry, "auth") for entry in _clouds(secret).values()]


def read_trust(secret: Any) -> tuple[str, str] | None:
    """Return Keystone's URL, and the CAs that a Secret checks it with.

    The result is None if the provider checks nothing, or uses its own CAs.
    """
    entry = _clouds(secret).get("default")
    url = fields.text(entry, "auth", "auth_url")
    # A bundle can have comments that are not ASCII.
    authorities = read_data(secret, "cacert").decode("ascii", "ignore")
    is_checked = fields.at(entry, "verify") is not False
    if is_checked and authorities and url.startswith("https://"):
        return url, authorities
    return None


def read_region(secret: Any) -> str:
    """Return the region that all entries of a Secret's clouds.yaml name."""
    regions = {fields.text(e, "region_name") for e in _clouds(secret).values()}
    return regions.pop() if len(regions) == 1 else ""


def read_cloud_config(secret: Any) -> CloudConfig | None:
    if not secret:
        return None
    noted = fields.text(secret, "metadata", "annotations", rotation.ANNOTATION)
    return CloudConfig(
        fields.text(secret, "metadata", "labels", kinds.UUID_LABEL),
        read_region(secret),
        rotation.parse_users(noted),
        bool(noted) and not read_data(secret, "clouds.yaml"),
    )


def read_settings(secret: Any) -> dict[str, Any]:
    """Return how a Secret reaches the cloud, without who it logs in as."""
    entry = _clouds(secret).get("default")
    if not (url := fields.text(entry, "auth", "auth_url")):
        return {}
    kept = {key: fields.at(entry, key) for key in _SETTINGS}
    found = {key: value for key, value in kept.items() if value is not None}
    return found | {"auth": {"auth_url": url}}


def _clouds(secret: Any) -> dict[str, Any]:
    try:
        document = yaml.safe_load(read_data(secret, "clouds.yaml"))
    except _DAMAGED_YAML:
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


def _is_given_up(raw: Any) -> bool:
    """Say whether the provider has stopped working on a machine's server.

    It also records ERROR for a server that it could not ask Nova for.
    """
    conditions = fields.items(raw, "status", "conditions")
    reasons = {fields.text(condition, "reason") for condition in conditions}
    return bool(
        _server_status(raw) in ("ERROR", "DELETED")
        or "InstanceNotFound" in reasons
        or fields.text(raw, "status", "failureReason")
        or fields.text(raw, "status", "failureMessage")
    )


def _drain_timeout(raw: Any) -> float:
    seconds = fields.at(raw, "spec", "deletion", "nodeDrainTimeoutSeconds")
    if isinstance(seconds, int):
        return seconds
    parts = _DURATION.findall(fields.text(raw, "spec", "nodeDrainTimeout"))
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def _is_set(value: Any) -> bool:
    """Say whether a filter holds any value.

    Older API versions store an empty filter where there is none.
    """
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
    # A tenant's label can put any text there, such as a network's ID.
    addresses = set(filter(netutils.is_valid_ipv4, addresses))
    return Infrastructure(
        frozenset(fields.text(each, "id") for each in made) - {""},
        frozenset({fields.text(e, "id") for e in supplied} | addresses) - {""},
    )
