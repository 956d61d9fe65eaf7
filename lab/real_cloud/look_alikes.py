"""Resources that have a cluster's names or descriptions, and are not its."""

from lab.real_cloud import dead_cluster
from lab.real_cloud import infrastructure
from lab.real_cloud import tenant
from lab.real_cloud.account import Account
from lab.real_cloud.addons import Addons


def of_a_neighbour(neighbour: Account, stack: str, uuid: str) -> None:
    """Copy all that is quick to make, word for word, in another project."""
    copy = infrastructure.Infrastructure(neighbour, stack)
    copy.create(balancer=False)
    machine = dead_cluster.new_machine(copy)
    machine.create_port()
    volume = machine.create_volume()
    neighbour.cinder.wait_for(f"volumes/{volume['id']}", "available")
    addons = Addons(copy, uuid)
    addons.add_address()
    addons.add_service_group()


def in_its_own_project(owner: Account, stack: str) -> None:
    """Add a longer name's network, and a volume that has only the name."""
    infrastructure.Infrastructure(owner, f"{stack}0").create_network()
    tenant.volume(owner, name=f"{stack}-default-worker-x7k2p-root")
