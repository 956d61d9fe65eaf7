"""What an operator adds to new services before the first tenant comes."""

import json
import uuid

from lab.fake_cloud import state
from lab.real_cloud import config
from lab.real_cloud import site as sites
from lab.real_cloud.account import Account
from lab.real_cloud.account import Json

_FLAVORS = (state.FLAVOR, "m1.large", state.NO_HOST_FLAVOR, config.AMPHORA)
_SWITCH = {
    "bridge_mappings": {config.PHYSICAL_NETWORK: "br-ex"},
    "tunnel_types": ["vxlan"],
}
_ROUTER = {"agent_mode": "dvr_snat"}
# One lets ports bind, and two let routers be highly available.
_AGENTS = (
    ("Open vSwitch agent", "openvswitch", sites.HOST, _SWITCH),
    ("L3 agent", "l3", "network-1", _ROUTER),
    ("L3 agent", "l3", "network-2", _ROUTER),
)


def agents(site: sites.Site) -> None:
    """Write what Neutron's agents would report."""
    for kind, name, host, settings in _AGENTS:
        site.sql(
            "INSERT INTO neutron.agents (id, agent_type, `binary`, topic, "
            "host, configurations, availability_zone, created_at, started_at, "
            "heartbeat_timestamp) VALUES (%s, %s, %s, %s, %s, %s, 'nova', "
            "UTC_TIMESTAMP(), UTC_TIMESTAMP(), UTC_TIMESTAMP())",
            *(str(uuid.uuid4()), kind, f"neutron-{name}-agent"),
            *(f"{name}_agent", host, json.dumps(settings)),
        )
    # The provider waits for its floating IP to be ACTIVE.
    site.sql(
        "CREATE TRIGGER neutron.as_l3_agent BEFORE UPDATE ON "
        "neutron.floatingips FOR EACH ROW SET NEW.status = "
        "IF(NEW.fixed_port_id IS NULL, 'DOWN', 'ACTIVE')"
    )


def for_tenants(admin: Account) -> None:
    external = {
        "router:external": True,
        "provider:network_type": "flat",
        "provider:physical_network": config.PHYSICAL_NETWORK,
    }
    # On loopback, so that no address of a cluster leads off this machine.
    _add_network(admin, state.EXTERNAL_NETWORK, "127.0.112.0/22", external)
    # The first list of security groups makes this, so no inventory will.
    admin.neutron.list("security-groups")
    for name in _FLAVORS:
        admin.nova.create(
            "flavors", "flavor", id=name, name=name, ram=512, vcpus=1, disk=1
        )
    admin.nova.request(
        "POST",
        f"flavors/{state.NO_HOST_FLAVOR}/os-extra_specs",
        {"extra_specs": {"resources:VGPU": "1"}},
    )
    for name in (state.IMAGE, state.NEXT_IMAGE):
        _add_image(admin, name, os_distro="ubuntu")
    admin.cinder.create("types", "volume_type", name=state.VOLUME_TYPE)


def for_octavia(octavia: Account) -> config.Sections:
    """Return the options that name what was made."""
    project = octavia.project_id
    network = _add_network(octavia, "lb-mgmt-net", "127.0.116.0/22", {})
    _add_image(octavia, config.AMPHORA, tags=[config.AMPHORA])
    limits = dict.fromkeys(("cores", "instances", "ram"), -1)
    octavia.nova.update(f"os-quota-sets/{project}", "quota_set", **limits)
    limits = dict.fromkeys(
        ("port", "security_group", "security_group_rule"), -1
    )
    octavia.neutron.update(f"quotas/{project}", "quota", **limits)
    return {"controller_worker": {"amp_boot_network_list": network["id"]}}


def _add_network(owner: Account, name: str, cidr: str, more: Json) -> Json:
    network = owner.neutron.create("networks", "network", name=name, **more)
    owner.neutron.create(
        "subnets",
        "subnet",
        name=name,
        network_id=network["id"],
        cidr=cidr,
        ip_version=4,
        enable_dhcp=False,
    )
    return network


def _add_image(owner: Account, name: str, **more: object) -> None:
    fields = {
        "name": name,
        "container_format": "bare",
        "disk_format": "raw",
        "visibility": "public",
    }
    image = owner.glance.request("POST", "images", fields | more)
    owner.session.put(
        owner.glance.url(f"images/{image['id']}/file"),
        data=bytes(2**20),
        headers={"Content-Type": "application/octet-stream"},
    )
