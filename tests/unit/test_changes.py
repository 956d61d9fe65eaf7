"""Why a create, resize or upgrade waits."""

import dataclasses
import datetime

from magnum_cluster_api_fix.command.repair import planner
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.objects import Condition
from magnum_cluster_api_fix.model.objects import Event
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.records import Configuration
from magnum_cluster_api_fix.model.records import TemplateRecord
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.rules import wording
from magnum_cluster_api_fix.rules.judge import Judge
from tests.unit import builders as b
from tests.unit import replay
from tests.unit import tables

BUSY = "UPDATE_IN_PROGRESS"
MASTER = "default-master"
SERVER = "0a1b2c3d-0000-4000-8000-000000000001"
CONTROL_PLANE = {kinds.CONTROL_PLANE_LABEL: ""}
TOPOLOGY = Topology(
    ("blue", "green"), version="v2", replicas={"": 1, "blue": 1, "green": 1}
)


NEVER_FAIL = Policy(fail_after=datetime.timedelta())


def live(kind, name, *conditions, age=5, group="blue", **fields):
    labels = CONTROL_PLANE if group == MASTER else {kinds.GROUP_LABEL: group}
    fields = {"deleted_at": None, "created_at": b.ago(age), **fields}
    return b.obj(kind, name, *conditions, labels=labels, **fields)


def machine(name="m", node="", version="v2", **fields):
    below = (b.ref(kinds.OS_MACHINE, name),)
    return live(
        *(kinds.MACHINE, name),
        *([("NodeHealthy", "True")] if node else []),
        **{"node": node, "version": version, "references": below, **fields},
    )


def booted(age):
    up = dataclasses.astuple(
        Condition("InstanceReady", "True", changed_at=b.ago(age))
    )
    below = live(kinds.OS_MACHINE, "m", up, server_id=SERVER, age=age)
    return machine(age=age), below


def plane(*conditions):
    return (
        machine("c", "node", group=MASTER),
        live(kinds.CONTROL_PLANE, "kcp", *conditions, group=MASTER),
    )


def seen(*objects, groups=("blue",), status=BUSY, began=15, **fields):
    """The first of the groups that are in progress is the one that counts."""
    began = {"changed_at": b.ago(began), "node_count": 1}
    found = [b.group(g, BUSY, None, **began) for g in groups]
    record = b.record(*found, status=status, coe_version="v2")
    defaults = {"topology": TOPOLOGY, "policy": NEVER_FAIL}
    return b.snapshot(record, *objects, **defaults | fields)


def refusal(path, status, message, reason="Failedcreateserver", **fields):
    """As the provider's client words an answer, in an Event."""
    below = live(kinds.OS_MACHINE, "m")
    text = (
        "Expected HTTP response code [201 202] when accessing "
        f"[POST https://cloud.example.net{path}], but got {status} instead: "
        f'{{"error": {{"message": "{message}"}}}}'
    )
    event = Event(below.uid, reason, text, b.ago(1))
    return seen(machine(), below, events=(event,), **fields)


def verdict_on(snapshot):
    return b.plan(snapshot).verdicts[0]


