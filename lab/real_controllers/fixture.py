"""A lab whose Cluster API and providers are the real programs."""

from lab import fixture

# isort: split
from collections.abc import Mapping

from lab.magnum import fixture as magnum_fixture
from lab.real_cloud import cloud as clouds
from lab.real_cloud import fixture as openstack_fixture
from lab.real_controllers import controllers
from lab.real_controllers import releases
from lab.real_controllers import servers


class RealLab(fixture.Lab):
    """Nothing here can be seeded or settled: see :mod:`.stage`.

    :param real_time: see :class:`controllers.Controllers`.
    :param cloud: running services, in place of the stand-in.
    """

    def __init__(
        self,
        found: Mapping[str, releases.Release],
        real_time: bool,
        cloud: clouds.Cloud | None = None,
    ) -> None:
        super().__init__(generation="new")
        self._stand_in = None if cloud else self.cloud
        self.cloud = cloud or self.cloud
        self.kube = servers.Management()
        self.magnum = magnum_fixture.Magnum(
            self.kube, self.cloud, conf=cloud and openstack_fixture.CONF
        )
        self.controllers = controllers.Controllers(
            self.kube, self._stand_in, found, real_time
        )

    def _setUp(self) -> None:
        for part in (self.kube, self._stand_in, self.magnum, self.controllers):
            if part:
                self.useFixture(part)
        # With many clusters on few cores, the API server is that slow.
        self.magnum.configure(kubernetes_timeout=60)
        if self._stand_in:
            # A cluster's API is served on its floating IP.
            self._stand_in.public_range = "127.0.113.0/24"
