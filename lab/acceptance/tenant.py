"""An ordinary project member with the real openstack command."""

import json
import os
from pathlib import Path
import subprocess
from typing import Any

from lab import processes
from lab import report
from lab.fake_cloud import state
from lab.fake_cloud.keystone import PROJECT
from lab.magnum import rows
from lab.real_deployment import keystone
from lab.real_deployment import venvs


class Tenant:
    def __init__(
        self,
        venv: venvs.Venv,
        identity: keystone.Keystone,
        home: Path,
        user: str = keystone.MEMBER,
        project: str = PROJECT,
    ) -> None:
        self._openstack = venv.program("openstack")
        self._home = home
        login = identity.credentials(user, project)
        # None of the user's own cloud settings may reach the command.
        self._env = {
            **{f"OS_{name.upper()}": value for name, value in login.items()},
            "HOME": str(home),
            "PATH": os.defpath,
        }

    def ask(self, *arguments: str) -> None:
        report.say(f"    $ openstack coe {' '.join(arguments)}")
        self.run("coe", *arguments)

    def read(self, *arguments: str) -> Any:
        return json.loads(self.run("coe", *arguments, "-f", "json"))

    def create_template(self, name: str) -> None:
        self.ask(
            *("cluster", "template", "create", name),
            "--coe=kubernetes",
            f"--image={state.IMAGE}",
            f"--external-network={state.EXTERNAL_NETWORK}",
            f"--flavor={state.FLAVOR}",
            f"--master-flavor={state.FLAVOR}",
            "--master-lb-enabled",
            "--network-driver=calico",
            "--dns-nameserver=192.0.2.53",
            f"--labels=kube_tag={rows.KUBE_TAG}",
        )

    def run(self, *arguments: str) -> str:
        result = subprocess.run(
            [self._openstack, *arguments],
            capture_output=True,
            text=True,
            env=self._env,
            cwd=self._home,
            timeout=180,
        )
        if result.returncode:
            raise processes.ProcessError(
                f"openstack {' '.join(arguments)}: {result.stderr}"
            )
        return result.stdout
