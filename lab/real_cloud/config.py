"""Each service's options. Policies stay as they are shipped."""

from collections.abc import Mapping
from pathlib import Path

from lab import processes
from lab.fake_cloud.fixture import REGION
from lab.fake_cloud.keystone import PASSWORD
from lab.fake_cloud.keystone import SERVICE_PROJECT
from lab.real_cloud import site as sites

Sections = Mapping[str, Mapping[str, object]]

SERVICES = ("placement", "glance", "neutron", "nova", "cinder", "octavia")
AMPHORA = "amphora"
PHYSICAL_NETWORK = "outside"

_WEEKS = 2_000_000


def render(*parts: Sections) -> str:
    """A section may come twice. Of an option, the last value counts."""
    return "".join(
        f"[{section}]\n" + "".join(f"{k} = {v}\n" for k, v in options.items())
        for part in parts
        for section, options in part.items()
    )


def append(site: sites.Site, service: str, sections: Sections) -> None:
    with open(site.conf(service), "a") as file:
        file.write(render(sections))


def write(site: sites.Site, shipped: Path, transport_url: str) -> None:
    """:param shipped: the ``etc`` folder of the services' environment."""
    for service in SERVICES:
        path = site.conf(service)
        path.parent.mkdir()
        own = _OWN[service](site, shipped / service)
        path.write_text(render(_common(site, service, transport_url), own))


def _account(site: sites.Site, user: str) -> dict[str, object]:
    return {
        "auth_type": "password",
        "auth_url": site.keystone_url,
        "username": user,
        "password": PASSWORD,
        "project_name": SERVICE_PROJECT,
        "user_domain_name": "Default",
        "project_domain_name": "Default",
        "region_name": REGION,
    }


def _common(site: sites.Site, service: str, transport_url: str) -> Sections:
    home = site.conf(service).parent
    return {
        "DEFAULT": {
            "host": sites.HOST,
            "my_ip": processes.LOOPBACK,
            "rpc_response_timeout": 300,
            "service_down_time": _WEEKS,
            "state_path": home,
            "transport_url": transport_url,
            "use_stderr": True,
        },
        "database": {"connection": site.database_url(service)},
        "keystone_authtoken": {
            **_account(site, service),
            "www_authenticate_uri": site.keystone_url,
            # By default a revoked token goes on working for five minutes.
            "token_cache_time": 3,
        },
        "oslo_concurrency": {"lock_path": home / "locks"},
        "oslo_messaging_rabbit": {"heartbeat_timeout_threshold": 0},
    }


def _placement(site: sites.Site, _: Path) -> Sections:
    return {
        "placement_database": {"connection": site.database_url("placement")}
    }


def _glance(site: sites.Site, shipped: Path) -> Sections:
    home = site.conf("glance").parent
    stores = ("files", "os_glance_staging_store", "os_glance_tasks_store")
    return {
        "DEFAULT": {"enabled_backends": "files:file"},
        "glance_store": {"default_backend": "files"},
        "paste_deploy": {
            "flavor": "keystone",
            "config_file": shipped / "glance-api-paste.ini",
        },
        **{name: {"filesystem_store_datadir": home / name} for name in stores},
    }


def _neutron(_: sites.Site, shipped: Path) -> Sections:
    return {
        "DEFAULT": {
            "agent_down_time": _WEEKS,
            "api_paste_config": shipped / "api-paste.ini",
            "api_workers": 1,
            "core_plugin": "ml2",
            "dhcp_agent_notification": False,
            "notify_nova_on_port_data_changes": False,
            "notify_nova_on_port_status_changes": False,
            "rpc_workers": 0,
            "service_plugins": "router,trunk,port_forwarding",
        },
        "ml2": {
            "extension_drivers": "port_security",
            "mechanism_drivers": "openvswitch",
            "project_network_types": "vxlan",
            "type_drivers": "flat,vxlan",
        },
        "ml2_type_flat": {"flat_networks": PHYSICAL_NETWORK},
        "ml2_type_vxlan": {"vni_ranges": "1:1000"},
    }


def _nova(site: sites.Site, shipped: Path) -> Sections:
    account = _account(site, "nova")
    return {
        "DEFAULT": {
            # The plain fake driver keeps no identity over a restart.
            "compute_driver": "fake.FakeDriverWithoutFakeNodes",
            "vif_plugging_is_fatal": False,
            "vif_plugging_timeout": 0,
        },
        "api_database": {"connection": site.database_url("nova_api")},
        "conductor": {"workers": 1},
        "scheduler": {"workers": 1},
        "service_user": {**account, "send_service_user_token": True},
        "vnc": {"enabled": False},
        "wsgi": {"api_paste_config": shipped / "api-paste.ini"},
        **dict.fromkeys(
            ("cinder", "keystone", "neutron", "placement"), account
        ),
    }


def _cinder(site: sites.Site, shipped: Path) -> Sections:
    account = _account(site, "cinder")
    return {
        "DEFAULT": {
            "api_paste_config": shipped / "api-paste.ini",
            # The scheduler misses the backend's first report.
            "backend_stats_polling_interval": 5,
            "periodic_fuzzy_delay": 0,
            "periodic_interval": 5,
            "enabled_backends": "empty",
            "resource_query_filters_file": shipped / "resource_filters.json",
        },
        "empty": {"volume_driver": "empty_volumes.Driver"},
        "nova": account,
        "service_user": {**account, "send_service_user_token": True},
    }


def _octavia(site: sites.Site, _: Path) -> Sections:
    home = site.conf("octavia").parent
    account = _account(site, "octavia")
    return {
        "api_settings": {
            # Upstream's driver asks for the second.
            "enabled_provider_drivers": "amphora:Amphora,amphorav2:Amphora"
        },
        "certificates": {
            "ca_certificate": home / "ca.crt",
            "ca_private_key": home / "ca.key",
            "ca_private_key_passphrase": PASSWORD,
            "cert_manager": "noop_cert_manager",
        },
        "controller_worker": {
            "amp_active_retries": 150,
            "amp_active_wait_sec": 2,
            "amp_flavor_id": AMPHORA,
            "amp_image_tag": AMPHORA,
            "amphora_driver": "amphora_noop_driver",
            "client_ca": home / "ca.crt",
            "compute_driver": "compute_nova_driver",
            "image_driver": "image_glance_driver",
            "network_driver": "allowed_address_pairs_driver",
            "workers": 1,
        },
        "health_manager": {"heartbeat_key": PASSWORD},
        "neutron": account,
        "oslo_messaging": {"topic": "octavia_prov"},
        "service_auth": account,
    }


_OWN = {
    "cinder": _cinder,
    "glance": _glance,
    "neutron": _neutron,
    "nova": _nova,
    "octavia": _octavia,
    "placement": _placement,
}
