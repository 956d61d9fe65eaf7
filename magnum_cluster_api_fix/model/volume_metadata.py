"""The metadata that Cinder and its storage drivers write on a volume.

Cinder keeps it together with the owner's, so only the keys tell them apart.
"""

from collections.abc import Iterable

# On any volume that has been attached.
_OF_CINDER = {"attached_mode", "readonly"}
# By a key that a driver writes on each of its volumes, the others that it may
# write. Some of those are plain words, which elsewhere are an owner's.
_OF_DRIVERS = {
    # Pure Storage
    "array_name": {"array_volume_name"},
    # Dell PowerMax
    "DeviceID": {
        "ArrayID",
        "ArrayModel",
        "BackendID",
        "CompressionDisabled",
        "Configuration",
        "DeviceLabel",
        "Emulation",
        "R1-RDFG",
        "R2-ArrayID",
        "R2-ArrayModel",
        "R2-DeviceID",
        "R2-RDFG",
        "RDFG-Label",
        "ReplicationEnabled",
        "ReplicationMode",
        "ServiceLevel",
        "Workload",
    },
    # Dell VNX
    "snapcopy": {"async_migrate"},
    # Fujitsu ETERNUS
    "FJ_Backend": {
        "FJ_Pool_Name",
        "FJ_Pool_Type",
        "FJ_Volume_Name",
        "FJ_Volume_No",
    },
    # Huawei
    "huawei_lun_id": {"huawei_lun_wwn", "hypermetro_id", "remote_lun_id"},
    # IBM DS8000
    "vol_hex_id": {"data_type", "replication"},
    # IBM Storwize
    "volume_wwn": {"IOThrottle_rate"},
    # IBM Storwize, on a replicated volume
    "Relationship Name": {
        "Aux Change Volume Id",
        "Aux Change Volume Name",
        "Aux Cluster Id",
        "Aux Cluster Name",
        "Aux Volume Id",
        "Aux Volume Name",
        "Bg Copy Priority",
        "Consistency Group Id",
        "Consistency Group Name",
        "Copy Type",
        "Cycle Period Seconds",
        "Cycling Mode",
        "Freeze Time",
        "Id",
        "Master Change Volume Id",
        "Master Change Volume Name",
        "Master Cluster Id",
        "Master Cluster Name",
        "Master Volume Id",
        "Master Volume Name",
        "Mirroring State",
        "Primary",
        "Progress",
        "Status",
        "Sync",
    },
    # QNAP
    "LUNNAA": {"LUNIndex", "LunName", "volid"},
}


def by_owner(keys: Iterable[str]) -> set[str]:
    """Return the keys that neither Cinder nor a driver is known to write."""
    found = set(keys) - _OF_CINDER
    for key in found & _OF_DRIVERS.keys():
        found -= {key, *_OF_DRIVERS[key]}
    return found
