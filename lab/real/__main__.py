"""Run the stuck scenarios on the real Cluster API and OpenStack provider.

CAPI_MANAGER and CAPO_MANAGER name the two managers' programs. CAPI_SOURCE
and CAPO_SOURCE name their source folders, which hold the manifests.
"""

from lab.real import run

# isort: split
import argparse
from pathlib import Path
import sys

from lab import processes
from lab import programs
from lab.openstack import install
from lab.real import catalog
from lab.real import namespace
from lab.real import releases
from lab.scenarios import playing

_PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "helm")


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/run real --", description=__doc__
    )
    parser.add_argument(
        "scenarios", nargs="*", metavar="SCENARIO", help="by default, all"
    )
    parser.add_argument(
        "--list", action="store_true", help="name the scenarios and stop"
    )
    parser.add_argument(
        "--cloud",
        choices=("stand-in", "real"),
        default="stand-in",
        help="real starts OpenStack's services, and has scenarios of its own "
        "(default: %(default)s)",
    )
    parser.add_argument(
        "--jobs",
        type=int,
        default=6,
        choices=range(1, 10),
        metavar="1-9",
        help="how many scenarios run at a time (default: %(default)s)",
    )
    parser.add_argument(
        "--record",
        type=Path,
        metavar="FOLDER",
        help="write each stuck state there as JSON",
    )
    arguments = parser.parse_args()
    arguments.real_cloud = arguments.cloud == "real"
    known = usual = catalog.SCENARIOS
    if arguments.real_cloud:
        known, usual = catalog.ALL_ON_REAL_CLOUD, catalog.ON_REAL_CLOUD
        if arguments.record:
            parser.error("--record reads the stand-in cloud")
    if unknown := set(arguments.scenarios) - set(known):
        parser.error(
            f"no such scenario on the {arguments.cloud} cloud: "
            f"{', '.join(sorted(unknown))}"
        )
    names = dict.fromkeys(arguments.scenarios or usual)
    arguments.scenarios = [known[name] for name in names]
    return arguments


def main() -> int:
    arguments = _parse()
    if arguments.list:
        playing.list_all(arguments.scenarios)
        return 0
    try:
        core, provider = releases.find()
        if not namespace.is_entered():
            # Inside, nothing can be downloaded.
            for name in _PROGRAMS:
                programs.find(name)
            if arguments.real_cloud:
                install.everything()
            namespace.enter(["-m", "lab.real", *sys.argv[1:]])
        namespace.start_loopback()
    except (
        releases.Missing,
        namespace.Refused,
        programs.InstallError,
    ) as error:
        print(error, file=sys.stderr)
        return 2
    try:
        passed = run.run(
            core,
            provider,
            arguments.scenarios,
            arguments.jobs,
            arguments.record,
            arguments.real_cloud,
        )
    except processes.ProcessError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
