"""The gate's rules for cloud resources, in a deletion and as leftovers."""

from magnum_cluster_api_fix.decide.whose import shapes
from magnum_cluster_api_fix.engine import gate
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import referrers
from magnum_cluster_api_fix.model.calls import CAN_BE_LEFT
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.referrers import Referrer
from tests.unit import builders as b
from tests.unit import fakes
from tests.unit import worlds
from tests.unit.gates import GONE
from tests.unit.gates import YES
from tests.unit.gates import GateTestCase
from tests.unit.gates import but

TEARDOWN = Flag.TEARDOWN
GOING = b.cluster(deleted_at=b.NOW)
ENTRY = Topology(("blue",))
SERVER = b.server()
MACHINE = b.held(kinds.OS_MACHINE, server_id="vm")
PORT = b.resource(Api.PORTS, "port", f"{b.NODE}-0", description=b.BY_PROVIDER)
BOOT = b.resource(
    Api.VOLUMES,
    "boot",
    f"{b.NODE}-root",
    description=f"Root volume for {b.NODE}",
)
BALANCER = b.resource(
    Api.BALANCERS, "lb", description=b.FOR_SERVICE, vip_port_id="vip"
)
ADDRESS = b.resource(
    Api.FLOATING_IPS,
    "ip",
    description=f"Floating IP for {b.FOR_SERVICE}",
    port_id="vip",
)
ROUTER = b.resource(
    Api.ROUTERS, "router", b.NETWORK_NAME, description=b.BY_PROVIDER
)
NETWORK = b.resource(Api.NETWORKS, "net", b.NETWORK_NAME)
OWNER = b.held(kinds.OS_CLUSTER, "osc", infrastructure=b.made("net"))
VRRP = b.resource(Api.PORTS, "vrrp", "octavia-lb-vrrp-1", network_id="net")
NO_EVIDENCE = "Nothing but a name, if that, ties it to this cluster."
ONLY_A_GROUP = "Only a node group is deleted."
NOT_BEGUN = "Its deletion has not begun."
SERVERS_LEFT = "Nova has servers of it."


def of_group(*objects, **fields):
    return lambda view: b.of_group(*objects, cloud=view, **fields)


def of_cluster(*objects, **fields):
    return lambda view: b.of_cluster(*objects, cloud=view, **fields)


REQUESTED = of_cluster(cluster=b.cluster())
OLD = of_cluster(cluster=b.cluster(), of=b.deleting_record(age=1441))


