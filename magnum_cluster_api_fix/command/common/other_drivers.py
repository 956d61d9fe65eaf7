"""The ``--object`` command for a cluster that another driver has."""

import re

from oslo_config import cfg

from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.names import STACK_ID
from magnum_cluster_api_fix.model.records import ClusterRecord

# The options' group of magnum-capi-helm, and a part of its driver's name.
_HELM = "capi_helm"


def explain_command(record: ClusterRecord, owner: str) -> list[str]:
    """Return the command that explains its Cluster object, if it has one.

    ``owner`` names the other driver. Heat's clusters have no such object.
    """
    name = record.stack_id or ""
    if not kinds.is_label_value(name) or kinds.UUID.fullmatch(name):
        return []
    words = [base.PROGRAM, "explain", "--object", f"cluster/{name}"]
    if _HELM in owner and not STACK_ID.fullmatch(name):
        return [*words, *_place_of_helms(record)]
    # It is magnum-cluster-api's, whose driver is disabled or does not load.
    if STACK_ID.fullmatch(name):
        return [*words, "--namespace", NAMESPACE]
    return []


def _place_of_helms(record: ClusterRecord) -> list[str]:
    """Return the flags for magnum-capi-helm's namespace and kubeconfig."""
    # Not cfg.CONF, where that driver registers these itself if it loads.
    conf = cfg.ConfigOpts()
    conf.register_opt(cfg.StrOpt("namespace_prefix", default="magnum"), _HELM)
    conf.register_opt(cfg.StrOpt("kubeconfig_file"), _HELM)
    conf(
        [],
        default_config_files=cfg.CONF.config_file,
        default_config_dirs=cfg.CONF.config_dirs,
    )
    project = re.sub("[^a-z0-9]", "", record.project_id.lower())
    words = ["--namespace", f"{conf[_HELM].namespace_prefix}-{project}"]
    if path := conf[_HELM].kubeconfig_file:
        words += ["--kubeconfig", path]
    return words
