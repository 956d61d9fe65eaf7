"""The options in ``[cluster_api_fix]``."""

from collections.abc import Callable
import copy
import dataclasses
import functools
from typing import Any
from typing import cast

from oslo_config import cfg

GROUP = "cluster_api_fix"

_YEAR = 365 * 24 * 3600
_HOUR = 3600


def _option(kind: type[cfg.Opt], default: Any, **details: Any) -> Any:
    """Declare a field of ``Settings`` as the option of the same name."""
    make = functools.partial(kind, default=default, **details)
    return dataclasses.field(default=default, metadata={"make": make})


@dataclasses.dataclass(frozen=True)
class Settings:
    """The options, each declared once, and their values."""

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
    # One sentence for each option that had to fall back on its default.
    errors: tuple[str, ...] = ()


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


_LENIENT_OPTIONS = [
    cfg.Opt(opt.name, cast(Any, _Lenient(opt.type)), default=opt.default)
    for opt in _OPTIONS
]


def register_opts(conf: cfg.ConfigOpts) -> None:
    conf.register_opts(_LENIENT_OPTIONS, group=GROUP)


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    return [(GROUP, copy.deepcopy(_OPTIONS))]


def load(conf: cfg.ConfigOpts) -> Settings:
    values: dict[str, Any] = {}
    errors = []
    for opt in _OPTIONS:
        try:
            value = conf[GROUP][opt.name]
        except cfg.Error as error:
            value = ValueError(f"cannot be read ({error})")
        if isinstance(value, ValueError):
            errors.append(f"Option [{GROUP}] {opt.name} {value}.")
        elif value is not None:
            values[opt.name] = value
    return Settings(**values, errors=tuple(errors))
