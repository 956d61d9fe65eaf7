"""Finding the object that ``--object`` names, and its clients."""

import argparse
import dataclasses
import functools

from oslo_config import cfg

from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.command.any_object import planner
from magnum_cluster_api_fix.command.any_object import reads
from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.command.common import clouds_yaml
from magnum_cluster_api_fix.command.common import environment
from magnum_cluster_api_fix.command.common import kubeconfig
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.engine.loop import Engine
from magnum_cluster_api_fix.engine.loop import Subject
from magnum_cluster_api_fix.rules import judge


@dataclasses.dataclass(frozen=True)
class NamedObject:
    kube: Kube
    cloud: Cloud | None
    engine: Engine
    subject: Subject


def named_object(arguments: argparse.Namespace) -> NamedObject:
    resource, _, name = arguments.object.partition("/")
    if not (resource and name):
        raise base.UsageError(
            "--object takes KIND/NAME, such as cluster/NAME."
        )
    defaults = cfg.ConfigOpts()
    conf.register_opts(defaults)
    settings = conf.load(defaults)
    config = kubeconfig.load(arguments.kubeconfig, arguments.context)
    kube = Kube(lambda: config, lambda: settings.kubernetes_timeout)
    cloud = None
    if entry := arguments.os_cloud or clouds_yaml.from_environment():
        cloud = clouds_yaml.named_cloud(
            entry, lambda: settings.openstack_timeout
        )
    served = reads.find_kind(kube, resource)
    if served is None:
        raise base.UsageError(
            f"This Kubernetes cluster does not serve {resource}."
        )
    namespace = arguments.namespace or config.namespace
    namespace = namespace if served.namespaced else ""
    raw = kube.get(served.kind, name, namespace)
    if raw is None:
        where = f" in namespace {namespace}" if namespace else ""
        raise base.UsageError(f"There is no {served.kind.name} {name}{where}.")
    engine = environment.engine(
        apply.Clients(kube, cloud, lambda: settings.helm_timeout)
    )
    found = reads.Family(kube, cloud, capi.read_object(served.kind, raw))
    decide = functools.partial(planner.decide, judge.Judge(judge.site_rules()))
    return NamedObject(kube, cloud, engine, Subject(found.observe, decide))
