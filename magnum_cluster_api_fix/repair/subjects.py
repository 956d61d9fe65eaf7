"""What is being repaired: a Magnum cluster, or any Kubernetes object."""

import abc
import contextlib
import datetime
import functools

from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.verdict import Deletion
from magnum_cluster_api_fix.model.verdict import Verdict
from magnum_cluster_api_fix.observe import family
from magnum_cluster_api_fix.repair.steps import Plan
from magnum_cluster_api_fix.rules import judge


class Subject(abc.ABC):
    kube: Kube
    # None where there is no cloud to ask.
    cloud: Cloud | None
    # None where its servers may be in any project that the cloud shows.
    project_id: str | None = None

    @abc.abstractmethod
    def look(self) -> list[Verdict]:
        """Read afresh. Empty once nothing is being deleted."""

    def hold(self) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def ensure_held(self) -> None:
        """Raise if others may be writing again."""
        return None

    def plan_request(self, plan: Plan, verdict: Verdict) -> bool:
        """Say whether the deletion is, or will be, under way."""
        return verdict.deletion.going

    def plan_row(self, plan: Plan, verdict: Verdict, *, clear: bool) -> None:
        """``clear``: the plan leaves no object and no server."""
        return None

    def condemned_since(self, deletion: Deletion) -> datetime.datetime | None:
        """Since when its objects are to go, whether terminating or not."""
        return None

    def nova_knows(self, obj: KubeObject) -> bool:
        """Whether no server in Nova means no infrastructure behind it."""
        return True


class ObjectSubject(Subject):
    def __init__(
        self,
        kube: Kube,
        cloud: Cloud | None,
        kind: kinds.Kind,
        name: str,
        namespace: str,
    ) -> None:
        self.kube, self.cloud = kube, cloud
        self.read = functools.partial(
            family.read, kube, cloud, kind, name, namespace
        )
        self.judge = judge.Judge(judge.load_rules())
        self._uid: str | None = None

    def look(self) -> list[Verdict]:
        found = self.read()
        if found.target is None:
            return []
        # A controller may make a namesake once it has gone.
        self._uid = self._uid or found.target.uid
        deletion = found.deletion
        if self._uid != found.target.uid or not (
            deletion.failures or deletion.going
        ):
            return []
        return [self.judge.judge(deletion)]

    def nova_knows(self, obj: KubeObject) -> bool:
        if self.cloud is None:
            return False
        if obj.provider_id:
            return bool(obj.server_id)
        infrastructure = [
            ref for ref in obj.references if ref.group == kinds.INFRASTRUCTURE
        ]
        if infrastructure:
            return all(r.kind.startswith("OpenStack") for r in infrastructure)
        return (
            obj.kind.name.startswith("OpenStack")
            or obj.kind in kinds.TREE
            or obj.kind.name in ("Machine", "MachineSet")
        )
