"""One cluster, as a test sees it and as its owner acts on it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from magnum import objects as magnum_objects
from magnum.common import exception

from lab import parts
from lab.fake_cloud import records
from lab.fake_cloud import state
from lab.fake_controllers import meta
from lab.kube import kinds
from lab.kube.client import Object
from lab.magnum import rows

MASTER = "default-master"
WORKER = "default-worker"

Row = magnum_objects.Cluster
Group = magnum_objects.NodeGroup


class Cluster:
    """Every read is fresh.

    Requests go through Magnum's real handlers, as from a member of the
    cluster's project unless given a ``context``. They raise what the
    conductor would only log.
    """

    def __init__(self, lab: parts.Parts, row: Row) -> None:
        self._lab = lab
        self._magnum = lab.magnum
        self.uuid: str = row.uuid
        self.name: str = row.name
        self.project: str = row.project_id
        self.stack_id: str = row.stack_id

    def row(self, context: rows.Context | None = None) -> Row | None:
        try:
            return Row.get_by_uuid(
                context or self._magnum.admin_context(), self.uuid
            )
        except exception.ClusterNotFound:
            return None

    def groups(self, context: rows.Context | None = None) -> dict[str, Group]:
        found = Group.list(context or self._magnum.admin_context(), self.uuid)
        return {group.name: group for group in found}

    def group(
        self, name: str, context: rows.Context | None = None
    ) -> Group | None:
        return self.groups(context).get(name)

    def set_row(self, **fields: Any) -> None:
        _changed(self.row(), fields).save()

    def set_group(self, group: str, /, **fields: Any) -> None:
        _changed(self.groups()[group], fields).save()

    def add_group_row(self, name: str, **fields: Any) -> Group:
        """Add a row with nothing behind it in Kubernetes or the cloud."""
        fields = {"status": "CREATE_COMPLETE", "node_count": 1, **fields}
        context = self._magnum.admin_context()
        group = rows.new_group(context, self.row(), name, **fields)
        group.create()
        return group

    def object(self) -> Object | None:
        """Return the Cluster object."""
        return self._lab.kube.get("Cluster", self.stack_id)

    def entries(self) -> list[str]:
        """Return the names in the topology; none without a Cluster."""
        path = ("spec", "topology", "workers", "machineDeployments")
        return [
            entry["name"] for entry in meta.dig(self.object(), *path) or []
        ]

    def objects(self, kind: str, group: str | None = None) -> list[Object]:
        """Return the cluster's objects of a kind, or only a group's."""
        kube = self._lab.kube
        if kind == "Cluster":
            return [found for found in [self.object()] if found]
        if kind == "OpenStackServer" and kind not in kube.kinds:
            return []
        if kind in ("ClusterResourceSet", "ConfigMap", "Lease", "Secret"):
            return [
                obj
                for obj in kube.list(kind)
                if self.uuid in meta.name(obj)
                or meta.name(obj).startswith(f"{self.stack_id}-")
            ]
        labels = {meta.CLUSTER: self.stack_id}
        if group and kind == "OpenStackServer":
            # These lack the group's label, but are named after its machines.
            names = {*self.names("OpenStackMachine", group)}
            names |= {server.name for server in self.servers(group)}
            return [
                o for o in kube.list(kind, labels) if meta.name(o) in names
            ]
        if group and kind == "MachineHealthCheck":
            # These have the name of what they watch.
            names = self.names("MachineDeployment", group)
            if group == MASTER:
                names = self.names("KubeadmControlPlane")
            return [
                o for o in kube.list(kind, labels) if meta.name(o) in names
            ]
        if group == MASTER:
            labels[meta.CONTROL_PLANE] = ""
        elif group:
            labels[meta.GROUP] = group
        return kube.list(kind, labels)

    def names(self, kind: str, group: str | None = None) -> list[str]:
        return [meta.name(obj) for obj in self.objects(kind, group)]

    def servers(self, group: str | None = None) -> list[records.Server]:
        """Return the live servers that were booted for it, by name."""
        found = [
            server
            for server in state.where(
                self._lab.cloud.servers, stack_id=self.stack_id
            )
            if group in (None, server.group)
            and server.status != "SOFT_DELETED"
        ]
        return sorted(found, key=lambda server: server.name)

    def server_groups(self) -> list[records.ServerGroup]:
        return [
            group
            for group in state.where(
                self._lab.cloud.server_groups, project_id=self.project
            )
            if f"{group.name}-".startswith(f"{self.stack_id}-")
        ]

    def network(self) -> records.Network | None:
        name = f"k8s-clusterapi-cluster-{kinds.NAMESPACE}-{self.stack_id}"
        return next(
            iter(state.where(self._lab.cloud.networks, name=name)), None
        )

    def add_balancer(
        self, service: str = "default/web", **fields: Any
    ) -> records.Balancer:
        """Add a Service's balancer and floating IP. It holds the network."""
        cloud, network = self._lab.cloud, self.network()
        purpose = (
            f"Kubernetes external service {service} from cluster {self.uuid}"
        )
        defaults = {
            "description": purpose,
            "vip_network_id": network.id if network else "",
        }
        balancer = cloud.add_balancer(
            f"kube_service_{self.uuid}_{service.replace('/', '_')}",
            self.project,
            **(defaults | fields),
        )
        cloud.add_floating_ip(
            self.project,
            description=f"Floating IP for {purpose}",
            port_id=balancer.vip_port_id,
        )
        return balancer

    def hold(self, what: str, group: str | None = None) -> Callable[[], None]:
        """See ``Controllers.hold``. Returns what lifts the hold."""
        return self._lab.controllers.hold(what, self.stack_id, group)

    def spoil_image(self, group: str | None = None) -> Callable[[], None]:
        """Let new machines get no Node. Returns what makes later ones good.

        Unlike with ``hold("join")``, those that have booted never get one.
        """
        lift = self.hold("join", group)

        def correct() -> None:
            for machine in self.objects("Machine", group):
                if not meta.dig(machine, "status", "nodeRef"):
                    self._lab.controllers.never_join(meta.name(machine))
            lift()

        return correct

    def break_node(
        self, group: str = WORKER, silent: bool = False
    ) -> Callable[[], object]:
        """Break a group's first Node. See ``Controllers.break_node``."""
        machine = self.names("Machine", group)[0]
        return self._lab.controllers.break_node(machine, silent)

    def autoscale(self, group: str, count: int) -> None:
        """Set a group's count, as the cluster autoscaler does."""
        (name,) = self.names("MachineDeployment", group)
        patch = {"spec": {"replicas": count}}
        self._lab.kube.patch("MachineDeployment", name, patch)

    def pause(self, paused: bool = True) -> None:
        patch = {"spec": {"paused": paused or None}}
        self._lab.kube.patch("Cluster", self.stack_id, patch)

    def create_group(
        self,
        name: str,
        node_count: int = 1,
        context: rows.Context | None = None,
        **fields: Any,
    ) -> None:
        context = context or self._member()
        row = self.row(context)
        group = rows.new_group(context, row, name, node_count, **fields)
        self._magnum.groups.nodegroup_create(context, row, group)

    def update_group(
        self, name: str, context: rows.Context | None = None, **fields: Any
    ) -> None:
        context = context or self._member()
        group = _changed(self.groups(context)[name], fields)
        self._magnum.groups.nodegroup_update(context, self.row(context), group)

    def delete_group(
        self, name: str, context: rows.Context | None = None
    ) -> None:
        context = context or self._member()
        self._magnum.groups.nodegroup_delete(
            context, self.row(context), self.groups(context)[name]
        )

    def resize(
        self,
        name: str,
        node_count: int,
        remove: list[str] | None = None,
        context: rows.Context | None = None,
    ) -> None:
        context = context or self._member()
        self._magnum.clusters.cluster_resize(
            context,
            self.row(context),
            node_count,
            remove,
            self.groups(context)[name],
        )

    def update(self, node_count: int) -> None:
        """Update the cluster's node_count, as Terraform and Heat do."""
        context = self._member()
        row = self.row(context)
        self._magnum.clusters.cluster_update(
            context,
            row,
            node_count,
            row.health_status,
            row.health_status_reason,
        )

    def upgrade(
        self,
        group: str | None = None,
        context: rows.Context | None = None,
        kube_tag: str = rows.NEXT_KUBE_TAG,
        image: str = state.NEXT_IMAGE,
        **fields: Any,
    ) -> None:
        """Upgrade to a template with another version and another image.

        :param fields: other fields of that template.
        """
        context = context or self._member()
        row = self.row(context)
        template = rows.create_template(
            context,
            row.cluster_template.driver,
            image,
            kube_tag,
        )
        if fields:
            _changed(template, fields).save()
        self._magnum.clusters.cluster_upgrade(
            context, row, template, 1, self.groups(context)[group or WORKER]
        )

    def rotate_credential(self, user: str, project: str = "") -> None:
        """Ask as that user, in the cluster's project unless one is named."""
        # Magnum has it from release 21.
        from magnum.conductor.handlers import credential_conductor

        project = project or self.project
        token = self._lab.cloud.identity.issue(user, project)
        # Magnum shows another project's cluster only to an administrator.
        context = self._magnum.context(project, admin=project != self.project)
        context.auth_token, context.auth_token_info = token.id, token.body
        context.user_id, context.roles = user, token.roles
        credential_conductor.Handler().credential_rotate(context, self.row())

    def delete(self, context: rows.Context | None = None) -> None:
        self._magnum.clusters.cluster_delete(
            context or self._member(), self.uuid
        )

    def _member(self) -> rows.Context:
        return self._magnum.context(self.project)


def _changed(row: Any, fields: dict[str, Any]) -> Any:
    for name, value in fields.items():
        if name not in row.fields:
            raise AttributeError(f"{row.obj_name()} has no field {name!r}")
        setattr(row, name, value)
    return row
