"""A lab whose cloud is the real services."""

from lab import fixture

# isort: split
from typing import Any
from unittest import mock

from lab.fake_controllers import fixture as controllers_fixture
from lab.real_cloud import cloud
from lab.real_cloud import provider

#: For magnum.conf. The services share the processor with all the rest.
CONF = {"cluster_api_fix": {"openstack_timeout": 120}}


class OpenStackLab(fixture.Lab):
    """Magnum is real, and the simulated controllers call the real APIs.

    ``cloud`` is not the stand-in, so nothing that reads its tables works:
    seeding, ``run``, and a cluster's ``servers`` or ``add_balancer``.
    :class:`lab.real_cloud.stage.CloudStage` has what takes their place.
    """

    cloud: cloud.Cloud

    def __init__(self, real: cloud.Cloud, **options: Any) -> None:
        defaults = {"proxied": False, "conf": CONF}
        super().__init__(identity=real.identity, **defaults | options)
        # The simulated core needs one. It stays empty, and is in no catalog.
        self._stand_in, self.cloud = self.cloud, real

    def _setUp(self) -> None:
        for part in (self.kube, self._stand_in, self.magnum, self.controllers):
            self.useFixture(part)
        patch = mock.patch.dict(
            controllers_fixture._CONTROLLERS,
            provider.Provider(self.cloud.identity).controllers,
        )
        patch.start()
        self.addCleanup(patch.stop)
