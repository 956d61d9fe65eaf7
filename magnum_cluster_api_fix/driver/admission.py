"""Letting the latest request win, around Magnum's own handlers.

Those handlers refuse most requests while an operation is open or has failed.
After an error they save half of the request, and fail whatever was going on.
So each is shown a status that it accepts, and its failures are saved by us.
"""

from collections.abc import Callable
from collections.abc import Iterator
import contextlib
import functools
import importlib
import inspect
from typing import Any

from magnum.common import exception
from magnum.conductor import utils as conductor_utils
from magnum.conductor.handlers import cluster_conductor
from magnum.conductor.handlers import nodegroup_conductor
from magnum.drivers.common import driver
from oslo_log import log as logging

from magnum_cluster_api_fix.decide.change import request
from magnum_cluster_api_fix.decide.change import upgrade
from magnum_cluster_api_fix.driver import failures
from magnum_cluster_api_fix.driver import operations
from magnum_cluster_api_fix.driver import runtime
from magnum_cluster_api_fix.driver import upstream_errors
from magnum_cluster_api_fix.driver.internals import Method
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot

LOG = logging.getLogger(__name__)

# Magnum has it from release 21.
_CREDENTIALS = "magnum.conductor.handlers.credential_conductor"

# Magnum's handler, with the arguments that it was given.
Handle = Callable[[], Any]


def install() -> None:
    clusters, groups = cluster_conductor.Handler, nodegroup_conductor.Handler
    for handler, name, around in (
        (clusters, "cluster_create", _create),
        (clusters, "cluster_resize", _change),
        (clusters, "cluster_update", _update),
        (clusters, "cluster_upgrade", _upgrade),
        (groups, "nodegroup_create", _create_group),
        (groups, "nodegroup_update", _change),
    ):
        setattr(handler, name, _wrapped(getattr(handler, name), around))
    if hasattr(driver.Driver, "rotate_credential"):
        handler = importlib.import_module(_CREDENTIALS).Handler
        handler.credential_rotate = _wrapped(
            handler.credential_rotate, _rotate
        )


def _wrapped(method: Method, around: Method) -> Method:
    signature = inspect.signature(method)

    @functools.wraps(method)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        handle = functools.partial(method, *args, **kwargs)
        given = signature.bind(*args, **kwargs).arguments
        clusters = runtime.current().conductor.clusters
        if not clusters.manages_project(given["cluster"].project_id):
            return handle()
        return around(handle, given.pop("self"), **given)

    return wrapper


def _load(cluster: Any) -> ClusterRecord | None:
    """Return the records of a cluster of ours; None leaves it to Magnum."""
    try:
        return runtime.current().conductor.clusters.load(cluster.uuid)
    except Exception:
        # Other drivers' requests come this way too.
        LOG.exception("Cannot read the records of %s.", cluster.uuid)
        return None


def _create(handle: Handle, handler: Any, cluster: Any, **_: Any) -> Any:
    try:
        return handle()
    except Exception as error:
        with failures.only_logged(cluster.uuid):
            refusal = upstream_errors.refusal_for(error)
            said = failures.refused(refusal, "create_cluster", cluster, None)
            steps = functools.partial(request.refuse_create, said.as_reason())
            runtime.current().conductor.correct(cluster.uuid, steps)
        raise


def _create_group(
    handle: Handle, handler: Any, cluster: Any, nodegroup: Any, **_: Any
) -> Any:
    before = _load(cluster)
    if before is None or request.meets_a_deletion(before, None):
        return handle()
    with _refusing(before, "create_nodegroup", cluster, nodegroup):
        _begin(before, None)
        with _in_charge(before, cluster, nodegroup):
            return handle()


def _change(
    handle: Handle,
    handler: Any,
    context: Any,
    cluster: Any,
    nodegroup: Any,
    **_: Any,
) -> Any:
    """Admit a resize or an update of a node group."""
    before, uuid = _load(cluster), str(nodegroup.uuid)
    if before is None or request.meets_a_deletion(before, uuid):
        return handle()
    with _refusing(before, "update_nodegroup", cluster, nodegroup):
        if not request.is_settled(before, uuid):
            with _notifying_of_errors(context, cluster):
                _require_cluster(before)
        _begin(before, uuid)
        _show_as_complete(cluster, nodegroup)
        with _in_charge(before, cluster, nodegroup):
            return handle()


