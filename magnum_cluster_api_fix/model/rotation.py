"""A tenant's request for a new credential, and what it reads and stores."""

from collections.abc import Iterable
from collections.abc import Mapping
import dataclasses
import json
from typing import Any

from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown

# On the Secret STACK-cloud-config: the users who may own a credential of the
# cluster. Keystone lists credentials only by user.
ANNOTATION = "magnum-cluster-api-fix/credential-users"


def render_users(users: Iterable[str]) -> str:
    return json.dumps({"version": 1, "users": sorted(users)})


def parse_users(annotation: str) -> frozenset[str]:
    """Return the users in an annotation of any version; none if damaged."""
    try:
        users = json.loads(annotation)["users"]
    except (ValueError, LookupError, TypeError):
        return frozenset()
    listed = users if isinstance(users, list) else []
    return frozenset(user for user in listed if user and isinstance(user, str))


@dataclasses.dataclass(frozen=True)
class Request:
    """Who asks for the rotation."""

    user_id: str
    project_id: str
    roles: frozenset[str]
    token: str = dataclasses.field(repr=False)
    # For the new credential.
    name: str
    # The name of the cluster's key pair, if it has one.
    key_pair: str = ""


@dataclasses.dataclass(frozen=True)
class Copies:
    """What still holds a credential of the cluster."""

    # The IDs of those that are in a Secret or ConfigMap.
    held_ids: frozenset[str]
    # What runs the pods that are older than a Secret that they read, such as
    # daemonset/NAME. These may hold any earlier credential.
    to_restart: tuple[str, ...]
    # Whether a pod reads it from a file on its node.
    on_nodes: bool


@dataclasses.dataclass(frozen=True)
class Reads:
    """What a rotation reads, beside the Cluster, Secret and credentials."""

    # The Secret's entry of clouds.yaml, without a credential.
    settings: Mapping[str, Any]
    # The ID of the credential in that Secret, if any.
    current_id: str
    # By ID, whether Keystone accepts those that the Secret has held.
    accepted: Mapping[str, bool]
    copies: Known[Copies] | Unknown
    lacks_key_pair: Known[bool] | Unknown
