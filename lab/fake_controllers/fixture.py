"""Runs the controllers: a step at a time, to the end, or in a thread."""

import collections
from collections.abc import Callable
import re
import threading
import traceback

import fixtures

from lab.fake_cloud import fixture as cloud_fixture
from lab.fake_controllers import cluster
from lab.fake_controllers import control_plane
from lab.fake_controllers import health_check
from lab.fake_controllers import instance
from lab.fake_controllers import layout
from lab.fake_controllers import machine
from lab.fake_controllers import meta
from lab.fake_controllers import network
from lab.fake_controllers import replicas
from lab.fake_controllers import server
from lab.fake_controllers import store
from lab.fake_controllers import world
from lab.kube import fixture as kube_fixture
from lab.kube import kinds
from lab.kube.client import Object

_CONTROLLERS = {
    "Cluster": cluster.reconcile,
    "OpenStackCluster": network.reconcile,
    "KubeadmControlPlane": control_plane.reconcile,
    "MachineDeployment": replicas.reconcile_deployment,
    "MachineSet": replicas.reconcile_set,
    "Machine": machine.reconcile,
    "MachineHealthCheck": health_check.reconcile,
    "OpenStackMachine": instance.reconcile,
    "OpenStackServer": server.reconcile,
}
_MANAGERS = {
    "core": {
        "Cluster",
        "ClusterResourceSet",
        "MachineDeployment",
        "MachineSet",
        "Machine",
        "MachineHealthCheck",
    },
    "provider": {"OpenStackCluster", "OpenStackMachine", "OpenStackServer"},
}
# A rollout takes about a dozen for each Machine.
_MOST_STEPS = 200


class NotSettled(Exception):
    """Things still change after the most steps allowed."""


