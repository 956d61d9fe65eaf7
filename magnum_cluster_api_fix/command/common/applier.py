"""The writes that only the operator's command can make."""

import functools
import time

from oslo_log import log as logging
import tenacity

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import cloud as clouds
from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud_http import path_of
from magnum_cluster_api_fix.clients.writes import kubernetes
from magnum_cluster_api_fix.clients.writes import magnum
from magnum_cluster_api_fix.clients.writes.openstack import Writer
from magnum_cluster_api_fix.command.common import kubernetes_writes
from magnum_cluster_api_fix.command.common import magnum_writes
from magnum_cluster_api_fix.command.common import referrers
from magnum_cluster_api_fix.decide.whose import shapes
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.cloud import Server
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording

LOG = logging.getLogger(__name__)

# For all of a stage's servers together.
_RETRY_SERVERS_FOR = 12


class CommandApplier(apply.Applier):
    """An applier that also writes in the controllers' and Magnum's place."""

    deletable = shapes.SHAPES.keys()
    fresh_reads = referrers.FreshWithRecords

    def _admit_and_write(self, subject: str, action: Action) -> None:
        match action:
            case actions.DeleteResource(Server()):
                # Nova refuses for as long as a server is busy.
                left = self._retry_until - time.monotonic()
                tenacity.Retrying(
                    retry=tenacity.retry_if_exception_type(apply.CannotApply),
                    wait=tenacity.wait_exponential_jitter(
                        0.5, max=4, jitter=0.25
                    ),
                    stop=tenacity.stop_after_delay(left)
                    | tenacity.stop_after_attempt(6),
                    reraise=True,
                )(self._delete_server, subject, action)
            case _:
                super()._admit_and_write(subject, action)

    @functools.cached_property
    def _retry_until(self) -> float:
        return time.monotonic() + _RETRY_SERVERS_FOR

    def _delete_server(self, subject: str, action: Action) -> None:
        try:
            super()._admit_and_write(subject, action)
        except errors.ServiceError as error:
            if error.failure.call.verb is not Verb.DELETE:
                raise
            said = error.failure.message or error.failure.summary
            raise apply.CannotApply(
                f"Nova refuses to delete it: {text.quote(said)}."
            ) from error

    def _write(self, action: Action) -> None:
        kube, cloud = self._kube, self._clients.cloud
        match action:
            case actions.DeleteObject(obj):
                kubernetes.delete_as_read(kube, obj)
            case actions.RemoveFinalizers(obj, names):
                kubernetes_writes.remove_finalizers(kube, obj, names)
                for name in names:
                    LOG.info(
                        "Cluster %s: Removed finalizer %r from %r.",
                        text.printable(
                            self._snapshot.stack
                            or obj.labels.get(kinds.CLUSTER_LABEL, "unknown")
                        ),
                        name,
                        str(obj),
                    )
            case actions.Annotate(obj, annotations):
                kubernetes.annotate(kube, obj, annotations)
            case actions.Unpause(obj):
                kubernetes_writes.unpause(kube, obj)
            case actions.MarkSubport(port, parent) if cloud:
                regional = cloud.in_region(port.region)
                _describe_like(regional, port, parent)
            case actions.RestoreCertificates(cluster):
                self._restore_certificates(cluster)
            case actions.AddNote():
                _add_note(action)
            case actions.Notify(cluster, status):
                magnum_writes.notify(cluster.uuid, status)
            case actions.DeleteCertificates(cluster):
                magnum_writes.delete_certificates(cluster.uuid)
            case _:
                super()._write(action)

    def _restore_certificates(self, cluster: ClusterRecord) -> None:
        pairs = {}
        for suffix, column in kinds.CERTIFICATES.items():
            name = f"{cluster.stack}-{suffix}"
            secret = self._kube.get(kinds.SECRET, name, NAMESPACE)
            pairs[column] = (
                capi.read_data(secret, "tls.crt"),
                capi.read_data(secret, "tls.key"),
            )
            if not all(pairs[column]):
                raise apply.CannotApply(
                    f"Secret {name} is missing or incomplete."
                )
        if not magnum_writes.store_certificates(cluster, pairs):
            raise apply.RecordChanged(str(cluster))


def _add_note(action: actions.AddNote) -> None:
    """Add a note to the reason of a record that is in progress.

    The reason is read anew, as an earlier step may have added a note.
    """
    cluster = database.load(action.cluster.uuid)
    if cluster is None:
        return
    for record in (cluster, *cluster.groups):
        if record.uuid == action.record.uuid and record.in_progress:
            reason = wording.with_notes(record.own_reason, [action.note])
            age = records.changed_at(record.changed_at)
            magnum.set_status(record, record.status, reason, age)


def _describe_like(
    cloud: clouds.Cloud, port: Resource, parent: Resource
) -> None:
    """Give a subport its parent's description, and a name derived from it."""
    changes = {"name": f"{parent.name}sub", "description": parent.description}
    Writer(cloud, port.api).request(
        Call(Verb.UPDATE, port.api),
        path_of("ports", port.id),
        body={"port": changes},
    )