def _update(
    handle: Handle,
    handler: Any,
    context: Any,
    cluster: Any,
    node_count: Any,
    health_status: Any,
    health_status_reason: Any,
    **_: Any,
) -> Any:
    """Admit an update of the cluster's node_count, as Terraform sends it."""
    before = _load(cluster)
    if before is None or request.meets_a_deletion(before, None):
        return handle()
    workers = cluster.default_ng_worker
    health = (cluster.health_status, cluster.health_status_reason)
    has_new_health = health != (health_status, health_status_reason)
    if workers.node_count == node_count:
        group = before.group(workers.uuid)
        needs_it = group and request.needs_mending(before, group)
        if has_new_health or not needs_it:
            return handle()
    elif has_new_health:
        cluster.health_status = health_status
        cluster.health_status_reason = health_status_reason
    # This handler would do nothing for the same count. After an error, it
    # would save its old count over that of a later request.
    return handler.cluster_resize(context, cluster, node_count, [], workers)


def _upgrade(
    handle: Handle,
    handler: Any,
    context: Any,
    cluster: Any,
    cluster_template: Any,
    nodegroup: Any,
    **_: Any,
) -> Any:
    """Admit an upgrade. Its caller waits, so an error changes no record."""
    before = _load(cluster)
    if before is None or request.meets_a_deletion(before, None):
        return handle()
    if not request.is_settled(before, None):
        try:
            with _notifying_of_errors(context, cluster):
                _require_same_version(before, cluster_template)
        except Exception as error:
            refusal = upstream_errors.refusal_for(error)
            raise failures.upgrade_error(refusal) from error
    _show_as_complete(cluster)
    with _in_charge(before, cluster, nodegroup):
        return handle()


def _rotate(handle: Handle, handler: Any, cluster: Any, **_: Any) -> Any:
    """Reword Magnum's refusal, of which the client shows only "magnum"."""
    allowed = importlib.import_module(_CREDENTIALS).ALLOWED_CLUSTER_STATES
    if cluster.status in allowed or _load(cluster) is None:
        return handle()
    raise exception.NotSupported(
        f"Magnum rotates no credential while a cluster is {cluster.status}; "
        "ask the operator to replace it."
    )


def _require_cluster(record: ClusterRecord) -> Snapshot:
    """Raise unless Cluster API has the cluster, and keeps it."""
    snapshot = runtime.current().conductor.read(record, [])
    if refusal := request.why_not_live(snapshot, record):
        raise upstream_errors.Refuse(refusal)
    return snapshot


def _require_same_version(record: ClusterRecord, template: Any) -> None:
    """Raise if an upgrade would change the version of an open operation."""
    snapshot = _require_cluster(record)
    version = (template.labels or {}).get("kube_tag", "")
    refusal = upgrade.why_not_a_correction(snapshot, version)
    if refusal and record.is_open:
        raise upstream_errors.Refuse(refusal)


def _begin(record: ClusterRecord, group_uuid: str | None) -> None:
    steps = functools.partial(request.begin, group_uuid)
    runtime.current().conductor.correct(record.uuid, steps)


def _show_as_complete(*targets: Any) -> None:
    """Get past the handler's check. That status is never saved."""
    for target in targets:
        target.status = records.UPDATE_COMPLETE
        target.obj_reset_changes(["status"])


@contextlib.contextmanager
def _in_charge(before: ClusterRecord, *targets: Any) -> Iterator[None]:
    """Keep the handler from saving a reason, or anything after an error."""
    for target in targets:
        target.save = functools.partial(
            _save_unless_failed, target, target.save
        )
    token = operations.BEFORE.set(before)
    try:
        yield
    finally:
        operations.BEFORE.reset(token)


def _save_unless_failed(target: Any, save: Callable[[], None]) -> None:
    target.obj_reset_changes(["status_reason"])
    if not target.status.endswith("_FAILED"):
        save()


@contextlib.contextmanager
def _refusing(
    before: ClusterRecord, method: str, cluster: Any, group: Any
) -> Iterator[None]:
    """After an error, take the request out of the records and say why."""
    try:
        yield
    except Exception as error:
        with failures.only_logged(before.uuid):
            refusal = upstream_errors.refusal_for(error)
            said = failures.refused(refusal, method, cluster, group)
            conductor = runtime.current().conductor
            conductor.correct(
                before.uuid,
                functools.partial(
                    request.refuse, before, str(group.uuid), said
                ),
            )
            conductor.correct(before.uuid)
        raise


@contextlib.contextmanager
def _notifying_of_errors(context: Any, cluster: Any) -> Iterator[None]:
    """Send the notification that the handler would, if it were reached."""
    try:
        yield
    except Exception:
        conductor_utils.notify_about_cluster_operation(
            context, "update", "failure", cluster
        )
        raise
