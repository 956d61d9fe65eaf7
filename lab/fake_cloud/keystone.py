"""The stand-in Keystone's state."""

from collections.abc import Callable
from collections.abc import Mapping
from collections.abc import Sequence
import datetime
import secrets
from typing import Any

from lab.fake_cloud import identity
from lab.fake_cloud import records
from lab.fake_cloud import state

PROJECT = "tenant"
PASSWORD = "lab"
SERVICE_USER = "magnum"
SERVICE_PROJECT = "service"
TRUSTEE_ADMIN = "magnum-domain-admin"
TRUSTEE_DOMAIN = "magnum"


def named(roles: Sequence[str]) -> list[dict[str, str]]:
    return [{"id": role, "name": role} for role in roles]


class Keystone:
    """An :class:`identity.Identity` in which names serve as IDs.

    Every project exists until it is deleted, with the users
    ``PROJECT-member`` and ``PROJECT-admin``. Their password is
    :data:`PASSWORD`.
    """

    project = PROJECT

    def __init__(
        self, url: str, catalog: Callable[[], list[dict[str, Any]]]
    ) -> None:
        self.url = url
        self.tokens: dict[str, identity.Token] = {}
        self.credentials: dict[str, records.Credential] = {}
        self.trustees: dict[str, records.Record] = {}
        self.trusts: dict[str, records.Record] = {}
        self.deleted_projects: set[str] = set()
        #: Set to ["member"] for a service user that is no administrator.
        self.service_roles = ["admin"]
        self._catalog = catalog

    def validate(self, token_id: str) -> identity.Token | None:
        token = self.tokens.get(token_id)
        source = token and token.body["token"].get("application_credential")
        # A credential's tokens end with it.
        if source and source["id"] not in self.credentials:
            return None
        if token and token.project_id in self.deleted_projects:
            return None
        return token

    def delete_project(self, project: str) -> None:
        """Its logins end. All that it has stays, even its credentials."""
        self.deleted_projects.add(project)

    def login(self, project: str, admin: bool = False) -> identity.Token:
        role = "admin" if admin else "member"
        return self.issue(f"{project}-{role}", project)

    def create_credential(
        self,
        owner: identity.Token,
        name: str,
        roles: Sequence[str] | None = None,
    ) -> records.Credential:
        credential = records.Credential(
            name=name,
            user_id=owner.user_id,
            project_id=owner.project_id,
            roles=list(roles or owner.roles),
        )
        return state.add(self.credentials, credential)

    def project_of(self, auth: Mapping[str, str]) -> str | None:
        found = self.credentials.get(auth.get("application_credential_id", ""))
        if (
            found
            and found.secret == auth.get("application_credential_secret")
            and found.project_id not in self.deleted_projects
        ):
            return found.project_id
        return None

    def issue_for(self, credential: records.Credential) -> identity.Token:
        """Return a token with the credential's roles, not its owner's."""
        token = self.issue(credential.user_id, credential.project_id)
        token.body["token"].update(
            methods=["application_credential"],
            roles=named(credential.roles),
            application_credential={
                "id": credential.id,
                "name": credential.name,
                "restricted": True,
            },
        )
        return token

    def issue(
        self, user: str, project: str = "", domain: str = ""
    ) -> identity.Token:
        roles = ["member", "reader"]
        if user == SERVICE_USER:
            roles = self.service_roles
        elif user.endswith("-admin"):
            roles = ["admin", *roles]
        now = datetime.datetime.now(datetime.timezone.utc)
        expiry = now + datetime.timedelta(hours=6)
        default = {"id": "default", "name": "Default"}
        body = {
            "methods": ["password"],
            "issued_at": f"{now:%Y-%m-%dT%H:%M:%S.%fZ}",
            "expires_at": f"{expiry:%Y-%m-%dT%H:%M:%S.%fZ}",
            "audit_ids": [secrets.token_urlsafe()],
            "user": {"id": user, "name": user, "domain": default},
            "roles": named(roles),
            "catalog": self._catalog(),
        }
        if domain:
            body["domain"] = {"id": domain, "name": domain}
        elif project:
            body["project"] = {
                "id": project,
                "name": project,
                "domain": default,
            }
        token = identity.Token(
            f"gAAAAA{secrets.token_urlsafe(96)}", {"token": body}
        )
        self.tokens[token.id] = token
        return token
