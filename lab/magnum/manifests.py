"""Speeds up the YAML with which upstream builds a new cluster's add-ons."""

import functools
import types

import fixtures
import yaml

_MODULES = ("magnum_cluster_api.helm", "magnum_cluster_api.image_utils")


class CompiledYaml(fixtures.Fixture):
    """Has upstream use libyaml. Pure Python takes most of a create."""

    def _setUp(self) -> None:
        if not yaml.__with_libyaml__:
            return
        compiled = types.SimpleNamespace(**vars(yaml))
        compiled.safe_load_all = functools.partial(
            yaml.load_all, Loader=yaml.CSafeLoader
        )
        compiled.safe_dump_all = functools.partial(
            yaml.dump_all, Dumper=yaml.CSafeDumper
        )
        for module in _MODULES:
            self.useFixture(fixtures.MonkeyPatch(f"{module}.yaml", compiled))
