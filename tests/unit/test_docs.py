"""What is generated, or listed twice, must agree with the code."""

import configparser
import pathlib
import re
import subprocess
import sys

import testtools

import magnum_cluster_api_fix
from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.rules import catalog
from tools import causes_page
from tools import release_notes

ROOT = pathlib.Path(__file__).parents[2]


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
        pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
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

    def test_changes_begin_with_this_version_and_go_back(self):
        notes = release_notes.by_version(release_notes.CHANGELOG.read_text())
        self.assertEqual(magnum_cluster_api_fix.__version__, next(iter(notes)))
        versions = [tuple(map(int, each.split("."))) for each in notes]
        self.assertEqual(sorted(versions, reverse=True), versions)

    def test_only_this_versions_tag_gets_release_notes(self):
        def run(tag):
            argv = [sys.executable, "-m", "tools.release_notes", tag]
            return subprocess.run(
                argv, cwd=ROOT, capture_output=True, text=True, check=False
            )

        notes = run(f"v{magnum_cluster_api_fix.__version__}").stdout
        self.assertIn(notes, release_notes.CHANGELOG.read_text())
        self.assertRegex(notes, r"(?m)^### ")
        self.assertNotRegex(notes, r"(?m)^## ")
        refused = run("v0.1.0")
        self.assertEqual((2, ""), (refused.returncode, refused.stdout))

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
