"""The lab's shortcut past the API server."""

from lab.fake_controllers import store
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

    def test_later_read_shows_what_came_changed_and_went(self):
        kube, kind = self.lab.kube, "Machine"
        for name in "abc":
            kube.create(kind, {"metadata": {"name": name}})
        kube.list_together([kind])
        kube.delete(kind, "a")
        kube.annotate(kind, "b", "seen")
        kube.create(kind, {"metadata": {"name": "d"}})
        self.assertEqual(kube.list(kind), kube.list_together([kind]))


class WriteTest(base.LabTestCase):
    plugin = False
    KIND = "Machine"

    def setUp(self):
        super().setUp()
        self.kube = self.lab.kube
        for name in ("direct", "served"):
            metadata = {"name": name, "finalizers": ["example.org/a"]}
            self.kube.create(self.KIND, {"metadata": metadata, "spec": {}})

    def read(self):
        snapshot = store.Snapshot(self.kube)
        return snapshot, snapshot.get(self.KIND, "direct")

    def assert_alike(self):
        def essence(obj):
            metadata = obj["metadata"]
            fields = ("generation", "finalizers", "deletionGracePeriodSeconds")
            return [
                obj
                | {"metadata": sorted(metadata.keys() - {"managedFields"})},
                *map(metadata.get, fields),
            ]

        direct, served = map(essence, self.kube.list(self.KIND))
        self.assertEqual(served, direct)

    def test_each_write_ends_as_through_the_api_server(self):
        for method, *body in (
            ("patch", {"spec": {"version": "v1.27.4"}}),
            ("patch", {"metadata": {"labels": {"colour": "blue"}}}),
            ("patch_status", {"phase": "Running"}),
            ("delete",),
        ):
            snapshot, obj = self.read()
            getattr(snapshot, method)(obj, *body)
            getattr(self.kube, method)(self.KIND, "served", *body)
            self.assert_alike()
        snapshot, obj = self.read()
        snapshot.patch(obj, {"metadata": {"finalizers": []}})
        self.assertEqual(["served"], self.kube.names(self.KIND))

    def test_somebody_elses_write_is_not_lost(self):
        snapshot, obj = self.read()
        theirs = ["example.org/a", "example.org/b"]
        self.kube.patch(
            self.KIND, "direct", {"metadata": {"finalizers": theirs}}
        )
        snapshot.patch(obj, {"metadata": {"finalizers": []}})
        snapshot.patch_status(obj, {"phase": "Running"})
        found = self.kube.get(self.KIND, "direct")
        self.assertEqual(theirs, found["metadata"]["finalizers"])
        self.assertEqual({"phase": "Running"}, found["status"])
