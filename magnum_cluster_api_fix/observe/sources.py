"""Where a cluster's objects come from: asked for, or listed for many."""

from collections.abc import Sequence
import math
import threading
import time
from typing import Any

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.kinds import Kind
from magnum_cluster_api_fix.model.records import ClusterRecord

_Index = dict[str, list[Any]]


class Source:
    """Asks the API server for just what one cluster needs."""

    def __init__(self, kube: Kube) -> None:
        self.kube = kube

    def get(
        self, kind: Kind, name: str, namespace: str = kinds.NAMESPACE
    ) -> Any:
        return self.kube.get(kind, name, namespace)

    def cluster(self, record: ClusterRecord) -> Any:
        return self.get(kinds.CLUSTER, record.stack or "")

    def warnings(self) -> list[Any]:
        return self.kube.list_all(kinds.EVENT, fields="type=Warning")

    def of_cluster(
        self, kind: Kind, stack: str, groups: Sequence[str] = ()
    ) -> list[Any]:
        """The named groups' objects, or else all of the cluster's."""
        if not all(map(kinds.is_label_value, (stack, *groups))):
            raise ValueError("A selector can only hold label values.")
        selector = f"{kinds.CLUSTER_LABEL}={stack}"
        if groups:
            selector += f",{kinds.GROUP_LABEL} in ({','.join(groups)})"
        return self.kube.list_all(kind, labels=selector)


class SharedLists(Source):
    """Lists each kind once for all clusters, and keeps that for a while.

    What it shows may be out of date, so nothing may be changed on its word.
    """

    def __init__(self, kube: Kube, keep_for: float = math.inf) -> None:
        super().__init__(kube)
        self._keep_for = keep_for
        self._listing = threading.Lock()
        self._indexes: dict[
            tuple[object, ...], tuple[float, _Index | errors.ServiceError]
        ] = {}

    def forget(self) -> None:
        self._indexes = {}

    def of_cluster(
        self, kind: Kind, stack: str, groups: Sequence[str] = ()
    ) -> list[Any]:
        index = self._index(
            kind, kinds.NAMESPACE, "labels", kinds.CLUSTER_LABEL
        )
        return [
            raw
            for raw in index.get(stack, ())
            if not groups
            or fields.text(raw, "metadata", "labels", kinds.GROUP_LABEL)
            in groups
        ]

    def _index(self, kind: Kind, namespace: str, *by: str) -> _Index:
        key = (kind, namespace, by)
        with self._listing:
            entry = self._indexes.get(key)
            if entry is None or time.monotonic() - entry[0] > self._keep_for:
                listed = self._list(kind, namespace, by)
                entry = self._indexes[key] = (time.monotonic(), listed)
        if isinstance(entry[1], errors.ServiceError):
            raise entry[1]
        return entry[1]

    def _list(
        self, kind: Kind, namespace: str, by: tuple[str, ...]
    ) -> _Index | errors.ServiceError:
        # Leaves out certificates, add-ons and Helm releases.
        only = "type=Opaque" if kind == kinds.SECRET else ""
        index: _Index = {}
        try:
            for raw in self.kube.list_all(kind, namespace, fields=only):
                index.setdefault(fields.text(raw, "metadata", *by), []).append(
                    raw
                )
        except errors.ServiceError as error:
            return error
        return index


class WholeNamespace(SharedLists):
    """Also lists in place of a get, which takes more rights."""

    def get(
        self, kind: Kind, name: str, namespace: str = kinds.NAMESPACE
    ) -> Any:
        return next(
            iter(self._index(kind, namespace, "name").get(name, ())), None
        )
