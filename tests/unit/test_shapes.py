"""Each objection in ``shapes``, with the nearest case that raises none.

``tools/run mutate shapes`` checks that these tables miss nothing.
"""

import dataclasses

from magnum_cluster_api_fix.decide.whose import shapes
from magnum_cluster_api_fix.decide.whose.shapes import Hold
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import names
from magnum_cluster_api_fix.model import referrers
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.reads import NOT_READ
from magnum_cluster_api_fix.model.reads import Known
from tests.unit import builders as b
from tests.unit import tables

but = dataclasses.replace

UUID = "5d12f6fd-a196-4bf0-ae4c-1f639a523a52"
NAME, NODE = b.NETWORK_NAME, b.NODE
NAMES = names.Names(names.NAMESPACE, b.STACK, UUID)
OWNER = cloud.Owner(
    NAMES,
    is_deleting=False,
    server_ids=frozenset(),
    balancer_ids=frozenset(),
    gone_server_ids=frozenset(),
    soft_deleted_ids=frozenset(),
    supplied=frozenset(),
    referrers=Known({}),
)
DELETING = but(OWNER, is_deleting=True)
ONLY_UUID = but(OWNER, names=but(NAMES, stack=""))
ONLY_STACK = but(OWNER, names=but(NAMES, uuid=""))


@dataclasses.dataclass(eq=False)
class Like:
    """Is equal to an objection that has these words in its reason."""

    hold: Hold
    words: str
    unless_gone: str = ""
    shown_by: str = ""

    def __eq__(self, found):
        return self.words in found.why and (
            self.hold,
            self.unless_gone,
            self.shown_by,
        ) == (found.hold, found.unless_gone, found.shown_by)


def keep(*fields):
    return Like(Hold.KEEP, *fields)


def refuse(*fields):
    return Like(Hold.REFUSE, *fields)


def having(owner=OWNER, **ids):
    return but(owner, **{key: frozenset([id_]) for key, id_ in ids.items()})


def made(api, id_, name="", **fields):
    return b.resource(
        api, id_, name, **{"description": b.BY_PROVIDER} | fields
    )


def users(api, name="", **fields):
    return b.resource(api, "theirs", name, **fields)


def against(resource, *others):
    """``others`` are resources, an owner, and which reads have failed."""
    owners = [each for each in others if isinstance(each, cloud.Owner)]
    faults = [each for each in others if isinstance(each, dict)]
    found = [each for each in others if isinstance(each, cloud.Resource)]
    view = b.cloud(resource, *found, **next(iter(faults), {}))
    return shapes.objections(resource, view, next(iter(owners), OWNER))


RENAMED = keep("it has another name.")
DESCRIBED = keep("it has another description")
SHARED = keep("shared with other projects")

PORT = made(
    Api.PORTS, "port", f"{NODE}-0", network_id="net", addresses=("10.0.0.5",)
)
BOUND = but(PORT, device_id="vm", device_owner="compute:nova")
BOOT = made(
    Api.VOLUMES, "boot", f"{NODE}-root", description=f"Root volume for {NODE}"
)
ROOT = but(BOOT, server_ids=("vm",), status="in-use")
SERVER = b.server()
FROM_VOLUME = but(SERVER, volume_ids=("boot",))
KEEPING = but(FROM_VOLUME, kept_volume_ids=("boot",))

FOR_SERVICE = f"Kubernetes external service a/b from cluster {UUID}"
FOR_INGRESS = f"Kubernetes ingress a in namespace b from cluster {UUID}"
SERVICE_NAME = f"kube_service_{UUID}_a_b"
API = made(Api.BALANCERS, "lb", f"{NAME}-kubeapi", vip_port_id="vip")
SERVICE = but(API, name=SERVICE_NAME, description=FOR_SERVICE)
INGRESS = but(API, name=f"kube_ingress_{UUID}_a_b", description=FOR_INGRESS)
API_ADDRESS = made(Api.FLOATING_IPS, "ip", "192.0.2.1")
SERVICE_ADDRESS = but(
    API_ADDRESS, description=f"Floating IP for {FOR_SERVICE}"
)
INGRESS_ADDRESS = but(
    API_ADDRESS, description=f"Floating IP for {FOR_INGRESS}"
)

