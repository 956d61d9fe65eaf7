"""Magnum's requests, as the API server's own audit log has them."""

import collections
import json
from pathlib import Path


class Audit:
    def __init__(self, log: Path) -> None:
        self._log = log
        self.clear()

    def clear(self) -> None:
        """Count from now."""
        self._start = self._log.stat().st_size

    def requests(self) -> list[tuple[str, str]]:
        """Return (verb, resource) pairs; for discovery, (verb, path)."""
        with open(self._log, "rb") as log:
            log.seek(self._start)
            events = [json.loads(line) for line in log if line.endswith(b"\n")]
        return [
            (
                event["verb"],
                event.get("objectRef", {}).get("resource")
                or event["requestURI"].partition("?")[0],
            )
            for event in events
        ]

    def counts(self) -> collections.Counter[tuple[str, str]]:
        return collections.Counter(self.requests())
