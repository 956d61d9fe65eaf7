"""Deletions that wait for the provider to delete a machine's resources."""

import json

from lab import shared
from lab.fake_cloud import state
from lab.scenario import Collection
from lab.scenario import Need
from lab.scenarios import troubles
from lab.scenarios.stage import Stage

SCENARIOS = Collection(Need.STAND_IN_CLOUD, side="provider")
scenario = SCENARIOS.add

_PORT_POLICY = (403, "rule:delete_port is disallowed by policy")


@scenario()
def server_locked(stage: Stage) -> None:
    """The server is locked, until the tenant unlocks it."""
    unlock = troubles.server_locked(stage)
    stage.expect("server-locked")
    unlock()


def _refused(stage: Stage, status: int, message: str, cause: str) -> None:
    allow = stage.lab.cloud.refuse_deleting(stage.add_group(), status, message)
    stage.delete()
    stage.expect(cause)
    allow()


@scenario()
def server_forbidden(stage: Stage) -> None:
    """Nova's policy forbids the deletion."""
    rule = "os_compute_api:servers:delete"
    message = f"Policy doesn't allow {rule} to be performed."
    _refused(stage, 403, message, "cloud-policy")


@scenario()
def server_refused(stage: Stage) -> None:
    """Nova answers the deletion with an internal error."""
    _refused(stage, 500, "Unexpected API Error.", "cloud-refused")


@scenario()
def server_hangs(stage: Stage) -> None:
    """Nova accepts the deletion and does not carry it out."""
    server = stage.add_group()
    server.hangs = True
    stage.delete()
    stage.expect("cloud-refused")
    server.hangs = False


@scenario()
def server_error(stage: Stage) -> None:
    """The deletion ends in ERROR, until the host is fixed."""
    server = stage.add_group()
    server.hangs = True
    stage.delete()
    stage.wait(lambda: server.task_state, "Nova to be asked")
    server.status, server.task_state = "ERROR", None
    server.fault = "libvirtError: Failed to terminate process"
    stage.expect("server-error")
    server.hangs = False


@scenario(alone=True)
def nova_down(stage: Stage) -> None:
    """Nova answers nobody."""
    stage.add_group()
    restart = stage.lab.cloud.take_down("compute")
    try:
        stage.delete()
        stage.expect("service-down", "Nova")
    finally:
        restart()


@scenario()
def port_forbidden(stage: Stage) -> None:
    """Neutron's policy forbids the deletion of the machine's port."""
    cloud = stage.lab.cloud
    (port,) = state.where(cloud.ports, device_id=stage.add_group().id)
    allow = cloud.refuse_deleting(port, *_PORT_POLICY)
    stage.delete()
    stage.expect("cloud-policy")
    allow()


@scenario()
def stale_lock(stage: Stage) -> None:
    """A condition still says "locked" when only the port is left."""
    cloud, server = stage.lab.cloud, stage.add_group()
    (port,) = state.where(cloud.ports, device_id=server.id)
    allow = cloud.refuse_deleting(port, *_PORT_POLICY)
    server.locked = True
    stage.delete()
    stage.settle()
    server.locked = False
    stage.wait(lambda: server.id not in cloud.servers, "the server to go")
    stage.expect("cloud-policy")
    allow()


@scenario()
def boot_volume_stuck(stage: Stage) -> None:
    """The boot volume never left "creating", so Cinder cannot delete it."""
    give_up = troubles.stuck_volume(stage)
    stage.expect("volume-stuck")
    give_up()


@scenario()
def never_provisioned(stage: Stage) -> None:
    """Nova refused the server, and now fails the provider's search for it."""
    answer = troubles.never_provisioned(stage)
    try:
        stage.expect("never-provisioned", "Quota exceeded")
        stage.repair()
        stage.wait_until_gone()
    finally:
        answer()


def _with_new_credential(stage: Stage, cause: str) -> None:
    stage.delete()
    stage.expect(cause)
    identity, cluster = stage.lab.cloud.identity, stage.cluster
    made = identity.create_credential(identity.login(cluster.project), "spare")
    entry = {
        "auth_type": "v3applicationcredential",
        "region_name": stage.lab.cloud.regions[0],
        "auth": {
            "auth_url": identity.url,
            "application_credential_id": made.id,
            "application_credential_secret": made.secret,
        },
    }
    path = shared.folder() / f"{cluster.name}-clouds.yaml"
    path.write_text(json.dumps({"clouds": {"spare": entry}}))
    stage.repair("--credential", str(path))


@scenario()
def credential_revoked(stage: Stage) -> None:
    """The cluster's application credential has been deleted."""
    stage.add_group()
    credentials = stage.lab.cloud.credentials
    for one in state.where(credentials, project_id=stage.cluster.project):
        del credentials[one.id]
    _with_new_credential(stage, "credential-refused")


@scenario()
def secret_missing(stage: Stage) -> None:
    """The Secret with the cluster's credential has been deleted."""
    stage.add_group()
    stage.lab.kube.delete("Secret", f"{stage.cluster.stack_id}-cloud-config")
    _with_new_credential(stage, "secret-missing")


@scenario(whole_cluster=True)
def openstack_cluster_gone(stage: Stage) -> None:
    """The OpenStackCluster goes first, and is restored from a backup."""
    restore = troubles.parent_gone(stage, "OpenStackCluster")
    stage.expect("openstack-cluster-missing")
    restore()
