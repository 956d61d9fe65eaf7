"""What ``repair`` and ``leftovers --delete`` print as JSON."""

import json
import subprocess

from lab.real_cloud.account import Json
from lab.scenarios.stage import Failed


class Plan:
    """Raises unless the command exited with ``code`` and no step failed."""

    def __init__(
        self, done: subprocess.CompletedProcess[str], code: int
    ) -> None:
        document = json.loads(done.stdout or "{}")
        self.steps: list[Json] = document.get("steps", [])
        self.fingerprint: str = document.get("fingerprint")
        if done.returncode != code or self.in_state("failed"):
            raise Failed(
                f"Expected {code} from {' '.join(map(str, done.args[3:]))}, "
                f"which exited with {done.returncode}. {done.stderr[-300:]}"
                f"{self}"
            )

    def __str__(self) -> str:
        line = "\n         {state} {action} {subject}: {detail}"
        return "".join(line.format(**step) for step in self.steps)

    def in_state(self, state: str) -> list[Json]:
        return [step for step in self.steps if step["state"] == state]

    def why_not(self, resource: Json) -> str:
        """Return the reasons for which a resource is not deleted."""
        return " ".join(
            step["detail"]
            for step in self.in_state("waiting") + self.in_state("refused")
            if resource["id"] in step["subject"]
        )

    def expect(self, state: str, *words: str) -> None:
        """Check that steps in this state say all these words."""
        said = " ".join(
            " ".join([step["subject"], step["detail"], *step["changes"]])
            for step in self.in_state(state)
        )
        if lacking := [word for word in words if word not in said]:
            raise Failed(f"No {state} step mentions {lacking}.{self}")
