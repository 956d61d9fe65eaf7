"""etcd, and the shortcuts that the lab takes past the API server."""

import base64
from collections.abc import Iterable
import json
from pathlib import Path
from typing import Any
from typing import NamedTuple

import fixtures
import urllib3

from lab import processes
from lab import programs
from lab.kube import client

_ROOT = "/registry/"
# etcd's limit for one transaction.
_MOST_OPERATIONS = 128
_PAGE = 100
# Its HTTP gateway's status for an answer of over 4 MiB.
_TOO_LARGE = 429


class Entry(NamedTuple):
    key: str
    revision: str
    value: bytes


class Etcd(fixtures.Fixture):
    """Keys and prefixes here are those below ``/registry/``."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        # Kept between reads: a refused answer costs as much as a sent one.
        self._page = _PAGE

    def _setUp(self) -> None:
        port = processes.free_port()
        self.url = f"http://{processes.LOOPBACK}:{port}"
        peer = f"http://{processes.LOOPBACK}:{processes.free_port()}"
        argv = [
            programs.find("etcd"),
            f"--data-dir={self._folder / 'etcd'}",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--heartbeat-interval=20",
            "--election-timeout=200",
            "--unsafe-no-fsync",
        ]
        log = self._folder / "etcd.log"
        process = processes.Process(argv, log, processes.FEWER_COLLECTIONS)
        self.useFixture(process).wait_for_port(port)
        self._pool = urllib3.connection_from_url(
            self.url, timeout=60, maxsize=4
        )
        self.addCleanup(self._pool.close)

    def erase(self, prefixes: Iterable[str]) -> None:
        """Delete in one request, to which no finalizer can object."""
        self._transact([{"requestDeleteRange": _range(p)} for p in prefixes])
        self._page = _PAGE

    def read(self, prefixes: list[str]) -> list[list[Entry]]:
        """Return what is under each prefix, all as of one moment."""
        found: dict[str, list[Entry]] = {prefix: [] for prefix in prefixes}
        due = {p: _range(p) for p in prefixes}
        while due:
            limit = self._page
            ranges = [one | {"limit": str(limit)} for one in due.values()]
            try:
                answer = self._transact([{"requestRange": r} for r in ranges])
            except client.ApiError as error:
                if error.status != _TOO_LARGE or limit == 1:
                    raise
                self._page = limit // 2
                continue
            pages = (one["response_range"] for one in answer["responses"])
            for prefix, page in zip(list(due), pages, strict=True):
                pairs = page.get("kvs", [])
                found[prefix] += map(_entry, pairs)
                if not page.get("more"):
                    del due[prefix]
                    continue
                after = base64.b64decode(pairs[-1]["key"]) + b"\0"
                due[prefix]["key"] = base64.b64encode(after).decode()
                due[prefix].setdefault(
                    "revision", answer["header"]["revision"]
                )
        return [found[prefix] for prefix in prefixes]

    def write(self, values: dict[str, bytes]) -> None:
        puts = [
            {"key": _encoded(key), "value": base64.b64encode(value).decode()}
            for key, value in values.items()
        ]
        for start in range(0, len(puts), _MOST_OPERATIONS):
            batch = puts[start : start + _MOST_OPERATIONS]
            self._transact([{"requestPut": put} for put in batch])

    def _transact(self, requests: list[dict[str, Any]]) -> dict[str, Any]:
        body = json.dumps({"success": requests}).encode()
        response = self._pool.urlopen("POST", "/v3/kv/txn", body)
        if response.status != 200:
            raise client.ApiError(response.status, response.data.decode())
        return json.loads(response.data)


def _entry(pair: dict[str, str]) -> Entry:
    key = base64.b64decode(pair["key"]).decode().removeprefix(_ROOT)
    return Entry(key, pair["mod_revision"], base64.b64decode(pair["value"]))


def _range(prefix: str) -> dict[str, str]:
    end = prefix[:-1] + chr(ord(prefix[-1]) + 1)
    return {"key": _encoded(prefix), "range_end": _encoded(end)}


def _encoded(key: str) -> str:
    return base64.b64encode(f"{_ROOT}{key}".encode()).decode()
