"""Any foreign use, any change and any unread evidence keeps a resource.

The uses are listed here from the services' API references, apart from the
table that they test.
"""

import dataclasses
import random

import testtools

from magnum_cluster_api_fix.decide.whose import shapes
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Permissions
from tests import lanes
from tests.unit import builders as b

UUID = "5d12f6fd-a196-4bf0-ae4c-1f639a523a52"
NAME, NODE = b.NETWORK_NAME, f"{b.STACK}-blue-x7k2p"
SERVICE = f"Kubernetes external service a/b from cluster {UUID}"
SERVICE_NAME = f"kube_service_{UUID}_a_b"
INTERFACE = "network:router_interface"


def made(api, id_, name="", description=b.BY_PROVIDER_IN_NAMESPACE, **fields):
    fields = {"created_at": b.ago(600), **fields}
    return b.resource(api, id_, name, description=description, **fields)


def users(api, id_="theirs", **fields):
    return made(api, id_, "the user's", "", **fields)


def part(role, name, **fields):
    return b.resource(Api.BALANCER_PARTS, name, name, role=role, **fields)


def parts(listener, pool):
    member = part("member", NODE, address="10.0.0.9")
    return part("listener", listener), part("pool", pool), member


CLUSTER = {
    each.id: each
    for each in (
        made(Api.NETWORKS, "net", NAME, ""),
        made(Api.SUBNETS, "subnet", NAME, network_id="net"),
        made(Api.ROUTERS, "router", NAME),
        made(
            *(Api.PORTS, "interface", "", ""),
            network_id="net",
            device_id="router",
            device_owner=INTERFACE,
        ),
        made(
            *(Api.PORTS, "port", f"{NODE}-0"),
            network_id="net",
            addresses=("10.0.0.5",),
            security_group_ids=("group",),
        ),
        made(Api.TRUNKS, "trunk", f"{NODE}-0", port_id="port"),
        made(
            *(Api.SECURITY_GROUPS, "group"),
            f"k8s-cluster-magnum-system-{b.STACK}-secgroup-worker",
            "Cluster API managed group",
        ),
        made(
            *(Api.SECURITY_GROUPS, "service-group", "lb-sg-1-a-b"),
            f"Security Group for a/b Service LoadBalancer in cluster {UUID}",
        ),
        made(
            *(Api.BALANCERS, "api", f"{NAME}-kubeapi"),
            vip_port_id="api-vip",
            parts=parts(*[f"{NAME}-kubeapi-6443"] * 2),
        ),
        made(
            Api.FLOATING_IPS, "api-ip", port_id="api-vip", router_id="router"
        ),
        made(
            *(Api.BALANCERS, "service", SERVICE_NAME, SERVICE),
            vip_port_id="vip",
            parts=parts(
                f"listener_0_{SERVICE_NAME}", f"pool_0_{SERVICE_NAME}"
            ),
        ),
        made(
            Api.FLOATING_IPS,
            "ip",
            "",
            f"Floating IP for {SERVICE}",
            port_id="vip",
        ),
        made(Api.VOLUMES, "boot", f"{NODE}-root", f"Root volume for {NODE}"),
        made(Api.VOLUMES, "claim", "pvc-1", "", claim_cluster=UUID),
        made(
            *(Api.SNAPSHOTS, "snapshot", "snapshot-1", ""),
            claim_cluster=UUID,
            source_volume_id="claim",
        ),
        made(Api.SERVER_GROUPS, "server-group", b.STACK, ""),
        made(Api.CREDENTIALS, "credential", UUID, f"Magnum cluster ({UUID})"),
    )
}
NETWORKING = ("net", "subnet", "router", "interface")
LIVE = users(Api.PORTS, device_id="pet", device_owner="compute:nova")


def changed(id_, **fields):
    return lambda world: world.update(
        {id_: dataclasses.replace(world[id_], **fields)}
    )


def added(api, **fields):
    def add(world):
        id_ = f"theirs-{len(world)}"
        world[id_] = users(api, id_, **fields)

    return add


def with_part(id_, new):
    return lambda world: changed(id_, parts=(*world[id_].parts, new))(world)


def twin(world):
    world["twin"] = dataclasses.replace(world["boot"], id="twin")


