"""What runs on the servers: cloud-init, kubeadm and the kubelet."""

import base64
from collections.abc import Callable
import dataclasses
import enum
import time

import yaml

from lab.fake_controllers import meta
from lab.kube import client
from lab.kube.client import Object
from lab.real_controllers.workload import endpoints as workload_endpoints
from lab.real_controllers.workload import nodes

#: ``join``: no Node appears. ``ready``: the Node stays NotReady. ``etcd``: a
#: new master's etcd and API server crash, if two others keep the quorum.
FLAWS = ("join", "ready", "etcd")

_KUBEADM_INIT_FILE = "/run/kubeadm/kubeadm.yaml"


class _Phase(enum.Enum):
    BOOTING = enum.auto()
    #: A joining master's Node is there before its etcd member.
    REGISTERED = enum.auto()
    JOINED = enum.auto()
    READY = enum.auto()


@dataclasses.dataclass
class _Guest:
    name: str
    stack_id: str
    group: str
    version: str
    provider_id: str
    is_master: bool
    #: kubeadm's ClusterConfiguration, if it runs ``kubeadm init``.
    configuration: str | None
    #: What its image had when it booted. That never mends.
    flaw: str | None
    node: nodes.Node
    since: float
    phase: _Phase = _Phase.BOOTING
    crashes: bool = False

    @property
    def has_joined(self) -> bool:
        return self.phase in (_Phase.JOINED, _Phase.READY)


