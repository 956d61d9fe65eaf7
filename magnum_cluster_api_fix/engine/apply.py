"""Carrying out a plan's steps. Every write but the lock's is made here."""

from collections.abc import Callable
from collections.abc import Iterable
import dataclasses
import time

from oslo_log import log as logging
import tenacity

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import database
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.clients.writes import credential_copies
from magnum_cluster_api_fix.clients.writes import helm
from magnum_cluster_api_fix.clients.writes import kubernetes
from magnum_cluster_api_fix.clients.writes import magnum
from magnum_cluster_api_fix.clients.writes import openstack
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import progress
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.cloud import Server
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.permissions import Offer
from magnum_cluster_api_fix.model.plan import OnFailure
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.plan import UpstreamPoll
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Record
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import cache
from magnum_cluster_api_fix.observe import uses
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording
from magnum_cluster_api_fix.rules.causes import access

LOG = logging.getLogger(__name__)

_CLEAN_UPS = (
    actions.DeleteResource,
    actions.DeleteAddOn,
    actions.UninstallAutoscaler,
)
_BY_VERSION = (actions.RemoveFinalizers, actions.Unpause)
# For all of a repair's servers together.
_RETRY_SERVERS_FOR = 12


Poll = Callable[[Snapshot], UpstreamPoll]


class Outdated(Exception):
    """What a step was decided on has changed since it was read."""


class RecordChanged(Outdated):
    """A request or one of Magnum's handlers has written it meanwhile."""


class _Refused(Exception):
    pass


class _NoLongerUnused(Exception):
    """The last check of a cloud resource speaks against its deletion."""


def stamp_request(marked: Iterable[Record], reason: str) -> None:
    """Save a request to delete. This is the only write outside a plan."""
    magnum.stamp_request(marked, reason)


class Applier:
    """For the steps of one stage."""

    def __init__(
        self,
        kube: Kube,
        cloud: Cloud | None,
        helm_timeout: Callable[[], float],
        poll: Poll,
    ) -> None:
        self._kube, self._cloud = kube, cloud
        self._last_check = uses.LastCheck(cloud) if cloud else None
        self._helm_timeout, self._poll = helm_timeout, poll
        self._retry_until: float | None = None
        self._made: Offer | None = None

    def apply(self, step: Step) -> Step:
        """Return the step with its result, or raise ``Outdated``."""
        if isinstance(first := step.actions[0], actions.PollUpstream):
            polled = self._poll(first.snapshot)
            return step.but(result=Result.DONE, polled=polled)
        skipped: list[tuple[Action, Failure]] = []
        try:
            for action in step.actions:
                self._apply_or_skip(step, action, skipped)
        except errors.ServiceError as error:
            step = dataclasses.replace(
                step,
                result=Result.FAILED,
                detail=access.in_words(error.failure),
                failure=error.failure,
            )
        except (_Refused, _NoLongerUnused) as refusal:
            step = dataclasses.replace(
                step, result=Result.REFUSED, detail=str(refusal)
            )
        else:
            step = step.but(result=Result.DONE, made=self._made)
        step = dataclasses.replace(step, skipped=tuple(skipped))
        _log(step)
        return step

    def _apply_or_skip(
        self, step: Step, action: Action, skipped: list[tuple[Action, Failure]]
    ) -> None:
        for earlier, failure in skipped:
            # A load balancer must outlast its address, which it leads to.
            if (
                type(earlier) is type(action)
                and failure.problem is Problem.DOWN
            ):
                skipped.append((action, failure))
                return
        try:
            self._do(action)
        except _NoLongerUnused as changed:
            if step.on_failure is OnFailure.STOP:
                raise
            assert isinstance(action, actions.DeleteResource)
            call = Call(Verb.DELETE, action.resource.api)
            skipped.append(
                (action, Failure(call, Problem.IN_USE, message=str(changed)))
            )
        except errors.ServiceError as error:
            if isinstance(action, _BY_VERSION) and error.patch_was_stale:
                raise Outdated(str(action)) from error
            if not _may_skip(step, action, error.failure):
                raise
            skipped.append((action, error.failure))

    def _do(self, action: Action) -> None:
        kube = self._kube
        match action:
            case actions.RemoveTopologyEntry(cluster, name):
                kubernetes.remove_entry(kube, cluster, name)
            case actions.DeleteObject(obj):
                kubernetes.delete(
                    kube, obj.kind, obj.name, obj.namespace, uid=obj.uid
                )
            case actions.RemoveFinalizers(obj, names):
                kubernetes.remove_finalizers(kube, obj, names)
                for name in names:
                    LOG.info("Removed finalizer %r from %r.", name, str(obj))
            case actions.Annotate(obj, annotations):
                kubernetes.annotate(kube, obj, annotations)
            case actions.Unpause(obj):
                kubernetes.unpause(kube, obj)
            case actions.SetDrainTimeout(obj, seconds):
                kubernetes.set_drain_timeout(kube, obj, seconds)
            case actions.SaveProgress(obj, value):
                kubernetes.annotate(kube, obj, {progress.ANNOTATION: value})
            case actions.Scale(obj, replicas):
                kubernetes.scale(kube, obj, replicas)
            case actions.WriteSecret():
                kubernetes.write_secret(kube, action, NAMESPACE)
            case actions.CreateCredential() if self._cloud:
                self._made = openstack.create_credential(self._cloud, action)
            case actions.ReplaceCopy() | actions.RestartAddOn():
                self._replace_copy(action)
            case actions.RestoreCertificates(cluster):
                self._restore_certificates(cluster)
            case actions.DeleteAddOn(kind, name):
                kubernetes.delete(kube, kind, name, NAMESPACE)
            case actions.UninstallAutoscaler(release):
                helm.uninstall(release, NAMESPACE, self._helm_timeout())
            case actions.DeleteResource(Server()):
                self._delete_server(action)
            case actions.DeleteResource():
                self._delete_resource(action)
            case actions.MarkSubport(port, parent) if self._cloud:
                cloud = self._cloud.in_region(port.region)
                openstack.describe_like(cloud, port, parent)
            case actions.SetStatus(record, status, reason, columns):
                if not magnum.set_status(record, status, reason, columns):
                    raise RecordChanged(str(action))
            case actions.AddNote():
                _add_note(action)
            case actions.DestroyRecords(doomed):
                magnum.destroy(doomed)
            case actions.Notify(cluster, status):
                magnum.notify(cluster.uuid, status)
            case actions.DeleteCertificates(cluster):
                magnum.delete_certificates(cluster.uuid)
            case _:
                raise TypeError(f"This applier cannot {action}.")

    def _replace_copy(
        self, copy: actions.ReplaceCopy | actions.RestartAddOn
    ) -> None:
        try:
            if isinstance(copy, actions.RestartAddOn):
                credential_copies.restart(self._kube, copy, NAMESPACE)
            else:
                credential_copies.replace(self._kube, copy, NAMESPACE)
        except errors.ServiceError as error:
            way_out = "Repeat this command once that is fixed."
            if copy.inside:
                way_out = (
                    "The management cluster has the new credential. Repeat "
                    "this command from a host that reaches the cluster's own "
                    "API, or have its user edit the Secrets "
                    f"{' and '.join(kinds.WORKLOAD_SECRETS)} there, and "
                    "restart the pods that read them."
                )
            raise _Refused(
                f"Did not {copy}, nor make any later change "
                f"({error.failure.summary}). {way_out}"
            ) from error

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
                raise _Refused(f"Secret {name} is missing or incomplete.")
        if not magnum.store_certificates(cluster, pairs):
            raise RecordChanged(str(cluster))

    def _delete_resource(self, action: actions.DeleteResource) -> None:
        if self._cloud is None or self._last_check is None:
            raise TypeError(f"This applier cannot {action}.")
        fresh, reasons = self._last_check(action.resource, action.proof)
        if reasons:
            raise _NoLongerUnused(" ".join(dict.fromkeys(reasons)))
        if fresh is not None:
            openstack.delete(self._cloud.in_region(fresh.region), fresh)

    def _delete_server(self, action: actions.DeleteResource) -> None:
        """Nova refuses for as long as a server is busy."""

        def attempt() -> None:
            try:
                self._delete_resource(action)
            except errors.ServiceError as error:
                if error.failure.call.verb is not Verb.DELETE:
                    raise
                said = error.failure.message or error.failure.summary
                raise _Refused(
                    f"Nova refuses to delete it: {text.quote(said)}."
                ) from error

        if self._retry_until is None:
            self._retry_until = time.monotonic() + _RETRY_SERVERS_FOR
        tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Refused),
            wait=tenacity.wait_exponential_jitter(0.5, max=4, jitter=0.25),
            stop=tenacity.stop_after_delay(
                self._retry_until - time.monotonic()
            )
            | tenacity.stop_after_attempt(6),
            reraise=True,
        )(attempt)


