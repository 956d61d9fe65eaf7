"""The arguments that several subcommands have, and their validation."""

import argparse
import datetime
import re

from magnum_cluster_api_fix.command.common import base
from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.permissions import Permissions
from magnum_cluster_api_fix.model.verdict import Actor

LEAVE_YOUNG_OBJECTS = (
    "Leave objects that have been terminating for less than this to their "
    "controllers: 0, 90s, 1h30m or 2d. Default: 30m."
)
DELETE_ADDRESSES = (
    "--delete-addresses",
    "Also release its floating IPs that are attached to nothing.",
)

# A parser, or one of its groups. argparse has no public name for that.
Group = argparse._ActionsContainer

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = re.compile(r"([0-9]{1,6})([smhd])")


def duration(given: str) -> datetime.timedelta:
    cleaned = given.strip().lower()
    if not re.fullmatch(rf"0|(?:{_PART.pattern}){{1,4}}", cleaned):
        raise argparse.ArgumentTypeError(
            f"{given!r} is not a duration such as 0, 90s, 1h30m or 2d"
        )
    parts = _PART.findall(cleaned)
    return datetime.timedelta(
        seconds=sum(int(n) * _UNITS[u] for n, u in parts)
    )


def port(given: str) -> int:
    if not (given.isdecimal() and int(given) <= 65535):
        raise argparse.ArgumentTypeError(f"{given!r} is not a port")
    return int(given)


def name(given: str) -> str:
    """Refuse an empty name: an unset shell variable must not mean "all"."""
    if not given.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return given.strip()


def fingerprint(given: str) -> str:
    if not re.fullmatch("[0-9a-f]{16}", cleaned := given.strip().lower()):
        raise argparse.ArgumentTypeError(
            f"{given!r} is not the 16 characters that a plan prints"
        )
    return cleaned


def add_older_than(parser: Group, meaning: str) -> None:
    parser.add_argument(
        "--older-than", type=duration, metavar="AGE", help=meaning
    )


def least_age(arguments: argparse.Namespace) -> datetime.timedelta:
    given: datetime.timedelta | None = arguments.older_than
    return Permissions().older_than if given is None else given


def permissions(arguments: argparse.Namespace) -> Permissions:
    """Return what the flags of an operator's command allow."""
    found = set()
    for flag in set(Flag) - {Flag.OLDER_THAN}:
        given = getattr(arguments, flag.value[2:].replace("-", "_"), None)
        if flag is Flag.DELETE_SERVER:
            given = [each.strip().lower() for each in given or ()]
        if isinstance(given, list):
            found |= {Grant(flag, value) for value in given}
        elif given:
            found.add(Grant(flag))
    return Permissions(
        attended=True,
        older_than=least_age(arguments),
        grants=frozenset(found),
    )


def flag_of(name: str) -> str:
    """Return an argument's name as it is written on the command line."""
    return "CLUSTER" if name == "cluster" else f"--{name.replace('_', '-')}"


def require(arguments: argparse.Namespace, needed: str, *names: str) -> None:
    """Refuse each of the named arguments, unless ``needed`` is given too."""
    for each in names:
        # A duration of 0 is false, and is given all the same.
        is_given = getattr(arguments, each) not in (None, False, "", [])
        if is_given and not getattr(arguments, needed):
            raise base.UsageError(f"{flag_of(each)} needs {flag_of(needed)}.")


def add_project(parser: Group) -> None:
    parser.add_argument(
        "--project", type=name, metavar="ID", help="Only this project's."
    )


def add_filters(parser: Group) -> None:
    add_project(parser)
    parser.add_argument(
        "--cause",
        type=name,
        action="append",
        default=[],
        metavar="CODE",
        help="Only those with this root cause; may be repeated.",
    )
    parser.add_argument(
        "--actor",
        choices=[actor.value for actor in Actor],
        help="Only those for which this one must act.",
    )


def add_reason(parser: Group) -> None:
    parser.add_argument(
        "--reason",
        default="",
        metavar="TEXT",
        help="Why you do this, for the audit record.",
    )


def add_apply(parser: Group) -> None:
    parser.add_argument(
        "--apply", action="store_true", help="Carry out the plan, unprompted."
    )
    parser.add_argument(
        "--plan",
        type=fingerprint,
        metavar="FINGERPRINT",
        help="With --apply: do nothing outside the plan that printed this.",
    )
    add_reason(parser)


def add_subject(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that name a cluster or a node group."""
    parser.allow_abbrev = False
    parser.add_argument(
        "cluster",
        nargs="?",
        metavar="CLUSTER",
        help="A cluster's UUID, name or stack_id. For explain, also a "
        "server's ID or name.",
    )
    parser.add_argument(
        "group",
        nargs="?",
        metavar="GROUP",
        help="A node group's name or UUID.",
    )
    parser.add_argument(
        "-f",
        "--format",
        choices=("text", "json"),
        default="text",
        help="Default: text.",
    )


def add_object(parser: argparse.ArgumentParser) -> Group:
    """Add the arguments that name any object, and return their group."""
    other = parser.add_argument_group("any Kubernetes object, without Magnum")
    other.add_argument(
        "--object",
        metavar="KIND/NAME",
        help="In place of CLUSTER. KIND is as for kubectl.",
    )
    other.add_argument("-n", "--namespace", help="Default: the context's.")
    other.add_argument(
        "--kubeconfig",
        metavar="FILE",
        help="Default: as kubectl finds it.",
    )
    other.add_argument("--context", help="Default: the current one.")
    other.add_argument(
        "--os-cloud",
        metavar="NAME",
        help="The clouds.yaml entry with which to ask the cloud. "
        "Default: OS_CLOUD, or a sourced openrc.",
    )
    return other
