"""Causes that stop all work: a failed call, a pause, a broken topology."""

import re
from unittest import mock

from lab.fake_controllers import meta
from magnum_cluster_api_fix.rules import causes
from tests.functional.base import GROUP
from tests.ways_out import walk as walks
from tests.ways_out.walk import OPERATOR
from tests.ways_out.walk import Case
from tests.ways_out.walk import do
from tests.ways_out.walk import held
from tests.ways_out.walk import run

_REFUSAL = 'admission webhook "validation.cluster" denied the request'


def nova_down(walk):
    walk.start()
    restart = walk.lab.cloud.take_down("compute")
    walk.delete()
    return restart


def manager_down(walk):
    walk.start()
    restart = walk.lab.controllers.take_down("core")
    walk.delete()
    return restart


def answered(status, **fault):
    def trouble(walk):
        walk.start()
        walk.lab.kube.faults.inject(status, **fault)
        walk.delete()
        return walk.lab.kube.faults.clear

    return trouble


def read_the_log(walk):
    walk.assertIn(_REFUSAL, walk.lab.magnum.logs.text)


def servers_hidden(walk):
    cluster = walk.start(0)
    walk.lab.kube.delete("Cluster", cluster.stack_id)
    walk.lab.controllers.settle()
    walk.delete_cluster()
    walk.lab.cloud.forbid("servers:all_tenants")
    return walk.lab.cloud.forbidden.clear


def set_the_option(walk):
    name, value = re.search(r"`(\w+) = (\w+)`", walk.advice).groups()
    walk.lab.magnum.configure(**{name: value})


def kind_uninstalled(walk):
    kube = walk.lab.kube
    kind = kube.kinds["Machine"]
    walk.start()
    walk.delete()
    walk.lab.controllers.settle()
    kube.uninstall_crd(kind.name)
    walk.lab.magnum.poll()
    walk.lab.magnum.poll()
    return lambda: kube.install_crd(
        kind.group, kind.version, kind.name, kind.plural
    )


def lease_taken(walk):
    walk.take_lease(walk.start(), minutes=3)
    walk.delete()


def end_the_lease(walk):
    walk.lab.kube.delete("Lease", re.search("Lease `(.*?)`", walk.advice)[1])


def moving(walk):
    kube, cluster = walk.lab.kube, walk.start()
    cluster.pause()
    (name,) = cluster.names("OpenStackCluster")
    key = "clusterctl.cluster.x-k8s.io/block-move"
    kube.annotate("OpenStackCluster", name, key)
    walk.delete()


def paused_object(walk):
    (name,) = walk.start().names("OpenStackMachine", GROUP)
    walk.lab.kube.annotate("OpenStackMachine", name, meta.PAUSED)
    walk.delete()


def paused_resize(walk):
    walk.start().pause()
    walk.grow()


def class_missing(walk):
    kube = walk.lab.kube
    walk.name = walk.start().object()["spec"]["topology"]["class"]
    backup = kube.get("ClusterClass", walk.name)
    kube.delete("ClusterClass", walk.name)
    walk.delete()
    return lambda: kube.create("ClusterClass", backup)


def broken_rule(walk):
    def raises(change):
        raise RuntimeError("a fault in the rule")

    rules = (*causes.OF_CHANGES, raises)
    patch = mock.patch.object(causes, "OF_CHANGES", rules)
    patch.start()
    walk.addCleanup(patch.stop)
    join = walk.start().hold("join", GROUP)
    walk.grow()

    def mend():
        walk.assertIn("a fault in the rule", walk.lab.magnum.logs.text)
        patch.stop()
        walk.lab.magnum.restart()
        join()

    return mend


CASES = {
    "broken_rule": Case(
        "rule-failed", OPERATOR, broken_rule, [do("Fix or remove the rule")]
    ),
    "nova_down": Case(
        "service-down",
        OPERATOR,
        nova_down,
        [do("Restore Magnum's access")],
        ("Nova",),
        minutes=3,
    ),
    "manager_down": Case(
        "controller-down",
        OPERATOR,
        manager_down,
        [do("Restore the controller managers")],
    ),
    "forbidden": Case(
        "forbidden",
        OPERATOR,
        answered(403, method="GET", path="/machines"),
        [do("Grant Magnum's service account")],
        ("list machines",),
    ),
    "unverified_granted": Case(
        "servers-unverified",
        OPERATOR,
        servers_hidden,
        [do("Grant Magnum's service account")],
    ),
    "unverified_waived": Case(
        "servers-unverified",
        OPERATOR,
        servers_hidden,
        [do("or set", set_the_option)],
    ),
    "kind_not_served": Case(
        "kind-not-served",
        OPERATOR,
        kind_uninstalled,
        [do("reinstall Cluster API")],
        minutes=None,
    ),
    "lock_busy": Case(
        "lock-busy",
        OPERATOR,
        lease_taken,
        [do("stop the holder", end_the_lease)],
    ),
    "move_abandoned": Case(
        "move-in-progress", OPERATOR, moving, [run("--unpause")]
    ),
    "paused_object": Case(
        "paused",
        OPERATOR,
        paused_object,
        [run("--unpause")],
        ("paused for OpenStackMachine",),
    ),
    "paused_resize": Case(
        "paused", OPERATOR, paused_resize, [run("--unpause")]
    ),
    "class_missing": Case(
        "cluster-class-missing",
        OPERATOR,
        class_missing,
        [do("Restore the ClusterClass")],
        ("{walk.name}",),
    ),
    "webhook_refuses": Case(
        "request-refused",
        OPERATOR,
        answered(403, method="PATCH", message=_REFUSAL),
        [do("the conductor logs", read_the_log), do("Fix the refusal")],
        ("a webhook",),
    ),
    "topology": Case(
        "topology-not-reconciled",
        OPERATOR,
        held("topology"),
        [do("Fix what the Cluster's TopologyReconciled")],
    ),
}


@walks.table(CASES)
class AccessTest(walks.Walk):
    pass
