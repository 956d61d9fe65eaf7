"""What is generated, or listed twice, must agree with the code."""

import configparser
import pathlib
import re
import subprocess
import sys

import testtools
import yaml

import magnum_cluster_api_fix
from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.rules import catalog
from tools import causes_page

ROOT = pathlib.Path(__file__).parents[2]
# It was published without a new version, before the rule was made.
UNVERSIONED_NOTE = "every-operation-7c2e91b04f6a3d15.yaml"


def without_layout(sample):
    """oslo.config's releases wrap lines differently."""
    return re.sub(r"[\s#]+", "", sample)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {
        re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-")
        for each in headings
    }


class DocsTest(testtools.TestCase):
    def test_links_lead_to_files_and_headings(self):
        pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
        links = [
            (page, page.parent / path if path else page, anchor)
            for page in (*pages, *ROOT.glob("deploy/*/README.md"))
            for path, anchor in re.findall(
                r"\]\(([^:#)]*)(?:#([^)]+))?\)", page.read_text()
            )
        ]
        broken = [
            f"{page.name}: {target.name}#{anchor}"
            for page, target, anchor in links
            if not target.exists()
            or (anchor and anchor not in anchors(target))
        ]
        self.assertGreater(len(links), len(pages))
        self.assertEqual([], broken)

    def test_table_of_causes_is_current(self):
        page = (ROOT / "docs/reference/causes.md").read_text()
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

    def test_each_note_with_upgrade_steps_has_a_version_of_its_own(self):
        versions = []
        for path in (ROOT / "releasenotes/notes").glob("*.yaml"):
            note = yaml.safe_load(path.read_text())
            if "upgrade" in note and path.name != UNVERSIONED_NOTE:
                named = re.match(
                    r"Version (\d+)\.(\d+)\.(\d+)\b", note.get("prelude", "")
                )
                self.assertTrue(named, f"{path.name} names no version")
                versions.append(tuple(map(int, named.groups())))
        self.assertEqual(sorted(set(versions)), sorted(versions))
        current = magnum_cluster_api_fix.__version__.split(".")
        self.assertLessEqual(max(versions), tuple(map(int, current)))
        self.assertGreater(max(versions), (0, 1, 0))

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
