"""What was changed, or put to another use, outlasts every flag."""

from collections.abc import Callable
from collections.abc import Iterable

from lab.real_cloud import reuses
from lab.real_cloud import security_rules
from lab.real_cloud import tenant
from lab.real_cloud.account import Json
from lab.real_cloud.cloud import Cloud
from lab.real_cloud.dead_cluster import DeadCluster
from lab.real_cloud.plans import Plan
from lab.real_cloud.reuses import balancers
from lab.real_cloud.reuses import networks
from lab.real_cloud.reuses import ports
from lab.real_cloud.reuses import volumes
from lab.real_cloud.scenarios.leftovers import DELETE
from lab.real_cloud.stage import CloudStage
from lab.scenario import Collection
from lab.scenario import Need
from lab.scenarios.stage import Failed

SCENARIOS = Collection(Need.REAL_CLOUD)
scenario = SCENARIOS.add

_EVERYTHING = (*DELETE, "--delete-addresses")

Reuse = Callable[[DeadCluster, Cloud], reuses.Kept]
Reasons = list[tuple[Json, str]]


def _make(
    stage: CloudStage, dead: DeadCluster, ways: Iterable[Reuse]
) -> Reasons:
    return [pair for way in ways for pair in way(dead, stage.cloud)]


def _expect_reasons(plan: Plan, kept: Reasons) -> None:
    wrong = [
        f"{resource['id']}: expected {words!r} in {plan.why_not(resource)!r}"
        for resource, words in kept
        if words not in plan.why_not(resource)
    ]
    if wrong:
        raise Failed(
            "\n         ".join(["The plan's reasons differ:", *wrong])
        )


def _groups(dead: DeadCluster) -> list[Json]:
    return list(map(dead.infrastructure.security_group, security_rules.ROLES))


def _delete_all_but(stage: CloudStage, kept: Reasons, *unused: Json) -> None:
    """Only ``unused`` may go. It shows that the command got that far."""
    with stage.deleting(lambda cloud: cloud.having(*unused)):
        done = stage.apply("leftovers", "--all", *_EVERYTHING, code=1)
        _expect_reasons(done, kept)


@scenario()
def reused_ports_and_volumes(stage: CloudStage) -> None:
    """Ports, trunks, addresses, volumes and snapshots that are in use stay."""
    stage.cloud.identity.lift_quotas(stage.project)
    with stage.keeping():
        dead = DeadCluster(stage.member)
        kept = _make(stage, dead, (*ports.ALL, *volumes.ALL))
        claim = dead.addons.add_claim()
        data = (claim, dead.addons.add_snapshot(claim["id"]))
        _delete_all_but(stage, kept, dead.add_port(), dead.add_volume())
        with stage.deleting(lambda cloud: cloud.having(*data)):
            flags = (*DELETE, "--delete-volumes")
            stage.apply("leftovers", dead.uuid, *flags, code=1)


@scenario()
def reused_networks(stage: CloudStage) -> None:
    """Networks, routers, groups and credentials that are in use stay."""
    stage.cloud.identity.lift_quotas(stage.project)
    with stage.keeping():
        clusters = {way: DeadCluster(stage.member) for way in networks.ALL}
        kept = [
            p
            for way, dead in clusters.items()
            for p in _make(stage, dead, [way])
        ]
        changed = clusters[networks.changed]
        unused = changed.addons.add_service_group("a/b")
        _delete_all_but(
            stage, kept, unused, *_groups(clusters[networks.renamed])
        )
        credential = changed.add_credential("Magnum cluster (mine)")
        flags = (*DELETE, "--delete-credentials", "--apply")
        done = stage.plan("leftovers", changed.uuid, *flags, code=0)
        _expect_reasons(done, [(credential, "another description")])


@scenario()
def reused_load_balancers(stage: CloudStage) -> None:
    """Load balancers that were changed, or that serve others, stay."""
    with stage.keeping():
        dead, other = (DeadCluster(stage.member, balancer=True) for _ in "ab")
        kept = _make(stage, dead, balancers.ALL)
        kept += _make(stage, other, [balancers.renamed])
        # The port that became a load balancer's address lost its group.
        _delete_all_but(stage, kept, *_groups(dead), *_groups(other))


@scenario()
def may_run_elsewhere(stage: CloudStage) -> None:
    """Nothing of a cluster goes while a server has its port or its volume."""
    with stage.keeping():
        renamed, attached = (DeadCluster(stage.member) for _ in "ab")
        server = tenant.server(stage.member, "renamed", renamed.add_port())
        volume = attached.add_volume()
        stage.member.nova.create(
            f"servers/{server['id']}/os-volume_attachments",
            "volumeAttachment",
            volumeId=volume["id"],
        )
        stage.member.cinder.wait_for(f"volumes/{volume['id']}", "in-use")
    argv = ("leftovers", "--all", *_EVERYTHING)
    stage.plan(*argv, "--apply").expect("refused", server["id"], volume["id"])
    with (
        stage.unchanged("while a cell is down"),
        stage.cloud.troubles.cell_down(),
    ):
        stage.apply(*argv, code=1).expect("refused", "cannot be read")
