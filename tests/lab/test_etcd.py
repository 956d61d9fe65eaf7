"""The lab's shortcut past the API server."""

from tests import base

_MIB = 2**20


class ReadTest(base.LabTestCase):
    plugin = False

    def test_more_than_one_answer_can_hold(self):
        names = [f"large-{number:02}" for number in range(12)]
        for name in names:
            self.lab.kube.create(
                "Secret",
                {
                    "metadata": {"name": name},
                    "stringData": {"padding": "x" * (_MIB // 2)},
                },
            )
        found = self.lab.kube.list_together(["Cluster", "Secret"])
        self.assertEqual(names, [obj["metadata"]["name"] for obj in found])
