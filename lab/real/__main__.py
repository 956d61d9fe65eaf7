"""Run the stuck scenarios on the real Cluster API and OpenStack provider.

CAPI_MANAGER and CAPO_MANAGER name the two managers' programs. CAPI_SOURCE
and CAPO_SOURCE name their source folders, which hold the manifests.
"""

from lab.real import run

# isort: split
import argparse
from pathlib import Path
import sys

from lab import programs
from lab.real import namespace
from lab.real import releases
from lab.scenarios import catalog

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
    if unknown := set(arguments.scenarios) - set(catalog.SCENARIOS):
        parser.error(f"no such scenario: {', '.join(sorted(unknown))}")
    return arguments


def main() -> int:
    arguments = _parse()
    if arguments.list:
        for name, scenario in catalog.SCENARIOS.items():
            print(f"{name:25}{scenario.summary}")
        return 0
    try:
        core, provider = releases.find()
        if not namespace.is_entered():
            # Inside, nothing can be downloaded.
            for name in _PROGRAMS:
                programs.find(name)
            namespace.enter(["-m", "lab.real", *sys.argv[1:]])
        namespace.start_loopback()
    except (
        releases.Missing,
        namespace.Refused,
        programs.InstallError,
    ) as error:
        print(error, file=sys.stderr)
        return 2
    names = dict.fromkeys(arguments.scenarios or catalog.SCENARIOS)
    chosen = [catalog.SCENARIOS[name] for name in names]
    try:
        passed = run.run(
            core, provider, chosen, arguments.jobs, arguments.record
        )
    except KeyboardInterrupt:
        return 130
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
