"""A lab whose Cluster API and OpenStack provider are the real programs."""

from lab import fixture

# isort: split
from lab.magnum import fixture as magnum_fixture
from lab.real_cloud import cloud as clouds
from lab.real_cloud import fixture as openstack_fixture
from lab.real_controllers import controllers
from lab.real_controllers import releases
from lab.real_controllers import servers


class RealLab(fixture.Lab):
    """Nothing here can be seeded or settled: see :mod:`.stage`.

    :param cloud: running services, in place of the stand-in.
    """

    def __init__(
        self,
        core: releases.Release,
        provider: releases.Release,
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
            self.kube, self._stand_in, core, provider
        )

    def _setUp(self) -> None:
        for part in (self.kube, self._stand_in, self.magnum, self.controllers):
            if part:
                self.useFixture(part)
