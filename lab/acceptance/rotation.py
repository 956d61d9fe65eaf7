"""``openstack coe credential rotate``, against the real Keystone."""

import re
import shlex

from testtools import assertions
from testtools import matchers

from lab import cluster as lab_cluster
from lab import processes
from lab import report
from lab import shared
from lab.acceptance import deployment
from lab.acceptance import tenant
from lab.real_deployment import deletions
from lab.real_deployment.deletions import expect
from lab.scenario import Collection
from lab.scenario import Need

SCENARIOS = Collection(Need.OPENSTACK_CLIENT)
scenario = SCENARIOS.add

NAME = "handed-over"
_ACCEPTED = "accepted"


@scenario()
def credential_rotation(site: deployment.Deployment) -> None:
    """The owner rotates; a colleague can do so once the owner has left."""
    keystone = site.keystone
    site.install_package()
    owner_id, heir_id = keystone.add_member("bob"), keystone.add_member("eve")
    owner, heir = (
        tenant.Tenant(site.client_venv, keystone, shared.folder(), name)
        for name in ("bob", "eve")
    )
    owner.create_template(NAME)
    owner.ask("cluster", "create", f"--cluster-template={NAME}", NAME)
    context = site.lab.magnum.admin_context()

    def rows() -> list[lab_cluster.Row]:
        # The driver stores the stack_id some time after the record.
        found = lab_cluster.Row.list(context)
        return [r for r in found if r.name == NAME and r.stack_id]

    processes.wait_until(rows, "the record", timeout=150)
    cluster = lab_cluster.Cluster(site.lab, rows()[0])
    _wait_for(cluster, "CREATE_COMPLETE")

    with report.timed("A colleague cannot take a working cluster over"):
        _rotate(heir, "failed: Only the cluster's owner")
        expect(_gets_certificates(heir), False)
        expect(keystone.application_credentials(heir_id), [])

    with report.timed("The owner rotates, and deletes the old one as told"):
        _rotate(owner, _ACCEPTED)
        expect(len(keystone.application_credentials(owner_id)), 2)
        reason = owner.read("cluster", "show", NAME)["status_reason"]
        report.say(f"      {reason}")
        (command,) = re.findall("`openstack (.*?)`", reason)
        owner.run(*shlex.split(command))
        (left,) = keystone.application_credentials(owner_id)
        assertions.assert_that(left, matchers.Contains("-rotated-"))
        _resize(owner, cluster, 2)

    with report.timed("The owner leaves, and the colleague takes over"):
        keystone.disable(owner_id)
        _rotate(heir, _ACCEPTED)
        expect(cluster.row().user_id, heir_id)
        expect(_gets_certificates(heir), True)
        _resize(heir, cluster, 3)

    with report.timed("The cluster's deletion takes every credential"):
        _rotate(heir, _ACCEPTED)
        expect(len(keystone.application_credentials(heir_id)), 2)
        heir.ask("cluster", "delete", NAME)
        deletions.expect_finished([deletions.Deletion(cluster)])
        expect(keystone.application_credentials(heir_id), [])


def _rotate(user: tenant.Tenant, words: str) -> None:
    """The client prints a failure of this call, and exits with 0."""
    said = user.run("coe", "credential", "rotate", NAME)
    report.say(f"      {said.strip()}")
    assertions.assert_that(said, matchers.Contains(words))


def _gets_certificates(user: tenant.Tenant) -> bool:
    """Say whether Magnum allows the first call of `coe cluster config`."""
    try:
        return "CERTIFICATE" in user.run("coe", "ca", "show", NAME)
    except processes.ProcessError as error:
        assertions.assert_that(str(error), matchers.Contains("403"))
        return False


def _resize(
    user: tenant.Tenant, cluster: lab_cluster.Cluster, count: int
) -> None:
    """Only a credential that works can make the new server."""
    user.ask("cluster", "resize", NAME, str(count))
    processes.wait_until(
        lambda: len(cluster.servers(lab_cluster.WORKER)) == count,
        f"{count} workers",
        timeout=150,
    )
    _wait_for(cluster, "UPDATE_COMPLETE")


def _wait_for(cluster: lab_cluster.Cluster, status: str) -> None:
    processes.wait_until(
        lambda: cluster.row().status == status,
        status,
        timeout=150,
        interval=0.5,
    )
