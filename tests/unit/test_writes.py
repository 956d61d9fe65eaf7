"""Who can write, and what binds a plan."""

import dataclasses

import testtools

from magnum_cluster_api_fix.clients import cloud_http
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.clients.writes import kubernetes
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Service
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.reads import Unread
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from tests.unit import builders as b
from tests.unit import tables

WRITES = (Verb.CREATE, Verb.UPDATE, Verb.PATCH, Verb.DELETE)
MACHINE = b.held(kinds.MACHINE)


class ClientTest(testtools.TestCase):
    def test_readers_cannot_write(self):
        kube = Kube(None, None)
        nova = cloud_http.Client(Service.NOVA, None, None, None, None)
        for verb in WRITES:
            self.assertRaises(
                TypeError, kube.request, Call(verb, kinds.SECRET), "/"
            )
            self.assertRaises(
                TypeError, nova.request, Call(verb, Api.SERVERS), "/"
            )

    def test_the_locks_client_writes_no_other_kind(self):
        kube = kubernetes.Writer(Kube(None, None), only=kinds.LEASE)
        self.assertRaises(
            TypeError, kubernetes.delete, kube, kinds.SECRET, "a", "b"
        )


class UnreadTest(testtools.TestCase):
    def test_what_was_not_read_has_no_value(self):
        blank = Snapshot.of_record(b.NOW, Policy(), b.record())
        for read in (
            lambda: blank.cluster,
            lambda: blank.topology,
            lambda: blank.cluster_is_live,
            lambda: blank.of_kind(kinds.MACHINE),
            lambda: blank.cloud.of(Api.SERVERS),
        ):
            self.assertRaises(Unread, read)


class KeyTest(tables.TableTestCase):
    def test_a_plan_is_bound_by_data(self):
        def changed(thing, **fields):
            return dataclasses.replace(thing, **fields)

        def status(reason="Why.", **columns):
            return actions.SetStatus(
                b.group(), "UPDATE_COMPLETE", reason, columns
            )

        delete, server = actions.DeleteObject, b.server()
        remove = actions.DeleteResource
        self.check(
            lambda one, other: actions.key_of(one) == actions.key_of(other),
            {
                "a newer version": (
                    delete(MACHINE),
                    delete(changed(MACHINE, resource_version="2")),
                    True,
                ),
                "a namesake": (
                    delete(MACHINE),
                    delete(changed(MACHINE, uid="new")),
                    False,
                ),
                "another namespace": (
                    delete(MACHINE),
                    delete(changed(MACHINE, namespace="other")),
                    False,
                ),
                "the same words for another write": (
                    delete(MACHINE),
                    actions.ReplaceMachine(MACHINE),
                    False,
                ),
                "a server in another state": (
                    remove(server),
                    remove(changed(server, status="ERROR")),
                    True,
                ),
                "another region": (
                    remove(server),
                    remove(changed(server, region="Two")),
                    False,
                ),
                "one more volume that Nova would take": (
                    remove(server),
                    remove(server, (b.resource(Api.VOLUMES, "v"),)),
                    False,
                ),
                "other words": (status(), status("Other."), True),
                "a column that is not shown": (
                    status(coe_version="v1"),
                    status(coe_version="v2"),
                    False,
                ),
                "a namesake's record": (
                    actions.DestroyRecords((b.group(),)),
                    actions.DestroyRecords((changed(b.group(), uuid="new"),)),
                    False,
                ),
            },
        )
