"""Delete under load, with two real conductors."""

from lab.load import site as load_site

# isort: split
import functools

from lab import runner
from lab.load import scenarios
from lab.real_deployment import report


def _play(site: load_site.Site, name: str) -> None:
    scenario = scenarios.ALL[name]
    report.say(f"{name}: {scenario.__doc__}")
    report.say(f"    {scenario(site)}")


def run() -> int:
    parser = runner.parser("load", __doc__)
    parser.add_argument("--quick", action="store_true", help="a few of them")
    arguments = parser.parse_args()
    usual = scenarios.QUICK if arguments.quick else None
    names = runner.choose(parser, arguments, scenarios.ALL, usual)
    passed = 0
    report.say("Starting MySQL, RabbitMQ and Kubernetes")
    with load_site.Site() as site:
        for name in filter(names.__contains__, scenarios.ALL):
            if runner.attempt(name, functools.partial(_play, site, name)):
                passed += 1
            else:
                site.lab.kube.faults.clear()
    return runner.conclude(passed, len(names))


if __name__ == "__main__":
    runner.main(run)
