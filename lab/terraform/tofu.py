"""Run OpenTofu with the OpenStack provider that the user supplies."""

from collections.abc import Mapping
import dataclasses
import json
import os
from pathlib import Path
import subprocess
from typing import Any

from lab import command_line
from lab import processes
from lab import programs

PROVIDER_VARIABLE = "TERRAFORM_PROVIDER_OPENSTACK"

_TIMEOUT = 1800

# An override needs no `tofu init`, so nothing is downloaded.
_CLI_CONFIGURATION = """\
provider_installation {{
  dev_overrides {{
    "terraform-provider-openstack/openstack" = {folder}
  }}
}}
"""


def find_provider() -> Path:
    """Return the provider's program, which the environment names."""
    named = os.environ.get(PROVIDER_VARIABLE, "")
    if not (os.path.isfile(named) and os.access(named, os.X_OK)):
        raise command_line.Refused(
            f"Set {PROVIDER_VARIABLE} to the program of "
            "terraform-provider-openstack 3.x. "
            + (f"{named} is not a program." if named else "It is not set.")
        )
    return Path(named).absolute()


@dataclasses.dataclass(frozen=True)
class Result:
    """How one command ended."""

    #: What it printed as errors. Empty if it succeeded.
    errors: str
    #: The action that it planned for each address, such as ``replace``.
    changes: dict[str, str]


class Workspace:
    """One folder with a configuration and its state.

    :param login: the tenant's credentials, as keystoneauth names them.
    :param log: the file to which each command's output is added.
    """

    def __init__(
        self, folder: Path, provider: Path, login: Mapping[str, str], log: Path
    ) -> None:
        self.folder = folder
        self._log = log
        self._program = programs.find("tofu")
        plugins = folder / "plugins"
        plugins.mkdir(parents=True)
        (plugins / "terraform-provider-openstack").symlink_to(provider)
        cli_configuration = folder / "tofu.rc"
        cli_configuration.write_text(
            _CLI_CONFIGURATION.format(folder=json.dumps(str(plugins)))
        )
        # None of the user's own cloud settings may reach the provider.
        self._env = {
            **{f"OS_{name.upper()}": value for name, value in login.items()},
            **processes.FEWER_COLLECTIONS,
            "CHECKPOINT_DISABLE": "1",
            "HOME": str(folder),
            "PATH": os.defpath,
            "TF_CLI_CONFIG_FILE": str(cli_configuration),
            "TF_INPUT": "0",
        }

    def apply(self) -> Result:
        return self._run_for_result("apply", "-auto-approve")

    def destroy(self) -> Result:
        return self._run_for_result("destroy", "-auto-approve")

    def plan(self) -> Result:
        return self._run_for_result("plan")

    def text(self, command: str, *arguments: str) -> str:
        """Return what a command prints for people. Raise if it fails."""
        done = self._run(command, "-no-color", *arguments)
        if done.returncode:
            raise processes.ProcessError(f"tofu {command}: {done.stdout}")
        return done.stdout

    def _run_for_result(self, *arguments: str) -> Result:
        done = self._run(*arguments, "-json")
        lines = done.stdout.splitlines()
        messages = [json.loads(line) for line in lines if line.startswith("{")]
        errors = "\n".join(
            _error_text(message)
            for message in messages
            if message["@level"] == "error"
        )
        if done.returncode and not errors:
            raise processes.ProcessError(f"tofu {arguments[0]}: {done.stdout}")
        planned = [
            message["change"]
            for message in messages
            if message.get("type") == "planned_change"
        ]
        changes = {one["resource"]["addr"]: one["action"] for one in planned}
        return Result(errors, changes)

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            processes.tied_to_this_thread([self._program, *arguments]),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=self._env,
            cwd=self.folder,
            timeout=_TIMEOUT,
            start_new_session=True,
        )
        with self._log.open("a") as log:
            log.write(f"$ tofu {' '.join(arguments)}\n{done.stdout}\n")
        return done


def _error_text(message: Mapping[str, Any]) -> str:
    detail = message.get("diagnostic", {}).get("detail", "")
    return f"{message['@message']} {detail}".strip()
