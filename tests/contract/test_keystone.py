from keystoneauth1 import exceptions
from keystoneauth1.identity import v3

from lab.real_cloud import account
from tests.contract import base


class KeystoneTest(base.ContractTestCase):
    def new_credential(self, owner):
        path = f"users/{owner.user_id}/application_credentials"
        return path, owner.keystone.create(
            path,
            "application_credential",
            name=base.unique(),
            description="Magnum cluster",
            unrestricted=False,
        )

    def account_of(self, credential):
        return account.Account(
            v3.ApplicationCredential(
                self.cloud.identity.url,
                application_credential_id=credential["id"],
                application_credential_secret=credential["secret"],
            )
        )

    def log_in(self, credential):
        session = self.account_of(credential).session
        return session.auth.get_access(session)

    def test_token_has_the_roles_and_the_catalog(self):
        session = self.keystone.session
        access = session.auth.get_access(session)
        self.assertIn("admin", access.role_names)
        for kind in ("compute", "network", "load-balancer", "block-storage"):
            found = access.service_catalog.get_endpoint_data_list(kind)
            self.assertEqual({"RegionOne"}, {e.region_name for e in found})

    def test_each_service_tells_its_version(self):
        self.assertRegex(self.keystone.get("")["id"], r"^v3\.\d+$")
        for kind, major in (
            ("identity", 3),
            ("compute", 2),
            ("network", 2),
            ("load-balancer", 2),
            ("block-storage", 3),
        ):
            found = self.keystone.session.get_endpoint_data(
                service_type=kind, min_version=major, max_version="latest"
            )
            self.assertEqual(major, found.api_version[0], kind)

    def test_credential_logs_in_until_it_is_deleted(self):
        path, made = self.new_credential(self.member)
        access = self.log_in(made)
        self.assertEqual(self.project, access.project_id)
        self.assertEqual({"member", "reader"}, set(access.role_names))
        token = access._data["token"]
        self.assertIs(True, token["application_credential"]["restricted"])
        with self.assertRaises(exceptions.Unauthorized):
            self.log_in(made | {"secret": "wrong"})

        self.assert_deletes(self.keystone, f"{path}/{made['id']}")

        with self.assertRaises(exceptions.NotFound):
            self.log_in(made)

    def test_new_credential_is_described_and_cannot_make_another(self):
        path, made = self.new_credential(self.member)
        self.addCleanup(self.keystone.delete, f"{path}/{made['id']}")
        self.assert_has(made, project_id=self.project, unrestricted=False)
        roles = {role["name"] for role in made["roles"]}
        self.assertEqual({"member", "reader"}, roles)
        key = "application_credential"
        same, other = {key: {"name": made["name"]}}, {key: {"name": "other"}}
        for status, words, caller, body in (
            (409, "Duplicate", self.member, same),
            (403, "not authorized", self.neighbour, other),
            (403, "not allowed", self.account_of(made), other),
        ):
            with self.subTest(words):
                self.assert_refuses(
                    status, words, caller.keystone, "POST", path, body
                )

    def test_credentials_are_listed_by_user_and_name(self):
        (path, made), _ = (self.new_credential(self.member) for _ in "ab")
        self.assertIn(
            self.member.user_id, base.ids(self.keystone.list("users"))
        )
        (found,) = self.keystone.list(path, name=made["name"])
        self.assert_has(
            found,
            id=made["id"],
            description="Magnum cluster",
            project_id=self.project,
        )
        self.assertNotIn("secret", found)
        self.assertIn(made["id"], base.ids(self.keystone.list(path)))

    def test_member_reads_nothing_of_others(self):
        path, made = self.new_credential(self.member)
        for request in (
            ("GET", "users"),
            ("GET", f"projects/{self.project}"),
            ("GET", path),
            ("DELETE", f"{path}/{made['id']}"),
        ):
            with self.subTest(request):
                self.assert_refuses(
                    403, "not authorized", self.neighbour.keystone, *request
                )

    def test_deleted_project_leaves_its_resources_and_a_useless_credential(
        self,
    ):
        owner = self.cloud.new_member()
        project = f"projects/{owner.project_id}"
        path, made = self.new_credential(owner)
        subnet = self.new_subnet(owner)
        self.assert_has(self.keystone.get(project), id=owner.project_id)

        self.keystone.request("DELETE", project)

        self.assert_refuses(
            404, subnet["project_id"], self.keystone, "GET", project
        )
        with self.assertRaises(exceptions.NotFound):
            self.log_in(made)
        self.assert_finds([made], self.keystone, path)
        self.assert_deletes(self.keystone, f"{path}/{made['id']}")
        self.assert_finds(
            [subnet], self.neutron, "subnets", project_id=subnet["project_id"]
        )

    def test_deleted_user_has_no_credentials(self):
        owner = self.cloud.new_member()
        user, (path, _) = owner.user_id, self.new_credential(owner)
        self.keystone.request("DELETE", f"users/{user}")
        self.assert_finds([], self.keystone, path)
