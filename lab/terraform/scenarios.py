"""What tenants do with Terraform. Each scenario has a cluster of its own."""

from testtools import assertions
from testtools import matchers

from lab.cluster import WORKER
from lab.real_deployment.deletions import expect
from lab.scenario import Collection
from lab.scenario import Need
from lab.terraform.settings import CLUSTER
from lab.terraform.settings import group
from lab.terraform.stage import Stage

SCENARIOS = Collection(Need.TERRAFORM)
scenario = SCENARIOS.add

_QUOTA = "[quota-exceeded]"
_TIMED_OUT = "context deadline exceeded"


@scenario()
def counts(stage: Stage) -> None:
    """Create a cluster, and raise and lower its node count."""
    stage.apply(workers=2)
    stage.apply(workers=3)
    stage.apply(workers=1)
    stage.destroy()


@scenario()
def groups(stage: Stage) -> None:
    """Add, resize and remove several node groups, in one apply each."""
    stage.apply()
    stage.apply(groups={"web": 1, "batch": 2, "cache": 1})
    stage.apply(groups={"web": 2, "batch": 1, "cache": 0})
    stage.apply(groups={})
    stage.destroy()


@scenario()
def mixed(stage: Stage) -> None:
    """Add, resize and remove groups and change the count, all in one apply."""
    stage.apply(groups={"web": 1, "batch": 1})
    stage.apply(workers=2, groups={"web": 2, "cache": 1})
    stage.destroy()


@scenario()
def upgrade(stage: Stage) -> None:
    """Upgrade a cluster that has a node group."""
    stage.apply(groups={"web": 1})
    stage.edit(template="next")
    stage.expect_plan({CLUSTER: "update"})
    stage.apply()
    stage.destroy()


@scenario()
def upgrade_refused(stage: Stage) -> None:
    """Skip a minor version, and then upgrade and resize in one apply."""
    stage.apply()
    servers = stage.server_names()
    stage.apply_and_fail("v1.28", template="too-new")
    stage.expect_plan({CLUSTER: "update"})
    stage.upgrade_with_the_client_and_fail("too-new", "minor version 28")
    expect(stage.server_names(), servers)
    stage.apply(template="next", workers=2)
    stage.destroy()


@scenario()
def quota_raised(stage: Stage) -> None:
    """Exceed the quota, which is then raised. No apply is needed."""
    stage.apply()
    lift = stage.limit_servers(2)
    stage.apply_and_fail(_QUOTA, workers=2)
    # Magnum's record has the count that was asked for.
    stage.expect_plan({})
    lift()
    stage.wait_until_complete()
    stage.expect_as_configured()
    stage.expect_plan({})
    stage.destroy()


@scenario()
def quota_taken_back(stage: Stage) -> None:
    """Exceed the quota with the cluster's count, and take that back."""
    stage.apply()
    stage.limit_servers(3)
    stage.apply_and_fail(_QUOTA, workers=4)
    stage.expect_plan({})
    stage.apply(workers=2)
    stage.destroy()


@scenario()
def group_quota_taken_back(stage: Stage) -> None:
    """Exceed the quota with a node group's count, and take that back."""
    stage.apply(groups={"web": 1})
    stage.limit_servers(4)
    stage.apply_and_fail(_QUOTA, groups={"web": 4})
    stage.expect_plan({})
    stage.apply(groups={"web": 2})
    stage.destroy()


@scenario()
def quota_resized_back(stage: Stage) -> None:
    """Exceed the quota, and take that back with the openstack command."""
    stage.apply()
    stage.limit_servers(3)
    stage.apply_and_fail(_QUOTA, workers=4)
    stage.resize_with_the_client(2)
    stage.edit(workers=2)
    stage.expect_as_configured()
    stage.expect_plan({})
    stage.destroy()


@scenario()
def timeout_taken_back(stage: Stage) -> None:
    """Take back a count whose servers were still building at the timeout."""
    stage.apply()
    stage.cluster.hold("boot", WORKER)
    stage.apply_and_fail(_TIMED_OUT, workers=2, update_timeout="1m")
    stage.expect_plan({})
    stage.apply(workers=1, update_timeout="4m")
    stage.destroy()


