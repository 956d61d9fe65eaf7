"""Pauses, hooks, drains and credentials in a repair."""

import base64
import dataclasses
import json

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Offer
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.rotation import Login
from magnum_cluster_api_fix.model.rotation import Reads
from magnum_cluster_api_fix.rules import wording
from tests.unit import builders as b
from tests.unit import tables

M = kinds.MACHINE
HOOK = f"{kinds.PRE_DRAIN_HOOK}/backup"
ON = f"on Machine {b.NODE}"
FAILED = ("DrainingSucceeded", "False", "DrainingFailed")
DIAL = '"https://192.0.2.1:6443/api": dial tcp 192.0.2.1:6443: i/o timeout'
CUT_OFF = (*FAILED, f"unable to get node n: Get {DIAL}")
CORDON = "failed to cordon Node n: failed to cordon Node:"
THIRD_PARTY = (Flag.REMOVE_FINALIZER, "a.io/b")
UNREAD = (b.failure(kinds.OS_MACHINE),)


def machine(*annotations, conditions=(), also=(), **fields):
    marked = dict.fromkeys(annotations, "")
    held = b.held(
        M, b.NODE, *conditions, annotations=marked, also=also, node="n"
    )
    return b.of_group(held, **fields)


# A snapshot, the flags, and then all writes and all flags that are lacking.
STEPS = {
    "paused": (machine(kinds.PAUSED), [], ([], ["--unpause"])),
    "unpaused, and left to its controller": (
        machine(kinds.PAUSED),
        [Flag.UNPAUSE],
        ([f"unpause Machine {b.NODE}"], []),
    ),
    "moved": (
        machine(kinds.PAUSED, kinds.DELETE_FOR_MOVE),
        [Flag.UNPAUSE],
        ([], []),
    ),
    "moved, with no pause": (machine(kinds.DELETE_FOR_MOVE), [], ([], [])),
    "perhaps moved": (
        machine(kinds.PAUSED, failures=UNREAD),
        [Flag.UNPAUSE],
        ([], []),
    ),
    "perhaps moved, with a named finalizer": (
        machine(also=["a.io/b"], failures=UNREAD),
        [THIRD_PARTY],
        ([], []),
    ),
    "a named finalizer needs no Nova": (
        machine(also=["a.io/b"], cloud=b.cloud(down=[Api.SERVERS])),
        [THIRD_PARTY],
        ([f"remove finalizer a.io/b from Machine {b.NODE}"], []),
    ),
    "hook": (machine(HOOK), [], ([], ["--lift-hook"])),
    "hook by its short name": (
        machine(HOOK),
        [(Flag.LIFT_HOOK, "backup")],
        ([f"remove annotation {HOOK} {ON}"], []),
    ),
    "another hook": (
        machine(HOOK),
        [(Flag.LIFT_HOOK, "back")],
        ([], ["--lift-hook"]),
    ),
    "drain": (
        machine(),
        [Flag.SKIP_DRAIN],
        ([f"add annotation {kinds.EXCLUDE_DRAIN} {ON}"], []),
    ),
    "drain and volumes, with no API": (
        machine(conditions=[CUT_OFF]),
        [Flag.SKIP_DRAIN],
        (
            [
                f"add annotation {kinds.EXCLUDE_DRAIN}, "
                f"add annotation {kinds.EXCLUDE_VOLUME_WAIT} {ON}"
            ],
            [],
        ),
    ),
}


def data(**entry):
    auth = {
        "application_credential_id": "i",
        "application_credential_secret": "s",
    }
    clouds = json.dumps({"clouds": {"default": {"auth": auth, **entry}}})
    return {"clouds.yaml": base64.b64encode(clouds.encode()).decode()}


MEMBER = Login("user", b.PROJECT, frozenset(["member"]))
FIT = Offer("a", data(), MEMBER, is_application_credential=True)
PASSWORD = Offer("a", data(), MEMBER)
# Its Secret holds a credential that works.
READS = Reads({}, "old", Known(MEMBER), {})
LIVING = machine(has_secret=True, rotation=READS)
GOING = b.of_cluster(cluster=b.cluster(deleted_at=b.NOW), has_secret=False)
FORBIDDEN, DOWN = (
    Unknown(Failure(Call(Verb.GET, Api.KEY_PAIRS), problem))
    for problem in (Problem.FORBIDDEN, Problem.DOWN)
)


def offer(**fields):
    return [dataclasses.replace(FIT, **fields)]


def login(**fields):
    return offer(login=dataclasses.replace(MEMBER, **fields))


