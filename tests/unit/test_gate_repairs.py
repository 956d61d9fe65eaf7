"""The gate's rules for the objects that a repair changes."""

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.permissions import Flag
from tests.unit import builders as b
from tests.unit.gates import YES
from tests.unit.gates import GateTestCase
from tests.unit.gates import but

MACHINE = b.held(kinds.MACHINE)
STAYING = but(MACHINE, deleted_at=None)
CHILD = b.held(kinds.OS_MACHINE, "child", owners=(b.ref(kinds.MACHINE),))
GREEN = b.held(kinds.MACHINE, "g", labels={kinds.GROUP_LABEL: "green"})
MOVED = but(GREEN, annotations={kinds.DELETE_FOR_MOVE: ""})
GOING = b.cluster(deleted_at=b.ago(60))
PAUSED = b.cluster(spec_paused=True)
ENTRY = Topology(("blue",))
HOOK = f"{kinds.PRE_DRAIN_HOOK}/a"
OTHERS = "example.org/backup"
NOT_OWN = "It is not an object of this operation."
NOT_BEGUN = "Its deletion has not begun."
COPIED = "A move has copied it."


class UnblockTest(GateTestCase):
    def test_restore_certificates(self):
        record = b.record(status="UPDATE_FAILED")
        write, flag = actions.RestoreCertificates(record), Flag.RESET_STATUS
        other = but(write, cluster=but(record, uuid="other"))
        self.check(
            self.ask,
            {
                "asked": (b.snapshot(record), write, flag, YES),
                "not asked": (
                    b.snapshot(record),
                    write,
                    "It needs --reset-status.",
                ),
                "another": (
                    b.snapshot(record),
                    other,
                    flag,
                    "It is another cluster.",
                ),
                "going": (
                    b.snapshot(record, cluster=GOING),
                    write,
                    flag,
                    "Its Cluster is going.",
                ),
            },
        )

    def test_unpause(self):
        def ask(obj, others, *flags):
            seen = b.of_group(MACHINE, *others, cluster=PAUSED)
            return self.ask(seen, actions.Unpause(obj), *flags)

        self.check(
            ask,
            {
                "the Cluster": (PAUSED, [], Flag.UNPAUSE, YES),
                "its Machine": (MACHINE, [], Flag.UNPAUSE, YES),
                "no flag": (PAUSED, [], "It needs --unpause."),
                "another group's": (GREEN, [GREEN], Flag.UNPAUSE, NOT_OWN),
                "moved": (PAUSED, [MOVED], Flag.UNPAUSE, COPIED),
            },
        )

    def test_unpause_what_the_control_plane_waits_for(self):
        network = b.obj(kinds.OS_CLUSTER, "osc", labels={}, deleted_at=None)

        def ask(name):
            group = b.group(name, "UPDATE_IN_PROGRESS", None)
            seen = b.snapshot(b.record(group), network)
            write = actions.Unpause(network)
            return self.ask(seen, write, Flag.UNPAUSE, subject=group.uuid)

        self.check(
            ask,
            {
                "for the masters": ("default-master", YES),
                "for workers": ("blue", NOT_OWN),
            },
        )

    def test_the_masters_repair_unpauses_the_cluster(self):
        masters = b.group("default-master", "CREATE_IN_PROGRESS", None)
        seen = b.of_group(of=masters, cluster=PAUSED)
        write = actions.Unpause(PAUSED)
        self.assertEqual(
            YES, self.ask(seen, write, Flag.UNPAUSE, subject=masters.uuid)
        )

    def test_annotate(self):
        hooks = dict.fromkeys((HOOK, kinds.CONTROL_PLANE_HOOK), "")
        held = but(MACHINE, annotations=hooks)

        def ask(keys, flags, machine=held, fields=()):
            seen = b.of_group(machine, **dict(fields))
            write = actions.Annotate(machine, dict.fromkeys(keys))
            return self.ask(seen, write, *flags)

        drain, volumes = kinds.EXCLUDE_DRAIN, kinds.EXCLUDE_VOLUME_WAIT
        skip, lift = [Flag.SKIP_DRAIN], [(Flag.LIFT_HOOK, "a")]
        etcd = [kinds.CONTROL_PLANE_HOOK], [(Flag.LIFT_HOOK, "kcp-cleanup")]
        self.check(
            ask,
            {
                "drain": ([drain, volumes], skip, YES),
                "drain, no flag": ([drain], lift, "It needs --skip-drain."),
                "volumes, no flag": (
                    [volumes],
                    lift,
                    "It needs --skip-drain.",
                ),
                "hook": ([HOOK], lift, YES),
                "hook, named whole": ([HOOK], [(Flag.LIFT_HOOK, HOOK)], YES),
                "hook, after a drain": (
                    [drain, HOOK],
                    skip,
                    "It needs --lift-hook a.",
                ),
                "no hook": (["x/a"], lift, "x/a is no hook of it."),
                "etcd's": (*etcd, "etcd needs it."),
                "etcd's, with its Cluster": (
                    *etcd,
                    held,
                    {"cluster": GOING},
                    YES,
                ),
                "the autoscaler's deletion": (
                    [drain],
                    skip,
                    held,
                    {"topology": ENTRY},
                    YES,
                ),
                "a Machine that stays": (
                    [drain],
                    skip,
                    STAYING,
                    {"topology": ENTRY},
                    NOT_BEGUN,
                ),
                "another group's": ([drain], skip, GREEN, NOT_OWN),
            },
        )


