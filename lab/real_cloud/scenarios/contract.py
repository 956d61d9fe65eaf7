"""The stand-in cloud is held to the real one."""

import os
import subprocess
import sys

from lab import shared
from lab.real_cloud import purge
from lab.real_cloud import site
from lab.real_cloud.stage import CloudStage
from lab.scenario import Collection
from lab.scenario import Need
from lab.scenarios.stage import Failed

SCENARIOS = Collection(Need.REAL_CLOUD)
scenario = SCENARIOS.add


@scenario()
def contract(stage: CloudStage) -> None:
    """The real services pass the tests that the stand-in passes."""
    before = stage.cloud.inventory()
    tests = ("discover", "--start-directory", "tests/contract", "-t", ".")
    done = subprocess.run(
        [sys.executable, "-m", "unittest", *tests],
        cwd=shared.CHECKOUT,
        env={**os.environ, site.VARIABLE: stage.cloud.site.to_json()},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise Failed(done.stderr)
    purge.back_to(stage.cloud, before)