NETWORK = made(Api.NETWORKS, "net", NAME, description="")
SUBNET = made(
    Api.SUBNETS, "subnet", NAME, network_id="net", cidr="10.0.0.0/24"
)
ROUTER = made(Api.ROUTERS, "router", NAME)
INTERFACE = b.resource(
    Api.PORTS,
    "interface",
    network_id="net",
    device_id="router",
    device_owner="network:router_interface",
)
GROUP = made(
    Api.SECURITY_GROUPS,
    "group",
    f"k8s-cluster-{names.NAMESPACE}-{b.STACK}-secgroup-worker",
    description=names.MANAGED_GROUP,
)
SERVICE_GROUP = but(
    GROUP,
    name="lb-sg-1-a-b",
    description="Security Group for a/b Service LoadBalancer in cluster "
    f"{UUID}",
)
CLAIM = b.resource(Api.VOLUMES, "claim", "pvc-1", claim_cluster=UUID)
SNAPSHOT = b.resource(Api.SNAPSHOTS, "snap", "snapshot-1", claim_cluster=UUID)


def part(role, name, **fields):
    return b.resource(Api.BALANCER_PARTS, "part", name, role=role, **fields)


def with_parts(balancer, *parts):
    return but(balancer, parts=parts)


def member_of(balancer, name=NODE):
    return cloud.Member(
        Api.MEMBERS, "member", name, balancer=balancer, port_ids=("port",)
    )


def on(address, port_id="vip"):
    return but(address, port_id=port_id)


SERVES = keep("a member of load balancer lb")
USERS_BALANCER = but(API, name="shop", description="")
LOSES_MARK = refuse("volume set --name kept boot")
LOSES_VOLUME = refuse("--preserve-on-termination vm boot")
SERVERS = {
    "as it was made": (FROM_VOLUME, BOUND, ROOT, []),
    "locked": (but(SERVER, locked=True), DELETING, [refuse("locked")]),
    "without a port": (SERVER, [keep("it has no port")]),
    "without a port, in a deletion": (SERVER, DELETING, []),
    **{
        f"a port with another {field}": (
            SERVER,
            but(BOUND, **{field: "other"}),
            [keep("it has port port")],
        )
        for field in ("name", "project_id", "description")
    },
    "the provider's floating IP": (SERVER, BOUND, on(API_ADDRESS, "port"), []),
    "a user's floating IP": (
        SERVER,
        BOUND,
        users(Api.FLOATING_IPS, port_id="port"),
        [keep("floating IP theirs leads to it")],
    ),
    "a port forwarding": (
        SERVER,
        BOUND,
        users(Api.FLOATING_IPS, forwards_to=PORT.addresses),
        [keep("forwards to its address")],
    ),
    "a user's member": (SERVER, BOUND, member_of(USERS_BALANCER), [SERVES]),
    "its cluster's member": (SERVER, BOUND, member_of(SERVICE), []),
    "another volume": (
        SERVER,
        BOUND,
        users(Api.VOLUMES, server_ids=("vm",)),
        [refuse("server remove volume vm theirs")],
    ),
    "a snapshot of its volume": (
        FROM_VOLUME,
        BOUND,
        ROOT,
        users(Api.SNAPSHOTS, source_volume_id="boot"),
        [refuse(f"Its {ROOT.title}: It has snapshot theirs")],
    ),
    "told to keep its volume": (KEEPING, BOUND, ROOT, [LOSES_MARK]),
    "told to keep a renamed volume": (KEEPING, BOUND, but(ROOT, name="x"), []),
    "told to keep a volume that still has its name": (
        KEEPING,
        DELETING,
        but(ROOT, description="Mine"),
        [LOSES_MARK],
    ),
    "told to keep another of its machine's volumes": (
        KEEPING,
        DELETING,
        but(ROOT, name=f"{NODE}-etcd"),
        [LOSES_MARK],
    ),
    "a renamed volume": (
        FROM_VOLUME,
        DELETING,
        but(ROOT, name="x"),
        [LOSES_VOLUME],
    ),
    "a volume with metadata": (
        FROM_VOLUME,
        BOUND,
        but(ROOT, metadata_keys=("keep",)),
        [keep("the metadata keep"), LOSES_VOLUME],
    ),
    "volumes unread": (
        FROM_VOLUME,
        DELETING,
        {"unread": [Api.VOLUMES]},
        [refuse("volumes cannot be read")],
    ),
    "it has none, and volumes are unread": (
        SERVER,
        DELETING,
        {"unread": [Api.VOLUMES]},
        [],
    ),
}

