"""Well-formed answers, and ways to damage them, for the property tests."""

import copy

import hypothesis
from hypothesis import strategies as st

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.names import NAMESPACE
from tests import lanes

STACK = "kube-abcde"
UUID = "5d12f6fd-a196-4bf0-ae4c-1f639a523a52"
PROJECT = "tenant"
GROUP = "blue"
MACHINE = f"{STACK}-{GROUP}-x1"
TIME = "2026-01-31T12:00:00Z"

#: The quick run tries fewer kinds of damage on each field.
QUICK = lanes.EXAMPLES < 100

settings = hypothesis.settings(
    max_examples=lanes.EXAMPLES,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)

MISSING = object()
WRONG = (MISSING, None, True, 0, 7, 1.5, "", "text", [], [[]], {}, {"a": []})

_AWKWARD = (
    *("\x00", "\x1b[31m", "\x7f", "\x85", "\n* ", "\r", "\u2028", "\u202e"),
    *("\U0001f4a5", "\U00020000", "\ud800", "{}", "{0}", "%s", "\\", '"'),
    *("10.0.0.1", "::1", "a://b ", "token=x ", "x" * 300, "\xe9 " * 700),
    *("disruption budget", "locked", "dial tcp", "DeleteFailed", "True"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59Z", "1e999s"),
)
texts = st.lists(
    st.sampled_from(_AWKWARD) | st.text(max_size=8), max_size=6
).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2)
    ),
    max_leaves=4,
)


def paths(value, prefix=()):
    """The path of the value, and of everything in it."""
    yield prefix
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[key], (*prefix, key))


def at(value, path):
    for key in path:
        value = value[key]
    return value


def replaced(value, path, new):
    if not path:
        return None if new is MISSING else new
    value = copy.copy(value)
    key, *rest = path
    if new is MISSING and not rest:
        del value[key]
    else:
        value[key] = replaced(value[key], rest, new)
    return value


def each_damage(value):
    """Every field in turn: missing, null, and of each wrong type."""
    for path in paths(value):
        for new in WRONG:
            yield path, new, replaced(value, path, new)


@st.composite
def damaged(draw, value, most=4):
    for _ in range(draw(st.integers(0, most))):
        path = draw(st.sampled_from(list(paths(value))[::-1]))
        new = draw(texts | st.sampled_from(WRONG) | values)
        value = replaced(value, path, new)
    return value


def _condition(type_, status, reason):
    return {"type": type_, "status": status, "reason": reason, "message": "m"}


def _reference(kind, name):
    return {
        "apiVersion": f"{kind.group}/v1beta1",
        "kind": kind.name,
        "name": name,
        "uid": f"uid-{kind.name}",
    }


def _object(kind, name, owner=None, spec=None, status=None, **metadata):
    return {
        "metadata": {
            "name": name,
            "namespace": NAMESPACE,
            "uid": f"uid-{kind.name}",
            "resourceVersion": "1",
            "creationTimestamp": TIME,
            "deletionTimestamp": TIME,
            "labels": {kinds.CLUSTER_LABEL: STACK, kinds.GROUP_LABEL: GROUP},
            "finalizers": ["example.com/finalizer"],
            "ownerReferences": [_reference(*owner)] if owner else [],
            **metadata,
        },
        "spec": spec or {},
        "status": status or {},
    }


def _machine(name, conditions):
    return _object(
        kinds.MACHINE,
        name,
        (kinds.MACHINE_SET, MACHINE),
        {
            "providerID": "openstack:///server",
            "nodeDrainTimeout": "1m30s",
            "deletion": {"nodeDrainTimeoutSeconds": 90},
            "bootstrap": {"configRef": {"kind": "Config", "name": name}},
        },
        {"nodeRef": {"name": name}, **conditions},
        annotations={
            f"{kinds.PRE_DRAIN_HOOK}/a": "",
            f"{kinds.PRE_TERMINATE_HOOK}/b": "",
        },
    )


_OF_CLUSTER = {kinds.CLUSTER_LABEL: STACK}
_THE_CLUSTER = (kinds.CLUSTER, STACK)
_FAILED = [_condition("InstanceReady", "False", "InstanceDeleteFailed")]
_STEPS = (
    "WaitingForPreDrainHook",
    "DrainingNode",
    "WaitingForVolumeDetach",
    "WaitingForPreTerminateHook",
    "DeletingNode",
)

CLUSTER = _object(
    kinds.CLUSTER,
    STACK,
    spec={
        "paused": False,
        "infrastructureRef": _reference(kinds.OS_CLUSTER, STACK),
        "topology": {
            "class": "magnum",
            "workers": {"machineDeployments": [{"name": "default-worker"}]},
        },
    },
    status={
        "conditions": [
            _condition("TopologyReconciled", "False", "ReconcileFailed"),
            _condition("RemoteConnectionProbe", "False", "ProbeFailed"),
        ]
    },
    labels={kinds.UUID_LABEL: UUID},
    deletionTimestamp=None,
)
#: A group's objects, and the cluster's own, in every kind of trouble.
OBJECTS = (
    (
        kinds.DEPLOYMENT,
        _object(kinds.DEPLOYMENT, MACHINE, deletionTimestamp=None),
    ),
    (
        kinds.MACHINE_SET,
        _object(
            kinds.MACHINE_SET,
            MACHINE,
            (kinds.DEPLOYMENT, MACHINE),
            annotations={kinds.PAUSED: "", kinds.DELETE_FOR_MOVE: ""},
        ),
    ),
    *(
        (
            kinds.MACHINE,
            _machine(
                f"{MACHINE}-{number}",
                {
                    "v1beta2": {
                        "conditions": [_condition("Deleting", "True", step)]
                    }
                },
            ),
        )
        for number, step in enumerate(_STEPS)
    ),
    (
        kinds.MACHINE,
        _machine(
            MACHINE,
            {
                "conditions": [
                    _condition("DrainingSucceeded", "False", "DrainingFailed")
                ]
            },
        ),
    ),
    (
        kinds.OS_MACHINE,
        _object(
            kinds.OS_MACHINE,
            f"{MACHINE}-unborn",
            status={"failureMessage": "no such flavor"},
        ),
    ),
    (
        kinds.OS_SERVER,
        _object(
            kinds.OS_SERVER,
            MACHINE,
            (kinds.OS_MACHINE, MACHINE),
            status={"instanceID": "server", "conditions": _FAILED},
            labels=_OF_CLUSTER,
        ),
    ),
    (
        kinds.OS_CLUSTER,
        _object(
            kinds.OS_CLUSTER,
            STACK,
            _THE_CLUSTER,
            {"network": {"filter": {}}},
            {"network": {"id": "net"}, "workerSecurityGroup": {"id": "sg"}},
            labels=_OF_CLUSTER,
        ),
    ),
)

#: A machine of another provider.
FOREIGN = (
    kinds.Kind(kinds.INFRASTRUCTURE_GROUP, "OtherMachine", "othermachines"),
    _object(
        kinds.MACHINE,
        MACHINE,
        spec={"providerID": "other://server"},
        status={"lastOperation": {"description": "deletion failed"}},
    ),
)
EVERY_OBJECT = ((kinds.CLUSTER, CLUSTER), *OBJECTS, FOREIGN)

SERVER = {
    "id": "server",
    "name": MACHINE,
    "tenant_id": PROJECT,
    "status": "ERROR",
    "locked": False,
    "fault": {"message": "m"},
    "os-extended-volumes:volumes_attached": [{"id": "volume"}],
}
