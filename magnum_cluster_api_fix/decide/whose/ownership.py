"""Whose a thing is, and on what evidence."""

from collections.abc import Collection
from collections.abc import Iterable
import re
from typing import Any

from magnum_cluster_api_fix.decide.whose import shapes
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import names
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.calls import INFRASTRUCTURE
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import Evidence
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.leftovers import Claim
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.referrers import ANY_PROJECT
from magnum_cluster_api_fix.model.snapshot import Snapshot

_STACK = re.compile(rf"{names.STACK_ID.pattern}(?=-|$)")
_MACHINE = re.compile(r".+-[a-z0-9]{5}|-bastion.*|.*-bastion")
_PROVIDERS_NAME = {
    Api.NETWORKS: re.compile(names.NETWORK_FORM.format("(.+)")),
    Api.SECURITY_GROUPS: re.compile(names.SECURITY_GROUP_FORM.format("(.+)")),
}


def owner_of(snapshot: Snapshot, thing: Resource | KubeObject) -> Claim | None:
    """Return the cluster that a thing names or that records it, if any."""
    if isinstance(thing, KubeObject):
        cluster, evidence = _of_object(snapshot, thing)
    elif _is_supplied(snapshot, thing):
        return None
    elif recorder := _recorder_of(snapshot, thing):
        cluster, evidence = recorder, Evidence.RECORD
    else:
        cluster, evidence = _of_resource(snapshot, thing)
    if not cluster:
        return None
    claim = Claim(cluster, thing, evidence)
    if _may_be_a_look_alike(snapshot, claim):
        return Claim(cluster, thing, Evidence.NAME)
    return claim


def _may_be_a_look_alike(snapshot: Snapshot, claim: Claim) -> bool:
    """Say whether nothing shows that a claim's cluster was Magnum's.

    Anybody's own Cluster API may call a cluster ``kube-stage``, and then
    writes the same descriptions and labels.
    """
    scope = snapshot.scope
    if scope is None or claim.cluster in scope.living:
        return False
    if kinds.UUID.fullmatch(claim.cluster):
        return False
    projects = snapshot.derived(stacks_of_magnum).get(claim.cluster)
    if not projects:
        return True
    if isinstance(claim.thing, KubeObject):
        return False
    return projects.isdisjoint((ANY_PROJECT, claim.project_id))


def stacks_of_magnum(snapshot: Snapshot) -> dict[str, frozenset[str]]:
    """Return each ``stack_id`` that is shown to be from Magnum's namespace.

    With it come the projects for which that holds. A tenant can write a
    description, so that counts only for the project that it is in.
    """
    found = dict(snapshot.scope.stacks if snapshot.scope else {})

    def add(stack: str, project_id: str) -> None:
        if stack:
            found[stack] = found.get(stack, frozenset()) | {project_id}

    for obj in snapshot.objects:
        if obj.kind == kinds.CLUSTER:
            add(obj.name, ANY_PROJECT)
        elif obj.kind in kinds.TREE:
            add(obj.labels.get(kinds.CLUSTER_LABEL, ""), ANY_PROJECT)
        elif kinds.UUID_LABEL in obj.labels:
            add(stack_in(obj.name), ANY_PROJECT)
    prefix = f"{snapshot.names.namespace}-"
    for resource in snapshot.cloud.all(Resource):
        name = resource.provider_cluster or ""
        if resource.description == names.MANAGED_GROUP:
            name = _in_providers_name(resource)
        if name.startswith(prefix):
            add(name.removeprefix(prefix), resource.project_id)
    return found


def _is_supplied(snapshot: Snapshot, resource: Resource) -> bool:
    """Say whether a user gave a resource to a cluster, so it must stay."""
    if resource.api is not Api.FLOATING_IPS:
        return resource.id in snapshot.supplied
    if resource.name not in snapshot.supplied:
        return False
    # An address comes from a label, in which a tenant can name anybody's.
    projects = snapshot.derived(_suppliers).get(resource.name, {ANY_PROJECT})
    return not projects.isdisjoint((ANY_PROJECT, resource.project_id))