def running_on(*roles):
    current = Known(dataclasses.replace(MEMBER, roles=frozenset(roles)))
    return LIVING.but(rotation=dataclasses.replace(READS, current=current))


def key_pair(answer, current=READS.current):
    return LIVING.but(
        record=dataclasses.replace(LIVING.record, key_pair="key"),
        rotation=Reads({}, "old", current, {"user": answer, "heir": answer}),
    )


# A snapshot, the offers, whether the Secret is written, and words of the step.
CREDENTIALS = {
    "fit": (LIVING, [FIT], "its users can read this credential", True),
    "a lost role": (running_on("member", "lb"), [FIT], "role lb", False),
    "an administrator's roles": (
        running_on("admin", "manager", "member"),
        [FIT],
        "must stay valid",
        True,
    ),
    "the current one not tried": (
        machine(has_secret=True),
        [FIT],
        "could not check",
        False,
    ),
    "key pair": (key_pair(Known(True)), [FIT], "must stay valid", True),
    "no key pair": (key_pair(Known(False)), [FIT], "key pair key", False),
    "Nova down": (key_pair(DOWN), [FIT], "Nova is unavailable", False),
    "key pair hidden, same user": (key_pair(FORBIDDEN), [FIT], "valid", True),
    "key pair hidden, another user": (
        key_pair(FORBIDDEN),
        login(user_id="heir"),
        "Nova forbids",
        False,
    ),
    "key pair hidden, nothing to lose": (
        key_pair(FORBIDDEN, Known(None)),
        login(user_id="heir"),
        "valid",
        True,
    ),
    "its own": (LIVING, offer(clusters=frozenset([b.UUID])), "valid", True),
    "another's": (GOING, offer(clusters=frozenset("x")), "cluster x", False),
    "another region": (
        machine(has_secret=True, secret_region="one"),
        offer(data=data(region_name="two")),
        "region two, not one",
        False,
    ),
    "no region anywhere": (
        machine(has_secret=False),
        [FIT],
        "needs the cluster's region_name",
        False,
    ),
    "one of two": (LIVING, [PASSWORD, FIT], "it must stay valid", True),
    "two fit": (LIVING, [FIT, *offer(name="b")], "choose one", False),
    "password": (LIVING, [PASSWORD], "not just an application", False),
    "admin": (LIVING, login(roles=frozenset(["admin"])), "role admin", False),
    "service": (
        LIVING,
        login(roles=frozenset(["service"])),
        "role service",
        False,
    ),
    "unrestricted": (LIVING, offer(unrestricted=True), "unrestricted", False),
    "no login": (
        LIVING,
        offer(login=None, problem="HTTP 401"),
        "HTTP 401",
        False,
    ),
    "other project": (GOING, login(project_id="x"), "for project x", False),
    "password, for a cluster that goes": (
        GOING,
        [PASSWORD],
        "can delete it",
        True,
    ),
    "but not before it does": (
        b.of_cluster(cluster=b.cluster(), has_secret=True),
        [PASSWORD],
        "lives on",
        False,
    ),
    "Secret unread": (machine(), [FIT], "cannot say", False),
    "another's Secret": (
        machine(has_secret=True, secret_owner="x"),
        [FIT],
        "another cluster",
        False,
    ),
    "another's Cluster": (
        b.of_cluster(has_secret=True, name_taken=True),
        [FIT],
        "another cluster",
        False,
    ),
    "no stack_id": (
        b.of_cluster(of=b.deleting_record(stack_id=None)),
        [FIT],
        "no stack_id",
        False,
    ),
    "none offered": (
        b.of_group(b.held(kinds.OS_SERVER), has_secret=False),
        [],
        "add --credential",
        False,
    ),
}


