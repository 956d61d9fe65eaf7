"""Billing hears of what the command finishes, as it does from a conductor.

The command runs in a process of its own, where nothing has set Magnum's
messaging up before.
"""

import json
import subprocess

from tests.cli.base import NOW
from tests.cli.base import PROGRAM
from tests.functional.base import GROUP
from tests.harm import base

NOTIFIER = """
import json
from oslo_messaging.notify import notifier

class ToFile(notifier.Driver):
    def notify(self, context, message, priority, retry):
        with open({path!r}, "a") as file:
            print(json.dumps(message, default=str), file=file)
"""


class NotificationTest(base.HarmTestCase):
    def setUp(self):
        super().setUp()
        self.messages = self.folder / "messages"
        self.messages.touch()
        self.install(
            "billing",
            NOTIFIER.format(path=str(self.messages)),
            "[oslo.messaging.notify.drivers]\nbilling = billing:ToFile\n",
        )
        self.conf = self.folder / "billing.conf"
        self.conf.write_text(
            "[oslo_messaging_notifications]\ndriver = billing\n"
        )

    def sent(self):
        messages = map(json.loads, self.messages.read_text().splitlines())
        return sorted(
            (
                message["event_type"],
                message["payload"]["outcome"],
                message["payload"]["target"]["id"],
            )
            for message in messages
            if message["event_type"].startswith("magnum.cluster.")
        )

    def audited(self):
        messages = map(json.loads, self.messages.read_text().splitlines())
        return [
            (message["payload"]["action"], message["payload"]["cluster"])
            for message in messages
            if message["event_type"] == "magnum.cluster_api_fix.audit"
        ]

    def with_only_records_left(self):
        cluster = self.seed(groups={})
        cluster.delete()
        self.lab.controllers.settle()
        return cluster

    def test_repair(self):
        cluster = self.with_only_records_left()
        files = (self.lab.magnum.conf_path, self.conf)
        flags = [f"--config-file={file}" for file in files]
        done = subprocess.run(
            [PROGRAM, *flags, "repair", cluster.uuid, *NOW],
            capture_output=True,
            text=True,
            timeout=170,
            check=False,
        )
        self.assertEqual(0, done.returncode, done.stdout + done.stderr)
        self.assert_cluster_deleted(cluster)
        self.assertEqual(
            [("magnum.cluster.delete", "success", cluster.uuid)], self.sent()
        )
        self.assertEqual([("finish-row", cluster.uuid)], self.audited())

    def test_watch(self):
        deleted = self.with_only_records_left()
        shrunk = self.seed()
        shrunk.delete_group(GROUP)
        self.lab.controllers.settle()
        self.watch_one_round(
            "--repair", "--older-than", "0", config=[self.conf]
        )
        self.assertIsNone(deleted.row())
        self.assert_group_deleted(shrunk, GROUP)
        self.assertEqual(
            [
                ("magnum.cluster.delete", "success", deleted.uuid),
                ("magnum.cluster.update", "success", shrunk.uuid),
            ],
            self.sent(),
        )
        for cluster in (deleted, shrunk):
            self.assertIn(("finish-row", cluster.uuid), self.audited())

    def test_read_only_watch_writes_and_sends_nothing(self):
        cluster = self.seed()
        cluster.add_group_row("empty", status="DELETE_FAILED")
        self.lab.kube.audit.clear()
        metrics = self.watch_one_round("--read-only", config=[self.conf])
        self.assertIn('cause="nothing-left"', metrics)
        self.assertEqual(
            ("DELETE_FAILED", "", {"get", "list"}),
            (
                cluster.group("empty").status,
                self.messages.read_text(),
                {verb for verb, _ in self.lab.kube.audit.requests()},
            ),
        )