def _suppliers(snapshot: Snapshot) -> dict[str, set[str]]:
    """Return the projects of the clusters that were given each thing."""
    living = snapshot.scope.living if snapshot.scope else {}
    found: dict[str, set[str]] = {}
    for obj in snapshot.seen(kinds.OS_CLUSTER):
        record = living.get(obj.labels.get(kinds.CLUSTER_LABEL, ""))
        project_id = record.project_id if record else ANY_PROJECT
        for each in obj.infrastructure.supplied:
            found.setdefault(each, set()).add(project_id)
    return found


def _recorder_of(snapshot: Snapshot, resource: Resource) -> str | None:
    """Return the cluster that records a resource, or a trunk's parent port."""
    recorders = snapshot.derived(_recorders)
    if isinstance(resource, cloud.Trunk):
        return recorders.get(resource.port_id)
    return recorders.get(resource.id)


def _recorders(snapshot: Snapshot) -> dict[str, str]:
    """Return the cluster of each resource that the provider's objects name."""
    return {
        made: obj.labels.get(kinds.CLUSTER_LABEL) or snapshot.names.stack
        for obj in snapshot.objects
        for made in obj.infrastructure.made_ids
    }


def _of_object(snapshot: Snapshot, obj: KubeObject) -> tuple[str, Evidence]:
    labels = (kinds.UUID_LABEL, kinds.CLUSTER_LABEL)
    if obj.kind in kinds.TREE:
        # Cluster API's objects go by the stack_id, as their resources do.
        labels = (kinds.CLUSTER_LABEL, kinds.UUID_LABEL)
    if labelled := next(filter(None, map(obj.labels.get, labels)), None):
        return labelled, Evidence.LABEL
    # A Helm release's Secret names the release in a label.
    name = obj.labels.get("name", "") if "owner" in obj.labels else obj.name
    return _uuid(snapshot, name) or stack_in(name), Evidence.NAME


def _of_resource(snapshot: Snapshot, thing: Resource) -> tuple[str, Evidence]:
    view = snapshot.cloud
    if thing.api is Api.SERVERS:
        stack = _of_machine(snapshot, thing.name)
        of = names.Names(snapshot.names.namespace, stack, "")
        ports = view.matching(Api.PORTS, "device_id", thing.id)
        return stack, _described_if(
            any(shapes.is_made_for(port, thing, of) for port in ports)
        )
    if thing.api is Api.SERVER_GROUPS:
        return stack_in(thing.name), Evidence.NAME
    if thing.api is Api.CREDENTIALS:
        is_described = thing.description.startswith("Magnum cluster")
        named_for = names.cluster_of_credential(thing.name)
        return _uuid(snapshot, named_for), _described_if(is_described)
    if isinstance(thing, cloud.Volume):
        if claim := thing.claim_cluster:
            # Upstream gives the CSI driver the UUID, and never the stack_id.
            return _uuid(snapshot, claim), Evidence.LABEL
        machine = thing.machine or ""
        if not machine and thing.name.endswith("-root"):
            machine = thing.name.removesuffix("-root")
        return _of_machine(snapshot, machine), _described_if(thing.machine)
    if thing.workload_cluster:
        return _uuid(snapshot, thing.workload_cluster), Evidence.DESCRIPTION
    if thing.provider_cluster:
        return _stack(snapshot, thing.provider_cluster), Evidence.DESCRIPTION
    if isinstance(thing, cloud.Trunk):
        for parent in view.matching(Api.PORTS, "id", thing.port_id):
            return _of_resource(snapshot, parent)
    stack = _stack(snapshot, _in_providers_name(thing))
    # The provider describes a network's subnet, and not the network.
    return stack, _described_if(
        thing.description == names.MANAGED_GROUP
        or any(
            _of_resource(snapshot, subnet)[0] == stack
            and subnet.project_id == thing.project_id
            for subnet in view.matching(Api.SUBNETS, "network_id", thing.id)
        )
    )


def _in_providers_name(resource: Resource) -> str:
    """Return the cluster that a network or security group is named after."""
    pattern = _PROVIDERS_NAME.get(resource.api)
    named = pattern.fullmatch(resource.name) if pattern else None
    return named[1] if named else ""