class DeletionTest(GateTestCase):
    def delete(self, deletion, found, *flags):
        """Ask for the first of these resources."""
        seen = deletion(b.cloud(*found))
        return self.ask(seen, actions.DeleteResource(found[0]), *flags)

    def test_what_is_judged_is_the_resource_as_it_is_now(self):
        def ask(*now):
            seen = REQUESTED(b.cloud(ADDRESS, BALANCER))
            reads = fakes.Now(REQUESTED(b.cloud(*now)))
            return self.ask(seen, actions.DeleteResource(ADDRESS), now=reads)

        shared = but(BALANCER, tags=("kube_service_other_a_b",))
        self.check(
            ask,
            {
                "unchanged": (ADDRESS, BALANCER, YES),
                "gone": (GONE,),
                "going": (but(ADDRESS, status="PENDING_DELETE"), GONE),
                "described anew": (
                    but(ADDRESS, description="Mine"),
                    NO_EVIDENCE,
                ),
                "in another project": (
                    but(ADDRESS, project_id="other"),
                    "It is in another project.",
                ),
                "detached": (
                    but(ADDRESS, port_id=""),
                    "It needs --delete-addresses.",
                ),
                "a new user": (
                    ADDRESS,
                    but(BALANCER, id="new"),
                    "It is in use: it leads to load balancer new.",
                ),
                "its user is going": (
                    ADDRESS,
                    but(shared, status="PENDING_DELETE"),
                    YES,
                ),
                "its user stays": (
                    ADDRESS,
                    shared,
                    "It is in use: it leads to load balancer lb. About "
                    "load balancer lb: It is in use: another cluster shares "
                    "it.",
                ),
            },
        )

    def test_the_resource_that_was_judged_is_deleted(self):
        newer = but(BALANCER, status="ERROR")
        now = fakes.Now(REQUESTED(b.cloud(newer)))
        asked = gate.Gate(
            REQUESTED(b.cloud(BALANCER)), Permissions(), now, b.UUID
        )
        admitted = asked.admit(actions.DeleteResource(BALANCER))
        self.assertEqual(newer, admitted.resource)

    def test_only_a_kind_with_a_shape_is_deleted(self):
        self.assertEqual(
            "The gate does not know this kind of resource.",
            self.delete(of_cluster(), [b.resource(Api.IMAGES, "i")], TEARDOWN),
        )
        self.assertLessEqual(set(CAN_BE_LEFT), set(shapes.SHAPES))

    def test_what_its_services_made(self):
        described = (
            f"Security Group for a/b Service LoadBalancer in cluster {b.UUID}"
        )
        group = b.resource(
            Api.SECURITY_GROUPS, "sg", "lb-sg-a", description=described
        )
        others = but(BALANCER, description=f"{b.FOR_SERVICE}2")
        self.check(
            self.delete,
            {
                "at the start": (REQUESTED, [BALANCER, SERVER], YES),
                "an old request": (
                    OLD,
                    [BALANCER],
                    "Nobody has lately asked for its deletion.",
                ),
                "paused": (
                    of_cluster(cluster=b.cluster(spec_paused=True)),
                    [BALANCER],
                    "Its Cluster is paused.",
                ),
                "another cluster's": (REQUESTED, [others], NO_EVIDENCE),
                "for a group": (of_group(), [BALANCER], ONLY_A_GROUP),
                "after the machines": (
                    of_cluster(cluster=GOING),
                    [BALANCER, SERVER],
                    YES,
                ),
                "before them": (
                    of_cluster(MACHINE, cluster=GOING),
                    [BALANCER, SERVER],
                    SERVERS_LEFT,
                ),
                "after their servers": (
                    of_cluster(MACHINE, cluster=GOING),
                    [BALANCER],
                    YES,
                ),
                "it may run elsewhere": (
                    of_cluster(),
                    [BALANCER, SERVER],
                    SERVERS_LEFT,
                ),
                "not asked": (
                    of_cluster(of=b.record()),
                    [BALANCER],
                    "Nobody has asked for its deletion.",
                ),
                "a detached address": (
                    of_cluster(),
                    [but(ADDRESS, port_id="")],
                    Flag.DELETE_ADDRESSES,
                    YES,
                ),
                "a security group": (of_cluster(), [group], YES),
                "too early": (REQUESTED, [group], NOT_BEGUN),
            },
        )

    def test_server_groups_and_credentials(self):
        group = b.resource(Api.SERVER_GROUPS, "sg", f"{b.STACK}-blue")
        credential = b.resource(
            Api.CREDENTIALS,
            "c",
            b.UUID,
            description=f"Magnum cluster ({b.UUID})",
        )
        other = "It has another name, or another project."
        late = of_group(of=b.group(age=1441), topology=ENTRY)
        self.check(
            self.delete,
            {
                "at the end": (of_group(), [group], YES),
                "with no Cluster or Secret": (
                    of_group(cluster=None),
                    [group],
                    YES,
                ),
                "at the start": (
                    of_group(MACHINE, topology=ENTRY),
                    [but(group, member_ids=("vm",))],
                    YES,
                ),
                "an old request": (
                    late,
                    [group],
                    "Nobody has lately asked for its deletion.",
                ),
                "in between": (
                    of_group(MACHINE),
                    [group],
                    "It has objects left.",
                ),
                "another's member": (
                    of_group(),
                    [but(group, member_ids=("x",))],
                    "It is in use: server x is a member.",
                ),
                "another group's": (
                    of_group(),
                    [
                        but(group, name=f"{b.STACK}-green"),
                        but(group, id="own"),
                    ],
                    other,
                ),
                "the masters'": (
                    of_group(),
                    [but(group, name=b.STACK)],
                    other,
                ),
                "another project's": (
                    of_group(),
                    [but(group, project_id="x")],
                    other,
                ),
                "another's stack_id": (
                    of_group(cluster=None, name_taken=True),
                    [group],
                    "Another cluster has that stack_id.",
                ),
                "its credential": (of_cluster(), [credential], YES),
                "too early": (REQUESTED, [credential], NOT_BEGUN),
                "for a group": (of_group(), [credential], ONLY_A_GROUP),
                "another credential": (
                    of_cluster(),
                    [but(credential, name="x")],
                    "It is not this cluster's.",
                ),
            },
        )

    def test_servers(self):
        def above(*conditions, **fields):
            below = (b.ref(kinds.OS_MACHINE),)
            machine = b.held(
                kinds.MACHINE, "m", *conditions, references=below, **fields
            )
            return of_group(machine, MACHINE)

        by_id, all_ = (Flag.DELETE_SERVER, "vm"), Flag.DELETE_SERVERS
        staying = of_group(but(MACHINE, deleted_at=None))
        green = but(MACHINE, name="g", labels={kinds.GROUP_LABEL: "green"})
        bastion = b.held(kinds.OS_CLUSTER, "osc", infrastructure=b.made("vm"))
        draining = above(("Deleting", "True", "DrainingNode"), node="n")
        drained = above(
            ("Deleting", "True", "WaitingForInfrastructureDeletion"), node="n"
        )
        hooked = above(annotations={f"{kinds.PRE_TERMINATE_HOOK}/a": ""})
        self.check(
            self.delete,
            {
                "recorded": (of_group(MACHINE), [SERVER], all_, YES),
                "no flag": (
                    of_group(MACHINE),
                    [SERVER],
                    "It needs --delete-servers.",
                ),
                "its machine stays": (
                    staying,
                    [SERVER],
                    all_,
                    "Its machine stays.",
                ),
                "in a teardown": (staying, [SERVER], TEARDOWN, YES),
                "a bastion": (
                    of_cluster(bastion),
                    [SERVER],
                    all_,
                    "Its machine stays.",
                ),
                "a bastion, in a teardown": (
                    of_cluster(bastion),
                    [SERVER],
                    TEARDOWN,
                    YES,
                ),
                "only its name": (
                    of_group(),
                    [SERVER],
                    TEARDOWN,
                    "No object records its ID.",
                ),
                "named": (of_group(), [SERVER], by_id, YES),
                "named, and renamed": (
                    of_group(MACHINE),
                    [but(SERVER, name="x")],
                    by_id,
                    YES,
                ),
                "named, and another group's": (
                    of_group(),
                    [but(SERVER, name=f"{b.STACK}-green-x")],
                    by_id,
                    "It is another's server.",
                ),
                "named, and a stranger's": (
                    of_group(),
                    [but(SERVER, name="x")],
                    by_id,
                    "It is another's server.",
                ),
                "another group needs it": (
                    of_group(MACHINE, green),
                    [SERVER],
                    by_id,
                    "OpenStackMachine g needs it.",
                ),
                "not begun": (
                    of_group(MACHINE, topology=ENTRY),
                    [SERVER],
                    all_,
                    NOT_BEGUN,
                ),
                "locked": (
                    of_group(MACHINE),
                    [but(SERVER, locked=True)],
                    all_,
                    "It is locked, and a repair never unlocks a server.",
                ),
                "a hook": (hooked, [SERVER], TEARDOWN, "A hook holds it."),
                "a drain": (
                    draining,
                    [SERVER],
                    TEARDOWN,
                    all_,
                    by_id,
                    "It needs --skip-drain.",
                ),
                "that is skipped": (
                    draining,
                    [SERVER],
                    all_,
                    Flag.SKIP_DRAIN,
                    YES,
                ),
                "that is over": (drained, [SERVER], all_, YES),
                "a step that is new to us": (
                    above(("Deleting", "True", "Evacuating"), node="n"),
                    [SERVER],
                    all_,
                    "It needs --skip-drain.",
                ),
                "a drain that has not begun": (
                    above(node="n", deleted_at=None),
                    [SERVER],
                    all_,
                    "It needs --skip-drain.",
                ),
            },
        )

    def test_server_of_a_named_object(self):
        def named(*others):
            return lambda view: b.of_object(MACHINE, *others, cloud=view)

        def blind(view):
            return b.of_object(MACHINE, cloud=view.but(sees_project=False))

        below, all_ = (b.ref(kinds.OS_MACHINE),), Flag.DELETE_SERVERS
        above = b.held(kinds.MACHINE, "m", references=below, server_id="vm")
        self.check(
            self.delete,
            {
                "its Machine records it too": (
                    named(above),
                    [SERVER],
                    all_,
                    YES,
                ),
                "another Machine does": (
                    named(but(above, references=())),
                    [SERVER],
                    all_,
                    "Machine m needs it.",
                ),
                "other projects are hidden": (
                    blind,
                    [SERVER],
                    (Flag.DELETE_SERVER, "vm"),
                    YES,
                ),
            },
        )

    def test_trunk_of_a_port_that_only_an_object_records(self):
        machine = but(MACHINE, infrastructure=b.made("port"))
        port = but(PORT, description="from the machine's spec")
        trunk = b.resource(
            Api.TRUNKS,
            "t",
            port.name,
            description=port.description,
            port_id="port",
        )

        def outside_magnum(view):
            seen = b.of_object(machine, cloud=view)
            return seen.but(names=but(seen.names, namespace="other"))

        self.assertEqual(YES, self.delete(outside_magnum, [trunk, port]))

    def test_unread_records_hold_only_what_a_record_can_name(self):
        def ask(found):
            seen = of_cluster(OWNER)(b.cloud(found))
            seen = seen.but(referrers=Unknown(b.failure(kinds.CLUSTER)))
            return self.ask(seen, actions.DeleteResource(found), TEARDOWN)

        self.assertEqual(YES, ask(PORT))
        self.assertIn("Its use is unknown", ask(NETWORK))

    def test_what_a_record_names_stays(self):
        def ask(earlier, latest):
            def naming(words):
                return [
                    Referrer("cluster new", "new", b.PROJECT, frozenset(words))
                ]

            seen = of_cluster(OWNER)(b.cloud(NETWORK))
            seen = seen.but(referrers=Known(referrers.index(naming(earlier))))
            now = fakes.Now(seen)
            now.referring = naming(latest)
            write = actions.DeleteResource(NETWORK)
            return self.ask(seen, write, TEARDOWN, now=now)

        used = "It is in use: cluster new refers to it."
        self.check(
            ask,
            {
                "nothing": (["other"], ["other"], YES),
                "at the last look": (["net"], [], used),
                "just now": ([], ["net"], used),
                "just now, by its name": ([], [NETWORK.name], used),
            },
        )

    def test_a_server_needs_novas_list(self):
        def forbidden(view):
            failure = b.failure(Api.SERVERS, Problem.FORBIDDEN)
            return b.of_group(
                MACHINE, cloud=view.failing(Api.SERVERS, failure, [SERVER])
            )

        self.assertEqual(
            "The servers were not read.",
            self.delete(forbidden, [SERVER], TEARDOWN),
        )

    def test_every_user_is_judged(self):
        """The first user's objection is met, and the second's is not."""
        trunk = b.resource(Api.TRUNKS, "t", PORT.name, port_id="port")
        users = but(ADDRESS, port_id="port", description="Mine")
        # The port's first objection is the trunk, which is being judged.
        found = self.delete(of_group(MACHINE), [trunk, PORT, users])
        self.assertIn(NO_EVIDENCE, found)
        going = but(trunk, status="PENDING_DELETE")
        found = self.delete(of_group(MACHINE), [PORT, going, users])
        self.assertIn(NO_EVIDENCE, found)

    def test_octavias_port_goes_with_the_clusters_load_balancer(self):
        found = self.delete(
            of_cluster(OWNER), [NETWORK, VRRP, BALANCER], TEARDOWN
        )
        self.assertEqual(YES, found)
        found = self.delete(of_cluster(OWNER), [NETWORK, VRRP], TEARDOWN)
        self.assertIn(NO_EVIDENCE, found)

    def test_what_the_provider_made(self):
        staying = but(MACHINE, deleted_at=None)
        green = but(MACHINE, labels={kinds.GROUP_LABEL: "green"})
        claim = b.resource(Api.VOLUMES, "pvc", "pvc-1", claim_cluster=b.UUID)
        data, stays = (
            "It holds users' data.",
            "Its machine is not being deleted.",
        )
        self.check(
            self.delete,
            {
                "a machine's port": (of_group(MACHINE), [PORT], YES),
                "only its name": (
                    of_group(MACHINE),
                    [but(PORT, description="")],
                    NO_EVIDENCE,
                ),
                "its server runs": (
                    of_group(MACHINE),
                    [PORT, SERVER],
                    "Its machine's server exists.",
                ),
                "a namesake in another project": (
                    of_cluster(),
                    [PORT, but(SERVER, id="x", project_id="other")],
                    YES,
                ),
                "a namesake in an unknown project": (
                    of_group(MACHINE),
                    [PORT, but(SERVER, id="x", project_id="")],
                    "Its machine's server exists.",
                ),
                "under another name": (
                    of_group(MACHINE),
                    [PORT, but(SERVER, name="x")],
                    f"{MACHINE} has a server.",
                ),
                "its machine stays": (of_group(staying), [PORT], stays),
                "in a teardown": (of_group(staying), [PORT], TEARDOWN, YES),
                "another group's": (of_group(green), [PORT], TEARDOWN, stays),
                "not begun": (
                    of_group(MACHINE, topology=ENTRY),
                    [PORT],
                    NOT_BEGUN,
                ),
                "a dead machine's": (of_cluster(), [PORT], YES),
                "for a group": (
                    of_group(),
                    [PORT],
                    "It is not this node group's.",
                ),
                "a boot volume": (of_group(MACHINE), [BOOT], TEARDOWN, YES),
                "without a teardown": (
                    of_group(MACHINE),
                    [BOOT],
                    "It needs --teardown.",
                ),
                "a claim": (
                    of_cluster(),
                    [claim],
                    TEARDOWN,
                    Flag.DELETE_VOLUMES,
                    data,
                ),
                "its snapshot": (
                    of_cluster(),
                    [but(claim, api=Api.SNAPSHOTS)],
                    TEARDOWN,
                    data,
                ),
                "the router": (of_cluster(), [ROUTER], TEARDOWN, YES),
                "the router, with a lost server": (
                    of_cluster(but(MACHINE, name="m", server_id="x")),
                    [ROUTER, SERVER],
                    TEARDOWN,
                    SERVERS_LEFT,
                ),
                "a namesake that is no machine": (
                    of_group(b.held(kinds.MACHINE_SET)),
                    [PORT],
                    "It is not this node group's.",
                ),
                "the router, no flag": (
                    of_cluster(),
                    [ROUTER],
                    "It needs --teardown.",
                ),
                "the router, for a group": (
                    of_group(),
                    [ROUTER],
                    TEARDOWN,
                    ONLY_A_GROUP,
                ),
                "the router, too early": (
                    REQUESTED,
                    [ROUTER],
                    TEARDOWN,
                    NOT_BEGUN,
                ),
                "the router, with a server": (
                    of_cluster(),
                    [ROUTER, SERVER],
                    TEARDOWN,
                    SERVERS_LEFT,
                ),
            },
        )

    def test_an_interface_goes_only_with_the_clusters_network(self):
        interface = b.resource(
            Api.PORTS,
            "if",
            device_owner="network:router_interface",
            device_id="router",
            network_id="net",
        )
        found = [interface, NETWORK, ROUTER]
        self.assertEqual(YES, self.delete(of_cluster(OWNER), found, TEARDOWN))
        self.assertEqual(
            "It needs --teardown.", self.delete(of_cluster(OWNER), found)
        )
        self.assertIn(NO_EVIDENCE, self.delete(of_cluster(), found, TEARDOWN))

    def test_subport(self):
        subport = b.resource(Api.PORTS, "sub")
        trunk = b.resource(
            Api.TRUNKS, "t", port_id="port", subport_ids=("sub",)
        )

        def ask(parent, trunk, *flags):
            seen = b.of_group(MACHINE, cloud=b.cloud(parent, subport, trunk))
            return self.ask(seen, actions.MarkSubport(subport, parent), *flags)

        self.check(
            ask,
            {
                "on its trunk": (PORT, trunk, TEARDOWN, YES),
                "no flag": (PORT, trunk, "It needs --teardown."),
                "another's parent": (
                    but(PORT, description=""),
                    trunk,
                    TEARDOWN,
                    NO_EVIDENCE,
                ),
                "taken off": (
                    PORT,
                    but(trunk, subport_ids=("x",)),
                    TEARDOWN,
                    "It is no subport of the machine's port.",
                ),
            },
        )


