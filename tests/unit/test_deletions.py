"""When the conductor starts, expires and finishes a deletion."""

import dataclasses

from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.cloud import CloudView
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.work import Operation
from magnum_cluster_api_fix.model.work import State
from tests.unit import builders as b
from tests.unit import tables
from tests.unit.builders import cloud
from tests.unit.builders import group
from tests.unit.builders import of_cluster
from tests.unit.builders import of_group

M, OSM, OSS = kinds.MACHINE_KINDS
LIVE = Topology(("blue",))
NO_LIST = cloud(forbidden=[Api.SERVERS])
NO_OSS = (b.failure(OSS, Problem.FORBIDDEN),)
OWN = f"{b.STACK}-blue-2-x"
NAMED = cloud(b.server(name=OWN))
GREEN = {kinds.GROUP_LABEL: "green"}
MEMBERS = b.resource(
    Api.SERVER_GROUPS, "g", f"{b.STACK}-blue", member_ids=("vm",)
)
EAGER = Policy(wait_for_machines=False)
GOING = b.cluster(deleted_at=b.ago(5))
FAILED = b.deleting_record(age=None, status="DELETE_FAILED")
MOVED = b.obj(M, annotations={kinds.DELETE_FOR_MOVE: ""})
ADDRESS = b.resource(
    Api.FLOATING_IPS,
    "ip",
    description=f"Floating IP for {b.FOR_SERVICE}",
    port_id="vip",
)


def load_balancer(**fields):
    fields = {"description": b.FOR_SERVICE, "vip_port_id": "vip", **fields}
    return b.resource(Api.BALANCERS, "lb", **fields)


SERVICE = cloud(load_balancer(), ADDRESS)
DELETING = cloud(load_balancer(status="PENDING_DELETE"))

