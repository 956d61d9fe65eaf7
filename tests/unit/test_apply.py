"""What the applier does when a write fails."""

from unittest import mock

import fixtures

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.engine import apply
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import proofs
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.cloud import Clearance
from magnum_cluster_api_fix.model.cloud import Evidence
from magnum_cluster_api_fix.model.cloud import Owner
from magnum_cluster_api_fix.model.names import Names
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


OVER = proofs.NothingLeft(b.deletion())
NO_SERVER = proofs.NoServer(b.deletion(), MACHINE)


def deleting(resource, **fields):
    owner = Owner(Names("", "", ""), None, **fields)
    return actions.DeleteResource(resource, Clearance(owner, Evidence.RECORD))


ADDRESS = deleting(b.resource(Api.FLOATING_IPS, "ip"))
BALANCER = deleting(b.resource(Api.BALANCERS, "lb", description=b.FOR_SERVICE))
SERVER = deleting(b.server(), is_deleting=True)
DESTROY = actions.DestroyRecords((b.group(),), OVER)
RELEASE = actions.RemoveFinalizers(MACHINE, MACHINE.finalizers, NO_SERVER)
HELM = actions.UninstallAutoscaler(b.STACK, OVER)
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
        actions.DeleteObject(MACHINE, NO_SERVER),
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


def unchanged(**server):
    own = {"project_id": b.PROJECT}
    balancer = {
        "name": f"kube_service_{b.UUID}_a",
        "description": b.FOR_SERVICE,
    }
    return fakes.Cloud(
        {
            Api.FLOATING_IPS: [{"id": "ip", **own}],
            Api.BALANCERS: [{"id": "lb", **own, **balancer}],
            Api.SERVERS: [{"id": "vm", **own, **server}],
        }
    )


class ApplyTest(tables.TableTestCase):
    def setUp(self):
        super().setUp()
        self.log = self.useFixture(fixtures.FakeLogger())
        self.useFixture(fixtures.MockPatch("tenacity.nap.time"))
        self.addCleanup(cache.SAID.clear)
        self.write = mock.Mock(return_value=True)
        for name in ("kubernetes", "openstack", "helm", "magnum"):
            module = getattr(apply, name)
            for key, value in vars(module).items():
                if getattr(value, "__module__", None) == module.__name__:
                    self.patch(module, key, self.write)

    def apply(self, *todo, cloud=None, **fields):
        step = Step(
            Stage.FINISH,
            Task.FINISH,
            "it",
            "Why.",
            todo,
            **fields,
        )
        return apply.Applier(
            None, cloud or unchanged(), lambda: 1, None
        ).apply(step)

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

    def test_server_that_was_locked_meanwhile_is_spared(self):
        cloud = unchanged(locked=True)
        self.assertIs(Result.REFUSED, self.apply(SERVER, cloud=cloud).result)
        self.write.assert_not_called()

    def test_busy_server_is_tried_again(self):
        call = Call(Verb.DELETE, Api.SERVERS)
        busy = errors.ServiceError(call, Problem.REFUSED, "409", "task_state")
        self.write.side_effect = [busy, True]
        self.assertIs(Result.DONE, self.apply(SERVER).result)
        self.write.side_effect = busy
        self.assertIn("task_state", self.apply(SERVER).detail)

    def test_log_has_the_proof_and_what_stays_but_no_secret(self):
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
