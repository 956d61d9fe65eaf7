"""Reads of what living records and objects say of cloud resources."""

from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Mapping
import dataclasses
from typing import Any

from oslo_utils import netutils

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import referrers
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.referrers import ANY_PROJECT
from magnum_cluster_api_fix.model.referrers import Referrer
from magnum_cluster_api_fix.model.referrers import Referrers

# Objects as the API server lists them, by kind.
Listed = Mapping[kinds.Kind, Iterable[Any]]

# Few enough for a proxy's limit on the length of a URL.
_CLUSTERS_IN_A_SELECTOR = 100


@dataclasses.dataclass(frozen=True)
class Reader:
    kube: Kube
    load_records: Callable[[], list[ClusterRecord]]
    # Of one project's records or, with None, of all.
    load_referrers: Callable[[str | None], list[Referrer]]

    def of_all(
        self, listed: Listed, records: Iterable[ClusterRecord]
    ) -> Referrers:
        """Read every project's records, and add the provider's objects."""
        of_objects = _of_objects(listed, _projects(records))
        return referrers.index([*self.load_referrers(None), *of_objects])

    def for_cluster(self, record: ClusterRecord) -> Known[Referrers] | Unknown:
        """Read all that can refer to a resource in this cluster's project."""
        try:
            clusters = self.kube.list_all(kinds.OS_CLUSTER, NAMESPACE)
            # Records come after objects, so that each finds its own.
            projects = _projects(self.load_records())
            machines = self._machines_near(record, clusters, projects)
        except errors.ServiceError as error:
            return Unknown(error.failure)
        listed = {kinds.OS_CLUSTER: clusters, **machines}
        of_objects = _of_objects(listed, projects)
        of_records = self.load_referrers(record.project_id)
        return Known(referrers.index([*of_records, *of_objects]))

    def _machines_near(
        self,
        record: ClusterRecord,
        clusters: Iterable[Any],
        projects: Mapping[str, str],
    ) -> Listed:
        """List the machines of other clusters that may be in its project."""
        neighbours = sorted(
            stack
            for stack in set(map(_stack_of, clusters))
            if stack != record.stack
            and kinds.is_label_value(stack)
            and projects.get(stack) in (None, record.project_id)
        )
        listed = {}
        for kind in (kinds.OS_MACHINE, kinds.OS_SERVER):
            listed[kind] = [
                raw
                for selector in _selectors(neighbours)
                for raw in self.kube.list_all(kind, NAMESPACE, labels=selector)
            ]
        return listed


def _projects(records: Iterable[ClusterRecord]) -> dict[str, str]:
    return {each.stack: each.project_id for each in records if each.stack}


def _stack_of(raw: Any) -> str:
    return fields.text(raw, "metadata", "labels", kinds.CLUSTER_LABEL)


def _selectors(stacks: list[str]) -> Iterator[str]:
    for start in range(0, len(stacks), _CLUSTERS_IN_A_SELECTOR):
        some = stacks[start : start + _CLUSTERS_IN_A_SELECTOR]
        yield f"{kinds.CLUSTER_LABEL} in ({','.join(some)})"


def _of_objects(
    listed: Listed, projects: Mapping[str, str]
) -> Iterator[Referrer]:
    for kind, found in listed.items():
        for raw in found:
            obj, stack = capi.read_object(kind, raw), _stack_of(raw)
            if obj.terminating:
                continue
            # A spec repeats a tenant's words, unless Magnum did not make it.
            words = frozenset(referrers.words_in(fields.at(raw, "spec")))
            project_id = projects.get(stack, ANY_PROJECT)
            yield Referrer(str(obj), stack, project_id, words)
            # The provider has found these with the cluster's own credential,
            # so they are its project's or are shared with that.
            found_ids = frozenset(
                each
                for each in obj.infrastructure.supplied
                if not netutils.is_valid_ipv4(each)
            )
            yield Referrer(str(obj), stack, ANY_PROJECT, found_ids)