SERVER_GROUP = b.resource(Api.SERVER_GROUPS, "g", member_ids=("vm",))
SERVER_GROUPS = {
    "another's server": (SERVER_GROUP, [keep("server vm is a member", "vm")]),
    **{
        field: (SERVER_GROUP, having(**{field: "vm"}), [])
        for field in ("server_ids", "gone_server_ids", "soft_deleted_ids")
    },
}

FOREIGN_PORT = but(PORT, name="vip", description="")
PAIRED = {"network_id": "net", "paired_addresses": PORT.addresses}
OTHER_SERVICE = but(SERVICE, description=FOR_SERVICE.replace(UUID, "other"))
PORTS = {
    "as it was made": (PORT, []),
    "changed": (FOREIGN_PORT, [RENAMED, DESCRIBED]),
    "of no known stack_id": (FOREIGN_PORT, ONLY_UUID, []),
    "outside Magnum": (
        FOREIGN_PORT,
        but(OWNER, names=but(NAMES, namespace="default")),
        [],
    ),
    "a name of two lines": (but(PORT, name=f"{NODE}\n-0"), []),
    "on a server": (BOUND, [keep("attached to vm", "vm")]),
    "with only a device": (
        but(PORT, device_id="vm"),
        [keep("attached to vm", "vm")],
    ),
    "its server has gone": (BOUND, having(gone_server_ids="vm"), []),
    "its server is soft-deleted": (
        BOUND,
        having(soft_deleted_ids="vm"),
        [refuse("server delete --force vm")],
    ),
    "another service's": (
        but(PORT, device_owner="Octavia", device_id="x"),
        [keep("belongs to Octavia x")],
    ),
    "a subport": (
        but(PORT, device_owner="trunk:subport"),
        users(Api.TRUNKS, subport_ids=("port",)),
        [keep("belongs with trunk theirs", "theirs")],
    ),
    "a trunk's parent": (
        PORT,
        users(Api.TRUNKS, port_id="port"),
        [keep("parent of trunk theirs", "theirs")],
    ),
    "a load balancer's address": (
        PORT,
        users(Api.BALANCERS, vip_port_id="port"),
        [keep("address of load balancer theirs")],
    ),
    "a floating IP": (
        PORT,
        on(API_ADDRESS, "port"),
        [keep("(192.0.2.1) leads to it", "ip")],
    ),
    "a floating IP that was supplied": (
        PORT,
        on(API_ADDRESS, "port"),
        having(supplied=API_ADDRESS.name),
        [],
    ),
    "a port forwarding": (
        PORT,
        users(Api.FLOATING_IPS, forwards_to=PORT.addresses),
        [keep("forwards to its address")],
    ),
    "another project's port forwarding": (
        PORT,
        users(Api.FLOATING_IPS, forwards_to=PORT.addresses, project_id="x"),
        [],
    ),
    "an address pair": (
        PORT,
        users(Api.PORTS, **PAIRED),
        [keep("port theirs answers for its address", "theirs")],
    ),
    "an address pair on another network": (
        PORT,
        users(Api.PORTS, **PAIRED | {"network_id": "x"}),
        [],
    ),
    "its own address pair": (but(PORT, **PAIRED), []),
    "a user's member": (PORT, member_of(USERS_BALANCER), [SERVES]),
    "a user's member, in a deletion": (
        PORT,
        member_of(USERS_BALANCER),
        DELETING,
        [],
    ),
    "the API's member": (PORT, member_of(API), []),
    "a Service's member": (PORT, member_of(SERVICE), []),
    "another cluster's member": (PORT, member_of(OTHER_SERVICE), [SERVES]),
    "a member where the user has added a pool": (
        PORT,
        member_of(with_parts(SERVICE, part("pool", "mine"))),
        [SERVES],
    ),
    "a member that is named after its node": (
        PORT,
        member_of(SERVICE),
        ONLY_STACK,
        [],
    ),
    "a member that is named otherwise": (
        PORT,
        member_of(SERVICE, "web"),
        ONLY_STACK,
        [SERVES],
    ),
    "members unread": (
        PORT,
        {"unread": [Api.MEMBERS]},
        [refuse("members cannot be read")],
    ),
}

