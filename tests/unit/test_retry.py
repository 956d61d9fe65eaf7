"""Which machines the conductor replaces unasked, and what it promises."""

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.decide.change import retry
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Result
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.rules import tries
from tests.unit import builders as b
from tests.unit import stuck
from tests.unit import tables
from tests.unit.stuck import DAY
from tests.unit.stuck import given_up
from tests.unit.stuck import seen

DUE = {"retry_at": b.ago(0)}
M = ["delete Machine m"]
OVER_QUOTA = stuck.refusal(
    "Quota exceeded for cores: Requested 2, but already used 20 of 20 cores"
)


def cores(limit):
    quota = b.resource(Api.QUOTAS, "cores", used=20, limit=limit)
    return {"events": (OVER_QUOTA,), "cloud": b.cloud(quota)}


def with_volume(status, **fields):
    view = b.cloud(stuck.volume(status, created_at=b.ago(4)))
    return seen(*given_up(has_volumes=True), cloud=view, **fields)


def with_server(**fields):
    return b.cloud(b.server("vm", "m", **{"status": "ERROR"} | fields))


def waiting(**fields):
    return given_up(is_given_up=False, server_status="", **fields)


def verdict_on(snapshot, history=None):
    return b.decision(snapshot, history=history).verdicts[0]


class GivenUpTest(tables.TableTestCase):
    def test_states_that_the_provider_never_leaves(self):
        def is_given_up(status):
            raw = {"metadata": {"name": "m"}, "status": status}
            return capi.read_object(kinds.OS_SERVER, raw).is_given_up

        def because(reason):
            return {"conditions": [{"type": "Ready", "reason": reason}]}

        self.check(
            is_given_up,
            {
                "new": ({}, False),
                "building": ({"instanceState": "BUILD"}, False),
                "any failed create": ({"instanceState": "ERROR"}, True),
                "deleted": ({"instanceState": "DELETED"}, True),
                "gone while it was built": (because("InstanceNotFound"), True),
                "as its OpenStackMachine": (
                    because("InstanceStateError"),
                    True,
                ),
                "Nova cannot be asked": (because("OpenStackError"), False),
                "a failure's reason": ({"failureReason": "UpdateError"}, True),
                "a failure's message": ({"failureMessage": "no"}, True),
            },
        )


class TriesTest(tables.TableTestCase):
    def deleted(self, snapshot):
        return b.writes(b.plan(snapshot).planned, actions.ReplaceMachine)

    def test_which_machines(self):
        self.check(
            self.deleted,
            {
                "given up, for no known cause": (
                    seen(*given_up(), stored=DUE),
                    M,
                ),
                "the provider is at work": (seen(*waiting(), stored=DUE), []),
                "it pauses after a refusal": (
                    seen(*waiting(), stored=DUE, **cores(22)),
                    M,
                ),
                "only Nova shows it": (
                    seen(*waiting(), stored=DUE, cloud=with_server()),
                    M,
                ),
                "the quota is still full": (
                    seen(*given_up(), stored=DUE, **cores(21)),
                    [],
                ),
                "the volume came late": (
                    with_volume("available", stored=DUE),
                    M,
                ),
                "it is still made": (with_volume("creating", stored=DUE), []),
                "or filled": (with_volume("downloading", stored=DUE), []),
                "Nova does not show its cells": (
                    seen(
                        *given_up(),
                        stored=DUE,
                        cloud=b.cloud(forbidden=[Api.COMPUTE_SERVICES]),
                    ),
                    M,
                ),
                "its server came after all": (
                    seen(
                        *given_up(),
                        stored=DUE,
                        cloud=with_server(status="ACTIVE"),
                    ),
                    [],
                ),
                "not due": (
                    seen(*given_up(), stored={"retry_at": b.ago(-1)}),
                    [],
                ),
            },
        )

    def test_for_how_long(self):
        def deleted(began, age, retry_for):
            fields = {"began": began, "retry_for": retry_for, "stored": DUE}
            return self.deleted(seen(*given_up(age=age), **fields))

        self.check(
            deleted,
            {
                "a day": (DAY, 5, DAY, M),
                "over a day": (DAY + 1, 5, DAY, []),
                "only the record is new": (5, DAY + 1, DAY, []),
                "a week is allowed": (6 * DAY, 5, 7 * DAY, M),
                "never": (0, 0, 0, []),
            },
        )

    def test_request_from_before_the_installation(self):
        def deleted(age):
            return self.deleted(seen(*given_up(age=age), began=age))

        self.check(deleted, {"hours": (180, M), "months": (90 * DAY, [])})

    def test_what_the_reason_promises(self):
        def said(snapshot, words, history=None):
            found = tries.next_try(verdict_on(snapshot, history).work)
            return words in found or found

        def of(**fields):
            return seen(*given_up(has_volumes=True), **fields)

        unsaved = Step(
            *(Stage.PROGRESS, Task.SAVE_PROGRESS, "Cluster", ""),
            result=Result.FAILED,
            failure=b.failure(kinds.CLUSTER, Problem.REFUSED),
        )
        table = {
            "the first try": (of(), "tries again at 2026-01-31T12:02:00Z"),
            "off": (of(retry_for=0), "does not try again"),
            "over before the next": (of(retry_for=6), "does not try again"),
            "no right": (
                of(may_delete_machines=Known(False)),
                "lacks the right",
            ),
            "Cinder": (
                of(cloud=b.cloud(forbidden=[Api.VOLUMES])),
                "read Cinder's volumes",
            ),
            "Nova": (
                of(cloud=b.cloud(forbidden=[Api.SERVERS])),
                "read Nova's servers",
            ),
            "locked": (of(cloud=with_server(locked=True)), "server delete"),
            "booted": (
                of(cloud=with_server(has_booted=True)),
                "server delete",
            ),
            "volume": (with_volume("creating"), "Cinder has finished"),
            "unsaved": (of(), "cannot write", History(taken=(unsaved,))),
        }
        self.check(said, {name: (*row, True) for name, row in table.items()})


class LastTryTest(tables.TableTestCase):
    def test_whether_a_try_is_owed_and_made(self):
        def found(snapshot):
            made = b.writes(b.plan(snapshot).planned, actions.ReplaceMachine)
            return retry.owes_a_try(verdict_on(snapshot)), bool(made)

        def at(minute, *objects, tried=14, due=22, **fields):
            stored = {
                "tries": 3,
                "tried_at": b.ago(minute - tried),
                "retry_at": b.ago(minute - due),
            }
            objects = objects or given_up(age=minute - 14)
            return seen(*objects, began=minute, stored=stored, **fields)

        last = {"tried": 20, "due": 28}
        self.check(
            found,
            {
                "there is time left": (at(19), (False, False)),
                "an old refusal": (at(20), (True, True)),
                "the quota has room": (at(20, **cores(22)), (True, True)),
                "it is still full": (at(20, **cores(21)), (False, False)),
                "tries are off": (at(20, retry_for=0), (False, False)),
                "the try is under way": (
                    at(21, *waiting(age=1), **last),
                    (True, False),
                ),
                "it was refused again": (
                    at(21, *given_up(age=1), **last),
                    (False, False),
                ),
                "a later try does not count": (
                    at(28, *given_up(age=8), **last),
                    (False, True),
                ),
                "the try takes too long": (
                    at(30, *waiting(age=10), **last),
                    (False, False),
                ),
                "no try can come": (
                    at(21, **last, may_delete_machines=Known(False)),
                    (False, False),
                ),
            },
        )
