"""Carrying out the conductor's steps, each write after asking the gate."""

from collections.abc import Callable
from collections.abc import Collection
from collections.abc import Iterable
import dataclasses
import functools

from oslo_log import log as logging
import tenacity

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.clients.writes import credential_copies
from magnum_cluster_api_fix.clients.writes import helm
from magnum_cluster_api_fix.clients.writes import kubernetes
from magnum_cluster_api_fix.clients.writes import magnum
from magnum_cluster_api_fix.clients.writes import openstack
from magnum_cluster_api_fix.engine import audit_record
from magnum_cluster_api_fix.engine import gate
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import progress
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Offer
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.plan import OnFailure
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.plan import UpstreamPoll
from magnum_cluster_api_fix.model.records import Record
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import cache
from magnum_cluster_api_fix.observe.fresh import Fresh
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

LOG = logging.getLogger(__name__)

_CLEAN_UPS = (
    actions.DeleteResource,
    actions.DeleteAddOn,
    actions.UninstallAutoscaler,
)
# Each of these fails if its object has changed since it was judged.
_BY_VERSION = (
    actions.DeleteObject,
    actions.MarkForRemoval,
    actions.RemoveFinalizers,
    actions.ReplaceMachine,
    actions.Unpause,
)
# So do these. The gate reads their objects itself, and can judge
# a newer version.
_READ_BY_THE_GATE = (actions.DeleteAddOn, actions.DeleteCluster)
_TRIES_WHILE_IT_CHANGES = 3


Poll = Callable[[Snapshot], UpstreamPoll]


class Outdated(Exception):
    """An error: what a step was decided on has changed since it was read."""


class RecordChanged(Outdated):
    """An error: a request or Magnum's handler has changed the record."""


class CannotApply(Exception):
    """An error that says why a write was not made, and what to do."""


def stamp_request(marked: Iterable[Record], reason: str) -> None:
    """Save a request to delete. This is the only write outside a plan."""
    magnum.stamp_request(marked, reason)


@dataclasses.dataclass(frozen=True)
class Clients:
    """What an applier reads with, and makes its own writers from."""

    kube: Kube
    cloud: Cloud | None
    helm_timeout: Callable[[], float]