WITH_NETWORK = keep("belongs with network net", "net")
SUPPLIED_ROUTER = having(supplied="router")
INTERFACES = {
    "on its own router": (
        INTERFACE,
        [WITH_NETWORK, keep("belongs with router router", "router")],
    ),
    "on the user's router, with a route elsewhere": (
        INTERFACE,
        SUBNET,
        but(ROUTER, next_hops=("10.9.0.1",)),
        SUPPLIED_ROUTER,
        [WITH_NETWORK],
    ),
    "on the user's router, with a route through it": (
        INTERFACE,
        SUBNET,
        but(ROUTER, next_hops=("10.0.0.7",)),
        SUPPLIED_ROUTER,
        [WITH_NETWORK, refuse("a route through 10.0.0.7")],
    ),
}

TRUNK = made(Api.TRUNKS, "trunk", PORT.name, port_id="port")
WITH_PARENT = keep("belongs with port port", "port")
TRUNKS = {
    "as it was made": (TRUNK, PORT, [WITH_PARENT]),
    "without a description": (but(TRUNK, description=""), PORT, [WITH_PARENT]),
    "changed": (
        but(TRUNK, name="mine", description="Mine"),
        PORT,
        [keep("not named after its parent"), DESCRIBED, WITH_PARENT],
    ),
    "a subport": (
        but(TRUNK, subport_ids=("sub",)),
        [WITH_PARENT, keep("carries subport sub", "sub")],
    ),
    "a subport, in a deletion": (
        but(TRUNK, subport_ids=("sub",)),
        DELETING,
        [WITH_PARENT],
    ),
}

ADDRESSES = {
    "the API's": (API_ADDRESS, []),
    "a Service's": (SERVICE_ADDRESS, []),
    "an Ingress's": (INGRESS_ADDRESS, [keep("cannot be told from")]),
    "port forwardings": (
        but(API_ADDRESS, forwards_to=("10.0.0.5",)),
        [keep("port forwardings")],
    ),
    "on a load balancer": (
        on(SERVICE_ADDRESS),
        SERVICE,
        [keep("leads to load balancer lb", "lb")],
    ),
    "the API's, on a port": (
        on(API_ADDRESS, "port"),
        [keep("leads to port port", "port")],
    ),
    "a Service's, on a port": (
        on(SERVICE_ADDRESS, "port"),
        [keep("leads to port port")],
    ),
}

