"""Which leftovers are deleted, in which order, and what stops that."""

import datetime

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.permissions import Flag
from tests.unit import builders as b
from tests.unit import tables

UUID = "5d12f6fd-a196-4bf0-ae4c-1f639a523a52"
NAME = f"k8s-clusterapi-cluster-magnum-system-{b.STACK}"
NODE = f"{b.STACK}-blue-x7k2p"
SERVICE = f"Kubernetes external service a/b from cluster {UUID}"
INGRESS = (
    f"Floating IP for Kubernetes ingress a in namespace b from cluster {UUID}"
)


def old(api, id_, name="", description=b.BY_PROVIDER_IN_NAMESPACE, **fields):
    fields = {"created_at": b.ago(60), **fields}
    return b.resource(api, id_, name, description=description, **fields)


NETWORK = old(Api.NETWORKS, "net", NAME, "")
SUBNET = old(Api.SUBNETS, "subnet", NAME, network_id="net")
ROUTER = old(Api.ROUTERS, "router", NAME)
INTERFACE = old(
    *(Api.PORTS, "interface", "", ""),
    network_id="net",
    device_id="router",
    device_owner="network:router_interface",
)
NETWORKING = (NETWORK, SUBNET, ROUTER, INTERFACE)
PARENT = old(Api.PORTS, "parent", f"{NODE}-0")
BOOT = old(Api.VOLUMES, "boot", f"{NODE}-root", f"Root volume for {NODE}")
CLAIM = old(Api.VOLUMES, "claim", "pvc-1", "", claim_cluster=UUID)
BALANCER = old(
    Api.BALANCERS, "lb", f"kube_service_{UUID}_a_b", SERVICE, vip_port_id="vip"
)
CREDENTIAL = b.resource(
    Api.CREDENTIALS, "credential", UUID, description=f"Magnum cluster ({UUID})"
)


def address(description=f"Floating IP for {SERVICE}", port_id="vip"):
    return old(Api.FLOATING_IPS, "ip", "", description, port_id=port_id)


def whole(*found, objects=(), scope=None, **faults):
    return b.of_whole_cloud(
        b.cloud(*found, **faults), scope or Scope(), objects
    )