def _described_if(condition: object) -> Evidence:
    return Evidence.DESCRIPTION if condition else Evidence.NAME


def _uuid(snapshot: Snapshot, text: str) -> str:
    is_uuid = text == snapshot.names.uuid or kinds.UUID.fullmatch(text)
    return text if is_uuid else ""


def _stack(snapshot: Snapshot, name: str) -> str:
    """Return the ``stack_id`` in the provider's name for a cluster."""
    stack = name.removeprefix(f"{snapshot.names.namespace}-")
    if name == snapshot.names.stack:
        return name
    return stack if stack != name or names.STACK_ID.fullmatch(name) else ""


def stack_in(name: str) -> str:
    """Return the ``stack_id`` that a name starts with, if any."""
    match = _STACK.match(name)
    return match[0] if match else ""


def _of_machine(snapshot: Snapshot, name: str) -> str:
    if snapshot.stack and name.startswith(snapshot.names.prefix):
        return snapshot.stack
    stack = stack_in(name)
    return stack if _MACHINE.fullmatch(name.removeprefix(stack)) else ""


def own(snapshot: Snapshot, *apis: Api) -> dict[Any, Evidence]:
    """Return the cluster's own resources of these kinds, with the evidence."""
    found = snapshot.derived(_own)
    return {r: e for api in apis for r, e in found.get(api, {}).items()}


def _own(snapshot: Snapshot) -> dict[Api, dict[Resource, Evidence]]:
    own_names = snapshot.own_names
    found: dict[Api, dict[Resource, Evidence]] = {}
    for resource in snapshot.cloud.all(Resource):
        if snapshot.project_id in (None, resource.project_id):
            claim = owner_of(snapshot, resource)
            if claim and claim.cluster in (own_names.stack, own_names.uuid):
                found.setdefault(resource.api, {})[resource] = claim.evidence
    return found


def infrastructure(snapshot: Snapshot) -> tuple[Resource, ...]:
    """Return what the provider made for the cluster as a whole."""
    found = own(snapshot, *INFRASTRUCTURE)
    return tuple(each for each in found if not each.workload_cluster)


def of_workload(snapshot: Snapshot, api: Api) -> list[Any]:
    """Return what was made for the cluster's Services and Ingresses."""
    return [each for each in own(snapshot, api) if each.workload_cluster]


def credentials(snapshot: Snapshot) -> list[cloud.Credential]:
    """Return the credentials that are named after the cluster.

    ``shapes`` checks their description.
    """
    return [
        each
        for each in snapshot.cloud.seen(Api.CREDENTIALS)
        if names.cluster_of_credential(each.name) == snapshot.names.uuid
    ]


def unknown_add_ons(snapshot: Snapshot) -> list[KubeObject]:
    """Return the objects with the cluster's label that nothing will delete."""
    own_names = snapshot.own_names
    known = {*own_names.add_ons}
    known.update((kinds.SECRET, name) for name in own_names.secrets)
    known_sets = {name for kind, name in known if kind == kinds.RESOURCE_SET}

    def is_collected(obj: KubeObject) -> bool:
        """Say whether Kubernetes will delete an object with its owners."""
        return bool(obj.owners) and all(
            each.kind != kinds.RESOURCE_SET.name or each.name in known_sets
            for each in obj.owners
        )

    return [
        obj
        for obj in snapshot.labelled
        if (obj.kind, obj.name) not in known
        and not (obj.terminating or is_collected(obj))
    ]


def of_machine(snapshot: Snapshot, obj: KubeObject) -> dict[Any, Evidence]:
    """Return the trunks, ports and volumes that were made for a machine."""
    by_machine = snapshot.derived(_by_machine)
    keys = (obj.name, *sorted(obj.infrastructure.made_ids))
    return {r: e for key in keys for r, e in by_machine.get(key, {}).items()}


