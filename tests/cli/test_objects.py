"""The incidents in their own shapes, with a kubeconfig and no Magnum."""

import yaml

from lab import foreign_incidents
from lab.fake_controllers import meta
from tests.cli import base
from tests.cli.base import NOW
from tests.cli.test_reading import walk


class ObjectTestCase(base.CommandTestCase):
    def setUp(self):
        super().setUp()
        config = yaml.safe_load(self.lab.kube.admin_kubeconfig.read_text())
        self.context = config["current-context"]
        config["contexts"].insert(0, {"name": "other", "context": {}})
        config["current-context"] = "other"
        self.kubeconfig = self.saved_on_windows("kubeconfig", config)
        clouds = {
            "lab": self.cloud_entry(),
            "admin": self.cloud_entry(admin=True),
            "other": {"auth": {}},
        }
        self.clouds = self.saved_on_windows("clouds.yaml", {"clouds": clouds})

    def on(self, stuck, command, *arguments, code, target=None):
        return self.bare(
            *(command, "--object", target or stuck.target),
            *("-n", stuck.namespace, "-f", "json"),
            *("--kubeconfig", self.kubeconfig, "--context", self.context),
            *arguments,
            code=code,
            OS_CLIENT_CONFIG_FILE=str(self.clouds),
            KUBECONFIG="/nonexistent",
        )

    def explain(self, stuck, *arguments, **more):
        result = self.on(stuck, "explain", *arguments, code=1, **more)
        (report,) = result.json["deletions"]
        return report

    def get(self, stuck):
        resource, name = stuck.target.split("/")
        kinds = self.lab.kube.kinds
        kind = next(k for k in kinds if kinds[k].resource == resource)
        return self.lab.kube.get(kind, name, stuck.namespace)


