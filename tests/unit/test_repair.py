"""What a repair deletes and releases, and the flags that it asks for."""

import datetime

from magnum_cluster_api_fix.command.common import dry_run
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Task
from tests.unit import builders as b
from tests.unit import tables
from tests.unit.builders import cloud
from tests.unit.builders import held
from tests.unit.builders import of_cluster
from tests.unit.builders import of_group
from tests.unit.builders import of_object

M, OSM, OSS = kinds.MACHINE_KINDS
VM = cloud(b.server())
RUNNING = held(OSS, server_id="vm")
CHAIN = (held(M), held(OSM, owners=(b.ref(M),)), RUNNING)
OSC = held(kinds.OS_CLUSTER, "osc", labels={}, infrastructure=b.made("net"))
NETWORK = b.resource(Api.NETWORKS, "net")
PORT = b.resource(
    Api.PORTS,
    "port",
    f"{b.NODE}-0",
    description=b.BY_PROVIDER,
    network_id="net",
)
TRUNK = b.resource(Api.TRUNKS, "trunk", PORT.name, port_id="port")
VOLUME = b.resource(Api.VOLUMES, "disk", f"{b.NODE}-root")
GOING = b.cluster(deleted_at=b.ago(60))
FOREIGN = kinds.Kind(
    kinds.INFRASTRUCTURE_GROUP, "OtherMachine", "othermachines"
)
ELSEWHERE = b.obj(
    FOREIGN,
    deleted_at=b.ago(60),
    finalizers=(kinds.INFRASTRUCTURE_GROUP,),
    provider_id="other://1",
)

PLAIN = b.repair()
SERVERS = b.repair(Flag.DELETE_SERVERS)
BY_ID = b.repair((Flag.DELETE_SERVER, "vm"))
NAMED = b.repair((Flag.REMOVE_FINALIZER, "a.io/b"))
VOUCHED = b.repair(Flag.INFRASTRUCTURE_GONE)
ABANDON = b.repair(Flag.ABANDON)

