"""What would hold up an idle cluster's next resize, upgrade or healing."""

from collections.abc import Iterator
import dataclasses
import datetime
import shlex

from magnum_cluster_api_fix.command.check.idle import Fault
from magnum_cluster_api_fix.command.check.idle import Idle
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access
from magnum_cluster_api_fix.rules.causes import credentials

_CERTIFICATE_GONE = dataclasses.replace(
    catalog.BOOTSTRAP_FAILED,
    next_step="Restore the Secret from a backup of the management cluster.",
)
_IMAGE_GONE = dataclasses.replace(
    catalog.CREATE_REFUSED,
    next_step="Move it to a template whose image exists, with `openstack coe "
    "cluster upgrade CLUSTER TEMPLATE`.",
)
_FLAVOR_GONE = dataclasses.replace(
    catalog.CREATE_REFUSED,
    actor=Actor.OPERATOR,
    next_step="Create a flavor of that name again, which the project may use.",
)
_WRONG_ADDRESS = dataclasses.replace(
    catalog.CREDENTIAL_REFUSED,
    next_step="Run `magnum-cluster-api-fix repair CLUSTER --credential FILE` "
    "with a clouds.yaml that has Keystone's auth_url, and its CA as cacert.",
)
_CA_EXPIRES = Cause(
    "ca-expires",
    catalog.BOOTSTRAP_FAILED.rank,
    Actor.TENANT,
    "Create a new cluster, and move the workloads to it. The driver cannot "
    "replace a cluster's CA.",
)
# Time enough to move to a new cluster.
_CA_WARNING = datetime.timedelta(days=90)


def troubles(idle: Idle) -> list[Blocker]:
    """Return all that is wrong or could not be read, the deepest first."""
    found = (*_of_cluster(idle.snapshot), *_of_needs(idle), *_of_access(idle))
    # One blocker will do for a service that is down.
    failures = {
        each.call.service if each.problem is Problem.DOWN else each: each
        for each in idle.failures
    }
    unread = map(access.blocker_for, failures.values())
    return sorted(dict.fromkeys((*unread, *found)), key=lambda b: b.cause.rank)


def _of_cluster(snapshot: Snapshot) -> Iterator[Blocker]:
    if not snapshot.cluster_read:
        return
    cluster = snapshot.cluster
    if not snapshot.cluster_is_live:
        yield Blocker(
            catalog.IN_A_CHANGE[catalog.CLUSTER_MISSING],
            "Its Cluster object is absent, or is being deleted.",
        )
    elif cluster and kinds.DELETE_FOR_MOVE in cluster.annotations:
        yield Blocker(catalog.MOVING, "A move of the cluster has begun.")
    elif cluster and cluster.paused:
        yield Blocker(catalog.PAUSED, "Cluster API is paused for the cluster.")
    if snapshot.class_missing:
        name = text.names([snapshot.topology.class_name])
        yield Blocker(
            catalog.CLASS_MISSING, f"ClusterClass {name} is missing."
        )


def _of_access(idle: Idle) -> Iterator[Blocker]:
    snapshot = idle.snapshot
    secret = f"Secret {snapshot.names.cloud_config}"
    if idle.login_fault is Fault.FOREIGN_ADDRESS:
        yield Blocker(
            _WRONG_ADDRESS,
            f"The address in {secret} is not one of Keystone's endpoints, so "
            "it was not contacted.",
        )
    elif idle.login_fault is Fault.UNTRUSTED:
        summary = f"TLS with Keystone fails with the CA in {secret}."
        yield Blocker(catalog.CA_UNTRUSTED, summary)
    if idle.lacks_key_pair:
        name = text.printable(idle.record.key_pair)
        step = (
            f"As user {text.printable(idle.user_id)}, run `openstack keypair "
            f"create --public-key FILE {shlex.quote(name)}`."
        )
        yield Blocker(
            dataclasses.replace(catalog.CREATE_REFUSED, next_step=step),
            f"Key pair {text.names([name])}, for new machines, has gone.",
        )
    expiry = idle.ca_expires_at
    if expiry and expiry - snapshot.now < _CA_WARNING:
        verb = "expires" if expiry > snapshot.now else "expired"
        summary = f"The cluster's CA {verb} on {expiry:%Y-%m-%d}."
        yield Blocker(_CA_EXPIRES, summary)


def _of_needs(idle: Idle) -> Iterator[Blocker]:
    snapshot = idle.snapshot
    is_refused = idle.lacks_credential or snapshot.cloud.credential_refused
    if found := credentials.trouble(snapshot, is_refused=bool(is_refused)):
        if idle.lacks_credential:
            name = snapshot.names.cloud_config
            summary = f"Secret {name} holds no application credential to try."
            found = dataclasses.replace(found, summary=summary)
        yield found
    for cause, noun, gone in (
        (_CERTIFICATE_GONE, "Secret", idle.gone_certificates),
        (_IMAGE_GONE, "image", idle.gone_images),
        (_FLAVOR_GONE, "flavor", idle.gone_flavors),
    ):
        if gone:
            summary = (
                f"New machines need {noun} {text.names(gone)}, which has gone."
            )
            yield Blocker(cause, summary)
