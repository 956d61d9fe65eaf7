"""The life of one cluster, in eight steps that build on each other.

Waiting reads the database, which is quick. What a tenant is meant to see is
then checked with the openstack command.
"""

from collections.abc import Callable
import textwrap

from testtools import assertions
from testtools import matchers

from lab import cluster as lab_cluster
from lab import processes
from lab import report
from lab import shared
from lab.acceptance import deployment
from lab.acceptance import tenant
from lab.fake_cloud import state
from lab.fake_controllers import machine
from lab.real_deployment import deletions
from lab.real_deployment import leftovers
from lab.real_deployment.deletions import expect
from lab.scenario import Collection
from lab.scenario import Need

SCENARIOS = Collection(Need.OPENSTACK_CLIENT)
scenario = SCENARIOS.add

NAME = "shop"

_DEFAULT_GROUPS = {lab_cluster.MASTER, lab_cluster.WORKER}
_UPSTREAM_ERROR = (
    "failed: magnum_cluster_api.exceptions.MachineDeploymentNotFound"
)


@scenario()
def cluster_life(site: deployment.Deployment) -> None:
    """A cluster gets stuck on upstream alone, and then has the package."""
    for number, step in enumerate(Story(site).steps, 1):
        with report.timed(f"{number}. {step.__doc__}"):
            step()


