"""The options in ``[cluster_api_fix]``."""

from collections.abc import Callable
import copy
import dataclasses
from typing import Any
from typing import cast

from oslo_config import cfg

GROUP = "cluster_api_fix"

_YEAR = 365 * 24 * 3600
_HOUR = 3600

_OPTIONS = [
    cfg.BoolOpt(
        "wait_for_machines",
        default=True,
        help="Keep a node group's record until its machines and servers are "
        "gone. If false, the record goes as soon as the topology entry and "
        "the MachineDeployment have, while servers may still run.",
    ),
    cfg.BoolOpt(
        "verify_servers",
        default=True,
        help="Ask Nova that no server is left before a record goes. If "
        "false, Kubernetes alone decides, and a cluster that was moved to "
        "another management cluster counts as deleted.",
    ),
    cfg.IntOpt(
        "resume_window",
        default=24 * _HOUR,
        min=1,
        max=_YEAR,
        help="Seconds for which a request may still be started. An older one "
        "fails, since its nodes may be in use again. A deletion that has "
        "started has no deadline.",
    ),
    cfg.IntOpt(
        "stall_after",
        default=1800,
        min=0,
        max=_YEAR,
        help="Seconds after which a deletion, or a create, resize or upgrade "
        "in which nothing moves, is reported as stalled. It goes on "
        "regardless.",
    ),
    cfg.IntOpt(
        "drain_timeout",
        default=0,
        min=0,
        max=_YEAR,
        help="Drain timeout, in seconds, to set on the Machines of a "
        "deleting node group. After it, Cluster API deletes a node whatever "
        "its disruption budgets say. 0 sets none.",
    ),
    cfg.IntOpt(
        "kubernetes_timeout",
        default=10,
        min=1,
        max=_HOUR,
        help="Seconds to wait for an answer from Kubernetes.",
    ),
    cfg.IntOpt(
        "openstack_timeout",
        default=30,
        min=1,
        max=_HOUR,
        help="Seconds to wait for an answer from an OpenStack service.",
    ),
    cfg.IntOpt(
        "helm_timeout",
        default=60,
        min=1,
        max=_HOUR,
        help="Seconds to wait for Helm to remove a cluster's autoscaler.",
    ),
    cfg.IntOpt(
        "lock_timeout",
        default=75,
        min=0,
        max=_HOUR,
        help="Seconds for which a create, resize, upgrade or repair waits "
        "for the cluster's lock. The lock of a dead conductor expires after "
        "60.",
    ),
    cfg.StrOpt(
        "audit_file",
        default="",
        help="The file in which the command records each step, before and "
        "after it is taken. It must be on lasting storage. By default it is "
        "in [DEFAULT] log_dir, or else below the user's ~/.local/state.",
    ),
]


@dataclasses.dataclass(frozen=True)
class Settings:
    wait_for_machines: bool
    verify_servers: bool
    resume_window: int
    stall_after: int
    drain_timeout: int
    kubernetes_timeout: int
    openstack_timeout: int
    helm_timeout: int
    lock_timeout: int
    audit_file: str
    # One sentence for each option that had to fall back on its default.
    errors: tuple[str, ...] = ()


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
        if isinstance(value, ValueError) or value is None:
            value = opt.default
        values[opt.name] = value
    return Settings(**values, errors=tuple(errors))
