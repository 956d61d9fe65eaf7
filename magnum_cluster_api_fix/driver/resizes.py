"""Upstream's resize, and what it leaves undone for an autoscaled group."""

from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
import contextlib
import dataclasses
import functools

from magnum.common import exception

from magnum_cluster_api_fix.decide.change import autoscaled
from magnum_cluster_api_fix.decide.change import named_nodes
from magnum_cluster_api_fix.driver import failures
from magnum_cluster_api_fix.driver import ignored
from magnum_cluster_api_fix.driver import operations
from magnum_cluster_api_fix.driver.upstream_errors import Refuse
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.stamp import Note
from magnum_cluster_api_fix.rules import refusals
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.upstream import MagnumGroup


@dataclasses.dataclass
class Resize:
    """One request to resize a node group."""

    request: operations.HandlerCall
    group: MagnumGroup
    count: int
    # The IDs of the servers that are to go first.
    to_remove: Sequence[str] = ()

    def run(self, call: Callable[[], None]) -> None:
        """Resize. ``call`` is upstream's resize, without any named node."""
        self.request.change_group(functools.partial(self._resize, call))

    def _resize(self, call: Callable[[], None], record: ClusterRecord) -> None:
        request, conductor = self.request, self.request.conductor
        group = record.group(str(self.group.uuid))
        assert group is not None
        # The record may have another request's count by now.
        self.group.node_count = self.count
        before = conductor.read(record, [])
        is_autoscaled = autoscaled.is_autoscaled(before, group)
        named, remarks = {}, {}
        if is_autoscaled or self.to_remove:
            before = conductor.read(record, [group])
            named = named_nodes.machines(before, group, self.to_remove)
        if unknown := set(self.to_remove) - named.keys():
            part = f"nodes_to_remove {text.names(unknown)} (no server's ID)"
            remarks = ignored.remark([part], group.name)
        size = self.count
        if is_autoscaled:
            size = self._autoscaled_size(before, group, bool(named))
        else:
            self._require_within_bounds(group)
        if size != self.count:
            remarks[Note.AUTOSCALER] = autoscaled.left_to_the_autoscaler(
                group, self.count, size
            )
        with self._marking(group, named):
            if is_autoscaled:
                request.call_upstream(call, before)
                if size != autoscaled.present_size(before, group):
                    self._write(group, autoscaled.resize, size)
            else:
                self._write_count(call, before)
        with failures.only_logged(record.uuid):
            request.accept([group.uuid], remarks, {"node_count": size})
            conductor.replace_stuck(record.uuid, group.uuid)

    @contextlib.contextmanager
    def _marking(
        self, group: GroupRecord, named: Mapping[str, KubeObject]
    ) -> Iterator[None]:
        """Mark the named nodes, and take that back after an error."""
        unmarked = [
            server_id
            for server_id, machine in named.items()
            if kinds.DELETE_FIRST not in machine.annotations
        ]
        try:
            if unmarked:
                self._write(group, named_nodes.mark, unmarked)
            yield
        except Exception:
            if unmarked:
                with failures.only_logged(self.request.cluster.uuid):
                    self._write(group, named_nodes.unmark, unmarked)
            raise

    def _write_count(self, call: Callable[[], None], before: Snapshot) -> None:
        """Let upstream write the count. If it may have, the polls find out.

        With the old count in the record, the next update of the group would
        remove the new nodes.
        """
        try:
            self.request.call_upstream(call, before)
        except Refuse as error:
            if not error.refusal.may_have_begun:
                raise

    def _autoscaled_size(
        self, snapshot: Snapshot, group: GroupRecord, names_nodes: bool
    ) -> int:
        size = self.count
        if not names_nodes:
            before = operations.BEFORE.get()
            old = before.group(group.uuid) if before else None
            size = autoscaled.size_for_a_plain_count(
                snapshot, group, size, was_open=bool(old and old.is_open)
            )
        if refusal := autoscaled.why_not(snapshot, group, size):
            raise Refuse(refusal)
        return size

    def _require_within_bounds(self, record: GroupRecord) -> None:
        """Check as magnum-api does, which it skips for a cluster's update."""
        least, most = self.group.min_node_count, self.group.max_node_count
        is_outside = self.count < least or (most and self.count > most)
        if is_outside and not record.is_master:
            raise exception.NGResizeOutBounds(
                nodegroup=record.name, min_nc=least, max_nc=most
            )

    def _write(
        self, group: GroupRecord, plan: Callable[..., Plan], what: object
    ) -> None:
        decide = functools.partial(plan, group, what)
        uuid = self.request.cluster.uuid
        step = self.request.conductor.change_group(uuid, group, decide)
        if step is not None and step.failure is not None:
            raise Refuse(refusals.of_failure(step.failure))
        if step is not None:
            raise Refuse(refusals.KEEPS_CHANGING)
