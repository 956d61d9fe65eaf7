"""What a cluster and its seeding need of a lab."""

from typing import Protocol

from lab.fake_cloud import fixture as cloud_fixture
from lab.fake_controllers import fixture as controllers_fixture
from lab.kube import fixture as kube_fixture
from lab.magnum import fixture as magnum_fixture


class Parts(Protocol):
    kube: kube_fixture.Kube
    cloud: cloud_fixture.Cloud
    magnum: magnum_fixture.Magnum
    controllers: controllers_fixture.Controllers
