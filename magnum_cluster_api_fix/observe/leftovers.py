"""What is left of clusters that Magnum no longer has."""

from collections.abc import Callable
from collections.abc import Iterator
import dataclasses
import functools
import re

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import readers
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.model import cloud as resources
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.objects import KubeObject
from magnum_cluster_api_fix.model.records import ClusterRecord

_STACK = re.compile(r"kube-[a-z0-9]{5}(?=-|$)")
_GENERATED = re.compile(r".+-[a-z0-9]{5}")
_ENTRY = "topology entry"
_KINDS = (
    kinds.CLUSTER,
    *kinds.TREE,
    kinds.RESOURCE_SET,
    kinds.SECRET,
    kinds.CONFIG_MAP,
)


@dataclasses.dataclass(frozen=True, order=True)
class Leftover:
    # The cluster's stack_id or UUID, whichever the thing itself tells.
    cluster: str
    kind: str
    name: str
    id: str
    project: str
    # What ties it to that cluster: "label", "description" or only "name".
    evidence: str


def find(
    kube: Kube, cloud: Cloud, load_records: Callable[[], list[ClusterRecord]]
) -> tuple[list[Leftover], list[Failure]]:
    found: list[Leftover] = []
    failures: dict[str, Failure] = {}
    known_users = {each.user_id for each in load_records()} - {""}
    searches: list[Callable[[], Iterator[Leftover]]] = [
        *(functools.partial(_objects, kube, kind) for kind in _KINDS),
        functools.partial(_entries, kube),
        functools.partial(_servers, cloud),
        functools.partial(_server_groups, cloud),
        *(
            functools.partial(_described, cloud, api)
            for api in (Api.PORTS, Api.BALANCERS, Api.FLOATING_IPS)
        ),
        functools.partial(_credentials, cloud, known_users),
    ]
    for search in searches:
        try:
            found.extend(search())
        except errors.ServiceError as error:
            # A service that is down is named once.
            call = error.failure.call
            key = str(call) if error.forbidden else call.service.value
            failures.setdefault(key, error.failure)
    # Records last: a cluster or group made meanwhile is then known.
    records = load_records()
    known = {name for each in records for name in (each.uuid, each.stack_id)}
    groups = {(each.stack_id, g.name) for each in records for g in each.groups}
    left = {
        item
        for item in found
        if (
            item.cluster in known and (item.cluster, item.name) not in groups
            if item.kind == _ENTRY
            else item.cluster not in known
        )
    }
    return sorted(left), list(failures.values())


def _entries(kube: Kube) -> Iterator[Leftover]:
    for raw in kube.list_all(kinds.CLUSTER):
        cluster = readers.read_object(kinds.CLUSTER, raw)
        for name in readers.read_topology(raw).entries:
            yield Leftover(cluster.name, _ENTRY, name, "", "", "label")


def _objects(kube: Kube, kind: kinds.Kind) -> Iterator[Leftover]:
    for raw in kube.list_all(kind, metadata_only=True):
        obj = readers.read_object(kind, raw)
        if owner := _cluster_of(obj):
            yield Leftover(
                owner[0], kind.name, obj.name, obj.uid, "", owner[1]
            )


def _cluster_of(obj: KubeObject) -> tuple[str, str] | None:
    for label in (kinds.UUID_LABEL, kinds.CLUSTER_LABEL):
        if value := obj.labels.get(label):
            return value, "label"
    # A Helm release's Secret names the release in a label.
    name = obj.labels.get("name", "") if "owner" in obj.labels else obj.name
    if match := kinds.UUID.fullmatch(name) or _STACK.match(name):
        return match[0], "name"
    return None


def _servers(cloud: Cloud) -> Iterator[Leftover]:
    for server in cloud.servers("kube-"):
        match = _STACK.match(server.name)
        if match and _GENERATED.fullmatch(server.name[match.end() :]):
            yield Leftover(
                match[0],
                "server",
                server.name,
                server.id,
                server.project_id,
                "name",
            )


def _server_groups(cloud: Cloud) -> Iterator[Leftover]:
    for group in cloud.server_groups():
        if match := _STACK.match(group.name):
            yield Leftover(
                match[0],
                "server group",
                group.name,
                group.id,
                group.project_id,
                "name",
            )


def _described(cloud: Cloud, api: Api) -> Iterator[Leftover]:
    for item in cloud.find(api):
        if cluster := _described_cluster(item):
            yield Leftover(
                cluster,
                api.noun,
                item.name,
                item.id,
                item.project_id,
                "description",
            )


def _described_cluster(item: resources.Resource) -> str | None:
    if name := item.provider_cluster:
        stack = name.removeprefix(f"{kinds.NAMESPACE}-")
        return stack if stack != name or _STACK.fullmatch(name) else None
    uuid = item.workload_cluster
    return uuid if uuid and kinds.UUID.fullmatch(uuid) else None


def _credentials(cloud: Cloud, known_users: set[str]) -> Iterator[Leftover]:
    def of(users: set[str]) -> Iterator[Leftover]:
        for user in sorted(users):
            for item in cloud.credentials(user):
                if kinds.UUID.fullmatch(item.name):
                    described = item.description.startswith("Magnum cluster")
                    yield Leftover(
                        item.name,
                        "application credential",
                        item.name,
                        item.id,
                        item.project_id,
                        "description" if described else "name",
                    )

    # These first, as listing all users may be forbidden.
    yield from of(known_users)
    yield from of({user.id for user in cloud.find(Api.USERS)} - known_users)