ETCD = ("EtcdClusterHealthy", "False", "Unhealthy", "member a is down")
DRAIN = ("Deleting", "True", "DrainingNode", "the pod's disruption budget")
NOT_CREATED = ("MachinesCreated", "False", "BootstrapTemplateCloningFailed")
NO_TEMPLATE = (*NOT_CREATED, 'failed to retrieve KubeadmConfigTemplate "t"')
CONFLICT = (*NOT_CREATED, "failed to patch: the object has been modified")
PREFLIGHT = (
    *("MachineSetReady", "False", "PreflightCheckFailed"),
    'KubeadmControlPlane c is provisioning ("ControlPlaneIsStable" preflight '
    "check failed)",
)
NO_WEBHOOK = (
    *NOT_CREATED,
    'failed calling webhook "kubeadmconfig.bootstrap.cluster.x-k8s.io"',
)
ADD_ON = b.obj(
    kinds.RESOURCE_SET,
    "crs",
    ("ResourcesApplied", "False", "ApplyFailed", "error creating object"),
)
API_BALANCER = b.resource(
    Api.BALANCERS, "lb", description=b.BY_PROVIDER, status="ERROR"
)
# A snapshot, words that the tenant must read, and the codes.
CAUSES = {
    "booting": (seen(*booted(9)), "0 of 1 machine ready", ["in-progress"]),
    "not joined": (
        seen(*booted(10)),
        f"console log show {SERVER}",
        ["node-not-joined"],
    ),
    "Cinder's quota": (
        refusal(
            "/v3/volumes",
            413,
            "VolumeLimitExceeded: Maximum number of volumes allowed (10) "
            "exceeded for quota 'volumes'.",
        ),
        "Cinder refused to create",
        ["quota-exceeded"],
    ),
    "Neutron's quota": (
        refusal(
            *("/v2.0/ports", 409, "Quota exceeded for resources: ['port']."),
            cloud=b.cloud(b.resource(Api.QUOTAS, "port", used=50, limit=50)),
        ),
        "uses 50 of 50",
        ["quota-exceeded"],
    ),
    "key pair": (
        refusal("/servers", 400, "Invalid key_name provided."),
        "Invalid key_name",
        ["create-refused"],
    ),
    "zone": (
        refusal("/servers", 400, "The availability zone is not available"),
        "availability zone",
        ["create-refused"],
    ),
    "policy": (
        refusal("/servers", 403, "Policy doesn't allow servers:create"),
        "servers:create",
        ["cloud-policy"],
    ),
    "Secret": (
        seen(machine(), live(kinds.OS_MACHINE, "m"), has_secret=False),
        "-cloud-config",
        ["secret-missing"],
    ),
    "API load balancer": (
        seen(
            live(kinds.OS_CLUSTER, "osc", ready=False),
            groups=[MASTER],
            cloud=b.cloud(API_BALANCER),
        ),
        "lb (ERROR)",
        ["balancer-stuck"],
    ),
    "class": (seen(class_missing=True), "", ["cluster-class-missing"]),
    "webhook": (seen(webhook_down=kinds.CLUSTER), "", ["controller-down"]),
    "etcd": (
        seen(*plane(ETCD), groups=[MASTER]),
        "etcd is not healthy",
        ["control-plane-not-ready"],
    ),
    "control plane that is not up": (
        seen(*plane(("Available", "False")), groups=[MASTER]),
        "is not up",
        ["control-plane-not-ready"],
    ),
    "workers behind a blocked control plane": (
        seen(
            machine(node="node", version="v1"),
            machine("old", "node", "v1", group=MASTER),
            *plane(ETCD),
            groups=["blue", MASTER],
        ),
        "[rollout-waiting] It waits for the control plane.",
        ["rollout-waiting", "control-plane-not-ready"],
    ),
    "workers behind another group": (
        seen(
            machine(node="node", version="v1"),
            machine("g", "node", "v1", group="green", deleted_at=b.ago(1)),
            groups=["blue", "green"],
        ),
        "waits for node group green",
        ["rollout-waiting"],
    ),
    "leaving machine": (
        seen(b.held(kinds.MACHINE, "m", DRAIN)),
        "from node m.",
        ["drain-blocked"],
    ),
    "add-on": (
        seen(*booted(10), supports=(ADD_ON,)),
        "ClusterResourceSet crs cannot be applied",
        ["add-on-failed", "node-not-joined"],
    ),
    "its set reports an error": (
        seen(live(kinds.MACHINE_SET, "set", NO_TEMPLATE)),
        "MachineSet set reports an error.",
        ["error-reported"],
    ),
    "its class reports an error": (
        seen(supports=(live(kinds.CLUSTER_CLASS, "c", NO_TEMPLATE),)),
        "ClusterClass c reports an error.",
        ["error-reported"],
    ),
    "a wait for the control plane is none": (
        seen(live(kinds.MACHINE_SET, "set", PREFLIGHT)),
        "",
        ["in-progress"],
    ),
    "a conflict is none": (
        seen(live(kinds.MACHINE_SET, "set", CONFLICT)),
        "",
        ["in-progress"],
    ),
    "bootstrap manager, for workers": (
        seen(live(kinds.MACHINE_SET, "set", NO_WEBHOOK)),
        "",
        ["controller-down"],
    ),
    "stall": (
        seen(machine(age=31), live(kinds.OS_MACHINE, "m", age=31), began=31),
        "happens to OpenStackMachine m",
        ["no-progress"],
    ),
}


def stuck_volume(world):
    world.cloud[Api.VOLUMES][0]["status"] = "creating"


def nova_down(world):
    world.cloud_faults["down"] = [Service.NOVA]


# The recording, minutes since its last change, words, and the code.
RECORDED = {
    "flavor": ("bad-flavor", 2, "m1.retired", None, "create-refused"),
    "image": ("bad-image", 0, "could not be found", None, "create-refused"),
    "no host": ("no-host", 0, "No valid host", None, "no-capacity"),
    "Nova is down": ("no-host", 0, "in ERROR", nova_down, "service-down"),
    "quota": ("quota", 0, "20 of 20 cores", None, "quota-exceeded"),
    "new volume": ("volume-stuck", 0, "", stuck_volume, "in-progress"),
    "volume": ("volume-stuck", 2, "creating", stuck_volume, "volume-stuck"),
}


