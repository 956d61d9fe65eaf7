"""Each overlay, applied as its README says, to a stand-in for its deployer."""

import json
import os
from pathlib import Path
import re
import shlex
import sys

import jinja2
from magnum import conf as magnum_conf
from oslo_config import fixture as config_fixture
from oslo_log import log as logging
import yaml

from lab import programs
from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix.command.check import logs
from tests.deploy import overlays

PLUGIN = "magnum_cluster_api_fix"
SOURCE = "git+https://git.example.org/magnum-cluster-api-fix@COMMIT"
IMAGE = "registry.example.org/magnum:2026.1-fix"

_LOG_THREE_LINES = """
import logging.config, sys
logging.config.fileConfig(sys.argv[1])
logging.getLogger("magnum.conductor").info("Magnum's")
logging.getLogger("magnum_cluster_api_fix.driver").info("our news")
logging.getLogger("magnum_cluster_api_fix.driver").error("our error")
"""


class DeployerTestCase(overlays.OverlayTestCase):
    def play(self, role, site, *arguments):
        """Run a stand-in role with the site's group variables."""
        self.write("group_vars/all/a_site.yml", site)
        play = {"hosts": "all", "gather_facts": False, "roles": [role]}
        self.output(
            Path(sys.executable).with_name("ansible-playbook"),
            *("--inventory=localhost,", "--connection=local", *arguments),
            self.write("play.yml", [play]),
            env={
                **os.environ,
                "LC_ALL": "C.UTF-8",
                "ANSIBLE_HOME": str(self.folder),
                "ANSIBLE_REMOTE_TEMP": str(self.folder),
                "ANSIBLE_PYTHON_INTERPRETER": sys.executable,
                "ANSIBLE_ROLES_PATH": str(overlays.STAND_INS / "roles"),
            },
        )
        return json.loads((self.folder / "result.json").read_text())

    def chart(self, *values):
        files = [self.write(f"{n}.yaml", v) for n, v in enumerate(values)]
        rendered = self.output(
            *(programs.find("helm"), "template", overlays.STAND_INS / "chart"),
            *(f"--values={file}" for file in files),
        )
        return yaml.safe_load(rendered)["data"]


class TestOpenStackAnsible(DeployerTestCase):
    REQUIREMENT = f"{SOURCE}#egg=magnum-cluster-api-fix"

    def deploy(self, site, *words):
        for word in words:
            addition = overlays.snippet("openstack-ansible", word)
            site = overlays.merged(site, addition)
        (ours,) = (overlays.ROOT / "openstack-ansible").glob("user_*.yml")
        return self.play("os_magnum", site, f"--extra-vars=@{ours}")

    def test_before_2026_1_the_driver_and_the_settings_stay(self):
        site = {
            "magnum_user_pip_packages": ["magnum-cluster-api", "kubernetes"],
            "magnum_config_overrides": {"drivers": {"openstack_ca_file": "a"}},
        }
        result = self.deploy(site, "pip_packages", "stall_after", "disabled")
        self.assertEqual(
            ["magnum", "magnum-cluster-api", "kubernetes", self.REQUIREMENT],
            result["packages"],
        )
        expected = {
            "drivers": {
                "openstack_ca_file": "a",
                "disabled_drivers": [PLUGIN],
            },
            conf.GROUP: {"stall_after": 3600},
        }
        self.assertEqual(expected, result["overrides"])

    def test_from_2026_1_the_roles_own_driver_stays(self):
        result = self.deploy({"magnum_k8s_driver": "vexxhost"}, "pip_packages")
        packages = ["magnum", "magnum-cluster-api", self.REQUIREMENT]
        self.assertEqual({"packages": packages, "overrides": {}}, result)


