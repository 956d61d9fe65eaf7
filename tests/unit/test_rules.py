"""Tables of snapshots, with the outcome or the causes that each must give."""

import fixtures
import testtools

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.cloud import Server
from magnum_cluster_api_fix.model.cloud import ServerGroup
from magnum_cluster_api_fix.model.objects import Reference
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.snapshot import Call
from magnum_cluster_api_fix.model.snapshot import CloudView
from magnum_cluster_api_fix.model.snapshot import Failure
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Problem
from magnum_cluster_api_fix.rules import judge
from magnum_cluster_api_fix.rules import wording
from tests.unit.builders import PROJECT
from tests.unit.builders import STACK
from tests.unit.builders import cluster
from tests.unit.builders import deletion
from tests.unit.builders import group
from tests.unit.builders import obj

LIVE = Topology(("blue",))
M, OSM, OSS = kinds.MACHINE_KINDS
MACHINE_SET = Reference(kinds.CAPI, "MachineSet", "gone")
DRAINING = ("DrainingSucceeded", "False", "Draining", "1 pod")


def nova(*names, **fields):
    servers = tuple(Server(name, name, PROJECT) for name in names)
    return CloudView(servers=servers, **fields)


def forbidden(service, resource):
    return (Failure(Call(service, "list", resource), Problem.FORBIDDEN),)


def refusing(message):
    failed = ("InstanceReady", "False", "InstanceDeleteFailed", message)
    return deletion(obj(OSS, "m", failed, server_id="id"))


NO_LIST = CloudView(failures=forbidden("Nova", "servers"))
NO_OSS = forbidden("Kubernetes", kinds.OS_SERVER.resource)
DOWN = (Failure(Call("Nova", "list", "servers"), Problem.DOWN),)
MEMBER = (ServerGroup("g", f"{STACK}-blue", PROJECT, ("pet",)),)
OWN = f"{STACK}-blue-2-x"

OUTCOMES = {
    "nothing left": (deletion(), "finish"),
    "fresh request": (deletion(topology=LIVE), "start"),
    "last second": (deletion(row=group(age=1440), topology=LIVE), "start"),
    "old request": (deletion(row=group(age=1441), topology=LIVE), "expire"),
    "skewed clock": (deletion(row=group(age=-5), topology=LIVE), "start"),
    "no stamp": (deletion(row=group(age=None), topology=LIVE), "expire"),
    "failed, live": (
        deletion(row=group(status="DELETE_FAILED", age=None), topology=LIVE),
        "leave",
    ),
    "never asked for": (
        deletion(row=group(status="CREATE_FAILED", age=None)),
        "leave",
    ),
    "Cluster unread": (deletion(cluster=None, cluster_read=False), "wait"),
    "only part listed": (deletion(whole_cluster=False), "wait"),
    "Nova not asked": (deletion(cloud=None), "wait"),
    "Nova down": (deletion(cloud=CloudView(failures=DOWN)), "wait"),
    "Nova forbids": (deletion(cloud=NO_LIST), "finish"),
    "Nova forbids, no Cluster": (
        deletion(cloud=NO_LIST, cluster=None),
        "wait",
    ),
    "Nova forbids a repair": (
        deletion(cloud=NO_LIST, policy=Policy(strict=True)),
        "wait",
    ),
    "RBAC forbids": (deletion(failures=NO_OSS), "finish"),
    "RBAC forbids, no Cluster": (
        deletion(failures=NO_OSS, cluster=None),
        "wait",
    ),
    "named server": (deletion(cloud=nova(OWN)), "wait"),
    "longer group's server": (
        deletion(cloud=nova(OWN), others=[group("blue-2")]),
        "finish",
    ),
    "claimed server": (
        deletion(cloud=nova(OWN, claimed_ids=frozenset([OWN]))),
        "finish",
    ),
    "member": (deletion(cloud=nova("pet", server_groups=MEMBER)), "wait"),
    "similar name": (deletion(cloud=nova(f"{STACK}-blues-x")), "finish"),
    "unlabelled, by name": (deletion(obj(OSS, OWN, labels={})), "wait"),
}

