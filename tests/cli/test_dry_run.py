"""For any trouble and any flags, --apply writes just what its dry run lists.

The controllers stand still, as a dry run supposes.
"""

import itertools
import random

from lab import foreign_incidents
from lab.fake_cloud import state
from lab.scenarios import incidents
from tests import lanes
from tests.cli import clouds
from tests.cli import test_leftovers
from tests.cli import test_objects
from tests.cli import test_teardown
from tests.functional.base import GROUP

HOOK = "pre-drain.delete.hook.machine.cluster.x-k8s.io/backup"
YOUNG = ("--older-than", "0")
OF_ANY = (
    YOUNG,
    ("--unpause",),
    ("--skip-drain",),
    ("--delete-servers",),
    ("--lift-hook", "backup"),
    ("--remove-finalizer", "example.org/backup"),
)
OF_REPAIR = (*OF_ANY, ("--teardown",), ("--teardown", "--delete-addresses"))
OF_OBJECTS = (*OF_ANY, ("--infrastructure-gone",), ("--os-cloud", "admin"))
OF_LEFTOVERS = (
    ("--delete-volumes",),
    ("--delete-addresses",),
    ("--delete-credentials",),
)
ROUNDS = 4 if lanes.EXHAUSTIVE else 1


def flag_sets(seed, flags):
    """Some of the flags and then all, so that each gets to do its work."""
    some = random.Random(seed).sample(flags, len(flags) // 3)
    return [[*itertools.chain(*each)] for each in (some, flags)]


def changes(result, wanted):
    steps = (s for s in result.json["steps"] if s["state"] == wanted)
    return sorted(change for step in steps for change in step["changes"])


class Comparison:
    def records(self):
        return {
            (row.uuid, row.name): (row.status, row.status_reason)
            for cluster in self.lab.clusters()
            for row in (cluster.row(), *cluster.groups().values())
        }

    def writes_of(self, run):
        """Return the result, and the names or IDs of all that was written."""
        logs = (self.lab.kube.faults, self.lab.cloud.faults)
        for log in logs:
            log.clear_log()
        before = self.records()
        result = run()
        after = self.records()
        # The lock, the audit's Events, and logging in.
        others = ("/leases", "/events", "/tokens")
        written = [
            set(request.path.split("/"))
            for log in logs
            for request in log.requests
            if request.method != "GET"
            and not any(part in request.path for part in others)
        ]
        written += (set(k) for k in before if before[k] != after.get(k))
        return result, written

    def assert_as_planned(self, run):
        """Return the changes that were made."""
        # Neutron takes an interface off through its router.
        owner = "network:router_interface"
        ports = state.where(self.lab.cloud.ports, device_owner=owner)
        routers = [port.device_id for port in ports]
        plan, written = self.writes_of(run)
        self.assertEqual([], written)
        bound = ("--plan", plan.json["fingerprint"], "--apply")
        done, written = self.writes_of(lambda: run(*bound))
        made = changes(done, "done")
        # Nova has deleted these with their servers.
        gone = [
            change
            for change in set(changes(plan, "planned")) - set(made)
            if change.startswith("delete volume ")
            and change.split()[2] not in self.lab.cloud.volumes
        ]
        self.assertEqual(changes(plan, "planned"), sorted(made + gone))
        self.assertEqual([], done.steps("failed"))
        words = {w.strip("(),") for change in made for w in change.split()}
        words.update(routers)
        self.assertEqual([], [each for each in written if not each & words])
        self.assert_proofs_hold(made)
        return made

    def compare(self, seed, flags, run):
        made = []
        for words in flag_sets(seed, flags):
            made += self.assert_as_planned(
                lambda *more, words=words: run(*words, *more)
            )
        self.assertNotEqual([], made)

    def assert_proofs_hold(self, made):
        """Nothing was released or dropped that has a server in the cloud."""
        running = [server.name for server in self.lab.cloud.servers.values()]
        for change in made:
            if change.startswith("remove finalizer") and (
                "example.org" not in change
            ):
                self.assertNotIn(change.split()[-1], running, change)
            if change == f"destroy the record of node group {GROUP}":
                self.assertEqual([], [n for n in running if GROUP in n])


class RepairTest(Comparison, test_teardown.TeardownTestCase):
    def hooked(self, lab):
        cluster, _ = self.draining()
        (name,) = cluster.names("Machine", GROUP)
        lab.kube.patch(
            "Machine", name, {"metadata": {"annotations": {HOOK: ""}}}
        )
        cluster.pause()
        return cluster

    def credential_gone(self, lab):
        cluster = self.furnished()
        self.without_provider(cluster)
        return cluster

    def request_not_begun(self, lab):
        cluster = self.seed()
        cluster.set_group(GROUP, status="DELETE_IN_PROGRESS")
        self.age(cluster, minutes=5)
        return cluster

    def check(self, seed, make):
        made = make(self, self.lab)
        cluster = getattr(made, "cluster", made)
        self.compare(seed, OF_REPAIR, self.unless_gone(cluster))

    def unless_gone(self, cluster):
        def run(*words):
            named = [cluster.uuid] if cluster.row() else ["--all"]
            return self.command(
                "repair", *named, *words, "-f", "json", code=(0, 1)
            )

        return run

    def test_reset_status(self):
        cluster = self.seed()
        cluster.set_row(status="UPDATE_FAILED")
        self.compare(0, [("--reset-status",)] * 3, self.unless_gone(cluster))

    def test_abandon(self):
        cluster = self.seed()
        self.strip(cluster)

        run = self.unless_gone(cluster)
        made = self.assert_as_planned(lambda *more: run("--abandon", *more))
        self.assertEqual(1, len(made))

    def test_credential(self):
        cluster, _ = self.draining()
        path = self.saved_on_windows(
            "clouds.yaml", {"clouds": {"x": self.cloud_entry()}}
        )
        flags = [("--credential", path, "--replace-nodes")]
        self.compare(0, flags, self.unless_gone(cluster))


class LeftoversTest(Comparison, test_leftovers.LeftoversTestCase):
    def check(self, seed, make):
        cloud, dead = self.lab.cloud, self.dropped()
        clouds.add_claim(cloud, dead)
        clouds.add_services_group(cloud, dead)
        clouds.add_look_alikes(cloud, "kube-other")
        clouds.make_old(cloud, hours=1)
        make(cloud)
        self.compare(
            seed,
            OF_LEFTOVERS,
            lambda *words: self.leftovers(
                dead.uuid, "--delete", *YOUNG, *words, code=(0, 1)
            ),
        )


class ObjectTest(Comparison, test_objects.ObjectTestCase):
    def check(self, seed, make):
        stuck = make(self.lab)

        def run(*words):
            return self.on(stuck, "repair", *words, code=(0, 1))

        made = []
        for words in flag_sets(seed, OF_OBJECTS):
            if self.get(stuck):
                made += self.assert_as_planned(
                    lambda *more, words=words: run(*words, *more)
                )
        self.assertNotEqual([], made)


def detach_addresses(cloud):
    for address in cloud.floating_ips.values():
        address.port_id = None


def cloud_refused(lab):
    """No read foretells a refusal; test_objects has one that goes on."""
    stuck = foreign_incidents.cloud_refuses(lab)
    for server in lab.cloud.servers.values():
        server.refuse_delete = False
    return stuck


def _incident(make):
    return lambda self, lab: make(lab)


WORLDS = {
    RepairTest: {
        "hooked": RepairTest.hooked,
        "credential_gone": RepairTest.credential_gone,
        "request_not_begun": RepairTest.request_not_begun,
        "parent_gone": _incident(incidents.parent_gone),
        "never_provisioned": _incident(incidents.never_provisioned),
    },
    LeftoversTest: {"as_left": lambda _: None, "detached": detach_addresses},
    ObjectTest: {
        "parent_gone": foreign_incidents.parent_gone,
        "cloud_refused": cloud_refused,
        "never_provisioned": foreign_incidents.never_provisioned,
    },
}


def _test_of(name, make):
    return lambda self: self.check(name, make)


def _add_tests():
    """A test each, so that each world gets an empty lab."""
    for case, worlds in WORLDS.items():
        for (name, make), n in itertools.product(
            worlds.items(), range(ROUNDS)
        ):
            setattr(case, f"test_{name}_{n}", _test_of(f"{name}{n}", make))


_add_tests()
