"""Magnum objects, filled in as its API would before calling the conductor."""

import functools
from typing import Any
import uuid

from magnum import objects
from magnum.common import context as magnum_context
from magnum.common.x509 import operations as x509

from lab.fake_cloud import state

KUBE_TAG = "v1.27.4"
NEXT_KUBE_TAG = "v1.28.2"
UPSTREAM_DRIVER = "k8s_cluster_api_ubuntu"

Context = magnum_context.RequestContext

_PASSPHRASE = "lab"
_CERTIFICATES = (
    "ca_cert_ref",
    "etcd_ca_cert_ref",
    "front_proxy_ca_cert_ref",
    "magnum_cert_ref",
)


def create_template(
    context: Context,
    driver: str | None = None,
    image: str = state.IMAGE,
    kube_tag: str = KUBE_TAG,
) -> objects.ClusterTemplate:
    template = objects.ClusterTemplate(
        context,
        name=f"kubernetes-{kube_tag}",
        project_id=context.project_id,
        user_id=context.user_id,
        coe="kubernetes",
        server_type="vm",
        cluster_distro="ubuntu",
        driver=driver,
        image_id=image,
        flavor_id=state.FLAVOR,
        master_flavor_id=state.FLAVOR,
        external_network_id=state.EXTERNAL_NETWORK,
        network_driver="calico",
        dns_nameserver="192.0.2.53",
        # Without a zone, driver 0.30 sends what newer schemas reject.
        labels={"kube_tag": kube_tag, "availability_zone": "nova"},
        master_lb_enabled=True,
        floating_ip_enabled=False,
        tls_disabled=False,
        registry_enabled=False,
        public=False,
        hidden=False,
    )
    template.create()
    return template


def new_cluster(
    context: Context,
    template: objects.ClusterTemplate,
    name: str,
    labels: dict[str, str] | None,
) -> objects.Cluster:
    return objects.Cluster(
        context,
        uuid=str(uuid.uuid4()),
        name=name,
        project_id=context.project_id,
        user_id=context.user_id,
        cluster_template_id=template.uuid,
        labels={**template.labels, **(labels or {})},
        flavor_id=template.flavor_id,
        master_flavor_id=template.master_flavor_id,
        master_lb_enabled=True,
        floating_ip_enabled=False,
        create_timeout=60,
    )


def new_group(
    context: Context,
    cluster: objects.Cluster,
    name: str,
    node_count: int,
    **fields: Any,
) -> objects.NodeGroup:
    defaults = {
        "uuid": str(uuid.uuid4()),
        "cluster_id": cluster.uuid,
        "project_id": cluster.project_id,
        "labels": dict(cluster.labels),
        "flavor_id": cluster.flavor_id,
        "image_id": cluster.cluster_template.image_id,
        "role": "worker",
        "min_node_count": 0,
        "is_default": False,
    }
    return objects.NodeGroup(
        context, name=name, node_count=node_count, **(defaults | fields)
    )


@functools.cache
def authority() -> dict[str, str]:
    """Return one CA for all seeded clusters, since keys are slow to make."""
    made = x509.generate_ca_certificate("lab", encryption_password=_PASSPHRASE)
    plain_key = x509.decrypt_key(made["private_key"], _PASSPHRASE)
    return {
        "certificate": made["certificate"].decode(),
        "private_key": made["private_key"].decode(),
        "plain_key": plain_key.decode(),
    }


def store_certificates(context: Context, cluster: objects.Cluster) -> None:
    for field in _CERTIFICATES:
        pair = objects.X509KeyPair(
            context,
            certificate=authority()["certificate"],
            private_key=authority()["private_key"],
            private_key_passphrase=_PASSPHRASE,
            project_id=context.project_id,
            user_id=context.user_id,
        )
        pair.create()
        setattr(cluster, field, pair.uuid)
