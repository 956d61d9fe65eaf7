"""Ending a failed status, where the cluster itself is sound."""

import collections
from collections.abc import Iterator
from typing import Any

from magnum_cluster_api_fix.decide.change import rollout
from magnum_cluster_api_fix.decide.whose import members
from magnum_cluster_api_fix.model import actions
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.actions import Action
from magnum_cluster_api_fix.model.change import Change
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Stage
from magnum_cluster_api_fix.model.permissions import need
from magnum_cluster_api_fix.model.plan import History
from magnum_cluster_api_fix.model.plan import Plan
from magnum_cluster_api_fix.model.plan import Step
from magnum_cluster_api_fix.model.plan import Task
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.records import Configuration
from magnum_cluster_api_fix.model.records import GroupRecord
from magnum_cluster_api_fix.model.records import TemplateRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.rules import text


class _Unknown(Exception):
    """An error: what the records should say cannot be told.

    Its text is the way out.
    """


def is_needed(record: ClusterRecord) -> bool:
    return record.failed or record.deleting or bool(_to_complete(record))


def _to_complete(record: ClusterRecord) -> list[GroupRecord]:
    return [
        group
        for group in record.groups
        if group.failed
        # A failed deletion leaves the default groups as if they were going.
        or (group.is_default and group.says_deleting)
        # A refused upgrade leaves all but one in progress.
        or (group.changing and record.failed and not _awaits_poll(record))
    ]


def _awaits_poll(record: ClusterRecord) -> bool:
    """Say whether upstream has yet to save the address of a new cluster.

    The same poll adds the autoscaler.
    """
    return record.status == records.CREATE_FAILED and not record.has_address


def decide(snapshot: Snapshot, history: History) -> Plan:
    record = snapshot.record
    if record is None or not is_needed(record):
        return Plan()
    needs = (need(Flag.RESET_STATUS),)
    step = Step(Stage.SETTLE, Task.RESET_STATUS, str(record), "", needs=needs)
    try:
        proof, todo = _writes(snapshot, record)
    except _Unknown as unknown:
        return Plan((step.refused(str(unknown)),))
    return Plan((step.but(detail=proof, actions=tuple(todo)),))


def _writes(
    snapshot: Snapshot, record: ClusterRecord
) -> tuple[str, list[Action]]:
    if differences := list(_differences(snapshot, record)):
        raise _Unknown(" ".join(differences))
    read = snapshot.configuration
    if not isinstance(read, Known) or read.value.ca_matches is None:
        raise _Unknown(
            "Its records cannot be compared with the cluster. Magnum must be "
            "able to read its template, its certificate store and Secret "
            f"{snapshot.names.secret('ca')}, and logs what it could not."
        )
    found = read.value
    columns = _true_columns(snapshot, record, found)
    proof = "Its Cluster is live and ready, and every node group matches it."
    # The statuses go last, so that a repair that is cut short can be repeated.
    todo: list[Action] = [
        actions.SetStatus(each, each.status, each.reason, columns[each.uuid])
        for each in (record, *record.groups)
        if columns[each.uuid]
    ]
    if todo:
        proof += " The records get back the values that the Cluster has."
    if not found.ca_matches:
        todo.append(actions.RestoreCertificates(record))
        proof += (
            " Magnum has another CA than the cluster, as after a failed "
            "rotation. The cluster's CA is not rotated: certificates from "
            "before stay valid, and kubeconfigs made since then do not work."
        )
    status = records.UPDATE_COMPLETE
    todo += (actions.SetStatus(g, status, None) for g in _to_complete(record))
    if _awaits_poll(record):
        todo.append(
            actions.SetStatus(record, records.CREATE_IN_PROGRESS, None)
        )
    else:
        version = {
            "coe_version": snapshot.topology.version or record.coe_version
        }
        todo.append(actions.SetStatus(record, status, None, version))
    return proof, todo


def doubts_template(
    snapshot: Snapshot, record: ClusterRecord, found: Configuration
) -> bool:
    """Say whether the records may hold an upgrade that never began."""
    # Upstream cannot upgrade to a template without a kube_tag.
    tag = found.template.kube_tag
    return bool(tag) and (
        record.upgrade_is_open or tag != snapshot.topology.version
    )


