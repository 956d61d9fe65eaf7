"""What a tenant reads: its length, and the advice in it."""

import dataclasses
import itertools
import re

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import progress
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.tries import Request
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.rules import advice
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import tries
from magnum_cluster_api_fix.rules import wording
from tests.unit import builders as b
from tests.unit import replay
from tests.unit import tables
from tests.unit import test_changes as changes
from tests.unit import test_real_causes
from tests.unit import test_recordings

AIM = 400
_MACHINE_NAME = re.compile(r"kube-\w{5}(?:-[\w-]+)-\w{5}\b")


def of_change(name):
    world = replay.Replay(name)
    return b.plan(world.observe_as_recorded()).verdicts


def of_create(name):
    world = test_real_causes.world_of(name)
    depth = test_real_causes.Depth.POLL
    plan = test_real_causes.plan_for(world, "CREATE_IN_PROGRESS", depth)
    return plan.verdicts


def of_deletion(name):
    faults = test_recordings.RECORDED[name].faults
    return [test_recordings.verdict_on(name, faults, test_recordings.QUIET)]


COMMON = {
    "quota": (of_create, "create-quota"),
    "no host": (of_create, "create-no-host"),
    "no flavor": (of_create, "create-bad-flavor"),
    "quota of floating IPs": (of_change, "kubeadm/fip-quota"),
    "quota of an autoscaled group": (of_change, "kubeadm/autoscaled-quota"),
    "healthy": (of_change, "kubeadm-0.3/healthy-slow-cni-create"),
    "no network plugin": (of_change, "kubeadm/cni-never-ready"),
    "no Node": (of_change, "kubeadm-0.3/group-never-joins"),
    "no image in an upgrade": (of_change, "kubeadm-0.3/upgrade-image-deleted"),
    "API down": (of_change, "kubeadm-0.3/api-down-early"),
    "manager down": (of_change, "kubeadm-0.3/cabpk-down-unnamed"),
    "budget": (of_deletion, "core/1.13.2-pdb"),
    "slow pod": (of_deletion, "core/1.13.2-stuck"),
    "pause": (of_deletion, "core/1.13.2-paused-spec"),
    "lock": (of_deletion, "provider/locked"),
    "port": (of_deletion, "provider/cluster-port"),
    "credential": (of_deletion, "provider/revoked"),
}


def reasons(verdicts):
    """Yield the reasons of the records, and that of their cluster."""
    for verdict in verdicts:
        # A group that waits repeats the reason of the one that it waits for.
        yield wording.waiting(verdict.root)
    if of_groups := [each for each in verdicts if each.work.group]:
        yield wording.of_groups(of_groups)


class LengthTest(tables.TableTestCase):
    def test_common_causes_fit(self):
        def too_long(verdicts_of, name):
            # With a node group's UUID at its real length.
            found = (
                re.sub(r"uuid-[\w-]+", "0" * 36, reason)
                for reason in reasons(verdicts_of(name))
            )
            return [(len(each), each) for each in found if len(each) > AIM]

        self.check(too_long, {k: (*row, []) for k, row in COMMON.items()})

    def test_no_machine_is_named_twice(self):
        def repeats(verdicts_of, name):
            named = map(_MACHINE_NAME.findall, reasons(verdicts_of(name)))
            return [names for names in named if len(names) > len(set(names))]

        self.check(repeats, {k: (*row, []) for k, row in COMMON.items()})

    def test_the_cause_comes_first_and_the_mark_last(self):
        verdicts = of_create("create-quota")
        for reason in (
            wording.waiting(verdicts[0], has_failed=True),
            wording.of_groups(verdicts, has_failed=True),
        ):
            self.assertRegex(
                reason,
                r"^\[quota-exceeded\] Nova refused to create a server: .* 0 "
                r"of 1 machine ready\. Next step .*\[note:followed\] .{1,25}$",
            )
            self.assertLessEqual(len(reason), AIM)


EVERY_CAUSE = {
    name: cause
    for name, cause in vars(catalog).items()
    # Only a deletion can have this one.
    if isinstance(cause, Cause) and cause is not catalog.REQUEST_EXPIRED
}
DELETES_THE_CLUSTER = re.compile(
    r"cluster delete|[Dd]elete the (new )?cluster|--teardown|--abandon"
)


def advised(cause, operation, group_name, status, group_status):
    group = group_name and b.group(group_name, group_status, age=None)
    record = b.record(*filter(None, [group]), status=status)
    change = Change(b.snapshot(record), group, operation=operation)
    blocker = Blocker(advice.in_a_change(cause, change), "")
    return wording.step(blocker, change)


