"""What a process remembers between its looks at a cluster."""

from collections.abc import Sequence
import dataclasses
import datetime
import threading

from magnum_cluster_api_fix.model.cloud import CloudView
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.work import Work

_LOOK_EVERY = datetime.timedelta(minutes=5)
_FORGET_AFTER = datetime.timedelta(minutes=30)


@dataclasses.dataclass
class Look:
    """What the cloud and Events showed while the objects were as they are."""

    fingerprint: int
    changed_at: datetime.datetime | None
    used_at: datetime.datetime
    taken_at: datetime.datetime | None = None
    cloud: CloudView = dataclasses.field(default_factory=CloudView)
    events: tuple[Event, ...] = ()

    def is_recent(self, now: datetime.datetime) -> bool:
        return self.taken_at is not None and now - self.taken_at < _LOOK_EVERY


def _state_of(obj: KubeObject) -> object:
    """Without what a controller rewrites though nothing has happened."""
    return (
        *(obj.uid, obj.terminating, obj.paused, obj.finalizers),
        *(obj.server_id, obj.node, obj.errors, obj.server_status),
        frozenset({**obj.labels, **obj.annotations}.items()),
        frozenset(
            (c.type, c.status, c.reason, c.message) for c in obj.conditions
        ),
    )


class Memory:
    def __init__(self) -> None:
        self._looks: dict[frozenset[str], Look] = {}
        self._said: set[object] = set()
        self._purged_at: datetime.datetime | None = None
        self._lock = threading.Lock()

    def recall(self, snapshot: Snapshot, works: Sequence[Work]) -> Look:
        """The last look at these, or an empty one if their objects changed."""
        now, objects = snapshot.now, [o for w in works for o in w.objects]
        fingerprint = hash(frozenset(map(_state_of, objects)))
        with self._lock:
            look = self._looks.get(snapshot.subjects)
            if look is None:
                times = [
                    *(w.since for w in works),
                    *(o.changed_at for o in objects),
                ]
                look = Look(
                    fingerprint, max(filter(None, times), default=now), now
                )
            elif look.fingerprint != fingerprint:
                look = Look(fingerprint, now, now)
            look.used_at = now
            self._looks[snapshot.subjects] = look
            if (
                self._purged_at is None
                or now - self._purged_at > _FORGET_AFTER
            ):
                self._purged_at = now
                self._looks = {
                    key: each
                    for key, each in self._looks.items()
                    if now - each.used_at < _FORGET_AFTER
                }
        return look

    def is_new(self, thing: object) -> bool:
        """For a warning that every poll would otherwise repeat."""
        with self._lock:
            is_new = thing not in self._said
            self._said.add(thing)
        return is_new
