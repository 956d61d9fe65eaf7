"""The cause that is named for what real controllers left behind."""

import dataclasses
import json

import requests

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.rules import wording
from tests.unit import builders
from tests.unit import replay
from tests.unit import tables

# Minutes since the last change: the cloud is read; stall_after has passed.
QUIET, STALLED = 2, 31
NOT_FOR_TENANTS = r"://|\d+\.\d+\.\d+\.\d+|Expected HTTP|dial tcp"
WEBHOOK_DOWN = (
    'Internal error occurred: failed calling webhook "default.cluster.cluster.'
    'x-k8s.io": dial tcp 127.0.0.1:9443: connect: connection refused'
)

# Each of these sets up what a recording does not hold.


def without(kind):
    return lambda world: world.objects[kind].clear()


def cloud_faults(**faults):
    return lambda world: world.cloud_faults.update(faults)


def changed(api, **fields):
    return lambda world: world.cloud[api][0].update(fields)


def held_bootstrap_config(world):
    metadata = world.one(kinds.MACHINE)["metadata"]
    held = metadata | {"uid": "config", "finalizers": ["example.org/backup"]}
    world.objects[kinds.BOOTSTRAP] = [{"metadata": held}]


def port_in_security_group(world):
    groups = [world.recorded_id("workerSecurityGroup")]
    world.cloud[Api.PORTS][0].update(network_id="own", security_groups=groups)


def subnet_on_router(world):
    world.cloud[Api.PORTS][0].update(
        network_id="own",
        device_owner="network:router_interface",
        device_id=world.recorded_id("router"),
    )


def load_balancer(status):
    return changed(Api.BALANCERS, status=status)


def reported_in(where):
    """As other releases of the provider report an OpenStackCluster's error."""

    def move(world):
        status = world.one(kinds.OS_CLUSTER)["status"]
        message = status.pop("conditions")[0]["message"]
        if where == "failureMessage":
            status[where] = message
            world.objects[kinds.EVENT].clear()

    return move


def login_condition(world):
    failed = {"type": "OpenStackAuthenticationSucceeded", "status": "False"}
    world.one(kinds.OS_MACHINE)["status"]["conditions"] = [failed]


def dead_machines_port(world):
    name = f"{world.stack}-default-worker-x-0"
    world.cloud[Api.PORTS][0].update(name=name, description=world.by_provider)


def supplied(key):
    def supply(world):
        spec = world.one(kinds.OS_CLUSTER)["spec"]
        spec[key] = {"id": world.recorded_id(key)}

    return supply


def no_complaint(kind):
    def silence(world):
        del world.one(kind)["status"]["conditions"]
        world.objects[kinds.EVENT].clear()

    return silence


def no_server(world):
    world.cloud[Api.SERVERS].clear()


@dataclasses.dataclass
class Case:
    code: str
    # What the tenant's reason must mention.
    words: str = ""
    faults: tuple = ()
    # The cause until stall_after, where only time can tell.
    early: str = ""


def case(code, words="", *faults, early=""):
    return Case(code, words, faults, early)


NOVA_DOWN = cloud_faults(down=[Service.NOVA])
REVOKED = cloud_faults(refuses_credential=True)
NO_CLASS = without(kinds.CLUSTER_CLASS)
OWN_WEBHOOK = "own webhook or policy"

