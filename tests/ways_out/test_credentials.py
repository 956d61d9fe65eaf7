"""Causes in the cluster's credential."""

import base64

import yaml

from lab.kube import access
from lab.magnum import pristine
from tests.cli import test_check_access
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


def ca_changed(walk):
    """Keystone is behind TLS, with another CA than the Secret's."""
    cloud, cluster = walk.lab.cloud, walk.start()
    front, listed = (
        test_check_access.Front(cloud.identity.url),
        cloud.endpoints,
    )
    front.start()
    walk.addCleanup(front.stop)

    def endpoints(region="RegionOne", interface="public"):
        more = {"identity": front.url} if interface == "admin" else {}
        return listed(region, interface) | more

    walk.patch(cloud, "endpoints", endpoints)
    name = f"{cluster.stack_id}-cloud-config"
    stored = walk.lab.kube.get("Secret", name)["data"]["clouds.yaml"]
    clouds = yaml.safe_load(base64.b64decode(stored))
    clouds["clouds"]["default"]["auth"]["auth_url"] = f"{front.url}/v3"
    stored = base64.b64encode(yaml.safe_dump(clouds).encode()).decode()
    walk.lab.kube.patch("Secret", name, {"data": {"clouds.yaml": stored}})
    # The simulated provider checks no certificate. The real one only logs.
    restart = walk.lab.controllers.take_down("provider")
    walk.grow()
    return restart


def clouds_file_with_ca(walk):
    entry = walk.cloud_entry() | {"cacert": str(access.get().ca)}
    return walk.saved_on_windows("clouds.yaml", {"clouds": {"new": entry}})


def has_the_new_ca(walk):
    name = f"{walk.cluster.stack_id}-cloud-config"
    stored = walk.lab.kube.get("Secret", name)["data"]["cacert"]
    walk.assertEqual(access.get().ca.read_bytes(), base64.b64decode(stored))
    walk.lift()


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
    "ca_changed": Case(
        "cloud-ca-untrusted",
        OPERATOR,
        ca_changed,
        [run("--credential", FILE=clouds_file_with_ca), has_the_new_ca],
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
