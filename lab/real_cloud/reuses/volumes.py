"""Dead machines' boot volumes, and the volumes and snapshots of claims."""

from lab.real_cloud import addons
from lab.real_cloud import tenant
from lab.real_cloud import volume_groups
from lab.real_cloud.cloud import Cloud
from lab.real_cloud.dead_cluster import DeadCluster
from lab.real_cloud.reuses import Kept


def changed(dead: DeadCluster, cloud: Cloud) -> Kept:
    boot, claim = dead.add_volume, dead.addons.add_claim
    for make, fields, words in (
        (boot, {"name": "mine"}, ""),
        (boot, {"description": "mine"}, "Only its name"),
        (boot, {"metadata": {"owner": "me"}}, "metadata owner"),
        # A restore adds this key. Cinder's backup service does not run here.
        (boot, {"metadata": {"src_backup_id": dead.uuid}}, "backup"),
        (claim, {"name": "mine"}, "another name"),
        (claim, {"description": "mine"}, "another description"),
    ):
        path = f"volumes/{make()['id']}"
        yield dead.owner.cinder.update(path, "volume", **fields), words


def copied(dead: DeadCluster, cloud: Cloud) -> Kept:
    original = dead.add_volume()
    yield (
        original,
        tenant.volume(dead.owner, source_volid=original["id"])["id"],
    )
    source = tenant.volume(dead.owner)
    yield dead.add_volume(source_volid=source["id"]), "a copy"
    machine = dead.new_machine()
    one, twin = dead.add_volume(machine), dead.add_volume(machine)
    yield one, twin["id"]
    yield twin, one["id"]


def younger_than_its_machine(dead: DeadCluster, cloud: Cloud) -> Kept:
    machine = dead.new_machine()
    port = machine.create_port()
    cloud.troubles.age_port(port["id"], hours=2)
    # Or it would go first, and take the evidence with it.
    yield port, tenant.address(dead.owner, port_id=port["id"])["id"]
    yield dead.add_volume(machine), "younger"


def busy(dead: DeadCluster, cloud: Cloud) -> Kept:
    volume = dead.add_volume()
    dead.owner.cinder.create(
        "volume-transfers", "transfer", volume_id=volume["id"]
    )
    yield volume, "awaiting-transfer"
    for statuses, words in (
        ({"migration_status": "migrating"}, "migrated"),
        ({"status": "backing-up"}, "backing-up"),
        ({"status": "uploading"}, "uploading"),
    ):
        volume = dead.add_volume()
        tenant.reset(cloud.admin, f"volumes/{volume['id']}", **statuses)
        yield volume, words


def grouped(dead: DeadCluster, cloud: Cloud) -> Kept:
    volume = dead.add_volume()
    cloud.put_in_group(dead.owner, volume)
    yield volume, "volume group"


def in_a_groups_snapshot(dead: DeadCluster, cloud: Cloud) -> Kept:
    volume = tenant.volume(dead.owner)
    group = cloud.put_in_group(dead.owner, volume)
    snapshot = volume_groups.snapshot(dead.owner, group, volume)
    # The CSI driver's key is accepted only by the call that makes a snapshot.
    cloud.site.sql(
        "INSERT INTO cinder.snapshot_metadata (snapshot_id, `key`, value, "
        "deleted) VALUES (%s, %s, %s, 0)",
        *(snapshot["id"], addons.CLUSTER_KEY, dead.uuid),
    )
    yield snapshot, "group's snapshot"


def with_snapshots(dead: DeadCluster, cloud: Cloud) -> Kept:
    cinder, volume = dead.owner.cinder, dead.add_volume()
    yield volume, tenant.snapshot(dead.owner, volume)["id"]

    claim = dead.addons.add_claim()
    renamed, used, stuck = (
        dead.addons.add_snapshot(claim["id"]) for _ in "abc"
    )
    yield claim, "snapshot"
    cinder.update(f"snapshots/{renamed['id']}", "snapshot", name="mine")
    yield renamed, "another name"
    yield used, tenant.volume(dead.owner, snapshot_id=used["id"])["id"]
    tenant.reset(cloud.admin, f"snapshots/{stuck['id']}", status="creating")
    yield stuck, "snapshot set --state error"


ALL = (
    changed,
    copied,
    younger_than_its_machine,
    busy,
    grouped,
    in_a_groups_snapshot,
    with_snapshots,
)
