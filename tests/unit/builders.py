"""Small snapshots for tests that need no lab.

Keyword arguments go to the model's own class, so a new field needs no change
here.
"""

import dataclasses
import datetime
import functools

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.command.any_object import (
    planner as any_object_planner,
)
from magnum_cluster_api_fix.command.common import dry_run
from magnum_cluster_api_fix.command.leftovers import (
    planner as leftovers_planner,
)
from magnum_cluster_api_fix.command.repair import planner
from magnum_cluster_api_fix.command.repair import reset_status
from magnum_cluster_api_fix.decide import cluster as conductor
from magnum_cluster_api_fix.decide import permit
from magnum_cluster_api_fix.decide.deletion import remains
from magnum_cluster_api_fix.model import cloud as resources
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.names import Names
from magnum_cluster_api_fix.model.objects import Condition
from magnum_cluster_api_fix.model.objects import Infrastructure
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.objects import Reference
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.reads import NOT_READ
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.records import DEFAULT_GROUPS
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import CloudConfig
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.snapshot import Top
from magnum_cluster_api_fix.rules.judge import Judge

NOW = datetime.datetime(2026, 1, 31, 12, tzinfo=datetime.timezone.utc)
STACK = "kube-abcde"
UUID = "uuid"
PROJECT = "tenant"
#: The name of a machine of group blue, and of its server.
NODE = f"{STACK}-blue-x"
BY_PROVIDER = f"Created by cluster-api-provider-openstack cluster {STACK}"
BY_PROVIDER_IN_NAMESPACE = BY_PROVIDER.replace(STACK, f"{NAMESPACE}-{STACK}")
FOR_SERVICE = f"Kubernetes external service default/web from cluster {UUID}"

NETWORK_NAME = f"k8s-clusterapi-cluster-magnum-system-{STACK}"
_FINALIZERS = {
    kinds.CLUSTER: "cluster.cluster.x-k8s.io",
    kinds.DEPLOYMENT: "cluster.x-k8s.io/machinedeployment",
    kinds.MACHINE_SET: "cluster.x-k8s.io/machineset",
    kinds.MACHINE: "machine.cluster.x-k8s.io",
    **{
        kind: f"{kind.name.lower()}.{kinds.INFRASTRUCTURE_GROUP}"
        for kind in kinds.PROVIDER_KINDS
    },
}
_CLASSES = {
    Api.SERVERS: resources.Server,
    Api.SERVER_GROUPS: resources.ServerGroup,
    Api.BALANCERS: resources.Balancer,
    Api.FLOATING_IPS: resources.FloatingIP,
    Api.PORTS: resources.Port,
    Api.TRUNKS: resources.Trunk,
    Api.SUBNETS: resources.Subnet,
    Api.ROUTERS: resources.Router,
    Api.NETWORKS: resources.Network,
    Api.SECURITY_GROUPS: resources.Network,
    Api.SECURITY_GROUP_RULES: resources.SecurityGroupRule,
    Api.BALANCER_PARTS: resources.BalancerPart,
    Api.VOLUMES: resources.Volume,
    Api.SNAPSHOTS: resources.Volume,
    Api.CREDENTIALS: resources.Credential,
    Api.QUOTAS: resources.Quota,
}


def ago(minutes):
    return NOW - datetime.timedelta(minutes=minutes)


def group(name="blue", status="DELETE_IN_PROGRESS", age=0, **fields):
    """``age`` is the stamp's, in minutes; None leaves it out."""
    defaults = {
        "reason": None if age is None else stamp.render(ago(age)),
        "changed_at": NOW,
        "is_default": name in DEFAULT_GROUPS,
        "is_master": name == "default-master",
    }
    return GroupRecord(f"uuid-{name}", name, status, **defaults | fields)


def record(*groups, status="UPDATE_IN_PROGRESS", **fields):
    defaults = {
        "uuid": UUID,
        "name": "name",
        "reason": None,
        "changed_at": NOW,
        "project_id": PROJECT,
        "user_id": "user",
        "stack_id": STACK,
    }
    return ClusterRecord(status=status, groups=groups, **defaults | fields)


