"""Magnum's database fails while the driver handles a request."""

import contextlib
import traceback

from magnum.common import exception
from oslo_db import exception as db_exception
import sqlalchemy

from lab.magnum import database
from tests.functional import base
from tests.functional.base import GROUP

SECRET = "Lost connection to db.internal [SQL: SELECT cluster.uuid]"


def in_the_driver():
    return any(
        frame.f_globals.get("__name__", "").startswith(
            "magnum_cluster_api_fix.clients."
        )
        for frame, _ in traceback.walk_stack(None)
    )


class DatabaseTest(base.DeletionTestCase):
    @contextlib.contextmanager
    def outage(self, begins):
        """Fail the driver's statements once ``begins(earlier)`` is true."""
        earlier, failed = [], []

        def listener(connection, cursor, statement, *rest):
            if in_the_driver() and statement.startswith(("SELECT", "UPDATE")):
                if failed or begins(earlier):
                    failed.append(statement)
                    raise db_exception.DBError(SECRET)
                earlier.append(statement)

        event = (database.engine(), "before_cursor_execute", listener)
        sqlalchemy.event.listen(*event)
        try:
            yield failed
        finally:
            sqlalchemy.event.remove(*event)

    def assert_nothing_shown(self, cluster, error=""):
        records = (cluster.row(), *cluster.groups().values())
        shown = f"{error} {[record.status_reason for record in records]}"
        self.assertNotIn("db.internal", shown)

    def test_deletion_goes_on_after_the_stamp(self):
        cluster = self.seed()
        with self.outage(
            lambda earlier: any(s.startswith("UPDATE") for s in earlier)
        ) as failed:
            cluster.delete_group(GROUP)
        self.assertNotEqual([], failed)
        self.assertEqual("DELETE_IN_PROGRESS", cluster.group(GROUP).status)
        self.lab.run()
        self.assert_group_deleted(cluster)

    def test_later_requests_keep_the_stamp(self):
        cluster, _ = self.draining()
        stamped = cluster.group(GROUP).status_reason
        with self.outage(lambda earlier: True):
            cluster.delete_group(GROUP)
            self.assertEqual("DELETE_IN_PROGRESS", cluster.group(GROUP).status)
            cluster.resize(GROUP, 2)
        self.assertEqual(stamped, cluster.group(GROUP).status_reason)
        self.lab.magnum.poll()
        self.assertEqual("DELETE_IN_PROGRESS", cluster.group(GROUP).status)
        cluster.delete()
        with self.outage(lambda earlier: True):
            cluster.delete()
        self.assertEqual("DELETE_IN_PROGRESS", cluster.row().status)

    def test_request_that_was_not_saved_fails_in_plain_words(self):
        cluster = self.seed()
        for request in (
            cluster.upgrade,
            lambda: cluster.create_group("red"),
            lambda: cluster.resize(GROUP, 2),
            lambda: cluster.delete_group(GROUP),
            cluster.delete,
        ):
            with self.outage(lambda earlier: True):
                error = self.assertRaises(exception.MagnumException, request)
            self.assertIn("Magnum's database failed", str(error))
            self.assert_nothing_shown(cluster, error)
        self.assertIn(GROUP, cluster.entries())

    def test_resize_that_took_effect_does_not_fail(self):
        cluster = self.seed()
        before = cluster.object()["spec"]
        with self.outage(
            lambda earlier: (
                cluster.object()["spec"] != before
                and not self.lab.kube.list("Lease")
            )
        ) as failed:
            cluster.resize(GROUP, 2)
        self.assertNotEqual([], failed)
        self.assertEqual("UPDATE_IN_PROGRESS", cluster.row().status)