def _add_note(action: actions.AddNote) -> None:
    """Read the reason anew, as an earlier step may have added a note."""
    cluster = database.load(action.cluster.uuid)
    for record in (cluster, *cluster.groups) if cluster else ():
        if record.uuid == action.record.uuid and record.in_progress:
            reason = wording.with_notes(record.own_reason, [action.note])
            age = records.changed_at(record.changed_at)
            magnum.set_status(record, record.status, reason, age)


def _may_skip(step: Step, action: Action, failure: Failure) -> bool:
    # Magnum, too, goes on when its notification is lost.
    if isinstance(action, actions.Notify):
        return True
    if step.on_failure is OnFailure.STOP or not isinstance(action, _CLEAN_UPS):
        return False
    has_no_helm = isinstance(action, actions.UninstallAutoscaler) and (
        failure.problem is Problem.NOT_INSTALLED
    )
    # The tenant has put a Service's security group to another use.
    is_in_use = failure.problem is Problem.REFUSED and (
        failure.call.target is Api.SECURITY_GROUPS
    )
    return (
        step.on_failure is OnFailure.SKIP
        or is_in_use
        or failure.problem is Problem.FORBIDDEN
        or has_no_helm
    )


def _log(step: Step) -> None:
    subject = text.printable(step.subject)
    for action, failure in step.skipped:
        # A later step comes back to what the start of a deletion skips.
        level = logging.INFO if step.task is Task.START else logging.WARNING
        cache.log_once(
            level,
            f"For {subject}, did not {action}. {access.in_words(failure)}",
        )
    if step.result is not Result.DONE:
        # No reason tells of this failure, as it tells of the others.
        level = logging.WARNING if step.task is Task.RETRY else logging.INFO
        cache.log_once(level, f"{step.task.value} {subject}: {step.detail}")
        return
    for left in step.stays:
        LOG.warning("%s leaves behind %s.", subject, text.printable(left))
    said = "; ".join(map(str, step.unskipped))
    if not said:
        return
    if step.task is Task.SET_STATUS and isinstance(
        write := step.actions[0], actions.SetStatus
    ):
        said += f": {write.reason or 'no reason'}"
    # A stalled operation's reason may change, and one warning is enough.
    is_news = step.warns and cache.SAID.is_new((step.key, "warned"))
    level = logging.WARNING if is_news else logging.INFO
    LOG.log(
        level, "Did %s (%s)", text.printable(said), text.redact(step.detail)
    )
