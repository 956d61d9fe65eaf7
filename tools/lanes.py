"""Which tests each form of ``tools/run test`` runs, and on which stack."""

from collections.abc import Mapping
import dataclasses
import os

from tools import stacks


@dataclasses.dataclass(frozen=True)
class Lane:
    #: The arguments for stestr, by environment. They start in this order.
    tests: Mapping[str, list[str]]
    #: What tests/lanes.py reads, for the newest stack.
    variables: Mapping[str, str] = dataclasses.field(default_factory=dict)
    #: Whether the load, acceptance and cloud runs follow.
    real_services: bool = False


_SMOKE = r"^tests\.functional\.test_smoke\."
# Discovery would import every test module, and then do so again to run one.
_ONLY_SMOKE = ["--no-discover", "tests.functional.test_smoke"]
# The older stacks take turns beside the newest, whose workers fill the cores.
# Each worker has to start servers of its own.
_FEWER_WORKERS = f"--concurrency={max(1, (os.cpu_count() or 1) // 2)}"
_DELETION = r"^tests\.functional\.test_(\w+_deletion|cluster_balancers)\."
_HARM = r"^tests\.harm\."
# Each builds whole environments. One install from a wheel stands for them.
_MORE_INSTALLS = (
    r"^tests\.packaging\..*\.test_(git_|changes_no_package|pip_install)"
    r"|^tests\.deploy\.test_image\..*\.test_installs"
)

# Each plays many stories, or tests the lab or a deployment.
_LONG = (
    r"^tests\.(ways_out|faults|lab|deploy|packaging)\."
    r"|^tests\.cli\.(?!test_(reading|repair|leftovers|surface)\.)"
)

QUICK = Lane(
    {"newest": [r"^tests\.unit\.", _SMOKE], "pep8": []}, {"LAB_QUICK": "1"}
)
DEFAULT = Lane(
    {
        "newest": ["--exclude-regex", _LONG],
        "lint": [],
        "oldest": _ONLY_SMOKE,
    }
)
LONG = Lane(
    {
        "newest": ["--exclude-regex", _MORE_INSTALLS, _LONG],
        "oldest": [_FEWER_WORKERS, _DELETION, _HARM],
        "magnum20": _ONLY_SMOKE,
        "middle": _ONLY_SMOKE,
        "magnum22": _ONLY_SMOKE,
    }
)
ALL = Lane(
    {"lint": []}
    | {name: [] for name, s in reversed(stacks.load().items()) if s.pinned},
    {"LAB_EXHAUSTIVE": "1"},
    real_services=True,
)
NAMED = {"quick": QUICK, "long": LONG, "all": ALL}
