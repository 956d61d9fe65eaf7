"""Faults, rights and counts, as Magnum's own client libraries meet them."""

import pykube
import requests

from lab.kube import kinds
from tests import base


class _Faults:
    plugin = False

    def test_status_starts_at_the_nth_request(self):
        self.faults.inject(429, nth=2, times=2)
        answers = [self.get() for _ in range(4)]
        self.assertEqual(
            [200, 429, 429, 200], [a.status_code for a in answers]
        )
        self.assertEqual("1", answers[1].headers["Retry-After"])
        self.assertEqual(
            [None, 429, 429, None], [r.fault for r in self.faults.requests]
        )

    def test_only_matching_requests_fail(self):
        self.faults.inject(500, method="DELETE")
        self.faults.inject(500, path="elsewhere")
        self.assertEqual(200, self.get().status_code)

    def test_broken_connections(self):
        for kind, error in (
            ("hang", requests.Timeout),
            ("reset", requests.ConnectionError),
            ("cut-off", requests.exceptions.ChunkedEncodingError),
        ):
            self.faults.inject(kind)
            self.assertRaises(error, self.get, 0.2 if kind == "hang" else 30)
            self.faults.clear()
            self.assertEqual(200, self.get().status_code)


class KubernetesTest(_Faults, base.LabTestCase):
    def setUp(self):
        super().setUp()
        self.kube = self.lab.kube
        self.faults = self.kube.faults
        self.api = pykube.HTTPClient(pykube.KubeConfig.from_env())
        self.addCleanup(self.api.session.close)
        for name in "ab":
            self.kube.create("Secret", {"metadata": {"name": name}})

    def get(self, timeout=30, url="secrets", **params):
        return self.api.get(
            url=url, namespace=kinds.NAMESPACE, timeout=timeout, params=params
        )

    def test_reset_after_carries_the_request_out(self):
        self.faults.inject("reset-after")
        self.assertRaises(
            requests.ConnectionError,
            self.api.delete,
            url="secrets/a",
            namespace=kinds.NAMESPACE,
        )
        self.assertEqual(["b"], self.kube.names("Secret"))

    def test_continue_token_expires(self):
        self.faults.limit_pages(1)
        self.faults.inject("expired-continue")
        token = self.get(limit=500).json()["metadata"]["continue"]
        answer = self.get(limit=500, **{"continue": token})
        self.assertEqual("Expired", answer.json()["reason"])

    def test_one_resource_is_forbidden_and_requests_are_counted(self):
        self.kube.rights.forbid("secrets", ["list"])
        self.assertEqual(403, self.get().status_code)
        self.assertEqual(200, self.get(url="secrets/a").status_code)
        self.kube.rights.restore()
        self.assertEqual(200, self.get().status_code)
        self.assertEqual(
            {("list", "secrets"): 2, ("get", "secrets"): 1},
            self.kube.audit.counts(),
        )

    def test_only_the_given_roles_are_bound(self):
        rule = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}
        role = {"kind": "Role", "metadata": {"name": "x"}, "rules": [rule]}
        self.kube.rights.bind_only([role])
        self.assertEqual(403, self.get().status_code)
        self.assertEqual(200, self.get(url="secrets/a").status_code)

    def test_a_kind_can_be_taken_away(self):
        self.kube.uninstall_crd("MachinePool")
        answer = self.api.get(
            version=f"{kinds.CAPI}/v1beta1", url="machinepools"
        )
        self.assertEqual(404, answer.status_code)


class CloudTest(_Faults, base.LabTestCase):
    def setUp(self):
        super().setUp()
        self.faults = self.lab.cloud.faults
        self.token = self.lab.cloud.identity.login("tenant")

    def get(self, timeout=30):
        return requests.get(
            f"{self.lab.cloud.endpoints()['compute']}/servers",
            headers={"X-Auth-Token": self.token.id},
            timeout=timeout,
        )

    def test_an_expired_token_stays_invalid(self):
        self.faults.inject("expired-token")
        self.assertEqual([401, 401], [self.get().status_code for _ in "12"])