# A snapshot, and the IDs of what goes, in order.
SWEEPS = {
    "networking": (
        whole(*NETWORKING),
        ["interface", "router", "net", "subnet"],
    ),
    "a network's name alone": (whole(NETWORK), []),
    "another's port on the network": (
        whole(*NETWORKING, old(Api.PORTS, "p", "", "", network_id="net")),
        [],
    ),
    "another's subnet on the network": (
        whole(*NETWORKING, old(Api.SUBNETS, "s", "", "", network_id="net")),
        [],
    ),
    "a busy load balancer on it": (
        whole(
            *NETWORKING,
            old(
                Api.BALANCERS,
                "lb",
                f"{NAME}-kubeapi",
                status="PENDING_UPDATE",
                vip_port_id="vip",
            ),
            old(Api.PORTS, "vip", "", "", network_id="net"),
        ),
        [],
    ),
    "trunk before its parent": (
        whole(PARENT, old(Api.TRUNKS, "t", PARENT.name, "", port_id="parent")),
        ["t", "parent"],
    ),
    "a subport that nothing shows to be the cluster's": (
        whole(
            PARENT,
            old(Api.PORTS, "sub", "", ""),
            old(
                Api.TRUNKS,
                "t",
                PARENT.name,
                port_id="parent",
                subport_ids=("sub",),
            ),
        ),
        [],
    ),
    "boot volume": (whole(BOOT, ROUTER), ["boot", "router"]),
    "boot volume that anybody's Cluster API may have made": (whole(BOOT), []),
    "boot volume of a cluster that an earlier look showed": (
        whole(BOOT, scope=Scope(stacks={b.STACK: frozenset([b.PROJECT])})),
        ["boot"],
    ),
    "boot volume with a snapshot": (
        whole(
            BOOT,
            ROUTER,
            old(Api.SNAPSHOTS, "s", "", "", source_volume_id="boot"),
        ),
        ["router"],
    ),
    "described without Magnum's namespace": (
        whole(old(Api.ROUTERS, "r", NAME, b.BY_PROVIDER)),
        [],
    ),
    "claim": (whole(CLAIM), []),
    "a Service's": (whole(BALANCER, address()), ["ip", "lb"]),
    "an Ingress's address": (whole(BALANCER, address(INGRESS)), ["lb"]),
    "address in other use": (whole(address(port_id="other")), []),
    "API address in other use": (
        whole(address(b.BY_PROVIDER_IN_NAMESPACE, "other")),
        [],
    ),
    "shared load balancer": (
        whole(
            old(
                Api.BALANCERS,
                "lb",
                BALANCER.name,
                SERVICE,
                tags=("kube_service_x",),
            )
        ),
        [],
    ),
    "young": (whole(old(Api.ROUTERS, "r", NAME, created_at=b.ago(29))), []),
    "of unknown age": (
        whole(old(Api.ROUTERS, "r", NAME, created_at=None)),
        [],
    ),
    "credential": (whole(CREDENTIAL), []),
    "detached address": (whole(address(port_id="")), []),
    "a server runs": (whole(ROUTER, b.server(name=NODE)), []),
    "a server runs that may be its own": (
        whole(BALANCER, b.server(name=NODE)),
        [],
    ),
    "its volume is attached": (
        whole(
            BALANCER,
            old(
                Api.VOLUMES,
                "v",
                "",
                "",
                claim_cluster=UUID,
                server_ids=("vm",),
            ),
        ),
        [],
    ),
    "its Cluster exists": (whole(ROUTER, objects=(b.cluster(),)), []),
    "Magnum has it": (whole(ROUTER, scope=Scope(records=(b.record(),))), []),
    "another cluster was named": (whole(ROUTER, scope=Scope(UUID)), []),
    **{
        f"{api.noun}s unread": (whole(ROUTER, forbidden=[api]), [])
        for api in (Api.SERVERS, Api.COMPUTE_SERVICES, Api.PORTS, Api.VOLUMES)
    },
}


class SweepTest(tables.TableTestCase):
    def deleted(self, snapshot, *flags, **fields):
        plan = b.plan(snapshot, b.repair(*flags, **fields))
        return [
            action.resource.id
            for step in plan.planned
            for action in step.actions
            if isinstance(action, actions.DeleteResource)
        ]

    def test_sweeps(self):
        self.check(self.deleted, SWEEPS)

    def test_claims_go_only_with_their_flag_and_snapshots_first(self):
        snapshot = old(
            Api.SNAPSHOTS,
            "s",
            "snapshot-1",
            "",
            source_volume_id="claim",
            claim_cluster=UUID,
        )
        named = whole(CLAIM, snapshot, scope=Scope(UUID))
        self.check(
            self.deleted,
            {
                "named": (named, Flag.DELETE_VOLUMES, ["s", "claim"]),
                "no flag": (named, []),
                "not named": (whole(CLAIM, snapshot), Flag.DELETE_VOLUMES, []),
            },
        )

    def test_address_and_credential_each_go_only_with_their_own_flag(self):
        both = whole(CREDENTIAL, address(port_id=""), scope=Scope(UUID))
        self.check(
            lambda flag: self.deleted(both, flag),
            {
                "address": (Flag.DELETE_ADDRESSES, ["ip"]),
                "credential": (Flag.DELETE_CREDENTIALS, ["credential"]),
                "neither": (Flag.DELETE_VOLUMES, []),
            },
        )

    def test_older_than_zero_takes_the_young(self):
        found = self.deleted(
            SWEEPS["young"][0], older_than=datetime.timedelta()
        )
        self.assertEqual(["r"], found)
