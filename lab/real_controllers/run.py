"""Run scenarios on one real lab, several at a time, and report them."""

from lab.real_controllers import fixture

# isort: split
import collections
from collections.abc import Sequence
import contextlib
from pathlib import Path
import threading

from lab import shared
from lab.real_cloud import services
from lab.real_controllers import recording
from lab.real_controllers import releases
from lab.real_controllers import stage
from lab.real_deployment import report
from lab.scenarios import playing
from lab.scenarios.stage import Scenario


def run(
    core: releases.Release,
    provider: releases.Release,
    chosen: Sequence[Scenario],
    jobs: int,
    recordings: Path | None,
    real_cloud: bool,
) -> int:
    """Return how many passed."""
    passed: list[Scenario] = []
    with contextlib.ExitStack() as stack:
        cloud, new_stage = None, stage.RealStage
        if real_cloud:
            started = services.Services(shared.folder())
            cloud = stack.enter_context(started).cloud
            new_stage = stage.RealCloudStage
            # Each compares the whole cloud, so they take turns.
            jobs = 1
        report.say(
            f"Starting Cluster API {core.series}, the OpenStack provider "
            f"{provider.series}, two API servers and Magnum."
        )
        lab = stack.enter_context(fixture.RealLab(core, provider, cloud))
        turns = stage.Turns(lab)
        recorder = recordings and recording.Recorder(lab, recordings)

        def work(queue: collections.deque[Scenario]) -> None:
            own = new_stage(lab, turns, recorder)
            with turns.lock:
                while queue:
                    scenario = queue.popleft()
                    if playing.play(own, scenario):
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
    return len(passed)