class UnblockTest(tables.TableTestCase):
    def test_steps(self):
        def decided(snapshot, flags):
            plan = b.plan(snapshot, b.repair(*flags))
            lacks = {g.flag.value for step in plan.steps for g in step.lacks}
            writes = b.writes(plan.planned)
            writes = [w for w in writes if "status reason" not in w]
            return writes, sorted(lacks)

        self.check(decided, STEPS)

    def test_only_a_failed_connection_skips_the_wait_for_volumes(self):
        def skips(snapshot):
            plan = b.plan(snapshot, b.repair(Flag.SKIP_DRAIN))
            (write,) = (w for w in b.writes(plan.planned) if ON in w)
            return kinds.EXCLUDE_VOLUME_WAIT in write

        def saying(*condition):
            return machine(conditions=[condition])

        pod = "Pod default/client.timeout-0: cannot evict pod"
        webhook = 'admission webhook "a.io" denied the request:'
        probe = b.cluster(("RemoteConnectionProbe", "False"))
        cases = {
            "probe": (machine(cluster=probe), True),
            "cordon": (saying(*FAILED, f"{CORDON} Patch {DIAL}"), True),
            "pod": (saying("Deleting", "True", "DrainingNode", pod), False),
            "webhook's words": (
                saying(*FAILED, f"{CORDON} {webhook} {CUT_OFF[-1]}"),
                False,
            ),
            "another Machine": (
                b.of_group(
                    b.held(M, node="m"), b.held(M, "other", CUT_OFF, node="n")
                ),
                False,
            ),
        }
        self.check(skips, cases)

    def test_control_planes_hook_is_lifted_only_with_its_cluster(self):
        hook = kinds.CONTROL_PLANE_HOOK

        def is_lifted(snapshot):
            return {
                any(hook in write for write in b.writes(plan.planned))
                for name in (hook, "kcp-cleanup")
                for plan in [
                    b.decision(snapshot, b.repair((Flag.LIFT_HOOK, name)))
                ]
            }

        held = b.held(M, annotations={hook: ""})
        live, going = b.cluster(), b.cluster(deleted_at=b.NOW)
        cases = {
            "live": (machine(hook), {False}),
            "deletion not begun": (b.of_cluster(held, cluster=live), {False}),
            "object, live": (b.of_object(held, cluster=live), {False}),
            "object, unread": (b.of_object(held, cluster_read=False), {False}),
            "object, absent": (b.of_object(held), {True}),
            "terminating": (b.of_cluster(held, cluster=going), {True}),
        }
        self.check(is_lifted, cases)

    def test_rule_and_repair_agree_on_third_parties_finalizers(self):
        def is_third_partys(kind, name):
            seen = b.of_object(b.obj(kind, finalizers=(name,), owners=()))
            plan = b.plan(seen, b.repair(Flag.INFRASTRUCTURE_GONE))
            codes = [each.cause.code for each in plan.verdicts[0].blockers]
            lacks = [g.value for step in plan.steps for g in step.lacks]
            return {"unknown-finalizer" in codes, name in lacks}

        stateful = kinds.Kind("apps", "StatefulSet", "statefulsets")
        aws = kinds.Kind(
            kinds.INFRASTRUCTURE_GROUP, "AWSMachine", "awsmachines"
        )
        cases = {
            name: (kind, name, {expected})
            for kind, name, expected in (
                (stateful, "apps.example.org/backup", True),
                (stateful, "example.org/apps", True),
                (aws, f"backup.{aws.group}", True),
                (aws, f"{aws.group}.example.org/backup", True),
                (aws, f"awsmachine.{aws.group}", False),
                (aws, aws.resource, False),
            )
        }
        self.check(is_third_partys, cases)

    def test_tenant_is_told_of_an_override(self):
        plan = b.plan(machine(), b.repair(Flag.SKIP_DRAIN))
        told = plan.planned[0].actions[-1]
        self.assertEqual(
            ("blue", wording.DRAIN_SKIPPED), (told.record.name, told.note)
        )

    def test_credentials(self):
        def is_written(snapshot, offers, words):
            steps = b.decision(snapshot, b.repair(offers=tuple(offers))).steps
            (step,) = (s for s in steps if s.task is Task.SET_CREDENTIAL)
            if words not in step.detail:
                return step.detail
            return step.result is Result.PLANNED

        self.check(is_written, CREDENTIALS)

    def test_nodes_are_replaced_only_with_their_flag(self):
        seen = machine(
            has_secret=True,
            rotation=READS,
            topology=Topology(has_credential=True),
        )

        def replaces(*flags):
            plan = b.plan(seen, b.repair(*flags, offers=(FIT,)))
            lacks = [g.flag for step in plan.steps for g in step.lacks]
            return f"Cluster {b.STACK}" in " ".join(
                b.writes(plan.planned)
            ), lacks

        self.assertEqual((False, [Flag.REPLACE_NODES]), replaces())
        self.assertEqual((True, []), replaces(Flag.REPLACE_NODES))

    def test_plan_warns_that_volumes_are_not_awaited(self):
        steps = b.decision(machine(conditions=[CUT_OFF]), b.repair()).steps
        (step,) = (s for s in steps if s.task is Task.SKIP_DRAIN)
        self.assertIs(Result.REFUSED, step.result)
        self.assertIn("can be lost", step.detail)
