import testtools

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.model import kinds

OLD = [{"type": "DrainingSucceeded", "status": "False"}]
NEW = [{"type": "Deleting", "status": "True"}]


def machine(**parts):
    return capi.read_object(
        kinds.MACHINE, {"metadata": {"name": "m"}, **parts}
    )


class ReadersTest(testtools.TestCase):
    def test_conditions_in_all_three_layouts(self):
        both = ["Deleting", "DrainingSucceeded"]
        for status, expected in (
            ({"conditions": OLD}, ["DrainingSucceeded"]),
            ({"conditions": OLD, "v1beta2": {"conditions": NEW}}, both),
            (
                {
                    "conditions": NEW,
                    "deprecated": {"v1beta1": {"conditions": OLD}},
                },
                both,
            ),
        ):
            found = machine(status=status).conditions
            self.assertEqual(expected, [condition.type for condition in found])

    def test_server_id_wherever_a_release_keeps_it(self):
        for parts, expected in (
            ({"spec": {"instanceID": "a"}}, "a"),
            ({"status": {"instanceID": "a"}}, "a"),
            ({"spec": {"providerID": "openstack:///a"}}, "a"),
            ({"spec": {"providerID": "openstack://region/a"}}, "a"),
            ({"spec": {"providerID": "aws:///zone/a"}}, ""),
        ):
            self.assertEqual(expected, machine(**parts).server_id)

    def test_drain_timeout(self):
        for spec, seconds in (
            ({"nodeDrainTimeout": "1h10m0s"}, 4200),
            ({"deletion": {"nodeDrainTimeoutSeconds": 5}}, 5),
            ({}, 0),
        ):
            self.assertEqual(seconds, machine(spec=spec).drain_timeout)