class Guests:
    """A server runs from when it is ACTIVE until its OpenStackServer goes.

    :param phase_seconds: how long a guest takes to boot, to join, and to
        start its network plugin.
    """

    def __init__(
        self,
        management: client.Client,
        workload: client.Client,
        endpoints: workload_endpoints.Endpoints,
        phase_seconds: float,
    ) -> None:
        self._management = management
        self._workload = workload
        self._endpoints = endpoints
        self._phase_seconds = phase_seconds
        #: By the ID of the server.
        self._guests: dict[str, _Guest] = {}
        self._holds: set[tuple[str, str, str | None]] = set()
        self._bad_images: dict[tuple[str, str], str] = {}

    def hold(
        self, flaw: str, stack_id: str, group: str | None
    ) -> Callable[[], None]:
        """Give new guests a flaw. Return what mends them all."""
        self._holds.add((flaw, stack_id, group))
        return lambda: self._holds.discard((flaw, stack_id, group))

    def spoil_image(
        self, flaw: str, stack_id: str, image_id: str
    ) -> Callable[[], object]:
        """Give a flaw, for good, to the guests that boot from an image.

        Return what spares later ones.
        """
        self._bad_images[stack_id, image_id] = flaw
        return lambda: self._bad_images.pop((stack_id, image_id))

    def sound(self, stack_id: str) -> dict[str, str]:
        """Return the version of each guest that does its job, by name."""
        return {
            guest.name: guest.version
            # A copy, since step() runs in another thread.
            for guest in list(self._guests.values())
            if guest.stack_id == stack_id
            and guest.phase is _Phase.READY
            and not guest.crashes
        }

    def step(self, machines: list[Object], servers: list[Object]) -> None:
        """:param servers: OpenStackServers, named as their Machines are."""
        by_name = {meta.name(machine): machine for machine in machines}
        existing = set()
        for server in servers:
            server_id = meta.dig(server, "status", "instanceID")
            existing.add(server_id)
            machine = by_name.get(meta.name(server))
            if (
                machine
                and not meta.deleting(machine)
                and server_id not in self._guests
                and meta.dig(server, "status", "instanceState") == "ACTIVE"
            ):
                self._boot(machine, server)
        for server_id in self._guests.keys() - existing:
            self._power_off(self._guests.pop(server_id))
        for guest in self._guests.values():
            self._advance(guest)

    def _boot(self, machine: Object, server: Object) -> None:
        name, stack_id = meta.name(machine), meta.stack(machine)
        server_id = server["status"]["instanceID"]
        image_id = meta.dig(server, "status", "resolved", "imageID")
        user_data = self._secret(server["spec"]["userDataRef"]["name"])
        if not user_data:
            return
        self._guests[server_id] = _Guest(
            name=name,
            stack_id=stack_id,
            group=group_of(machine),
            version=machine["spec"]["version"],
            provider_id=f"openstack:///{server_id}",
            is_master=meta.CONTROL_PLANE in meta.labels(machine),
            configuration=_cluster_configuration(user_data["value"]),
            flaw=self._bad_images.get((stack_id, image_id)),
            node=nodes.Node(self._workload, stack_id, name),
            since=time.monotonic(),
        )

    def _power_off(self, guest: _Guest) -> None:
        if guest.is_master and guest.has_joined:
            self._endpoints.run_member(guest.stack_id, guest.name, runs=False)
            guest.node.remove_static_pods()
        if all(g.stack_id != guest.stack_id for g in self._guests.values()):
            self._endpoints.remove(guest.stack_id)

    def _advance(self, guest: _Guest) -> None:
        if guest.crashes and not self._has(guest, "etcd"):
            guest.crashes = False
            self._endpoints.run_member(guest.stack_id, guest.name, runs=True)
            guest.node.mend_static_pods()
        steps = {
            _Phase.BOOTING: self._register,
            _Phase.REGISTERED: self._join,
            _Phase.JOINED: self._start_network,
        }
        while (
            guest.phase in steps
            and time.monotonic() - guest.since >= self._phase_seconds
            and (reached := steps[guest.phase](guest))
        ):
            guest.phase, guest.since = reached, time.monotonic()

    def _register(self, guest: _Guest) -> _Phase | None:
        if self._has(guest, "join"):
            return None
        if guest.configuration:
            if not self._init(guest):
                return None
        elif not self._endpoints.is_up(guest.stack_id):
            return None
        guest.node.register(
            guest.provider_id,
            guest.version,
            guest.is_master,
            is_ready=not self._phase_seconds and not self._has(guest, "ready"),
        )
        if guest.is_master and not guest.configuration:
            return _Phase.REGISTERED
        return _Phase.JOINED

    def _init(self, guest: _Guest) -> bool:
        """Do as ``kubeadm init``. Return False if the cluster has no CA."""
        authority = self._secret(f"{guest.stack_id}-ca")
        if not authority:
            return False
        address = yaml.safe_load(guest.configuration)["controlPlaneEndpoint"]
        host, port = address.split(":")
        self._endpoints.create(
            guest.stack_id,
            host=host,
            port=int(port),
            ca=authority["tls.crt"],
            ca_key=authority["tls.key"],
            configuration=guest.configuration,
        )
        self._endpoints.add_member(guest.stack_id, guest.name)
        guest.node.add_static_pods()
        return True

    def _join(self, guest: _Guest) -> _Phase | None:
        if not self._endpoints.is_up(guest.stack_id):
            return None
        others = sum(self._endpoints.members(guest.stack_id).values())
        guest.crashes = self._has(guest, "etcd") and others >= 2
        self._endpoints.add_member(guest.stack_id, guest.name)
        if guest.crashes:
            self._endpoints.run_member(guest.stack_id, guest.name, runs=False)
        guest.node.add_static_pods(guest.crashes)
        return _Phase.JOINED

    def _start_network(self, guest: _Guest) -> _Phase | None:
        if self._has(guest, "ready"):
            return None
        if not self._endpoints.is_up(guest.stack_id):
            return None
        guest.node.become_ready()
        return _Phase.READY

    def _has(self, guest: _Guest, flaw: str) -> bool:
        return guest.flaw == flaw or any(
            (flaw, guest.stack_id, group) in self._holds
            for group in (None, guest.group)
        )

    def _secret(self, name: str) -> dict[str, str]:
        data = meta.dig(self._management.get("Secret", name), "data") or {}
        return {k: base64.b64decode(v).decode() for k, v in data.items()}


def group_of(machine: Object) -> str:
    """Return the name of a Machine's node group in Magnum."""
    return meta.labels(machine).get(meta.GROUP, "default-master")


def _cluster_configuration(user_data: str) -> str | None:
    """Return the ClusterConfiguration, which only the first master gets."""
    for file in yaml.safe_load(user_data)["write_files"]:
        if file["path"] == _KUBEADM_INIT_FILE:
            documents = file["content"].split("\n---\n")
            kind = "kind: ClusterConfiguration"
            return next(one for one in documents if kind in one)
    return None
