"""etcd, and the shortcuts that the lab takes past the API server."""

import base64
from collections.abc import Iterable
import dataclasses
import json
from pathlib import Path
import threading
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


@dataclasses.dataclass
class _Copy:
    """What was under a prefix at a revision, by key."""

    revision: int = 0
    entries: dict[str, Entry] = dataclasses.field(default_factory=dict)


class Etcd(fixtures.Fixture):
    """Keys and prefixes here are those below ``/registry/``."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        # Kept between reads: a refused answer costs as much as a sent one.
        self._page = _PAGE
        self._copies: dict[str, _Copy] = {}
        self._copying = threading.Lock()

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
        with self._copying:
            self._page = _PAGE
            self._copies.clear()

    def read(self, prefixes: list[str]) -> list[list[Entry]]:
        """Return what is under each prefix, all as of one moment."""
        with self._copying:
            # etcd's JSON gateway is slow, so ask only for what has changed.
            while outdated := self._catch_up(prefixes):
                for prefix in outdated:
                    del self._copies[prefix]
            entries = (self._copies[prefix].entries for prefix in prefixes)
            return [sorted(by_key.values()) for by_key in entries]

    def _catch_up(self, prefixes: list[str]) -> list[str]:
        """Update the copies, and return those that still hold deleted keys."""
        copies = {p: self._copies.setdefault(p, _Copy()) for p in prefixes}
        due = {
            prefix: _range(prefix) | {"min_mod_revision": copy.revision + 1}
            for prefix, copy in copies.items()
        }
        counts: dict[str, int] = {}
        revision = 0
        while due:
            limit = self._page
            asked = {"limit": limit, "revision": revision}
            try:
                answer = self._transact(
                    [{"requestRange": one | asked} for one in due.values()]
                )
            except client.ApiError as error:
                if error.status != _TOO_LARGE or limit == 1:
                    raise
                self._page = limit // 2
                continue
            revision = revision or int(answer["header"]["revision"])
            pages = (one["response_range"] for one in answer["responses"])
            for prefix, page in zip(list(due), pages, strict=True):
                # It counts the keys that have not changed too.
                counts.setdefault(prefix, int(page.get("count", 0)))
                entries = list(map(_entry, page.get("kvs", [])))
                copies[prefix].entries |= {e.key: e for e in entries}
                if page.get("more"):
                    due[prefix]["key"] = _encoded(entries[-1].key + "\0")
                else:
                    copies[prefix].revision = revision
                    del due[prefix]
        return [p for p in copies if len(copies[p].entries) != counts[p]]

    def write(self, values: dict[str, bytes]) -> None:
        puts = [_put(key, value) for key, value in values.items()]
        for start in range(0, len(puts), _MOST_OPERATIONS):
            self._transact(puts[start : start + _MOST_OPERATIONS])

    def replace(
        self, key: str, revision: str, value: bytes | None
    ) -> str | None:
        """Write a key that is still at a revision, or delete it with None.

        Return the new revision, or None if somebody else has written it.
        """
        named = {"key": _encoded(key)}
        unchanged = named | {"target": "MOD", "mod_revision": revision}
        change = _put(key, value) if value else {"requestDeleteRange": named}
        with self._copying:
            answer = self._transact([change], compare=[unchanged])
            if not answer.get("succeeded"):
                return None
            # Or the next read would miss the key, and fetch all the others.
            for copy in () if value else self._copies.values():
                copy.entries.pop(key, None)
        return answer["header"]["revision"]

    def _transact(
        self, requests: list[dict[str, Any]], **more: object
    ) -> dict[str, Any]:
        body = json.dumps({"success": requests, **more}).encode()
        response = self._pool.urlopen("POST", "/v3/kv/txn", body)
        if response.status != 200:
            raise client.ApiError(response.status, response.data.decode())
        return json.loads(response.data)


def _put(key: str, value: bytes) -> dict[str, Any]:
    pair = {"key": _encoded(key), "value": base64.b64encode(value).decode()}
    return {"requestPut": pair}


def _entry(pair: dict[str, str]) -> Entry:
    key = base64.b64decode(pair["key"]).decode().removeprefix(_ROOT)
    return Entry(key, pair["mod_revision"], base64.b64decode(pair["value"]))


def _range(prefix: str) -> dict[str, Any]:
    end = prefix[:-1] + chr(ord(prefix[-1]) + 1)
    return {"key": _encoded(prefix), "range_end": _encoded(end)}


def _encoded(key: str) -> str:
    return base64.b64encode(f"{_ROOT}{key}".encode()).decode()
