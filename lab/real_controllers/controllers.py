"""The real managers, behind the interface of the simulated controllers."""

from collections.abc import Callable
from collections.abc import Mapping
from concurrent import futures
import threading

import fixtures

from lab.fake_cloud import fixture as cloud_fixture
from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.kube.client import Object
from lab.real_controllers import manager
from lab.real_controllers import releases
from lab.real_controllers import servers
from lab.real_controllers.workload import api
from lab.real_controllers.workload import endpoints
from lab.real_controllers.workload import guests

# Long enough for a poll to see a Node that is not ready yet.
_PHASE_SECONDS = 12
_STEP_SECONDS = 2


class Controllers(fixtures.Fixture):
    """The managers run by themselves, and so does what is simulated.

    :param cloud: the stand-in, or None if the cloud is real.
    :param real_time: False shortens the managers' waits, and makes a new
        server's Node ready at once.
    """

    def __init__(
        self,
        kube: servers.Management,
        cloud: cloud_fixture.Cloud | None,
        found: Mapping[str, releases.Release],
        real_time: bool,
    ) -> None:
        super().__init__()
        self._kube = kube
        self._cloud = cloud
        self._real_time = real_time
        self.managers = {
            name: manager.Manager(release, kube, hurried=not real_time)
            for name, release in found.items()
        }

    def _setUp(self) -> None:
        self._api = self.useFixture(api.SharedApi())
        self.endpoints = self.useFixture(
            endpoints.Endpoints(self._api.client.url)
        )
        self.guests = guests.Guests(
            self._kube,
            self._api.client,
            self.endpoints,
            _PHASE_SECONDS if self._real_time else 0,
        )
        for one in self.managers.values():
            one.install()
        for one in self.managers.values():
            self.useFixture(one)
        self._kube.collect_garbage()
        # In a thread, since a server does not wait for Magnum's poll to boot.
        thread, stop = futures.ThreadPoolExecutor(1), threading.Event()
        self._simulation = thread.submit(self._simulate, stop)
        self.addCleanup(thread.shutdown)
        self.addCleanup(stop.set)

    def check_running(self) -> None:
        """Raise the error that has ended the simulation, if one has."""
        if self._simulation.done():
            self._simulation.result()

    def take_down(self, name: str) -> Callable[[], None]:
        """Kill one of ``managers``. Restart it in the main thread."""
        self.managers[name].process.kill()
        return self.managers[name].restart

    def hold(
        self, what: str, stack_id: str, group: str | None = None
    ) -> api.Undo:
        """Make the real thing that a simulated hold stands for."""
        if what in guests.FLAWS:
            return self.guests.hold(what, stack_id, group)
        if what == "unreachable":
            return self.endpoints.cut_off(stack_id)
        if what == "topology":
            return self._remove_template(stack_id)
        if what == "lookup":
            # Only the provider asks for one exact name.
            name = f"name=%5E{stack_id}-{group or ''}[^&]*%24"
            self._cloud.faults.inject(503, path="/servers", query=name)
            return self._cloud.faults.clear
        make = {
            "drain": self._api.add_budget,
            "pod-finalizer": self._api.add_pod_with_finalizer,
            "eviction-webhook": self._api.break_evictions,
            "cordon-webhook": self._api.break_cordons,
            "volume-detach": self._api.attach_volume,
        }[what]
        undos = [
            make(server.name)
            for server in state.where(self._cloud.servers, stack_id=stack_id)
            if group in (None, server.group)
        ]
        return lambda: [undo() for undo in undos]

    def _simulate(self, stop: threading.Event) -> None:
        while not stop.wait(_STEP_SECONDS):
            self._step()

    def _step(self) -> None:
        machines = self._kube.list_together(["Machine"])
        if self._cloud:
            self._note_owners(machines)
            self._cloud.advance()
        self.guests.step(
            machines, self._kube.list_together(["OpenStackServer"])
        )
        self._api.stop_evicted_pods()

    def _note_owners(self, machines: list[Object]) -> None:
        """Tell the stand-in which cluster and group each server is for."""
        by_name = {meta.name(machine): machine for machine in machines}
        for server in state.where(self._cloud.servers):
            if machine := by_name.get(server.name):
                server.stack_id = meta.stack(machine)
                server.group = guests.group_of(machine)

    def _remove_template(self, stack_id: str) -> api.Undo:
        kind = "OpenStackMachineTemplate"
        labels = {meta.CLUSTER: stack_id, meta.GROUP: "default-worker"}
        (backup,) = self._kube.list(kind, labels)
        self._kube.delete(kind, meta.name(backup))
        return lambda: self._kube.create(kind, backup)