LISTENER = part("listener", f"listener_0_{SERVICE_NAME}")
POOL = part("pool", f"pool_0_{SERVICE_NAME}")
OLD_LISTENER, OLD_POOL = part("listener", ""), part("pool", "TCP_80_pool")
ADDED_LISTENER, ADDED_POOL = keep("it has listener"), keep("it has pool")
SHARES_IT = keep("another cluster shares it")
LEADS_TO_IT = keep("(192.0.2.1) leads to it", "ip")
USERS_ADDRESS = on(but(API_ADDRESS, description=""))
ADDRESSES_UNREAD = refuse("floating IPs cannot be read")
BALANCERS = {
    "the API's": (with_parts(API, part("pool", f"{API.name}-6443")), []),
    "a Service's": (with_parts(SERVICE, LISTENER, POOL), []),
    "an Ingress's": (
        with_parts(
            INGRESS,
            part("listener", INGRESS.name, has_policies=True),
            part("pool", "0a" * 32),
        ),
        [],
    ),
    "an Ingress's, described with a capital": (
        with_parts(
            but(INGRESS, description=FOR_INGRESS.replace("ingr", "Ingr")),
            part("listener", INGRESS.name),
        ),
        [],
    ),
    "tagged by its own Service": (but(SERVICE, tags=(SERVICE_NAME, "x")), []),
    "tagged by another": (
        but(SERVICE, tags=("kube_service_x_a",)),
        [SHARES_IT],
    ),
    "going": (but(API, name="x", status="PENDING_DELETE"), []),
    "the API's, renamed": (but(API, name="x"), DELETING, [RENAMED]),
    "a Service's, renamed": (but(SERVICE, name="x"), [RENAMED]),
    "renamed, in a deletion": (but(SERVICE, name="x"), DELETING, []),
    "busy": (but(API, status="PENDING_UPDATE"), [refuse("in PENDING_UPDATE")]),
    "parts not read": (but(API, parts=None), [refuse("parts cannot be read")]),
    "parts forbidden": (
        but(API, parts=None),
        {"forbidden": [Api.BALANCER_PARTS]},
        [refuse("parts cannot be read. Octavia")],
    ),
    **{
        f"a listener added to {kind}": (
            with_parts(balancer, part("listener", "ssh")),
            [ADDED_LISTENER],
        )
        for kind, balancer in (
            ("API", API),
            ("Service", SERVICE),
            ("Ingress", INGRESS),
        )
    },
    "L7 policies": (
        with_parts(SERVICE, but(LISTENER, has_policies=True)),
        [keep("has L7 policies")],
    ),
    "an old controller's": (with_parts(SERVICE, OLD_LISTENER, OLD_POOL), []),
    "an old controller's, with a newer port": (
        with_parts(SERVICE, OLD_LISTENER, OLD_POOL, LISTENER, POOL),
        [],
    ),
    "an old controller's, with a newer pool": (
        with_parts(SERVICE, OLD_LISTENER, POOL),
        [],
    ),
    "an old controller's, with L7 policies": (
        with_parts(SERVICE, but(OLD_LISTENER, has_policies=True)),
        [keep("has L7 policies")],
    ),
    "an old controller's, with a user's pool": (
        with_parts(SERVICE, OLD_LISTENER, OLD_POOL, part("pool", "web")),
        [ADDED_POOL],
    ),
    "a listener with an old pool's name": (
        with_parts(SERVICE, part("listener", OLD_POOL.name)),
        [ADDED_LISTENER],
    ),
    "a new controller's, with a listener without a name": (
        with_parts(SERVICE, LISTENER, POOL, OLD_LISTENER),
        [ADDED_LISTENER],
    ),
    "the API's address": (API, on(API_ADDRESS), [LEADS_TO_IT]),
    "a user's address on the API's": (API, USERS_ADDRESS, [LEADS_TO_IT]),
    "a supplied address on the API's": (
        API,
        USERS_ADDRESS,
        having(supplied=API_ADDRESS.name),
        [],
    ),
    "the Service's address": (SERVICE, on(SERVICE_ADDRESS), [LEADS_TO_IT]),
    "a user's address on a Service's": (SERVICE, USERS_ADDRESS, []),
    "an Ingress's address": (INGRESS, on(INGRESS_ADDRESS), []),
    "the API's addresses forbidden": (
        API,
        {"forbidden": [Api.FLOATING_IPS]},
        [ADDRESSES_UNREAD],
    ),
    "a Service's addresses": (SERVICE, {"forbidden": [Api.FLOATING_IPS]}, []),
    **{
        f"a Service's addresses {how}": (
            SERVICE,
            {how: [Api.FLOATING_IPS]},
            [ADDRESSES_UNREAD],
        )
        for how in ("down", "unread")
    },
}


def serving(name, **fields):
    return with_parts(SERVICE, part("member", name, **fields))


