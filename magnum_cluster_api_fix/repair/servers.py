"""Deleting servers: only by ID, only when asked, and never past a lock."""

import functools
import time

import tenacity

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.model import tree
from magnum_cluster_api_fix.model.cloud import Server
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.repair import unblock
from magnum_cluster_api_fix.repair.steps import Options
from magnum_cluster_api_fix.repair.steps import Plan
from magnum_cluster_api_fix.repair.steps import Refusal
from magnum_cluster_api_fix.repair.steps import Stage
from magnum_cluster_api_fix.repair.subjects import Subject
from magnum_cluster_api_fix.rules import text

ACTION = "delete-server"

# For all of a repair's servers together.
_RETRY_FOR = 12
_AWAIT_FOR = 60


class _NotYet(Refusal):
    pass


def own_servers(deletion: Deletion) -> dict[str, Server]:
    found = [s for obj in deletion.objects for s in deletion.servers_of(obj)]
    return {server.id: server for server in (*found, *deletion.strays)}


class Servers:
    def __init__(self, subject: Subject, options: Options) -> None:
        self._subject = subject
        self._options = options
        self._retry_until: float | None = None
        self._deleting: set[str] = set()

    def plan(self, plan: Plan, deletion: Deletion) -> set[str]:
        """Returns the IDs of those that will go."""
        own = {obj.key for obj in deletion.objects}
        needed = {
            obj.server_id
            for obj in deletion.snapshot.objects
            if obj.key not in own
        }
        recorders = {
            obj.server_id: obj
            for obj in deletion.objects
            if obj.terminating and tree.is_machine(obj)
        }
        going = set()
        for server in own_servers(deletion).values():
            recorder = recorders.get(server.id)
            if self._subject.project_id not in (None, server.project_id):
                continue
            # A live object outside this deletion may record it too.
            if server.id in needed and self._subject.project_id:
                continue
            if server.id in self._options.server_ids:
                evidence, recorder = "It was named by its ID.", None
            elif self._options.delete_servers and recorder:
                evidence = f"{recorder} is terminating and records its ID."
            else:
                continue
            run = functools.partial(self._delete, server.id, recorder)
            if plan.take(Stage.SERVERS, ACTION, server, evidence, run):
                going.add(server.id)
        return going

    def _delete(self, server_id: str, recorder: KubeObject | None) -> None:
        if self._retry_until is None:
            self._retry_until = time.monotonic() + _RETRY_FOR
        tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_NotYet),
            wait=tenacity.wait_exponential(multiplier=0.5, max=4)
            + tenacity.wait_random(0, 0.25),
            stop=tenacity.stop_after_delay(
                self._retry_until - time.monotonic()
            ),
            reraise=True,
        )(self._try, server_id, recorder)

    def _try(self, server_id: str, recorder: KubeObject | None) -> None:
        cloud = self._subject.cloud
        server = cloud.server(server_id) if cloud else None
        if cloud is None or server is None:
            return
        if recorder is not None:
            fresh = unblock.reread(self._subject.kube, recorder)
            if fresh is None or fresh.server_id != server_id:
                raise Refusal(f"{recorder} no longer records it.")
        # Nova would let an administrator through.
        if server.locked:
            raise _NotYet("It is locked, and a repair never unlocks a server.")
        try:
            cloud.delete_server(server_id)
        except errors.ServiceError as error:
            raise _NotYet(
                f"Nova refuses: {text.quote(error.failure.detail)}."
            ) from error
        self._deleting.add(server_id)

    def await_deletions(self) -> None:
        """Nova deletes in the background."""

        def remain() -> bool:
            cloud = self._subject.cloud
            self._deleting = {
                i for i in self._deleting if cloud and cloud.server(i)
            }
            return bool(self._deleting)

        tenacity.Retrying(
            retry=tenacity.retry_if_result(bool),
            wait=tenacity.wait_exponential(multiplier=0.25, max=4),
            stop=tenacity.stop_after_delay(_AWAIT_FOR),
            retry_error_callback=lambda state: self._deleting.clear(),
        )(remain)
