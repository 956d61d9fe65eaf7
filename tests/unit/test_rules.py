"""Tables of snapshots, with the causes that each must give."""

import dataclasses
import itertools
import sys

import fixtures

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.objects import Reference
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import judge
from magnum_cluster_api_fix.rules import wording
from tests.unit import tables
from tests.unit.builders import cloud
from tests.unit.builders import cluster
from tests.unit.builders import deletion
from tests.unit.builders import group
from tests.unit.builders import obj

M, OSM, OSS = kinds.MACHINE_KINDS
MACHINE_SET = Reference(kinds.CAPI, "MachineSet", "gone")
DEPLOYMENT = Reference(kinds.CAPI, "MachineDeployment", "gone")
DRAINING = ("DrainingSucceeded", "False", "Draining", "1 pod")
NOT_ASKED = cloud(unread=list(Api))


def refusing(message, view=NOT_ASKED):
    failed = ("InstanceReady", "False", "InstanceDeleteFailed", message)
    return deletion(obj(OSS, "m", failed, server_id="id"), cloud=view)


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
    "a MachineSet's owner gone": (
        deletion(obj(kinds.MACHINE_SET, owners=(DEPLOYMENT,), new_style=True)),
        ["owner-missing"],
    ),
    "a MachineSet's owner gone before 1.9": (
        deletion(obj(kinds.MACHINE_SET, owners=(DEPLOYMENT,))),
        ["in-progress"],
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
        deletion(obj(OSS), of=group(age=31)),
        ["no-progress"],
    ),
    "never built, with an error": (
        deletion(obj(OSS, errors=("no such image",))),
        ["never-provisioned"],
    ),
    "locked": (refusing("Instance is locked"), ["server-locked"]),
    "lock of a server that has gone": (
        refusing("Instance is locked", cloud()),
        ["in-progress"],
    ),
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
        deletion(obj(M, "m", DRAINING), cloud=cloud(down=[Api.SERVERS])),
        ["draining"],
    ),
}


def codes(case):
    return [b.cause.code for b in judge.Judge().deletion(case).blockers]


class RulesTest(tables.TableTestCase):
    def test_causes(self):
        self.check(codes, CAUSES)

    def test_rule_that_raises_or_yields_nonsense_is_the_cause(self):
        sound = Blocker(catalog.DRAINING, "Words.")

        def yielding(**fields):
            return lambda _: [dataclasses.replace(sound, **fields)]

        rules = {
            "raises": lambda _: 1 / 0,
            "exits": lambda _: sys.exit(),
            "is no function": 7,
            "returns a number": lambda _: 7,
            "yields text": lambda _: ["text"],
            "never ends": lambda _: itertools.repeat(sound),
            "has no cause": yielding(cause="code"),
            "has names for objects": yielding(objects=("m",)),
            "has IDs for servers": yielding(servers=("vm",)),
            "has no text for detail": yielding(detail=None),
            "has numbers for a command": yielding(command=(7,)),
        }
        for name, rule in rules.items():
            log = self.useFixture(fixtures.FakeLogger())
            judging = judge.Judge([rule])
            for _ in range(2):
                verdict = judging.deletion(deletion(obj(M), of=group(age=5)))
                self.assertRegex(
                    wording.waiting(verdict),
                    r"Z\. \[rule-failed\] .* Next step \(operator\)",
                    name,
                )
            self.assertEqual(1, log.output.count("Traceback"), name)

    def test_stall_is_announced_and_never_in_progress(self):
        verdict = judge.Judge().deletion(deletion(obj(M), of=group(age=31)))
        self.assertIn(
            "11:29:00Z. This is taking longer than expected. [no-progress] "
            "Nothing happens to Machine m. It waits for Cluster API's core",
            wording.waiting(verdict),
        )

    def test_reason_does_not_depend_on_the_order_of_objects(self):
        machines = [obj(M, f"m{n}", (*DRAINING[:3], str(n))) for n in range(5)]
        first, second = (
            wording.waiting(judge.Judge().deletion(deletion(*order)))
            for order in (machines, machines[::-1])
        )
        self.assertEqual(first, second)
        self.assertIn("node m0 and 4 more. Left: 5 Machines.", first)
