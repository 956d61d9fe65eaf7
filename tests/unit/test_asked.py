"""Which stuck machines a request replaces, and which request is advised."""

import functools

from magnum_cluster_api_fix.command.common import dry_run
from magnum_cluster_api_fix.decide.change import asked
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.rules import tries
from tests.unit import builders as b
from tests.unit import stuck
from tests.unit import tables
from tests.unit import test_recorded_changes as recorded
from tests.unit.stuck import DAY
from tests.unit.stuck import MASTER
from tests.unit.stuck import booted
from tests.unit.stuck import first_master
from tests.unit.stuck import ready
from tests.unit.stuck import seen

BLUE, MASTERS, UPGRADE = "uuid-blue", f"uuid-{MASTER}", None
DELETED = ["delete Machine m"]
MARKED = ["mark Machine m to be removed first"]
NAMED = {"annotations": {kinds.DELETE_FIRST: "yes"}}
CAN_RESIZE = Policy(can_resize_masters=True)


def writes(plan):
    kinds_of_write = (actions.ReplaceMachine, actions.MarkForRemoval)
    return b.writes(plan.planned, *kinds_of_write)


def beside_a_master(objects, **fields):
    return seen(
        *objects,
        *ready("old", group=MASTER, image="old"),
        group=MASTER,
        **fields,
    )


def master(age=10, **fields):
    return booted(age, group=MASTER, **fields)


def sick(name="m"):
    silent = ("NodeHealthy", "Unknown")
    return master(name=name, image="old", node=name, node_is=silent)