class ObjectTest(ObjectTestCase):
    def test_parent_gone(self):
        stuck = foreign_incidents.parent_gone(self.lab)
        leaf = "rosamachinepools.infrastructure.cluster.x-k8s.io/workers"
        for target in (stuck.target, leaf):
            self.assertEqual(
                "ROSAMachinePool workers cannot be deleted, because "
                "ROSACluster rosa, ROSAControlPlane rosa-control-plane went "
                "first.",
                self.explain(stuck, target=target)["causes"][0]["summary"],
            )
        # Nova knows nothing of another cloud's machines.
        unproven = self.on(stuck, "repair", "--os-cloud", "lab", *NOW, code=1)
        self.assertEqual([], unproven.steps("done"))
        self.assertIn("--infrastructure-gone", unproven.details("refused"))

        done = self.on(stuck, "repair", "--infrastructure-gone", *NOW, code=1)
        self.assertEqual(
            [
                ("release", "ROSAMachinePool workers"),
                ("release", "MachinePool workers"),
            ],
            done.steps("done"),
        )
        self.assertEqual([("release", "Cluster rosa")], done.steps("waiting"))
        self.assertEqual(
            [meta.FINALIZERS["Cluster"]],
            self.get(stuck)["metadata"]["finalizers"],
        )

    def test_paused_bastion(self):
        stuck = foreign_incidents.paused_bastion(self.lab)
        report = self.explain(stuck)
        self.assertFalse(report["deleting"])
        self.assertEqual(
            "Cluster API is paused for Cluster edge. A move would wait for "
            "OpenStackCluster edge, which waits for OpenStackServer "
            "edge-bastion, which the pause has frozen.",
            report["causes"][0]["summary"],
        )
        self.assertEqual(
            ["Cluster", "OpenStackCluster", "OpenStackServer"],
            [node["kind"] for node in walk(report["tree"])],
        )
        self.on(stuck, "repair", "--infrastructure-gone", *NOW, code=0)
        self.assertTrue(self.get(stuck)["spec"]["paused"])

    def test_never_provisioned(self):
        stuck = foreign_incidents.never_provisioned(self.lab)
        about = {"kind": "Machine", **self.get(stuck)["metadata"]}
        event = {
            "metadata": {"name": "failed"},
            "involvedObject": {
                key: about[key] for key in ("kind", "name", "namespace", "uid")
            },
            "reason": "FailedDelete",
            "message": "cannot unmarshal object into ports",
        }
        self.lab.kube.request(
            "POST", f"/api/v1/namespaces/{stuck.namespace}/events", event
        )
        report = self.explain(stuck)
        self.assertEqual("never-provisioned", report["causes"][0]["cause"])
        owner, machine = walk(report["tree"])
        self.assertEqual(
            ("MachineSet", "missing"), (owner["kind"], owner["state"])
        )
        self.assertEqual(
            ["Event FailedDelete: cannot unmarshal object into ports"],
            machine["notes"],
        )

        self.on(stuck, "repair", *NOW, code=1)
        namesake = self.lab.cloud.add_server(stuck.server_name)
        flags = ("--os-cloud", "lab", "--infrastructure-gone", *NOW)
        self.on(stuck, "repair", "--delete-servers", *flags, code=1)
        self.assertIsNotNone(self.get(stuck))
        self.lab.cloud.delete_server(self.lab.cloud.servers[namesake.id])
        # Nothing shows that this member's project is the machine's.
        self.on(stuck, "repair", "--os-cloud", "lab", *NOW, code=1)
        self.on(stuck, "repair", "--os-cloud", "admin", *NOW, code=0)
        self.assertIsNone(self.get(stuck))

    def test_cloud_refuses(self):
        stuck = foreign_incidents.cloud_refuses(self.lab)
        (cause, *_) = self.explain(stuck, "--os-cloud", "lab")["causes"]
        self.assertEqual("cloud-refused", cause["cause"])
        self.assertIn(foreign_incidents.REFUSAL, cause["summary"])

        flags = ("--os-cloud", "lab", "--delete-servers", *NOW)
        refused = self.on(stuck, "repair", *flags, code=1)
        self.assertIn("Nova refuses", refused.details("refused"))
        self.assertIsNotNone(self.get(stuck))
        sent = [
            r for r in self.lab.cloud.faults.requests if r.method == "DELETE"
        ]
        self.assertGreater(len(sent), 2)

        (server,) = self.lab.cloud.servers.values()
        server.refuse_delete = False
        self.on(stuck, "repair", *flags, code=0)
        self.assertEqual((None, {}), (self.get(stuck), self.lab.cloud.servers))

    def test_ports_and_volumes_with_a_machines_name_are_named_and_stay(self):
        stuck, cloud = (
            foreign_incidents.cloud_refuses(self.lab),
            self.lab.cloud,
        )
        (server,) = cloud.servers.values()
        server.refuse_delete, name = False, stuck.server_name
        # Gardener adds nothing to the name. Others add a suffix.
        named = [
            cloud.add_port(name),
            cloud.add_volume(name),
            cloud.add_port(f"{name}-0"),
            cloud.add_volume(f"{name}-root"),
        ]
        cloud.add_port(f"{name}2")
        cloud.add_port(f"{name}-2-0", device_id="another-server")
        before = {*cloud.ports, *cloud.volumes}
        flags = ("--os-cloud", "lab", "--delete-servers", "--older-than", "0")
        for applying, code in (((), 1), (("--apply",), 0)):
            result = self.on(stuck, "repair", *flags, *applying, code=code)
            self.assertCountEqual(
                [each.id for each in named],
                [each.split()[1] for each in result.json["stays"]],
            )
        self.assertIsNone(self.get(stuck))
        self.assertEqual(before, {*cloud.ports, *cloud.volumes})

    def test_control_planes_hook_stays_on_a_live_cluster(self):
        hook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup"
        cluster, kube = self.seed(), self.lab.kube
        name = cluster.names("Machine", "default-master")[0]
        kube.patch("Machine", name, {"metadata": {"annotations": {hook: ""}}})
        kube.delete("Machine", name)
        stuck = foreign_incidents.Stuck(
            f"machine/{name}", "magnum-system", None
        )
        flags = ("--lift-hook", "kcp-cleanup", "--infrastructure-gone")
        self.on(stuck, "repair", *flags, *base.NOW, code=1)
        self.assertIn(hook, meta.annotations(kube.get("Machine", name)))

    def test_rights_to_neither_clusters_nor_secrets(self):
        name = self.seed().names("OpenStackMachine")[0]
        self.lab.kube.faults.inject(403, path="/clusters$|/secrets")
        result = self.bare(
            *("explain", "--object", f"openstackmachine/{name}"),
            *("-n", "magnum-system", "--os-cloud", "admin"),
            code=1,
            OS_CLIENT_CONFIG_FILE=str(self.clouds),
        )
        self.assertIn("[forbidden]", result.out)

    def test_unknown_names(self):
        stuck = foreign_incidents.cloud_refuses(self.lab)
        for target, extra, word in (
            ("widgets.example.org/x", (), "does not serve"),
            (f"{stuck.target}-not", (), "There is no Machine"),
            (None, ("--context", "nil"), "no context nil"),
            (None, ("--os-cloud", "nil"), "no cloud nil"),
        ):
            result = self.on(stuck, "explain", *extra, code=2, target=target)
            self.assert_one_line(result, word)
