"""Scenarios in which Magnum, both managers and OpenStack are all real."""

import collections
import json
import re

from lab import cluster as lab_cluster
from lab.fake_controllers import meta
from lab.real_cloud import infrastructure
from lab.real_cloud import machine
from lab.real_cloud import purge
from lab.real_cloud.inventory import Inventory
from lab.real_cloud.stage import CloudStage
from lab.scenario import Collection
from lab.scenario import Need
from lab.scenarios import updates
from lab.scenarios.stage import Failed

SCENARIOS = Collection(Need.REAL_CONTROLLERS, Need.REAL_CLOUD)
scenario = SCENARIOS.add

_BOOT_VOLUMES = {"boot_volume_size": "1"}
# What differs between any two makings: IDs, times and addresses.
_CHANCE = re.compile(
    r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
    r"|\d{4}-\d\d-\d\dT[\d:.]+Z?"
    r"|fa:16:3e[:0-9a-f]{9}"
    r"|\b(10\.0\.0|127\.0\.11\d)\.\d+\b"
    r"|instance-[0-9a-f]{8}|\br-\w{8}\b"
)
_COUNTERS = ("hostId", "provider:segmentation_id", "revision_number")


@scenario(real_time=True)
def whole_life(stage: CloudStage) -> None:
    """Create, add and delete a group, resize, upgrade and delete."""
    stage.request_cluster()
    cluster = stage.cluster

    def expect_servers(count: int) -> None:
        updates.watch(stage, stage.is_complete)
        servers = stage.member.nova.list("servers")
        if len(servers) != count:
            raise Failed(f"Complete with {servers}, and not {count} servers.")

    expect_servers(2)
    before = stage.cloud.inventory()
    cluster.create_group("pool", labels=cluster.row().labels | _BOOT_VOLUMES)
    expect_servers(3)
    cluster.delete_group("pool")
    updates.watch(stage, lambda: cluster.group("pool") is None)
    expect_servers(2)
    stage.expect_cloud(before, "after the node group's deletion")
    for count in (2, 1):
        cluster.resize(lab_cluster.WORKER, count)
        expect_servers(1 + count)
    old = stage.cloud.inventory().of("servers", stage.project)
    cluster.upgrade()
    expect_servers(2)
    if stayed := old & stage.cloud.inventory():
        raise Failed(f"The upgrade did not replace {sorted(stayed)}.")
    stage.addons.add_service()
    stage.delete()
    updates.watch(stage, lambda: cluster.row() is None)


@scenario()
def teardown(stage: CloudStage) -> None:
    """The credential has gone. The tenant's network and a claim must stay."""
    cluster = stage.new_cluster(labels=_BOOT_VOLUMES)
    stage.addons.add_service()
    with stage.keeping():
        stage.member.neutron.create("networks", "network", name="own")
        stage.addons.add_claim()
    path = f"users/{stage.member.user_id}/application_credentials"
    (credential,) = stage.member.keystone.list(path, name=cluster.uuid)
    stage.member.keystone.delete(f"{path}/{credential['id']}")
    stage.delete()
    stage.expect("credential-refused")
    shown = stage.command("repair", "--teardown", "--older-than", "0")
    if not json.loads(shown.stdout or "{}").get("steps"):
        raise Failed(f"The dry run has no step. {shown.stderr[-300:]}")
    stage.repair("--teardown")
    stage.wait_until_gone()


@scenario()
def same_as_provider(stage: CloudStage) -> None:
    """The simulated provider makes the same resources as the real one."""
    cluster = stage.new_cluster(labels=_BOOT_VOLUMES)
    stage.settle()
    before = stage.cloud.inventory()
    owner = stage.cloud.new_member()
    copy = infrastructure.Infrastructure(owner, cluster.stack_id)
    copy.create()
    for obj in cluster.objects("OpenStackMachine"):
        is_master = meta.CONTROL_PLANE in meta.labels(obj)
        role = "controlplane" if is_master else "worker"
        machine.Machine(copy, meta.name(obj), role, boot_volume=1).create()
    real = _shapes(before.of(project_id=stage.project))
    made = _shapes(stage.cloud.inventory().of(project_id=owner.project_id))
    purge.back_to(stage.cloud, before)
    stage.delete()
    stage.wait_until_gone()
    if real != made:
        raise Failed(
            f"Only the provider's: {sorted(real - made)}. "
            f"Only the lab's: {sorted(made - real)}."
        )


def _shapes(project: Inventory) -> collections.Counter[str]:
    """Describe each field of each resource that the provider makes."""
    # Magnum makes these.
    magnums = ("application_credentials", "os-server-groups")
    return collections.Counter(
        _CHANCE.sub("*", f"{item.kind} {item.name} {key}: {_text(value)}")
        for item in project
        if item.kind not in magnums
        for key, values in item.fields.items()
        if key not in _COUNTERS
        for value in (values if isinstance(values, list) else [values])
    )


def _text(value: object) -> str:
    if isinstance(value, dict):
        value = {k: v for k, v in value.items() if k != "standard_attr_id"}
    return json.dumps(value, sort_keys=True)
