"""Asking the gate about one write, for the tables that test it."""

import dataclasses

from magnum_cluster_api_fix.engine import gate
from magnum_cluster_api_fix.model.permissions import Permissions
from tests.unit import builders as b
from tests.unit import fakes
from tests.unit import tables

YES, GONE = "admitted", "gone"
BLUE = "uuid-blue"


def but(thing, **changes):
    return dataclasses.replace(thing, **changes)


class GateTestCase(tables.TableTestCase):
    def ask(self, snapshot, action, *flags, subject=None, now=None):
        """Return YES, GONE or the refusal. ``now`` has the last reads."""
        if subject is None:
            subject = BLUE if BLUE in snapshot.subjects else b.UUID
        permissions = b.repair(*flags) if flags else Permissions()
        asked = gate.Gate(
            snapshot, permissions, now or fakes.Now(snapshot), subject
        )
        try:
            admitted = asked.admit(action)
        except gate.Refused as refusal:
            return str(refusal)
        if admitted is None:
            return GONE
        self.assertIsInstance(admitted, type(action))
        return YES
