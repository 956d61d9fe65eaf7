"""Trouble in the management cluster that passes."""

import contextlib

from lab.fake_controllers import layout
from lab.fake_controllers import meta
from lab.fake_controllers import store


@contextlib.contextmanager
def cluster_away(lab, cluster):
    """Take the Cluster object away and bring it back, as a restore does."""
    kube, backup = lab.kube, cluster.object()
    kube.force_remove("Cluster", cluster.stack_id)
    yield
    uid = kube.create("Cluster", backup)["metadata"]["uid"]
    for kind in filter(kube.kinds.__contains__, store.KINDS):
        for obj in kube.list(kind):
            owners = obj["metadata"].get("ownerReferences", [])
            for owner in owners:
                if owner["uid"] == backup["metadata"]["uid"]:
                    owner["uid"] = uid
                    patch = {"metadata": {"ownerReferences": owners}}
                    kube.patch(kind, meta.name(obj), patch)


@contextlib.contextmanager
def cluster_not_ready(lab, cluster):
    """Make the Cluster not ready. Run no controller meanwhile."""

    def report(ready):
        obj = cluster.object()
        condition = layout.Condition("Ready", ready, "ScalingUp")
        status = lab.controllers.layout.with_condition(
            obj, obj["status"], condition
        )
        lab.kube.patch_status("Cluster", cluster.stack_id, status)

    report(False)
    yield
    report(True)
