"""Drive the whole stack with the openstack command."""

from lab.acceptance import deployment

# isort: split
from lab import runner
from lab.acceptance import story
from lab.real_deployment import report


def run() -> int:
    passed = 0
    with deployment.Deployment() as site:
        steps = story.Story(site).steps
        for number, step in enumerate(steps, 1):
            report.say(f"{number}. {step.__doc__}")
            # Each step builds on the one before.
            if not runner.attempt(f"step {number}", step):
                break
            passed += 1
    return runner.conclude(passed, len(steps))


if __name__ == "__main__":
    runner.main(run)