class AskedTest(tables.TableTestCase):
    def test_what_a_request_replaces(self):
        def replaced(snapshot, named):
            decide = functools.partial(asked.by_a_request, named)
            return writes(dry_run.plan(decide, snapshot, Permissions()))

        two = (*booted(), *booted(name="n"))
        self.check(
            replaced,
            {
                "the same count": (seen(*booted()), BLUE, DELETED),
                "tries are off": (seen(*booted(), retry_for=0), BLUE, DELETED),
                "it never ran": (
                    seen(*stuck.given_up(age=9 * DAY)),
                    BLUE,
                    DELETED,
                ),
                "another group": (seen(*booted()), "uuid-green", []),
                "booting": (seen(*booted(9)), BLUE, []),
                "it had a Node": (seen(*booted(node="n")), BLUE, []),
                "the API is down": (
                    seen(*booted(), conditions=stuck.DOWN),
                    BLUE,
                    [],
                ),
                "more, for an open operation": (
                    seen(*booted(), wanted=2, stored={}),
                    BLUE,
                    DELETED,
                ),
                "more, as a new request": (
                    seen(*booted(), wanted=2),
                    BLUE,
                    [],
                ),
                "fewer, which removes it": (
                    seen(*booted(), *ready("r")),
                    BLUE,
                    [],
                ),
                "fewer, which removes one of two": (
                    seen(*two),
                    BLUE,
                    [*DELETED, "delete Machine n"],
                ),
                "fewer, with a named node": (
                    seen(*two, *ready("r", **NAMED), wanted=2),
                    BLUE,
                    [],
                ),
                "an upgrade's extra worker": (
                    seen(*booted(), *ready("r", image="old")),
                    UPGRADE,
                    DELETED,
                ),
                "an outdated worker": (
                    seen(*booted(image="old")),
                    UPGRADE,
                    [],
                ),
                "the first master": (first_master(*master()), BLUE, DELETED),
                "an upgrade's extra master": (
                    beside_a_master(master()),
                    UPGRADE,
                    MARKED,
                ),
                "but not for the workers": (
                    beside_a_master(master()),
                    BLUE,
                    [],
                ),
                "a master that is wanted": (
                    beside_a_master(master(), wanted=2),
                    MASTERS,
                    [],
                ),
                "a sick, outdated master": (
                    beside_a_master(sick()),
                    UPGRADE,
                    MARKED,
                ),
                "two of those": (
                    beside_a_master((*sick(), *sick("n"))),
                    UPGRADE,
                    [],
                ),
            },
        )

    def test_a_poll_replaces_only_a_master_whose_image_was_corrected(self):
        refused = stuck.given_up(age=1, group=MASTER, image="old")
        unseen = booted(group=MASTER, image="old")
        unseen = (
            stuck.machine(
                "m",
                stuck.NO_NODE,
                ("UpToDate", "True"),
                group=MASTER,
                provider_id="x",
            ),
            unseen[1],
        )
        self.check(
            lambda snapshot: writes(b.plan(snapshot)),
            {
                "a worker": (seen(*booted(60), began=60), []),
                "the first master": (first_master(*master(60), began=60), []),
                "an extra master": (beside_a_master(master(60), began=60), []),
                "corrected": (beside_a_master(master(image="old")), MARKED),
                "but still booting": (
                    beside_a_master(master(9, image="old")),
                    [],
                ),
                "but long ago": (
                    beside_a_master(
                        master(2 * DAY, image="old"), began=DAY + 1
                    ),
                    [],
                ),
                "already marked": (
                    beside_a_master(master(image="old", **NAMED)),
                    [],
                ),
                "it never ran": (
                    beside_a_master(refused, retry_for=0),
                    MARKED,
                ),
                "the first": (first_master(*master(image="old")), DELETED),
                "before the control plane knows": (first_master(*unseen), []),
            },
        )

    def test_recordings_of_the_real_controllers(self):
        def done(name, permissions):
            more = {"depth": Depth.FULL} if permissions else {}
            snapshot = recorded.snapshot_of(name, **more)
            return [
                w.split()[0] for w in writes(b.plan(snapshot, permissions))
            ]

        retry = b.repair(Flag.RETRY)
        self.check(
            done,
            {
                "corrected": ("corrected-no-healing", retry, ["mark"]),
                "first master": ("never-init-no-way-out", retry, ["delete"]),
                "first master, unasked": ("never-init-no-way-out", None, []),
                "group of one": ("group-never-joins", retry, ["delete"]),
                "without the flag": ("group-never-joins", b.repair(), []),
                "healthy": ("healthy-slow-cni-create", retry, []),
                "API down": ("api-down-half-failed", retry, []),
            },
        )

    def test_advice(self):
        def advice(snapshot):
            said = tries.next_try(b.decision(snapshot).verdicts[0].work)
            return said.removeprefix("To replace the machine, ")

        workers = b.group(
            "default-worker", "UPDATE_COMPLETE", None, node_count=4
        )
        resize = "run `openstack coe cluster resize uuid"
        others = [o for n in "abc" for o in ready(n, group=MASTER)]
        fourth = (*master(), *others)
        self.check(
            advice,
            {
                "a worker": (
                    seen(*booted()),
                    f"{resize} 1 --nodegroup {BLUE}`.",
                ),
                "booting": (seen(*booted(9)), ""),
                "the API is down": (
                    seen(*booted(), conditions=stuck.DOWN),
                    "",
                ),
                "the first master": (
                    first_master(*master(), others=[workers]),
                    f"{resize} 4 --nodegroup {workers.uuid}`.",
                ),
                "an extra master": (
                    beside_a_master(master()),
                    "request the upgrade again.",
                ),
                "marked": (beside_a_master(master(**NAMED)), ""),
                "the only master, with etcd": (
                    seen(*master(), group=MASTER),
                    "",
                ),
                "a master that is wanted": (
                    seen(*fourth, group=MASTER, wanted=5, policy=CAN_RESIZE),
                    f"{resize} 3 --nodegroup {MASTERS}`, and when that is "
                    "complete resize to 5.",
                ),
                "where Magnum cannot resize masters": (
                    seen(
                        *fourth,
                        group=MASTER,
                        wanted=5,
                        status="CREATE_IN_PROGRESS",
                        cluster_status="CREATE_IN_PROGRESS",
                    ),
                    "delete the new cluster and create it again.",
                ),
            },
        )