ADDED_MEMBER = keep("it has member")
ANSWERS = keep("answers for its member")
OUTSIDE = keep("may be outside the cloud")
MEMBERS = {
    "a node": (serving(NODE), []),
    "without a name": (serving(""), []),
    "a user's": (serving("web"), [ADDED_MEMBER]),
    "another cluster's node": (serving("kube-other-x"), [ADDED_MEMBER]),
    "any node, if no stack_id is known": (serving(NODE), ONLY_UUID, []),
    "no node, if none is known": (serving("web"), ONLY_UUID, [ADDED_MEMBER]),
    "its own server, by any name": (
        serving("web", ports=(BOUND,)),
        having(server_ids="vm"),
        [],
    ),
    "a server that has gone": (
        serving(NODE, ports=(BOUND,)),
        having(gone_server_ids="vm"),
        [],
    ),
    "another's server": (serving(NODE, ports=(BOUND,)), [ANSWERS]),
    "its own free port": (serving(NODE, ports=(PORT,)), []),
    "another's free port": (serving(NODE, ports=(FOREIGN_PORT,)), [ANSWERS]),
    "routed": (serving("", is_routed=True), [OUTSIDE]),
    "routed to a node": (serving(NODE, is_routed=True), []),
    "routed to its port": (serving("", is_routed=True, ports=(PORT,)), []),
}

ROUTERS = {
    "as it was made": (ROUTER, []),
    "renamed": (but(ROUTER, name="mine"), [RENAMED]),
    "static routes": (
        but(ROUTER, next_hops=("10.0.0.7",)),
        [refuse("router set --no-route router")],
    ),
    "an interface": (
        ROUTER,
        INTERFACE,
        [refuse("router remove port router interface", "interface")],
    ),
    "its gateway": (
        ROUTER,
        but(INTERFACE, device_owner="network:router_gateway"),
        [],
    ),
    "a load balancer's address": (
        ROUTER,
        API,
        but(on(API_ADDRESS), router_id="router"),
        [refuse("carries floating IP ip", "lb")],
    ),
    "an address with port forwardings": (
        ROUTER,
        but(API_ADDRESS, router_id="router"),
        [refuse("carries floating IP ip")],
    ),
}

AMPHORA = b.resource(Api.PORTS, "a", "octavia-lb-vrrp-1", network_id="net")
AMPHORAE = (AMPHORA, but(AMPHORA, id="b"))
NETWORKS = {
    "as it was made": (NETWORK, []),
    "changed": (but(NETWORK, name="mine", shared=True), [RENAMED, SHARED]),
    "a subnet": (NETWORK, SUBNET, [refuse("has subnet subnet", "subnet")]),
    "a port": (NETWORK, PORT, [refuse(f"in use by {PORT.title}", "port")]),
    "DHCP": (NETWORK, but(PORT, device_owner="network:dhcp"), []),
    "a load balancer": (
        NETWORK,
        but(PORT, id="vip"),
        API,
        [refuse("in use by load balancer lb", "lb")],
    ),
    "Octavia's ports, of no known load balancer": (
        NETWORK,
        *AMPHORAE,
        [refuse("by port a", "a"), refuse("by port b", "b")],
    ),
    "Octavia's ports, with a load balancer there, and then another port": (
        NETWORK,
        *AMPHORAE,
        PORT,
        but(API, vip_network_id="net"),
        [refuse("by port a", "lb"), refuse("by port port", "port")],
    ),
    "Octavia's ports, with the cluster's load balancer elsewhere": (
        NETWORK,
        *AMPHORAE,
        having(balancer_ids="own"),
        [refuse("by port a", "own")],
    ),
    "Octavia's ports, with both": (
        NETWORK,
        AMPHORA,
        but(API, vip_network_id="net"),
        having(balancer_ids="own"),
        [refuse("by port a", "lb"), refuse("by port a", "own")],
    ),
    "its subnet": (SUBNET, [WITH_NETWORK]),
    "its subnet, changed": (
        but(SUBNET, name="mine", has_host_routes=True),
        [RENAMED, keep("host routes"), WITH_NETWORK],
    ),
}