UUID = "11111111-2222-3333-4444-555555555555"
IN_MAGNUM = b.BY_PROVIDER.replace(b.STACK, f"magnum-system-{b.STACK}")
NODE = f"{b.STACK}-blue-x1y2z"
LEFT = but(PORT, name=f"{NODE}-0", description=IN_MAGNUM, created_at=b.ago(60))
LOST = [
    but(SERVER, name=NODE, created_at=b.ago(60)),
    but(LEFT, device_id="vm", device_owner="compute:nova"),
]
LINK = frozenset([(UUID, b.STACK)])
ALL, NAMED = Scope(links=LINK), Scope(b.STACK, links=LINK)
LIVING = but(NAMED, records=(b.record(uuid=UUID),))
UNNAMED = "The operator has named no cluster."
MAY_RUN = "Its cluster may still run."


class LeftoverTest(GateTestCase):
    def delete(self, scope, found, *flags):
        """Ask for the first of these things."""
        objects = [each for each in found if hasattr(each, "kind")]
        view = b.cloud(*(each for each in found if each not in objects))
        seen = b.of_whole_cloud(view, scope, objects)
        write = (
            actions.DeleteObject
            if found[0] in objects
            else actions.DeleteResource
        )
        return self.ask(seen, write(found[0]), *flags, subject=b.STACK)

    def test_dead_clusters_resources(self):
        claim = b.resource(
            Api.VOLUMES, "v", "pvc-1", claim_cluster=UUID, created_at=b.ago(60)
        )
        credential = b.resource(
            Api.CREDENTIALS, "c", UUID, description=f"Magnum cluster ({UUID})"
        )
        labelled = b.obj(
            kinds.CLUSTER, "other", labels={kinds.UUID_LABEL: UUID}
        )
        other = but(LEFT, description=IN_MAGNUM.replace(b.STACK, "kube-other"))
        self.check(
            self.delete,
            {
                "dead": (ALL, [LEFT], YES),
                "young": (
                    ALL,
                    [but(LEFT, created_at=b.ago(29))],
                    "It is too young.",
                ),
                "of unknown age": (
                    ALL,
                    [but(LEFT, created_at=None)],
                    "It is too young.",
                ),
                "another cluster's": (ALL, [other], NO_EVIDENCE),
                "another was named": (
                    Scope("kube-other"),
                    [LEFT],
                    "The operator has named another cluster.",
                ),
                "its project": (Scope(project_id=b.PROJECT), [LEFT], YES),
                "another project": (
                    Scope(project_id="x"),
                    [LEFT],
                    "It is in another project.",
                ),
                "a server": (
                    ALL,
                    [LEFT, b.server("x", f"{b.STACK}-a-b")],
                    MAY_RUN,
                ),
                "a Cluster": (
                    ALL,
                    [LEFT, b.obj(kinds.CLUSTER, b.STACK)],
                    MAY_RUN,
                ),
                "a Cluster with its UUID": (ALL, [LEFT, labelled], MAY_RUN),
                "data": (NAMED, [claim], Flag.DELETE_VOLUMES, YES),
                "data, no flag": (
                    NAMED,
                    [claim],
                    "It needs --delete-volumes.",
                ),
                "data, no name": (ALL, [claim], Flag.DELETE_VOLUMES, UNNAMED),
                "a credential": (
                    NAMED,
                    [credential],
                    Flag.DELETE_CREDENTIALS,
                    YES,
                ),
                "a credential, no flag": (
                    NAMED,
                    [credential],
                    "It needs --delete-credentials.",
                ),
                "a credential, no name": (
                    ALL,
                    [credential],
                    Flag.DELETE_CREDENTIALS,
                    UNNAMED,
                ),
            },
        )

    def test_octavias_port_goes_with_the_clusters_load_balancer(self):
        old = {"created_at": b.ago(60)}
        subnet = b.resource(
            Api.SUBNETS,
            "s",
            b.NETWORK_NAME,
            description=IN_MAGNUM,
            network_id="net",
            **old,
        )
        balancer = but(
            BALANCER,
            name=f"kube_service_{UUID}_a",
            description=b.FOR_SERVICE.replace(b.UUID, UUID),
            **old,
        )
        found = [but(NETWORK, **old), subnet, VRRP]
        self.assertEqual(YES, self.delete(ALL, [*found, balancer]))
        self.assertIn(NO_EVIDENCE, self.delete(ALL, found))

    def test_cluster_of_which_only_one_name_is_known(self):
        balancer = but(
            BALANCER,
            name=f"kube_service_{UUID}_a",
            description=b.FOR_SERVICE.replace(b.UUID, UUID),
            created_at=b.ago(60),
        )
        node = b.resource(Api.BALANCER_PARTS, "m", NODE, role="member")
        balancer = but(balancer, parts=(node,))
        seen = b.of_whole_cloud(b.cloud(balancer), Scope())
        write = actions.DeleteResource(balancer)
        self.assertEqual(YES, self.ask(seen, write, subject=UUID))

    def test_its_own_objects_hold_nothing(self):
        seen = b.of_whole_cloud(b.cloud(LEFT), ALL)
        own = Referrer("it", UUID, b.PROJECT, frozenset([LEFT.id]))
        seen = seen.but(referrers=Known({LEFT.id: [own]}))
        write = actions.DeleteResource(LEFT)
        self.assertEqual(YES, self.ask(seen, write, subject=b.STACK))

    def test_object_that_was_not_read_so(self):
        secret = b.obj(kinds.SECRET, "s", labels={kinds.UUID_LABEL: UUID})
        seen = b.of_whole_cloud(b.cloud(), ALL, [but(secret, labels={})])
        write = actions.DeleteObject(secret)
        self.assertEqual(
            "It is unknown.", self.ask(seen, write, subject=b.STACK)
        )

    def test_lost_server(self):
        by_id = (Flag.DELETE_SERVER, "vm")
        lives = "Magnum still has its cluster."
        claim = b.resource(Api.VOLUMES, "v", "pvc-1", claim_cluster=UUID)
        self.check(
            self.delete,
            {
                "named": (LIVING, LOST, by_id, YES),
                "no flag": (LIVING, LOST, "It needs --delete-server vm."),
                "no cluster named": (ALL, LOST, by_id, UNNAMED),
                "an object has its ID": (
                    LIVING,
                    [*LOST, but(MACHINE, name="x")],
                    by_id,
                    "An object claims it.",
                ),
                "an object has its name": (
                    LIVING,
                    [*LOST, but(MACHINE, name=NODE, server_id="")],
                    by_id,
                    "An object claims it.",
                ),
                "its port": (LIVING, [LEFT], by_id, YES),
                "its port, no flag": (LIVING, [LEFT], lives),
                "a running server's port": (
                    LIVING,
                    [LEFT, LOST[0]],
                    by_id,
                    lives,
                ),
                "a new machine's port": (
                    LIVING,
                    [LEFT, but(MACHINE, name=NODE)],
                    by_id,
                    lives,
                ),
                "the router": (LIVING, [ROUTER], by_id, lives),
                "data": (LIVING, [claim], by_id, Flag.DELETE_VOLUMES, lives),
            },
        )

    def test_objects(self):
        secret = b.obj(
            kinds.SECRET,
            "s",
            labels={kinds.UUID_LABEL: UUID},
            created_at=b.ago(60),
        )
        self.check(
            self.delete,
            {
                "labelled": (ALL, [secret], YES),
                "young": (
                    ALL,
                    [but(secret, created_at=b.NOW)],
                    "It is too young.",
                ),
                "only its name": (
                    ALL,
                    [but(secret, name=f"{b.STACK}-ca", labels={})],
                    "No label names the cluster.",
                ),
                "living": (LIVING, [secret], "Magnum still has it."),
                "a Machine": (
                    ALL,
                    [but(secret, kind=kinds.MACHINE)],
                    "It has a controller.",
                ),
                "a Cluster": (
                    ALL,
                    [but(secret, kind=kinds.CLUSTER)],
                    "It has a controller.",
                ),
            },
        )

    def test_unread(self):
        def ask(action, down):
            seen = b.of_whole_cloud(
                b.cloud(LEFT, LOST[0], but(LOST[1], id="own")), ALL, [secret]
            )
            if isinstance(down, Api):
                seen = worlds.with_unknown(seen, down)
            else:
                seen = seen.with_list(down, Unknown(b.failure(down)))
            return self.ask(seen, action, subject=b.STACK)

        secret = b.obj(kinds.SECRET, "s", labels={kinds.UUID_LABEL: UUID})
        port, obj = actions.DeleteResource(LEFT), actions.DeleteObject(secret)
        server = actions.DeleteResource(LOST[0])
        cells = "The compute services were not read."
        self.check(
            ask,
            {
                "cells": (port, Api.COMPUTE_SERVICES, cells),
                "cells, for an object": (obj, Api.COMPUTE_SERVICES, cells),
                "Clusters": (
                    server,
                    kinds.CLUSTER,
                    "The Clusters were not read.",
                ),
                "Machines": (
                    port,
                    kinds.MACHINE,
                    "The Machines were not read.",
                ),
                "the object itself": (
                    obj,
                    kinds.SECRET,
                    "The Secrets were not read.",
                ),
            },
        )
