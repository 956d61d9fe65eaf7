"""Causes in the cluster's credential."""

from lab.magnum import pristine
from tests.ways_out import walk as walks
from tests.ways_out.walk import OPERATOR
from tests.ways_out.walk import TENANT
from tests.ways_out.walk import Case
from tests.ways_out.walk import run


def revoke(walk):
    walk.lab.cloud.credentials.clear()


def remove_secret(walk):
    walk.lab.kube.delete("Secret", f"{walk.cluster.stack_id}-cloud-config")


def without(loss, request):
    def trouble(walk):
        walk.start()
        loss(walk)
        request(walk)

    return trouble


def project_gone(walk):
    cluster = walk.start(0)
    walk.lab.cloud.keystone.delete_project(cluster.project)
    walk.group, walk.deleting = None, True
    cluster.delete(walk.lab.magnum.context("operators", admin=True))


def clouds_file(walk):
    return walk.saved_on_windows(
        "clouds.yaml", {"clouds": {"spare": walk.cloud_entry()}}
    )


_REPLACE = [run("--credential", FILE=clouds_file)]
# Who replaces the credential of a living cluster, and how.
_ACTOR, _RENEW = OPERATOR, _REPLACE
if pristine.MAGNUM_VERSION >= (21, 0):
    _ACTOR, _RENEW = TENANT, [run("credential rotate")]

CASES = {
    "secret_gone": Case(
        "secret-missing",
        _ACTOR,
        without(remove_secret, walks.Walk.delete),
        _RENEW,
        ("{walk.cluster.stack_id}-cloud-config",),
    ),
    "revoked": Case(
        "credential-refused",
        _ACTOR,
        without(revoke, walks.Walk.grow),
        _RENEW,
        minutes=3,
    ),
    "revoked_before_a_groups_deletion": Case(
        "credential-refused",
        _ACTOR,
        without(revoke, walks.Walk.delete),
        _RENEW,
        minutes=3,
    ),
    "revoked_before_a_deletion": Case(
        "credential-refused",
        OPERATOR,
        without(revoke, walks.Walk.delete_cluster),
        _REPLACE,
        minutes=3,
    ),
    "project_gone": Case(
        "credential-refused",
        OPERATOR,
        project_gone,
        [run("--teardown")],
        minutes=3,
    ),
}


@walks.table(CASES)
class CredentialsTest(walks.Walk):
    pass
