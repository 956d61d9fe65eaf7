"""Run scenarios on one real lab, several at a time, and report them."""

from lab.real import fixture

# isort: split
import collections
from collections.abc import Sequence
from pathlib import Path
import threading
import time
import traceback

from lab import shared
from lab.real import recording
from lab.real import releases
from lab.real import stage
from lab.scenarios.stage import Scenario
from lab.services import report


def run(
    core: releases.Release,
    provider: releases.Release,
    chosen: Sequence[Scenario],
    jobs: int,
    recordings: Path | None,
) -> bool:
    """Return whether all passed."""
    report.say(
        f"Starting Cluster API {core.series}, the OpenStack provider "
        f"{provider.series}, two API servers and Magnum."
    )
    passed: list[Scenario] = []
    try:
        with fixture.RealLab(core, provider) as lab:
            turns = stage.Turns(lab)
            recorder = recordings and recording.Recorder(lab, recordings)

            def work(queue: collections.deque[Scenario]) -> None:
                own = stage.RealStage(lab, turns, recorder)
                with turns.lock:
                    while queue:
                        scenario = queue.popleft()
                        if _play(own, scenario):
                            passed.append(scenario)

            # A group's scenario leaves its cluster to the next scenario.
            ordered = sorted(chosen, key=lambda one: one.whole_cluster)
            queue = collections.deque(s for s in ordered if not s.alone)
            threads = [
                threading.Thread(target=work, args=(queue,), daemon=True)
                for _ in range(jobs)
            ]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
            # In this thread, since a manager dies with the one that starts it.
            work(collections.deque(s for s in ordered if s.alone))
            (shared.folder() / "magnum.log").write_text(lab.magnum.logs.text)
    finally:
        if failed := len(chosen) - len(passed):
            report.keep_logs()
    report.say(f"{len(passed)} passed, {failed} failed")
    return not failed


def _play(own: stage.RealStage, scenario: Scenario) -> bool:
    started = time.monotonic()
    try:
        problems = own.play(scenario)
    except Exception:
        problems = [traceback.format_exc()]
    seconds = time.monotonic() - started
    verdict = "FAILED" if problems else "ok"
    report.say(f"{verdict:6} {scenario.name} ({seconds:.0f} s)")
    for problem in problems:
        report.say(f"       {problem}")
    return not problems