def deleting_record(*groups, age=0, status="DELETE_IN_PROGRESS", **fields):
    """A cluster whose default group holds the stamp of its deletion."""
    holder = group("default-worker", status, age)
    return record(holder, *groups, status=status, **fields)


def obj(kind, name="m", *conditions, **fields):
    """A terminating object of group blue, with an owner of no known kind."""
    defaults = {
        "namespace": NAMESPACE,
        "uid": f"{kind.name}/{name}",
        "deleted_at": NOW,
        "labels": {kinds.GROUP_LABEL: "blue"},
        "owners": (Reference("example.org", "Owner", "o"),),
        "conditions": tuple(Condition(*each) for each in conditions),
    }
    fields = defaults | fields
    facts = capi.read_facts(fields["conditions"], fields.get("node", ""))
    return KubeObject(kind, name, **{"facts": facts} | fields)


def held(kind, name=NODE, *conditions, also=(), **fields):
    """One that its own finalizer, and ``also`` these, have held an hour."""
    finalizers = (_FINALIZERS[kind], *also)
    fields = {"deleted_at": ago(60), "finalizers": finalizers, **fields}
    return obj(kind, name, *conditions, **fields)


def ref(kind, name=NODE):
    return Reference(kind.group, kind.name, name)


def made(*ids, supplied=()):
    return Infrastructure(frozenset(ids), frozenset(supplied))


def cluster(*conditions, **fields):
    defaults = {
        "deleted_at": None,
        "labels": {kinds.UUID_LABEL: UUID},
        "owners": (),
        "finalizers": (_FINALIZERS[kinds.CLUSTER],),
    }
    return obj(kinds.CLUSTER, STACK, *conditions, **defaults | fields)


def resource(api, id_, name="", **fields):
    kind = _CLASSES.get(api, resources.Resource)
    if api is Api.BALANCERS:
        fields.setdefault("parts", ())
    elif kind is resources.Volume:
        fields.setdefault("status", "available")
    return kind(api, id_, name, **{"project_id": PROJECT, **fields})


def server(id_="vm", name=NODE, **fields):
    return resource(Api.SERVERS, id_, name, **fields)


def failure(target, problem=Problem.DOWN, **fields):
    return Failure(Call(Verb.LIST, target), problem, **fields)


def cloud(*found, down=(), forbidden=(), unread=(), **fields):
    """A cloud with just these, of which all else was read and is empty."""
    reads = {
        api: Known(tuple(each for each in found if each.api is api))
        for api in Api
        if api not in unread
    }
    reads |= {api: Unknown(failure(api)) for api in down}
    reads |= {a: Unknown(failure(a, Problem.FORBIDDEN)) for a in forbidden}
    return resources.CloudView(reads, **{"sees_project": True} | fields)


def having_read(
    blank,
    objects=(),
    cluster=None,
    topology=None,
    cluster_read=True,
    name_taken=False,
    failures=(),
    has_secret=None,
    secret_owner="",
    secret_region="",
    class_missing=False,
    configuration=None,
    kinds_read=kinds.TREE,
    **fields,
):
    """Add these answers to a snapshot. ``failures`` are of lists."""
    listed = {
        kind: Known(tuple(obj for obj in objects if obj.kind == kind))
        for kind in (*kinds_read, *(obj.kind for obj in objects))
    }
    failed = {each.call.target: Unknown(each) for each in failures}
    top = Known(Top(cluster, topology or Topology(), name_taken))
    unread = failed.pop(kinds.CLUSTER, None) or Unknown(failure(kinds.CLUSTER))
    secret = CloudConfig(secret_owner, secret_region) if has_secret else None
    reads = {
        "top": top if cluster_read else unread,
        "listed": listed | failed,
        "whole_cluster": True,
        "secret": NOT_READ if has_secret is None else Known(secret),
        "has_class": Known(not class_missing),
        "configuration": Known(configuration) if configuration else NOT_READ,
        "cloud": cloud(),
        "referrers": Known({}),
    }
    return blank.but(**reads | fields)


