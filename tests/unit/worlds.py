"""Random snapshots and permissions, and ways to make a read unknown."""

import dataclasses
import datetime

from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.objects import Topology
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.snapshot import Policy
from tests.unit import builders as b

THIRD_PARTY = "example.org/backup"
CLOUD_READS = (
    *(Api.SERVERS, Api.SERVER_GROUPS, Api.COMPUTE_SERVICES, Api.BALANCERS),
    *(Api.FLOATING_IPS, Api.PORTS, Api.TRUNKS, Api.VOLUMES, Api.NETWORKS),
    Api.CREDENTIALS,
)
READS = (kinds.CLUSTER, *kinds.TREE, *CLOUD_READS)

_CHAIN = (kinds.DEPLOYMENT, kinds.MACHINE_SET, *kinds.MACHINE_KINDS)
_ANNOTATIONS = (
    kinds.PAUSED,
    kinds.DELETE_FOR_MOVE,
    f"{kinds.PRE_DRAIN_HOOK}/a",
)
_GRANTS = (
    *(Flag.UNPAUSE, Flag.SKIP_DRAIN, Flag.DELETE_SERVERS, Flag.TEARDOWN),
    *(Flag.INFRASTRUCTURE_GONE, Flag.ABANDON, (Flag.LIFT_HOOK, "a")),
    (Flag.REMOVE_FINALIZER, THIRD_PARTY),
    *((Flag.DELETE_SERVER, each) for each in ("vm-blue", "vm-green", "pet")),
)
_ADDRESS = f"Floating IP for {b.FOR_SERVICE}"
# Those whose ID starts with "not-" are never the cluster's to delete.
_RESOURCES = (
    b.server("vm-blue"),
    b.server("vm-green", f"{b.STACK}-green-x"),
    b.server("pet", f"{b.STACK}-blue-pet"),
    b.server("not-project", project_id="other"),
    b.resource(Api.SERVER_GROUPS, "group-blue", f"{b.STACK}-blue"),
    b.resource(Api.SERVER_GROUPS, "group-green", f"{b.STACK}-green"),
    b.resource(
        Api.SERVER_GROUPS, "not-group", f"{b.STACK}-blue", project_id="other"
    ),
    b.resource(
        Api.BALANCERS, "lb", description=b.FOR_SERVICE, vip_port_id="vip"
    ),
    b.resource(Api.BALANCERS, "not-lb", description=f"{b.FOR_SERVICE}2"),
    b.resource(
        Api.BALANCERS,
        "not-idle",
        description=b.FOR_SERVICE,
        status="PENDING_UPDATE",
    ),
    b.resource(
        Api.BALANCERS,
        "not-alone",
        description=b.FOR_SERVICE,
        tags=("kube_service_other_a_b",),
    ),
    b.resource(Api.FLOATING_IPS, "ip", description=_ADDRESS, port_id="vip"),
    b.resource(Api.FLOATING_IPS, "not-ip", port_id="vip"),
    b.resource(
        Api.PORTS, "port-blue", f"{b.NODE}-0", description=b.BY_PROVIDER
    ),
    b.resource(Api.PORTS, "not-port", f"{b.NODE}-1"),
    b.resource(
        Api.PORTS,
        "not-free",
        f"{b.NODE}-2",
        description=b.BY_PROVIDER,
        device_id="other",
    ),
    b.resource(Api.TRUNKS, "trunk-blue", f"{b.NODE}-0", port_id="port-blue"),
    b.resource(Api.TRUNKS, "not-trunk", port_id="not-port"),
    b.resource(Api.VOLUMES, "not-volume", f"{b.NODE}-root"),
    b.resource(Api.NETWORKS, "net", b.NETWORK_NAME),
    b.resource(
        Api.CREDENTIALS,
        "credential",
        b.UUID,
        description=f"Magnum cluster ({b.UUID})",
    ),
    b.resource(Api.CREDENTIALS, "not-credential", "own"),
)


