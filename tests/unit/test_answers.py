"""The cause in what the OpenStack provider reports of a new machine."""

import dataclasses
import json

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.rules import wording
from magnum_cluster_api_fix.rules.complaints import Complaint
from tests.unit import builders as b
from tests.unit import replay
from tests.unit import tables
from tests.unit import test_changes as changes
from tests.unit import test_recordings

ID = "0c9f1f0e-6d0b-4a55-9d53-6a3f5b1d2e47"
# As oslo.limit words it.
UNIFIED = (
    "Project 7f3a is over a limit for [Resource class:VCPU is over limit of "
    "20 due to current usage 20 and delta 2, Resource servers is over limit "
    "of 10 due to current usage 10 and delta 1]"
)
QUOTA, REFUSED = "quota-exceeded", "create-refused"


def answer(request, status, message):
    method, path = request.split()
    body = json.dumps({"error": {"message": message}})
    return (
        "Expected HTTP response code [200] when accessing "
        f"[{method} https://cloud.example.net{path}], but got {status} "
        f"instead: {body}"
    )


def of_nova(status, message):
    return answer("POST /v2.1/servers", status, message)


def reporting(message, kind=kinds.OS_MACHINE, **fields):
    failed = ("Ready", "False", "InstanceCreateFailed", message)
    below = changes.live(kind, "m", failed, **fields)
    if kind == kinds.OS_CLUSTER:
        return changes.seen(below, groups=[changes.MASTER])
    return changes.seen(changes.machine(), below)


# A snapshot, words that the tenant must read, and the code.
REPORTS = {
    "unified limits": (reporting(of_nova(403, UNIFIED)), "class:VCPU", QUOTA),
    "Nova's limit of ports": (
        reporting(of_nova(403, "Maximum number of ports exceeded")),
        "Nova refused to create a server",
        QUOTA,
    ),
    "Cinder's gigabytes": (
        reporting(
            answer(
                "POST /v3/7f3a/volumes",
                413,
                "VolumeSizeExceedsAvailableQuota: Requested volume or "
                "snapshot exceeds allowed gigabytes quota.",
            )
        ),
        "Cinder refused to create a volume",
        QUOTA,
    ),
    "Octavia's quota": (
        reporting(
            answer(
                "POST /v2.0/lbaas/loadbalancers",
                403,
                "Quota has been met for resources: Load Balancer",
            ),
            kinds.OS_CLUSTER,
        ),
        "Octavia refused to create a load balancer",
        QUOTA,
    ),
    "the client's first release": (
        reporting(
            "Bad request with: [POST https://cloud.example.net/v2.1/servers], "
            'error message: {"badRequest": {"message": "Invalid key_name"}}'
        ),
        "Invalid key_name",
        REFUSED,
    ),
    **{
        f"a volume type called {name}": (
            reporting(
                answer(
                    "POST /v3/7f3a/volumes",
                    404,
                    f"Volume type with name {name} could not be found.",
                )
            ),
            name,
            REFUSED,
        )
        for name in ("quota", "policy", "locked", "Quota exceeded")
    },
    "a security group that has gone": (
        reporting(
            answer(f"GET /v2.0/security-groups/{ID}", 404, "It does not exist")
        ),
        f"Neutron refused a request about security group {ID}",
        REFUSED,
    ),
    "no endpoint": (
        reporting(
            "unable to determine control plane endpoint", kinds.OS_CLUSTER
        ),
        "neither a load balancer nor a floating IP",
        REFUSED,
    ),
    "another CA": (
        reporting(
            'Post "https://cloud.example.net/v2.1/servers": tls: failed to '
            "verify certificate: x509: certificate signed by unknown "
            "authority",
            is_given_up=True,
        ),
        "--credential FILE",
        "cloud-ca-untrusted",
    ),
    "no connection": (
        reporting(
            'Post "https://cloud.example.net/v2.1/servers": dial tcp '
            "192.0.2.1:443: connect: connection refused",
            is_given_up=True,
        ),
        "could not reach the cloud",
        "cloud-refused",
    ),
    "a volume that came too late": (
        reporting(
            f"volume {ID} did not become available: context deadline exceeded",
            is_given_up=True,
        ),
        ID,
        "volume-stuck",
    ),
}


class AnswersTest(tables.TableTestCase):
    def test_causes(self):
        def found(snapshot, words):
            verdict = changes.verdict_on(snapshot)
            reason = wording.waiting(verdict)
            self.assertNotRegex(reason, test_recordings.NOT_FOR_TENANTS)
            codes = " ".join(each.cause.code for each in verdict.blockers)
            return codes if words in reason else reason

        self.check(found, REPORTS)

    def test_unified_limits_have_the_names_of_novas_quotas(self):
        requested = Complaint(of_nova(403, UNIFIED)).requested
        self.assertEqual({"cores": 2, "instances": 1}, requested)

    def test_a_new_cluster_without_an_endpoint_is_to_be_made_again(self):
        snapshot = REPORTS["no endpoint"][0]
        record = dataclasses.replace(
            snapshot.record, status="CREATE_IN_PROGRESS"
        )
        verdict = changes.verdict_on(snapshot.but(record=record))
        self.assertRegex(
            wording.waiting(verdict),
            r"\(tenant\): .*cluster delete uuid`.* --master-lb-enabled",
        )

    def test_the_providers_answer_outranks_our_own_handshake(self):
        def code(snapshot):
            snapshot = snapshot.but(cloud=b.cloud(ca_untrusted=True))
            return changes.verdict_on(snapshot).blockers[0].cause.code

        silent = changes.live(kinds.OS_MACHINE, "m")
        self.check(
            code,
            {
                "silence": (
                    changes.seen(changes.machine(), silent),
                    "cloud-ca-untrusted",
                ),
                "an answer": (reporting(of_nova(403, UNIFIED)), QUOTA),
            },
        )


def reason_of(name, *faults):
    name = f"provider/{name}"
    verdict = test_recordings.verdict_on(name, faults, test_recordings.STALLED)
    return wording.waiting(verdict)


class NamedResourcesTest(tables.TableTestCase):
    def test_the_security_group_that_a_port_holds(self):
        world = replay.Replay("provider/cluster-secgroup")
        group_id = world.recorded_id("workerSecurityGroup")
        reason = reason_of(
            "cluster-secgroup", test_recordings.port_in_security_group
        )
        self.assertIn(f"holds the cluster's security group {group_id}", reason)

    def test_the_volume_whose_refusal_the_provider_only_logs(self):
        def volume_stays(world):
            name = world.one(kinds.OS_SERVER)["metadata"]["name"]
            about = f"Root volume for {name}"
            world.cloud[Api.SERVERS].clear()
            world.add(
                *(Api.VOLUMES, ID, f"{name}-root"),
                description=about,
                status="available",
            )

        self.assertIn(f"volume {ID}", reason_of("nova503", volume_stays))
