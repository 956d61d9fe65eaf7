"""Health in the real controllers' states, in each style of conditions."""

import testtools

from magnum_cluster_api_fix.decide import health
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.observe import management
from tests.unit import fakes
from tests.unit import replay
from tests.unit import test_new_style_only

PLANE = "control-plane-not-ready"
# The status, whether the API serves, and the cause.
EXPECTED = {
    "kubeadm-0.3/api-down-early": ("UNHEALTHY", False, PLANE),
    "kubeadm-0.3/api-down-half-failed": ("UNHEALTHY", False, PLANE),
    "kubeadm-0.3/complete-etcd-crashing": ("UNHEALTHY", True, PLANE),
    "kubeadm-0.3/group-never-joins": ("UNHEALTHY", True, "in-progress"),
    "kubeadm/preflight-scheduler": ("UNHEALTHY", True, PLANE),
    # Its new master's Node is not ready, so upstream says the same.
    "kubeadm/healthy-upgrade-etcd-join": ("UNHEALTHY", True, "node-not-ready"),
    # Cluster API cannot ask etcd, and nothing else is wrong.
    "kubeadm/etcd-unreachable": ("UNKNOWN", True, PLANE),
    "kubeadm/skip-minor": ("HEALTHY", True, None),
}


def drop_new_style(world):
    for raws in world.objects.values():
        for raw in raws:
            raw.get("status", {}).pop("v1beta2", None)


class RecordedHealthTest(testtools.TestCase):
    def judged(self, name, change):
        world = replay.Replay(name)
        change(world)
        is_a_moment = "healthy" in name
        seen = world.observe_as_recorded(0 if is_a_moment else 6)
        seen = management.read(fakes.Source(world.objects), seen, health.KINDS)
        found = health.judge(seen, seen.record)
        self.assertEqual(len(world.objects[kinds.MACHINE]), len(found.nodes))
        causes = (each.blockers[0].cause.code for each in found.troubles)
        return found.status.value, found.api_serves, next(causes, None)

    def check(self, change):
        found = {name: self.judged(name, change) for name in EXPECTED}
        self.assertEqual(EXPECTED, found)

    def test_both_styles(self):
        self.check(lambda world: None)

    def test_old_style_only(self):
        self.check(drop_new_style)

    def test_new_style_only(self):
        self.check(test_new_style_only.drop_old_style)
