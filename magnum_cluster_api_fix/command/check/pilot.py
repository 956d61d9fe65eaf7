"""Whether the conductors manage the projects that the operator meant."""

from collections.abc import Iterator
import glob
import os

from oslo_config import cfg

from magnum_cluster_api_fix import conf
from magnum_cluster_api_fix.command.common import stranded
from magnum_cluster_api_fix.decide.whose import drivers
from magnum_cluster_api_fix.driver import runtime as runtimes
from magnum_cluster_api_fix.driver.runtime import Runtime


def unknown_options() -> Iterator[str]:
    """Yield each line that is meant for the package, and that it never reads.

    oslo.config ignores such a line, so a pilot would be the whole cloud.
    """
    known = {opt.name for opt in conf.list_opts()[0][1]}
    paths = [os.path.expanduser(path) for path in cfg.CONF.config_file]
    for folder in cfg.CONF.config_dirs:
        paths += sorted(glob.glob(f"{glob.escape(folder)}/*.conf"))
    for path in paths:
        sections: dict[str, dict[str, list[str]]] = {}
        cfg.ConfigParser(path, sections).parse()
        for section, values in sections.items():
            for name in values:
                if section.lower() == conf.GROUP:
                    is_lost = name not in known
                else:
                    spelled = section.lower().replace("-", "_")
                    is_lost = name == "projects" or conf.GROUP in spelled
                if is_lost:
                    yield f"[{section}] {name} in {path} is not an option."


def unknown_projects(runtime: Runtime) -> list[str]:
    """Return the listed projects that have no cluster, and do not exist."""
    used = {record.project_id for record in runtime.conductor.clusters.all()}
    ids = set(map(drivers.canonical, runtimes.settings().projects or ()))
    unused = ids - set(map(drivers.canonical, used))
    return sorted(filter(runtime.cloud.project_is_gone, unused))


def stranded_clusters(runtime: Runtime) -> list[str]:
    """Return the clusters that were left out, and not handed back."""
    return [
        record.uuid
        for record in runtime.conductor.clusters.all()
        if not record.is_managed and any(stranded.in_cluster(record))
    ]
