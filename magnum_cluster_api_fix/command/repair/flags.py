"""The arguments of ``repair``, in the groups that its help shows."""

import argparse

from magnum_cluster_api_fix.command.common import options

_USAGE = """%(prog)s CLUSTER [GROUP] [FLAG ...] [--apply]
       %(prog)s --all [FLAG ...] [--apply]
       %(prog)s --object KIND/NAME [FLAG ...] [--apply]"""


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.usage = _USAGE
    options.add_subject(parser)
    _add_plan(parser.add_argument_group("read the plan, and apply it"))
    _add_unblocking(parser.add_argument_group("let the controllers go on"))
    _add_deleting(
        parser.add_argument_group("delete in the controllers' place")
    )
    _add_credential(parser.add_argument_group("replace the credential"))
    _add_records(parser.add_argument_group("change only Magnum's records"))
    _switch(
        parser.add_argument_group("go back to magnum-cluster-api alone"),
        "--hand-back",
        "Leave the open operations of a cluster that is no longer managed to "
        "magnum-cluster-api. With --all, of every such cluster.",
    )
    _add_many(parser.add_argument_group("many clusters"))
    options.add_object(parser).add_argument(
        "--infrastructure-gone",
        action="store_true",
        help="Your word that nothing runs behind it, where no cloud can be "
        "asked.",
    )


def _switch(group: options.Group, flag: str, meaning: str) -> None:
    group.add_argument(flag, action="store_true", help=meaning)


def _names(group: options.Group, flag: str, what: str, meaning: str) -> None:
    group.add_argument(
        flag,
        action="append",
        default=[],
        metavar=what,
        help=f"{meaning}; may be repeated.",
    )


def _add_plan(group: options.Group) -> None:
    _switch(group, "--full", "List every step and write; sum nothing up.")
    options.add_apply(group)
    group.add_argument(
        "--wait",
        nargs="?",
        type=options.duration,
        const="30m",
        metavar="DURATION",
        help="After --apply, follow it to its end. Default: 30m.",
    )


def _add_unblocking(group: options.Group) -> None:
    _switch(group, "--retry", "Replace the machines that never got a Node.")
    _switch(group, "--unpause", "Remove a pause. Never do so during a move.")
    _switch(
        group,
        "--skip-drain",
        "Let Machines go without evicting their pods. If they wait for their "
        "volumes, or the cluster is unreachable, also without that wait.",
    )
    _names(
        group,
        "--lift-hook",
        "NAME",
        "Remove this pre-drain or pre-terminate hook",
    )
    _names(
        group,
        "--remove-finalizer",
        "NAME",
        "Remove this finalizer of a third party",
    )


def _add_deleting(group: options.Group) -> None:
    options.add_older_than(group, options.LEAVE_YOUNG_OBJECTS)
    _switch(
        group,
        "--delete-servers",
        "Delete the servers whose IDs terminating objects record.",
    )
    _names(
        group, "--delete-server", "ID", "Delete this server of the deletion"
    )
    _switch(
        group,
        "--teardown",
        "Do the OpenStack provider's work: delete the servers and all else "
        "that it made for this deletion.",
    )
    _switch(group, *options.DELETE_ADDRESSES)


def _add_credential(group: options.Group) -> None:
    group.add_argument(
        "--credential",
        metavar="FILE",
        help="Put this clouds.yaml's entry for the cluster's project into "
        "the cluster's Secret. --os-cloud chooses among several.",
    )
    _switch(
        group,
        "--replace-nodes",
        "Also let Cluster API replace every node, if the nodes hold a copy "
        "of the old one.",
    )


def _add_records(group: options.Group) -> None:
    _switch(
        group,
        "--reset-status",
        "Set a failed cluster and its groups to UPDATE_COMPLETE, if the "
        "Cluster is ready and they match it.",
    )
    _switch(
        group,
        "--abandon",
        "Drop Magnum's records of a cluster that was moved away, and touch "
        "nothing else.",
    )


def _add_many(group: options.Group) -> None:
    _switch(
        group,
        "--all",
        "In place of CLUSTER: all that list --all shows as stuck. "
        "--older-than and the next three choose among them.",
    )
    options.add_filters(group)