def _by_machine(snapshot: Snapshot) -> dict[str, dict[Resource, Evidence]]:
    """Index ports, trunks and volumes by their machine's name.

    A port and its trunks are also found by the port's ID.
    """
    found: dict[str, dict[Resource, Evidence]] = {}
    for port, evidence in own(snapshot, Api.PORTS).items():
        trunks = snapshot.cloud.matching(Api.TRUNKS, "port_id", port.id)
        for key in (machine_of(port), port.id):
            together = dict.fromkeys((*trunks, port), evidence)
            found.setdefault(key, {}).update(together)
    for volume, evidence in own(snapshot, Api.VOLUMES).items():
        if not volume.claim_cluster:
            found.setdefault(machine_of(volume), {})[volume] = evidence
    return found


def machine_of(resource: Resource) -> str:
    """Return the name of the machine that a port or volume is named after."""
    described = isinstance(resource, cloud.Volume) and resource.machine
    return described or resource.name.rpartition("-")[0]


def of_dead_machines(snapshot: Snapshot) -> list[Resource]:
    """Return the free ports and volumes that have no object or server."""
    if not (
        snapshot.whole_cluster
        and snapshot.kinds_read >= set(kinds.MACHINE_KINDS)
        and snapshot.cloud.knows(Api.SERVERS)
    ):
        return []
    found = own(snapshot, Api.PORTS, Api.VOLUMES).items()
    return [r for r, e in found if is_of_dead_machine(snapshot, r, e)]


def is_of_dead_machine(
    snapshot: Snapshot, resource: Any, evidence: Evidence
) -> bool:
    if resource.api is Api.PORTS:
        is_free = not resource.device_id
    else:
        is_free = resource.api is Api.VOLUMES and not resource.server_ids
    if not (is_free and evidence is Evidence.DESCRIPTION):
        return False
    # A suffix may have dashes of its own.
    dashes = (i for i, each in enumerate(resource.name) if each == "-")
    living = snapshot.derived(_living_machines)
    return not any(resource.name[:i] in living for i in dashes)


def _living_machines(snapshot: Snapshot) -> set[str]:
    machines = filter(tree.is_machine, snapshot.objects)
    return {
        each.name for each in (*machines, *snapshot.cloud.seen(Api.SERVERS))
    }


def interfaces(snapshot: Snapshot, made: Collection[Resource]) -> list[Any]:
    """Return the ports that join the cluster's network to its router.

    The router may be the user's own.
    """
    routers = {each.id for each in made} | snapshot.supplied
    return [
        port
        for each in made
        for port in snapshot.cloud.matching(Api.PORTS, "network_id", each.id)
        if port.is_router_interface and port.device_id in routers
    ]


def foreign_ports(
    snapshot: Snapshot, made: Collection[Resource]
) -> tuple[cloud.Port, ...]:
    """Return the ports that use these resources, and are not the cluster's.

    A port that goes with one of the cluster's machines counts as the
    cluster's.
    """
    view = snapshot.cloud
    servers = {"", *(obj.server_id for obj in snapshot.objects)}
    servers.update(server.id for server in view.seen(Api.SERVERS))
    going = {p.id for p in own(snapshot, Api.PORTS) if p.device_id in servers}
    for trunk in view.seen(Api.TRUNKS):
        if trunk.port_id in going:
            going.update(trunk.subport_ids)
    going.update(port.id for port in interfaces(snapshot, made))
    balancers = [each for each in made if isinstance(each, cloud.Balancer)]
    going.update(each.vip_port_id for each in balancers)
    holders = (
        port
        for each in made
        for field in ("network_id", "device_id", "security_group_ids")
        for port in view.matching(Api.PORTS, field, each.id)
        if port.id not in going
        and shapes.holds_its_network(port)
        and not (balancers and shapes.is_octavias(port))
    )
    return tuple(dict.fromkeys(holders))


def describe(
    snapshot: Snapshot,
    server_ids: Iterable[str],
    balancers: Iterable[Resource],
) -> cloud.Owner:
    """Describe the cluster for the checks in ``shapes``."""
    view = snapshot.cloud
    return cloud.Owner(
        snapshot.own_names,
        snapshot.scope is None,
        frozenset(server_ids) - {""},
        frozenset(b.id for b in balancers if b.api is Api.BALANCERS),
        view.gone_server_ids,
        view.soft_deleted_ids,
        snapshot.supplied,
        snapshot.referrers,
    )
