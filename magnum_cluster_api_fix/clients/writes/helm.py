"""Removing a Helm release. Upstream's own call has no timeout."""

import subprocess

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb

_CALL = Call(Verb.DELETE, Api.RELEASES)
_NO_RELEASE = ("release: not found", "release name is invalid")


def uninstall(release: str, namespace: str, timeout: float) -> bool:
    """Remove a release, and say whether there was one."""
    try:
        result = subprocess.run(
            ["helm", "delete", "--namespace", namespace, release],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except FileNotFoundError as error:
        raise errors.ServiceError(
            _CALL, Problem.NOT_INSTALLED, "helm is not on the PATH"
        ) from error
    except Exception as error:
        # Under eventlet, a timeout is of another copy of subprocess's class.
        raise errors.unreachable(_CALL, error) from error
    complaint = result.stderr.lower()
    if result.returncode == 0:
        return True
    if any(words in complaint for words in _NO_RELEASE):
        return False
    problem = Problem.FORBIDDEN if "forbidden" in complaint else Problem.DOWN
    # Warnings, such as about the kubeconfig's mode, come before the error.
    message = result.stderr.rpartition("Error: ")[2].strip()
    raise errors.ServiceError(
        _CALL, problem, f"exit status {result.returncode}", message
    )
