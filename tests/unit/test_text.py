import datetime

import testtools

from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.rules import text
from tests.unit.builders import NOW

SCRUBBED = {
    "a\x00b\x1b[1;31mc\r\nd\u202ee \U0001f600": "abc de ?",
    "Get https://10.0.0.5:6443/api?x=1: EOF": "Get [address]: EOF",
    "dial tcp 192.168.1.9:6443: refused": "dial tcp [address]: refused",
    "via [fd00::1]:443 and fe80::2.": "via [address] and [address].",
    "lookup nova.corp.example on 10.0.0.2:53": "lookup [address] on [address]",
    "call capi-webhook.capi-system.svc.": "call [address].",
    "at keystone.example.org:5000": "at [address]",
    "Authorization: Bearer abcdefgh123": "Authorization: Bearer [redacted]",
    '{"password": "a b", "x": 1}': '{"password": [redacted], "x": 1}',
    "X-Auth-Token: s3cr3t": "X-Auth-Token: [redacted]",
    "with gAAAAABl0_abc-def": "with [redacted]",
    "-----BEGIN KEY-----\nMIIE\n-----END KEY----- ok": "[redacted] ok",
}
KEPT = (
    "Instance 071e6605-6ef3-409e-94d0-e872254a0fbf is locked",
    "pre-drain.delete.hook.machine.cluster.x-k8s.io/backup",
    "started at 2026-01-31T12:00:00Z on v1.28.2",
    "Secret kube-abcde-cloud-config, which holds it",
    "Größe",
)


class TextTest(testtools.TestCase):
    def test_scrubbed(self):
        self.assertEqual(SCRUBBED, {raw: text.scrub(raw) for raw in SCRUBBED})

    def test_kept(self):
        self.assertEqual(KEPT, tuple(map(text.scrub, KEPT)))

    def test_durations(self):
        expected = {-1: "0s", 90: "90s", 1800: "30m", 7300: "2h", 86400: "1d"}
        self.assertEqual(
            expected,
            {s: text.duration(datetime.timedelta(0, s)) for s in expected},
        )


class StampTest(testtools.TestCase):
    def test_stored_format(self):
        stored = "Deletion requested 2026-01-31T12:00:00Z."
        self.assertEqual(stored, stamp.render(NOW))
        for reason in (stored, f"{stored} Anything at all."):
            self.assertEqual(NOW, stamp.parse(reason))

    def test_no_stamp(self):
        for reason in (
            None,
            "",
            "Deletion requested 2026-13-31T12:00:00Z.",
            "Deletion requested 2026-01-31T12:00:00Z",
            "Error: Deletion requested 2026-01-31T12:00:00Z.",
        ):
            self.assertIsNone(stamp.parse(reason))
