"""A lab whose Cluster API and OpenStack provider are the real programs."""

from lab import fixture

# isort: split
from lab.magnum import fixture as magnum_fixture
from lab.real import controllers
from lab.real import releases
from lab.real import servers


class RealLab(fixture.Lab):
    """Nothing here can be seeded or settled: see :mod:`lab.real.stage`."""

    def __init__(
        self, core: releases.Release, provider: releases.Release
    ) -> None:
        super().__init__(generation="new")
        self.kube = servers.Management()
        self.magnum = magnum_fixture.Magnum(self.kube, self.cloud)
        self.controllers = controllers.Controllers(
            self.kube, self.cloud, core, provider
        )
