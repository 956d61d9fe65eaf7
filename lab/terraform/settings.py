"""What a tenant has written in their Terraform configuration."""

from collections.abc import Mapping
import dataclasses
import json
from pathlib import Path
import shutil

from lab.fake_cloud import state
from lab.magnum import rows

#: The cluster's address in a plan.
CLUSTER = "openstack_containerinfra_cluster_v1.cluster"

#: Each template's image and version, by its name.
TEMPLATES = {
    "first": {"image": state.IMAGE, "kube_tag": rows.KUBE_TAG},
    "next": {"image": state.NEXT_IMAGE, "kube_tag": rows.NEXT_KUBE_TAG},
    "too-new": {"image": state.NEXT_IMAGE, "kube_tag": "v1.31.1"},
}

_SOURCES = Path(__file__).with_name("configuration")
_IGNORE_COUNTS = "ignore_counts_override.tf"


def group(name: str) -> str:
    """Return a node group's address in a plan."""
    return f'openstack_containerinfra_nodegroup_v1.group["{name}"]'


@dataclasses.dataclass(frozen=True)
class Settings:
    """The choices that ``configuration/main.tf`` leaves open."""

    template: str = "first"
    workers: int = 1
    #: Node counts by name, beside the two default groups.
    groups: Mapping[str, int] = dataclasses.field(default_factory=dict)
    #: Turns the autoscaler on. Its minimum is 1.
    autoscaler_maximum: int | None = None
    #: Whether ``node_count`` is in ``ignore_changes``.
    ignore_counts: bool = False
    #: How long the provider waits for a resize or an upgrade.
    update_timeout: str = "10m"

    def write(self, folder: Path, name: str, magnum_url: str) -> None:
        """Write the configuration of a cluster with this name."""
        variables = dataclasses.asdict(self)
        shutil.copy(_SOURCES / "main.tf", folder)
        if variables.pop("ignore_counts"):
            shutil.copy(_SOURCES / _IGNORE_COUNTS, folder)
        else:
            (folder / _IGNORE_COUNTS).unlink(missing_ok=True)
        variables.update(
            name=name,
            magnum_url=magnum_url,
            templates=TEMPLATES,
            flavor=state.FLAVOR,
            external_network=state.EXTERNAL_NETWORK,
        )
        (folder / "terraform.tfvars.json").write_text(json.dumps(variables))