BOTH_RELEASES = {
    "boot": case(
        "unknown-finalizer",
        "example.org/backup holds KubeadmConfig",
        held_bootstrap_config,
    ),
    "cordon": case("drain-blocked", OWN_WEBHOOK),
    "manager-down-cluster": case("controller-down"),
    "manager-down-group": case("controller-down"),
    "predrain": case("pre-drain-hook", "/backup"),
    "preterm": case("pre-terminate-hook", "/backup"),
    "unreachable-early": case("workload-unreachable"),
    "unreachable-late": case("workload-unreachable"),
    "vol": case("volume-detach"),
}
SILENT_DRAIN = case("drain-blocked", "PodDisruptionBudget", early="draining")
OLD_CORE = BOTH_RELEASES | {
    "evicthook": SILENT_DRAIN,
    "pdb": SILENT_DRAIN,
    # 1.7 reports a pod that does not stop just as it does those two.
    "stuck": SILENT_DRAIN,
}
NEW_CORE = BOTH_RELEASES | {
    "class-missing-cluster": case(
        "cluster-class-missing", "lost-class", NO_CLASS
    ),
    "class-missing-group": case(
        "cluster-class-missing", "lost-class", NO_CLASS
    ),
    "cluster-missing": case("cluster-missing"),
    "cluster-preterm": case("pre-terminate-hook", "/backup"),
    "evicthook": case("drain-blocked", OWN_WEBHOOK),
    "owner-missing": case("owner-missing", "MachineDeployment kube-"),
    "paused-cluster-delete": case("paused", "for Cluster kube-"),
    "paused-deployment": case("paused", "for MachineDeployment kube-"),
    "paused-machine": case("paused", "for Machine kube-"),
    "paused-spec": case("paused", "for Cluster kube-"),
    "pdb": case("drain-blocked", "default/web-0"),
    "provider-down": case(
        "no-progress", "happens to OpenStackMachine", early="in-progress"
    ),
    "stuck": case("draining", "default/stuck-0"),
    "topology-failed": case("topology-not-reconciled"),
    "vol": case("volume-detach", "pv1"),
}
PROVIDER = {
    "cluster-bastion": case("server-locked", "-bastion"),
    "cluster-lb-error-member": case(
        "balancer-stuck", "(ERROR)", load_balancer("ERROR")
    ),
    "cluster-lb-pending": case(
        "balancer-stuck", "(PENDING_UPDATE)", load_balancer("PENDING_UPDATE")
    ),
    "cluster-lb-pending-delete": case(
        "balancer-stuck", "(PENDING_DELETE)", load_balancer("PENDING_DELETE")
    ),
    "cluster-lb-refused": case(
        "balancer-stuck", "(PENDING_UPDATE)", load_balancer("PENDING_UPDATE")
    ),
    "cluster-object-gone": case("cluster-missing"),
    "cluster-osc-gone": case("openstack-cluster-missing"),
    "cluster-port": case("port-in-use", "Port tenants-own"),
    "cluster-router-port": case(
        "port-in-use", "Port tenants-own (router", subnet_on_router
    ),
    "cluster-secgroup": case(
        "port-in-use", "Port tenants-own", port_in_security_group
    ),
    "error": case("server-error", "Failed to terminate process"),
    "hang": case("cloud-refused", "task_state is still deleting"),
    "hidden-404": case("servers-remain", "-blue-"),
    "locked": case("server-locked", "is locked"),
    "nosecret": case("secret-missing", "-cloud-config", without(kinds.SECRET)),
    "nova403": case("cloud-policy", "os_compute_api:servers:delete"),
    "nova500": case("cloud-refused", "Nova refused to delete"),
    "nova503": case(
        "no-progress", "capo-controller-manager", early="in-progress"
    ),
    "nova503-everybody": case("service-down", "Nova", NOVA_DOWN),
    "paused": case("paused", "for Cluster kube-"),
    "port403": case("cloud-policy", "Neutron refused to delete"),
    "restored-flavor": case(
        "no-progress", "happens to OpenStackServer", early="in-progress"
    ),
    "revoked": case("credential-refused", "Keystone", REVOKED),
    "stale-lock": case("cloud-policy", "Neutron refused to delete"),
    "volume-stuck": case(
        "volume-stuck", "creating", changed(Api.VOLUMES, status="creating")
    ),
}
RECORDED = {
    **{f"core/1.7.9-{name}": each for name, each in OLD_CORE.items()},
    **{f"core/1.13.2-{name}": each for name, each in NEW_CORE.items()},
    **{f"provider/{name}": each for name, each in PROVIDER.items()},
}

