"""Causes that keep a new machine from getting a server or a ready Node."""

from lab.fake_cloud import booting
from lab.fake_cloud import state
from lab.fake_controllers.layout import Condition
from lab.magnum import rows
from lab.scenarios import troubles
from tests.functional.base import GROUP
from tests.functional.base import MASTER
from tests.functional.base import WORKER
from tests.ways_out import walk as walks
from tests.ways_out.walk import OPERATOR
from tests.ways_out.walk import TENANT
from tests.ways_out.walk import Case
from tests.ways_out.walk import do
from tests.ways_out.walk import held
from tests.ways_out.walk import run
from tests.ways_out.walk import wait

_A_DAY = 25 * 60


def over_quota(walk):
    cluster = walk.start(0)
    walk.lab.cloud.server_quotas[cluster.project] = 2
    cluster.create_group(GROUP)
    return walk.lab.cloud.server_quotas.clear


def no_host(walk):
    walk.lab.cloud.without_hosts.add(walk.start(0).project)
    walk.cluster.create_group(GROUP)
    return walk.lab.cloud.without_hosts.clear


def no_host_for_a_master(walk):
    walk.lab.cloud.without_hosts.add(walk.start(0).project)
    walk.cluster.upgrade()
    walk.group = WORKER
    return walk.lab.cloud.without_hosts.clear


def master_gives_up(walk):
    lift = no_host_for_a_master(walk)
    walk.group = MASTER
    return lift


def upgrade_again(walk):
    walk.cluster.upgrade(kube_tag=rows.NEXT_KUBE_TAG)


def nothing_happens(walk):
    walk.lab.run_for(30, every=30)
    group = walk.record()
    walk.assertEqual("CREATE_FAILED", group.status)
    resize = f"cluster resize {walk.cluster.uuid} 1 --nodegroup {group.uuid}"
    walk.assertIn(resize, group.status_reason)


def flavor_gone(walk):
    cloud = walk.lab.cloud
    flavor = cloud.add_flavor("retired")
    walk.start(0).create_group(GROUP, flavor_id=flavor.name)
    del cloud.flavors[flavor.id]
    return lambda: cloud.add_flavor(flavor.name)


def key_pair_gone(walk):
    def refuse(*args, **kwargs):
        raise state.Refusal(400, "Invalid key_name provided.")

    walk.start()
    walk.patch(booting, "create_server", refuse)
    walk.grow()


def create_the_group_again(walk):
    walk.lab.run()
    walk.assert_group_deleted(walk.cluster)
    walk.cluster.create_group(GROUP)


def volume_stuck(walk):
    cloud, cluster = walk.lab.cloud, walk.start(0)
    cloud.without_storage.add(cluster.project)
    labels = cluster.row().labels | troubles.BOOT_VOLUMES
    cluster.create_group(GROUP, labels=labels)
    walk.lab.controllers.settle()
    cloud.without_storage.clear()


def report(walk, kind, name, *conditions):
    """Write what no simulated controller does, and keep it there."""
    kube, controllers = walk.lab.kube, walk.lab.controllers
    controllers.disabled.add(kind)
    obj = kube.get(kind, name)
    status = controllers.layout.with_conditions(
        obj, obj.get("status") or {}, conditions
    )
    kube.patch_status(kind, name, status)
    return controllers.disabled.clear


def no_bootstrap_data(walk):
    walk.start(0).create_group(GROUP)
    walk.lab.controllers.disabled.add("OpenStackMachine")
    walk.lab.controllers.settle()
    (name,) = walk.cluster.names("Machine", GROUP)
    # From the recording kubeadm/no-ca.
    text = (
        "* DataSecretAvailable: Condition not yet reported\n"
        "* CertificatesAvailable: Please check controller logs for errors"
    )
    return report(
        walk,
        "Machine",
        name,
        Condition("BootstrapReady", None, "ReadyUnknown", text),
        Condition(
            "BootstrapConfigReady", None, "ReadyUnknown", text, new=True
        ),
    )


def new_group_held(hold):
    def trouble(walk):
        lift = walk.start(0).hold(hold, GROUP)
        walk.cluster.create_group(GROUP)
        return lift

    return trouble


def add_on_fails(walk):
    become_ready = new_group_held("ready")(walk)
    kind = "ClusterResourceSet"
    failed = Condition(
        "ResourcesApplied", False, "ApplyFailed", "error creating object"
    )
    name = walk.cluster.names(kind)[0]
    report(walk, kind, name, failed)

    def mend():
        report(walk, kind, name, Condition(failed.type))()
        become_ready()

    return mend


def bad_image(walk):
    mend = walk.start(0).spoil_image(WORKER)
    walk.cluster.upgrade()
    walk.group = WORKER
    return mend


def good_template(walk):
    walk.assertEqual("UPDATE_FAILED", walk.cluster.row().status)
    # The lab's hold stands for the image, so it ends with the new template.
    walk.lift()
    context = walk.lab.magnum.context()
    return rows.create_template(
        context, None, state.IMAGE, rows.NEXT_KUBE_TAG
    ).uuid


