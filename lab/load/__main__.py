"""Run load scenarios on the installed stack: python -m lab.load."""

from lab.load import site as load_site

# isort: split
import argparse
import sys
import traceback

from lab.load import scenarios
from lab.services import report


def main() -> int:
    names = _chosen()
    failed = 0
    report.say("Starting MySQL, RabbitMQ and Kubernetes")
    with load_site.Site() as site:
        for name in names:
            scenario = scenarios.ALL[name]
            try:
                with report.timed(f"{name}: {scenario.__doc__}"):
                    report.say(f"    {scenario(site)}")
            except Exception:
                failed += 1
                report.say(f"    FAILED\n{traceback.format_exc()}")
                site.lab.kube.faults.clear()
        if failed:
            report.keep_logs()
    report.say(f"{len(names) - failed} passed, {failed} failed")
    return 1 if failed else 0


def _chosen() -> list[str]:
    known = ", ".join(scenarios.ALL)
    parser = argparse.ArgumentParser(prog="tools/run load")
    parser.add_argument("names", nargs="*", metavar="SCENARIO", help=known)
    parser.add_argument("--quick", action="store_true", help="a few of them")
    args = parser.parse_args()
    if unknown := set(args.names) - set(scenarios.ALL):
        parser.error(f"{min(unknown)!r} is not one of {known}")
    wanted = args.names or (scenarios.QUICK if args.quick else scenarios.ALL)
    return [name for name in scenarios.ALL if name in wanted]


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
