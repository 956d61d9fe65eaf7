"""What the applier does when a write fails."""

import inspect
import logging
from unittest import mock

import fixtures

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.clients.writes import helm
from magnum_cluster_api_fix.clients.writes import kubernetes
from magnum_cluster_api_fix.clients.writes import magnum
from magnum_cluster_api_fix.clients.writes import openstack
from magnum_cluster_api_fix.command.common import applier as common_applier
from magnum_cluster_api_fix.command.common import kubernetes_writes
from magnum_cluster_api_fix.command.common import magnum_writes
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.engine import gate
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import OnFailure
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.observe import cache
from tests.unit import builders as b
from tests.unit import fakes
from tests.unit import tables

MACHINE = b.held(kinds.MACHINE)


ADDRESS = actions.DeleteResource(b.resource(Api.FLOATING_IPS, "ip"))
BALANCER = actions.DeleteResource(
    b.resource(Api.BALANCERS, "lb", description=b.FOR_SERVICE)
)
SERVER = actions.DeleteResource(b.server())
DESTROY = actions.DestroyRecords((b.group(),))
RELEASE = actions.RemoveFinalizers(MACHINE, MACHINE.finalizers)
HELM = actions.UninstallAutoscaler(b.STACK)
NOTIFY = actions.Notify(b.record(), "DELETE_COMPLETE")
STOP, LENIENT, SKIP = (
    OnFailure.STOP,
    OnFailure.SKIP_IF_FORBIDDEN,
    OnFailure.SKIP,
)
GOES_ON, FAILS = (Result.DONE, 2), (Result.FAILED, 1)

# Two actions, of which the first fails; the result, and the writes tried.
FAILURES = {
    "stop": (BALANCER, DESTROY, STOP, Problem.FORBIDDEN, FAILS),
    "forbidden clean-up": (
        BALANCER,
        DESTROY,
        LENIENT,
        Problem.FORBIDDEN,
        GOES_ON,
    ),
    "service down": (BALANCER, DESTROY, LENIENT, Problem.DOWN, FAILS),
    "refused": (BALANCER, DESTROY, LENIENT, Problem.REFUSED, FAILS),
    "no Helm": (HELM, DESTROY, LENIENT, Problem.NOT_INSTALLED, GOES_ON),
    "only clean-ups are skipped": (
        actions.DeleteObject(MACHINE),
        HELM,
        SKIP,
        Problem.DOWN,
        FAILS,
    ),
    "lost notification": (NOTIFY, DESTROY, STOP, Problem.DOWN, GOES_ON),
    "a load balancer outlasts its address": (
        ADDRESS,
        BALANCER,
        SKIP,
        Problem.DOWN,
        (Result.DONE, 1),
    ),
}


