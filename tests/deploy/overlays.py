"""The files in deploy/, and the snippets that their READMEs tell to merge."""

import configparser
from pathlib import Path
import re
import subprocess
import textwrap

import fixtures
from oslo_config import cfg
import testtools
import yaml

from magnum_cluster_api_fix import conf
from tools import stacks

ROOT = stacks.ROOT / "deploy"
STAND_INS = Path(__file__).with_name("stand_ins")


def documents(name):
    return list(yaml.safe_load_all((ROOT / name).read_text()))


def snippet(overlay, word):
    """Return the one YAML block of an overlay's README that has the word."""
    readme = (ROOT / overlay / "README.md").read_text()
    blocks = re.findall(r"```yaml\n(.*?) *```", readme, re.DOTALL)
    (block,) = (block for block in blocks if word in block)
    return yaml.safe_load(textwrap.dedent(block))


def merged(site, addition):
    """Add keys and items to what is there, as one would in an editor."""
    if isinstance(site, list):
        return site + addition
    if not isinstance(site, dict):
        return addition
    return site | {k: merged(site.get(k), v) for k, v in addition.items()}


def ini(text):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return parser


class OverlayTestCase(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.useFixture(fixtures.TempDir()).path)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else yaml.safe_dump(content)
        path.write_text(text)
        return path

    def call(self, *argv, **arguments):
        return subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            **{"cwd": self.folder, **arguments},
        )

    def output(self, *argv, **arguments):
        result = self.call(*argv, **arguments)
        self.assertEqual(0, result.returncode, result.stdout + result.stderr)
        return result.stdout

    def settings(self, magnum_conf):
        """Return our options as a conductor would read them."""
        options = cfg.ConfigOpts()
        conf.register_opts(options)
        path = self.write("read/magnum.conf", magnum_conf)
        options([f"--config-file={path}"])
        return conf.load(options)
