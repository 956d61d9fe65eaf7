"""The seam between the lab and Keystone, stand-in or real."""

from collections.abc import Mapping
from collections.abc import Sequence
import dataclasses
from typing import Any
from typing import Protocol

from lab.fake_cloud import records


@dataclasses.dataclass(frozen=True)
class Token:
    """A token and Keystone's description of it, ``{"token": {...}}``."""

    id: str
    body: dict[str, Any]

    @property
    def user_id(self) -> str:
        return self.body["token"]["user"]["id"]

    @property
    def project_id(self) -> str:
        return self.body["token"].get("project", {}).get("id", "")

    @property
    def roles(self) -> list[str]:
        return [role["name"] for role in self.body["token"].get("roles", [])]

    @property
    def is_admin(self) -> bool:
        return "admin" in self.roles


class Identity(Protocol):
    """All that the cloud, the controllers and seeding ask of Keystone.

    A real Keystone's catalog must hold ``Cloud.endpoints()``, and the
    accounts that :mod:`lab.magnum.config` names must exist or be overridden.
    """

    #: Ends with ``/v3``.
    url: str
    #: The ID of the project that clusters go into by default.
    project: str

    def validate(self, token_id: str) -> Token | None:
        """Return a token that is valid, else None."""

    def login(self, project: str, admin: bool = False) -> Token:
        """Return a token for a member, or an administrator, of a project."""

    def create_credential(
        self, owner: Token, name: str, roles: Sequence[str] | None = None
    ) -> records.Credential:
        """Create an application credential, by default with every role."""

    def project_of(self, auth: Mapping[str, str]) -> str | None:
        """Log in with ``auth`` of a clouds.yaml. None means refused."""
