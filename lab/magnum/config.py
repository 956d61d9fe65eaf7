"""The text of magnum.conf. Imports nothing of Magnum's."""

from collections.abc import Mapping
from pathlib import Path

from lab.fake_cloud import fixture as cloud
from lab.fake_cloud import keystone

Sections = Mapping[str, Mapping[str, object]]

_CLIENTS = ("cinder", "glance", "neutron", "nova", "octavia")


def render(
    database_url: str,
    transport_url: str,
    keystone_url: str,
    folder: Path,
    *extra: Sections,
) -> str:
    """Return a configuration that keeps its state in ``folder``.

    Each of ``extra`` overrides what comes before; None unsets an option.
    """
    account = {
        "auth_type": "password",
        "auth_url": keystone_url,
        "username": keystone.SERVICE_USER,
        "password": keystone.PASSWORD,
        "project_name": keystone.SERVICE_PROJECT,
        "user_domain_id": "default",
        "project_domain_id": "default",
    }
    sections: dict[str, dict[str, object]] = {
        "DEFAULT": {"transport_url": transport_url, "state_path": folder},
        "database": {"connection": database_url},
        "certificates": {"cert_manager_type": "x509keypair"},
        "cluster": {"temp_cache_dir": folder / "certificates"},
        "oslo_concurrency": {"lock_path": folder / "locks"},
        "keystone_auth": dict(account),
        "keystone_authtoken": {
            **account,
            "www_authenticate_uri": keystone_url,
        },
        "trust": {
            "trustee_domain_id": keystone.TRUSTEE_DOMAIN,
            "trustee_domain_admin_name": keystone.TRUSTEE_ADMIN,
            "trustee_domain_admin_password": keystone.PASSWORD,
        },
        **{f"{c}_client": {"region_name": cloud.REGION} for c in _CLIENTS},
    }
    # The driver's server groups need soft-anti-affinity.
    sections["nova_client"]["api_version"] = "2.15"
    for overrides in extra:
        for section, options in overrides.items():
            sections.setdefault(section, {}).update(options)
    lines = []
    for section, options in sections.items():
        lines.append(f"[{section}]")
        lines += [f"{k} = {v}" for k, v in options.items() if v is not None]
        lines.append("")
    return "\n".join(lines)
