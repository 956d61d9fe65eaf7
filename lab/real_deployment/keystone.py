"""A real Keystone, run from a virtual environment of its own."""

from collections.abc import Mapping
import grp
import os
from pathlib import Path
import pwd

import fixtures
from keystoneauth1 import exceptions
from keystoneauth1 import session
from keystoneauth1.identity import v3
import openstack.connection

from lab import processes
from lab.fake_cloud import identity
from lab.fake_cloud.fixture import REGION
from lab.fake_cloud.keystone import PASSWORD
from lab.fake_cloud.keystone import PROJECT
from lab.fake_cloud.keystone import SERVICE_PROJECT
from lab.fake_cloud.keystone import SERVICE_USER
from lab.real_deployment import commands
from lab.real_deployment import venvs

REQUIREMENTS = ("keystone==30.0.0", "PyMySQL")
MEMBER = "alice"

_CONFIG = """\
[DEFAULT]
use_stderr = true
[cache]
enabled = true
backend = dogpile.cache.memory
[database]
connection = {database_url}
[fernet_receipts]
key_repository = {folder}/fernet-keys
[fernet_tokens]
key_repository = {folder}/fernet-keys
[identity]
password_hash_rounds = 4
[token]
expiration = 14400
"""
# Keystone ships an application and leaves the web server to the operator.
# In parallel threads it can judge a request with another's token.
_SERVE = """\
import sys, threading
from werkzeug import serving
host, port = sys.argv.pop(1), int(sys.argv.pop(1))
from keystone.wsgi import api
one_at_a_time = threading.Lock()
def application(environ, start_response):
    with one_at_a_time:
        return api.application(environ, start_response)
serving.run_simple(host, port, application, threaded=True)
"""


class Keystone(fixtures.Fixture):
    """Has Magnum's service user and one ordinary member of a project.

    It is as much of a :class:`identity.Identity` as the cloud and the
    controllers need, so clusters must come through magnum-api.

    :param migrated: the database has Keystone's tables already.
    """

    def __init__(
        self,
        folder: Path,
        venv: venvs.Venv,
        database_url: str,
        migrated: bool = False,
    ) -> None:
        super().__init__()
        self._folder = folder / "keystone"
        self._log = folder / "keystone.log"
        self._venv = venv
        self._database_url = database_url
        self._migrated = migrated

    def _setUp(self) -> None:
        port = processes.free_port()
        self.url = f"http://{processes.LOOPBACK}:{port}/v3"
        self._folder.mkdir()
        (self._folder / "keystone.conf").write_text(
            _CONFIG.format(
                database_url=self._database_url, folder=self._folder
            )
        )
        self._bootstrap()
        python = self._venv.program("python")
        server = processes.Process(
            [python, "-c", _SERVE, processes.LOOPBACK, str(port)],
            self._log,
            {"OS_KEYSTONE_CONFIG_DIR": str(self._folder)},
            cwd=self._folder,
        )
        self.useFixture(server).wait_for_port(port)
        auth = v3.Password(**self.credentials("admin", "admin"))
        self._session = session.Session(auth, timeout=60)
        connection = openstack.connection.Connection(session=self._session)
        self._admin = connection.identity
        self._add_user(SERVICE_USER, SERVICE_PROJECT, "admin")
        self._member, self.project = self._add_user(MEMBER, PROJECT, "member")

    def validate(self, token_id: str) -> identity.Token | None:
        response = self._session.get(
            f"{self.url}/auth/tokens?nocatalog",
            headers={"X-Subject-Token": token_id},
            raise_exc=False,
        )
        return identity.Token(token_id, response.json()) if response else None

    def project_of(self, auth: Mapping[str, str]) -> str | None:
        login = v3.ApplicationCredential(
            self.url,
            application_credential_id=auth["application_credential_id"],
            application_credential_secret=auth[
                "application_credential_secret"
            ],
            include_catalog=False,
        )
        try:
            return login.get_project_id(self._session)
        except (exceptions.NotFound, exceptions.Unauthorized):
            return None

    def add_member(self, name: str) -> str:
        """Make another member of the tenant's project, and return its ID."""
        user = self._admin.create_user(
            name=name, password=PASSWORD, domain_id="default"
        )
        role = self._admin.find_role("member", ignore_missing=False)
        self._admin.assign_project_role_to_user(self.project, user, role)
        return user.id

    def disable(self, user_id: str) -> None:
        self._admin.update_user(user_id, is_enabled=False)

    def application_credentials(self, user_id: str = "") -> list[str]:
        """Return the names of a user's, by default the first member's."""
        found = self._admin.application_credentials(user_id or self._member)
        return [credential.name for credential in found]

    def users(self) -> list[str]:
        return sorted(user.name for user in self._admin.users())

    def credentials(self, user: str, project: str) -> dict[str, str]:
        return {
            "auth_url": self.url,
            "username": user,
            "password": PASSWORD,
            "project_name": project,
            "user_domain_name": "Default",
            "project_domain_name": "Default",
        }

    def add_project(self, name: str) -> str:
        """Make a project and its member, both so named. Return its ID."""
        _, project = self._add_user(name, name, "member")
        return project

    def add_service(self, service_type: str, url: str) -> None:
        service = self._admin.create_service(
            name=service_type, type=service_type
        )
        for interface in ("public", "internal"):
            self._admin.create_endpoint(
                service_id=service.id,
                interface=interface,
                url=url,
                region_id=REGION,
            )

    def _add_user(self, name: str, project: str, role: str) -> tuple[str, str]:
        """Make a user in a project of its own, and return both IDs."""
        home = self._admin.create_project(name=project, domain_id="default")
        user = self._admin.create_user(
            name=name, password=PASSWORD, domain_id="default"
        )
        self._admin.assign_project_role_to_user(
            home, user, self._admin.find_role(role, ignore_missing=False)
        )
        return user.id, home.id

    def _bootstrap(self) -> None:
        owner = (
            f"--keystone-user={pwd.getpwuid(os.geteuid()).pw_name}",
            f"--keystone-group={grp.getgrgid(os.getegid()).gr_name}",
        )
        if not self._migrated:
            self._manage("db_sync")
        self._manage("fernet_setup", *owner)
        self._manage(
            "bootstrap",
            f"--bootstrap-password={PASSWORD}",
            f"--bootstrap-region-id={REGION}",
            f"--bootstrap-public-url={self.url}",
            f"--bootstrap-internal-url={self.url}",
        )

    def _manage(self, *arguments: str) -> None:
        config = f"--config-file={self._folder / 'keystone.conf'}"
        manage = self._venv.program("keystone-manage")
        commands.run([manage, config, *arguments], self._log)
