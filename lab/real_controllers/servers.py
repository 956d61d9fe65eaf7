"""The two API servers: the management cluster's and the workload's."""

from collections.abc import Iterable

from lab.kube import fixture
from lab.kube import kinds
from lab.kube.client import Object

_STANDARD = kinds.GENERATIONS["new"]
# The provider watches this kind of another project's.
_IMAGE = kinds.Kind("openstack.k-orc.cloud", "v1alpha1", "Image", "images")


class _Management(kinds.Generation):
    """Has only the kinds that no real manager brings."""

    @property
    def kinds(self) -> list[kinds.Kind]:
        return [_IMAGE]


class _Workload(kinds.Generation):
    @property
    def kinds(self) -> list[kinds.Kind]:
        return []


WORKLOAD = _Workload(**{**vars(_STANDARD), "name": "workload"})


class Management(fixture.Kube):
    """Its client speaks the versions that upstream's driver does."""

    def __init__(self) -> None:
        super().__init__(_STANDARD.name, proxied=False)
        self.generation = _Management(**{**vars(_STANDARD), "name": "real"})
        self.checks_objects = True

    def _setUp(self) -> None:
        super()._setUp()
        self.kinds |= {kind.name: kind for kind in _STANDARD.kinds}

    def list_together(self, names: Iterable[str]) -> list[Object]:
        """Leave out Secrets: they are large, and no step here reads them."""
        return super().list_together(n for n in names if n != "Secret")

    def collect_garbage(self) -> None:
        """Call it once every kind is there: it finds new ones only slowly."""
        self._start_garbage_collector()
