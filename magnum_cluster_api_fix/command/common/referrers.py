"""Reads of what living records and objects say of cloud resources."""

from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Mapping
import dataclasses
from typing import Any

from oslo_utils import netutils
import sqlalchemy

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.engine.loop import Subject
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import referrers
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.referrers import ANY_PROJECT
from magnum_cluster_api_fix.model.referrers import Referrer
from magnum_cluster_api_fix.model.referrers import Referrers
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe.fresh import Fresh

# Objects as the API server lists them, by kind.
Listed = Mapping[kinds.Kind, Iterable[Any]]

# Few enough for a proxy's limit on the length of a URL.
_CLUSTERS_IN_A_SELECTOR = 100


@dataclasses.dataclass(frozen=True)
class ReferrerReader:
    kube: Kube

    def of_all(
        self, listed: Listed, records: Iterable[ClusterRecord]
    ) -> Referrers:
        """Read every project's records, and add the provider's objects."""
        of_objects = _of_objects(listed, _projects(records))
        return referrers.index([*_of_records(None), *of_objects])

    def for_cluster(self, record: ClusterRecord) -> Known[Referrers] | Unknown:
        """Read all that can refer to a resource in this cluster's project."""
        try:
            clusters = self.kube.list_all(kinds.OS_CLUSTER, NAMESPACE)
            # Records come after objects, so that each finds its own.
            projects = _projects(database.load_all())
            machines = self._machines_near(record, clusters, projects)
        except errors.ServiceError as error:
            return Unknown(error.failure)
        listed = {kinds.OS_CLUSTER: clusters, **machines}
        of_objects = _of_objects(listed, projects)
        of_records = _of_records(record.project_id)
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


class FreshWithRecords(Fresh):
    """The gate's reads, with what Magnum's records name at this moment."""

    def referrers(self, project_id: str) -> Referrers:
        return referrers.index(_of_records(project_id))


def added_to(subject: Subject, kube: Kube) -> Subject:
    """Let each look at a cluster's deletion read what others refer to."""

    def observe() -> Snapshot:
        snapshot = subject.observe()
        record = snapshot.record
        if record is None or None not in record.deletions:
            return snapshot
        return snapshot.but(referrers=ReferrerReader(kube).for_cluster(record))

    return subject.but(observe=observe)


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


def _of_records(project_id: str | None) -> list[Referrer]:
    """Load what clusters, groups and templates say of cloud resources.

    A cluster also speaks for its template, which may be another project's.
    """
    networks = ("fixed_network", "fixed_subnet", "labels")
    of_templates = [
        database.TEMPLATES[c] for c in (*networks, "external_network_id")
    ]
    of_clusters = [database.CLUSTERS[c] for c in networks]
    cluster = (database.CLUSTERS.uuid, database.CLUSTERS.project_id)
    queries = (
        ("cluster {}", cluster, of_clusters, sqlalchemy.true()),
        (
            "the template of cluster {}",
            cluster,
            of_templates,
            database.TEMPLATES.uuid == database.CLUSTERS.cluster_template_id,
        ),
        (
            "a node group of cluster {}",
            cluster,
            [database.GROUPS.labels],
            database.GROUPS.cluster_id == database.CLUSTERS.uuid,
        ),
        (
            "cluster template {}",
            (database.TEMPLATES.uuid, database.TEMPLATES.project_id),
            of_templates,
            sqlalchemy.true(),
        ),
    )
    found = []
    with upstream.transaction(write=False) as session:
        for title, (uuid, project), columns, joined in queries:
            query = sqlalchemy.select(uuid, project, *columns).where(joined)
            if project_id is not None:
                query = query.where(project == project_id)
            for its_uuid, its_project, *values in session.execute(query):
                found.append(
                    Referrer(
                        title.format(its_uuid),
                        its_uuid,
                        its_project or "",
                        frozenset(referrers.words_in(values)),
                    )
                )
    return found