# Recordings changed to what the provider's source shows for other releases.
VARIANTS = {
    **{
        f"{name}, only in {where}": (
            name,
            dataclasses.replace(
                PROVIDER[name],
                faults=(*PROVIDER[name].faults, reported_in(where)),
            ),
        )
        for name in (
            "cluster-port",
            "cluster-router-port",
            "cluster-secgroup",
            "cluster-lb-refused",
        )
        for where in ("failureMessage", "an Event")
    },
    **{
        f"only in {where}, with Neutron down": (
            "cluster-port",
            case(
                "port-in-use",
                "ports still in use",
                reported_in(where),
                cloud_faults(down=[Service.NEUTRON]),
            ),
        )
        for where in ("failureMessage", "an Event")
    },
    "login condition": (
        "revoked",
        case("credential-refused", "", login_condition, REVOKED),
    ),
    "login condition, with no credential to try": (
        "revoked",
        case(
            "credential-refused",
            "",
            login_condition,
            lambda world: world.one(kinds.SECRET).pop("data"),
        ),
    ),
    "login condition, while Keystone is down": (
        "revoked",
        case(
            "service-down",
            "",
            login_condition,
            cloud_faults(down=list(Service)),
        ),
    ),
    "login condition that is stale": (
        "revoked",
        case("no-progress", "", login_condition, early="in-progress"),
    ),
    "soft deletion": (
        "hang",
        case(
            "cloud-refused",
            "SOFT_DELETED",
            no_complaint(kinds.OS_SERVER),
            changed(Api.SERVERS, status="SOFT_DELETED"),
        ),
    ),
    "soft deletion, after the provider's wait": (
        "hang",
        case(
            "cloud-refused",
            "SOFT_DELETED",
            changed(Api.SERVERS, status="SOFT_DELETED"),
        ),
    ),
    "dead machine's port": (
        "cluster-port",
        case(
            "port-in-use",
            "-default-worker-x-0 (tenants-own) of a machine",
            dead_machines_port,
        ),
    ),
    "port on the user's own network": (
        "cluster-port",
        case(
            "no-progress",
            "",
            no_complaint(kinds.OS_CLUSTER),
            supplied("network"),
            early="in-progress",
        ),
    ),
    "subnet on the user's own router": (
        "cluster-router-port",
        case(
            "no-progress",
            "",
            no_complaint(kinds.OS_CLUSTER),
            subnet_on_router,
            supplied("router"),
            early="in-progress",
        ),
    ),
    "lock that was removed": (
        "locked",
        case(
            "no-progress",
            "",
            changed(Api.SERVERS, locked=False),
            early="in-progress",
        ),
    ),
    "refusal of a server that has gone": (
        "nova403",
        case("no-progress", "", no_server, early="in-progress"),
    ),
    "refusal of a port that has gone": (
        "port403",
        case(
            "no-progress",
            "",
            lambda world: world.cloud[Api.PORTS].clear(),
            early="in-progress",
        ),
    ),
    "load balancer that has recovered": (
        "cluster-lb-pending",
        case("no-progress", early="in-progress"),
    ),
    "load balancer, with Octavia down": (
        "cluster-lb-refused",
        case(
            "service-down",
            "Invalid state PENDING_UPDATE",
            cloud_faults(down=[Service.OCTAVIA]),
        ),
    ),
    "boot volume, with Cinder down": (
        "volume-stuck",
        case("service-down", "Cinder", cloud_faults(down=[Service.CINDER])),
    ),
}


def refused_by_webhook(step):
    """On 1.7 only a write shows that the manager is down."""
    response = requests.Response()
    response.status_code = 500
    response._content = json.dumps({"message": WEBHOOK_DOWN}).encode()
    error = errors.from_response(Call(Verb.PATCH, kinds.CLUSTER), response)
    return dataclasses.replace(
        step, result=Result.FAILED, failure=error.failure
    )


def verdict_on(name, faults, minutes):
    world = replay.Replay(name)
    for fault in faults:
        fault(world)
    snapshot = world.observe(minutes)
    plan = builders.decision(snapshot)
    if name.startswith("core/1.7.9-manager-down"):
        tried = History(taken=tuple(map(refused_by_webhook, plan.due)))
        plan = builders.decision(snapshot, history=tried)
    (verdict,) = plan.verdicts
    return verdict


class RecordingsTest(tables.TableTestCase):
    def check_causes(self, cases, minutes):
        def said(name, each):
            verdict = verdict_on(name, each.faults, minutes)
            code, reason = (
                verdict.blockers[0].cause.code,
                wording.waiting(verdict),
            )
            self.assertNotRegex(reason, NOT_FOR_TENANTS)
            is_told = code == each.early or each.words in reason
            return code if is_told else reason

        self.check(
            said,
            {
                title: (
                    name,
                    each,
                    (minutes < STALLED and each.early) or each.code,
                )
                for title, (name, each) in cases.items()
            },
        )

    def test_every_deletion_has_a_case(self):
        deletions = [
            name
            for name in replay.NAMES
            if "/create-" not in name and not name.startswith("kubeadm")
        ]
        self.assertEqual(deletions, sorted(RECORDED))

    def test_once_nothing_moves(self):
        self.check_causes({n: (n, c) for n, c in RECORDED.items()}, QUIET)

    def test_after_stall_after(self):
        self.check_causes({n: (n, c) for n, c in RECORDED.items()}, STALLED)

    def test_variants(self):
        cases = {t: (f"provider/{n}", c) for t, (n, c) in VARIANTS.items()}
        for minutes in (QUIET, STALLED):
            self.check_causes(cases, minutes)

    def test_objects_and_events_tell_before_the_cloud_is_read(self):
        names = (
            "locked",
            "nova403",
            "nova500",
            "cluster-port",
            "cluster-lb-refused",
            "volume-stuck",
        )
        cases = {n: dataclasses.replace(PROVIDER[n], words="") for n in names}
        self.check_causes({n: (f"provider/{n}", cases[n]) for n in names}, 0)

    def test_no_record_goes(self):
        def finishes(name):
            world = replay.Replay(name)
            for fault in RECORDED[name].faults:
                fault(world)
            steps = builders.plan(world.observe(STALLED)).planned
            return any(step.task is Task.FINISH for step in steps)

        self.check(finishes, {name: (name, False) for name in RECORDED})
