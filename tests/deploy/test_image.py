"""The Containerfile's commands, run on folders in place of images."""

import os
import re

from lab.real_deployment import venvs
from tests.deploy import overlays
from tools import stacks


class TestContainerfile(overlays.OverlayTestCase):
    def setUp(self):
        super().setUp()
        text = (overlays.ROOT / "image/Containerfile").read_text()
        text = text.replace("\\\n", "")
        text = text.replace("/wheels", str(self.folder / "wheels"))
        self.build, self.install = re.findall(
            r"(?m)^RUN --mount=\S+ (.*)", text
        )
        self.builder = venvs.create(self.folder / "builder")

    def run_step(self, script, **variables):
        environment = {**os.environ, **variables}
        environment.pop("PYTHONPATH", None)
        return self.call("/bin/sh", "-c", script, env=environment)

    def run_build(self, source):
        path = f"{self.builder.path}/bin{os.pathsep}{os.environ['PATH']}"
        return self.run_step(self.build, SOURCE=source, PATH=path)

    def base_image(self, name, requirements):
        venv = venvs.create(self.folder / name, requirements)
        self.output("uv", "pip", "uninstall", "--python", venv.path, "pip")
        return venv

    def test_needs_a_source(self):
        result = self.run_build("")
        self.assertNotEqual(0, result.returncode)
        self.assertIn("name a wheel, a tarball or a git URL", result.stderr)

    def test_installs_without_pip_and_only_beside_the_driver(self):
        self.output(
            *("git", "-C", stacks.ROOT, "archive", "--prefix=source/"),
            *("-o", self.folder / "source.tar.gz", "HEAD"),
        )
        result = self.run_build("source.tar.gz")
        self.assertEqual(0, result.returncode, result.stderr)

        bare = self.base_image("bare", [])
        result = self.run_step(self.install, VENV=str(bare.path))
        self.assertNotEqual(0, result.returncode)
        self.assertIn("lacks magnum-cluster-api", result.stderr)
        self.assertEqual(set(), _installed(bare))

        base = self.base_image("base", stacks.load()["newest"].requirements)
        before = _installed(base)
        result = self.run_step(self.install, VENV=str(base.path))
        self.assertEqual(0, result.returncode, result.stderr)
        self.assertEqual(set(), before - _installed(base))
        self.assertNotIn("pip", {n.split("-")[0] for n in _installed(base)})
        self.assertIn(
            "leftovers",
            self.output(base.program("magnum-cluster-api-fix"), "--help"),
        )


def _installed(venv):
    records = venv.path.glob("lib/python*/site-packages/*.dist-info")
    return {record.stem for record in records}