# What goes, in order: a resource by its ID, a released object by its kind.
OF_SERVERS = {
    "never by default": (of_group(RUNNING, cloud=VM), PLAIN, ""),
    "recorded": (
        of_group(RUNNING, cloud=VM),
        SERVERS,
        "vm OpenStackServer record",
    ),
    "only its name matches": (of_group(held(OSS), cloud=VM), SERVERS, ""),
    "no object has it": (of_group(cloud=VM), SERVERS, ""),
    "by its ID": (of_group(cloud=VM), BY_ID, "vm record"),
    "its object is live": (
        of_group(held(OSS, server_id="vm", deleted_at=None), cloud=VM),
        SERVERS,
        "",
    ),
    "locked": (
        of_group(RUNNING, cloud=cloud(b.server(locked=True))),
        BY_ID,
        "",
    ),
    "another project's": (
        of_group(RUNNING, cloud=cloud(b.server(project_id="x"))),
        BY_ID,
        "",
    ),
    "another group records it too": (
        of_group(
            RUNNING,
            held(
                OSM, "o", labels={kinds.GROUP_LABEL: "green"}, server_id="vm"
            ),
            cloud=VM,
        ),
        BY_ID,
        "",
    ),
    "the request has expired": (
        of_group(
            RUNNING,
            of=b.group(age=1441),
            cloud=VM,
            topology=Topology(("blue",)),
        ),
        BY_ID,
        "",
    ),
}
OF_OBJECTS = {
    "leaf first": (
        of_group(*CHAIN),
        PLAIN,
        "OpenStackServer OpenStackMachine Machine record",
    ),
    "a server holds them all": (of_group(*CHAIN, cloud=VM), PLAIN, ""),
    "Nova down": (
        of_group(*CHAIN, cloud=cloud(down=[Api.SERVERS])),
        VOUCHED,
        "",
    ),
    "a cell is down": (
        of_group(*CHAIN, cloud=cloud(down=[Api.COMPUTE_SERVICES])),
        PLAIN,
        "",
    ),
    "too young": (of_group(held(M, deleted_at=b.ago(29))), PLAIN, ""),
    "with no least age": (
        of_group(held(M, deleted_at=b.NOW)),
        b.repair(older_than=datetime.timedelta()),
        "Machine record",
    ),
    "live, and its request is young": (
        of_group(held(M, deleted_at=None), of=b.group()),
        PLAIN,
        "",
    ),
    "live": (
        of_group(b.obj(M, deleted_at=None)),
        PLAIN,
        "delete-Machine record",
    ),
    "live, with a server below": (
        of_group(
            b.obj(kinds.MACHINE_SET, "set", deleted_at=None),
            held(M, owners=(b.ref(kinds.MACHINE_SET, "set"),)),
            cloud=VM,
        ),
        PLAIN,
        "",
    ),
    "live, with no owner but a server": (
        of_group(held(M, deleted_at=None, owners=()), cloud=VM),
        PLAIN,
        "",
    ),
    "third party": (of_group(held(M, also=["a.io/b"])), PLAIN, ""),
    "third party, named": (
        of_group(held(M, finalizers=("a.io/b",))),
        NAMED,
        "Machine record",
    ),
    "orphaning": (of_group(held(M, also=["orphan"])), PLAIN, ""),
    "control plane's hook": (
        of_cluster(held(M, annotations={kinds.CONTROL_PLANE_HOOK: ""})),
        PLAIN,
        "Machine record",
    ),
    "a Cluster": (of_cluster(cluster=GOING), PLAIN, ""),
    "a Cluster's third party": (
        of_cluster(
            cluster=b.cluster(deleted_at=b.NOW, finalizers=("a.io/b",))
        ),
        NAMED,
        "Cluster record",
    ),
    "owner cycle": (
        of_group(held(M, owners=(b.ref(OSM),)), held(OSM, owners=(b.ref(M),))),
        PLAIN,
        "Machine OpenStackMachine record",
    ),
}
OF_RESOURCES = {
    "its trunk and port": (
        of_group(held(OSS), cloud=cloud(PORT, TRUNK)),
        PLAIN,
        "trunk port OpenStackServer record",
    ),
    "ports unread": (
        of_group(held(OSS), cloud=cloud(down=[Api.PORTS])),
        PLAIN,
        "",
    ),
    "a volume stays": (
        of_group(held(OSS), cloud=cloud(VOLUME)),
        PLAIN,
        "OpenStackServer record",
    ),
    "but not unseen": (
        of_group(held(OSS), cloud=cloud(VOLUME)),
        b.repair(attended=False),
        "",
    ),
    "nothing of the OpenStackCluster": (
        of_cluster(OSC),
        PLAIN,
        "OpenStackCluster record",
    ),
    "its network": (of_cluster(OSC, cloud=cloud(NETWORK)), VOUCHED, ""),
    "Neutron down": (
        of_cluster(OSC, cloud=cloud(down=[Api.NETWORKS])),
        PLAIN,
        "",
    ),
    "Octavia forbids": (
        of_cluster(OSC, cloud=cloud(forbidden=[Api.BALANCERS])),
        PLAIN,
        "",
    ),
    "its machines": (of_cluster(OSC, RUNNING, cloud=VM), PLAIN, ""),
    "a dead machine's port": (
        of_cluster(OSC, cluster=GOING, cloud=cloud(NETWORK, PORT, TRUNK)),
        PLAIN,
        "trunk port",
    ),
    "not while a server runs": (
        of_cluster(
            OSC, cloud=cloud(NETWORK, PORT, b.server(name=f"{b.STACK}-z"))
        ),
        PLAIN,
        "",
    ),
}
WITHOUT_MAGNUM = {
    "no server": (
        of_object(*CHAIN),
        PLAIN,
        "OpenStackServer OpenStackMachine Machine",
    ),
    "only what is below": (
        of_object(RUNNING, *CHAIN[:2]),
        PLAIN,
        "OpenStackServer",
    ),
    "not being deleted": (of_object(held(M, deleted_at=None)), PLAIN, ""),
    "it has gone": (of_object(RUNNING, objects=()), PLAIN, ""),
    "a blind Nova": (
        of_object(RUNNING, cloud=cloud(sees_project=False)),
        PLAIN,
        "",
    ),
    "vouched for": (
        of_object(RUNNING, cloud=cloud(sees_project=False)),
        VOUCHED,
        "OpenStackServer",
    ),
    "a server outweighs that": (of_object(RUNNING, cloud=VM), VOUCHED, ""),
    "another provider": (of_object(ELSEWHERE), PLAIN, ""),
    "a Machine of one": (
        of_object(held(M, references=(b.ref(FOREIGN),))),
        PLAIN,
        "",
    ),
    "another provider, vouched for": (
        of_object(ELSEWHERE),
        VOUCHED,
        "OtherMachine",
    ),
    "a dead machine's port": (
        of_object(OSC, project_id=b.PROJECT, cloud=cloud(NETWORK, PORT)),
        PLAIN,
        "port",
    ),
}
ABANDONED = {
    "its Cluster has left": (of_cluster(RUNNING, cloud=VM), ABANDON, "record"),
    "its Cluster is here": (of_cluster(cluster=GOING), ABANDON, ""),
    "its Cluster is unread": (of_cluster(cluster_read=False), ABANDON, ""),
}
REMEDIES = {
    "paused": (
        of_group(held(M, annotations={kinds.PAUSED: ""})),
        ["--unpause"],
    ),
    "finalizer": (
        of_group(held(M, also=["a.io/b"])),
        ["--remove-finalizer a.io/b"],
    ),
    "no Cluster, and nothing runs": (of_cluster(RUNNING), []),
    "young, with a server": (
        of_cluster(held(OSS, server_id="vm", deleted_at=b.NOW), cloud=VM),
        ["--delete-servers", "--older-than 0"],
    ),
    "a network": (of_cluster(OSC, cloud=cloud(NETWORK)), ["--teardown"]),
}


