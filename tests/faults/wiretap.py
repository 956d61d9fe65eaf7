"""Sees each call that leaves the conductor, and can kill it at any write."""

import collections
import contextlib
import dataclasses
import inspect
import re
import subprocess
import threading
import traceback
import types
from urllib import parse

import fixtures
from magnum.conductor import utils as conductor_utils
import requests
import sqlalchemy

BEFORE, AFTER = "before", "after"
KUBERNETES, HELM, DATABASE, QUEUE = "Kubernetes", "Helm", "database", "queue"

SERVICES = {
    "identity": "Keystone",
    "compute": "Nova",
    "network": "Neutron",
    "load-balancer": "Octavia",
    "volume": "Cinder",
}
_VARYING = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|kube-\d{5}")


class Crash(BaseException):
    """No handler of the conductor's catches it."""


@dataclasses.dataclass(frozen=True)
class Call:
    service: str
    method: str
    #: With a star for whatever differs from cluster to cluster.
    target: str

    def __str__(self):
        return f"{self.service} {self.method} {self.target}"

    @property
    def is_http(self):
        return self.service not in (HELM, DATABASE, QUEUE)

    @property
    def is_write(self):
        return self.method != "GET" and not self.target.endswith("/tokens")

    @property
    def path_pattern(self):
        parts = map(re.escape, self.target.split("*"))
        return f"^{'(?:[0-9a-f-]{36}|kube-[0-9]{5})'.join(parts)}$"


def _within_the_plugin():
    """Magnum's handlers make calls of their own, before the driver's."""
    return any(
        frame.f_globals.get("__name__", "").startswith(
            "magnum_cluster_api_fix"
        )
        for frame, _ in traceback.walk_stack(inspect.currentframe())
    )


class Wiretap(fixtures.Fixture):
    """Retries' pauses are noted in ``pauses`` instead of being slept."""

    def _setUp(self):
        self.calls = []
        self.pauses = []
        self.without_timeout = set()
        #: A call known to hang, whose timeout need not be sat out.
        self.hanging = lambda call: False
        self._thread = None
        self._dead = self._dying = False
        self._patch(requests.Session, "send", self._send)
        self._patch(subprocess, "run", self._run)
        self._patch(
            conductor_utils, "notify_about_cluster_operation", self._notify
        )
        clock = types.SimpleNamespace(sleep=self.pauses.append)
        self.useFixture(fixtures.MonkeyPatch("tenacity.nap.time", clock))
        for event in (
            ("before_execute", self._execute),
            ("commit", self._commit),
        ):
            listener = (sqlalchemy.engine.Engine, *event)
            sqlalchemy.event.listen(*listener)
            self.addCleanup(sqlalchemy.event.remove, *listener)

    @contextlib.contextmanager
    def listening(self, kill=lambda side, call, nth: False):
        """Record this thread's calls, and raise ``Crash`` where told to.

        A dead process cleans nothing up, so every later call fails too.
        """
        self.calls.clear()
        self.pauses.clear()
        self._seen = collections.Counter()
        self._kill = kill
        self._thread = threading.get_ident()
        try:
            yield
            if self._dead or self._dying:
                raise Crash()
        finally:
            self._thread = None
            self._dead = self._dying = False

    def _patch(self, owner, name, wrapper):
        original = getattr(owner, name)

        def replacement(*args, **kwargs):
            if self._thread != threading.get_ident():
                return original(*args, **kwargs)
            return wrapper(original, *args, **kwargs)

        self.useFixture(fixtures.MockPatchObject(owner, name, replacement))

    def _begin(self, call):
        """Return whether to die once the call has taken effect."""
        if self._dead or self._dying:
            raise Crash()
        self.calls.append(call)
        self._seen[call] += 1
        if not call.is_write:
            return False
        if self._kill(BEFORE, call, self._seen[call]):
            self._dead = True
            raise Crash()
        return self._kill(AFTER, call, self._seen[call])

    def _make(self, call, original, /, *args, **kwargs):
        fatal = self._begin(call)
        result = original(*args, **kwargs)
        if fatal:
            self._dead = True
            raise Crash()
        return result

    def _send(self, original, session, request, **kwargs):
        path = parse.urlsplit(request.url).path
        service = SERVICES.get(path.split("/")[1], KUBERNETES)
        call = Call(service, request.method, _VARYING.sub("*", path))
        if not kwargs.get("timeout"):
            if _within_the_plugin():
                self.without_timeout.add(call)
        elif self.hanging(call):
            kwargs["timeout"] = (kwargs["timeout"], 0.2)
        return self._make(call, original, session, request, **kwargs)

    def _run(self, original, argv, **kwargs):
        if argv[0] != "helm":
            return original(argv, **kwargs)
        call = Call(HELM, argv[1], "release")
        if not kwargs.get("timeout"):
            self.without_timeout.add(call)
        return self._make(call, original, argv, **kwargs)

    def _notify(self, original, context, action, outcome, *args, **kwargs):
        call = Call(QUEUE, action, outcome)
        args = (context, action, outcome, *args)
        return self._make(call, original, *args, **kwargs)

    def _execute(self, connection, statement, *rest):
        is_write = getattr(statement, "is_dml", False)
        if is_write and self._thread == threading.get_ident():
            verb = statement.__visit_name__.upper()
            # A statement takes effect only when its transaction commits.
            self._dying = self._begin(
                Call(DATABASE, verb, statement.table.name)
            )

    def _commit(self, connection):
        self._dead = self._dead or self._dying
