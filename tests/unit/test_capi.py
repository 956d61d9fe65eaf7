import testtools

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import objects

OLD = [{"type": "DrainingSucceeded", "status": "False"}]
NEW = [{"type": "Deleting", "status": "True"}]


def machine(**parts):
    return capi.read_object(
        kinds.MACHINE, {"metadata": {"name": "m"}, **parts}
    )


class ReadObjectTest(testtools.TestCase):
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

    def test_ready_only_where_the_status_says_so(self):
        for status, expected in (
            ({}, None),
            ({"ready": "true"}, None),
            ({"ready": False}, False),
            ({"ready": True}, True),
            ({"initialization": {}}, None),
            ({"initialization": {"provisioned": True}}, True),
            ({"initialization": {"controlPlaneInitialized": False}}, False),
        ):
            self.assertIs(expected, machine(status=status).ready, status)

    def test_no_conditions_give_no_facts(self):
        self.assertEqual(objects.Facts(), machine().facts)

    def test_failed_drain_in_either_style(self):
        old = OLD[0] | {"reason": "DrainingFailed", "message": "why"}
        vague = "Error draining Node, please check controller logs for errors"
        new = NEW[0] | {"reason": "DrainingNode", "message": vague}
        for conditions, message in (
            ([old], "why"),
            ([new, old], "why"),
            ([new], vague),
        ):
            found = machine(status={"conditions": conditions}).facts.deleting
            self.assertEqual(
                (objects.DeletionStep.DRAIN, message, True),
                (found.step, found.message, found.failed),
            )

    def test_only_the_controllers_own_words_show_no_connection(self):
        own = 'unable to get node n: Get "https://a/n": dial tcp 192.0.2.1'
        for message, expected in (
            (own, True),
            (own.replace("node n", "node other"), False),
            (f"admission webhook denied the request: {own}", False),
        ):
            old = OLD[0] | {"reason": "DrainingFailed", "message": message}
            status = {"conditions": [old], "nodeRef": {"name": "n"}}
            facts = machine(status=status).facts
            self.assertIs(expected, facts.drain_cannot_connect, message)