GROUPS = {
    "nothing left": (of_group(), "finish"),
    "fresh request": (of_group(topology=LIVE), "start"),
    "last second": (of_group(of=group(age=1440), topology=LIVE), "start"),
    "old request": (of_group(of=group(age=1441), topology=LIVE), "expire"),
    "skewed clock": (of_group(of=group(age=-5), topology=LIVE), "start"),
    "no stamp": (of_group(of=group(age=None), topology=LIVE), "expire"),
    "no stamp, and gone": (of_group(of=group(age=None)), "finish"),
    "failed, live": (
        of_group(of=group(status="DELETE_FAILED", age=None), topology=LIVE),
        "leave",
    ),
    "never asked for": (
        of_group(of=group(status="CREATE_FAILED", age=None)),
        "leave",
    ),
    "posted stamp": (
        of_group(of=group(status="CREATE_IN_PROGRESS"), topology=LIVE),
        "leave",
    ),
    "Cluster unread": (of_group(cluster=None, cluster_read=False), "wait"),
    "only part listed": (of_group(whole_cluster=False), "wait"),
    "Nova not asked": (of_group(cloud=CloudView({})), "wait"),
    "Nova down": (of_group(cloud=cloud(down=[Api.SERVERS])), "wait"),
    "a cell is down": (
        of_group(cloud=cloud(down=[Api.COMPUTE_SERVICES])),
        "wait",
    ),
    "Nova forbids": (of_group(cloud=NO_LIST), "finish"),
    "Nova forbids, no Cluster": (
        of_group(cloud=NO_LIST, cluster=None),
        "wait",
    ),
    "Nova forbids a repair": (
        of_group(cloud=NO_LIST, policy=Policy().strict()),
        "wait",
    ),
    "Nova forbids server groups": (
        of_group(cloud=cloud(forbidden=[Api.SERVER_GROUPS])),
        "finish",
    ),
    "RBAC forbids": (of_group(failures=NO_OSS), "finish"),
    "RBAC forbids, no Cluster": (
        of_group(failures=NO_OSS, cluster=None),
        "wait",
    ),
    "RBAC forbids Machines": (
        of_group(failures=(b.failure(M, Problem.FORBIDDEN),)),
        "wait",
    ),
    "named server": (of_group(cloud=NAMED), "wait"),
    "named server, not verified": (
        of_group(cloud=NAMED, policy=Policy(verify_servers=False)),
        "finish",
    ),
    "longer group's server": (
        of_group(
            cloud=NAMED, others=[group("blue-2", "CREATE_COMPLETE", None)]
        ),
        "finish",
    ),
    "claimed server": (
        of_group(b.obj(OSM, labels=GREEN, server_id="vm"), cloud=NAMED),
        "finish",
    ),
    "another project's server": (
        of_group(cloud=cloud(b.server(project_id="other"))),
        "finish",
    ),
    "member": (of_group(cloud=cloud(b.server(name="pet"), MEMBERS)), "wait"),
    "similar name": (
        of_group(cloud=cloud(b.server(name=f"{b.STACK}-blues-x"))),
        "finish",
    ),
    "unlabelled, by name": (of_group(b.obj(OSS, OWN, labels={})), "wait"),
    "unlabelled, of another group's machine": (
        of_group(b.obj(OSS, OWN, labels={}), b.obj(OSM, OWN, labels=GREEN)),
        "finish",
    ),
    "control plane's machine": (
        of_group(b.obj(M, OWN, labels={kinds.CONTROL_PLANE_LABEL: ""})),
        "finish",
    ),
    "wrong management cluster": (
        of_group(cluster=None, cloud=cloud(b.server(name=f"{b.STACK}-cp"))),
        "wait",
    ),
    "machines are not awaited": (of_group(b.obj(M), policy=EAGER), "finish"),
    "but the MachineDeployment is": (
        of_group(b.obj(kinds.DEPLOYMENT), policy=EAGER),
        "wait",
    ),
}
CLUSTERS = {
    "nothing left": (of_cluster(), "finish"),
    "fresh request": (of_cluster(cluster=b.cluster()), "start"),
    "old request": (
        of_cluster(of=b.deleting_record(age=1441), cluster=b.cluster()),
        "expire",
    ),
    "no stamp": (
        of_cluster(of=b.deleting_record(age=None), cluster=b.cluster()),
        "expire",
    ),
    "no stamp, but taken up": (
        of_cluster(of=b.deleting_record(age=None), cluster=GOING),
        "wait",
    ),
    "failed, live": (of_cluster(of=FAILED, cluster=b.cluster()), "leave"),
    "failed, and gone": (of_cluster(of=FAILED), "finish"),
    "no stack_id": (
        of_cluster(of=b.deleting_record(stack_id=None), cloud=NAMED),
        "finish",
    ),
    "an object": (of_cluster(b.obj(OSS)), "wait"),
    "a server": (of_cluster(cloud=NAMED), "wait"),
    "a namesake's objects": (of_cluster(b.obj(M), name_taken=True), "finish"),
    "Octavia down": (of_cluster(cloud=cloud(down=[Api.BALANCERS])), "wait"),
    "Octavia forbids": (
        of_cluster(cloud=cloud(forbidden=[Api.BALANCERS])),
        "finish",
    ),
    "Keystone down": (of_cluster(cloud=cloud(down=[Api.CREDENTIALS])), "wait"),
    "Octavia is deleting": (
        of_cluster(of=b.deleting_record(), cloud=DELETING),
        "wait",
    ),
    "and never ends": (of_cluster(cloud=DELETING), "finish"),
    "Octavia is updating": (
        of_cluster(cloud=cloud(load_balancer(status="PENDING_UPDATE"))),
        "wait",
    ),
}
BOTH = ["delete floating IP ip", "delete load balancer lb"]
LOAD_BALANCERS = {
    "at the start": (of_cluster(cluster=b.cluster(), cloud=SERVICE), BOTH),
    "at the end": (of_cluster(cloud=SERVICE), BOTH),
    "once the machines have gone": (
        of_cluster(cluster=GOING, cloud=SERVICE),
        BOTH,
    ),
    "not while they go": (
        of_cluster(b.obj(M), cluster=GOING, cloud=SERVICE),
        [],
    ),
    "not in a pause": (
        of_cluster(cluster=b.cluster(spec_paused=True), cloud=SERVICE),
        [],
    ),
    "not in a move": (
        of_cluster(MOVED, cluster=b.cluster(), cloud=SERVICE),
        [],
    ),
    "not while servers run": (
        of_cluster(cloud=cloud(load_balancer(), b.server())),
        [],
    ),
    "not before its address is known": (
        of_cluster(cloud=cloud(load_balancer(), down=[Api.FLOATING_IPS])),
        [],
    ),
    "Neutron forbids": (
        of_cluster(cloud=cloud(load_balancer(), forbidden=[Api.FLOATING_IPS])),
        BOTH[1:],
    ),
    "the user's address": (
        of_cluster(
            cloud=cloud(
                load_balancer(), dataclasses.replace(ADDRESS, description="")
            )
        ),
        BOTH[1:],
    ),
    "an Ingress's address": (
        of_cluster(
            cloud=cloud(
                load_balancer(),
                dataclasses.replace(
                    ADDRESS,
                    description="Floating IP for Kubernetes ingress a in "
                    "namespace b from cluster uuid",
                ),
            )
        ),
        BOTH[1:],
    ),
    "shared": (
        of_cluster(
            cloud=cloud(load_balancer(tags=("kube_service_other_a_b",)))
        ),
        [],
    ),
    "another project's": (
        of_cluster(cloud=cloud(load_balancer(project_id="other"))),
        [],
    ),
}


def outcome(snapshot):
    plan = b.plan(snapshot)
    tasks = {step.task for step in plan.planned}
    for task in (Task.START, Task.EXPIRE, Task.FINISH):
        if task in tasks:
            return task.name.lower()
    work = plan.verdicts[0].work
    idle = work.operation is not Operation.DELETE or work.state in (
        State.NOT_REQUESTED,
        State.FAILED,
    )
    return "leave" if idle else "wait"


def step_of(snapshot, task):
    return next(s for s in b.plan(snapshot).planned if s.task is task)


