"""Servers that are left over: which are listed, and which may be deleted."""

import dataclasses

from magnum_cluster_api_fix.command.leftovers import left_over
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.leftovers import Scope
from magnum_cluster_api_fix.model.permissions import Flag
from tests.unit import builders as b
from tests.unit import tables
from tests.unit.test_leftover_deletion import BOOT
from tests.unit.test_leftover_deletion import NODE
from tests.unit.test_leftover_deletion import PARENT
from tests.unit.test_leftover_deletion import ROUTER
from tests.unit.test_leftover_deletion import old

but = dataclasses.replace

SERVER = b.server(name=NODE, created_at=b.ago(60))
PORT = but(PARENT, device_id="vm", device_owner="compute:nova")
ROOT = but(BOOT, server_ids=("vm",), status="in-use")
MASTERS = b.group("default-master", "CREATE_COMPLETE", None)
BLUE = b.group("blue", "CREATE_COMPLETE", None)
LABELS = {kinds.CLUSTER_LABEL: b.STACK, kinds.GROUP_LABEL: "blue"}
MACHINE = b.obj(kinds.MACHINE, NODE, labels=LABELS)
CLUSTER = b.cluster()


def living(*found, objects=(), cluster=CLUSTER, of=None, scope=(), **faults):
    """By default, with a server of group blue, which has no record."""
    world = {each.id: each for each in (SERVER, PORT, ROOT, *found)}
    records = (of or b.record(MASTERS),)
    fields = {"records": records, "ours": frozenset([b.UUID]), **dict(scope)}
    return b.of_whole_cloud(
        b.cloud(*world.values(), **faults),
        Scope(**fields),
        (*filter(None, [cluster]), *objects),
    )


def dead(*found, cluster=None, **fields):
    return living(*found, cluster=cluster, scope={"records": ()}, **fields)


def renamed(name):
    return (
        but(SERVER, name=name),
        but(PORT, name=f"{name}-0"),
        but(ROOT, server_ids=(), description=""),
    )


ALL = ["vm", "boot", "parent"]
# A snapshot; whether the server is listed, and what goes if it is named.
SERVERS = {
    "its group has gone": (living(), (True, ALL)),
    "with a trunk": (
        living(old(Api.TRUNKS, "t", PORT.name, port_id=PORT.id)),
        (True, ["vm", "t", "boot", "parent"]),
    ),
    "its cluster has gone": (dead(ROUTER), (True, [*ALL, "router"])),
    "another of that cluster's stays": (
        dead(ROUTER, b.server("other", f"{b.STACK}-blue-other")),
        (True, ["vm"]),
    ),
    "only its record has gone": (dead(cluster=CLUSTER), (True, [])),
    "a dead cluster's object has it": (dead(objects=[MACHINE]), (True, [])),
    "two projects name that cluster": (
        dead(but(ROUTER, project_id="other")),
        (True, []),
    ),
    "an object has its name": (living(objects=[MACHINE]), (False, [])),
    "an object has its ID": (
        living(objects=[b.obj(kinds.OS_SERVER, server_id="vm")]),
        (False, []),
    ),
    "it is newer than the objects": (
        living(scope={"new_server_ids": frozenset(["vm"])}),
        (False, []),
    ),
    "a group has its name": (living(of=b.record(BLUE)), (True, [])),
    "that group is being deleted": (
        living(of=b.record(b.group())),
        (False, []),
    ),
    "a group's server group has it": (
        living(
            b.resource(Api.SERVER_GROUPS, "g", b.STACK, member_ids=("vm",))
        ),
        (True, []),
    ),
    "the control plane has its name": (
        living(
            *renamed(f"{b.STACK}-k8r2w-x7k2p"),
            objects=[b.obj(kinds.CONTROL_PLANE, f"{b.STACK}-k8r2w")],
        ),
        (True, []),
    ),
    "its cluster is being deleted": (
        living(of=b.deleting_record()),
        (False, []),
    ),
    "its cluster was moved": (living(cluster=None), (False, [])),
    "its cluster is being moved": (
        living(cluster=b.cluster(spec_paused=True)),
        (False, []),
    ),
    "another driver's": (living(scope={"ours": frozenset()}), (False, [])),
    "another driver's, by the cluster's name": (
        living(
            cluster=None,
            of=b.record(name="Kube_abcde", stack_id=None),
            scope={"ours": frozenset()},
        ),
        (False, []),
    ),
    "in another project": (
        living(of=b.record(project_id="other")),
        (False, []),
    ),
    "only its name": (living(but(PORT, description="")), (True, [])),
    "locked": (living(but(SERVER, locked=True)), (True, [])),
    "young": (living(but(SERVER, created_at=b.ago(29))), (True, [])),
    "another port": (
        living(b.resource(Api.PORTS, "own", device_id="vm")),
        (True, []),
    ),
    "a user's floating IP": (
        living(b.resource(Api.FLOATING_IPS, "ip", port_id=PORT.id)),
        (True, []),
    ),
    "another volume": (
        living(b.resource(Api.VOLUMES, "data", server_ids=("vm",))),
        (True, []),
    ),
    "a changed boot volume": (
        living(but(ROOT, metadata_keys=("keep",))),
        (True, []),
    ),
    **{
        f"{api.noun}s unread": (living(down=[api]), (True, []))
        for api in (Api.PORTS, Api.VOLUMES, Api.SERVER_GROUPS)
    },
}


def listed(snapshot):
    return [claim.thing for claim in left_over.find(snapshot)]


def deleted(snapshot, *grants):
    return [
        action.resource.id
        for step in b.plan(snapshot, b.repair(*grants)).planned
        for action in step.actions
        if isinstance(action, actions.DeleteResource)
    ]


class LostTest(tables.TableTestCase):
    def test_what_is_listed_and_deleted(self):
        self.check(
            lambda snapshot: (
                "vm" in [getattr(each, "id", "") for each in listed(snapshot)],
                deleted(snapshot, (Flag.DELETE_SERVER, "vm")),
            ),
            SERVERS,
        )

    def test_no_server_goes_without_its_id(self):
        grants = (Flag.DELETE_VOLUMES, (Flag.DELETE_SERVER, "another"))
        for name, (snapshot, _) in SERVERS.items():
            self.assertNotIn("vm", deleted(snapshot, *grants), name)

    def test_server_is_not_lost_while_a_kind_is_unread(self):
        snapshot = living()
        lists = {
            k: v for k, v in snapshot.listed.items() if k != kinds.MACHINE
        }
        self.assertEqual([], listed(snapshot.but(listed=lists)))

    def test_machine_is_listed_if_it_terminates_without_a_record(self):
        self.check(
            lambda snapshot: [each.name for each in listed(snapshot)],
            {
                "no record": (living(objects=[MACHINE]), [NODE]),
                "a record": (living(objects=[MACHINE], of=b.record(BLUE)), []),
                "live": (living(objects=[but(MACHINE, deleted_at=None)]), []),
            },
        )

    def test_release_of_any_machine_reports_its_namesakes(self):
        machine = b.held(kinds.MACHINE, "web-1")
        view = b.cloud(
            b.resource(Api.PORTS, "p", "web-1-0"),
            b.resource(Api.VOLUMES, "v", "web-1-root"),
            b.resource(Api.PORTS, "other", "web-1-b-0"),
        )
        (step,) = b.plan(b.of_object(machine, cloud=view), b.repair()).planned
        self.assertEqual(
            ("port p (web-1-0)", "volume v (web-1-root)"), step.stays
        )
        self.assertEqual([], b.writes([step], actions.DeleteResource))
