"""The gate's rules for the conductor, asked for writes that nothing plans.

Each table has a write that is admitted, and then takes one thing away.
"""

from magnum_cluster_api_fix.engine import gate
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import rotation
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.snapshot import Policy
from tests.unit import builders as b
from tests.unit import fakes
from tests.unit.gates import BLUE
from tests.unit.gates import GONE
from tests.unit.gates import YES
from tests.unit.gates import GateTestCase
from tests.unit.gates import but

CLUSTER = b.cluster()
GOING = b.cluster(deleted_at=b.NOW)
PAUSED = b.cluster(spec_paused=True)
ENTRY = Topology(("blue", "green"))
MACHINE = b.held(kinds.MACHINE)
MOVED = but(MACHINE, annotations={kinds.DELETE_FOR_MOVE: ""})
IDLE = b.record(status="UPDATE_COMPLETE")
NOT_LATELY = "Nobody has lately asked for its deletion."
NOT_ASKED = "Nobody has asked for its deletion."
ONLY_A_GROUP = "Only a node group is deleted."
OBJECTS_LEFT = "It has objects left."
SERVERS_LEFT = "Nova has servers of it."
NOT_OWN = "It is not an object of this operation."


def requested(*objects, age=60, **fields):
    """A cluster whose deletion Cluster API has yet to be told of."""
    fields = {"cluster": CLUSTER, "of": b.deleting_record(age=age), **fields}
    return b.of_cluster(*objects, **fields)


def over(*objects, **fields):
    """A cluster of which nothing is left but its Secrets."""
    return b.of_cluster(*objects, **{"has_secret": True, **fields})


class AnyWriteTest(GateTestCase):
    def test_what_is_refused_whatever_the_write(self):
        destroy = actions.DestroyRecords((b.group(),))
        write = actions.SetStatus(b.group(), "UPDATE_FAILED", None)
        done = b.group(status="DELETE_COMPLETE")
        self.check(
            self.ask,
            {
                "fresh": (b.of_group(), destroy, YES),
                "cached": (
                    b.of_group(is_cached=True),
                    destroy,
                    "Its reads are from a cache.",
                ),
                "unread": (
                    b.of_group(cluster_read=False),
                    destroy,
                    "The Clusters were not read.",
                ),
                "unknown kind": (
                    b.of_group(),
                    object(),
                    "The gate does not know this kind of write.",
                ),
                "a status destroys nothing": (
                    b.of_group(is_cached=True),
                    write,
                    YES,
                ),
                "nor does a note": (
                    b.of_group(is_cached=True),
                    actions.AddNote(IDLE, done, ""),
                    YES,
                ),
                "this status does": (
                    b.of_group(MACHINE),
                    but(write, status="DELETE_COMPLETE"),
                    OBJECTS_LEFT,
                ),
                "with nothing left": (
                    b.of_group(),
                    but(write, status="DELETE_COMPLETE"),
                    YES,
                ),
                "unless the record has it": (
                    b.of_group(MACHINE),
                    actions.SetStatus(done, "DELETE_COMPLETE", None),
                    YES,
                ),
            },
        )


