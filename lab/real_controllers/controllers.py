"""The real managers, behind the interface of the simulated controllers."""

from collections.abc import Callable
import contextlib

import fixtures

from lab.fake_cloud import fixture as cloud_fixture
from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.fake_controllers import store
from lab.kube import client
from lab.kube.client import Object
from lab.real_controllers import kubeadm
from lab.real_controllers import manager
from lab.real_controllers import releases
from lab.real_controllers import servers
from lab.real_controllers import workload


class Controllers(fixtures.Fixture):
    """The managers run by themselves; :meth:`step` runs what is simulated.

    :param cloud: the stand-in, or None if the cloud is real.
    """

    def __init__(
        self,
        kube: servers.Management,
        cloud: cloud_fixture.Cloud | None,
        core: releases.Release,
        provider: releases.Release,
    ) -> None:
        super().__init__()
        self._kube = kube
        self._cloud = cloud
        gates = ["--feature-gates=ClusterTopology=true"]
        self.managers = {
            "core": manager.Manager("core", core, kube, gates),
            "provider": manager.Manager(
                "provider", provider, kube, labels=servers.CONTRACT
            ),
        }
        self._joined: set[str] = set()
        self._not_joining: set[tuple[str, str | None]] = set()

    def _setUp(self) -> None:
        self._workload = self.useFixture(workload.Workload())
        for one in self.managers.values():
            one.install()
        for one in self.managers.values():
            self.useFixture(one)
        self._kube.collect_garbage()
        #: As the last step saw them, in the versions that are stored.
        self.objects = store.Snapshot(self._kube)

    def step(self) -> None:
        objects = self.objects = store.Snapshot(self._kube)
        for config in objects.all("KubeadmConfig"):
            kubeadm.reconcile_config(objects, config)
        for plane in objects.all("KubeadmControlPlane"):
            with self._unless_a_manager_is_down():
                kubeadm.reconcile_control_plane(
                    objects, plane, self._workload.kubeconfig
                )
        for machine in objects.all("Machine"):
            self._run_kubelet(machine)
        self._workload.stop_evicted_pods()
        if self._cloud:
            self._cloud.advance()

    def take_down(self, name: str) -> Callable[[], None]:
        """Kill ``core`` or ``provider``. Restart it in the main thread."""
        self.managers[name].process.kill()
        return self.managers[name].restart

    def hold(
        self, what: str, stack_id: str, group: str | None = None
    ) -> workload.Undo:
        """Make the real thing that a simulated hold stands for."""
        if what == "unreachable":
            return self._workload.cut_off(stack_id)
        if what == "topology":
            return self._remove_template(stack_id)
        if what == "lookup":
            # Only the provider asks for one exact name.
            name = f"name=%5E{stack_id}-{group or ''}[^&]*%24"
            self._cloud.faults.inject(503, path="/servers", query=name)
            return self._cloud.faults.clear
        if what == "join":
            self._not_joining.add((stack_id, group))
            return lambda: self._not_joining.discard((stack_id, group))
        make = {
            "drain": self._workload.add_budget,
            "pod-finalizer": self._workload.add_pod_with_finalizer,
            "eviction-webhook": self._workload.break_evictions,
            "cordon-webhook": self._workload.break_cordons,
            "volume-detach": self._workload.attach_volume,
        }[what]
        undos = [
            make(server.name)
            for server in state.where(self._cloud.servers, stack_id=stack_id)
            if group in (None, server.group)
        ]
        return lambda: [undo() for undo in undos]

    def _unless_a_manager_is_down(self) -> contextlib.suppress:
        running = all(m.process.running for m in self.managers.values())
        return contextlib.suppress(*([] if running else [client.ApiError]))

    def _run_kubelet(self, machine: Object) -> None:
        stack, spec = meta.stack(machine), machine["spec"]
        group = meta.labels(machine).get(meta.GROUP, "default-master")
        name = spec["infrastructureRef"]["name"]
        # The provider sets this only once the server is ACTIVE.
        provider_id = spec.get("providerID")
        if self._cloud:
            for server in state.where(self._cloud.servers, name=name):
                server.stack_id, server.group = stack, group
                if server.status == "ACTIVE":
                    provider_id = f"openstack:///{server.id}"
        if (
            provider_id
            and provider_id not in self._joined
            and (stack, group) not in self._not_joining
        ):
            self._joined.add(provider_id)
            self._workload.join(name, provider_id, spec["version"])

    def _remove_template(self, stack_id: str) -> workload.Undo:
        kind = "OpenStackMachineTemplate"
        labels = {meta.CLUSTER: stack_id, meta.GROUP: "default-worker"}
        (backup,) = self._kube.list(kind, labels)
        self._kube.delete(kind, meta.name(backup))
        return lambda: self._kube.create(kind, backup)
