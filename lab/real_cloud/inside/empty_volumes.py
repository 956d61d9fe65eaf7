"""A Cinder backend that stores nothing. cinder-volume imports it."""

import os
from pathlib import Path
import time
from typing import Any

from cinder.volume import driver


def _wait_while_stuck(action: str, volume: Any) -> None:
    flag = Path(os.environ["LAB_FLAGS"], f"{action}-{volume.project_id}")
    while flag.exists():
        time.sleep(0.2)


class Driver(driver.VolumeDriver):
    def create_volume(self, volume: Any, *_: Any) -> None:
        _wait_while_stuck("creating", volume)

    create_cloned_volume = create_volume_from_snapshot = create_volume

    def clone_image(self, _: Any, volume: Any, *__: Any) -> tuple[None, bool]:
        """Say that it is done, so that Cinder copies no image."""
        self.create_volume(volume)
        return None, True

    def delete_volume(self, volume: Any) -> None:
        _wait_while_stuck("deleting", volume)

    def initialize_connection(self, *_: Any, **__: Any) -> dict[str, Any]:
        return {"driver_volume_type": "local", "data": {}}

    def get_volume_stats(self, refresh: bool = False) -> dict[str, Any]:
        return {
            "volume_backend_name": "empty",
            "vendor_name": "lab",
            "driver_version": "1",
            "storage_protocol": "iSCSI",
            "total_capacity_gb": 100_000,
            "free_capacity_gb": 100_000,
            "reserved_percentage": 0,
            "multiattach": True,
        }

    def _do_nothing(self, *_: Any, **__: Any) -> None:
        pass

    check_for_setup_error = extend_volume = _do_nothing
    create_snapshot = delete_snapshot = terminate_connection = _do_nothing
    create_export = ensure_export = remove_export = _do_nothing