class Controllers(fixtures.Fixture):
    """Acts in Magnum's namespace only, and only when told to."""

    def __init__(
        self, kube: kube_fixture.Kube, cloud: cloud_fixture.Cloud
    ) -> None:
        super().__init__()
        self.layout = layout.Layout(kube.generation)
        self.holds: set[world.Hold] = set()
        #: Kinds whose controller is down.
        self.disabled: set[str] = set()
        #: Held during a step. Take it to change several things between two.
        self.lock = threading.RLock()
        self._broken_nodes: dict[str, bool] = {}
        self._never_joining: set[str] = set()
        self._kube = kube
        self._cloud = cloud
        self._names_used: collections.Counter[str] = collections.Counter()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._crash: Exception | None = None

    def _setUp(self) -> None:
        self.addCleanup(self.stop)

    def hold(
        self, what: str, stack_id: str, group: str | None = None
    ) -> Callable[[], None]:
        """Hold up a group, or a whole cluster. Returns what lifts the hold.

        :param what: in the workload cluster, ``drain`` (a disruption
            budget), ``pod-finalizer``, ``eviction-webhook``,
            ``cordon-webhook``, ``volume-detach``, ``unreachable`` (its API),
            ``join`` (no new Node appears), ``ready`` (new Nodes stay
            NotReady), ``pressure`` (ready Nodes have full disks),
            ``etcd`` (a new master's etcd and API server crash,
            on a Node that is Ready) or ``node-deletion`` (as with a long
            ``nodeDeletionTimeout``, which upstream's class does not set).
            Elsewhere, ``boot`` (new servers stay in BUILD),
            ``lookup`` (the provider's search for a server by name fails) or
            ``topology`` (a template is missing).
        """
        if what not in world.HOLDS:
            raise ValueError(f"{what!r} is not one of {world.HOLDS}")
        hold = world.Hold(
            what, stack_id, None if what == "topology" else group
        )
        self.holds.add(hold)
        return lambda: self.holds.discard(hold)

    def break_node(
        self, machine: str, silent: bool = False
    ) -> Callable[[], object]:
        """Make one Machine's Node NotReady. Returns what mends it.

        :param silent: its kubelet stops, so that its state is Unknown.
        """
        if not self._kube.get("Machine", machine):
            raise ValueError(f"There is no Machine {machine!r}")
        self._broken_nodes[machine] = silent
        return lambda: self._broken_nodes.pop(machine, None)

    def never_join(self, machine: str) -> None:
        """Keep one Machine without a Node for good, as a bad image does."""
        self._never_joining.add(machine)

    def take_down(self, manager: str) -> Callable[[], None]:
        """Stop ``core`` or ``provider``. Returns what starts it again.

        The core's webhooks then fail Magnum's requests, though not the
        lab's own. Starting it again clears every fault of Kubernetes.
        """
        stopped = _MANAGERS[manager]
        self.disabled |= stopped
        if manager == "core":
            self._fail_webhooks()

        def restart() -> None:
            self.disabled -= stopped
            if manager == "core":
                self._kube.faults.clear()

        return restart

    def step(self) -> int:
        """Make one level of progress, and return the number of changes."""
        with self.lock:
            snapshot = store.Snapshot(self._kube)
            self._reconcile(snapshot)
            if not self._kube.real_gc:
                _collect_garbage(snapshot)
            return snapshot.changes + self._cloud.advance()

    def settle(self) -> int:
        """Step until nothing changes, and return the number of changes."""
        return _repeat(self.step)

    def step_until(self, check: Callable[[], object]) -> None:
        for _ in range(_MOST_STEPS):
            if check():
                return
            self.step()
        raise NotSettled(f"Not so after {_MOST_STEPS} steps")

    def build(self, draft: store.Draft) -> None:
        """Bring a draft's objects to their end state, and write them."""

        def step() -> int:
            draft.changes = 0
            self._reconcile(draft)
            return draft.changes

        with self.lock:
            _repeat(step)
            draft.write()

    def start(self, interval: float = 0.1) -> None:
        """Step in the background, with a pause of ``interval`` seconds."""
        self.stop()
        self._stopping.clear()
        self._thread = threading.Thread(
            target=self._run, args=(interval,), daemon=True
        )
        self._thread.start()

    @property
    def running(self) -> bool:
        """Whether they step in the background."""
        return self._thread is not None

    def stop(self) -> None:
        """Stop the background steps, and raise what ended them, if any."""
        if self._thread:
            self._stopping.set()
            self._thread.join()
            self._thread = None
        crash, self._crash = self._crash, None
        if crash:
            raise crash

    def _fail_webhooks(self) -> None:
        refused = (
            'Post "https://127.0.0.1:9443/{}": dial tcp 127.0.0.1:9443: '
            "connect: connection refused"
        )
        path = f"^/apis/{re.escape(kinds.CAPI)}/[^/]+/."
        if self.layout.old or self.layout.v1beta2:
            # The version that is stored can be read without conversion.
            method = "POST|PUT|PATCH|DELETE"
            message = (
                'Internal error occurred: failed calling webhook "default.'
                'cluster.cluster.x-k8s.io": failed to call webhook: '
                + refused.format("mutate?timeout=10s")
            )
        else:
            method = ".*"
            message = (
                f"conversion webhook for {kinds.CAPI}/v1beta2, Kind=Cluster "
                "failed: " + refused.format("convert?timeout=30s")
            )
        self._kube.faults.inject(
            500, method=method, path=path, message=message
        )

    def _run(self, interval: float) -> None:
        try:
            while not self._stopping.wait(interval):
                self.step()
        except Exception as error:
            # stop() raises it only once whatever waits for them has given up.
            traceback.print_exc()
            self._crash = error

    def _reconcile(self, objects: store.Store) -> None:
        here = world.World(
            objects,
            self.layout,
            self._cloud,
            self.holds,
            self._broken_nodes,
            self._never_joining,
            self._names_used,
            self._kube.admin_kubeconfig.read_text(),
        )
        if "ClusterResourceSet" not in self.disabled:
            for resource_set in objects.all("ClusterResourceSet"):
                cluster.reconcile_resource_set(here, resource_set)
        for kind, reconcile in _CONTROLLERS.items():
            for obj in [] if kind in self.disabled else objects.all(kind):
                parent = objects.get("Cluster", meta.stack(obj))
                if parent is None:
                    continue
                if pause := _pause(obj, parent):
                    here.report_pause(obj, pause)
                else:
                    reconcile(here, obj, parent)


def _pause(obj: Object, parent: Object) -> str | None:
    if meta.dig(parent, "spec", "paused"):
        return "Cluster spec.paused is set to true"
    if meta.PAUSED in meta.annotations(obj):
        return f"{obj['kind']} has the {meta.PAUSED} annotation"
    return None


def _collect_garbage(snapshot: store.Snapshot) -> None:
    for kind in store.KINDS:
        for obj in snapshot.all(kind):
            if snapshot.is_orphan(obj):
                snapshot.delete(obj)
    # Deleted with propagationPolicy=Orphan. Here a class owns nothing.
    for obj in snapshot.all("ClusterClass"):
        if obj["metadata"].get("finalizers") == ["orphan"]:
            snapshot.patch(obj, {"metadata": {"finalizers": []}})


def _repeat(step: Callable[[], int]) -> int:
    total = 0
    for _ in range(_MOST_STEPS):
        changes = step()
        if not changes:
            return total
        total += changes
    raise NotSettled(f"Still changing after {_MOST_STEPS} steps")