class AdviceTest(tables.TableTestCase):
    def harmful(self, operations, statuses, group_statuses):
        groups = (None, "default-master", "default-worker", "blue")
        situations = list(
            itertools.product(operations, groups, statuses, group_statuses)
        )

        def found(cause):
            said = {advised(cause, *each) for each in situations}
            return sorted(filter(DELETES_THE_CLUSTER.search, said))

        self.check(found, {k: (v, []) for k, v in EVERY_CAUSE.items()})

    def test_no_resize_or_upgrade_advises_deleting_its_cluster(self):
        statuses = ("UPDATE_IN_PROGRESS", "UPDATE_FAILED", "CREATE_FAILED")
        self.harmful([Operation.RESIZE, Operation.UPGRADE], statuses, statuses)

    def test_nor_does_anything_once_the_cluster_has_been_created(self):
        self.harmful(
            [Operation.CREATE, Operation.MACHINE_DELETION],
            ("CREATE_COMPLETE", "UPDATE_IN_PROGRESS", "UPDATE_FAILED"),
            ("CREATE_COMPLETE", "CREATE_IN_PROGRESS", "CREATE_FAILED"),
        )

    def test_nor_does_a_master_that_is_lost_after_the_create(self):
        masters = b.group("default-master", "CREATE_COMPLETE", age=None)
        change = Change(
            b.snapshot(b.record(masters, status="CREATE_COMPLETE")),
            masters,
            operation=Operation.CREATE,
            request=Request.FEWER_MASTERS,
        )
        self.assertIn("ask the operator", tries.next_try(change))

    def test_no_command_lacks_its_id(self):
        def lacking(cause):
            busy = "UPDATE_IN_PROGRESS"
            said = (
                advised(cause, operation, "blue", busy, busy)
                for operation in (Operation.RESIZE, Operation.UPGRADE)
            )
            return [each for each in said if not each or " ID`" in each]

        self.check(lacking, {k: (v, []) for k, v in EVERY_CAUSE.items()})

    def test_what_a_refused_create_leads_to(self):
        def command(*situation):
            said = advised(*situation)
            return re.findall(r"`openstack coe (\w+ \w+)", said)

        new, busy = "CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS"
        create, worker = Operation.CREATE, "default-worker"
        other, gone = catalog.CREATE_REFUSED, catalog.NO_IMAGE_OR_FLAVOR
        self.check(
            command,
            {
                "cluster": (
                    gone,
                    create,
                    worker,
                    new,
                    new,
                    ["cluster delete"],
                ),
                "group": (
                    other,
                    create,
                    "blue",
                    busy,
                    new,
                    ["nodegroup delete"],
                ),
                "healing": (gone, create, "blue", busy, "CREATE_COMPLETE", []),
                "resize": (
                    *(other, Operation.RESIZE, worker, busy, busy),
                    ["cluster resize"],
                ),
                "resize that upstream would refuse to take back": (
                    *(gone, Operation.RESIZE, worker, busy, busy),
                    [],
                ),
                "upgrade": (
                    *(gone, Operation.UPGRADE, "blue", busy, busy),
                    ["cluster upgrade"],
                ),
            },
        )


def in_a_try(*objects, count=1):
    """The record says no-capacity, and the conductor has tried again."""
    began = b.ago(40)
    stored = progress.Progress(began, 1, 1, began, tries=count)
    notes = {progress.ANNOTATION: progress.render({"uuid-blue": stored})}
    snapshot = changes.seen(
        *objects, began=40, cluster=b.cluster(annotations=notes)
    )
    (group,) = snapshot.record.groups
    group = dataclasses.replace(group, reason="[no-capacity] No host.")
    record = dataclasses.replace(snapshot.record, groups=(group,))
    return snapshot.but(record=record)


def building(age):
    below = changes.live(
        kinds.OS_MACHINE, "m", age=age, server_id="vm", server_status="BUILD"
    )
    return changes.machine(age=age), below


class TryTest(tables.TableTestCase):
    def test_the_last_cause_stays_until_a_server_has_started(self):
        def cause(snapshot):
            found = changes.verdict_on(snapshot).blockers[0].cause
            return found.code, found.actor.value, found.is_evidence

        kept = ("no-capacity", "operator", False)
        going = b.obj(kinds.OS_MACHINE, errors=("Instance is in ERROR",))
        self.check(
            cause,
            {
                "the old one leaves": (in_a_try(going), kept),
                "the new one is built": (in_a_try(*building(0)), kept),
                "from a large volume": (in_a_try(*building(7)), kept),
                "for too long": (
                    in_a_try(*building(11)),
                    ("no-progress", "operator", False),
                ),
                "it has started": (
                    in_a_try(*changes.booted(0)),
                    ("in-progress", "tenant", False),
                ),
                "no try was made": (
                    in_a_try(*building(0), count=0),
                    ("in-progress", "tenant", False),
                ),
            },
        )
