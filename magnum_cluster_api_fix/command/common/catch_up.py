"""Waiting, between a repair's stages, for the cloud and the controllers."""

from collections.abc import Callable
import contextlib

import tenacity

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model.cloud import Resource
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.snapshot import Snapshot

# Each is a number of looks, and the pause between them.
_FOR_THE_CLOUD = 40, tenacity.wait_exponential(multiplier=0.25, max=3)
_FOR_THE_CONTROLLERS = 10, tenacity.wait_fixed(0.2)


def _while(
    remains: Callable[[], bool], patience: tuple[int, tenacity.wait.wait_base]
) -> None:
    # The next look at everything reports what is down.
    with contextlib.suppress(errors.ServiceError, tenacity.RetryError):
        tenacity.Retrying(
            retry=tenacity.retry_if_result(bool),
            stop=tenacity.stop_after_attempt(patience[0]),
            wait=patience[1],
        )(remains)


class CatchUp:
    def __init__(
        self,
        kube: Kube,
        cloud: Cloud | None,
        tell: Callable[[str], None] = lambda line: None,
    ) -> None:
        """Wait for the controllers and, if there is one, for the cloud."""
        self._kube, self._cloud, self._tell = kube, cloud, tell

    def __call__(self, snapshot: Snapshot, done: list[Step]) -> None:
        if self._cloud is not None:
            self._await_cloud(self._cloud, done)
        if snapshot.scope is None and any(
            s.stage <= Stage.RELEASE for s in done
        ):
            going = [obj for obj in snapshot.all_seen if obj.terminating]
            self._await_controllers(going)

    def _await_cloud(self, cloud: Cloud, done: list[Step]) -> None:
        going: list[Resource] = [
            action.resource
            for step in done
            for action in step.unskipped
            if isinstance(action, actions.DeleteResource)
            and action.resource.api.goes_slowly
        ]
        told: set[str] = set()

        def remain() -> bool:
            going[:] = filter(
                None,
                (cloud.in_region(r.region).get(r.api, r.id) for r in going),
            )
            for resource in going:
                if resource.id not in told:
                    told.add(resource.id)
                    service = resource.api.service.value
                    self._tell(
                        f"Waiting for {service} to delete {resource.title}."
                    )
            return bool(going)

        _while(remain, _FOR_THE_CLOUD)

    def _await_controllers(self, held: list[KubeObject]) -> None:
        def exists(obj: KubeObject) -> bool:
            raw = self._kube.get(obj.kind, obj.name, obj.namespace)
            return fields.text(raw, "metadata", "uid") == obj.uid

        def remain() -> bool:
            while held and not exists(held[-1]):
                held.pop()
            return bool(held)

        _while(remain, _FOR_THE_CONTROLLERS)
