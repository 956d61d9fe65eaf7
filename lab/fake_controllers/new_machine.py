"""Makes a Machine with its KubeadmConfig and OpenStackMachine."""

import json

from lab.fake_controllers import meta
from lab.fake_controllers.world import World
from lab.kube.client import Object


def create(
    world: World,
    owner: Object,
    labels: dict[str, str],
    spec: Object,
    annotations: dict[str, str],
) -> None:
    name = world.generate_name(f"{meta.name(owner)}-")
    siblings = world.store.children(owner, "Machine")
    birth = 1 + max(map(meta.birth, siblings), default=0)
    # The old generation names it after the template, not the Machine.
    infrastructure = name
    if world.layout.old:
        template = meta.dig(spec, "infrastructureRef", "name")
        infrastructure = world.generate_name(
            f"{template or meta.name(owner)}-"
        )
    reference = world.layout.reference("OpenStackMachine", infrastructure)
    bootstrap = {
        "configRef": world.layout.reference("KubeadmConfig", name),
        "dataSecretName": name,
    }
    machine = world.create(
        "Machine",
        name,
        owner,
        labels,
        {**spec, "infrastructureRef": reference, "bootstrap": bootstrap},
        {**annotations, meta.SHAPE: meta.shape(owner), meta.BIRTH: str(birth)},
    )
    config = {"format": "cloud-config"}
    world.create("KubeadmConfig", name, machine, labels, config)
    world.create(
        "OpenStackMachine",
        infrastructure,
        machine,
        labels,
        _openstack_spec(
            world, meta.stack(owner), json.loads(meta.shape(owner))
        ),
    )


def _openstack_spec(world: World, stack: str, shape: Object) -> Object:
    old = world.layout.old
    spec = {**world.layout.identity(stack), "flavor": shape["flavor"]}
    image = shape["image"]
    spec |= {"imageUUID": image} if old else {"image": {"id": image}}
    if group := shape["server_group"]:
        spec |= (
            {"serverGroupID": group} if old else {"serverGroup": {"id": group}}
        )
    if size := shape["boot_volume"]:
        spec["rootVolume"] = {"diskSize" if old else "sizeGiB": size}
    return spec
