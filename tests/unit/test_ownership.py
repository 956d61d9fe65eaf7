"""Which of a project's resources were made for a cluster."""

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.decide.whose import ownership
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import names
from magnum_cluster_api_fix.model.calls import Api
from tests.unit import builders as b
from tests.unit import tables

DESCRIBED = {"description": b.BY_PROVIDER}
NETWORK_NAME = f"k8s-clusterapi-cluster-magnum-system-{b.STACK}"
GROUP_NAME = f"k8s-cluster-magnum-system-{b.STACK}-secgroup-worker"
NETWORK = b.resource(Api.NETWORKS, "net", NETWORK_NAME)
SUBNET = b.resource(Api.SUBNETS, "subnet", network_id="net", **DESCRIBED)
ROUTER = b.resource(Api.ROUTERS, "router", **DESCRIBED)
ADDRESS = b.resource(Api.FLOATING_IPS, "ip", "192.0.2.1", **DESCRIBED)
STATUS = {
    "network": {"id": "net", "subnets": [{"id": "subnet"}]},
    "router": {"id": "router"},
}
INTERFACE = {"device_owner": "network:router_interface"}


def openstack_cluster(**spec):
    raw = {"metadata": {"name": "osc"}, "spec": spec, "status": STATUS}
    return capi.read_object(kinds.OS_CLUSTER, raw)


def port(name=f"{b.NODE}-0", **fields):
    return b.resource(
        Api.PORTS, "port", name, **{"network_id": "net", **fields}
    )


def ids(found):
    return sorted(each.id for each in found)


class OwnershipTest(tables.TableTestCase):
    def test_what_the_user_supplied_is_not_the_providers(self):
        def made(spec):
            view = b.cloud(NETWORK, SUBNET, ROUTER, ADDRESS)
            snapshot = b.of_cluster(openstack_cluster(**spec), cloud=view)
            return ids(ownership.infrastructure(snapshot))

        everything = ["ip", "net", "router", "subnet"]
        self.check(
            made,
            {
                "nothing": ({}, everything),
                "empty filters": (
                    {"network": {"filter": {}}, "subnets": [{}]},
                    everything,
                ),
                "network": ({"network": {"id": "net"}}, ["ip"]),
                "subnet by name": (
                    {"subnets": [{"filter": {"name": "a"}}]},
                    ["ip"],
                ),
                "router": (
                    {"router": {"id": "router"}},
                    ["ip", "net", "subnet"],
                ),
                "address": (
                    {"apiServerFloatingIP": "192.0.2.1"},
                    everything[1:],
                ),
            },
        )

    def test_evidence_without_the_openstack_cluster(self):
        def evidence(*found):
            snapshot = b.of_cluster(cloud=b.cloud(*found))
            shown = ownership.own(snapshot, found[0].api).get(found[0])
            return shown and shown.value

        self.check(
            evidence,
            {
                "described": (ROUTER, "description"),
                "another cluster's": (
                    b.resource(
                        Api.ROUTERS, "r", description=f"{b.BY_PROVIDER}f"
                    ),
                    None,
                ),
                "network": (NETWORK, "name"),
                "network with its subnet": (NETWORK, SUBNET, "description"),
                "group": (
                    b.resource(Api.SECURITY_GROUPS, "g", GROUP_NAME),
                    "name",
                ),
                "managed group": (
                    b.resource(
                        Api.SECURITY_GROUPS,
                        "g",
                        GROUP_NAME,
                        description=names.MANAGED_GROUP,
                    ),
                    "description",
                ),
            },
        )

    def test_dead_ports(self):
        def is_dead(found, objects=(), more=(), fields=()):
            view = b.cloud(found, *more)
            snapshot = b.of_cluster(
                *objects, **{"cloud": view, **dict(fields)}
            )
            return bool(ownership.of_dead_machines(snapshot))

        own = port(**DESCRIBED)
        recorder = b.obj(kinds.OS_SERVER, infrastructure=b.made("port"))
        self.check(
            is_dead,
            {
                "dead": (own, True),
                "only the name": (port(), False),
                "attached": (port(device_id="vm", **DESCRIBED), False),
                "another project's": (
                    port(project_id="x", **DESCRIBED),
                    False,
                ),
                "its machine lives": (
                    own,
                    [b.obj(kinds.MACHINE, b.NODE)],
                    False,
                ),
                "an object records it": (own, [recorder], False),
                "its server lives": (own, [], [b.server()], False),
                "a namesake's": (own, [], [], {"name_taken": True}, False),
                "only part listed": (
                    own,
                    [],
                    [],
                    {"whole_cluster": False},
                    False,
                ),
                "Nova down": (
                    own,
                    [],
                    [],
                    {"cloud": b.cloud(own, down=[Api.SERVERS])},
                    False,
                ),
            },
        )

    def test_dead_volumes(self):
        def is_dead(fields, *objects):
            fields = {"description": f"Root volume for {b.NODE}", **fields}
            volume = b.resource(Api.VOLUMES, "v", f"{b.NODE}-root", **fields)
            snapshot = b.of_cluster(*objects, cloud=b.cloud(volume))
            return bool(ownership.of_dead_machines(snapshot))

        self.check(
            is_dead,
            {
                "dead": ({}, True),
                "only the name": ({"description": ""}, False),
                "its machine lives": ({}, b.obj(kinds.MACHINE, b.NODE), False),
            },
        )

    def test_ports_that_hold_the_network(self):
        def holds(found):
            snapshot = b.of_cluster(openstack_cluster(), cloud=b.cloud(found))
            return bool(ownership.foreign_ports(snapshot, [NETWORK, ROUTER]))

        self.check(
            holds,
            {
                "the tenant's": (port(), True),
                "on another network": (port(network_id="x"), False),
                "a machine's": (port(**DESCRIBED), False),
                "taken by another server": (
                    port(device_id="x", **DESCRIBED),
                    True,
                ),
                "DHCP": (port(device_owner="network:dhcp"), False),
                "its own router": (
                    port(device_id="router", **INTERFACE),
                    False,
                ),
                "the tenant's router": (
                    port(device_id="x", **INTERFACE),
                    True,
                ),
                "the tenant's subnet": (
                    port(device_id="router", network_id="x", **INTERFACE),
                    True,
                ),
            },
        )