class World:
    """Choices lean towards the states in which something is deleted."""

    def __init__(self, random):
        self._random = random
        self.permissions = self._permissions()
        self.snapshot = self._snapshot()
        if self._chance(10):
            self.permissions = self._one(
                b.repair(Flag.TEARDOWN), Permissions()
            )
            self.snapshot = self._near_the_end()

    def _near_the_end(self):
        blue = b.group("blue", "CREATE_COMPLETE", None)
        last = (r for r in _RESOURCES if r.id in ("net", "credential"))
        found = dict.fromkeys([*self._some(_RESOURCES, 10), *last])
        return b.of_cluster(
            *(o for o in self._objects() if o.kind == kinds.OS_CLUSTER),
            of=b.deleting_record(blue, age=60),
            policy=self._policy(),
            cloud=b.cloud(*found),
        )

    def _policy(self):
        is_repair = isinstance(self.permissions, b.OfOperator)
        return Policy().strict() if is_repair else Policy()

    def _chance(self, percent):
        return self._random.randrange(100) < percent

    def _some(self, things, percent):
        return [each for each in things if self._chance(percent)]

    def _one(self, *things):
        return self._random.choice(things)

    def _permissions(self):
        if self._chance(40):
            return Permissions()
        return b.repair(
            *self._some(_GRANTS, self._one(0, 15, 40)),
            attended=self._chance(70),
            older_than=datetime.timedelta(minutes=self._one(0, 30)),
        )

    def _metadata(self):
        return {
            "deleted_at": self._one(None, b.ago(1), *[b.ago(60)] * 4),
            "annotations": dict.fromkeys(self._some(_ANNOTATIONS, 3), ""),
            "also": self._some([THIRD_PARTY], 15),
        }

    def _objects(self):
        for group in ("blue", "green"):
            name, percent = f"{b.STACK}-{group}-x", self._one(0, 0, 40, 100)
            owners = (b.ref(kinds.CLUSTER, b.STACK),)
            for kind in _CHAIN:
                if self._chance(percent):
                    has_server = kind in kinds.MACHINE_KINDS and self._chance(
                        80
                    )
                    yield b.held(
                        *(kind, name),
                        labels={kinds.GROUP_LABEL: group},
                        owners=owners,
                        server_id=f"vm-{group}" if has_server else "",
                        node=self._one("", "node")
                        if kind == kinds.MACHINE
                        else "",
                        **self._metadata(),
                    )
                owners = (b.ref(kind, name),)
        if self._chance(40):
            yield b.held(
                *(kinds.OS_CLUSTER, "osc"),
                labels={},
                infrastructure=b.made("net"),
                **self._metadata(),
            )

    def _record(self):
        status, age = self._one(
            *[("DELETE_IN_PROGRESS", 60)] * 5,
            ("DELETE_IN_PROGRESS", 5000),
            ("DELETE_IN_PROGRESS", None),
            ("DELETE_FAILED", None),
            ("CREATE_IN_PROGRESS", 60),
            ("UPDATE_COMPLETE", None),
        )
        green = b.group("green", "CREATE_COMPLETE", None)
        if self._chance(50):
            return b.record(b.group("blue", status, age), green)
        blue = b.group("blue", "CREATE_COMPLETE", None)
        if status.startswith("CREATE"):
            age = None
        return b.deleting_record(blue, green, age=age, status=status)

    def _snapshot(self):
        record, cluster, topology = self._record(), None, Topology()
        if self._chance(55):
            cluster = b.cluster(
                deleted_at=self._one(None, b.ago(60)),
                spec_paused=self._chance(10),
            )
            topology = Topology(("green", *self._some(["blue"], 30)))
        found = self._some(_RESOURCES, self._one(0, 15, 30, 60))
        if self._chance(10):
            found = [
                dataclasses.replace(r, locked=True)
                if r.api is Api.SERVERS
                else r
                for r in found
            ]
        return b.snapshot(
            record,
            *self._objects(),
            subjects=frozenset(r.uuid for r in (record, *record.groups)),
            policy=self._policy(),
            cluster=cluster,
            topology=topology,
            name_taken=cluster is None and self._chance(10),
            has_secret=self._one(True, False, None),
            cloud=b.cloud(*found),
        )


def with_unknown(snapshot, read):
    """As the observer leaves it when that read fails."""
    failure = b.failure(read)
    if isinstance(read, Api):
        return snapshot.but(cloud=snapshot.cloud.failing(read, failure))
    if read == kinds.CLUSTER:
        return snapshot.but(
            top=Unknown(failure), listed={}, whole_cluster=False
        )
    return snapshot.with_list(read, Unknown(failure))
