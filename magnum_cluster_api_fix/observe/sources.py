"""Where a cluster's objects come from: asked for, or listed for many."""

from collections.abc import Iterator
from collections.abc import Sequence
import functools
import textwrap
from typing import Any

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.kinds import Kind
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.observe import cache

_Index = dict[str, list[Any]]

_LABELLED_WITH_UUID = (kinds.CLUSTER, kinds.SECRET)
_LONGEST_SELECTOR = 6000
# For more objects than this, one list of everybody's Events costs less.
_EVENT_LISTS = 8


class Source:
    """Asks the API server for just what one cluster needs."""

    # Whether its lists may be out of date.
    lags = False

    def __init__(self, kube: Kube, parsed: cache.Cache | None = None) -> None:
        """``parsed`` keeps objects, so that an unchanged one is read once."""
        self.kube, self.parsed = kube, parsed

    def read_object(self, kind: Kind, raw: Any) -> KubeObject:
        uid = fields.text(raw, "metadata", "uid")
        version = fields.text(raw, "metadata", "resourceVersion")
        if self.parsed is None or not (uid and version):
            return capi.read_object(kind, raw)
        key = kind.name, fields.text(raw, "apiVersion"), uid
        known: KubeObject | None = self.parsed.get(key)
        if known is None or known.resource_version != version:
            known = capi.read_object(kind, raw)
            self.parsed.put(key, known)
        return known

    def get(self, kind: Kind, name: str, namespace: str) -> Any:
        return self.kube.get(kind, name, namespace)

    def allows(self, verb: Verb, kind: Kind) -> bool:
        return self.kube.allows(verb, kind, NAMESPACE)

    def warnings(self, uids: Sequence[str]) -> list[Any]:
        """List the warning Events about these objects."""
        if len(uids) > _EVENT_LISTS:
            return _about(uids, self._all_warnings())
        # A field selector takes only one value.
        return [
            raw
            for uid in filter(kinds.is_label_value, uids)
            for raw in self.kube.list_all(
                kinds.EVENT,
                NAMESPACE,
                fields=f"type=Warning,involvedObject.uid={uid}",
            )
        ]

    def _all_warnings(self) -> _Index:
        index: _Index = {}
        for raw in self.kube.list_all(
            kinds.EVENT, NAMESPACE, fields="type=Warning"
        ):
            index.setdefault(
                fields.text(raw, "involvedObject", "uid"), []
            ).append(raw)
        return index

    def of_cluster(
        self, kind: Kind, stack: str, groups: Sequence[str] = ()
    ) -> list[Any]:
        """List the named groups' objects, or else all of the cluster's."""
        if not all(map(kinds.is_label_value, (stack, *groups))):
            raise ValueError("A selector can only hold label values.")
        selector = f"{kinds.CLUSTER_LABEL}={stack}"
        if groups:
            selector += f",{kinds.GROUP_LABEL} in ({','.join(groups)})"
        return self.kube.list_all(
            kind, NAMESPACE, labels=selector, cached=self.lags
        )


class CachedLists(Source):
    """Lists one cluster's objects from the API server's cache.

    That spares etcd. What it shows may be out of date.
    """

    lags = True


class SharedLists(CachedLists):
    """Lists each kind once, for all of the given clusters and no others.

    What it shows may be out of date, so nothing may be changed on its word.
    """

    def __init__(
        self,
        kube: Kube,
        records: Sequence[ClusterRecord],
        parsed: cache.Cache | None = None,
    ) -> None:
        super().__init__(kube, parsed)
        self._uuids = [record.uuid for record in records]
        self._stacks = [record.stack for record in records if record.stack]
        self._has_stack = frozenset(self._stacks).__contains__
        self._once = cache.for_one_look().once
        self._event_lists = 0

    def allows(self, verb: Verb, kind: Kind) -> bool:
        ask = functools.partial(super().allows, verb, kind)
        return self._once((verb, kind), ask)

    def get(self, kind: Kind, name: str, namespace: str) -> Any:
        if kind in _LABELLED_WITH_UUID and namespace == NAMESPACE:
            try:
                found = self._index(
                    kind, kinds.UUID_LABEL, self._uuids, "name"
                )
                # One without the label is not in that list.
                if name in found or name not in self._names(kind):
                    return next(iter(found.get(name, ())), None)
            except errors.ServiceError as error:
                # The driver itself needs only the right to get them.
                if not error.forbidden:
                    raise
        read = functools.partial(super().get, kind, name, namespace)
        return self._once((kind, namespace, name), read)

    def warnings(self, uids: Sequence[str]) -> list[Any]:
        self._event_lists += len(uids)
        if self._event_lists <= _EVENT_LISTS:
            return super().warnings(uids)
        return _about(uids, self._once(kinds.EVENT, self._all_warnings))

    def of_cluster(
        self, kind: Kind, stack: str, groups: Sequence[str] = ()
    ) -> list[Any]:
        if not self._has_stack(stack):
            return super().of_cluster(kind, stack, groups)
        label = kinds.CLUSTER_LABEL
        index = self._index(kind, label, self._stacks, "labels", label)
        return [
            raw
            for raw in index.get(stack, ())
            if not groups
            or fields.text(raw, "metadata", "labels", kinds.GROUP_LABEL)
            in groups
        ]

    def _index(
        self, kind: Kind, label: str, values: list[str], *by: str
    ) -> _Index:
        def read() -> _Index:
            index: _Index = {}
            for selector in _selectors(label, values):
                for raw in self._list(kind, labels=selector):
                    key = fields.text(raw, "metadata", *by)
                    index.setdefault(key, []).append(raw)
            return index

        return self._once((kind, label), read)

    def _names(self, kind: Kind) -> set[str]:
        def read() -> set[str]:
            listed = self._list(kind, metadata_only=True)
            return {fields.text(raw, "metadata", "name") for raw in listed}

        return self._once((kind, "names"), read)

    def _list(self, kind: Kind, **options: Any) -> list[Any]:
        # Leaves out certificates, add-ons and Helm releases.
        only = "type=Opaque" if kind == kinds.SECRET else ""
        return self.kube.list_all(
            kind, NAMESPACE, fields=only, cached=True, **options
        )


def _selectors(label: str, values: list[str]) -> Iterator[str]:
    """Yield label selectors that together match all of these values.

    Each is short enough for a proxy's limit on the length of a URL.
    """
    joined = " ".join(filter(kinds.is_label_value, values))
    for line in textwrap.wrap(
        joined, _LONGEST_SELECTOR, break_on_hyphens=False
    ):
        yield f"{label} in ({line.replace(' ', ',')})"


def _about(uids: Sequence[str], index: _Index) -> list[Any]:
    return [raw for uid in uids for raw in index.get(uid, ())]
