"""The stand-in Keystone's state."""

from collections.abc import Callable
from collections.abc import Mapping
import datetime
import secrets
from typing import Any

from lab.cloud import identity
from lab.cloud import records
from lab.cloud import state

PROJECT = "tenant"
PASSWORD = "lab"
SERVICE_USER = "magnum"
SERVICE_PROJECT = "service"
TRUSTEE_ADMIN = "magnum-domain-admin"
TRUSTEE_DOMAIN = "magnum"


class Keystone:
    """An :class:`identity.Identity` in which names serve as IDs.

    Every project exists, with the users ``PROJECT-member`` and
    ``PROJECT-admin``. Their password is :data:`PASSWORD`.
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
        #: Set to ["member"] for a service user that is no administrator.
        self.service_roles = ["admin"]
        self._catalog = catalog

    def validate(self, token_id: str) -> identity.Token | None:
        return self.tokens.get(token_id)

    def login(self, project: str, admin: bool = False) -> identity.Token:
        role = "admin" if admin else "member"
        return self.issue(f"{project}-{role}", project)

    def create_credential(
        self, owner: identity.Token, name: str
    ) -> records.Credential:
        credential = records.Credential(
            name=name, user_id=owner.user_id, project_id=owner.project_id
        )
        return state.add(self.credentials, credential)

    def project_of(self, auth: Mapping[str, str]) -> str | None:
        found = self.credentials.get(auth.get("application_credential_id", ""))
        if found and found.secret == auth.get("application_credential_secret"):
            return found.project_id
        return None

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
            "roles": [{"id": role, "name": role} for role in roles],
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