class DeletionsTest(tables.TableTestCase):
    def test_groups(self):
        self.check(outcome, GROUPS)

    def test_clusters(self):
        self.check(outcome, CLUSTERS)

    def test_load_balancers_of_services(self):
        self.check(
            lambda seen: b.writes(
                b.plan(seen).planned, actions.DeleteResource
            ),
            LOAD_BALANCERS,
        )

    def test_group_goes_after_its_server_group_and_only_if_unchanged(self):
        self.assertEqual(
            [
                f"delete server group g ({b.STACK}-blue)",
                "set node group blue to DELETE_COMPLETE",
                "destroy the record of node group blue",
            ],
            b.writes(
                b.decision(
                    of_group(cloud=cloud(MEMBERS, gone_server_ids={"vm"}))
                ).due
            ),
        )

    def test_server_group_of_another_project_goes_if_the_topology_names_it(
        self,
    ):
        view = cloud(
            dataclasses.replace(MEMBERS, project_id="admin"), b.server()
        )
        for ids, count in (({"blue": "g"}, 1), ({}, 0)):
            topology = Topology(("blue",), server_group_ids=ids)
            steps = b.decision(of_group(topology=topology, cloud=view)).due
            self.assertEqual(
                count, len(b.writes(steps, actions.DeleteResource))
            )

    def test_poll_leaves_the_clusters_records_to_magnum(self):
        step = step_of(of_cluster(has_secret=True), Task.FINISH)
        self.assertEqual("DELETE_COMPLETE", step.concludes)
        self.assertEqual([], b.writes([step], actions.DestroyRecords))
        self.assertIn(
            f"delete Secret {b.STACK}-cloud-config", b.writes([step])
        )

    def test_records_are_handed_over_again_only_after_a_minute(self):
        for minutes, steps in ((0, 0), (2, 1)):
            record = b.record(
                group("default-worker", "DELETE_COMPLETE"),
                status="DELETE_IN_PROGRESS",
                reason=stamp.render(b.NOW),
                changed_at=b.ago(minutes),
            )
            self.assertEqual(steps, len(b.plan(of_cluster(of=record)).planned))

    def test_namesake_keeps_all_that_is_named_after_the_stack(self):
        step = step_of(of_cluster(name_taken=True), Task.FINISH)
        self.assertNotIn(b.STACK, " ".join(b.writes([step])))

    def test_plan_says_what_stays(self):
        view = cloud(
            load_balancer(status="PENDING_DELETE"),
            forbidden=[Api.SERVER_GROUPS, Api.CREDENTIALS],
        )
        self.assertEqual(
            (
                f"server group {b.STACK}, {b.STACK}-default-worker, if any",
                "user user's application credential uuid, if any",
                "load balancer lb, which Octavia keeps in PENDING_DELETE",
            ),
            step_of(
                of_cluster(cloud=view, has_secret=True), Task.FINISH
            ).stays,
        )

    def test_load_balancer_that_policy_protects_is_given_up(self):
        snapshot = of_cluster(cloud=cloud(load_balancer()))
        (step,) = b.decision(snapshot).due
        for problem, finishes in (
            (Problem.FORBIDDEN, True),
            (Problem.DOWN, False),
        ):
            skipped = ((step.actions[0], b.failure(Api.BALANCERS, problem)),)
            tried = dataclasses.replace(
                step, result=Result.DONE, skipped=skipped
            )
            steps = b.decision(
                snapshot, history=History(taken=(tried,))
            ).planned
            self.assertEqual(finishes, Task.FINISH in [s.task for s in steps])

    def test_expiry_clears_the_stamp_and_deletes_nothing(self):
        snapshot = of_cluster(
            of=b.deleting_record(age=1441), cluster=b.cluster()
        )
        self.assertEqual(
            [
                "set node group default-worker to UPDATE_COMPLETE",
                "set cluster uuid to DELETE_FAILED",
            ],
            b.writes(b.plan(snapshot).planned),
        )

    def test_failed_deletion_that_cluster_api_took_up_is_resumed(self):
        self.assertEqual(
            ["set cluster uuid to DELETE_IN_PROGRESS"],
            b.writes(b.decision(of_cluster(of=FAILED, cluster=GOING)).due),
        )

    def test_drain_timeout_only_shortens_a_terminating_machines(self):
        snapshot = of_group(
            b.obj(M, "none"),
            b.obj(M, "longer", drain_timeout=61),
            b.obj(M, "shorter", drain_timeout=59),
            b.obj(M, "live", deleted_at=None),
            policy=Policy(drain_timeout=60),
        )
        self.assertEqual(
            ["Machine none", "Machine longer"],
            [step.subject for step in b.decision(snapshot).due],
        )

    def test_without_the_lock_only_reasons_are_written(self):
        history = History(lock_failure=b.failure(kinds.LEASE, Problem.BUSY))
        steps = b.decision(of_group(topology=LIVE), history=history).planned
        self.assertEqual({Task.SET_STATUS}, {step.task for step in steps})
        self.assertIn("[lock-busy]", steps[0].actions[0].reason)