class ChangesTest(tables.TableTestCase):
    def codes(self, snapshot, words):
        verdict = verdict_on(snapshot)
        reason = wording.waiting(verdict)
        self.assertIsNone(stamp.parse(reason))
        self.assertNotRegex(reason, "://|Expected HTTP")
        codes = [blocker.cause.code for blocker in verdict.blockers]
        return codes if words in reason else reason

    def test_causes(self):
        self.check(self.codes, CAUSES)

    def test_recordings(self):
        def code(name, minutes, words, fault):
            world = replay.Replay(f"provider/create-{name}")
            world.add(Api.FLAVORS, "1", "m1.small")
            if fault:
                fault(world)
            group = b.group(
                "blue", "CREATE_IN_PROGRESS", None, changed_at=world.changed_at
            )
            snapshot = world.observe(minutes, world.record(group), [group])
            found = self.codes(snapshot, words)
            return found[0] if isinstance(found, list) else found

        self.check(code, RECORDED)

    def test_explaining_writes_only_reasons(self):
        def writes(snapshot):
            steps = [
                s
                for s in b.plan(snapshot).planned
                if s.task is not Task.SAVE_PROGRESS
            ]
            found = [action for step in steps for action in step.actions]
            return {action.status == action.record.status for action in found}

        self.check(writes, {k: (v[0], {True}) for k, v in CAUSES.items()})

    def test_sites_rules_get_only_deletions(self):
        asked = []
        judge = Judge([lambda deletion: asked.append(deletion) or ()])
        planner.decide(judge, CAUSES["leaving machine"][0], History())
        self.assertEqual([], asked)
        planner.decide(judge, b.of_group(b.held(kinds.MACHINE)), History())
        self.assertEqual(1, len(asked))


RUNNING = TemplateRecord("old", "ubuntu", "v2")
REFUSED = TemplateRecord("new", "ubuntu-next", "v4")


def configured(template=RUNNING, *others, **fields):
    defaults = {
        "images": {"uuid-blue": template.image},
        "image_names": {"id": "ubuntu"},
        "ca_matches": True,
    }
    return Configuration(template, (template, *others), **defaults | fields)


def refused(*others, **fields):
    return failed(configuration=configured(REFUSED, *others, **fields))


def failed(*objects, group="UPDATE_FAILED", status="UPDATE_FAILED", **fields):
    record = b.record(
        b.group("blue", group, None, node_count=1), status=status
    )
    defaults = {
        "configuration": configured(),
        "cluster": b.cluster(("Ready", "True")),
        "topology": Topology(
            ("blue",),
            version="v2",
            replicas={"blue": 1},
            images={"": "id", "blue": "id"},
        ),
    }
    objects = objects or [machine(node="node")]
    return b.snapshot(record, *objects, **defaults | fields)


RESETS = {
    "sound": (failed(), "set cluster uuid to UPDATE_COMPLETE"),
    "create without an address": (
        failed(status="CREATE_FAILED"),
        "set cluster uuid to CREATE_IN_PROGRESS",
    ),
    "in progress": (failed(status=BUSY), "An operation is under way"),
    "unread": (
        failed(failures=(b.failure(kinds.MACHINE),)),
        "Magnum cannot list",
    ),
    "no Cluster": (failed(cluster=None), "Its Cluster is missing"),
    "paused": (failed(cluster=b.cluster(spec_paused=True)), "is paused"),
    "not ready": (failed(cluster=b.cluster()), "is not ready"),
    "entry without a record": (
        failed(topology=TOPOLOGY),
        "entry green has no node group",
    ),
    "deleting group": (failed(group="DELETE_IN_PROGRESS"), "is being deleted"),
    "old machine": (failed(machine(node="n", version="v1")), "of which 0"),
    "no Node": (failed(machine()), "of which 0"),
    "dead node": (
        failed(
            machine(
                node="n", conditions=(Condition("NodeHealthy", "Unknown"),)
            )
        ),
        "of which 0",
    ),
    "group left in progress": (failed(group=BUSY), "blue to UPDATE_COMPLETE"),
    "template": (refused(RUNNING), "cluster_template_id old"),
    "image, as the template spells it": (refused(RUNNING), "image_id ubuntu "),
    "label": (
        failed(configuration=configured(labels={b.UUID: {"kube_tag": "v4"}})),
        "label kube_tag v2",
    ),
    "no template fits": (refused(), "Create one"),
    "two fit": (
        refused(RUNNING, TemplateRecord("twin", "id", "v2")),
        "old, twin all fit",
    ),
    "two fit, and one is hidden": (
        refused(RUNNING, TemplateRecord("twin", "id", "v2", hidden=True)),
        "cluster_template_id old",
    ),
    "Glance unread": (refused(RUNNING, image_names=None), "access to Glance"),
    "CA unread": (refused(RUNNING, ca_matches=None), "cannot be compared"),
    "template unread": (failed(configuration=None), "cannot be compared"),
}


class ResetTest(tables.TableTestCase):
    def test_resets(self):
        def is_said(snapshot, words):
            plan = b.plan(snapshot, b.repair(Flag.RESET_STATUS))
            (step,) = plan.steps
            said = " ".join(b.writes(plan.planned)) or step.detail
            return words in said or said

        self.check(is_said, {k: (*v, True) for k, v in RESETS.items()})
