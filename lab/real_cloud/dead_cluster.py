"""What is left of a cluster whose servers, objects and records have gone."""

import secrets
import uuid

from lab.real_cloud import addons
from lab.real_cloud import infrastructure
from lab.real_cloud import machine
from lab.real_cloud.account import Account
from lab.real_cloud.account import Json


def new_machine(cluster: infrastructure.Infrastructure) -> machine.Machine:
    """Name a worker as Cluster API would. Nothing of it is made yet."""
    name = f"{cluster.stack}-default-worker-{_suffix()}-{_suffix()}"
    return machine.Machine(cluster, name, boot_volume=1)


class DeadCluster:
    """It starts with what the provider makes before the first machine."""

    def __init__(self, owner: Account, balancer: bool = False) -> None:
        self.owner = owner
        self.uuid, self.stack = str(uuid.uuid4()), f"kube-{_suffix()}"
        self.infrastructure = infrastructure.Infrastructure(owner, self.stack)
        self.addons = addons.Addons(self.infrastructure, self.uuid)
        self.infrastructure.create(balancer=balancer)

    def new_machine(self) -> machine.Machine:
        return new_machine(self.infrastructure)

    def add_port(self) -> Json:
        return self.new_machine().create_port()

    def add_volume(
        self, of: machine.Machine | None = None, **source: str
    ) -> Json:
        made = (of or self.new_machine()).create_volume(**source)
        return self.owner.cinder.wait_for(f"volumes/{made['id']}", "available")

    def add_service(self, **options: object) -> Json:
        """Its member shows that the UUID and the stack_id are one cluster."""
        nodes = {self.new_machine().name: "10.0.0.250"}
        return self.addons.add_service(nodes=nodes, **options)

    def add_credential(self, description: str = "") -> Json:
        return self.owner.keystone.create(
            f"users/{self.owner.user_id}/application_credentials",
            "application_credential",
            name=self.uuid,
            description=description or f"Magnum cluster ({self.uuid})",
        )


def _suffix() -> str:
    return secrets.token_hex(3)[:5]
