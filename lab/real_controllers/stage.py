"""Scenarios on the real managers, where waiting takes real time."""

from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Sequence
import contextlib
import subprocess
import threading
import time

from lab import cluster as lab_cluster
from lab.fake_controllers import store
from lab.real_cloud import stage as cloud_stage
from lab.real_controllers import fixture
from lab.real_controllers import recording
from lab.scenarios import stage

# In seconds, hurried and in real time. Magnum itself polls every 10.
_LOOK_EVERY = {False: 1, True: 4}
_POLL_EVERY = {False: 5, True: 10}
_HEALTH_EVERY = 60
# The provider looks at a load balancer that is going every 15 s.
_QUIET = 17
_BRIEF_TIMEOUT = 60
# Longer than the ten minutes that health checks give a new machine.
_REAL_TIME_TIMEOUT = 900


class Turns:
    """Lets one scenario's thread act at a time, and the others wait.

    Whoever waits also runs Magnum's polls.
    """

    def __init__(self, lab: fixture.RealLab) -> None:
        self._lab = lab
        self.lock = threading.Lock()
        self._next_read = self._next_poll = self._next_health = 0.0

    def objects(self) -> store.Snapshot:
        """Return the objects, which all threads read once a second."""
        if time.monotonic() > self._next_read:
            self._objects = store.Snapshot(self._lab.kube)
            self._next_read = time.monotonic() + 1
        return self._objects

    @contextlib.contextmanager
    def given_up(self) -> Iterator[None]:
        self.lock.release()
        try:
            yield
        finally:
            self.lock.acquire()

    def pause(self, real_time: bool) -> None:
        with self.given_up():
            time.sleep(_LOOK_EVERY[real_time])
            # Before waiting for the turn. Or on a busy machine every thread
            # would find a poll due, and none would get to its scenario.
            now = time.monotonic()
        self._lab.controllers.check_running()
        if now > self._next_poll:
            if real_time:
                self._lab.magnum.poll(check=False)
            else:
                stage.poll(self._lab)
            self._next_poll = time.monotonic() + _POLL_EVERY[real_time]
        if real_time and now > self._next_health:
            self._lab.magnum.poll_health(check=False)
            self._next_health = time.monotonic() + _HEALTH_EVERY


class RealStage(stage.Stage):
    lab: fixture.RealLab
    #: Seconds for one wait.
    timeout = 300

    def __init__(
        self,
        lab: fixture.RealLab,
        turns: Turns,
        recorder: recording.Recorder | None,
    ) -> None:
        super().__init__(lab)
        self._turns = turns
        self._recorder = recorder

    def new_cluster(self, name: str) -> lab_cluster.Cluster:
        return self.lab.create_cluster(name, project=name, wait=False)

    def reaches(
        self, check: Callable[[], object], brief: bool = False
    ) -> bool:
        if brief:
            return self.reaches_within(check, _BRIEF_TIMEOUT)
        if self.scenario.real_time:
            return self.reaches_within(check, _REAL_TIME_TIMEOUT)
        return self.reaches_within(check, self.timeout)

    def reaches_within(
        self, check: Callable[[], object], seconds: float
    ) -> bool:
        deadline = time.monotonic() + seconds
        while not check():
            if time.monotonic() > deadline:
                return False
            self._turns.pause(self.scenario.real_time)
        return True

    def settle(self) -> None:
        last, since = None, 0.0

        def is_quiet() -> bool:
            nonlocal last, since
            if (now := (self._versions(), self.inventory())) != last:
                last, since = now, time.monotonic()
            return time.monotonic() - since > _QUIET

        self.reaches(is_quiet)

    def run(self, argv: Sequence[str]) -> subprocess.CompletedProcess[str]:
        # The poll rewrites the lab's own file while the command starts.
        conf = self.lab.magnum.conf_path.with_name(f"{self.project}.conf")
        conf.write_text(self.lab.magnum.conf_text())
        with self._turns.given_up():
            return stage.run_command(conf, argv)

    def is_stuck(self, named: str, right: str) -> None:
        if self._recorder:
            self._recorder.write(
                self.scenario.side,
                self.scenario.name,
                self.cluster,
                self.group,
                seconds=time.monotonic() - self.requested,
                named=named,
                right=right,
            )

    def _versions(self) -> list[str]:
        """Return what changes with the cluster's objects.

        Not the Cluster: controllers keep writing errors to it as they retry.
        """
        objects = self._turns.objects()
        return [
            obj["metadata"]["resourceVersion"]
            for kind in store.KINDS
            for obj in objects.of_cluster(self.cluster.stack_id, kind)
            if kind != "Cluster"
        ]


class RealCloudStage(cloud_stage.CloudStage, RealStage):
    """The managers and the cloud are both real."""

    # On two busy cores, a create takes more than five minutes.
    timeout = 900