def _of_balancer(id_, address):
    kept = id_, address
    listener = CLUSTER[id_].parts[0]
    return [
        (kept, with_part(id_, part("listener", "ssh"))),
        (kept, with_part(id_, part("listener", ""))),
        (kept, with_part(id_, part("pool", "web"))),
        (
            kept,
            with_part(id_, dataclasses.replace(listener, has_policies=True)),
        ),
        (kept, with_part(id_, part("member", "web-1", address="10.0.0.7"))),
        (kept, with_part(id_, part("member", NODE, ports=(LIVE,)))),
        (kept, with_part(id_, part("member", "", is_routed=True))),
        (kept, changed(id_, tags=("kube_service_other_a_b",))),
        (kept, changed(id_, name="kube_service_other_a_b")),
        (kept, changed(id_, status="PENDING_UPDATE")),
        ([address], changed(address, port_id="theirs")),
        ([address], changed(address, port_id="", forwards_to=("10.9.0.1",))),
    ]


def _of_volume(id_):
    return [
        ([id_], changed(id_, server_ids=("pet",))),
        ([id_], changed(id_, server_ids=("",))),
        ([id_], changed(id_, metadata_keys=("src_backup_id",))),
        ([id_], changed(id_, name="data")),
        ([id_], changed(id_, description="My data")),
        ([id_], changed(id_, is_tied=True)),
        ([id_], changed(id_, status="awaiting-transfer")),
        ([id_], changed(id_, status="creating")),
        ([id_], added(Api.SNAPSHOTS, source_volume_id=id_)),
        ([id_], added(Api.VOLUMES, source_volume_id=id_)),
    ]


def _of_security_group(id_):
    return [
        ([id_], added(Api.PORTS, security_group_ids=(id_,))),
        (
            [id_],
            added(Api.SECURITY_GROUP_RULES, group_id="x", remote_group_id=id_),
        ),
        ([id_], changed(id_, shared=True)),
        ([id_], changed(id_, name="web")),
    ]


PORT = ("port", "trunk", "group", *NETWORKING)
# The IDs of what must stay, and what a user has done.
USES = [
    (PORT, changed("port", device_id="pet", device_owner="compute:nova")),
    (PORT, changed("port", device_id="lb-1", device_owner="Octavia")),
    (PORT, changed("port", device_owner="neutron:vip")),
    (PORT, changed("port", name="my-vip")),
    (PORT, changed("port", description="Mine")),
    (PORT, added(Api.BALANCERS, vip_port_id="port")),
    (PORT, added(Api.FLOATING_IPS, port_id="port")),
    (PORT, added(Api.FLOATING_IPS, forwards_to=("10.0.0.5",))),
    (PORT, added(Api.PORTS, network_id="net", paired_addresses=("10.0.0.5",))),
    (PORT, added(Api.TRUNKS, port_id="x", subport_ids=("port",))),
    (PORT, changed("trunk", name="mine")),
    (PORT, changed("trunk", description="Mine")),
    (NETWORKING, added(Api.PORTS, network_id="net")),
    (NETWORKING, added(Api.PORTS, network_id="net", device_owner="network:x")),
    (NETWORKING, added(Api.PORTS, device_id="router", device_owner=INTERFACE)),
    (NETWORKING, added(Api.SUBNETS, network_id="net")),
    (NETWORKING, added(Api.FLOATING_IPS, router_id="router")),
    (NETWORKING, changed("router", next_hops=("10.0.0.7",))),
    (NETWORKING, changed("router", name="mine")),
    (NETWORKING, changed("net", shared=True)),
    (NETWORKING, changed("net", name="mine")),
    (NETWORKING, changed("subnet", has_host_routes=True)),
    (NETWORKING, changed("subnet", name="mine")),
    *_of_balancer("api", "api-ip"),
    *_of_balancer("service", "ip"),
    (["api"], changed("api", name="mine")),
    (["api"], added(Api.FLOATING_IPS, port_id="api-vip")),
    *_of_security_group("group"),
    *_of_security_group("service-group"),
    *_of_volume("boot"),
    *_of_volume("claim"),
    (["boot", "twin"], twin),
    (["boot"], changed("boot", created_at=b.ago(60))),
    (["boot"], changed("boot", source_snapshot_id="x")),
    (["boot"], changed("boot", metadata_keys=("owner",))),
    (["snapshot", "claim"], added(Api.VOLUMES, source_snapshot_id="snapshot")),
    (["snapshot", "claim"], changed("snapshot", name="golden")),
    (["snapshot", "claim"], changed("snapshot", is_tied=True)),
    (["server-group"], changed("server-group", member_ids=("pet",))),
    (["credential"], changed("credential", description="For Terraform")),
]
# For each read, the IDs of what it is evidence for.
EVIDENCE = {
    Api.PORTS: (*PORT, "service-group", "boot"),
    Api.TRUNKS: PORT,
    Api.FLOATING_IPS: (*PORT, "api", "service", "ip", "api-ip"),
    Api.BALANCERS: (*PORT, "api", "service", "ip", "api-ip"),
    Api.BALANCER_PARTS: ("api", "service", "ip", "api-ip"),
    Api.SUBNETS: NETWORKING,
    Api.ROUTERS: NETWORKING,
    Api.NETWORKS: NETWORKING,
    Api.SECURITY_GROUP_RULES: ("group", "service-group"),
    Api.VOLUMES: ("boot", "claim", "snapshot"),
    Api.SNAPSHOTS: ("boot", "claim", "snapshot"),
    Api.SERVERS: tuple(CLUSTER),
}
FLAGS = (Flag.DELETE_ADDRESSES, Flag.DELETE_VOLUMES, Flag.DELETE_CREDENTIALS)


