"""Which address the conductor calls, and whom it trusts there."""

import ssl

import fixtures

from lab import faults
from lab import httpd
from lab import processes
from lab.fake_cloud import fixture as cloud_fixture
from lab.kube import access
from tests.functional.base import GROUP
from tests.harm import base


class KubeconfigTest(base.HarmTestCase):
    def move_the_api(self, cluster, dead_path):
        # Upstream's Rust client keeps its first address for the whole
        # process, so that must be the usual one.
        cluster.resize(GROUP, 2)
        self.lab.run()
        kube = self.lab.kube
        kube.kubeconfig.write_text(
            access.get().kubeconfig(kube.url, access.MAGNUM)
        )
        kube.faults.inject(faults.RESET, path=dead_path)

    def test_create_follows_a_new_address(self):
        cluster = self.seed()
        self.move_the_api(cluster, "/leases")
        cluster.create_group("green")
        self.lab.run()
        self.assertEqual("CREATE_COMPLETE", cluster.group("green").status)

    def test_deletion_follows_a_new_address(self):
        cluster = self.seed()
        self.move_the_api(cluster, "/")
        cluster.delete_group(GROUP)
        self.lab.run()
        self.assert_group_deleted(cluster)


class KeystoneTest(base.HarmTestCase):
    def assert_deletes_through_auth_url(self):
        cluster = self.seed(groups={})
        # Every endpoint of Keystone but the service user's auth_url.
        self.lab.cloud.faults.inject(503, path="~[a-z]+/identity")
        cluster.delete()
        self.lab.run()
        self.assert_cluster_deleted(cluster)

    def test_another_regions_keystone_is_not_asked(self):
        self.lab.cloud.regions[:] = ["Far", cloud_fixture.REGION, "Farther"]
        self.assert_deletes_through_auth_url()

    def test_novas_interface_is_not_keystones(self):
        self.lab.magnum.configure("nova_client", endpoint_type="internalURL")
        self.assert_deletes_through_auth_url()


class _Stranger(httpd.Server):
    """Has a certificate that only the lab's own CA vouches for."""

    def __init__(self):
        keys = access.get()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(keys.certificate, keys.key)
        super().__init__(tls=tls)

    def answer(self, request):
        return self.error(request, 404, "Not here")

    def error(self, request, status, message):
        # Under eventlet, stopping with a TLS connection open is noisy.
        return httpd.Response(
            status, message.encode(), {"Connection": "close"}
        )


class TlsTest(base.HarmTestCase):
    def test_empty_ca_file_still_verifies(self):
        # eventlet leaves a failed handshake's socket to the collector.
        unclosed = {"action": "ignore", "category": ResourceWarning}
        self.useFixture(fixtures.WarningsFilter([unclosed]))
        stranger, cloud = _Stranger(), self.lab.cloud
        stranger.start()
        self.addCleanup(stranger.stop)
        cluster = self.seed(groups={})
        cluster.delete()
        self.lab.controllers.settle()
        cluster.add_balancer()
        usual, moved = cloud.endpoints, {}
        self.useFixture(
            fixtures.MockPatchObject(
                cloud, "endpoints", lambda *a, **k: usual(*a, **k) | moved
            )
        )
        for service, section in (
            ("compute", "nova_client"),
            ("load-balancer", "octavia_client"),
            ("network", "neutron_client"),
        ):
            moved[service] = f"https://{processes.LOOPBACK}:{stranger.port}"
            self.lab.magnum.configure(section, ca_file="")
            # The service user's own CA applies then, if it has one.
            for cafile, trusted in ((access.get().ca, True), ("", False)):
                self.lab.magnum.configure("keystone_auth", cafile=cafile)
                stranger.faults.clear_log()
                self.lab.magnum.poll()
                self.assertEqual(
                    trusted, bool(stranger.faults.requests), section
                )
            moved.clear()