def etcd_unreachable(walk):
    (name,) = walk.start(0).names("KubeadmControlPlane")
    # From the recording kubeadm/etcd-unreachable.
    text = "Following Machines are reporting unknown etcd member status: a"
    kind, healthy = "KubeadmControlPlane", "EtcdClusterHealthy"
    report(
        walk, kind, name, Condition(healthy, None, "EtcdClusterUnknown", text)
    )
    walk.cluster.upgrade()
    walk.group = MASTER
    return lambda: report(walk, kind, name, Condition(healthy))()


def set_reports_an_error(walk):
    (name,) = walk.start().names("MachineSet", GROUP)
    text = 'failed to retrieve KubeadmConfigTemplate "t"'
    kind, made = "MachineSet", "MachinesCreated"
    report(
        walk,
        kind,
        name,
        Condition(made, False, "BootstrapTemplateCloningFailed", text),
    )
    walk.grow()
    return lambda: report(walk, kind, name, Condition(made))()


def shows_the_error(walk):
    walk.assertIn("KubeadmConfigTemplate", walk.shown)


def provider_down(walk):
    walk.start()
    walk.lab.controllers.disabled.add("MachineHealthCheck")
    restart = walk.lab.controllers.take_down("provider")
    walk.grow()
    return restart


def slow_server(walk):
    walk.start()
    walk.lab.controllers.disabled.add("MachineHealthCheck")
    walk.cluster.resize(GROUP, 3)
    return walk.cluster.hold("boot", GROUP)


_RAISE = do("ask the operator for a higher quota")
_ADD_CAPACITY = do("Add capacity")
CASES = {
    "quota_raised": Case(
        "quota-exceeded",
        TENANT,
        over_quota,
        [_RAISE],
        ("2 of 2 instances", "Magnum tries again at"),
        retried=True,
    ),
    "capacity_added": Case(
        "no-capacity", OPERATOR, no_host, [_ADD_CAPACITY], retried=True
    ),
    "request_repeated_after_a_day": Case(
        "no-capacity",
        OPERATOR,
        no_host,
        [
            _ADD_CAPACITY,
            do("does not try again", nothing_happens),
            run("cluster resize"),
        ],
        minutes=_A_DAY,
        retried=True,
    ),
    "master_retried_after_a_day": Case(
        "no-capacity",
        OPERATOR,
        master_gives_up,
        [_ADD_CAPACITY, do("request the upgrade again", upgrade_again)],
        minutes=_A_DAY,
    ),
    "workers_wait": Case(
        "rollout-waiting",
        OPERATOR,
        no_host_for_a_master,
        [_ADD_CAPACITY],
        ("[no-capacity]",),
        retried=True,
    ),
    "flavor_restored": Case(
        "create-refused",
        TENANT,
        flavor_gone,
        [do("Restore what is named")],
        ("retired",),
        minutes=3,
    ),
    "resize_taken_back": Case(
        "create-refused",
        TENANT,
        key_pair_gone,
        [run("cluster resize")],
        ("Invalid key_name",),
    ),
    "flavor_given_up": Case(
        "create-refused",
        TENANT,
        flavor_gone,
        [
            run("nodegroup delete"),
            do("create it again", create_the_group_again),
        ],
        minutes=3,
    ),
    "no_bootstrap_data": Case(
        "bootstrap-failed",
        OPERATOR,
        no_bootstrap_data,
        [do("Restore the cluster's certificate Secrets")],
        minutes=3,
    ),
    "volume_stuck": Case(
        "volume-stuck",
        OPERATOR,
        volume_stuck,
        [run("volume set")],
        minutes=3,
        retried=True,
    ),
    "add_on_fails": Case(
        "add-on-failed",
        OPERATOR,
        add_on_fails,
        [do("Fix what the ClusterResourceSet's")],
        minutes=11,
    ),
    "no_route_to_the_api": Case(
        "node-not-joined",
        TENANT,
        new_group_held("join"),
        [run("console log"), do("Check the image, DNS, routes")],
        minutes=11,
    ),
    "bad_image": Case(
        "node-not-joined",
        TENANT,
        bad_image,
        [wait(11), run("cluster upgrade", TEMPLATE=good_template)],
        minutes=11,
    ),
    "etcd_unreachable": Case(
        "control-plane-not-ready",
        OPERATOR,
        etcd_unreachable,
        [do("Fix what the KubeadmControlPlane's")],
        minutes=3,
    ),
    "node_not_ready": Case(
        "node-not-ready",
        TENANT,
        new_group_held("ready"),
        [run("server show"), do("the pods of the network plugin")],
        minutes=6,
    ),
    "set_reports_an_error": Case(
        "error-reported",
        OPERATOR,
        set_reports_an_error,
        [run("explain"), shows_the_error, do("fix what it names")],
        minutes=3,
    ),
    "provider_down": Case(
        "no-progress",
        OPERATOR,
        provider_down,
        [do("Check that this controller runs")],
        ("capo-controller-manager",),
        minutes=31,
    ),
    "slow_server": Case(
        "no-progress",
        OPERATOR,
        slow_server,
        [run("server event list"), do("Wait")],
        minutes=31,
    ),
    "healthy": Case(
        "in-progress",
        TENANT,
        held("boot", "grow"),
        [run("explain"), do("Wait")],
    ),
}


@walks.table(CASES)
class NewMachinesTest(walks.Walk):
    pass