class TestOpenStackHelm(DeployerTestCase):
    def setUp(self):
        super().setUp()
        (self.values,) = overlays.documents("openstack-helm/values.yaml")

    def logged(self, rendered):
        """Return the lines that get through, and what ``check`` objects."""
        path = self.write("logging.conf", rendered["logging.conf"])
        lines = self.output(sys.executable, "-c", _LOG_THREE_LINES, path)
        options = self.useFixture(config_fixture.Config(magnum_conf.CONF))
        options.conf.reset()
        logging.register_options(options.conf)
        options.config(log_config_append=str(path))
        return lines.splitlines(), logs.logging_problem()

    def test_default_logging_discards_our_errors_and_check_says_so(self):
        lines, problem = self.logged(self.chart())
        self.assertEqual(["Magnum's"], lines)
        self.assertIn("discards this package's warnings", problem[0])

    def test_our_lines_get_through_beside_magnums(self):
        self.assertEqual(
            (["Magnum's", "our news", "our error"], None),
            self.logged(self.chart(self.values)),
        )

    def test_a_root_logger_that_writes_doubles_none_of_ours(self):
        site = {"conf": {"logging": {"logger_root": {"handlers": "stdout"}}}}
        lines, _ = self.logged(self.chart(site, self.values))
        self.assertEqual(1, lines.count("our error"))

    def test_both_services_get_the_image_and_the_sites_options_stay(self):
        site = overlays.merged(
            overlays.snippet("openstack-helm", "resume_window"),
            overlays.snippet("openstack-helm", "disabled"),
        )
        rendered = self.chart(site, self.values)
        self.assertEqual(IMAGE, rendered["magnum_api"])
        self.assertEqual(IMAGE, rendered["magnum_conductor"])
        text = rendered["magnum.conf"]
        self.assertEqual(1209600, self.settings(text).resume_window)
        self.assertEqual(
            PLUGIN, overlays.ini(text)["drivers"]["disabled_drivers"]
        )


class TestAtmosphere(DeployerTestCase):
    def test_both_services_get_the_image_and_the_sites_values_stay(self):
        site = {
            "atmosphere_image_overrides": {"magnum_db_sync": "the site's"},
            "magnum_helm_values": {"conf": {"magnum": {"api": {"port": 1}}}},
        }
        for word in ("image_overrides", "resume_window", "disabled"):
            site = overlays.merged(site, overlays.snippet("atmosphere", word))
        (ours,) = overlays.documents(f"atmosphere/{PLUGIN}.yml")
        self.write(f"group_vars/all/{PLUGIN}.yml", ours)
        rendered = self.chart(self.play("atmosphere_magnum", site))
        self.assertEqual(IMAGE, rendered["magnum_api"])
        self.assertEqual(IMAGE, rendered["magnum_conductor"])
        self.assertEqual("the site's", rendered["magnum_db_sync"])
        text = rendered["magnum.conf"]
        self.assertEqual(1209600, self.settings(text).resume_window)
        self.assertEqual("1", overlays.ini(text)["api"]["port"])
        self.assertEqual(
            {"disabled_drivers": PLUGIN, "verify_ca": "false"},
            dict(overlays.ini(text)["drivers"]),
        )

    def test_the_audit_volume_is_added_to_the_roles_own_mounts(self):
        site = overlays.snippet("atmosphere", "audit_file")
        before, after = (
            self.play("atmosphere_magnum", each)["pod"]["mounts"]
            for each in ({}, site)
        )
        for name in ("volumeMounts", "volumes"):
            own, now = (
                each["magnum_conductor"]["magnum_conductor"][name]
                for each in (before, after)
            )
            self.assertEqual(own, now[:-1])
            self.assertEqual("audit", now[-1]["name"])


class TestKolla(overlays.OverlayTestCase):
    def test_the_source_is_one_word_of_pips_command(self):
        source = "https://files.example.org/fix.tar.gz?a=1&b=2"
        override = (overlays.ROOT / "kolla/template-overrides.j2").read_text()
        parent = "pip install {{ magnum_base_pip_packages_append | join }}"
        rendered = jinja2.Template(override.replace(SOURCE, source)).render(
            parent_template=jinja2.Template(parent)
        )
        words = shlex.shlex(rendered, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        self.assertEqual(["pip", "install", source], list(words))

    def test_the_images_that_are_pulled_are_those_that_were_pushed(self):
        readme = (overlays.ROOT / "kolla/README.md").read_text()
        build = re.search(r"\$ kolla-build (.*?)```", readme, re.DOTALL)[1]
        flags = dict(re.findall(r"--([a-z-]+) +(\S+)", build))
        site = overlays.snippet("kolla", "magnum_tag")
        for service in ("api", "conductor"):
            # Each name is put together as its own tool does it.
            pushed = "{registry}/{namespace}/magnum-{}:{tag}".format(
                service, **flags
            )
            pulled = f"{site[f'magnum_{service}_image']}:{site['magnum_tag']}"
            self.assertEqual(pushed, pulled)

    def test_the_options_file_shows_real_options_at_their_defaults(self):
        text = (overlays.ROOT / "kolla/magnum.conf").read_text()
        self.assertEqual({}, dict(overlays.ini(text)["drivers"]))
        shown = overlays.ini(re.sub(r"(?m)^#(?=\w)", "", text))
        self.assertEqual(PLUGIN, shown["drivers"]["disabled_drivers"])
        defaults = self.settings("")
        self.assertNotEqual([], list(shown[conf.GROUP]))
        for name, value in shown[conf.GROUP].items():
            self.assertEqual(str(getattr(defaults, name)), value)
