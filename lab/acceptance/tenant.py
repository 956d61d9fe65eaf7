"""An ordinary project member with the real openstack command."""

import json
import os
from pathlib import Path
import subprocess
from typing import Any

from lab import processes
from lab import report
from lab.fake_cloud.keystone import PROJECT
from lab.real_deployment import keystone
from lab.real_deployment import venvs


class Tenant:
    def __init__(
        self, venv: venvs.Venv, identity: keystone.Keystone, home: Path
    ) -> None:
        self._openstack = venv.program("openstack")
        self._home = home
        login = identity.credentials(keystone.MEMBER, PROJECT)
        # None of the user's own cloud settings may reach the command.
        self._env = {
            **{f"OS_{name.upper()}": value for name, value in login.items()},
            "HOME": str(home),
            "PATH": os.defpath,
        }

    def ask(self, *arguments: str) -> None:
        report.say(f"    $ openstack coe {' '.join(arguments)}")
        self._coe(*arguments)

    def read(self, *arguments: str) -> Any:
        return json.loads(self._coe(*arguments, "-f", "json"))

    def _coe(self, *arguments: str) -> str:
        result = subprocess.run(
            [self._openstack, "coe", *arguments],
            capture_output=True,
            text=True,
            env=self._env,
            cwd=self._home,
            timeout=180,
        )
        if result.returncode:
            raise processes.ProcessError(
                f"openstack coe {' '.join(arguments)}: {result.stderr}"
            )
        return result.stdout
