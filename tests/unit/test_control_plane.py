"""What is advised for upgrades that the real kubeadm managers ran."""

from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.observe.observer import Depth
from magnum_cluster_api_fix.rules import wording
from tests.unit import builders
from tests.unit import replay
from tests.unit import tables

NOT_READY = "control-plane-not-ready"
# The masters' only cause, and words that the operator must read.
UPGRADES = {
    "cabpk-down": ("controller-down", "kubeadmconfig.bootstrap"),
    "etcd-unreachable": (NOT_READY, "Failed to connect to etcd"),
    "healthy-upgrade-etcd-join": ("in-progress", ""),
    "kcp-down-upgrade": ("controller-down", ""),
    "kcp-hook-stalled": (NOT_READY, "Failed to connect to etcd"),
    "preflight-scheduler": (NOT_READY, "CrashLoopBackOff"),
    "skip-minor": ("request-refused", "--reset-status"),
}


MASTER, WORKER = "default-master", "default-worker"
# A node group, words of its reason, its root cause, and whether it fails.
OTHERS = {
    "autoscaled-quota": ("auto", "Quota exceeded", ("quota-exceeded", False)),
    "cni-never-ready": (MASTER, "network not ready", ("node-not-ready", True)),
    "fip-quota": (MASTER, "floatingip", ("quota-exceeded", False)),
    "fixed-network-gone": (MASTER, "a7e49058", ("create-refused", False)),
    "foreign-hook-real-kcp": ("", "/backup", ("pre-terminate-hook", False)),
    "group-quota": ("full", "coe cluster resize", ("quota-exceeded", False)),
    "group-quota-raised": ("full", "does not try", ("quota-exceeded", False)),
    "loop-worker-never-joins": (
        WORKER,
        "about 3 times",
        ("node-not-joined", True),
    ),
    "never-init": (MASTER, "console log show", ("node-not-joined", False)),
    "no-ca": (WORKER, "certificates", ("bootstrap-failed", False)),
}


def plan_for(name, *grants, minutes=0):
    world = replay.Replay(f"kubeadm/{name}")
    snapshot = world.observe_as_recorded(minutes, depth=Depth.FULL)
    return builders.plan(snapshot, builders.repair(*grants))


def advice(verdict):
    return " ".join(
        f"{wording.for_operator(each)} {each.cause.next_step}"
        for each in verdict.blockers
    )


class UpgradesTest(tables.TableTestCase):
    def test_every_recording_has_a_case(self):
        self.assertEqual(
            [name for name in replay.NAMES if name.startswith("kubeadm/")],
            sorted(f"kubeadm/{name}" for name in (*UPGRADES, *OTHERS)),
        )

    def test_causes(self):
        def said(name, words):
            verdict = plan_for(name).verdicts[0]
            codes = [each.cause.code for each in verdict.blockers]
            return codes if words in advice(verdict) else advice(verdict)

        self.check(
            said, {n: (n, words, [c]) for n, (c, words) in UPGRADES.items()}
        )

    def test_no_master_is_ever_to_be_deleted_or_released(self):
        for name in UPGRADES:
            for minutes in (0, 5, 60):
                for verdict in plan_for(name, minutes=minutes).verdicts:
                    self.assertNotRegex(advice(verdict), "[Dd]elete |--lift")

    def test_a_member_that_does_not_join_in_time_is_named(self):
        plan = plan_for("healthy-upgrade-etcd-join", minutes=2)
        self.assertIn("doesn't have an etcd member", advice(plan.verdicts[0]))

    def test_the_control_planes_hook_stays(self):
        plan = plan_for("kcp-hook-stalled", (Flag.LIFT_HOOK, "kcp-cleanup"))
        self.assertEqual([], builders.writes(plan.steps))
        (step,) = plan.steps
        self.assertIn("quorum", step.detail)


class OthersTest(tables.TableTestCase):
    def test_causes_and_failures_at_the_first_poll(self):
        def found(name, group, words):
            world = replay.Replay(f"kubeadm/{name}")
            plan = builders.plan(world.observe_as_recorded(group=group))
            reason = wording.waiting(plan.verdicts[0])
            self.assertNotRegex(reason, "://|healing replaces")
            writes = builders.writes(plan.planned)
            fails = any(f"{group} to " in w and "_FAILED" in w for w in writes)
            code = plan.verdicts[0].blockers[0].cause.code
            return (code, fails) if words in reason else reason

        self.check(found, {name: (name, *row) for name, row in OTHERS.items()})

    def test_healthy_upgrade_and_outages_do_not_fail(self):
        def fails(name, minutes):
            world = replay.Replay(f"kubeadm/{name}")
            plan = builders.plan(world.observe_as_recorded(minutes))
            return any("_FAILED" in w for w in builders.writes(plan.planned))

        self.check(
            fails,
            {
                "healthy": ("healthy-upgrade-etcd-join", 0, False),
                "control plane's manager": ("kcp-down-upgrade", 600, False),
                "bootstrap manager": ("cabpk-down", 600, False),
                "hook": ("kcp-hook-stalled", 600, False),
                "etcd": ("etcd-unreachable", 600, True),
            },
        )
