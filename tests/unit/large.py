"""Snapshots of any size, to measure how the work of a plan grows."""

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.objects import Topology
from tests.unit import builders as b

_OF_PROVIDER = b.BY_PROVIDER.removesuffix(b.STACK)


def _old(api, id_, name="", description="", **fields):
    fields = {"description": description, "created_at": b.ago(600), **fields}
    return b.resource(api, id_, name, **fields)


def _node(stack, number):
    return f"{stack}-blue-{number:05}"


def _network(stack):
    name, made = b.NETWORK_NAME.replace(b.STACK, stack), _OF_PROVIDER + stack
    yield _old(Api.NETWORKS, f"net-{stack}", name)
    yield _old(
        Api.SUBNETS, f"sub-{stack}", name, made, network_id=f"net-{stack}"
    )
    yield _old(Api.ROUTERS, f"router-{stack}", name, made)


def _port(stack, number, **fields):
    node = _node(stack, number)
    return _old(
        *(Api.PORTS, f"port-{node}", f"{node}-0", _OF_PROVIDER + stack),
        network_id=f"net-{stack}",
        **fields,
    )


def _volume(node):
    described = f"Root volume for {node}"
    return _old(Api.VOLUMES, f"volume-{node}", f"{node}-root", described)


def _balancer(uuid, number, network):
    id_ = f"{uuid}-{number}"
    yield _old(
        *(Api.BALANCERS, f"lb-{id_}", f"kube_service_{uuid}_a_{number}"),
        b.FOR_SERVICE.replace(b.UUID, uuid),
        vip_port_id=f"vip-{id_}",
        vip_network_id=network,
    )
    yield _old(Api.PORTS, f"vip-{id_}", network_id=network)
    yield _old(
        Api.PORTS, f"vrrp-{id_}", f"octavia-lb-vrrp-{id_}", network_id=network
    )


def deleting_cluster(machines, running=False, balancers=0, **of_machines):
    """A cluster whose objects are all held, by default with no server."""
    above = b.ref(kinds.CLUSTER, b.STACK)
    objects = [b.held(kinds.OS_CLUSTER, "osc", labels={}, owners=(above,))]
    for kind in (kinds.DEPLOYMENT, kinds.MACHINE_SET):
        objects.append(b.held(kind, "blue", owners=(above,)))
        above = b.ref(kind, "blue")
    found = [*_network(b.STACK)]
    for number in range(machines):
        node, owner = _node(b.STACK, number), above
        server_id = f"vm-{number}"
        for kind in kinds.MACHINE_KINDS:
            fields = {"owners": (owner,), "server_id": server_id}
            objects.append(b.held(kind, node, **fields | of_machines))
            owner = b.ref(kind, node)
        found += [b.server(server_id, node)] * running
        found += (
            _port(b.STACK, number, device_id=server_id * running),
            _volume(node),
        )
    for number in range(balancers):
        found += _balancer(b.UUID, number, f"net-{b.STACK}")
    return b.of_cluster(
        *objects,
        cluster=b.cluster(deleted_at=b.ago(60)),
        cloud=b.cloud(*found),
    )


def _machines(group, count, version, *conditions, **fields):
    """A group's MachineDeployment, and its machines with what is below."""
    live = {"labels": {kinds.GROUP_LABEL: group}, "deleted_at": None}
    live["created_at"] = b.ago(60)
    yield b.obj(kinds.DEPLOYMENT, group, replicas=count, **live)
    for number in range(count):
        name = f"{b.STACK}-{group}-{number:05}"
        own = [
            (*each[:3], f"{each[3]} {name}", b.ago(60)) for each in conditions
        ]
        below = (b.ref(kinds.OS_MACHINE, name),)
        more = {"node": name, "version": version, "references": below}
        yield b.obj(kinds.MACHINE, name, *own, **live | more | fields)
        owners = (b.ref(kinds.MACHINE, name),)
        yield b.obj(
            kinds.OS_MACHINE, name, owners=owners, server_id=name, **live
        )


def changing(groups, machines, *conditions, version="v2", **fields):
    """A cluster whose groups have been in progress, to v2, for an hour."""
    names = [f"group-{number:05}" for number in range(groups)]
    began = {"changed_at": b.ago(60), "node_count": machines}
    record = b.record(
        *(
            b.group(name, "UPDATE_IN_PROGRESS", None, **began)
            for name in ("default-master", *names)
        ),
        coe_version=version,
    )
    objects = [
        obj
        for name in names
        for obj in _machines(name, machines, version, *conditions, **fields)
    ]
    replicas = dict.fromkeys(["", *names], machines)
    topology = Topology(tuple(names), version="v2", replicas=replicas)
    return b.snapshot(record, *objects, topology=topology)


def deleting_groups(count):
    """A cluster whose groups, of one machine each, are all being deleted."""
    groups = [b.group(f"group-{number:05}", age=60) for number in range(count)]
    objects = [
        b.held(
            kind, f"{b.STACK}-{g.name}-x", labels={kinds.GROUP_LABEL: g.name}
        )
        for g in groups
        for kind in (kinds.MACHINE, kinds.OS_MACHINE)
    ]
    above = b.obj(kinds.OS_CLUSTER, "osc", labels={}, deleted_at=None)
    return b.snapshot(b.record(*groups), above, *objects)


def dead_clusters(clusters, ports):
    """Each has these many ports, beside as many clusters that live."""
    found, objects, records = [], [], []
    for number in range(clusters):
        stack, living = f"kube-d{number:04}", f"kube-l{number:04}"
        uuid, alone, of_living = (
            f"{number:08}-0000-0000-0000-{each:012}" for each in range(3)
        )
        found += _network(stack)
        found += (_port(stack, each) for each in range(ports))
        found += _balancer(uuid, 0, f"net-{stack}")
        # Nothing shows the stack_id of this one.
        found += _balancer(alone, 0, f"net-{alone}")
        found.append(b.server(f"vm-{number}", _node(living, 0)))
        found.append(
            _port(
                living, 0, device_id=f"vm-{number}", device_owner="compute:a"
            )
        )
        labels = {kinds.UUID_LABEL: uuid}
        old = {"created_at": b.ago(600), "deleted_at": None}
        objects += (
            b.obj(kinds.SECRET, f"{stack}-ca", labels=labels, **old),
            b.obj(kinds.CLUSTER, living, labels={}, **old),
            b.obj(kinds.OS_MACHINE, _node(living, 0), **old),
        )
        records.append(b.record(uuid=of_living, stack_id=living))
    scope = Scope(
        records=tuple(records), ours=frozenset(r.uuid for r in records)
    )
    return b.of_whole_cloud(b.cloud(*found), scope, objects)