def _true_columns(
    snapshot: Snapshot, record: ClusterRecord, found: Configuration
) -> dict[str, dict[str, Any]]:
    """Return the columns that differ from the Cluster, by record."""
    topology = snapshot.topology
    columns: dict[str, dict[str, Any]] = collections.defaultdict(dict)
    for uuid, labels in found.labels.items():
        if labels.get("kube_tag", topology.version) != topology.version:
            columns[uuid]["labels"] = {**labels, "kube_tag": topology.version}
    for group in record.groups:
        replicas = rollout.replicas(snapshot, group)
        if replicas not in (None, group.node_count):
            columns[group.uuid]["node_count"] = replicas
    if not doubts_template(snapshot, record, found):
        return columns
    names = found.image_names
    if names is None or not all(topology.images.values()):
        raise _Unknown(
            "An upgrade may have changed its records, and the images that it "
            "runs cannot be read. Restore Magnum's access to Glance."
        )
    of_masters = topology.images[kinds.CONTROL_PLANE_ENTRY]
    template = _true_template(snapshot, record, found, names[of_masters])
    if template != found.template:
        columns[record.uuid]["cluster_template_id"] = template.uuid
    for group in record.groups:
        entry = kinds.CONTROL_PLANE_ENTRY if group.is_master else group.name
        running = topology.images[entry]
        # Spelt as in the template, or Terraform would replace the group.
        image = template.image if running == of_masters else running
        if found.images.get(group.uuid) not in (
            image,
            running,
            names[running],
        ):
            columns[group.uuid]["image_id"] = image
    return columns


def _true_template(
    snapshot: Snapshot,
    record: ClusterRecord,
    found: Configuration,
    image_name: str,
) -> TemplateRecord:
    """Return the template with the version and image that the masters run."""
    version = snapshot.topology.version
    image = snapshot.topology.images[kinds.CONTROL_PLANE_ENTRY]
    with_image = [t for t in found.templates if t.image in (image, image_name)]
    # A cluster's own kube_tag label can override its template's.
    if found.template in with_image and not any(
        group.is_default and not group.status.endswith("_COMPLETE")
        for group in record.groups
    ):
        return found.template
    # A deleted image's name is not known, and no template can be made for it.
    candidates = with_image if image_name else found.templates
    fit = [each for each in candidates if each.kube_tag == version]
    if found.template in fit:
        return found.template
    fit = [each for each in fit if not each.hidden] or fit
    if len(fit) == 1:
        return fit[0]
    way_out = (
        f"Templates {', '.join(each.uuid for each in fit)} all fit. Leave "
        "only the right one visible, with `openstack coe cluster template "
        "update TEMPLATE replace hidden=true` (or false)"
        if fit
        else "No template fits. Create one with that image and kube_tag, in "
        "the cluster's project or public"
    )
    raise _Unknown(
        f"Its template {found.template.uuid} is not what it runs, which is "
        f"{version} on image {image}. {way_out}, then repeat this command."
    )


def _differences(snapshot: Snapshot, record: ClusterRecord) -> Iterator[str]:
    if record.deleting or record.in_progress:
        yield f"An operation is under way ({record.status})."
    elif unread := [
        f for f in snapshot.failures if f.call.target != kinds.OS_SERVER
    ]:
        yield f"Magnum cannot {unread[0].call} ({unread[0].summary})."
    elif (cluster := snapshot.cluster) is None or cluster.terminating:
        yield "Its Cluster is missing, or is being deleted."
    elif cluster.paused:
        yield "Its Cluster is paused, so its status may be out of date."
    else:
        if not cluster.facts.available:
            yield "Its Cluster is not ready."
        names = {group.name for group in record.groups}
        if unknown := set(snapshot.topology.entries) - names:
            yield f"Topology entry {text.names(unknown)} has no node group."
        for group in record.groups:
            if difference := _difference(snapshot, record, group):
                yield f"Node group {group.name} {difference}."


def _difference(
    snapshot: Snapshot, record: ClusterRecord, group: GroupRecord
) -> str:
    if group.deleting:
        return "is being deleted"
    if not (group.is_master or group.name in snapshot.topology.entries):
        return "is not in the Cluster's topology; delete it"
    replicas = rollout.replicas(snapshot, group)
    # Where Magnum would not resize it, the reset corrects the count.
    can_resize = not group.is_master and record.status not in (
        records.CREATE_FAILED,
        records.DELETE_FAILED,
    )
    if can_resize and replicas not in (None, group.node_count):
        return (
            f"has node_count {group.node_count}, but the Cluster has "
            f"{replicas}; resize it"
        )
    state = Change(snapshot, group, members.objects(snapshot, record, group))
    wanted = rollout.wanted(snapshot, record, group)
    found = len(state.of_kind(kinds.MACHINE))
    if not len(state.ready) == found == wanted:
        return (
            f"should have {text.count(wanted, 'machine')}, and has {found}, "
            f"of which {len(state.ready)} are ready and up to date; start "
            "or repair the server of each other node, or wait until Cluster "
            "API has replaced it"
        )
    return ""
