"""``check``: the provider's own login, key pairs, CAs and releases."""

import base64
import ssl

from magnum.common.x509 import operations as x509
import requests
import yaml

from lab import httpd
from lab import processes
from lab.kube import access
from lab.kube import kinds
from tests.harm import base


class Front(httpd.Server):
    """A TLS endpoint of the lab's Keystone, which can also redirect."""

    def __init__(self, keystone):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(access.get().certificate, access.get().key)
        super().__init__(tls=tls)
        self.url = f"https://{processes.LOOPBACK}:{self.port}"
        self.redirects_to = None
        self._keystone = keystone.removesuffix("/v3")

    def answer(self, request):
        if self.redirects_to:
            location = self.redirects_to + request.path
            return httpd.Response(307, headers={"Location": location})
        got = requests.post(
            self._keystone + request.path, json=request.json(), timeout=60
        )
        response = httpd.Response.json(got.json(), got.status_code)
        response.headers["X-Subject-Token"] = got.headers["X-Subject-Token"]
        return response

    def error(self, request, status, message):
        return httpd.Response.text(message, status)


class AccessTest(base.HarmTestCase):
    def setUp(self):
        super().setUp()
        self.cluster = self.seed(groups={})
        self.secret = f"{self.cluster.stack_id}-cloud-config"

    def rows(self, code):
        found = self.command("check", "--clusters", "-f", "json", code=code)
        return found.json

    def front(self, *, in_catalog):
        cloud = self.lab.cloud
        front, listed = Front(cloud.identity.url), cloud.endpoints
        front.start()
        self.addCleanup(front.stop)

        def endpoints(region="RegionOne", interface="public"):
            more = {"identity": front.url} if interface == "admin" else {}
            return listed(region, interface) | more

        if in_catalog:
            self.patch(cloud, "endpoints", endpoints)
        return front

    def write(self, secret, key, value):
        data = {key: base64.b64encode(value).decode()}
        self.lab.kube.patch("Secret", secret, {"data": data})

    def point_at(self, url):
        data = self.lab.kube.get("Secret", self.secret)["data"]
        clouds = yaml.safe_load(base64.b64decode(data["clouds.yaml"]))
        clouds["clouds"]["default"]["auth"]["auth_url"] = url
        self.write(self.secret, "clouds.yaml", yaml.safe_dump(clouds).encode())

    def test_changed_ca_is_found_and_the_advice_mends_it(self):
        front = self.front(in_catalog=True)
        self.point_at(f"{front.url}/v3/")
        (row,) = self.rows(code=1)
        self.assertEqual("cloud-ca-untrusted", row["cause"])
        self.assertIn(f"{self.cluster.uuid} --credential", row["next_step"])
        entry = self.cloud_entry() | {"cacert": str(access.get().ca)}
        file = self.folder / "clouds.yaml"
        file.write_text(yaml.safe_dump({"clouds": {"new": entry}}))
        # The lab's cluster has no API of its own, so one copy is left.
        self.repair(self.cluster, "--credential", file, "--apply", code=(0, 1))
        self.point_at(front.url)
        self.assertEqual([], self.rows(code=0))
        self.assertEqual(1, len(front.faults.requests))

    def test_a_waiting_resize_shakes_hands_only_with_keystone(self):
        def cause(front):
            self.point_at(f"{front.url}/v3")
            shown = self.command(
                "explain", self.cluster.uuid, "-f", "json", code=(0, 1)
            )
            return shown.json["deletions"][0]["causes"][0]["cause"]

        own, other = self.front(in_catalog=True), self.front(in_catalog=False)
        self.lab.controllers.take_down("provider")
        self.cluster.resize("default-worker", 2)
        self.lab.run_for(3, every=3)
        self.assertEqual("in-progress", cause(other))
        self.assertEqual("cloud-ca-untrusted", cause(own))
        self.write(self.secret, "cacert", access.get().ca.read_bytes())
        self.assertEqual("in-progress", cause(own))

    def test_only_keystones_own_endpoints_are_contacted(self):
        own, other = self.front(in_catalog=True), self.front(in_catalog=False)
        self.write(self.secret, "cacert", access.get().ca.read_bytes())
        for url in (
            f"{other.url}/v3",
            f"{own.url}@{other.url.removeprefix('https://')}/v3",
            f"{own.url}/elsewhere/v3",
        ):
            self.point_at(url)
            (row,) = self.rows(code=1)
            self.assertIn("was not contacted", row["summary"])
        self.assertEqual([], own.faults.requests)
        self.point_at(own.url)
        own.redirects_to = other.url
        self.assertEqual(["service-down"], [r["cause"] for r in self.rows(1)])
        self.assertEqual([], other.faults.requests)

    def test_key_pair_is_looked_for_under_the_credentials_user(self):
        self.cluster.set_row(keypair="my key", user_id="former-owner")
        self.lab.cloud.key_pairs.add(("former-owner", "my key"))
        (row,) = self.rows(code=1)
        self.assertEqual("create-refused", row["cause"])
        self.assertIn("As user tenant-member", row["next_step"])
        self.assertIn("FILE 'my key'", row["next_step"])
        self.lab.cloud.key_pairs.add(("tenant-member", "my key"))
        self.assertEqual([], self.rows(code=0))

    def test_ca_that_expires_within_90_days(self):
        for days, causes in ((92, []), (88, ["ca-expires"])):
            self.lab.magnum.configure("x509", term_of_validity=days)
            made = x509.generate_ca_certificate("old")["certificate"]
            self.write(f"{self.cluster.stack_id}-etcd", "tls.crt", made)
            rows = self.rows(code=len(causes))
            self.assertEqual(causes, [row["cause"] for row in rows])

    def test_releases_are_printed_where_they_are_seen(self):
        def detail():
            rows = self.command("check", "-f", "json", code=0).json
            return {row["check"]: row["detail"] for row in rows}["controllers"]

        self.assertIn("not visible", detail())
        path = f"/apis/apps/v1/namespaces/{kinds.NAMESPACE}/deployments"
        for name, image in (
            ("cluster-api", "mirror.example:5000/capi:v1.10.5"),
            ("infrastructure-openstack", "capo:v0.12.4@sha256:00"),
        ):
            labels = {"cluster.x-k8s.io/provider": name}
            pod = {"containers": [{"name": "manager", "image": image}]}
            spec = {
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": pod},
            }
            metadata = {"name": name, "labels": labels}
            self.lab.kube.request(
                "POST", path, {"metadata": metadata, "spec": spec}
            )
            self.addCleanup(self.lab.kube.request, "DELETE", f"{path}/{name}")
        self.assertEqual(
            "It runs Cluster API v1.10.5 and the OpenStack provider v0.12.4.",
            detail(),
        )


class OnlyV1beta2Test(base.HarmTestCase):
    generation = "v1beta2"

    def test_check_fails(self):
        rows = self.command("check", "-f", "json", code=1).json
        (row,) = (each for each in rows if each["result"] == "failed")
        self.assertIn("no longer serves Cluster", row["detail"])
