"""What the gate requires before a machine is replaced."""

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.snapshot import Policy
from tests.unit import builders as b
from tests.unit import stuck
from tests.unit.gates import YES
from tests.unit.gates import GateTestCase
from tests.unit.gates import but
from tests.unit.stuck import DAY
from tests.unit.stuck import MASTER
from tests.unit.stuck import booted
from tests.unit.stuck import seen

GOING = b.cluster(deleted_at=b.NOW)
PAUSED = b.cluster(spec_paused=True)
UNASKED = "It needs --retry."
BOOTING = "It may still be booting."
MAY_HAVE_A_NODE = "It may have a Node."
IN_ETCD = "It may be a member of etcd."
NONE_GOES = "No master has to go."
NEEDED = "It may be needed."


class MachineTestCase(GateTestCase):
    def about_m(self, action, snapshot, flags=(Flag.RETRY,)):
        machine = snapshot.named(kinds.MACHINE, "m")
        return self.ask(snapshot, action(machine), *flags, subject=b.UUID)


class ReplaceTest(MachineTestCase):
    def replace(self, *arguments):
        return self.about_m(actions.ReplaceMachine, *arguments)

    def test_machine_that_never_ran(self):
        below = b.obj(
            kinds.OS_MACHINE, "infra", deleted_at=None, has_volumes=True
        )
        new = b.obj(
            kinds.MACHINE,
            deleted_at=None,
            references=(b.ref(kinds.OS_MACHINE, "infra"),),
        )
        other = b.obj(kinds.MACHINE, "other", annotations={kinds.PAUSED: ""})
        record = b.record(b.group("blue", "CREATE_IN_PROGRESS", None))

        def ask(fields, machine=new, infra=below):
            seen = b.snapshot(record, other, machine, infra, **fields)
            return self.ask(seen, actions.ReplaceMachine(machine))

        def with_server(name="infra", status="ERROR", **fields):
            return {
                "cloud": b.cloud(b.server("vm", name, status=status, **fields))
            }

        def with_volume(status):
            volume = b.resource(
                Api.VOLUMES,
                "v",
                "infra-root",
                description="Root volume for infra",
                status=status,
            )
            return {"cloud": b.cloud(volume)}

        self.check(
            ask,
            {
                "no server": ({}, YES),
                "a server without a host": (with_server(), YES),
                "a server in BUILD": (
                    with_server(status="BUILD"),
                    "Its server may run.",
                ),
                "one with the Machine's name": (
                    with_server("m", "ACTIVE"),
                    "Its server may run.",
                ),
                "it has booted": (
                    with_server(has_booted=True),
                    "Its server has run.",
                ),
                "locked": (with_server(locked=True), "Its server is locked."),
                "a volume in error": (with_volume("error"), YES),
                "a volume that is made": (
                    with_volume("creating"),
                    "Its volume is being made.",
                ),
                "as old as retry_for": (
                    {},
                    but(new, created_at=b.ago(DAY)),
                    YES,
                ),
                "older": ({}, but(new, created_at=b.ago(DAY + 1)), UNASKED),
                "tries are off": (
                    {"policy": Policy(retry_for=stuck.minutes(0))},
                    UNASKED,
                ),
                "a volume that is filled": (
                    with_volume("downloading"),
                    "Its volume is being made.",
                ),
                "a Node": ({}, but(new, node="n"), "It has had a Node."),
                "a provider ID": ({}, but(new, provider_id="x"), UNASKED),
                "going": (
                    {},
                    but(new, deleted_at=b.NOW),
                    "It is being deleted.",
                ),
                "no owner": (
                    {},
                    but(new, owners=()),
                    "Nothing would make a new machine.",
                ),
                "its Cluster is going": (
                    {"cluster": GOING},
                    "Its Cluster is going.",
                ),
                "its Cluster is paused": (
                    {"cluster": PAUSED},
                    "Its Cluster is paused.",
                ),
                "it is paused": (
                    {},
                    new,
                    but(below, annotations={kinds.PAUSED: ""}),
                    "OpenStackMachine infra is paused.",
                ),
                "the provider's object is unread": (
                    {"failures": [b.failure(kinds.OS_MACHINE)]},
                    "The OpenStackMachines were not read.",
                ),
                "Nova forbids it": (
                    {"cloud": b.cloud(forbidden=[Api.SERVERS])},
                    "The servers were not read.",
                ),
                "Nova hides it": (
                    {"cloud": b.cloud(sees_project=False)},
                    "Nova may be hiding a server.",
                ),
                "a cell may be down": (
                    {"cloud": b.cloud(down=[Api.COMPUTE_SERVICES])},
                    "The compute services were not read.",
                ),
                "Cinder forbids it": (
                    {"cloud": b.cloud(forbidden=[Api.VOLUMES])},
                    "The volumes were not read.",
                ),
                "but it has no volume": (
                    {"cloud": b.cloud(forbidden=[Api.VOLUMES])},
                    new,
                    but(below, has_volumes=False),
                    YES,
                ),
                "Cinder's old answer": (
                    {"cloud": b.cloud(remembered=frozenset([Api.VOLUMES]))},
                    "Its volumes are cached.",
                ),
            },
        )
        seen = b.snapshot(record, but(new, node="n"), below)
        self.assertEqual(
            "It is unknown.", self.ask(seen, actions.ReplaceMachine(new))
        )

    def test_old_machine_that_never_ran_goes_when_asked(self):
        old = seen(*stuck.given_up(age=DAY + 1), retry_for=0)
        self.assertEqual(YES, self.replace(old))

    def test_worker_that_booted(self):
        def before_the_probe(*planes, **fields):
            return seen(*booted(), *planes, new_style=False, **fields)

        locked = b.cloud(b.server("vm", "m", status="ACTIVE", locked=True))
        runs = b.cloud(b.server("vm", "m", status="ACTIVE", has_booted=True))
        masters = b.group(MASTER, "UPDATE_IN_PROGRESS", None)
        outdated = seen(*booted(image="old"), others=[masters])
        ageless = stuck.machine(
            "m", stuck.NO_NODE, provider_id="x", created_at=None
        )
        self.check(
            self.replace,
            {
                "asked": (seen(*booted(10), cloud=runs), YES),
                "unasked": (seen(*booted()), (), UNASKED),
                "unasked and outdated": (outdated, (), UNASKED),
                "booting": (seen(*booted(9)), BOOTING),
                "of no known age": (seen(ageless), BOOTING),
                "locked": (
                    seen(*booted(), cloud=locked),
                    "Its server is locked.",
                ),
                "the API is down": (
                    seen(*booted(), conditions=stuck.DOWN),
                    MAY_HAVE_A_NODE,
                ),
                "nobody has looked": (
                    seen(*booted(node_is=stuck.UNSEEN)),
                    MAY_HAVE_A_NODE,
                ),
                "no probe, and a ready master": (
                    before_the_probe(stuck.plane(1)),
                    YES,
                ),
                "no probe, and none": (
                    before_the_probe(stuck.plane(0)),
                    MAY_HAVE_A_NODE,
                ),
                "no probe, and unread": (
                    before_the_probe(
                        failures=[b.failure(kinds.CONTROL_PLANE)]
                    ),
                    "The KubeadmControlPlanes were not read.",
                ),
            },
        )

    def test_master_that_booted(self):
        def first(*others, age=10, image="new", **fields):
            return stuck.first_master(
                *booted(age, group=MASTER, image=image), *others, **fields
            )

        self.check(
            self.replace,
            {
                "the first": (first(stuck.machine("waiting")), YES),
                "unasked": (first(), (), UNASKED),
                "the image was corrected": (first(image="old"), (), YES),
                "but not by an open upgrade": (
                    first(
                        image="old",
                        status="UPDATE_COMPLETE",
                        others=[b.group("blue", "UPDATE_IN_PROGRESS", None)],
                    ),
                    (),
                    UNASKED,
                ),
                "booting": (first(age=9), BOOTING),
                "initialized": (first(conditions=stuck.UP), IN_ETCD),
                "no status": (first(conditions=()), IN_ETCD),
                "Magnum gave out its address": (
                    first(has_address=True),
                    IN_ETCD,
                ),
                "a worker has booted": (first(*booted(name="w")), IN_ETCD),
                "the workers are unread": (
                    first(whole_cluster=False),
                    "Only some objects were read.",
                ),
            },
        )


