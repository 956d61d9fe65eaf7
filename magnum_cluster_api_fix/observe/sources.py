"""Where a cluster's objects come from: asked for, or listed in advance."""

import collections
from collections.abc import Sequence
from typing import Any

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.kinds import Kind


class Source:
    """Asks the API server for just what one cluster needs."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube

    def get(
        self, kind: Kind, name: str, namespace: str = kinds.NAMESPACE
    ) -> Any:
        return self._kube.get(kind, name, namespace)

    def of_cluster(
        self, kind: Kind, stack: str, groups: Sequence[str] = ()
    ) -> list[Any]:
        """At least the named groups' objects, or all of the cluster's."""
        if not all(map(kinds.is_label_value, (stack, *groups))):
            raise ValueError("A selector can only hold label values.")
        selector = f"{kinds.CLUSTER_LABEL}={stack}"
        if groups:
            selector += f",{kinds.GROUP_LABEL} in ({','.join(groups)})"
        return self._kube.list_all(kind, labels=selector)


class WholeNamespace(Source):
    """Lists each kind once, however many clusters are then looked at."""

    def __init__(self, kube: Kube) -> None:
        super().__init__(kube)
        self._indexes: dict[
            tuple[Kind, str, tuple[str, ...]],
            dict[str, list[Any]] | errors.ServiceError,
        ] = {}

    def forget(self) -> None:
        self._indexes.clear()

    def get(
        self, kind: Kind, name: str, namespace: str = kinds.NAMESPACE
    ) -> Any:
        return next(iter(self._index(kind, namespace, "name")[name]), None)

    def of_cluster(
        self, kind: Kind, stack: str, groups: Sequence[str] = ()
    ) -> list[Any]:
        key = ("labels", kinds.CLUSTER_LABEL)
        return self._index(kind, kinds.NAMESPACE, *key)[stack]

    def _index(
        self, kind: Kind, namespace: str, *key: str
    ) -> dict[str, list[Any]]:
        index = self._indexes.get((kind, namespace, key))
        if index is None:
            # Leaves out certificates, add-ons and Helm releases.
            only = "type=Opaque" if kind == kinds.SECRET else ""
            try:
                index = collections.defaultdict(list)
                for raw in self._kube.list_all(kind, namespace, fields=only):
                    index[fields.text(raw, "metadata", *key)].append(raw)
            except errors.ServiceError as error:
                index = error
            self._indexes[kind, namespace, key] = index
        if isinstance(index, errors.ServiceError):
            raise index
        return index