def of_whole_cloud(view, scope, objects=()):
    blank = Snapshot.unread(NOW, Policy(), Names(NAMESPACE, "", ""))
    read = (kinds.CLUSTER, kinds.SECRET, *kinds.TREE)
    return having_read(
        blank, objects, kinds_read=read, cloud=view, scope=scope
    )


def snapshot(of, *objects, **fields):
    """Of a cluster's operations, with a live Cluster and an empty cloud."""
    defaults = {
        "subjects": frozenset((each or of).uuid for each in of.operations),
        "cluster": cluster(),
        "objects": objects,
    }
    blank = Snapshot.of_record(NOW, Policy(), of)
    return having_read(blank, **defaults | fields)


def of_group(*objects, of=None, others=(), **fields):
    """A snapshot in which one group, blue by default, is being deleted."""
    of = of or group(age=60)
    infrastructure = obj(kinds.OS_CLUSTER, "osc", labels={}, deleted_at=None)
    fields = {"subjects": frozenset([of.uuid]), **fields}
    return snapshot(record(of, *others), *objects, infrastructure, **fields)


def of_cluster(*objects, of=None, **fields):
    """One in which a cluster is being deleted, and its Cluster has gone."""
    of = of or deleting_record(age=60)
    return snapshot(of, *objects, **{"cluster": None, **fields})


def of_object(target, *others, **fields):
    """One without Magnum."""
    defaults = {
        "subjects": frozenset([target.uid]),
        "objects": (target, *others),
    }
    blank = Snapshot.unread(NOW, Policy(), Names(NAMESPACE, STACK, ""))
    return having_read(blank, **defaults | fields)


def deletion(*objects, of=None, **fields):
    """A group's, which was requested just now."""
    of = of or group()
    seen = of_group(*objects, of=of, **fields)
    return remains.of(seen, seen.record, of)


@dataclasses.dataclass(frozen=True)
class OfOperator(Permissions):
    offers: tuple = ()


def repair(*grants, **fields):
    """An operator's permissions. A grant is a flag, or one with its value."""
    pairs = (each if isinstance(each, tuple) else (each,) for each in grants)
    granted = frozenset(Grant(*pair) for pair in pairs)
    if fields.get("offers"):
        granted |= {Grant(Flag.CREDENTIAL)}
    return OfOperator(**{"attended": True, "grants": granted} | fields)


def decider(seen, permissions):
    """What the command with these flags, or the conductor, decides with."""
    if not isinstance(permissions, OfOperator):
        return functools.partial(conductor.decide, Judge()), seen
    seen = seen.but(policy=seen.policy.strict())
    if seen.scope is not None:
        return leftovers_planner.decide, seen
    if seen.record is None:
        return functools.partial(any_object_planner.decide, Judge()), seen
    if permissions.allows(Flag.ABANDON):
        return planner.abandon, seen
    if permissions.allows(Flag.RESET_STATUS):
        return reset_status.decide, seen
    offers = permissions.offers
    return functools.partial(planner.decide, Judge(), offers=offers), seen


def plan(seen, permissions=None):
    """The whole plan of a dry run; by default that of the conductor's poll."""
    permissions = permissions or Permissions()
    return dry_run.plan(*decider(seen, permissions), permissions)


def decision(seen, permissions=None, history=None):
    """One decision, with no step taken."""
    permissions = permissions or Permissions()
    decide, seen = decider(seen, permissions)
    history = history or History(seen.record)
    return permit.allow(decide(seen, history), permissions, history)


def writes(steps, *kinds_of_action):
    """In words, the actions of these steps; of these classes, if given."""
    return [
        str(action)
        for step in steps
        for action in step.actions
        if isinstance(action, kinds_of_action or object)
    ]