class StartTest(GateTestCase):
    def test_remove_entry(self):
        def ask(snapshot, name="blue", cluster=CLUSTER, **more):
            return self.ask(
                snapshot, actions.RemoveTopologyEntry(cluster, name), **more
            )

        def asked(age=60, **fields):
            return b.of_group(of=b.group(age=age, **fields), topology=ENTRY)

        before = b.record(b.group(), b.group("green"))
        later = b.snapshot(b.record(b.group("green")), record_before=before)
        alive = "Its node group has not been deleted."
        self.check(
            ask,
            {
                "recent": (asked(), YES),
                "a day old": (asked(1440), YES),
                "older": (asked(1441), NOT_LATELY),
                "no stamp": (asked(None), NOT_LATELY),
                "a posted stamp": (
                    asked(status="CREATE_IN_PROGRESS"),
                    NOT_LATELY,
                ),
                "a default group's stamp": (
                    asked(is_default=True),
                    NOT_LATELY,
                ),
                "another group": (asked(), "green", "It is another's entry."),
                "the cluster's request": (
                    requested(),
                    "It is another's entry.",
                ),
                "a namesake": (
                    asked(),
                    "blue",
                    but(CLUSTER, uid="old"),
                    "It is another Cluster.",
                ),
                "no Cluster": (
                    b.of_group(cluster=None),
                    "It is another Cluster.",
                ),
                "its record went during a change": (later, YES),
                "its record stays": (later, "green", alive),
                "it never had one": (later, "red", alive),
                "the cluster's went too": (
                    later.but(record=None),
                    "Magnum has no record of it.",
                ),
            },
        )

    def test_delete_cluster(self):
        def ask(snapshot, now=CLUSTER):
            reads = fakes.Now(b.of_cluster(), *filter(None, [now]))
            return self.ask(
                snapshot, actions.DeleteCluster(CLUSTER), now=reads
            )

        taken = but(CLUSTER, labels={kinds.UUID_LABEL: "other"})
        bare = but(CLUSTER, labels={})
        later = b.snapshot(IDLE, record_before=IDLE)
        self.check(
            ask,
            {
                "recent": (requested(), YES),
                "without a label": (requested(), bare, YES),
                "old": (requested(age=1441), NOT_LATELY),
                "not asked": (b.snapshot(IDLE), NOT_LATELY),
                "a group's request": (b.of_group(), ONLY_A_GROUP),
                "it has gone": (requested(), None, GONE),
                "made anew": (
                    requested(),
                    but(CLUSTER, uid="new"),
                    "It is another Cluster.",
                ),
                "labelled anew": (
                    requested(),
                    taken,
                    "Its label names another cluster.",
                ),
                "its record went during a change": (
                    later.but(record=None),
                    YES,
                ),
                "and it has no label": (
                    later.but(record=None),
                    bare,
                    "It names no cluster.",
                ),
                "its record stays": (later, "Magnum still has it."),
            },
        )

    def test_the_version_that_was_judged_is_deleted(self):
        newer = but(CLUSTER, resource_version="2")
        secret = b.obj(kinds.SECRET, b.UUID, resource_version="3")
        now = fakes.Now(requested(), newer, secret)
        asked = gate.Gate(requested(), Permissions(), now, b.UUID)
        self.assertEqual(
            newer, asked.admit(actions.DeleteCluster(CLUSTER)).obj
        )
        add_on = actions.DeleteAddOn(kinds.SECRET, b.UUID)
        self.assertEqual(secret, asked.admit(add_on).obj)

    def test_add_ons(self):
        def ask(snapshot, name=b.UUID, label=b.UUID, kind=kinds.SECRET):
            found = b.obj(kind, name, labels={kinds.UUID_LABEL: label})
            now = fakes.Now(snapshot, *([found] if label else []))
            return self.ask(snapshot, actions.DeleteAddOn(kind, name), now=now)

        ca, provider = f"{b.STACK}-ca", f"{b.STACK}-cloud-provider"
        unknown = "Upstream gives the cluster no such object."
        later = b.snapshot(IDLE, record_before=IDLE, cluster=None)
        self.check(
            ask,
            {
                "at the start": (requested(), provider, YES),
                "at the end": (over(), provider, YES),
                "in between": (over(cluster=GOING), OBJECTS_LEFT),
                "old request": (requested(age=1441), NOT_LATELY),
                "paused": (
                    requested(cluster=PAUSED),
                    "Its Cluster is paused.",
                ),
                "moving": (requested(MOVED), "A move has copied it."),
                "partly read": (
                    requested(whole_cluster=False),
                    "Only some objects were read.",
                ),
                "a group's request": (b.of_group(), ONLY_A_GROUP),
                "a group's, with no Cluster": (
                    b.of_group(cluster=None),
                    ONLY_A_GROUP,
                ),
                "the CA at the end": (over(), ca, YES),
                "the CA at the start": (
                    requested(),
                    ca,
                    "Its deletion has not begun.",
                ),
                "the CA for a group": (b.of_group(), ca, ONLY_A_GROUP),
                "another Secret": (over(), f"{b.STACK}-own", unknown),
                "another kind": (
                    over(),
                    ca,
                    b.UUID,
                    kinds.CONFIG_MAP,
                    unknown,
                ),
                "absent": (over(), ca, None, GONE),
                "another's label": (
                    over(),
                    ca,
                    "other",
                    "Its label names another cluster.",
                ),
                "another's stack_id": (
                    over(name_taken=True),
                    ca,
                    "Another cluster has that stack_id.",
                ),
                "but its own UUID": (over(name_taken=True), YES),
                "another's Secret": (
                    requested(has_secret=True, secret_owner="other"),
                    provider,
                    "It is another's.",
                ),
                "an unread Secret": (
                    over(has_secret=None),
                    ca,
                    "It is unverified.",
                ),
                "made after its record went": (
                    later.but(record=None),
                    provider,
                    YES,
                ),
                "made after the request": (
                    later.but(record=b.deleting_record()),
                    YES,
                ),
                "made for a living cluster": (
                    later,
                    "The cluster is not being deleted.",
                ),
            },
        )

    def test_autoscaler(self):
        self.check(
            lambda seen, name: self.ask(
                seen, actions.UninstallAutoscaler(name)
            ),
            {
                "its own": (requested(), b.STACK, YES),
                "another": (
                    requested(),
                    "kube-other",
                    "Another cluster has that stack_id.",
                ),
                "not asked": (b.snapshot(IDLE), b.STACK, NOT_LATELY),
                "an unread Secret": (
                    over(has_secret=None),
                    b.STACK,
                    "It is unverified.",
                ),
            },
        )

    def test_drain_timeout(self):
        def ask(machine=MACHINE, option=60, seconds=60, **fields):
            policy = Policy(drain_timeout=option)
            seen = b.of_group(
                MACHINE, machine, policy=policy, **(fields or {})
            )
            return self.ask(seen, actions.SetDrainTimeout(machine, seconds))

        unset = "The option drain_timeout does not say so."
        green = b.held(kinds.MACHINE, "g", labels={kinds.GROUP_LABEL: "green"})
        self.check(
            ask,
            {
                "as the option says": (YES,),
                "one second": (MACHINE, 1, 1, YES),
                "shorter": (MACHINE, 60, 1, unset),
                "no option": (MACHINE, 0, 0, unset),
                "it stays": (
                    b.held(kinds.MACHINE, "x", deleted_at=None),
                    "It is not being deleted.",
                ),
                "another group's": (green, NOT_OWN),
            },
        )
        self.assertEqual("Its deletion has not begun.", ask(topology=ENTRY))


