"""The commands that only read: list, explain, leftovers and check."""

import csv
import io
import shlex
from urllib import parse

from lab.scenarios import incidents
from tests.cli import base
from tests.functional.base import GROUP


def walk(nodes):
    for node in nodes:
        yield node
        yield from walk(node["children"])


class ListTest(base.CommandTestCase):
    def test_nothing_is_well(self):
        self.seed()
        self.assertEqual([], self.command("list", "-f", "json", code=0).json)

    def test_oldest_first_at_a_cost_that_does_not_grow(self):
        old, _ = self.draining()
        self.age(old, days=2)
        gone = incidents.parent_gone(self.lab).cluster

        def listed():
            self.lab.kube.audit.clear()
            rows = self.command("list", "-f", "json", code=1).json
            return rows, self.lab.kube.audit.counts()

        self.draining()
        failed = self.seed()
        failed.set_group(GROUP, status="DELETE_FAILED")
        self.backdate(failed, GROUP, hours=3)
        rows, few = listed()
        self.assertEqual(
            [
                (old.uuid, GROUP, "2d", "drain-blocked"),
                (failed.uuid, GROUP, "3h", "request-lapsed"),
            ],
            [
                (r["cluster"], r["group"], r["age"], r["cause"])
                for r in rows[:2]
            ],
        )
        self.assertEqual(
            (gone.uuid, None, gone.project, "openstack-cluster-missing"),
            tuple(
                rows[2][k] for k in ("cluster", "group", "project", "cause")
            ),
        )
        for _ in range(2):
            self.draining()
        rows, many = listed()
        self.assertEqual((6, few), (len(rows), many))

    def test_names_stay_text(self):
        cluster = self.seed(name="=cmd|' /C calc'!A0")
        name = "@[red]x\x1b[2J $(id)"
        cluster.add_group_row(name, status="DELETE_FAILED")
        table = self.command("list", "-f", "csv", code=1).out
        (row,) = csv.DictReader(io.StringIO(table))
        self.assertEqual(f"'{cluster.name}", row["cluster_name"])
        self.assertEqual("'@[red]x $(id)", row["group"])
        shown = self.command("explain", cluster.name, name, code=1)
        self.assertIn("Magnum node group @[red]x $(id) ", shown.out)
        self.assertNotIn("\x1b", shown.out)
        self.assertEqual(
            ["repair", cluster.uuid, cluster.group(name).uuid],
            shown.next_command[3:],
        )


class ExplainTest(base.CommandTestCase):
    def explain(self, incident):
        names = filter(None, (incident.cluster.uuid.upper(), incident.group))
        result = self.command("explain", *names, "-f", "json", code=1)
        (report,) = result.json["deletions"]
        marked = {
            node["kind"] for node in walk(report["tree"]) if node["cause"]
        }
        words = shlex.split(report["next_command"])
        return report["causes"][0]["cause"], marked, words

    def test_every_incident_has_a_marked_cause_and_a_next_command(self):
        self.make_budgets_block()
        leaf = (
            "OpenStackMachine"
            if self.lab.generation == "old"
            else "OpenStackServer"
        )
        for name, cause, marked, ending in (
            (
                "parent-gone",
                "openstack-cluster-missing",
                {"OpenStackMachine"},
                "--delete-servers",
            ),
            ("paused-bastion", "paused", {"Cluster"}, "--unpause"),
            ("never-provisioned", "never-provisioned", {leaf}, GROUP),
        ):
            *found, words = self.explain(incidents.SCENARIOS[name](self.lab))
            self.assertEqual([cause, marked], found)
            self.assertEqual(ending, words[-1])
            self.assertNotIn("--apply", words)
        # The tenant should act, so no override is offered.
        budget = incidents.missing_deployment(self.lab)
        show = ["openstack", "coe", "nodegroup", "show", budget.cluster.uuid]
        self.assertEqual(
            ("drain-blocked", {"Machine"}, [*show, GROUP]),
            self.explain(budget),
        )
        locked = incidents.cloud_refuses(self.lab)
        (server,) = locked.cluster.servers(GROUP)
        self.assertEqual(
            (
                "server-locked",
                {leaf, "Server"},
                ["openstack", "server", "unlock", server.id],
            ),
            self.explain(locked),
        )

    def test_next_command_plans_and_the_plans_last_line_applies(self):
        incident = incidents.never_provisioned(self.lab)
        cluster = incident.cluster
        *_, words = self.explain(incident)
        shown = self.command("explain", cluster.uuid, code=1)
        self.assertEqual(words, shown.next_command)
        before = self.state(cluster)

        plan = self.bare(*words[1:], code=1).out
        self.assertEqual(before, self.state(cluster))
        self.bare(*shlex.split(plan.splitlines()[-1])[1:], code=0)

        self.assert_group_deleted(cluster)

    def test_tree_fits_80_columns_and_changes_nothing(self):
        self.make_budgets_block()
        cluster, _ = self.draining()
        before = self.state(cluster)
        shown = self.command("explain", cluster.stack_id, code=1).out
        self.assertEqual(before, self.state(cluster))
        (server,) = cluster.servers(GROUP)
        for expected in (
            "Magnum node group blue",
            "held by machine.cluster.x-k8s.io",
            "<- ROOT CAUSE: drain-blocked",
            server.id,
        ):
            self.assertIn(expected, shown)
        lines = shown.splitlines()
        self.assertRegex(lines[0], r"^Root cause: \[drain-blocked\]")
        # The command is never broken.
        del lines[lines.index("Next command:") + 1]
        self.assertLessEqual(max(map(len, lines)), 80)

    def test_pause_is_named_when_nothing_is_being_deleted(self):
        cluster = self.seed()
        shown = self.command("explain", cluster.name, code=0).out
        self.assertIn("Nothing here is being deleted.", shown)
        cluster.pause()
        self.assertIn(
            "[paused]", self.command("explain", cluster.name, code=1).out
        )


