import importlib
import pkgutil

import testtools

from magnum_cluster_api_fix.rules import catalog
from tests import ways_out


class CatalogTest(testtools.TestCase):
    def test_every_cause_has_a_case(self):
        modules = (
            importlib.import_module(f"{ways_out.__name__}.{found.name}")
            for found in pkgutil.iter_modules(ways_out.__path__)
        )
        walked = {
            case.code
            for module in modules
            for case in getattr(module, "CASES", {}).values()
        }
        self.assertEqual({cause.code for cause in catalog.ALL}, walked)
