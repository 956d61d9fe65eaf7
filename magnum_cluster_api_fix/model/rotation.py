"""What the replacement of a cluster's credential reads and stores."""

import base64
from collections.abc import Iterable
from collections.abc import Mapping
import dataclasses
import json
from typing import Any

import yaml

from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown

# On the Secret STACK-cloud-config: the users who may own a credential of the
# cluster. Keystone lists credentials only by user.
ANNOTATION = "magnum-cluster-api-fix/credential-users"
_LONGEST_USER_ID = 255


def render_users(users: Iterable[str]) -> str:
    return json.dumps({"version": 1, "users": sorted(users)})


def parse_users(annotation: str) -> frozenset[str]:
    """Return the users in an annotation of any version; none if damaged."""
    try:
        users = json.loads(annotation)["users"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return frozenset()
    listed = users if isinstance(users, list) else []
    return frozenset(filter(_can_be_a_user_id, listed))


def _can_be_a_user_id(value: object) -> bool:
    if not isinstance(value, str):
        return False
    return 0 < len(value) <= _LONGEST_USER_ID and value.isprintable()


def secret_data(entry: Mapping[str, Any]) -> dict[str, str]:
    """Return an entry of ``clouds.yaml`` as the data of a cluster's Secret."""
    clouds = yaml.safe_dump({"clouds": {"default": dict(entry)}})
    return {"clouds.yaml": base64.b64encode(clouds.encode()).decode()}


@dataclasses.dataclass(frozen=True)
class Login:
    """Who a token or a credential logs in as."""

    user_id: str
    project_id: str
    # In lower case.
    roles: frozenset[str]


@dataclasses.dataclass(frozen=True)
class Request:
    """A tenant's request for a rotation."""

    caller: Login
    token: str = dataclasses.field(repr=False)
    # For the new credential.
    name: str


@dataclasses.dataclass(frozen=True)
class Reads:
    """What shows whether a new credential can replace the current one."""

    # The Secret's entry of clouds.yaml, without a credential.
    settings: Mapping[str, Any]
    # The ID of the application credential in that Secret, if it has one.
    current_id: str
    # Who that logs in as. None if there is none, or Keystone refuses it.
    current: Known[Login | None] | Unknown
    # By the user of each new credential: whether Nova has a key pair with
    # the name of the cluster's. Empty if the cluster has no key pair.
    has_key_pair: Mapping[str, Known[bool] | Unknown]

    @property
    def current_is_refused(self) -> bool:
        """Whether the Secret has a credential that Keystone itself refuses."""
        return bool(self.current_id) and self.current == Known(None)
