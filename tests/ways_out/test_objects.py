"""Causes in a terminating object: a drain, a hook, a finalizer, an owner."""

from lab.fake_controllers import meta
from tests.functional.base import GROUP
from tests.ways_out import walk as walks
from tests.ways_out.walk import OPERATOR
from tests.ways_out.walk import TENANT
from tests.ways_out.walk import Case
from tests.ways_out.walk import do
from tests.ways_out.walk import held
from tests.ways_out.walk import incident
from tests.ways_out.walk import run

_FINALIZER = "a.io/b"
_NODE = ("{walk.machine}",)


def hooked(prefix):
    def trouble(walk):
        walk.start()
        walk.lab.kube.annotate("Machine", walk.machine, f"{prefix}/backup")
        walk.delete()

    return trouble


def finalizer(nodes, request):
    def trouble(walk):
        add = {
            "op": "add",
            "path": "/metadata/finalizers/-",
            "value": _FINALIZER,
        }
        for name in walk.start(nodes).names("OpenStackMachine", GROUP):
            walk.lab.kube.patch("OpenStackMachine", name, [add])
        request(walk)

    return trouble


def owner_gone(walk):
    walk.start().hold("drain", GROUP)
    walk.delete()
    walk.lab.run()
    walk.lab.kube.force_remove("Machine", walk.machine)


def unowned(walk):
    (name,) = walk.start().names("OpenStackMachine", GROUP)
    patch = {"metadata": {"ownerReferences": None}}
    walk.lab.kube.patch("OpenStackMachine", name, patch)
    walk.lab.kube.force_remove("Machine", walk.machine)
    walk.delete()


def budget(walk):
    walk.make_budgets_block()
    return held("drain")(walk)


CASES = {
    "cluster_gone": Case(
        "cluster-missing",
        OPERATOR,
        incident("parent-gone", "Cluster"),
        [run("repair")],
    ),
    "openstack_cluster_gone": Case(
        "openstack-cluster-missing",
        OPERATOR,
        incident("parent-gone"),
        [run("repair")],
    ),
    "owner_gone": Case(
        "owner-missing",
        OPERATOR,
        owner_gone,
        [run("repair")],
        ("Machine {walk.machine} went first",),
    ),
    "no_owner": Case(
        "no-owner",
        OPERATOR,
        unowned,
        [run("repair", adding=["--delete-server {walk.server.id}"])],
    ),
    "unreachable": Case(
        "workload-unreachable",
        OPERATOR,
        held("unreachable"),
        [run("--skip-drain")],
        (*_NODE, "cannot be reached"),
    ),
    "pre_drain_hook": Case(
        "pre-drain-hook",
        OPERATOR,
        hooked(meta.PRE_DRAIN_HOOK),
        [run("--lift-hook")],
        (f"{meta.PRE_DRAIN_HOOK}/backup",),
    ),
    "pre_terminate_hook": Case(
        "pre-terminate-hook",
        OPERATOR,
        hooked(meta.PRE_TERMINATE_HOOK),
        [run("--lift-hook")],
        (f"{meta.PRE_TERMINATE_HOOK}/backup",),
    ),
    "budget": Case(
        "drain-blocked", TENANT, budget, [do("Relax the PodDisruptionBudget")]
    ),
    "pod_stays": Case(
        "draining",
        TENANT,
        held("pod-finalizer"),
        [do("delete those that do not")],
    ),
    "volume_attached": Case(
        "volume-detach",
        TENANT,
        held("volume-detach"),
        [do("stop the pods that use them")],
        _NODE,
    ),
    "node_stays": Case(
        "node-deletion",
        TENANT,
        held("node-deletion"),
        [do("remove what keeps it there")],
        _NODE,
    ),
    "finalizer": Case(
        "unknown-finalizer",
        OPERATOR,
        finalizer(1, walks.Walk.delete),
        [run("--remove-finalizer")],
        (f"Finalizer {_FINALIZER} holds OpenStackMachine",),
    ),
    "finalizer_in_a_resize": Case(
        "unknown-finalizer",
        OPERATOR,
        finalizer(2, walks.Walk.shrink),
        [run("--remove-finalizer", CLOUD=walks.admin_cloud)],
    ),
}


@walks.table(CASES)
class ObjectsTest(walks.Walk):
    pass