class EndTest(GateTestCase):
    def test_group_record(self):
        def ask(snapshot, record=None):
            doomed = (record or b.group(),)
            return self.ask(
                snapshot, actions.DestroyRecords(doomed), subject=BLUE
            )

        def seeing(*found, **fields):
            return b.of_group(cloud=b.cloud(*found, **fields))

        quick = Policy(wait_for_machines=False)
        green = b.server("g", f"{b.STACK}-green-x")
        unlisted = [b.failure(kinds.OS_SERVER, Problem.FORBIDDEN)]
        cached = frozenset([Api.SERVERS])
        self.check(
            ask,
            {
                "nothing left": (b.of_group(), YES),
                "it had failed": (
                    b.of_group(of=b.group("blue", "DELETE_FAILED", None)),
                    YES,
                ),
                "not asked": (
                    b.of_group(of=b.group("blue", "UPDATE_COMPLETE", None)),
                    NOT_ASKED,
                ),
                "another record": (
                    b.of_group(),
                    b.group("green"),
                    "They are another's.",
                ),
                "an entry": (
                    b.of_group(topology=ENTRY),
                    "Its deletion has not begun.",
                ),
                "a Machine": (b.of_group(MACHINE), OBJECTS_LEFT),
                "one without a label": (
                    b.of_group(but(MACHINE, labels={})),
                    OBJECTS_LEFT,
                ),
                "a server": (seeing(b.server()), SERVERS_LEFT),
                "another group's server": (seeing(green), YES),
                "and no Cluster": (
                    b.of_group(cloud=b.cloud(green), cluster=None),
                    SERVERS_LEFT,
                ),
                "partly read": (
                    b.of_group(whole_cluster=False),
                    "Only some objects were read.",
                ),
                "a kind not read": (
                    b.of_group(kinds_read=kinds.TREE[:-1]),
                    "The OpenStackServers were not read.",
                ),
                "a failed list": (
                    b.of_group(failures=[b.failure(kinds.SECRET)]),
                    "It cannot list secrets.",
                ),
                "a list that upstream lacks too": (
                    b.of_group(failures=unlisted),
                    YES,
                ),
                "Nova is down": (
                    seeing(down=[Api.SERVERS]),
                    "The servers were not read.",
                ),
                "Nova was not asked": (
                    seeing(unread=[Api.SERVER_GROUPS]),
                    "The server groups were not read.",
                ),
                "a cell may be down": (
                    seeing(down=[Api.COMPUTE_SERVICES]),
                    "The compute services were not read.",
                ),
                "Nova forbids it": (seeing(forbidden=[Api.SERVERS]), YES),
                "Nova's old answer": (
                    seeing(remembered=cached),
                    "Its servers are cached.",
                ),
                "verify_servers is off": (
                    b.of_group(
                        cloud=b.cloud(down=[Api.SERVERS]),
                        policy=Policy(verify_servers=False),
                    ),
                    YES,
                ),
                "wait_for_machines is off": (
                    b.of_group(MACHINE, policy=quick),
                    YES,
                ),
                "with a MachineDeployment": (
                    b.of_group(b.held(kinds.DEPLOYMENT), policy=quick),
                    "Its MachineDeployment is left.",
                ),
                "which is unread": (
                    b.of_group(kinds_read=(), policy=quick),
                    "The MachineDeployments were not read.",
                ),
                "with no Cluster": (
                    b.of_group(MACHINE, policy=quick, cluster=None),
                    OBJECTS_LEFT,
                ),
            },
        )

    def test_cluster_records(self):
        record = b.deleting_record(age=60)
        no_stack = but(record, stack_id=None)
        down = b.cloud(down=[Api.SERVERS])
        other = but(record, uuid="other")
        for write in (
            lambda of: actions.HandOver(of, b.NOW),
            actions.DeleteCertificates,
            lambda of: actions.DestroyRecords((*of.groups, of)),
        ):
            self.check(
                self.ask,
                {
                    "nothing left": (over(), write(record), YES),
                    "another cluster": (
                        over(),
                        write(other),
                        "They are another's.",
                    ),
                    "a Cluster": (
                        over(cluster=GOING),
                        write(record),
                        OBJECTS_LEFT,
                    ),
                    "a server": (
                        over(cloud=b.cloud(b.server())),
                        write(record),
                        SERVERS_LEFT,
                    ),
                    "Nova forbids it": (
                        over(cloud=b.cloud(forbidden=[Api.SERVERS])),
                        write(record),
                        "The servers were not read.",
                    ),
                    "it never had a stack_id": (
                        over(of=no_stack, cloud=down),
                        write(no_stack),
                        YES,
                    ),
                    "wait_for_machines is off": (
                        over(
                            cluster=GOING,
                            policy=Policy(wait_for_machines=False),
                        ),
                        write(record),
                        OBJECTS_LEFT,
                    ),
                },
            )

    def test_abandon(self):
        record = b.record(b.group())
        whole = actions.DestroyRecords((*record.groups, record))
        moved = b.snapshot(record, cluster=None, cloud=b.cloud(b.server()))
        self.check(
            lambda seen, action: self.ask(seen, action, Flag.ABANDON),
            {
                "moved": (moved, whole, YES),
                "here": (
                    b.snapshot(record),
                    whole,
                    "Its Cluster is still here.",
                ),
                "some records": (
                    moved,
                    but(whole, records=(record,)),
                    "They are another's.",
                ),
            },
        )


