"""Which clusters are the package's own."""

from magnum_cluster_api_fix.command.check import command
from magnum_cluster_api_fix.decide.whose import drivers
from magnum_cluster_api_fix.model.records import Driver
from magnum_cluster_api_fix.model.records import Template
from tests.unit import builders as b
from tests.unit import tables

UBUNTU, COREOS = ("vm", "ubuntu", "kubernetes"), ("vm", "coreos", "kubernetes")
OURS = Driver("capi", True, frozenset([UBUNTU]))
HELM = Driver("helm", False, frozenset([UBUNTU]))
HEAT = Driver("heat", False, frozenset([COREOS]))
BROKEN = Driver("broken")
HEAT_ID = "5d12f6fd-a196-4bf0-ae4c-1f639a523a52"
ANY, NAMED = Template(UBUNTU), Template(UBUNTU, "capi")
UNUSABLE = ", which is missing, disabled or does not load"

OWNERS = {
    "upstream alone": ([OURS], ANY, b.STACK, None),
    "no stack_id yet": ([HELM, OURS], ANY, None, None),
    "beside Heat": ([OURS, HEAT], ANY, b.STACK, None),
    "Heat's": ([OURS, HEAT], Template(COREOS), HEAT_ID, "driver heat"),
    "Heat was removed": (
        [OURS],
        Template(COREOS),
        HEAT_ID,
        f"driver for coreos{UNUSABLE}",
    ),
    "Heat's, with our template": (
        [OURS, HEAT],
        ANY,
        HEAT_ID,
        "driver Heat, by its stack_id",
    ),
    "the last claim wins": ([OURS, HELM], ANY, b.STACK, "driver helm"),
    "the template names ours": ([OURS, HELM], NAMED, b.STACK, None),
    "it names another": (
        [HELM, OURS],
        Template(UBUNTU, "helm"),
        b.STACK,
        "driver helm",
    ),
    "it names one that does not load": (
        [Driver("capi", True)],
        NAMED,
        b.STACK,
        f"driver capi{UNUSABLE}",
    ),
    "old form of stack_id": ([OURS], ANY, "mine-abcdefghijkl", None),
    "that, with a rival": (
        [HELM, OURS],
        ANY,
        "mine-abcdefghijkl",
        "driver helm, by its stack_id",
    ),
    "that, with a broken driver": (
        [BROKEN, OURS],
        ANY,
        "mine-abcdefghijkl",
        "driver broken, by its stack_id",
    ),
    "nearly upstream's form": (
        [HELM, OURS],
        ANY,
        f"{b.STACK}f",
        "driver helm, by its stack_id",
    ),
}


class DriversTest(tables.TableTestCase):
    def test_owner(self):
        def owner(installed, template, stack_id):
            record = b.record(template=template, stack_id=stack_id)
            return drivers.other_owner(record, installed)

        self.check(owner, OWNERS)

    def test_contested_templates(self):
        self.assertEqual({}, command.contested_templates([OURS, HEAT, BROKEN]))
        self.assertEqual(
            {"ubuntu": ["capi", "helm"]},
            command.contested_templates([OURS, HELM]),
        )
