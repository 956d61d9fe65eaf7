"""``openstack coe credential rotate``, which Magnum has from release 21."""

import functools
from typing import Any

from magnum.common import exception
from oslo_log import log as logging

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.decide.change import rotation as deciding
from magnum_cluster_api_fix.driver.runtime import Runtime
from magnum_cluster_api_fix.engine import lock
from magnum_cluster_api_fix.engine.loop import Hooks
from magnum_cluster_api_fix.model import names
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.rotation import Login
from magnum_cluster_api_fix.model.rotation import Request
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import rotation as observing
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

LOG = logging.getLogger(__name__)

# Magnum's API waits a minute for the answer.
_WAIT_FOR_LOCK = 15


def rotate(runtime: Runtime, context: Any, cluster: Any) -> None:
    """Give the cluster a credential of the caller, or raise why not."""
    record = runtime.conductor.clusters.load(cluster.uuid)
    if record is None:
        raise exception.ClusterNotFound(cluster=cluster.uuid)
    caller = Login(
        context.user_id,
        context.project_id,
        frozenset(role.lower() for role in context.roles),
    )
    name = names.rotated_credential(record.uuid)
    request = Request(caller, context.auth_token, name)
    if why := deciding.why_not_by(caller, record):
        raise exception.NotAuthorized("%(why)s", why=text.for_the_client(why))
    try:
        why = _run(runtime, context, record.uuid, request)
    except lock.Busy:
        why = "Another operation is at work on the cluster. Try again."
    except errors.ServiceError as error:
        why = (
            f"{access.blocker_for(error.failure).summary} {deciding.TRY_AGAIN}"
        )
    except Exception:
        # The caller would be shown its text.
        LOG.exception("Cannot rotate the credential of %s.", record)
        raise exception.MagnumException(
            "Magnum had an error; try again, or contact the operator."
        ) from None
    if why:
        LOG.warning("Rotating the credential of %s: %s", record, why)
        raise exception.Conflict("%(why)s", why=text.for_the_client(why))


def _run(runtime: Runtime, context: Any, uuid: str, request: Request) -> str:
    """Rotate under the cluster's lock, and return the error, if any."""
    conductor = runtime.conductor
    subject = conductor.in_full(uuid, _WAIT_FOR_LOCK, lambda record: [])

    def observe() -> Snapshot:
        snapshot = observing.with_reads(
            runtime.kube,
            runtime.cloud,
            subject.observe(),
            [request.caller.user_id],
            lambda: upstream.cloud_settings(context),
        )
        return conductor.observer.cloud.read(snapshot, [Api.CREDENTIALS])

    rotating = subject.but(
        observe=observe, decide=functools.partial(deciding.decide, request)
    )
    audit = runtime.audit.because(
        f"User {request.caller.user_id} asked to rotate the credential."
    )
    outcome = conductor.engine.run(rotating, Permissions(), Hooks(audit=audit))
    return " ".join(refusal.detail for refusal in outcome.plan.steps)