RULE = users(Api.SECURITY_GROUP_RULES, group_id="x", remote_group_id="group")
SECURITY_GROUPS = {
    "the provider's": (GROUP, []),
    "a Service's": (SERVICE_GROUP, []),
    "an Ingress's": (but(SERVICE_GROUP, name=INGRESS.name), []),
    "a Service's, renamed": (but(SERVICE_GROUP, name="mine"), [RENAMED]),
    "changed": (
        but(GROUP, name="mine", description="Mine", shared=True),
        [RENAMED, DESCRIBED, SHARED],
    ),
    "on a port": (
        GROUP,
        users(Api.PORTS, security_group_ids=("group",)),
        [refuse("in use by port theirs", "theirs")],
    ),
    "in another's rule": (GROUP, RULE, [keep("security group x refers", "x")]),
    "in its own rule": (GROUP, but(RULE, group_id="group"), []),
}

COPY = keep("a copy of another volume")
TWIN = but(BOOT, id="twin")
CACHED = users(Api.VOLUMES, f"image-{UUID}", source_volume_id="boot")
CLONED = keep("is a clone of it", "theirs")
OLD_PORT = but(PORT, created_at=b.ago(61))
VOLUMES = {
    "a machine's": (BOOT, []),
    "renamed": (but(BOOT, name="x"), [keep("another name or description")]),
    "restored": (
        but(CLAIM, metadata_keys=("src_backup_id",)),
        [keep("restored from a backup")],
    ),
    "a clone": (but(BOOT, source_volume_id="x"), [COPY]),
    "from a snapshot": (but(BOOT, source_snapshot_id="x"), [COPY]),
    "Cinder's and a driver's metadata": (
        but(BOOT, metadata_keys=("readonly", "DeviceID", "Workload")),
        [],
    ),
    "a driver's plain word, without that driver": (
        but(BOOT, metadata_keys=("array_name", "Workload")),
        [keep("the metadata Workload.")],
    ),
    "a twin": (BOOT, TWIN, [keep("volume twin")]),
    "a twin in another project": (BOOT, but(TWIN, project_id="x"), []),
    "attached, with a twin": (ROOT, TWIN, [keep("attached to vm", "vm")]),
    "on a host": (but(BOOT, server_ids=("",)), [keep("attached to a host")]),
    "on a soft-deleted server": (
        ROOT,
        having(soft_deleted_ids="vm"),
        [refuse("SOFT_DELETED")],
    ),
    "an hour younger than its port": (
        but(BOOT, created_at=b.ago(1)),
        OLD_PORT,
        [],
    ),
    "younger still": (
        but(BOOT, created_at=b.NOW),
        OLD_PORT,
        [keep("much younger", "", "port")],
    ),
    "of unknown age": (BOOT, OLD_PORT, []),
    "its port is of unknown age": (but(BOOT, created_at=b.NOW), PORT, []),
    "in a group": (but(BOOT, is_tied=True), [keep("in a volume group")]),
    **{
        status: (but(BOOT, status=status), [keep(f"in state {status}")])
        for status in ("awaiting-transfer", "backing-up", "uploading")
    },
    "creating": (
        but(BOOT, status="creating"),
        [refuse("`openstack volume set --state error boot`")],
    ),
    "a snapshot": (
        BOOT,
        users(Api.SNAPSHOTS, source_volume_id="boot"),
        [refuse("has snapshot theirs", "theirs")],
    ),
    "in the image cache": (BOOT, but(CACHED, project_id="cinder"), []),
    "cloned with such a name": (BOOT, CACHED, [CLONED]),
    "cloned into another project": (
        BOOT,
        but(CACHED, name="mine", project_id="x"),
        [CLONED],
    ),
    "a claim's": (CLAIM, []),
    "a claim's, described": (
        but(CLAIM, description="Created by OpenStack Cinder CSI driver"),
        [],
    ),
    "a claim's, changed": (
        but(CLAIM, name="mine", description="Mine"),
        [RENAMED, DESCRIBED],
    ),
}

SNAPSHOTS = {
    "as it was made": (SNAPSHOT, []),
    "renamed": (but(SNAPSHOT, name="golden"), [RENAMED]),
    "a group's": (but(SNAPSHOT, is_tied=True), [keep("a group's snapshot")]),
    "creating": (
        but(SNAPSHOT, status="creating"),
        [refuse("`openstack volume snapshot set --state error snap`")],
    ),
    "with a volume": (
        SNAPSHOT,
        users(Api.VOLUMES, source_snapshot_id="snap"),
        [keep("volume theirs was made from it", "theirs")],
    ),
}

