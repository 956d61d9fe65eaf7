"""The options in ``[cluster_api_fix]``."""

from collections.abc import Callable
import copy
import dataclasses
import functools
import re
from typing import Any
from typing import cast

from oslo_config import cfg

GROUP = "cluster_api_fix"

_YEAR = 365 * 24 * 3600
_HOUR = 3600

_COMMENT = re.compile(r"#.*")
# Deployment tools print a list with brackets and quotes, or as YAML's items.
_BETWEEN_IDS = re.compile(r"""[\s,;\[\]"']+""")
_PROJECT_ID = re.compile(r"\w[\w-]{0,63}", re.ASCII)


def _option(kind: type[cfg.Opt], default: Any, **details: Any) -> Any:
    """Declare a field of ``Settings`` as the option of the same name."""
    make = functools.partial(kind, default=default, **details)
    return dataclasses.field(default=default, metadata={"make": make})


def _project_ids(value: str) -> frozenset[str] | None:
    """Read a list of project IDs. An empty value is None, for all projects."""
    if not value.strip():
        return None
    words = _BETWEEN_IDS.split(_COMMENT.sub("", value))
    ids = frozenset(words) - {"", "-"}
    for word in sorted(ids):
        if not _PROJECT_ID.fullmatch(word):
            raise ValueError(f"{word!a} is not a project's ID")
    if not ids:
        # A template whose variables are not set gives such a value.
        raise ValueError("it names no project; for all, leave it empty")
    return ids


@dataclasses.dataclass(frozen=True)
class Error:
    """An option's bad value, and what a conductor does in its place."""

    problem: str
    instead: str


@dataclasses.dataclass(frozen=True)
class Settings:
    """The options, each declared once, and their values."""

    # None for all projects.
    projects: frozenset[str] | None = _option(
        cfg.ListOpt,
        None,
        help="The IDs of the projects whose clusters the conductor and "
        "`watch` manage. All other clusters are left to magnum-cluster-api. "
        "Empty means all projects. If the value cannot be read, no project "
        "is managed.",
    )
    wait_for_machines: bool = _option(
        cfg.BoolOpt,
        True,
        help="Keep a node group's record until its machines and servers are "
        "gone. If false, the record goes as soon as the topology entry and "
        "the MachineDeployment have, while servers may still run.",
    )
    verify_servers: bool = _option(
        cfg.BoolOpt,
        True,
        help="Ask Nova that no server is left before a record goes. If "
        "false, Kubernetes alone decides, and a cluster that was moved to "
        "another management cluster counts as deleted.",
    )
    resume_window: int = _option(
        cfg.IntOpt,
        24 * _HOUR,
        min=1,
        max=_YEAR,
        help="Seconds for which a request may still be started. An older one "
        "fails, since its nodes may be in use again. A deletion that has "
        "started has no deadline.",
    )
    stall_after: int = _option(
        cfg.IntOpt,
        1800,
        min=0,
        max=_YEAR,
        help="Seconds after which a deletion, or a create, resize or upgrade "
        "in which nothing moves, is reported as stalled. For those three, a "
        "shorter fail_after counts instead.",
    )
    fail_after: int = _option(
        cfg.IntOpt,
        1200,
        min=0,
        max=_YEAR,
        help="Seconds without progress after which a create, resize or "
        "upgrade is failed, if there is evidence that it is blocked. Nothing "
        "is deleted, and it still completes if its nodes become ready. 0 is "
        "never, not even at a cluster's create_timeout.",
    )
    retry_for: int = _option(
        cfg.IntOpt,
        24 * _HOUR,
        min=0,
        max=_YEAR,
        help="Seconds after a create, resize or upgrade was requested for "
        "which the conductor replaces, unasked, the machines that never ran. "
        "0 is never.",
    )
    drain_timeout: int = _option(
        cfg.IntOpt,
        0,
        min=0,
        max=_YEAR,
        help="Drain timeout, in seconds, to set on the Machines of a "
        "deleting node group. After it, Cluster API deletes a node whatever "
        "its disruption budgets say. 0 sets none.",
    )
    kubernetes_timeout: int = _option(
        cfg.IntOpt,
        10,
        min=1,
        max=_HOUR,
        help="Seconds to wait for an answer from Kubernetes.",
    )
    openstack_timeout: int = _option(
        cfg.IntOpt,
        30,
        min=1,
        max=_HOUR,
        help="Seconds to wait for an answer from an OpenStack service.",
    )
    helm_timeout: int = _option(
        cfg.IntOpt,
        60,
        min=1,
        max=_HOUR,
        help="Seconds to wait for Helm to remove a cluster's autoscaler.",
    )
    lock_timeout: int = _option(
        cfg.IntOpt,
        75,
        min=0,
        max=_HOUR,
        help="Seconds for which a create, resize, upgrade or repair waits "
        "for the cluster's lock. The lock of a dead conductor expires after "
        "60.",
    )
    audit_file: str = _option(
        cfg.StrOpt,
        "",
        help="The file in which the command records each step, before and "
        "after it is taken. It must be on lasting storage. By default it is "
        "in [DEFAULT] log_dir, or else below the user's ~/.local/state.",
    )
    errors: tuple[Error, ...] = ()


_OPTIONS: list[cfg.Opt] = [
    field.metadata["make"](field.name)
    for field in dataclasses.fields(Settings)
    if field.metadata
]


@dataclasses.dataclass(frozen=True)
class _Lenient:
    """An option type that returns its error instead of raising it.

    Magnum reads every registered option as it starts, so a raise would
    stop the service and all its other drivers.
    """

    convert: Callable[[Any], Any]

    def __call__(self, value: Any) -> Any:
        try:
            converted = self.convert(value)
        except (TypeError, ValueError) as error:
            return ValueError(f"cannot be {value!r} ({error})")
        if converted is None:
            return ValueError("cannot be empty")
        return converted


def _lenient(opt: cfg.Opt) -> cfg.Opt:
    # oslo.config's lists are split only at commas, so `load` reads this one.
    convert = str if opt.name == "projects" else opt.type
    return cfg.Opt(opt.name, cast(Any, _Lenient(convert)), default=opt.default)


_LENIENT_OPTIONS = list(map(_lenient, _OPTIONS))


def register_opts(conf: cfg.ConfigOpts) -> None:
    conf.register_opts(_LENIENT_OPTIONS, group=GROUP)


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    return [(GROUP, copy.deepcopy(_OPTIONS))]


def load(conf: cfg.ConfigOpts) -> Settings:
    values: dict[str, Any] = {}
    errors = []
    for opt in _OPTIONS:
        value = _read(conf, opt.name)
        if isinstance(value, ValueError):
            instead = "Its default is used."
            if opt.name == "projects":
                # The default would turn a pilot into the whole cloud.
                values[opt.name] = frozenset()
                instead = "No project is managed."
            errors.append(
                Error(f"Option [{GROUP}] {opt.name} {value}.", instead)
            )
        elif value is not None:
            values[opt.name] = value
    return Settings(**values, errors=tuple(errors))


def _read(conf: cfg.ConfigOpts, name: str) -> Any:
    """Return an option's value, or the ``ValueError`` that says why not."""
    try:
        value = conf[GROUP][name]
    except cfg.Error as error:
        return ValueError(f"cannot be read ({error})")
    if name != "projects" or not isinstance(value, str):
        return value
    try:
        return _project_ids(value)
    except ValueError as error:
        return ValueError(f"cannot be {value!r} ({error})")
