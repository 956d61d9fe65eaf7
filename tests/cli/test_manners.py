"""Exit codes, one-line errors, and files as people save them."""

import os
import socket
import subprocess
import sys

import yaml

from tests.cli import base


class UsageTest(base.CommandTestCase):
    def test_help_loads_nothing_heavy(self):
        self.assertIn("leftovers", self.bare("--help", code=0).out)
        shown = self.bare("repair", "--help", code=0).out
        self.assertIn("--apply", shown)
        for group in shown.split("\n\n"):
            self.assertLessEqual(group.count("\n  -"), 6, group)
        script = (
            "import sys; from magnum_cluster_api_fix.command import main\n"
            "try: main.main(['--help'])\n"
            "except SystemExit: print(*sys.modules, file=sys.stderr)"
        )
        done = subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True
        )
        loaded = set(done.stderr.split())
        self.assertIn("cliff", loaded)
        self.assertEqual(set(), loaded & {"magnum", "openstack", "pykube"})

    def test_watch_lets_magnum_pick_its_threading_model_first(self):
        script = (
            "import sys; from magnum_cluster_api_fix.command import main\n"
            "class Spy:\n"
            "    def find_spec(name, *rest): print(name)\n"
            "sys.meta_path.insert(0, Spy)\n"
            "sys.exit(main.main(['watch', '--interval', '0']))"
        )
        done = subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True
        )
        self.assertEqual(2, done.returncode, done.stderr)
        heavy = ("magnum.", "magnum_cluster_api_fix.command.watch.command")
        imported = [n for n in done.stdout.split() if n.startswith(heavy)]
        self.assertEqual("magnum.cmd", imported[0])

    def test_bad_usage(self):
        for arguments, complaint in (
            ((), "choose a command"),
            (("frobnicate",), "no command frobnicate"),
            (("repair", "x", "--older-than", "5"), "not a duration"),
            (("repair", "x", "--delete"), "unrecognized"),
            (("explain",), "Name a CLUSTER"),
            (("repair", "x", "--wait", "0"), "--wait needs --apply"),
            (("leftovers", "--apply"), "--apply needs --delete"),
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
        text = self.lab.magnum.conf_path.read_text()
        (self.folder / "a.conf").write_text(text, newline="\r\n")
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

    def test_encoding_with_which_no_conductor_starts(self):
        text = f"{self.lab.magnum.conf_path.read_text()}# caf\xe9 hunter2\n"
        path = self.folder / "magnum.conf"
        for encoding, cause in (
            ("utf-8-sig", "byte-order mark"),
            ("utf-16", "UTF-16"),
            ("utf-16-le", "UTF-16"),
            ("latin-1", "not UTF-8"),
        ):
            path.write_text(text, encoding)
            result = self.bare("--config-file", path, "check", code=2)
            self.assert_one_line(result, str(path), cause)
            self.assertNotIn("hunter2", result.err)

    def test_logging_file_with_a_byte_order_mark(self):
        path = self.saved_on_windows("logging.conf", "[loggers]\nkeys=root\n")
        self.lab.magnum.configure("DEFAULT", log_config_append=path)
        rows = self.command("check", "-f", "json", code=1).json
        (row,) = (row for row in rows if row["check"] == "logging")
        self.assertIn("byte-order mark", row["detail"])

    def test_file_above_the_limit_is_refused_by_name(self):
        cluster = self.seed()
        big = self.folder / "big.conf"
        big.write_text("#" * (4 * 2**20 + 1))
        kubeconfig = yaml.safe_load(self.lab.kube.kubeconfig.read_text())
        kubeconfig["users"][0]["user"] = {"tokenFile": str(big)}
        names_it = self.saved_on_windows("kubeconfig", kubeconfig)
        entry = self.cloud_entry() | {"cacert": str(big)}
        clouds = self.saved_on_windows("clouds", {"clouds": {"a": entry}})
        explain = ("explain", "--object", "cluster/x", "--os-cloud", "a")
        for arguments, variables in (
            (("--config-file", big, "list"), {}),
            (("--config-dir", self.folder, "list"), {}),
            (("check",), {"KUBECONFIG": big}),
            (("list",), {"KUBECONFIG": names_it}),
            (("repair", cluster.uuid, "--credential", big), {}),
            (("repair", cluster.uuid, "--credential", clouds), {}),
            (explain, {"OS_CLIENT_CONFIG_FILE": big}),
            (explain, {"OS_CLIENT_SECURE_FILE": big}),
            (explain, {"OS_CLIENT_CONFIG_FILE": clouds}),
        ):
            variables = {name: str(path) for name, path in variables.items()}
            result = self.command(*arguments, code=2, **variables)
            self.assert_one_line(result, str(big), "4 MiB")

    def test_device_and_pipe_are_not_read_without_end(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        result = self.command("--config-file", pipe, "list", code=2)
        self.assert_one_line(result, str(pipe), "4 MiB")
        result = self.command("list", code=2, KUBECONFIG="/dev/zero")
        self.assert_one_line(result, "/dev/zero", "4 MiB")

    def test_empty_file(self):
        # In this process, earlier tests have registered required options.
        self.in_process = False
        empty = self.folder / "empty"
        empty.touch()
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
        # It is bound and does not listen, so connections are refused.
        closed = socket.socket()
        self.addCleanup(closed.close)
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        url = f"mysql+pymysql://magnum:hunter2@127.0.0.1:{port}/magnum"
        extra.write_text(f"[database]\nconnection = {url}\n")
        result = self.command("--config-file", extra, "list", code=1)
        self.assert_one_line(result, "Magnum's database")
        self.assertNotIn("hunter2", result.err)
