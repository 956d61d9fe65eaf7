import testtools
from testtools import content

from lab import fixture


class LabTestCase(testtools.TestCase):
    """Gives each test an empty lab as ``self.lab``."""

    #: False runs upstream's driver alone.
    plugin = True
    #: None follows the installed driver.
    generation = None
    #: More arguments for Lab.
    lab_options = ()

    def setUp(self):
        super().setUp()
        self.lab = self.useFixture(
            fixture.Lab(self.plugin, self.generation, **dict(self.lab_options))
        )
        self.addOnException(self._attach_log)

    def _attach_log(self, exc_info):
        self.addDetail("log", content.text_content(self.lab.magnum.logs.text))
