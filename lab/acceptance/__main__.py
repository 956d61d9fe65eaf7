"""Run the acceptance steps: python -m lab.acceptance."""

from lab.acceptance import deployment

# isort: split
import sys
import time

from lab.acceptance import story
from lab.services import report


def main() -> None:
    started = time.monotonic()
    try:
        with deployment.Deployment() as site:
            steps = story.Story(site).steps
            for number, step in enumerate(steps, 1):
                with report.timed(f"{number}. {step.__doc__}"):
                    step()
    except Exception:
        report.keep_logs()
        raise
    seconds = time.monotonic() - started
    report.say(f"All {len(steps)} steps passed in {seconds:.0f} s.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
