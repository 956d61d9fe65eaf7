"""The steps of docs/operators/adopt.md, with a bare magnum-api."""

from collections.abc import Callable
import json
import shlex
from typing import Any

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

_FAIL_AFTER = 5


@scenario()
def adoption(site: deployment.Deployment) -> None:
    """Only watch, a pilot, everything, and back; the API has no package."""
    site.install_package()
    with site.api_without_the_package():
        for number, step in enumerate(Adoption(site).steps, 1):
            with report.timed(f"{number}. {step.__doc__}"):
                step()


class Project:
    """A project with one cluster, and its member."""

    def __init__(self, site: deployment.Deployment, name: str) -> None:
        self._lab, self.name = site.lab, name
        self.id = site.keystone.add_project(name)
        self.member = tenant.Tenant(
            site.client_venv, site.keystone, shared.folder(), name, name
        )

    def create_cluster(self) -> None:
        name = self.name
        self.member.create_template(name)
        self.member.ask(
            "cluster", "create", f"--cluster-template={name}", name
        )

        def complete() -> list[lab_cluster.Cluster]:
            return [
                each
                for each in self._lab.clusters()
                if (each.name, each.row().status) == (name, "CREATE_COMPLETE")
            ]

        _wait(complete, f"cluster {name}")
        (self.cluster,) = complete()

    def add_a_refused_group(self, name: str) -> None:
        """Add a group for which Nova has no host. Later calls are about it."""
        self.group = name
        self._lab.cloud.without_hosts.add(self.id)
        self.member.ask("nodegroup", "create", self.name, name)
        _wait(self.servers, "a refused server")

    def servers(self) -> list[str]:
        return [server.status for server in self.cluster.servers(self.group)]

    def wait_for_upstream(self) -> None:
        """Upstream completes a group once it has Machines, with no reason."""
        _wait(
            lambda: self.cluster.row().status == "UPDATE_COMPLETE",
            "upstream to complete it",
        )
        expect(self.state(), ("CREATE_COMPLETE", ""))

    def state(self) -> tuple[str, str]:
        group = self.cluster.group(self.group)
        return group.status, group.status_reason or ""

    def wait_for(self, status: str, words: str = "") -> None:
        _wait(
            lambda: self.state()[0] == status and words in self.state()[1],
            f"{status} {words}",
        )
        shown = self.member.read("nodegroup", "show", self.name, self.group)
        report.say(f"      {shown['status']}: {shown['status_reason']}")
        expect(shown["status"], status)


class Adoption:
    def __init__(self, site: deployment.Deployment) -> None:
        self._site = site
        self._pilot, self._other = (
            Project(site, "pilot"),
            Project(site, "other"),
        )
        self.steps = (
            self.only_watch,
            self.pilot,
            self.leave_the_pilot,
            self.everything,
            self.go_back,
        )

    def only_watch(self) -> None:
        """Only watch: the command finds the cause, and nothing is written"""
        self._site.turn_off()
        for project in (self._pilot, self._other):
            project.create_cluster()
        self._other.add_a_refused_group("watched")
        self._other.wait_for_upstream()
        checks = {row["check"]: row["result"] for row in self._rows("check")}
        expect(checks["plugin"], "warning")
        listed = self._rows("list", "--all", status=1)
        expect({row["cause"] for row in listed}, {"no-capacity"})

    def pilot(self) -> None:
        """A pilot: only one project's group fails with its cause"""
        self._site.configure(projects=self._pilot.id, fail_after=_FAIL_AFTER)
        self._pilot.add_a_refused_group("inside")
        self._other.add_a_refused_group("outside")
        self._pilot.wait_for("CREATE_FAILED", "tries again")
        self._other.wait_for_upstream()

    def leave_the_pilot(self) -> None:
        """Leave that project out, and hand its operation back"""
        stranded = self._rows("preview", "--turn-off")
        expect(
            {row["cluster"] for row in stranded}, {self._pilot.cluster.uuid}
        )
        self._site.configure(projects=self._other.id)
        self._operate(*shlex.split(stranded[0]["next_step"])[1:])
        self._pilot.wait_for_upstream()

    def everything(self) -> None:
        """Everything: no try is promised, and a deletion is recorded"""
        self._site.configure(fail_after=0, retry_for=0)
        self._pilot.add_a_refused_group("patient")
        self._pilot.wait_for("CREATE_IN_PROGRESS", "does not try again")
        cluster = self._other.cluster
        self._other.member.ask("cluster", "delete", self._other.name)
        deletions.expect_finished([deletions.Deletion(cluster)])
        recorded = [
            json.loads(event["message"])
            for event in self._site.lab.kube.list("Event")
            if cluster.uuid in event["message"]
            and event["source"].get("component") == deployment.PACKAGE
        ]
        change = f"delete Cluster {cluster.stack_id}"
        (entry,) = (each for each in recorded if change in each["changes"])
        assertions.assert_that(
            self._site.conductor_log(), matchers.Contains(json.dumps(entry))
        )

    def go_back(self) -> None:
        """Turn it off and hand back: upstream completes the group"""
        project = self._pilot
        self._site.turn_off()
        self._operate("repair", "--all", "--hand-back", "--apply")
        expect(self._rows("preview", "--turn-off"), [])
        self._site.lab.cloud.without_hosts.clear()
        self._operate(
            "repair", project.cluster.uuid, project.group, "--retry", "--apply"
        )
        _wait(lambda: project.servers() == ["ACTIVE"], "a server that runs")
        project.wait_for_upstream()
        project.member.ask("cluster", "delete", project.name)
        _wait(lambda: project.cluster.row() is None, "the record to go")

    def _operate(self, *arguments: str, status: int = 0) -> str:
        report.say(f"    # {deployment.PACKAGE} {' '.join(arguments)}")
        result = self._site.command(*arguments)
        expect(result.returncode, status, result.stdout)
        return result.stdout

    def _rows(self, *arguments: str, status: int = 0) -> list[dict[str, Any]]:
        lines = self._operate(*arguments, "-f", "json", status=status)
        # Standard error's lines are among them.
        own = f"{deployment.PACKAGE}: "
        return json.loads(
            "".join(x for x in lines.splitlines() if not x.startswith(own))
        )


def _wait(check: Callable[[], object], what: str) -> None:
    processes.wait_until(check, what, timeout=240, interval=1)
