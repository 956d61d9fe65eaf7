"""The arguments that several subcommands have."""

import argparse
import datetime
import re

from magnum_cluster_api_fix.model.permissions import Flag
from magnum_cluster_api_fix.model.permissions import Grant
from magnum_cluster_api_fix.model.verdict import Actor

DEFAULT_AGE = datetime.timedelta(minutes=30)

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
    """An unset shell variable must not come to mean "all"."""
    if not given.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return given.strip()


def fingerprint(given: str) -> str:
    if not re.fullmatch("[0-9a-f]{16}", cleaned := given.strip().lower()):
        raise argparse.ArgumentTypeError(
            f"{given!r} is not the 16 characters that a plan prints"
        )
    return cleaned


def add_older_than(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--older-than", type=duration, metavar="AGE", help=meaning
    )


def least_age(arguments: argparse.Namespace) -> datetime.timedelta:
    given: datetime.timedelta | None = arguments.older_than
    return DEFAULT_AGE if given is None else given


def grants(arguments: argparse.Namespace) -> frozenset[Grant]:
    found = set()
    for flag in set(Flag) - {Flag.OLDER_THAN}:
        given = getattr(arguments, flag.value[2:].replace("-", "_"), None)
        if flag is Flag.DELETE_SERVER:
            given = [each.strip().lower() for each in given or ()]
        if isinstance(given, list):
            found |= {Grant(flag, value) for value in given}
        elif given:
            found.add(Grant(flag))
    return frozenset(found)


def add_project(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--project", type=name, metavar="ID", help="Only this project's."
    )


def add_filters(parser: argparse.ArgumentParser) -> None:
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


def add_reason(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reason",
        default="",
        metavar="TEXT",
        help="Why you do this, for the audit record.",
    )


def add_apply(parser: argparse.ArgumentParser) -> None:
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