def leftovers(view):
    link = frozenset([(UUID, b.STACK)])
    seen = b.of_whole_cloud(view, Scope(UUID, links=link))
    return b.plan(seen, b.repair(*FLAGS))


def _deleting(view):
    record = b.deleting_record(age=60, uuid=UUID)
    return b.of_cluster(of=record, cloud=view, has_secret=True)


def teardown(view):
    return b.plan(_deleting(view), b.repair(Flag.TEARDOWN, *FLAGS))


def conductor(view):
    return b.plan(_deleting(view), Permissions())


OF_CONDUCTOR = {"service", "ip", "service-group", "server-group", "credential"}
CALLERS = {
    leftovers: CLUSTER.keys() - {"server-group"},
    teardown: CLUSTER.keys() - {"claim", "snapshot"},
    conductor: OF_CONDUCTOR,
}


def deleted(caller, world, unread=()):
    found = world.values()
    if Api.BALANCER_PARTS in unread:
        found = [
            dataclasses.replace(r, parts=None) if r.api is Api.BALANCERS else r
            for r in found
        ]
    return {
        action.resource.id
        for step in caller(b.cloud(*found, down=unread)).planned
        for action in step.actions
        if isinstance(action, actions.DeleteResource)
    }


class ShapesTest(testtools.TestCase):
    def test_all_goes_that_is_as_its_maker_left_it(self):
        for caller, expected in CALLERS.items():
            self.assertEqual(expected, deleted(caller, CLUSTER), caller)

    def test_every_kind_in_the_table_has_a_use_and_evidence_here(self):
        # Servers go only by ID, and have tables in test_repair.
        expected = set(shapes.SHAPES) - {Api.SERVERS}
        for ids in ([ids for ids, _ in USES], EVIDENCE.values()):
            found = {CLUSTER[i].api for of in ids for i in of if i in CLUSTER}
            self.assertEqual(expected, found)

    def test_each_use_alone_keeps_it(self):
        for number, (kept, use) in enumerate(USES):
            world = dict(CLUSTER)
            use(world)
            for caller in CALLERS:
                gone = deleted(caller, world)
                self.assertEqual(set(), gone & set(kept), (number, caller))

    def test_any_uses_and_unread_evidence_keep_it(self):
        for seed in range(4 * lanes.EXAMPLES):
            dice, world, kept = random.Random(seed), dict(CLUSTER), set()
            for ids, use in dice.sample(USES, dice.randrange(4)):
                before = dict(world)
                use(world)
                # A second change of one resource could undo the first.
                if any(
                    before[i] not in (CLUSTER[i], world[i]) for i in CLUSTER
                ):
                    world = before
                else:
                    kept.update(ids)
            unread = dice.sample(list(EVIDENCE), dice.randrange(3))
            kept.update(i for api in unread for i in EVIDENCE[api])
            for caller in CALLERS:
                gone = deleted(caller, world, unread)
                self.assertEqual(set(), gone & kept, (seed, caller))
                self.assertEqual(set(), gone - CLUSTER.keys(), (seed, caller))