@scenario()
def timeout_resized_back(stage: Stage) -> None:
    """After such a timeout, take it back with the openstack command."""
    stage.apply()
    stage.cluster.hold("boot", WORKER)
    stage.apply_and_fail(_TIMED_OUT, workers=2, update_timeout="1m")
    stage.resize_with_the_client(1)
    stage.edit(workers=1)
    stage.expect_as_configured()
    stage.expect_plan({})
    stage.destroy()


@scenario()
def failed_create_kept(stage: Stage) -> None:
    """A create fails, and completes with more quota. Untaint keeps it."""
    lift = stage.limit_servers(2)
    stage.apply_and_fail(_QUOTA, workers=2)
    stage.expect_plan({CLUSTER: "replace"})
    lift()
    stage.wait_until_complete()
    stage.expect_plan({CLUSTER: "replace"})
    servers = stage.server_names()
    stage.untaint(CLUSTER)
    stage.expect_plan({})
    stage.apply()
    expect(stage.server_names(), servers)
    stage.destroy()


@scenario()
def failed_create_shrunk(stage: Stage) -> None:
    """A create fails. Untaint it, and ask for the workers that fit."""
    stage.limit_servers(2)
    stage.apply_and_fail(_QUOTA, workers=2)
    stage.untaint(CLUSTER)
    stage.edit(workers=1)
    stage.expect_plan({CLUSTER: "update"})
    stage.apply()
    stage.destroy()


@scenario()
def failed_create_replaced(stage: Stage) -> None:
    """A create fails. The next apply replaces it with a cluster that fits."""
    stage.limit_servers(2)
    stage.apply_and_fail(_QUOTA, workers=2)
    stage.expect_plan({CLUSTER: "replace"})
    failed = stage.cluster
    stage.apply(workers=1)
    stage.expect_gone(failed)
    stage.destroy()


@scenario()
def failed_group_replaced(stage: Stage) -> None:
    """A new node group fails. The next apply replaces only that group."""
    stage.apply()
    servers = stage.server_names(WORKER)
    stage.limit_servers(3)
    stage.apply_and_fail(_QUOTA, groups={"web": 2})
    stage.expect_plan({group("web"): "replace"})
    stage.apply(groups={"web": 1})
    expect(stage.server_names(WORKER), servers)
    stage.destroy()


@scenario()
def autoscaled_group(stage: Stage) -> None:
    """Apply again after the autoscaler has grown a node group."""
    _apply_stale_count(stage, "web", group("web"))


@scenario()
def autoscaled_workers(stage: Stage) -> None:
    """Apply again after the autoscaler has grown the default workers."""
    _apply_stale_count(stage, WORKER, CLUSTER)


def _apply_stale_count(stage: Stage, name: str, address: str) -> None:
    stage.apply(autoscaler_maximum=5, groups={"web": 1})
    stage.autoscale(name, 3)
    servers = stage.server_names(name)
    stage.expect_plan({address: "update"})
    stage.apply_only()
    expect(stage.server_names(name), servers, "its servers")
    stage.expect_as_configured(**{name: 3})
    reason = stage.cluster.group(name).status_reason or ""
    assertions.assert_that(reason, matchers.Contains("autoscaler"))
    stage.wait_for_count(name, 3)
    stage.expect_plan({address: "update"})
    stage.destroy()


@scenario()
def autoscaled_ignored(stage: Stage) -> None:
    """With ignore_changes, an upgrade keeps what the autoscaler has added."""
    stage.apply(autoscaler_maximum=5, groups={"web": 1}, ignore_counts=True)
    stage.autoscale("web", 3)
    stage.autoscale(WORKER, 2)
    stage.expect_plan({})
    stage.apply_only(template="next")
    stage.expect_as_configured(**{"web": 3, WORKER: 2})
    stage.expect_plan({})
    stage.destroy()


@scenario()
def autoscaled_out_of_range(stage: Stage) -> None:
    """A count outside the autoscaled range is refused, and blocks nothing."""
    stage.apply(autoscaler_maximum=3)
    stage.apply_and_fail("autoscaler", workers=4)
    stage.expect_plan({CLUSTER: "update"})
    stage.apply(workers=2)
    stage.destroy()


@scenario()
def autoscaled_resized_back(stage: Stage) -> None:
    """After such a refusal, resize with the openstack command."""
    stage.apply(autoscaler_maximum=3)
    stage.apply_and_fail("autoscaler", workers=4)
    stage.resize_with_the_client(2)
    stage.edit(workers=2)
    stage.expect_as_configured()
    stage.expect_plan({})
    stage.destroy()
