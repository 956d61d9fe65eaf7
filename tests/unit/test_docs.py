"""What is generated, or listed twice, must agree with the code."""

import configparser
import pathlib
import re
import subprocess
import sys

import testtools

from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.rules import catalog
from tools import causes_page

ROOT = pathlib.Path(__file__).parents[2]


def without_layout(sample):
    """oslo.config's releases wrap lines differently."""
    return re.sub(r"[\s#]+", "", sample)


class DocsTest(testtools.TestCase):
    def test_table_of_causes_is_current(self):
        page = (ROOT / "docs/causes.md").read_text()
        self.assertIn(f"| `{catalog.PAUSED.code}` |", page)
        self.assertEqual(causes_page.with_current_table(page), page)

    def test_sample_configuration_is_current(self):
        generated = subprocess.check_output(
            [
                *(sys.executable, "-m", "oslo_config.generator"),
                *("--namespace", "magnum_cluster_api_fix"),
            ],
            text=True,
        )
        sample = (ROOT / "etc/cluster_api_fix.conf.sample").read_text()
        self.assertIn(f"[{conf.GROUP}]", sample)
        self.assertEqual(without_layout(generated), without_layout(sample))

    def test_releases_called_tested_are_those_of_tox(self):
        tox = configparser.ConfigParser(interpolation=None)
        tox.read(ROOT / "tox.ini")
        pins = re.compile(r"magnum==(\S+)\s+magnum-cluster-api==(\S+)")
        pairs = [
            pair
            for section in tox.values()
            for pair in pins.findall(section.get("deps", ""))
        ]
        self.assertEqual(list(upstream.TESTED_RELEASES), pairs)