def gone(snapshot, permissions):
    words = []
    for step in b.plan(snapshot, permissions).planned:
        for action in step.actions:
            match action:
                case actions.DeleteResource(resource):
                    words.append(resource.id)
                case actions.RemoveFinalizers(obj):
                    words.append(obj.kind.name)
                case actions.DeleteObject(obj):
                    words.append(f"delete-{obj.kind.name}")
                case actions.DestroyRecords():
                    words.append("record")
    return " ".join(words)


class RepairTest(tables.TableTestCase):
    def test_servers(self):
        self.check(gone, OF_SERVERS)

    def test_server_goes_only_after_cluster_api_has_been_told(self):
        seen = of_group(RUNNING, cloud=VM, topology=Topology(("blue",)))
        first = b.decision(seen, BY_ID).planned
        self.assertEqual([Task.START], [step.task for step in first])
        self.assertEqual("vm OpenStackServer record", gone(seen, BY_ID))

    def test_objects(self):
        self.check(gone, OF_OBJECTS)

    def test_resources(self):
        self.check(gone, OF_RESOURCES)

    def test_without_magnum(self):
        self.check(gone, WITHOUT_MAGNUM)

    def test_abandon(self):
        self.check(gone, ABANDONED)

    def test_plan_names_what_stays(self):
        def stays(snapshot, permissions):
            return b.plan(snapshot, permissions).planned[0].stays

        self.assertEqual(
            (VOLUME.title,),
            stays(of_group(held(OSS), cloud=cloud(VOLUME)), PLAIN),
        )
        self.assertEqual(
            (f"the volumes, if any, of {b.NODE}",),
            stays(of_group(held(OSS), cloud=cloud(down=[Api.VOLUMES])), PLAIN),
        )
        self.assertIn(b.server().title, stays(of_cluster(cloud=VM), ABANDON))

    def test_name_that_matches_nothing_is_refused(self):
        for permissions, name in ((BY_ID, "vm"), (NAMED, "a.io/b")):
            steps = b.plan(of_group(), permissions).steps
            refused = [s.subject for s in steps if s.result is Result.REFUSED]
            self.assertEqual([name], refused)

    def test_long_chain_of_owners(self):
        chain = [
            held(M, f"m{n}", owners=(b.ref(M, f"m{n - 1}"),))
            for n in range(1100)
        ]
        (first,) = b.decision(of_object(*chain), PLAIN).due
        self.assertEqual("Machine m1099", first.subject)

    def test_remedies(self):
        def flags(snapshot):
            decide, _ = b.decider(snapshot, PLAIN)
            grants = dry_run.lacking(decide, b.plan(snapshot).verdicts[0])
            return [f"{g.flag.value} {g.value}".strip() for g in grants]

        self.check(flags, REMEDIES)
