"""The advice for a machine that booted and will never get a Node."""

from magnum_cluster_api_fix import upstream
from tests.functional.base import GROUP
from tests.functional.base import MASTER
from tests.functional.test_replacing import NO_HEALING
from tests.ways_out import walk as walks
from tests.ways_out.walk import TENANT
from tests.ways_out.walk import Case
from tests.ways_out.walk import do
from tests.ways_out.walk import run

_MEND = do("To replace the machine")


def only_worker(walk):
    mend = walk.start(0).spoil_image(GROUP)
    walk.cluster.create_group(GROUP)
    return mend


def first_master(walk):
    walk.group = MASTER
    walk.cluster = walk.lab.create_cluster(wait=False)
    return walk.cluster.spoil_image(MASTER)


def second_master(walk):
    if not upstream.can_resize_masters():
        walk.skipTest("This Magnum cannot resize the masters.")
    walk.group = MASTER
    mend = walk.start(0, labels=NO_HEALING).spoil_image(MASTER)
    walk.cluster.resize(MASTER, 3)
    return mend


def grow_again(walk):
    walk.lab.run()
    walk.assertEqual("UPDATE_COMPLETE", walk.cluster.row().status)
    walk.cluster.resize(MASTER, 3)


def operator_retries(walk):
    walk.repair(walk.cluster, "--retry", "--apply", code=0)


def case(trouble, *steps, minutes=25):
    steps = [_MEND, *steps]
    return Case("node-not-joined", TENANT, trouble, steps, minutes=minutes)


CASES = {
    "only_worker": case(only_worker, run("cluster resize")),
    "first_master": case(first_master, run("cluster resize")),
    "first_master_before_the_failure": case(
        first_master, run("cluster resize"), minutes=11
    ),
    "first_master_by_the_operator": case(first_master, operator_retries),
    "second_master": case(
        second_master, run("cluster resize"), do("resize to 3", grow_again)
    ),
}


@walks.table(CASES)
class WithoutANodeTest(walks.Walk):
    pass