class Story:
    def __init__(self, site: deployment.Deployment) -> None:
        self._site = site
        self._lab = site.lab
        self._tenant = tenant.Tenant(
            site.client_venv, site.keystone, shared.folder()
        )
        self._users = site.keystone.users()
        self.steps = (
            self.get_stuck,
            self.install,
            self.block_a_drain,
            self.repair,
            self.reinstall,
            self.exceed_a_quota,
            self.fail_and_recover,
            self.delete_cluster,
        )

    def get_stuck(self) -> None:
        """With upstream alone, get a group stuck"""
        self._create_cluster()
        self._create_group("first")
        self._create_group("second")
        # An impatient second delete fails the row. Every later poll raises
        # on that row, and never reaches the groups behind it.
        lift = self._cluster.hold("drain", "first")
        self._delete_group("first")
        _wait(lambda: "first" not in self._cluster.entries(), "the entry")
        self._delete_group("first")
        _wait(lambda: self._status("first") == "DELETE_FAILED", "the failure")
        lift()
        self._delete_group("second")
        for name in ("first", "second"):
            _wait(lambda name=name: self._is_empty(name), f"{name} to empty")
        self._wait_for_upstream_errors(2)
        shown = self._tenant.read("nodegroup", "show", NAME, "second")
        expect(shown["status"], "DELETE_IN_PROGRESS")
        expect(shown["status_reason"], None)
        report.say("    No server is left, yet it is DELETE_IN_PROGRESS.")

    def install(self) -> None:
        """Install the wheel and restart: the group finishes by itself"""
        self._site.install_package()
        self._expect_deleted("first", "second")

    def block_a_drain(self) -> None:
        """Create, resize and delete a group, with its drain blocked"""
        self._create_group("web")
        self._tenant.ask("cluster", "resize", "--nodegroup=web", NAME, "3")
        _wait(lambda: self._status("web") == "UPDATE_COMPLETE", "the resize")
        self._wait_until_complete()
        expect(len(self._cluster.servers("web")), 3, "servers")
        lift = self._cluster.hold("drain", "web")
        self._delete_group("web")
        self._expect_reason("web", machine.POD)
        expect(len(self._cluster.servers("web")), 3, "servers")
        lift()
        self._expect_deleted("web")

    def repair(self) -> None:
        """Repair an orphaned machine with the command"""
        cluster, kube = self._cluster, self._lab.kube
        self._create_group("batch")
        (server,) = cluster.servers("batch")
        lift = cluster.hold("drain", "batch")
        self._delete_group("batch")
        self._expect_reason("batch", machine.POD)
        # Somebody strips the Machine's finalizer, which strands its server.
        (name,) = cluster.names("Machine", "batch")
        kube.force_remove("Machine", name)
        lift()
        _wait(lambda: not cluster.names("MachineDeployment", "batch"), "GC")
        self._expect_reason("batch", "OpenStackMachine", without=machine.POD)
        repair = ("repair", NAME, "batch", "--older-than", "0")
        self._operate(*repair, "--delete-servers", statuses=(0, 1))
        expect(cluster.servers("batch"), [server], "after only a plan")
        self._operate(*repair, "--apply", "--delete-servers")
        self._expect_deleted("batch")
        expect(state.where(self._lab.cloud.ports, name=f"{server.name}-0"), [])

    def reinstall(self) -> None:
        """Uninstall in the middle of a deletion, and reinstall"""
        self._create_group("cache")
        servers = self._cluster.servers()
        lift = self._cluster.hold("drain", "cache")
        self._delete_group("cache")
        reason = self._expect_reason("cache", machine.POD)
        self._site.uninstall_package()
        self._wait_for_upstream_errors(2)
        shown = self._tenant.read("nodegroup", "show", NAME, "cache")
        expect(shown["status"], "DELETE_IN_PROGRESS")
        expect(shown["status_reason"], reason)
        expect(self._cluster.servers(), servers)
        self._site.install_package()
        lift()
        self._expect_deleted("cache")

    def exceed_a_quota(self) -> None:
        """Create a second cluster, for which the quota has no network"""
        name, quotas = "second", self._lab.cloud.network_quotas
        quotas[self._cluster.project] = {"network": 1}
        self._tenant.ask(
            "cluster", "create", "--cluster-template=kubernetes", name
        )

        def stored(field: str) -> str:
            return getattr(self._row(name), field, None) or ""

        _wait(lambda: "[quota-exceeded]" in stored("status_reason"), "a cause")
        shown = self._tenant.read("cluster", "show", name)
        _quote(textwrap.fill(shown["status_reason"], 73))
        expect(shown["status"], "CREATE_IN_PROGRESS")
        assertions.assert_that(
            shown["status_reason"], matchers.Contains("uses 1 of 1")
        )
        self._operate("explain", name, lab_cluster.MASTER, statuses=(1,))
        quotas.clear()
        _wait(lambda: stored("status") == "CREATE_COMPLETE", name)
        shown = self._tenant.read("cluster", "show", name)
        expect(shown["status_reason"], None)
        cluster = lab_cluster.Cluster(self._lab, self._row(name))
        self._tenant.ask("cluster", "delete", name)
        deletions.expect_finished([deletions.Deletion(cluster)])
        expect(leftovers.of(self._lab, cluster), [])

    def fail_and_recover(self) -> None:
        """Add a worker beyond the quota: it fails, and recovers by itself"""
        cluster, quotas = self._cluster, self._lab.cloud.server_quotas
        self._site.configure(fail_after=20)
        quotas[cluster.project] = len(cluster.servers())
        self._tenant.ask("cluster", "update", "--node-count=2", NAME)
        _wait(lambda: cluster.row().status == "UPDATE_FAILED", "the failure")
        shown = self._tenant.read("cluster", "show", NAME)
        _quote(textwrap.fill(shown["status_reason"], 73))
        expect(shown["status"], "UPDATE_FAILED")
        assertions.assert_that(
            shown["status_reason"], matchers.Contains("[quota-exceeded]")
        )
        report.say("    The quota is raised. Nobody asks Magnum again.")
        quotas.clear()
        _wait(
            lambda: cluster.row().status == "UPDATE_COMPLETE",
            "the conductor's next try",
            timeout=600,
        )
        shown = self._tenant.read("cluster", "show", NAME)
        expect((shown["node_count"], shown["status_reason"]), (2, None))
        expect(len(cluster.servers(lab_cluster.WORKER)), 2, "workers")

    def delete_cluster(self) -> None:
        """Delete the cluster: nothing is left, in Keystone either"""
        cluster, keystone = self._cluster, self._site.keystone
        cluster.add_balancer()
        expect(keystone.application_credentials(), [cluster.uuid])
        self._tenant.ask("cluster", "delete", NAME)
        deletions.expect_finished([deletions.Deletion(cluster)])
        expect(self._tenant.read("cluster", "list"), [])
        expect(leftovers.of(self._lab, cluster), [])
        expect(keystone.application_credentials(), [])
        expect(keystone.users(), self._users)

    def _create_cluster(self) -> None:
        self._tenant.create_template("kubernetes")
        self._tenant.ask(
            "cluster", "create", "--cluster-template=kubernetes", NAME
        )
        context = self._lab.magnum.admin_context()

        def ended() -> list[lab_cluster.Row]:
            found = lab_cluster.Row.list(context)
            return [row for row in found if "PROGRESS" not in row.status]

        _wait(ended, "the cluster")
        (row,) = ended()
        expect(row.status, "CREATE_COMPLETE", row.status_reason)
        self._cluster = lab_cluster.Cluster(self._lab, row)
        self._default_servers = self._cluster.servers()

    def _create_group(self, name: str) -> None:
        self._tenant.ask("nodegroup", "create", NAME, name)
        _wait(lambda: self._status(name) == "CREATE_COMPLETE", name)
        self._wait_until_complete()

    def _delete_group(self, name: str) -> None:
        self._tenant.ask("nodegroup", "delete", NAME, name)

    def _row(self, name: str) -> lab_cluster.Row | None:
        found = lab_cluster.Row.list(self._lab.magnum.admin_context())
        return next((row for row in found if row.name == name), None)

    def _status(self, name: str) -> str | None:
        group = self._cluster.group(name)
        return group.status if group else None

    def _is_empty(self, name: str) -> bool:
        deployments = self._cluster.names("MachineDeployment", name)
        return not deployments and not self._cluster.servers(name)

    def _wait_until_complete(self) -> None:
        _wait(
            lambda: self._cluster.row().status == "UPDATE_COMPLETE",
            "UPDATE_COMPLETE",
        )
        # Upstream can call a resize complete on a stale "Running" phase.
        self._lab.controllers.settle()

    def _wait_for_upstream_errors(self, more: int) -> None:
        def errors() -> int:
            return self._site.conductor_log().count(_UPSTREAM_ERROR)

        wanted = errors() + more
        _wait(lambda: errors() >= wanted, _UPSTREAM_ERROR)

    def _expect_reason(
        self, name: str, text: str, without: str | None = None
    ) -> str:
        def is_stored() -> bool:
            reason = self._cluster.group(name).status_reason or ""
            return text in reason and not (without and without in reason)

        _wait(is_stored, f"{text} in the reason of {name}")
        shown = self._tenant.read("nodegroup", "show", NAME, name)
        reason = shown["status_reason"]
        _quote(textwrap.fill(reason, 73))
        expect(shown["status"], "DELETE_IN_PROGRESS")
        assertions.assert_that(reason, matchers.Contains(text))
        return reason

    def _expect_deleted(self, *names: str) -> None:
        cluster = self._cluster
        asked = [deletions.Deletion(cluster, name) for name in names]
        deletions.expect_finished(asked)
        self._wait_until_complete()
        listed = self._tenant.read("nodegroup", "list", NAME)
        expect({group["name"] for group in listed}, _DEFAULT_GROUPS)
        expect(cluster.servers(), self._default_servers)
        expect(len(cluster.server_groups()), 2, "server groups")
        expect(len(cluster.names("OpenStackServer")), 2, "OpenStackServers")

    def _operate(
        self, *arguments: str, statuses: tuple[int, ...] = (0,)
    ) -> None:
        report.say(f"    # {deployment.PACKAGE} {' '.join(arguments)}")
        result = self._site.command(*arguments)
        _quote(result.stdout)
        expect(result.returncode in statuses, True, f"{result.returncode=}")


def _wait(check: Callable[[], object], what: str, timeout: int = 150) -> None:
    processes.wait_until(check, what, timeout=timeout, interval=0.5)


def _quote(text: str) -> None:
    report.say(textwrap.indent(text.rstrip(), "      "))
