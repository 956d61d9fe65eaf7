"""The package as operators install it. Git sources are those of HEAD."""

import json
from pathlib import Path
import shutil
import tarfile
import zipfile

import fixtures
import testtools
from testtools import matchers

from lab.real_deployment import commands
from lab.real_deployment import venvs
from tools import stacks

PACKAGE = "magnum_cluster_api_fix"


class InstallTestCase(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.useFixture(fixtures.TempDir()).path)
        self.useFixture(fixtures.EnvironmentVariable("PYTHONPATH"))

    def run_command(self, *argv):
        commands.run(argv, self.folder / "commands.log")

    def stack(self, name, *more):
        stack = stacks.load()[name]
        return venvs.create(
            self.folder / name,
            [*stack.requirements, *more],
            stack.variables,
            stack.python,
        )

    def git_archive(self):
        tarball = self.folder / "source.tar.gz"
        self.run_command(
            *("git", "-C", stacks.ROOT, "archive", "--prefix=source/"),
            *("-o", tarball, "HEAD"),
        )
        return tarball


class TestSources(InstallTestCase):
    def test_wheel(self):
        self.assert_finishes_a_deletion(venvs.build_wheel(self.folder))

    def test_git_archive(self):
        self.assert_finishes_a_deletion(self.git_archive())

    def test_git_url(self):
        self.assert_finishes_a_deletion(f"git+{stacks.ROOT.as_uri()}")

    def assert_finishes_a_deletion(self, source):
        # With upstream alone, this stack never finishes it.
        venv = self.stack("oldest", "fixtures")
        venv.pip("install", source)
        shutil.copytree(stacks.ROOT / "lab", self.folder / "lab")
        script = Path(__file__).with_name("finish_deletion.py")
        result = self.folder / "outcome.json"
        self.run_command(
            venv.program("python"), shutil.copy(script, self.folder), result
        )
        outcome = json.loads(result.read_text())
        self.assertIn(venv.path, Path(outcome.pop("package")).parents)
        expected = {
            "status": "UPDATE_COMPLETE",
            "groups": ["default-master", "default-worker"],
            "servers": 0,
        }
        self.assertEqual(expected, outcome)


class TestWheel(InstallTestCase):
    def test_holds_the_whole_package_and_nothing_else(self):
        with zipfile.ZipFile(venvs.build_wheel(self.folder)) as wheel:
            shipped = {n for n in wheel.namelist() if ".dist-info/" not in n}
        source = {
            str(path.relative_to(stacks.ROOT))
            for path in (stacks.ROOT / PACKAGE).rglob("*")
            if path.is_file() and "__pycache__" not in path.parts
        }
        self.assertIn(f"{PACKAGE}/plugin.py", shipped)
        self.assertEqual(source, shipped)

    def test_changes_no_package_of_any_stack(self):
        wheel = venvs.build_wheel(self.folder)
        pinned = [s.name for s in stacks.load().values() if s.pinned]
        self.assertIn("oldest", pinned)
        for name in pinned:
            venv = self.stack(name)
            before = _installed(venv)
            venv.pip("install", "--no-compile", wheel)
            after = _installed(venv)
            self.expectThat(before - after, matchers.Equals(set()), name)
            self.assertIn(PACKAGE, {n.split("-")[0] for n in after - before})


class TestSourceDistribution(InstallTestCase):
    def test_holds_all_that_the_manual_and_check_refer_to(self):
        venvs.build_wheel(self.folder)
        (sdist,) = self.folder.glob("dist/*.tar.gz")
        with tarfile.open(sdist) as archive:
            shipped = {name.partition("/")[2] for name in archive.getnames()}
        wanted = {"README.md", "CHANGELOG.md", "SECURITY.md", "LICENSE"} | {
            str(path.relative_to(stacks.ROOT))
            for folder in ("deploy", "docs", "etc")
            for path in (stacks.ROOT / folder).rglob("*")
        }
        self.assertIn("deploy/rbac/driver.yaml", wanted)
        self.assertEqual(set(), wanted - shipped)


class TestEmptyEnvironment(InstallTestCase):
    def test_driver_comes_only_if_asked_for_and_then_imports(self):
        venv = venvs.create(self.folder / "empty")
        self.run_command("tar", "xf", self.git_archive())
        source, python = self.folder / "source", venv.program("python")
        venv.pip("install", "--no-compile", source)
        self.run_command(python, "-c", _WITHOUT_THE_DRIVER)
        self.run_command(venv.program("magnum-cluster-api-fix"), "--help")
        venv.pip("install", "--no-compile", f"{source}[driver]")
        self.run_command(python, "-c", _LOAD_DRIVERS)


_WITHOUT_THE_DRIVER = """
import logging.handlers, sys
from magnum.drivers.common import driver
said = logging.handlers.BufferingHandler(sys.maxsize)
logging.getLogger("magnum_cluster_api_fix").addHandler(said)
loaded = dict(driver.Driver.load_entry_points())
assert [point.name for point in loaded] == ["magnum_cluster_api_fix"], loaded
assert driver.Driver.get_drivers() == {}
(line,) = said.buffer
assert line.levelname == "WARNING", line
assert "is not installed" in line.getMessage(), line
from magnum_cluster_api_fix.command import main
from magnum_cluster_api_fix.command.check import command
from magnum_cluster_api_fix.command.report import explain
from magnum_cluster_api_fix.command.repair import command
"""


# Magnum's loader only logs a driver that fails to import.
_LOAD_DRIVERS = """
from magnum.drivers.common import driver
loaded = {point.name for point, _ in driver.Driver.load_entry_points()}
assert "k8s_cluster_api_ubuntu" in loaded, loaded
assert "magnum_cluster_api_fix" in loaded, loaded
"""


def _installed(venv):
    """Return names with versions, such as ``magnum-18.0.0``."""
    records = venv.path.glob("lib/python*/site-packages/*.dist-info")
    return {record.stem for record in records}
