"""What the OpenStack provider makes for one machine."""

import base64
import dataclasses

from lab.fake_cloud import state
from lab.real_cloud import account
from lab.real_cloud import infrastructure
from lab.real_cloud.account import Json
from lab.real_cloud.infrastructure import deleting
from lab.real_cloud.infrastructure import find


@dataclasses.dataclass
class Machine:
    """Like the provider, it finds things by name. Every read is fresh."""

    cluster: infrastructure.Infrastructure
    name: str
    #: ``controlplane`` or ``worker``.
    role: str = "worker"
    #: In GiB. With 0 the server boots from its image.
    boot_volume: int = 0
    server_group_id: str | None = None
    flavor: str = state.FLAVOR
    #: By default, the ID of ``state.IMAGE``.
    image_id: str | None = None

    def __post_init__(self) -> None:
        self._owner = self.cluster.owner

    def server(self) -> Json | None:
        return find(self._owner.nova, "servers/detail", f"^{self.name}$")

    def port(self) -> Json | None:
        return find(self._owner.neutron, "ports", f"{self.name}-0")

    def volume(self) -> Json | None:
        return find(self._owner.cinder, "volumes/detail", f"{self.name}-root")

    def create(self) -> Json:
        """Make it all, and return the server once it is ACTIVE."""
        account.wait(self.advance, f"the boot volume of {self.name}")
        path = f"servers/{self.server()['id']}"
        server = self._owner.nova.wait_for(path, "ACTIVE")
        self.join_balancer()
        return server

    def advance(self) -> Json | None:
        """Take the next steps of :meth:`create`, without waiting.

        Returns the server, or None while its volume is not ready.
        """
        if server := self.server():
            return server
        port = self.port() or self.create_port()
        if not self.boot_volume:
            self._boot(port, "image", self._image_id(), "local")
        elif (volume := self.volume() or self.create_volume())[
            "status"
        ] == "available":
            self._boot(port, "volume", volume["id"], "volume")
        return self.server()

    def create_port(self) -> Json:
        cluster = self.cluster
        return self._owner.neutron.create(
            "ports",
            "port",
            name=f"{self.name}-0",
            # Unlike the cluster's own resources, without the namespace.
            description=f"{infrastructure.CREATED_BY} {cluster.stack}",
            network_id=cluster.network()["id"],
            security_groups=[cluster.security_group(self.role)["id"]],
        )

    def create_volume(self, **source: str) -> Json:
        """:param source: Cinder's field for another source than the image."""
        return self._owner.cinder.create(
            "volumes",
            "volume",
            name=f"{self.name}-root",
            description=f"Root volume for {self.name}",
            size=self.boot_volume,
            **source or {"imageRef": self._image_id()},
        )

    def create_trunk(self) -> Json:
        """Make what the provider adds for ``trunk: true``."""
        port = self.port()
        return self._owner.neutron.create(
            "trunks",
            "trunk",
            name=port["name"],
            description=port["description"],
            port_id=port["id"],
        )

    def join_balancer(self) -> None:
        if self.role == "controlplane":
            (fixed,) = self.port()["fixed_ips"]
            self.cluster.add_member(self.name, fixed["ip_address"])

    def delete(self) -> bool:
        """Take the next steps, and return whether all has gone.

        A boot volume that is attached goes with its server.
        """
        if server := self.server():
            if server["OS-EXT-STS:task_state"] != "deleting":
                with deleting("server", server):
                    self._owner.nova.delete(f"servers/{server['id']}")
            return False
        volume = self.volume()
        if volume and volume["status"] != "deleting":
            with deleting("volume", volume):
                self._owner.cinder.delete(f"volumes/{volume['id']}")
        if port := self.port():
            with deleting("port", port):
                self._owner.neutron.delete(f"ports/{port['id']}")
        return True

    def _image_id(self) -> str:
        glance = self._owner.glance
        return self.image_id or find(glance, "images", state.IMAGE)["id"]

    def _boot(self, port: Json, source: str, uuid: str, disk: str) -> None:
        device = {
            "source_type": source,
            "destination_type": disk,
            "uuid": uuid,
            "boot_index": 0,
            "delete_on_termination": True,
        }
        server = {
            "name": self.name,
            # In this cloud a flavor's ID is its name.
            "flavorRef": self.flavor,
            "imageRef": uuid if source == "image" else "",
            "availability_zone": "nova",
            "networks": [{"port": port["id"]}],
            "block_device_mapping_v2": [device],
            "config_drive": False,
            "user_data": base64.b64encode(b"#cloud-config\n").decode(),
        }
        body: Json = {"server": server}
        if self.server_group_id:
            body["os:scheduler_hints"] = {"group": self.server_group_id}
        self._owner.nova.request("POST", "servers", body)