class ApplyTest(tables.TableTestCase):
    def setUp(self):
        super().setUp()
        self.log = self.useFixture(fixtures.FakeLogger())
        self.useFixture(fixtures.MockPatch("tenacity.nap.time"))
        self.addCleanup(cache.SAID.clear)
        self.admit = mock.Mock(side_effect=lambda action: action)
        self.patch(gate.Gate, "admit", self.admit)
        self.write = mock.Mock(return_value=True)
        for module in (
            kubernetes,
            openstack,
            helm,
            magnum,
            kubernetes_writes,
            magnum_writes,
        ):
            for key, value in vars(module).items():
                if (
                    inspect.isfunction(value)
                    and value.__module__ == module.__name__
                ):
                    self.patch(module, key, self.write)

    def apply(self, *todo, applier=common_applier.CommandApplier, **fields):
        step = Step(Stage.FINISH, Task.FINISH, "it", "Why.", todo)
        step = step.but(**fields)
        clients = apply.Clients(Kube(None, None), fakes.Cloud(), lambda: 1)
        return applier(clients, b.of_group(), b.repair(), None).apply(step)

    def test_failures(self):
        def result(first, second, on_failure, problem):
            self.write.reset_mock()
            self.write.side_effect = [fakes.error(Api.PORTS, problem), True]
            step = self.apply(first, second, on_failure=on_failure)
            return step.result, self.write.call_count

        self.check(result, FAILURES)

    def test_changed_record_is_not_destroyed(self):
        self.write.return_value = False
        mark = actions.SetStatus(b.group(), "DELETE_COMPLETE", None)
        self.assertRaises(apply.RecordChanged, self.apply, mark, DESTROY)
        self.assertEqual(1, self.write.call_count)

    def test_stale_patch_is_outdated_but_a_webhooks_refusal_is_not(self):
        self.write.side_effect = [
            fakes.error(kinds.MACHINE, Problem.REFUSED, message, 422)
            for message in ("test failed", "admission webhook denied it")
        ]
        self.assertRaises(apply.Outdated, self.apply, RELEASE)
        self.assertIs(Result.FAILED, self.apply(RELEASE).result)

    def test_what_the_gate_refuses_is_not_written(self):
        self.admit.side_effect = gate.Refused("It is locked.")
        step = self.apply(SERVER)
        self.assertEqual(
            (Result.REFUSED, "It is locked."), (step.result, step.detail)
        )
        self.write.assert_not_called()

    def test_refused_clean_up_stays_and_the_rest_goes_on(self):
        self.admit.side_effect = [gate.Refused("It is in use."), DESTROY]
        step = self.apply(BALANCER, DESTROY, on_failure=LENIENT)
        self.assertEqual([DESTROY], step.unskipped)
        self.write.assert_called_once_with(DESTROY.records)

    def test_what_the_start_skips_is_warned_of_at_the_end(self):
        log = self.useFixture(fixtures.FakeLogger(level=logging.WARNING))
        self.write.side_effect = fakes.error(Api.BALANCERS, Problem.FORBIDDEN)
        self.apply(BALANCER, task=Task.START, on_failure=SKIP)
        self.assertEqual("", log.output)
        self.apply(BALANCER, on_failure=LENIENT)
        self.assertIn("did not delete load balancer lb", log.output)

    def test_conductor_cannot_make_a_repairs_writes(self):
        port = actions.DeleteResource(b.resource(Api.PORTS, "port"))
        volume = actions.DeleteResource(b.resource(Api.VOLUMES, "volume"))
        for action in (
            *(SERVER, port, volume, RELEASE),
            actions.DeleteObject(MACHINE),
            actions.Unpause(MACHINE),
            actions.Annotate(MACHINE, {kinds.EXCLUDE_DRAIN: ""}),
        ):
            self.assertRaises(
                TypeError, self.apply, action, applier=apply.Applier
            )
        self.write.assert_not_called()

    def test_cluster_that_has_changed_is_judged_again(self):
        stale = fakes.error(kinds.CLUSTER, Problem.REFUSED, status=409)
        self.write.side_effect = [stale, True]
        step = self.apply(actions.DeleteCluster(b.cluster()))
        self.assertEqual(
            (Result.DONE, 2), (step.result, self.admit.call_count)
        )

    def test_lasting_conflict_is_a_failure_with_a_cause(self):
        self.write.side_effect = fakes.error(
            kinds.CLUSTER, Problem.REFUSED, status=409
        )
        step = self.apply(actions.DeleteCluster(b.cluster()))
        self.assertIs(Problem.REFUSED, step.failure.problem)

    def test_machine_that_has_changed_is_decided_anew(self):
        self.write.side_effect = fakes.error(
            kinds.MACHINE, Problem.REFUSED, status=409
        )
        self.assertRaises(
            apply.Outdated, self.apply, actions.ReplaceMachine(MACHINE)
        )
        self.assertEqual(1, self.write.call_count)

    def test_busy_server_is_tried_again(self):
        call = Call(Verb.DELETE, Api.SERVERS)
        busy = errors.ServiceError(call, Problem.REFUSED, "409", "task_state")
        self.write.side_effect = [busy, True]
        self.assertIs(Result.DONE, self.apply(SERVER).result)
        self.write.side_effect = busy
        self.assertIn("task_state", self.apply(SERVER).detail)

    def test_log_has_the_evidence_and_what_stays_but_no_secret(self):
        secret = actions.WriteSecret("s", b.UUID, {"clouds.yaml": "hidden"})
        self.apply(secret, stays=("volume v",))
        self.assertIn("Did write Secret s (Why.)", self.log.output)
        self.assertIn("it leaves behind volume v.", self.log.output)
        self.assertNotIn("hidden", self.log.output)

    def test_repeated_failure_is_logged_once(self):
        self.write.side_effect = fakes.error(Api.BALANCERS)
        for _ in range(2):
            self.apply(BALANCER)
        self.assertEqual(1, self.log.output.count("Octavia is unavailable"))