class MarkTest(MachineTestCase):
    def test_mark_for_removal(self):
        def mark(*arguments):
            return self.about_m(actions.MarkForRemoval, *arguments)

        def extra(age=10, old=None, wanted=1, conditions=stuck.UP, **fields):
            return seen(
                *booted(age, group=MASTER, **fields),
                *(old or stuck.ready("old", group=MASTER)),
                *stuck.ready("worker"),
                group=MASTER,
                wanted=wanted,
                conditions=conditions,
            )

        def joined(status, image):
            return extra(
                node="n", node_is=("NodeHealthy", status), image=image
            )

        leaving = stuck.ready("old", group=MASTER, deleted_at=b.NOW)
        refused = seen(
            *stuck.given_up(group=MASTER),
            *stuck.ready("old", group=MASTER),
            group=MASTER,
        )
        self.check(
            mark,
            {
                "asked": (extra(), YES),
                "unasked": (extra(), (), UNASKED),
                "the image was corrected": (extra(image="old"), (), YES),
                "it never ran": (refused, YES),
                "a worker": (seen(*booted()), "It is no master."),
                "all are wanted": (extra(wanted=2), NONE_GOES),
                "another is leaving": (extra(old=leaving), NONE_GOES),
                "no count is known": (
                    seen(*booted(group=MASTER), topology=Topology()),
                    NONE_GOES,
                ),
                "booting": (extra(9), BOOTING),
                "the API is down": (
                    extra(conditions=stuck.DOWN),
                    MAY_HAVE_A_NODE,
                ),
                "sick and outdated": (joined("Unknown", "old"), YES),
                "only sick": (joined("Unknown", "new"), NEEDED),
                "only outdated": (joined("True", "old"), NEEDED),
                "paused": (
                    extra(annotations={kinds.PAUSED: ""}),
                    "Machine m is paused.",
                ),
            },
        )
