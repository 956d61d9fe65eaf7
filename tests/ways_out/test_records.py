"""Causes in Magnum's own records: a request that was lost or has failed."""

from tests.functional.base import GROUP
from tests.ways_out import walk as walks
from tests.ways_out.walk import OPERATOR
from tests.ways_out.walk import TENANT
from tests.ways_out.walk import Case
from tests.ways_out.walk import do
from tests.ways_out.walk import run


def old_request(walk):
    walk.start().set_group(GROUP, status="DELETE_IN_PROGRESS")
    walk.age(walk.cluster, days=30)
    walk.cluster.set_row(status="UPDATE_IN_PROGRESS")
    walk.deleting = True
    walk.lab.run()


def stored_reason(walk):
    """The tenant has no ``explain``, and must find the same command."""
    walk.advice = walk.record().status_reason


def resize_lost(walk):
    cluster = walk.start()
    cluster.set_group(GROUP, status="UPDATE_IN_PROGRESS", node_count=2)
    cluster.set_row(status="UPDATE_IN_PROGRESS")


def update_failed(walk):
    walk.start(0).set_row(status="UPDATE_FAILED", status_reason="An error.")
    walk.group = None


def create_failed(walk):
    cluster = walk.start(0)
    cluster.add_group_row(GROUP, status="CREATE_FAILED", status_reason="No.")


def create_the_group(walk):
    walk.lab.run()
    walk.assert_group_deleted(walk.cluster)
    walk.cluster.create_group(GROUP)


def never_created(walk):
    cluster = walk.start(0)
    walk.lab.kube.delete("Cluster", cluster.stack_id)
    cluster.set_row(status="CREATE_IN_PROGRESS", api_address=None)
    for name in cluster.groups():
        cluster.set_group(name, status="CREATE_IN_PROGRESS")
    walk.group = None


def helm_fails(walk):
    faults = walk.lab.kube.faults
    walk.cluster = walk.lab.create_cluster(
        labels={"auto_scaling_enabled": "true"}, workers=0, wait=False
    )
    faults.inject(500, query="owner%3Dhelm")
    walk.group = None
    return faults.clear


def expect_a_deletion(walk):
    walk.deleting = True


def only_the_record(walk):
    walk.start()
    walk.delete()
    walk.lab.controllers.settle()


def has_gone(walk):
    walk.assertIsNone(walk.record())


CASES = {
    "old_request": Case(
        "request-lapsed",
        TENANT,
        old_request,
        [stored_reason, run("nodegroup delete")],
        explained=True,
    ),
    "autoscaler_not_installed": Case(
        "finish-failed",
        OPERATOR,
        helm_fails,
        [do("Fix the error that the conductor logs")],
    ),
    "resize_lost": Case(
        "request-lost", TENANT, resize_lost, [run("cluster resize")], minutes=3
    ),
    "update_failed": Case(
        "operation-failed",
        TENANT,
        update_failed,
        [run("--reset-status")],
        explained=True,
    ),
    "create_failed": Case(
        "operation-failed",
        TENANT,
        create_failed,
        [run("nodegroup delete"), do("create it again", create_the_group)],
        explained=True,
    ),
    "never_created": Case(
        "cluster-missing",
        TENANT,
        never_created,
        [run("cluster delete"), expect_a_deletion],
        minutes=3,
    ),
    "only_the_record": Case(
        "nothing-left",
        OPERATOR,
        only_the_record,
        [run("repair"), has_gone],
        explained=True,
    ),
}


@walks.table(CASES)
class RecordsTest(walks.Walk):
    pass
