"""Projects, users and logins in the real Keystone."""

from collections.abc import Mapping
import functools
import secrets

from keystoneauth1 import exceptions
from keystoneauth1.identity import v3

from lab.fake_cloud import identity
from lab.fake_cloud.keystone import PASSWORD
from lab.fake_cloud.keystone import PROJECT
from lab.fake_cloud.keystone import SERVICE_PROJECT
from lab.fake_cloud.keystone import SERVICE_USER
from lab.real_cloud.account import Account
from lab.real_cloud.account import Json


def log_in(url: str, user: str, project: str) -> Account:
    return Account(
        v3.Password(
            url,
            username=user,
            password=PASSWORD,
            project_name=project,
            user_domain_id="default",
            project_domain_id="default",
        )
    )


class Accounts:
    """It is also all of an :class:`identity.Identity` that Magnum needs.

    A project is given by its name or ID. It is made on first use, and so is
    each of its users, ``PROJECT-ROLE``.
    """

    project = PROJECT

    def __init__(self, url: str) -> None:
        self.url = url
        self.admin = self.log_in("admin", "admin")
        #: Magnum's own, which has the admin role.
        self.service_user = self.log_in(SERVICE_USER, SERVICE_PROJECT)
        self._keystone = self.admin.keystone
        self._users: dict[tuple[str, tuple[str, ...]], Account] = {}

    def log_in(self, user: str, project: str) -> Account:
        return log_in(self.url, user, project)

    def new_member(self, default_group: bool = True) -> Account:
        """Return a member of a fresh project.

        :param default_group: make the project's ``default`` security group
            now. Else its first network makes it, and inventories differ.
        """
        member = self.user(f"tenant-{secrets.token_hex(4)}", "member")
        if default_group:
            member.neutron.list("security-groups")
        return member

    def lift_quotas(self, project_id: str) -> None:
        """Let a project have any number of what scenarios make many of."""
        admin = self.admin
        limits = dict.fromkeys(
            ("port", "security_group", "security_group_rule"), -1
        )
        admin.neutron.update(f"quotas/{project_id}", "quota", **limits)
        path = f"os-quota-sets/{project_id}"
        admin.cinder.update(path, "quota_set", volumes=-1, snapshots=-1)

    def user(self, project: str, *roles: str, name: str = "") -> Account:
        """Return a user who has just these roles in the project."""
        key = (name or project, roles)
        if key not in self._users:
            home = self._keystone.get(f"projects/{project}")
            home = home or self._named("project", project)
            name = name or "-".join((home["name"], *roles))
            user = self._named("user", name, password=PASSWORD)
            for role in roles:
                path = f"projects/{home['id']}/users/{user['id']}/roles"
                self._keystone.request("PUT", f"{path}/{self._roles[role]}")
            self._users[key] = self.log_in(name, home["name"])
        return self._users[key]

    def login(self, project: str, admin: bool = False) -> identity.Token:
        session = self.user(project, "admin" if admin else "member").session
        access = session.auth.get_access(session)
        # Magnum wants the token's whole body, which has no public name.
        return identity.Token(access.auth_token, access._data)

    def with_credential(self, auth: Mapping[str, str]) -> Account | None:
        """Log in with ``auth`` of a clouds.yaml. None means refused."""
        account = Account(
            v3.ApplicationCredential(
                self.url,
                application_credential_id=auth["application_credential_id"],
                application_credential_secret=auth[
                    "application_credential_secret"
                ],
            )
        )
        try:
            account.session.get_token()
        except (exceptions.NotFound, exceptions.Unauthorized):
            return None
        return account

    def project_of(self, auth: Mapping[str, str]) -> str | None:
        account = self.with_credential(auth)
        return account.project_id if account else None

    @functools.cached_property
    def _roles(self) -> dict[str, str]:
        return {one["name"]: one["id"] for one in self._keystone.list("roles")}

    def _named(self, kind: str, name: str, **fields: str) -> Json:
        for found in self._keystone.list(f"{kind}s", name=name):
            return found
        return self._keystone.create(
            f"{kind}s", kind, name=name, domain_id="default", **fields
        )