class LeftoversTest(base.CommandTestCase):
    def test_reports_what_a_dropped_row_left_and_nothing_else(self):
        kept, dropped = self.seed(), self.seed(project="another")
        for cluster in (kept, dropped):
            cluster.add_balancer()
        self.lab.cloud.add_server("kube-proxy-1")
        self.assertEqual(
            [], self.command("leftovers", "-f", "json", code=0).json
        )

        dropped.row().destroy()
        before = self.state(dropped)
        rows = self.command("leftovers", "-f", "json", code=1).json
        self.assertEqual(before, self.state(dropped))
        self.assertEqual(
            {dropped.uuid, dropped.stack_id}, {row["cluster"] for row in rows}
        )
        self.assertEqual(
            {server.id for server in dropped.servers()},
            {row["id"] for row in rows if row["kind"] == "server"},
        )
        expected = {
            "port",
            "load balancer",
            "floating IP",
            "application credential",
            "Cluster",
            "Machine",
            "Secret",
            "ClusterResourceSet",
            *(["server group"] if dropped.server_groups() else []),
        }
        self.assertEqual(set(), expected - {row["kind"] for row in rows})

    def test_what_cannot_be_read_is_not_all_clear(self):
        self.lab.cloud.forbid("servers:all_tenants")
        result = self.command("leftovers", "-f", "json", code=1)
        self.assertEqual([], result.json)
        self.assert_one_line(result, "Nova forbids Magnum to list servers")


class CheckTest(base.CommandTestCase):
    def test_all_is_well(self):
        self.seed()
        rows = self.command("check", "-f", "json", code=0).json
        self.assertEqual(
            [],
            [
                r
                for r in rows
                if r["result"] != "ok" and r["check"] != "releases"
            ],
        )

    def test_each_dead_manager_fails_it(self):
        self.seed()
        for plural in ("clusters", "kubeadmcontrolplanes", "kubeadmconfigs"):
            self.lab.kube.faults.inject(
                500,
                method="PATCH",
                path=f"/{plural}/",
                message="Internal error occurred: failed calling webhook "
                f'"default.{plural}.cluster.x-k8s.io": connection refused',
            )
            rows = self.command("check", "-f", "json", code=1).json
            failed = [r["check"] for r in rows if r["result"] == "failed"]
            self.assertEqual(["webhooks"], failed)
            self.lab.kube.faults.clear()

    def test_lists_are_not_called_whole_without_the_admin_role(self):
        self.lab.cloud.keystone.service_roles = ["service"]
        rows = self.command("check", "-f", "json", code=(0, 1)).json
        self.assertEqual(
            set(),
            {
                "floating IPs",
                "security groups",
                "ports",
                "server groups",
                "volumes",
            }
            & {row["check"] for row in rows if row["result"] == "ok"},
        )

    def test_it_makes_neutron_create_no_default_security_group(self):
        self.command("check", code=0)
        requests = self.lab.cloud.faults.requests
        (listed,) = (r for r in requests if "security-groups" in r.path)
        # As a filter. It is also the name of a field that is asked for.
        filters = parse.parse_qs(listed.query, keep_blank_values=True)
        self.assertEqual(set(), {"project_id", "tenant_id"} & set(filters))

    def test_each_failure_says_how_to_mend_it(self):
        silent = self.folder / "logging.conf"
        silent.write_text(
            "[loggers]\nkeys = root\n[logger_root]\nhandlers = null\n"
            "[handler_null]\nclass = logging.NullHandler\n"
        )
        self.lab.magnum.configure("DEFAULT", log_config_append=silent)
        self.lab.magnum.configure(stall_after="soon")
        self.lab.kube.rights.forbid("machines", ["list"])
        self.lab.cloud.forbid("servers:all_tenants")
        rows = self.command("check", "-f", "json", code=1).json
        failed = {r["check"]: r for r in rows if r["result"] == "failed"}
        for check, detail, fix in (
            ("options", "stall_after", "Correct"),
            ("logging", "discards", "qualname = magnum_cluster_api_fix"),
            ("driver rights", "list machines.cluster.x-k8s.io", "Grant"),
            ("servers", "list servers", "verify_servers = false"),
        ):
            row = failed.pop(check)
            self.assertIn(detail, row["detail"])
            self.assertIn(fix, row["fix"])
        self.assertEqual({}, failed)