CREDENTIAL = b.resource(
    Api.CREDENTIALS, "c", UUID, description=f"Magnum cluster ({UUID})"
)
CREDENTIALS = {
    "upstream's": (CREDENTIAL, []),
    "a rotation's": (but(CREDENTIAL, name=f"{UUID}-rotated-0123abcd"), []),
    "a user's": (but(CREDENTIAL, description="Mine"), [DESCRIBED]),
}


def referring(word, cluster="other", project_id=b.PROJECT, owner=OWNER):
    referrer = referrers.Referrer("X", cluster, project_id, frozenset([word]))
    return but(owner, referrers=Known(referrers.index([referrer])))


REFERRED = keep("X refers to it")
UNREAD = but(OWNER, referrers=NOT_READ)
MAY_BE_REFERRED = refuse("records and objects cannot be read")
REFERENCES = {
    "by ID": (PORT, referring("port"), [REFERRED]),
    "by name": (NETWORK, referring(NAME), [REFERRED]),
    "by address": (API_ADDRESS, referring("192.0.2.1"), [REFERRED]),
    "by a name that nothing looks up": (CREDENTIAL, referring(UUID), []),
    "from another project": (NETWORK, referring("net", project_id="x"), []),
    "from what no tenant wrote": (
        NETWORK,
        referring("net", project_id=referrers.ANY_PROJECT),
        [REFERRED],
    ),
    "from its own record": (NETWORK, referring("net", UUID), []),
    "from its own object": (NETWORK, referring("net", b.STACK), []),
    "from an object of no cluster": (
        NETWORK,
        referring("net", "", owner=ONLY_STACK),
        [REFERRED],
    ),
    "unread, for a network": (NETWORK, UNREAD, [MAY_BE_REFERRED]),
    "unread, for a port": (PORT, UNREAD, []),
    "unread, for a Service's group": (SERVICE_GROUP, UNREAD, []),
    "unread, for a Service's detached address": (
        SERVICE_ADDRESS,
        UNREAD,
        [MAY_BE_REFERRED],
    ),
    "unread, for a Service's address": (
        on(SERVICE_ADDRESS),
        SERVICE,
        UNREAD,
        [keep("leads to load balancer lb", "lb")],
    ),
    "with a read that failed": (
        NETWORK,
        referring("net"),
        {"down": [Api.PORTS]},
        [REFERRED, refuse("ports cannot be read. Neutron")],
    ),
}


class ObjectionsTest(tables.TableTestCase):
    def test_servers(self):
        self.check(against, SERVERS)

    def test_server_groups(self):
        self.check(against, SERVER_GROUPS)

    def test_ports(self):
        self.check(against, PORTS)

    def test_interfaces(self):
        self.check(against, INTERFACES)

    def test_trunks(self):
        self.check(against, TRUNKS)

    def test_floating_ips(self):
        self.check(against, ADDRESSES)

    def test_load_balancers(self):
        self.check(against, BALANCERS)

    def test_members(self):
        self.check(against, MEMBERS)

    def test_routers(self):
        self.check(against, ROUTERS)

    def test_networks(self):
        self.check(against, NETWORKS)

    def test_security_groups(self):
        self.check(against, SECURITY_GROUPS)

    def test_volumes(self):
        self.check(against, VOLUMES)

    def test_snapshots(self):
        self.check(against, SNAPSHOTS)

    def test_credentials(self):
        self.check(against, CREDENTIALS)

    def test_references(self):
        self.check(against, REFERENCES)

    def test_each_goes_before_what_it_holds(self):
        for first, then in (
            (SERVER, BOOT),
            (SNAPSHOT, CLAIM),
            (API_ADDRESS, API),
            (TRUNK, PORT),
            (PORT, INTERFACE),
            (INTERFACE, ROUTER),
            (ROUTER, NETWORK),
            (PORT, GROUP),
        ):
            self.assertLess(shapes.level(first), shapes.level(then))
