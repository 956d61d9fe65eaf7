"""What the client shows of a refused call has the reason and the way out."""

import unittest

from lab.fake_cloud import state
from lab.magnum import rows
from tests.functional import test_changes
from tests.functional import test_rotation
from tests.ways_out import client


class ErrorsTest(test_changes.ChangesTestCase):
    def setUp(self):
        super().setUp()
        self.cluster = self.seed(groups={})
        self.client = client.Client(self)

    def upgrade(self, version, image=state.NEXT_IMAGE):
        context = self.lab.magnum.context()
        template = rows.create_template(context, None, image, version)
        return f"coe cluster upgrade {self.cluster.uuid} {template.uuid}"

    def assert_shown(self, command, reason, way_out):
        self.assertRegex(self.client.error_of(command), f"{reason}.*{way_out}")

    def test_upgrades(self):
        for version, reason, way_out in (
            ("v1.30.1", "skipped", "a template with minor version 28"),
            ("v1.26.0", "lowered", r"\(minor version 27, patch 4\)"),
            ("", "no label kube_tag", "Use a template that has one"),
        ):
            self.assert_shown(self.upgrade(version), reason, way_out)
        self.assert_shown(
            self.upgrade("v1.28.2", "ubuntu-22.04"),
            r"ubuntu-22\(dot\)04",
            "Correct that",
        )
        self.lab.kube.faults.inject(503, path="/clusters/")
        self.assert_shown(
            self.upgrade("v1.28.2"), "unavailable", "Contact the operator"
        )
        self.lab.kube.faults.clear()

        boot = self.cluster.hold("boot")
        self.client.run(self.upgrade("v1.28.2"), admin=False)
        self.assert_shown(
            self.upgrade("v1.29.0"),
            "last operation",
            r"\(minor version 28, patch 2\)",
        )
        self.client.run(self.upgrade("v1.28.2", state.IMAGE), admin=False)
        boot()
        self.assert_ends(self.cluster)

    def test_ca_rotation(self):
        self.assert_shown(
            f"coe ca rotate {self.cluster.uuid}",
            "cannot rotate",
            "create a new cluster",
        )

    @unittest.skipUnless(test_rotation.HAS_THE_CALL, "From Magnum 21")
    def test_credential_rotations(self):
        rotate = f"coe credential rotate {self.cluster.uuid}"
        self.cluster.set_row(keypair="my.key")
        self.assert_shown(rotate, "lacks the cluster's key pair", "keypair cr")
        self.cluster.pause()
        self.assert_shown(rotate, "paused", "ask the operator")
        self.cluster.set_row(status="CREATE_FAILED")
        self.assert_shown(rotate, "CREATE_FAILED", "ask the operator")
