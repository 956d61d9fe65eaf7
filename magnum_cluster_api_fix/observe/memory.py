"""What a process remembers between its looks at a cluster."""

from collections.abc import Sequence
import dataclasses
import datetime

from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.cloud import CloudView
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.reads import NOT_READ
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.work import Work
from magnum_cluster_api_fix.observe import cache

_LOOK_EVERY = datetime.timedelta(minutes=5)
_LOOK_OFTEN = datetime.timedelta(seconds=30)
# About 100 MiB.
_PARSED_OBJECTS = 15_000
_FORGET_AFTER = datetime.timedelta(minutes=30)


@dataclasses.dataclass
class Look:
    """What the cloud and Events showed while the objects were as they are."""

    fingerprint: int
    changed_at: datetime.datetime | None
    taken_at: datetime.datetime | None = None
    cloud: CloudView = dataclasses.field(default_factory=lambda: CloudView({}))
    events: tuple[Event, ...] = ()
    add_ons: tuple[KubeObject, ...] = ()
    may_delete_machines: Known[bool] | Unknown = NOT_READ

    @property
    def cloud_calls(self) -> int:
        """About how many calls it takes to look again, with a login."""
        # The ports are also asked for by network, security group and router.
        return 1 + len(self.cloud.reads) + 3 * self.cloud.knows(Api.PORTS)

    def is_recent(self, now: datetime.datetime, *, often: bool) -> bool:
        limit = _LOOK_OFTEN if often else _LOOK_EVERY
        return self.taken_at is not None and now - self.taken_at < limit


def _state_of(obj: KubeObject) -> object:
    """Return what shows that something has happened to an object.

    That leaves out what a controller rewrites though nothing has happened.
    """
    return (
        *(obj.uid, obj.terminating, obj.paused, obj.finalizers),
        *(obj.server_id, obj.node, obj.errors, obj.server_status),
        frozenset({**obj.labels, **obj.annotations}.items()),
        frozenset(
            (c.type, c.status, c.reason, c.message) for c in obj.conditions
        ),
    )


def new() -> cache.Cache:
    return cache.Cache(_FORGET_AFTER)


def for_parsed_objects() -> cache.Cache:
    return cache.Cache(_FORGET_AFTER, size=_PARSED_OBJECTS)


def recall(
    memory: cache.Cache, snapshot: Snapshot, works: Sequence[Work]
) -> Look:
    """Return the last look at these operations, if nothing has changed.

    If their objects have changed, the result is an empty look.
    """
    now, objects = snapshot.now, [o for w in works for o in w.objects]
    fingerprint = hash(frozenset(map(_state_of, objects)))
    look: Look | None = memory.get(snapshot.subjects)
    if look is None:
        times = [*(w.since for w in works), *(o.changed_at for o in objects)]
        look = Look(fingerprint, max(filter(None, times), default=now))
    elif look.fingerprint != fingerprint:
        look = Look(fingerprint, now)
    memory.put(snapshot.subjects, look)
    return look
