"""Run the stuck scenarios on the real Cluster API and OpenStack provider.

CAPI_MANAGER and CAPO_MANAGER name the two managers' programs. CAPI_SOURCE
and CAPO_SOURCE name their source folders, which hold the manifests.
"""

from lab.real_controllers import run

# isort: split
import argparse
from pathlib import Path
import sys

from lab import programs
from lab import runner
from lab.real_cloud import install
from lab.real_controllers import catalog
from lab.real_controllers import namespace
from lab.real_controllers import releases
from lab.scenarios import playing

_PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "helm")


def _parse() -> argparse.Namespace:
    parser = runner.parser("real", __doc__)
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
    arguments.scenarios = playing.choose(parser, arguments, known, usual)
    return arguments


def main() -> int:
    arguments = _parse()
    core, provider = releases.find()
    if not namespace.is_entered():
        # Inside, nothing can be downloaded.
        for name in _PROGRAMS:
            programs.find(name)
        if arguments.real_cloud:
            install.everything()
        namespace.enter(["-m", "lab.real_controllers", *sys.argv[1:]])
    namespace.start_loopback()
    passed = run.run(
        core,
        provider,
        arguments.scenarios,
        arguments.jobs,
        arguments.record,
        arguments.real_cloud,
    )
    return runner.conclude(passed, len(arguments.scenarios))


if __name__ == "__main__":
    runner.main(main, releases.Missing, namespace.Refused)
