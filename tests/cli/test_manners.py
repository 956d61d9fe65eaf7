"""Exit codes, one-line errors, and files as people save them."""

import subprocess
import sys

from tests.cli import base


class UsageTest(base.CommandTestCase):
    def test_help_loads_nothing_heavy(self):
        self.assertIn("leftovers", self.bare("--help", code=0).out)
        self.assertIn("--apply", self.bare("repair", "--help", code=0).out)
        script = (
            "import sys; from magnum_cluster_api_fix.cli import main\n"
            "try: main.main(['--help'])\n"
            "except SystemExit: print(*sys.modules, file=sys.stderr)"
        )
        done = subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True
        )
        loaded = set(done.stderr.split())
        self.assertIn("cliff", loaded)
        self.assertEqual(set(), loaded & {"magnum", "openstack", "pykube"})

    def test_bad_usage(self):
        for arguments, complaint in (
            ((), "choose a command"),
            (("frobnicate",), "no command frobnicate"),
            (("repair", "x", "--older-than", "5"), "not a duration"),
            (("repair", "x", "--delete"), "unrecognized"),
            (("explain",), "Name a CLUSTER"),
            (("repair", "x", "--infrastructure-gone"), "only with --object"),
            (("repair", "x", "--abandon", "--unpause"), "does not go with"),
        ):
            self.assertIn(complaint, self.bare(*arguments, code=2).err)

    def test_unknown_and_ambiguous_names(self):
        twins = [self.seed(name="twin", project=p) for p in ("one", "two")]
        self.assert_one_line(self.command("explain", "nil", code=2), "nil")
        self.assert_one_line(
            self.command("explain", "twin", code=2), *(c.uuid for c in twins)
        )
        self.assert_one_line(
            self.command("repair", twins[0].uuid, "red", code=2), "red", "blue"
        )


class ConfigurationTest(base.CommandTestCase):
    def test_files_saved_on_windows(self):
        self.make_budgets_block()
        cluster, _ = self.draining()
        self.saved_on_windows("a.conf", self.lab.magnum.conf_path.read_text())
        kubeconfig = self.saved_on_windows(
            "kubeconfig", self.lab.kube.kubeconfig.read_text()
        )
        result = self.bare(
            *("--config-dir", self.folder, "list", "-f", "json"),
            code=1,
            KUBECONFIG=str(kubeconfig),
        )
        self.assertEqual(
            [(cluster.uuid, "drain-blocked")],
            [(row["cluster"], row["cause"]) for row in result.json],
        )

    def test_broken_files_are_named_and_not_quoted(self):
        broken = self.folder / "broken"
        broken.write_text("[database]\nhunter2 is no setting\n")
        result = self.bare("--config-file", broken, "list", code=2)
        self.assert_one_line(result, "Line 2", str(broken))
        self.assertNotIn("hunter2", result.err)

        broken.write_text("users:\n- token: hunter2\n  bad: [\n")
        result = self.command("list", code=2, KUBECONFIG=str(broken))
        self.assert_one_line(result, "not valid YAML")
        self.assertNotIn("hunter2", result.err)

        missing = self.folder / "missing"
        result = self.bare("--config-file", missing, "list", code=2)
        self.assert_one_line(result, str(missing))

    def test_empty_file(self):
        # In this process, earlier tests have registered required options.
        self.in_process = False
        empty = self.saved_on_windows("empty", "")
        result = self.bare("--config-file", empty, "list", code=2)
        self.assert_one_line(result, "[database] connection")

    def test_bad_option(self):
        self.lab.magnum.configure(resume_window=-1)
        self.assert_one_line(self.command("list", code=2), "resume_window")

    def test_unreachable_services(self):
        cluster, _ = self.draining()
        self.lab.kube.faults.inject("reset")
        result = self.command("explain", cluster.uuid, "-f", "json", code=1)
        self.assert_one_line(result, "Kubernetes is unavailable")
        self.assertTrue(result.json["deletions"][0]["blocked"])

        extra = self.folder / "extra.conf"
        # Port 1 of loopback: nothing listens there.
        url = "mysql+pymysql://magnum:hunter2@127.0.0.1:1/magnum"
        extra.write_text(f"[database]\nconnection = {url}\n")
        result = self.command("--config-file", extra, "list", code=1)
        self.assert_one_line(result, "Magnum's database")
        self.assertNotIn("hunter2", result.err)
