"""Causes from objects without the old conditions, as from Cluster API 1.16."""

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.observe.observer import Depth
from tests.unit import builders
from tests.unit import replay
from tests.unit import tables
from tests.unit import test_control_plane
from tests.unit import test_recordings


def drop_old_style(world):
    """Serve each object that has new conditions as v1beta2 alone does."""
    for kind in (kinds.CLUSTER, *kinds.TREE):
        for raw in world.objects[kind]:
            status = raw.get("status", {})
            status.pop("deprecated", None)
            if "v1beta2" in status:
                raw["apiVersion"] = f"{kind.group}/v1beta2"
                status["conditions"] = status.pop("v1beta2").get("conditions")
                status.pop("failureMessage", None)
                status.pop("ready", None)


def has_both_styles(name):
    objects = replay.Replay(name).objects
    return any(
        {"deprecated", "v1beta2"} & set(raw.get("status", {}))
        for kind in (kinds.CLUSTER, *kinds.TREE)
        for raw in objects[kind]
    )


def codes(verdict):
    return [blocker.cause.code for blocker in verdict.blockers]


class NewStyleOnlyTest(tables.TableTestCase):
    def test_deletions_have_the_same_causes(self):
        def causes(name, minutes, *more):
            faults = (*test_recordings.RECORDED[name].faults, *more)
            return codes(test_recordings.verdict_on(name, faults, minutes))

        # Until the probe fails, the new style says only that the drain does.
        early = {"core/1.13.2-unreachable-early": ["drain-blocked"]}
        self.check(
            causes,
            {
                f"{name} after {age}": (
                    *(name, age, drop_old_style),
                    early.get(name) or causes(name, age),
                )
                for name in filter(has_both_styles, test_recordings.RECORDED)
                for age in (test_recordings.QUIET, test_recordings.STALLED)
            },
        )

    def test_upgrades_have_the_same_causes(self):
        def causes(name):
            world = replay.Replay(f"kubeadm/{name}")
            drop_old_style(world)
            snapshot = world.observe_as_recorded(depth=Depth.FULL)
            plan = builders.plan(snapshot, builders.repair())
            return codes(plan.verdicts[0])

        upgrades = test_control_plane.UPGRADES.items()
        self.check(causes, {n: (n, [code]) for n, (code, _) in upgrades})
