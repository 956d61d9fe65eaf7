"""One tenant with one Terraform configuration, and the checks of each step."""

from collections.abc import Callable
import dataclasses
from pathlib import Path
from typing import Any

from testtools import assertions
from testtools import matchers

from lab import cluster as lab_cluster
from lab import processes
from lab import report
from lab import shared
from lab.acceptance import deployment
from lab.acceptance import tenant
from lab.fake_controllers import meta
from lab.real_deployment import leftovers
from lab.real_deployment.deletions import expect
from lab.terraform import settings
from lab.terraform import tofu

# The conductor's tries are up to eight minutes apart.
_LONGEST_WAIT = 600


class Stage:
    """Has a project of its own, so that its quota hits no other scenario.

    :param name: of the project, its member and its cluster.
    """

    def __init__(
        self,
        site: deployment.Deployment,
        provider: Path,
        magnum_url: str,
        name: str,
    ) -> None:
        #: What was done last, for the report of a failure.
        self.last_step = "the start"
        self._lab = site.lab
        self._magnum_url = magnum_url
        self._name = name
        self._settings = settings.Settings()
        self._project = site.keystone.add_project(name)
        self._tenant = tenant.Tenant(
            site.client_venv, site.keystone, shared.folder(), name, name
        )
        self._workspace = tofu.Workspace(
            shared.folder() / "terraform" / name,
            provider,
            site.keystone.credentials(name, name),
            shared.folder() / f"{name}.log",
        )

    @property
    def cluster(self) -> lab_cluster.Cluster:
        """The project's one cluster."""
        (found,) = (
            cluster
            for cluster in self._lab.clusters()
            if cluster.project == self._project
        )
        return found

    def server_names(self, group: str | None = None) -> list[str]:
        return [server.name for server in self.cluster.servers(group)]

    def edit(self, **changes: Any) -> None:
        """Change fields of :class:`settings.Settings`, and apply nothing."""
        self._settings = dataclasses.replace(self._settings, **changes)
        self._settings.write(
            self._workspace.folder, self._name, self._magnum_url
        )

    def apply(self, **changes: Any) -> None:
        """Edit and apply. It must be done when that ends, with no new plan."""
        self.apply_only(**changes)
        self.expect_as_configured()
        self.expect_plan({})

    def apply_only(self, **changes: Any) -> None:
        """Edit and apply, which must report no error."""
        _expect_success(self._apply(changes))

    def apply_and_fail(self, text: str, **changes: Any) -> None:
        """Edit and apply, which must fail with this text in its error."""
        errors = self._apply(changes).errors
        if not errors:
            raise AssertionError(f"It succeeded. It must fail with: {text}")
        assertions.assert_that(errors, matchers.Contains(text))

    def untaint(self, address: str) -> None:
        self._begin(f"tofu untaint {address}")
        self._workspace.text("untaint", address)

    def resize_with_the_client(self, count: int) -> None:
        """Resize the default workers, and wait until that is complete."""
        self._begin(f"openstack coe cluster resize CLUSTER {count}")
        self._tenant.run("coe", "cluster", "resize", self._name, str(count))
        self.wait_for_count(lab_cluster.WORKER, count)
        self.wait_until_complete()

    def upgrade_with_the_client_and_fail(
        self, template: str, text: str
    ) -> None:
        """Upgrade to a template. The client must print this text."""
        self._begin(f"openstack coe cluster upgrade CLUSTER {template}")
        try:
            self._tenant.run("coe", "cluster", "upgrade", self._name, template)
        except processes.ProcessError as error:
            assertions.assert_that(str(error), matchers.Contains(text))
        else:
            raise AssertionError(f"It succeeded. It must fail with: {text}")

    def destroy(self) -> None:
        """Destroy all. Nothing may be left, and the next plan makes all."""
        cluster = self.cluster
        self._begin("tofu destroy")
        _expect_success(self._workspace.destroy())
        self.expect_gone(cluster)
        plan = self._plan()
        expect(set(plan.values()), {"create"}, "the plan after destroy")
        assertions.assert_that(plan, matchers.Contains(settings.CLUSTER))

    def limit_servers(self, most: int) -> Callable[[], object]:
        """Set the project's quota of servers. Returns what lifts it."""
        quotas = self._lab.cloud.server_quotas
        quotas[self._project] = most
        return lambda: quotas.pop(self._project)

    def autoscale(self, group: str, count: int) -> None:
        """Do as the autoscaler does, and wait until Magnum has the count."""
        self._begin(f"The autoscaler grows {group} to {count} nodes.")
        (name,) = self.cluster.names("MachineDeployment", group)
        patch = {"spec": {"replicas": count}}
        self._lab.kube.patch("MachineDeployment", name, patch)
        _wait(lambda: len(self._nodes(group)) == count, "the new nodes")
        self.wait_for_count(group, count)

    def wait_for_count(self, group: str, count: int) -> None:
        _wait(
            lambda: self.cluster.group(group).node_count == count,
            f"Magnum to count {count} nodes in {group}",
        )

    def wait_until_complete(self) -> None:
        _wait(lambda: not self._unfinished(), "the operation to complete")

    def expect_plan(self, wanted: dict[str, str]) -> None:
        """Check the action that the next plan has for each address."""
        planned = self._plan()
        if planned != wanted:
            text = self._workspace.text(
                "plan", "-concise", "-compact-warnings"
            )
            raise AssertionError(f"The next plan is not {wanted}:\n{text}")

    def expect_as_configured(self, **counts: int) -> None:
        """Check records, servers and Nodes against the configuration.

        :param counts: node counts by group, where the autoscaler has others.
        """
        cluster = self.cluster
        wanted = {
            lab_cluster.MASTER: 1,
            lab_cluster.WORKER: self._settings.workers,
            **self._settings.groups,
            **counts,
        }
        version = settings.TEMPLATES[self._settings.template]["kube_tag"]
        expect(self._unfinished(), [], "records that are not complete")
        expect(set(cluster.groups()), set(wanted), "the node groups")
        expect(cluster.row().coe_version, version, "the cluster's version")
        for group, count in wanted.items():
            expect(self._nodes(group), [version] * count, f"Nodes of {group}")
            expect(len(cluster.servers(group)), count, f"servers of {group}")
        expect(len(cluster.servers()), sum(wanted.values()), "all servers")

    def expect_gone(self, cluster: lab_cluster.Cluster) -> None:
        expect(leftovers.of(self._lab, cluster), [], "what is left")

    def _apply(self, changes: dict[str, Any]) -> tofu.Result:
        self.edit(**changes)
        edits = ", ".join(f"{key} = {value}" for key, value in changes.items())
        self._begin(f"tofu apply: {edits}" if edits else "tofu apply")
        return self._workspace.apply()

    def _plan(self) -> dict[str, str]:
        result = self._workspace.plan()
        _expect_success(result)
        return result.changes

    def _unfinished(self) -> list[str]:
        cluster = self.cluster
        return [
            f"{record.name}: {record.status} ({record.status_reason})"
            for record in (cluster.row(), *cluster.groups().values())
            if not record.status.endswith("_COMPLETE")
        ]

    def _nodes(self, group: str) -> list[str]:
        """Return the version of each machine of a group that has a Node."""
        return [
            machine["spec"]["version"]
            for machine in self.cluster.objects("Machine", group)
            if meta.dig(machine, "status", "nodeRef")
        ]

    def _begin(self, step: str) -> None:
        self.last_step = step
        report.say(f"    {self._name}: {step}")


def _wait(check: Callable[[], object], what: str) -> None:
    processes.wait_until(check, what, timeout=_LONGEST_WAIT, interval=3)


def _expect_success(result: tofu.Result) -> None:
    if result.errors:
        raise AssertionError(result.errors)
