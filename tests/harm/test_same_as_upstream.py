"""The same requests and outages end alike with the package on and off."""

import base64
import collections
import contextlib
import json
import random
import re

from lab.fake_cloud import state
from lab.fake_controllers import meta
from tests import lanes
from tests.cli.base import TREE
from tests.functional.base import UUID
from tests.functional.base import WORKER
from tests.harm import base
from tests.harm import outages

SEEDS = range(8 if lanes.EXHAUSTIVE else 2)
OUTAGES = ("none", "kubernetes", "cloud", "cluster away", "not ready", "boot")
# Reasons and times may differ; the others differ between any two records.
IGNORED = (
    "status_reason",
    "created_at",
    "updated_at",
    "id",
    "trustee_password",
)


def story(seed):
    """Return steps: a request, its arguments, and the outage after it."""
    chance, groups = random.Random(seed), [WORKER]
    requests = ["create_group", "resize", "update_group", "upgrade"]
    requests += chance.choices(requests[:3], k=1)
    chance.shuffle(requests)
    troubles = chance.sample(OUTAGES, len(OUTAGES))
    # A real create is slow, so only every other story has one.
    steps = [
        ("seed", {}, "none") if seed % 2 else ("create", {}, troubles.pop())
    ]
    for request in requests:
        name = chance.choice(groups)
        if request == "create_group":
            groups.append(name := f"group-{len(groups)}")
        arguments = {
            "create_group": {"name": name, "node_count": chance.randint(0, 2)},
            "resize": {"name": name, "node_count": chance.randint(0, 2)},
            "update_group": {"name": name, "max_node_count": 2 + len(steps)},
            "upgrade": {},
        }[request]
        steps.append((request, arguments, troubles.pop()))
    return steps


class SameAsUpstreamTest(base.HarmTestCase):
    @contextlib.contextmanager
    def outage(self, what, cluster):
        lab = self.lab
        with contextlib.ExitStack() as stack:
            if what == "kubernetes":
                lab.kube.faults.inject(500, path="cluster.x-k8s.io")
                stack.callback(lab.kube.faults.clear)
            elif what == "cloud":
                lab.cloud.faults.inject(500, path="^/(?!identity)")
                stack.callback(lab.cloud.faults.clear)
            elif what == "cluster away":
                stack.enter_context(outages.cluster_away(lab, cluster))
            elif what == "not ready":
                lab.controllers.settle()
                stack.enter_context(outages.cluster_not_ready(lab, cluster))
            elif what == "boot":
                stack.callback(cluster.hold("boot"))
                lab.controllers.settle()
            yield

    def play(self, steps, plugin):
        """Return how things stand after each step has settled."""
        self.lab.magnum.restart(plugin)
        seen = []
        for request, arguments, trouble in steps:
            self.lab.magnum.clear_notifications()
            if request == "create":
                cluster = self.lab.create_cluster("same", wait=False)
            elif request == "seed":
                cluster = self.lab.seed_cluster("same")
            else:
                getattr(cluster, request)(**arguments)
            with self.outage(trouble, cluster):
                self.lab.magnum.poll(check=False)
                during = cluster.row().status
            self.lab.run(check=False)
            seen.append({"during the outage": during, **self.outcome(cluster)})
        # Or the other side would go on polling it.
        self.strip(cluster)
        cluster.row().destroy()
        return seen

    def outcome(self, cluster):
        records = {"cluster": cluster.row(), **cluster.groups()}
        found = {
            f"{name}.{field}": record[field]
            for name, record in records.items()
            for field in record.fields
            if field not in (*IGNORED, "cluster_template")
        }
        spec = cluster.object()["spec"]
        for variable in spec["topology"].pop("variables"):
            name, value = variable["name"], variable["value"]
            # Old drivers put the cluster's own credential there, encoded.
            if name == "cloudControllerManagerConfig":
                value = base64.b64decode(value).decode()
            found[f"variable {name}"] = value
        found["spec"] = spec
        for kind in (*TREE, "KubeadmControlPlane", "Secret", "Lease"):
            found[kind] = collections.Counter(
                meta.dig(obj, "metadata", "labels", meta.GROUP) or ""
                for obj in cluster.objects(kind)
            )
        found["servers"] = sorted(
            (server.group, server.flavor, server.status)
            for server in cluster.servers()
        )
        found["server groups"] = sorted(
            group.name for group in cluster.server_groups()
        )
        found["notifications"] = self.completions()
        text = json.dumps(found, default=str, sort_keys=True)
        for image in state.where(self.lab.cloud.images):
            text = text.replace(image.id, image.name)
        # Generated names, with the suffix that some have.
        text = re.sub(rf"{cluster.stack_id}(-\w{{5}}(?=\"))?", "STACK", text)
        return json.loads(UUID.sub("UUID", text))

    def assert_same(self, seed):
        steps = story(seed)
        sides = self.play(steps, False), self.play(steps, True)
        differences = [
            f"{step}, {key}: upstream {off.get(key)}, ours {on.get(key)}"
            for step, off, on in zip(steps, *sides, strict=True)
            for key in sorted({*off, *on})
            if off.get(key) != on.get(key)
        ]
        self.assertEqual([], differences)


def _test_of(seed):
    return lambda self: self.assert_same(seed)


# A test each, so that the stories get empty labs and can run side by side.
for _seed in SEEDS:
    setattr(SameAsUpstreamTest, f"test_story_{_seed}", _test_of(_seed))