class TakeOverTest(GateTestCase):
    def test_delete_object(self):
        def ask(snapshot, obj=STAYING):
            return self.ask(snapshot, actions.DeleteObject(obj))

        below = b.cloud(b.server("vm", "child"))
        paused = but(CHILD, annotations={kinds.PAUSED: ""})
        self.check(
            ask,
            {
                "no server": (b.of_group(STAYING, CHILD), YES),
                "a server below": (
                    b.of_group(STAYING, CHILD, cloud=below),
                    "OpenStackMachine child has a server.",
                ),
                "Nova is down": (
                    b.of_group(STAYING, cloud=b.cloud(down=[Api.SERVERS])),
                    "The servers were not read.",
                ),
                "not begun": (b.of_group(STAYING, topology=ENTRY), NOT_BEGUN),
                "paused": (
                    b.of_group(STAYING, cluster=PAUSED),
                    "Its Cluster is paused.",
                ),
                "an object is paused": (
                    b.of_group(STAYING, paused),
                    "One of its objects is paused.",
                ),
                "moved": (b.of_group(STAYING, MOVED), COPIED),
                "another version": (
                    b.of_group(but(STAYING, node="n")),
                    NOT_OWN,
                ),
                "the Cluster": (
                    b.of_cluster(cluster=GOING),
                    GOING,
                    "Only a request deletes it.",
                ),
            },
        )

    def test_release(self):
        def ask(snapshot, obj=MACHINE, *flags):
            write = actions.RemoveFinalizers(obj, obj.finalizers)
            return self.ask(snapshot, write, *flags)

        def alone(obj, *flags, **fields):
            return b.of_group(obj, **fields), obj, *flags

        young = but(MACHINE, deleted_at=b.ago(29))
        hooked = but(MACHINE, annotations={HOOK: ""})
        both = b.held(kinds.MACHINE, also=[OTHERS])
        cycle = but(MACHINE, owners=(b.ref(kinds.OS_MACHINE, "child"),))
        named, word = (Flag.REMOVE_FINALIZER, OTHERS), Flag.INFRASTRUCTURE_GONE
        running, down = b.cloud(b.server()), b.cloud(down=[Api.SERVERS])
        self.check(
            ask,
            {
                "nothing behind it": (*alone(MACHINE), YES),
                "just old enough": (
                    *alone(but(MACHINE, deleted_at=b.ago(30))),
                    YES,
                ),
                "young": (*alone(young), "It is too young."),
                "young, in a teardown": (*alone(young, Flag.TEARDOWN), YES),
                "it stays": (*alone(STAYING), "It is not being deleted."),
                "a server": (
                    *alone(MACHINE, word, cloud=running),
                    f"{MACHINE} has a server.",
                ),
                "Nova is down": (
                    *alone(MACHINE, cloud=down),
                    "The servers were not read.",
                ),
                "the operator's word": (
                    *alone(MACHINE, word, cloud=down),
                    YES,
                ),
                "a hook": (*alone(hooked), "A hook holds it."),
                "a child": (
                    b.of_group(MACHINE, CHILD),
                    f"{CHILD} must go first.",
                ),
                "a cycle": (b.of_group(cycle, CHILD), cycle, YES),
                "not begun": (*alone(MACHINE, topology=ENTRY), NOT_BEGUN),
                "another group's": (*alone(GREEN), NOT_OWN),
                "a third party's too": (
                    *alone(both),
                    f"It needs --remove-finalizer {OTHERS}.",
                ),
                "which is named": (*alone(both, named), YES),
                "the Cluster": (
                    b.of_cluster(cluster=GOING),
                    GOING,
                    "It needs --teardown.",
                ),
                "the Cluster, in a teardown": (
                    b.of_cluster(cluster=GOING),
                    GOING,
                    Flag.TEARDOWN,
                    YES,
                ),
            },
        )

    def test_third_partys_finalizer(self):
        obj = b.held(kinds.MACHINE, also=[OTHERS, "example.org/more"])
        write = actions.RemoveFinalizers(obj, (OTHERS,))
        self.check(
            lambda seen: self.ask(
                seen, write, (Flag.REMOVE_FINALIZER, OTHERS)
            ),
            {
                "with its server": (
                    b.of_group(obj, cloud=b.cloud(b.server())),
                    YES,
                ),
                "paused": (
                    b.of_group(obj, cluster=PAUSED),
                    "Its Cluster is paused.",
                ),
            },
        )

    def test_release_of_the_openstack_cluster(self):
        obj = b.held(
            kinds.OS_CLUSTER, "osc", labels={}, infrastructure=b.made("net")
        )
        network = b.resource(Api.NETWORKS, "net", b.NETWORK_NAME)
        blind = b.cloud(forbidden=[Api.ROUTERS])

        def ask(view, *flags):
            seen = b.of_cluster(obj, cloud=view)
            write = actions.RemoveFinalizers(obj, obj.finalizers)
            return self.ask(seen, write, *flags)

        left = "The provider has resources left to delete."
        self.check(
            ask,
            {
                "nothing left": (b.cloud(), YES),
                "a network": (
                    b.cloud(network),
                    Flag.INFRASTRUCTURE_GONE,
                    left,
                ),
                "that a teardown keeps": (
                    b.cloud(network),
                    Flag.TEARDOWN,
                    YES,
                ),
                "unread": (blind, "The routers were not read."),
                "the operator's word": (blind, Flag.INFRASTRUCTURE_GONE, YES),
            },
        )

    def test_any_object(self):
        elsewhere = but(MACHINE, provider_id="aws:///i-1")

        def ask(snapshot, action):
            return self.ask(snapshot, action)

        def release(obj):
            return actions.RemoveFinalizers(obj, obj.finalizers)

        self.check(
            ask,
            {
                "the one named": (b.of_object(MACHINE), release(MACHINE), YES),
                "one below it": (
                    b.of_object(STAYING, CHILD),
                    release(CHILD),
                    YES,
                ),
                "one above it": (
                    b.of_object(CHILD, MACHINE),
                    release(MACHINE),
                    NOT_OWN,
                ),
                "in another cloud": (
                    b.of_object(elsewhere),
                    release(elsewhere),
                    f"Nova does not know what runs {elsewhere}.",
                ),
                "Magnum's are in Nova": (
                    b.of_group(elsewhere),
                    release(elsewhere),
                    YES,
                ),
                "nobody deletes it": (
                    b.of_object(STAYING),
                    actions.DeleteObject(STAYING),
                    "Nobody has asked for its deletion.",
                ),
                "no record to end": (
                    b.of_object(MACHINE),
                    actions.UninstallAutoscaler(b.STACK),
                    "Magnum has no record of it.",
                ),
            },
        )
