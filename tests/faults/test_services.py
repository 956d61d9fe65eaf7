"""Whole services that fail, tokens that expire, and requests to slow down."""

from lab import faults as lab_faults
from tests.faults import deletions

GROUP = "blue"


class ServiceTest(deletions.FaultTestCase):
    def group_deletion(self, nodes=1):
        cluster = self.lab.seed_cluster(groups={GROUP: nodes}, workers=0)
        return deletions.GroupDeletion(self.lab, cluster, GROUP)

    def reach(self, deletion, last):
        """Play it up to Magnum's part in a stage."""
        for stage in deletion.stages:
            deletion.prepare(stage)
            if stage == last:
                return deletion
            deletion.act(stage)
        raise ValueError(last)

    def faults_met(self, service):
        return [
            request for request in service.faults.requests if request.fault
        ]

    def test_requests_wait_out_a_kubernetes_outage(self):
        both = (self.group_deletion(), deletions.ClusterDeletion(self.lab))
        self.lab.kube.faults.inject(lab_faults.RESET)
        for deletion in both:
            deletion.request()
        self.lab.run()
        for deletion in both:
            self.assertIn("Kubernetes is unavailable", deletion.reason())
            self.assertNotEqual([], deletion.servers())
        writes = self.lab.magnum.db_writes
        self.lab.magnum.poll()
        self.assertEqual(writes, self.lab.magnum.db_writes)

        self.lab.kube.faults.clear()
        for deletion in both:
            self.assert_finishes(deletion, "after the outage")

    def test_cloud_outage_delays_the_end_and_not_the_start(self):
        both = (self.group_deletion(), deletions.ClusterDeletion(self.lab))
        self.lab.cloud.faults.inject(503, path="^/(compute|load-balancer)/")
        for deletion in both:
            deletion.request()
        self.lab.run()
        for deletion, service in zip(both, ("Nova", "Octavia"), strict=True):
            self.assertEqual([], deletion.servers())
            self.assertIn(f"{service} is unavailable", deletion.reason())

        self.lab.cloud.faults.clear()
        for deletion in both:
            self.assert_finishes(deletion, "after the outage")

    def test_real_hang_ends_at_the_configured_timeout(self):
        deletion = self.reach(self.group_deletion(), deletions.SERVERS_GONE)
        for service, path, name, option in (
            (self.lab.kube, "/clusters/", "Kubernetes", "kubernetes_timeout"),
            (self.lab.cloud, "/servers/", "Nova", "openstack_timeout"),
        ):
            self.lab.magnum.configure(**{option: 2})
            service.faults.inject(lab_faults.HANG, path=path)
            self.lab.magnum.poll()
            self.assertIn(name, deletion.reason())
            self.assertIn("no answer in time", deletion.reason())
            service.faults.clear()
            self.lab.magnum.configure(**{option: 60})
        self.assert_finishes(deletion, "after the hangs")

    def test_slow_list_is_left_alone_no_longer_than_any_other(self):
        deletion = deletions.ClusterDeletion(self.lab)
        self.reach(deletion, deletions.BALANCERS_GONE)
        self.lab.magnum.restart()
        self.lab.cloud.faults.inject(lab_faults.HANG, path="server-groups$")
        self.tap.hanging = lambda call: call.target.endswith("server-groups")
        with self.tap.listening():
            self.lab.magnum.poll()
        self.lab.cloud.faults.clear()

        self.clock.advance_time_seconds(3 * 60 - 1)
        self.lab.magnum.poll()
        self.assertIn("Nova is unavailable", deletion.reason())
        self.clock.advance_time_seconds(2)
        self.assert_finishes(deletion, "after three timeouts")

    def test_expired_tokens_are_replaced_within_the_poll(self):
        deletion = self.reach(self.group_deletion(), deletions.SERVER_LEFT)
        self.lab.magnum.poll()
        self.assertIn("[servers-remain]", deletion.reason())
        deletion.prepare(deletions.SERVERS_GONE)
        self.lab.cloud.keystone.tokens.clear()
        self.lab.kube.faults.inject(lab_faults.EXPIRED_TOKEN, method="POST")
        self.lab.magnum.poll()
        self.assertIsNone(deletion.row())
        self.assertEqual(1, len(self.faults_met(self.lab.kube)))

    def test_rotated_kubernetes_token_is_read_again(self):
        deletion = self.group_deletion()
        kubeconfig = self.lab.kube.kubeconfig
        current = kubeconfig.read_text()
        kubeconfig.write_text(current.replace('token": "', 'token": "old'))
        deletion.request()
        self.lab.magnum.poll()
        self.assertIn("HTTP 401", deletion.reason())
        kubeconfig.write_text(current)
        self.assert_finishes(deletion, "with the new token")

    def test_tokens_that_stay_refused_complete_nothing(self):
        deletion = self.reach(self.group_deletion(), deletions.SERVERS_GONE)
        for service, path, name in (
            (self.lab.kube, "", "Kubernetes"),
            (self.lab.cloud, "^/compute/", "Nova"),
            (self.lab.cloud, "/auth/tokens", "Keystone"),
        ):
            self.lab.cloud.keystone.tokens.clear()
            service.faults.inject(401, path=path)
            self.lab.magnum.poll()
            self.assertIn(f"{name} is unavailable", deletion.reason())
            service.faults.clear()
        self.assert_finishes(deletion, "once tokens are accepted")

    def test_expired_continue_token_never_shortens_a_list(self):
        deletion = self.group_deletion(nodes=3)
        deletion.cluster.hold("drain", GROUP)
        deletion.request()
        self.lab.controllers.settle()
        kube = self.lab.kube
        kube.faults.limit_pages(2)

        kube.faults.inject(lab_faults.EXPIRED_CONTINUE, times=100)
        self.lab.magnum.poll()
        self.assertIn("Kubernetes is unavailable", deletion.reason())
        self.assertLessEqual(len(self.faults_met(kube)), 4)

        kube.faults.clear()
        kube.faults.clear_log()
        # Under the lock, after two lists of the look before it.
        kube.faults.inject(lab_faults.EXPIRED_CONTINUE, nth=3)
        self.lab.magnum.poll()
        self.assertEqual(1, len(self.faults_met(kube)))
        self.assertIn("3 Machines", deletion.reason())
        self.assertNotIn("unavailable", deletion.reason())

    def test_retry_after_is_honoured(self):
        deletion = self.reach(self.group_deletion(), deletions.SERVERS_GONE)
        self.lab.magnum.restart()
        self.lab.kube.faults.inject(429, method="POST", times=1, retry_after=4)
        self.lab.cloud.faults.inject(429, path="/servers/", times=1)
        self.lab.cloud.faults.inject(
            429, method="POST", times=1, retry_after=9
        )
        with self.tap.listening():
            self.lab.magnum.poll()
        self.assertIsNone(deletion.row())
        self.assertEqual([9, 1, 4], [int(pause) for pause in self.tap.pauses])

    def test_long_retry_after_is_left_to_a_later_poll(self):
        deletion = self.group_deletion()
        self.lab.kube.faults.inject(429, method="PATCH", retry_after=3600)
        with self.tap.listening():
            deletion.request()
        self.assertEqual([], self.tap.pauses)
        self.assertEqual(1, len(self.faults_met(self.lab.kube)))

    def test_failing_helm_is_named_and_keeps_the_row(self):
        deletion = self.reach(
            deletions.ClusterDeletion(
                self.lab, {"auto_scaling_enabled": "true"}
            ),
            deletions.BALANCERS_GONE,
        )
        for kind, timeout in ((500, 60), (409, 60), (lab_faults.HANG, 1)):
            self.lab.magnum.configure(helm_timeout=timeout)
            deletion.forget_reason()
            self.lab.kube.faults.inject(kind, query="owner%3Dhelm")
            self.lab.magnum.poll()
            self.assertIn("Helm is unavailable", deletion.reason(), kind)
            self.lab.kube.faults.clear()
        self.lab.magnum.configure(helm_timeout=60)
        self.assert_finishes(deletion, "once Helm works")
        self.assertEqual([], self.lab.kube.names("Secret", {"owner": "helm"}))