CAUSES = {
    "nothing known": (deletion(obj(M)), ["in-progress"]),
    "draining": (deletion(obj(M, "m", DRAINING)), ["draining"]),
    "new condition outranks a stale old one": (
        deletion(
            obj(
                M,
                "m",
                ("Deleting", "True", "WaitingForVolumeDetach"),
                DRAINING,
            )
        ),
        ["volume-detach"],
    ),
    "timed-out drain is over": (
        deletion(
            obj(
                M,
                "m",
                DRAINING,
                references=(Reference(OSM.group, OSM.name, "m"),),
            ),
            obj(OSM, server_id="id"),
        ),
        ["in-progress"],
    ),
    "root before symptom": (
        deletion(
            obj(M, "m", DRAINING, finalizers=("a.io/b",)),
            cluster=cluster(spec_paused=True),
        ),
        ["paused", "draining", "unknown-finalizer"],
    ),
    "Cluster's annotation does not stop Machines": (
        deletion(obj(M), cluster=cluster(annotations={kinds.PAUSED: ""})),
        ["in-progress"],
    ),
    "owner gone before 1.9": (
        deletion(obj(M, owners=(MACHINE_SET,))),
        ["in-progress"],
    ),
    "owner gone since": (
        deletion(obj(M, owners=(MACHINE_SET,), new_style=True)),
        ["owner-missing"],
    ),
    "upgrade does not hold a deletion": (
        deletion(
            obj(kinds.DEPLOYMENT, deleted_at=None),
            cluster=cluster(("TopologyReconciled", "False", "UpgradePending")),
        ),
        ["in-progress"],
    ),
    "deleted while being built": (deletion(obj(OSS)), ["in-progress"]),
    "and still there later": (
        deletion(obj(OSS), row=group(age=31)),
        ["never-provisioned"],
    ),
    "locked": (refusing("Instance is locked"), ["server-locked"]),
    "policy": (refusing("Policy doesn't allow it"), ["cloud-policy"]),
    "other refusal": (refusing("409 in task_state"), ["cloud-refused"]),
    "provider says why": (
        deletion(
            obj(
                OSS,
                "m",
                ("OpenStackAuthenticationSucceeded", "False"),
                server_id="id",
            )
        ),
        ["credential-refused"],
    ),
    "cloud outage is no cause of a drain": (
        deletion(obj(M, "m", DRAINING), cloud=CloudView(failures=DOWN)),
        ["draining"],
    ),
}


class RulesTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.judge = judge.Judge(judge.load_rules())

    def test_outcomes(self):
        self.assertEqual(
            {name: expected for name, (_, expected) in OUTCOMES.items()},
            {
                name: judge.outcome_of(case).value
                for name, (case, _) in OUTCOMES.items()
            },
        )

    def test_causes(self):
        self.assertEqual(
            {name: expected for name, (_, expected) in CAUSES.items()},
            {
                name: [b.cause.code for b in self.judge.explain(case)]
                for name, (case, _) in CAUSES.items()
            },
        )

    def test_rule_that_raises_or_yields_nonsense_completes_nothing(self):
        log = self.useFixture(fixtures.FakeLogger())
        rules = {"raises": lambda _: 1 / 0, "nonsense": lambda _: ["text"]}
        verdict = judge.Judge(rules).judge(deletion(obj(M), row=group(age=31)))
        self.assertEqual(
            "Deletion requested 2026-01-31T11:29:00Z. This is taking longer "
            "than expected. [in-progress] Cluster API is deleting what is "
            "left. Left: 1 Machine (m). Next step (tenant): Wait; if nothing "
            "changes, ask the operator to run `magnum-cluster-api-fix "
            "explain`.",
            wording.waiting(verdict),
        )
        for name in rules:
            self.assertIn(f"Rule {name} failed and is skipped.", log.output)

    def test_reason_does_not_depend_on_the_order_of_objects(self):
        machines = [obj(M, f"m{n}", (*DRAINING[:3], str(n))) for n in range(5)]
        first, second = (
            wording.waiting(self.judge.judge(deletion(*order)))
            for order in (machines, machines[::-1])
        )
        self.assertEqual(first, second)
        self.assertIn("5 Machines (m0, m1, m2 and 2 more)", first)