class ChangeTest(GateTestCase):
    def test_scale(self):
        own = b.obj(kinds.DEPLOYMENT, deleted_at=None)
        ranges = Topology(ranges={"blue": (2, 4)})
        outside = "The autoscaler's range does not allow it."

        def ask(count, obj=own, topology=ranges, subject=BLUE):
            record = b.record(b.group("blue", "UPDATE_IN_PROGRESS", None))
            seen = b.snapshot(record, own, topology=topology)
            return self.ask(seen, actions.Scale(obj, count), subject=subject)

        self.check(
            ask,
            {
                "the least": (2, YES),
                "the most": (4, YES),
                "fewer": (1, outside),
                "more": (5, outside),
                "no group": (3, own, ranges, b.UUID, outside),
                "no autoscaler": (3, own, Topology(), outside),
                "another cluster's": (3, but(own, name="other"), NOT_OWN),
            },
        )

    def test_taking_back_a_mark(self):
        own = b.obj(kinds.MACHINE, deleted_at=None)

        def ask(obj):
            record = b.record(b.group("blue", "UPDATE_IN_PROGRESS", None))
            unmark = actions.UnmarkNamedNode(obj)
            return self.ask(b.snapshot(record, own), unmark, subject=BLUE)

        self.check(
            ask,
            {
                "its own": (own, YES),
                "another group's": (but(own, name="x"), NOT_OWN),
            },
        )

    def test_mark_of_a_named_node(self):
        own = b.obj(kinds.MACHINE, deleted_at=None, server_id="named")

        def ask(server_id, obj=own):
            record = b.record(b.group("blue", "UPDATE_IN_PROGRESS", None))
            mark = actions.MarkNamedNode(obj, server_id)
            return self.ask(b.snapshot(record, own), mark, subject=BLUE)

        self.check(
            ask,
            {
                "named": ("named", YES),
                "another server": ("other", "It was not named."),
                "another group's": ("named", but(own, name="x"), NOT_OWN),
            },
        )

    def test_new_owner(self):
        def ask(current):
            reads = current and rotation.Reads({}, "id", current, {})
            write = actions.SetStatus(
                IDLE, IDLE.status, None, {"user_id": "new"}
            )
            return self.ask(b.snapshot(IDLE, rotation=reads), write)

        works = "Its credential works."
        login = rotation.Login("user", b.PROJECT, frozenset())
        self.check(
            ask,
            {
                "Keystone refuses the credential": (Known(None), YES),
                "it logs in": (Known(login), works),
                "Keystone is down": (Unknown(b.failure(Api.TOKENS)), works),
                "no rotation": (None, works),
            },
        )

    def test_credential(self):
        new = actions.NewCredential("id", "secret")
        secret = actions.WriteSecret(f"{b.STACK}-cloud-config", b.UUID, {})
        inside = actions.ReplaceCopy(
            kinds.SECRET, "cloud-config", new, b.STACK
        )
        add_on = actions.ReplaceCopy(kinds.SECRET, b.UUID, new)
        nodes = actions.ReplaceCopy(kinds.CLUSTER, b.STACK, new)
        seen, flag = b.snapshot(IDLE), Flag.CREDENTIAL
        others = "It is not this cluster's."
        self.check(
            self.ask,
            {
                "an operator's": (seen, secret, flag, YES),
                "a rotation": (seen.but(rotation=object()), secret, YES),
                "nobody's": (
                    seen,
                    secret,
                    "Nobody has asked for a new credential.",
                ),
                "another Secret": (seen, but(secret, name="x"), flag, others),
                "labelled for another": (
                    b.snapshot(IDLE, has_secret=True, secret_owner="other"),
                    secret,
                    flag,
                    "It is another's.",
                ),
                "paused": (
                    b.snapshot(IDLE, cluster=PAUSED),
                    secret,
                    flag,
                    "Its Cluster is paused.",
                ),
                "inside": (seen, inside, flag, YES),
                "a restart": (
                    seen,
                    actions.RestartAddOn(*kinds.WORKLOAD_ADD_ONS[0], b.STACK),
                    flag,
                    YES,
                ),
                "the tenant's own": (
                    seen,
                    but(inside, name="x"),
                    flag,
                    others,
                ),
                "inside another": (
                    seen,
                    but(inside, inside="x"),
                    flag,
                    others,
                ),
                "an add-on": (seen, add_on, flag, YES),
                "another add-on": (seen, but(add_on, name="x"), flag, others),
                "the nodes": (seen, nodes, flag, Flag.REPLACE_NODES, YES),
                "without their flag": (
                    seen,
                    nodes,
                    flag,
                    "It needs --replace-nodes.",
                ),
                "another's nodes": (
                    seen,
                    but(nodes, name="x"),
                    flag,
                    Flag.REPLACE_NODES,
                    others,
                ),
            },
        )
