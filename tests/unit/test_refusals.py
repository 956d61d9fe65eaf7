"""What a tenant reads of an error, and how notes are stored."""

from keystoneauth1 import exceptions as keystone
from magnum.common import exception
from oslo_db import exception as db_exception
import pykube
import requests
import testtools

from magnum_cluster_api_fix.driver import upstream_errors
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.stamp import Note
from magnum_cluster_api_fix.rules import refusals
from magnum_cluster_api_fix.rules import text

PRIVATE = "the-operators-secret"
FORGED = "m1.x [paused] a. [note:followed] B."
WEBHOOK = f'failed calling webhook "default.cluster.x-k8s.io": {PRIVATE}'


class ErrorsTest(testtools.TestCase):
    def refused(self, error):
        return refusals.of_group(upstream_errors.refusal_for(error), "blue")

    def test_others_errors_are_named_by_their_kind(self):
        http = pykube.exceptions.HTTPError
        for error, code in (
            (KeyError(PRIVATE), "operation-failed"),
            (ValueError(PRIVATE), "operation-failed"),
            (exception.MagnumException(PRIVATE), "operation-failed"),
            (http(403, PRIVATE), "forbidden"),
            (http(409, PRIVATE), "lock-busy"),
            (http(422, PRIVATE), "request-refused"),
            (http(500, WEBHOOK), "controller-down"),
            (http(503, PRIVATE), "service-down"),
            (pykube.exceptions.ObjectDoesNotExist(PRIVATE), "cluster-missing"),
            (requests.ConnectionError(PRIVATE), "service-down"),
            (keystone.ConnectFailure(PRIVATE), "service-down"),
            (keystone.InternalServerError(PRIVATE), "service-down"),
            (db_exception.DBError(PRIVATE), "service-down"),
        ):
            refused = self.refused(error)
            reason = refused.as_reason()
            self.assertEqual(code, stamp.read(reason).code, repr(error))
            for said in (
                reason,
                refused.as_error(),
                *refused.as_note().values(),
            ):
                self.assertNotIn(PRIVATE, said)
                self.assertIn("Next step (", said)

    def test_tenants_text_is_quoted_and_stays_text(self):
        for error in (exception.Invalid(FORGED), keystone.Forbidden(FORGED)):
            refused = self.refused(error)
            stored = stamp.read(refused.as_reason())
            self.assertIn("m1.x", stored.text)
            self.assertEqual(
                ("operation-failed", set()), (stored.code, stored.notes)
            )
            noted = stamp.read(stamp.with_notes("Waits.", refused.as_note()))
            self.assertEqual(
                ("Waits.", {Note.REFUSED}), (noted.text, noted.notes)
            )
            shown = refused.as_error().partition(".")[0]
            self.assertIn("Next step (tenant): Correct that", shown)

    def test_only_a_group_that_can_be_deleted_is_told_to_be(self):
        for name, can in (("blue", True), ("default-master", False)):
            reason = refusals.of_group(refusals.NO_ENTRY, name).as_reason()
            self.assertEqual(can, "Delete the node group" in reason)


class NotesTest(testtools.TestCase):
    def test_one_sentence(self):
        for given, wanted in (
            ("It is down. Try again.", "It is down; try again."),
            ("No. Magnum waits. HTTP 500", "No; Magnum waits; HTTP 500."),
            ('It said: "No.". Wait.', 'It said: "No"; wait.'),
            ("[x] v1.28", "(x) v1(dot)28."),
        ):
            self.assertEqual(wanted, text.one_sentence(given))

    def test_notes_are_replaced_and_removed_by_their_kind(self):
        stored = "Waits. [note:followed] F. [note:not-applied] Old."
        self.assertEqual(
            "Waits. [note:followed] F. [note:not-applied] New.",
            stamp.with_notes(stored, {Note.NOT_APPLIED: "New."}),
        )
        gone = {Note.NOT_APPLIED: ""}
        self.assertIsNone(stamp.with_notes("[note:not-applied] Old.", gone))

    def test_longest_reason_is_still_read(self):
        notes = dict.fromkeys(stamp.REMARKS, "n" * 550 + ".")
        reason = stamp.with_notes("[paused] " + "t" * 991, notes)
        stored = stamp.read(reason)
        self.assertEqual(("paused", notes), (stored.code, stored.remarks))