class Applier:
    """Takes the steps of one stage. It knows only the conductor's writes."""

    # What a cluster's Services, and upstream itself, leave in the cloud.
    deletable: Collection[Api] = (
        Api.BALANCERS,
        Api.CREDENTIALS,
        Api.FLOATING_IPS,
        Api.SECURITY_GROUPS,
        Api.SERVER_GROUPS,
    )
    fresh_reads = Fresh

    def __init__(
        self,
        clients: Clients,
        snapshot: Snapshot,
        permissions: Permissions,
        poll: Poll,
    ) -> None:
        self._kube = kubernetes.Writer(clients.kube)
        self._clients, self._poll = clients, poll
        self._snapshot = snapshot
        now = self.fresh_reads(clients.kube, clients.cloud)
        self._gate_for = functools.cache(
            functools.partial(gate.Gate, snapshot, permissions, now)
        )
        self._made: Offer | None = None
        self._needless: list[Action] = []

    def apply(self, step: Step) -> Step:
        """Return the step with its result, or raise ``Outdated``."""
        if isinstance(first := step.actions[0], actions.PollUpstream):
            polled = self._poll(first.snapshot)
            return step.but(result=Result.DONE, polled=polled)
        skipped: list[tuple[Action, Failure]] = []
        self._needless = []
        try:
            for action in step.actions:
                self._apply_or_skip(step, action, skipped)
        except errors.ServiceError as error:
            step = step.but(
                result=Result.FAILED,
                detail=access.in_words(error.failure),
                failure=error.failure,
            )
        except (gate.Refused, CannotApply) as refusal:
            step = step.but(result=Result.REFUSED, detail=str(refusal))
        else:
            step = step.but(result=Result.DONE, made=self._made)
        step = step.but(skipped=tuple(skipped), needless=tuple(self._needless))
        _log(step, audit_record.cluster_of(step, self._snapshot))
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
            self._admit_and_write(step.owner, action)
        except gate.Refused as refusal:
            if step.on_failure is OnFailure.STOP or (
                not isinstance(action, _CLEAN_UPS)
            ):
                raise
            call, why = Call(Verb.DELETE, _target_of(action)), str(refusal)
            skipped.append(
                (action, Failure(call, Problem.IN_USE, message=why))
            )
        except errors.ServiceError as error:
            if isinstance(action, _BY_VERSION) and error.version_was_stale:
                raise Outdated(str(action)) from error
            if not _may_skip(step, action, error.failure):
                raise
            skipped.append((action, error.failure))

    def _admit_and_write(self, subject: str, action: Action) -> None:
        def can_be_judged_anew(error: BaseException) -> bool:
            return (
                isinstance(action, _READ_BY_THE_GATE)
                and isinstance(error, errors.ServiceError)
                and error.version_was_stale
            )

        for attempt in tenacity.Retrying(
            retry=tenacity.retry_if_exception(can_be_judged_anew),
            stop=tenacity.stop_after_attempt(_TRIES_WHILE_IT_CHANGES),
            reraise=True,
        ):
            with attempt:
                if admitted := self._gate_for(subject).admit(action):
                    self._write(admitted)
                else:
                    self._needless.append(action)

    def _write(self, action: Action) -> None:
        kube, cloud = self._kube, self._clients.cloud
        match action:
            case actions.RemoveTopologyEntry(cluster, name):
                kubernetes.remove_entry(kube, cluster, name)
            case actions.DeleteCluster(obj) | actions.ReplaceMachine(obj):
                kubernetes.delete_as_read(kube, obj)
            case actions.MarkForRemoval(obj):
                kubernetes.mark_for_removal(kube, obj)
            case actions.DeleteAddOn(obj=KubeObject() as obj):
                kubernetes.delete_as_read(kube, obj)
            case actions.UninstallAutoscaler(release):
                timeout = self._clients.helm_timeout()
                if not helm.uninstall(release, NAMESPACE, timeout):
                    self._needless.append(action)
            case actions.DeleteResource(found) if (
                cloud and found.api in self.deletable
            ):
                openstack.delete(cloud.in_region(found.region), found)
            case actions.SetDrainTimeout(obj, seconds):
                kubernetes.set_drain_timeout(kube, obj, seconds)
            case actions.SaveProgress(obj, value):
                kubernetes.annotate(kube, obj, {progress.ANNOTATION: value})
            case actions.MarkNamedNode(obj):
                kubernetes.annotate(kube, obj, {kinds.DELETE_FIRST: "yes"})
            case actions.UnmarkNamedNode(obj):
                kubernetes.annotate(kube, obj, {kinds.DELETE_FIRST: None})
            case actions.Scale(obj, replicas):
                kubernetes.scale(kube, obj, replicas)
            case actions.WriteSecret():
                kubernetes.write_secret(kube, action, NAMESPACE)
            case actions.CreateCredential() if cloud:
                self._made = openstack.create_credential(cloud, action)
            case actions.ReplaceCopy() | actions.RestartAddOn():
                self._replace_copy(action)
            case actions.SetStatus(record, status, reason, columns):
                if not magnum.set_status(record, status, reason, columns):
                    raise RecordChanged(str(action))
            case actions.HandOver():
                for mark in action.marks:
                    self._write(mark)
            case actions.DestroyRecords(doomed):
                magnum.destroy(doomed)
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
            raise CannotApply(
                f"Did not {copy}, nor make any later change "
                f"({error.failure.summary}). {way_out}"
            ) from error


def _target_of(clean_up: Action) -> Api | kinds.Kind:
    if isinstance(clean_up, actions.DeleteResource):
        return clean_up.resource.api
    if isinstance(clean_up, actions.DeleteAddOn):
        return clean_up.kind
    return Api.RELEASES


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


def _log(step: Step, cluster: str) -> None:
    subject = text.printable(step.subject)
    lead = f"Cluster {text.printable(cluster)}:"
    for action, failure in step.skipped:
        # A later step comes back to what the start of a deletion skips.
        level = logging.INFO if step.task is Task.START else logging.WARNING
        cache.log_once(
            level,
            f"{lead} For {subject}, did not {action}. "
            f"{access.in_words(failure)}",
        )
    if step.result is not Result.DONE:
        # Other failures show in a status reason, and these do not.
        is_unsaid = step.task is Task.RETRY or step.result is Result.REFUSED
        level = logging.WARNING if is_unsaid else logging.INFO
        cache.log_once(
            level, f"{lead} {step.task.value} {subject}: {step.detail}"
        )
        return
    for left in step.stays:
        cache.log_once(
            logging.WARNING,
            f"{lead} {subject} leaves behind {text.printable(left)}.",
        )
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
        level,
        "%s Did %s (%s)",
        lead,
        text.printable(said),
        text.redact(step.detail),
    )
