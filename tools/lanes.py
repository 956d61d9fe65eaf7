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
_CORES = os.cpu_count() or 1
# The older stacks take turns beside the newest, whose workers fill the cores.
# Each worker has to start servers of its own.
_FEWER_WORKERS = f"--concurrency={max(1, _CORES // 2)}"
# A worker often waits, and stestr shares the tests out before it starts. With
# one to spare, neither that nor a worker that ends early leaves a core idle.
_SPARE_WORKER = f"--concurrency={_CORES + 1}"
_DELETION = r"^tests\.functional\.test_(\w+_deletion|cluster_balancers)\."
# Which finalizers a repair may release is slow to test, and is decided from
# objects that are the same on each stack with the newest driver.
_HARM = r"^tests\.harm\.(?!test_release\.)"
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
# The conductors of Magnum 22 and older run under eventlet.
_OLDER = {
    "magnum22": [_FEWER_WORKERS, _SMOKE, _DELETION, _HARM],
    "magnum21": _ONLY_SMOKE,
}
LONG = Lane({"newest": ["--exclude-regex", _MORE_INSTALLS, _LONG], **_OLDER})
# DEFAULT and LONG together, so that the newest stack starts only once.
CI = Lane(
    {
        "newest": [_SPARE_WORKER, "--exclude-regex", _MORE_INSTALLS],
        "lint": [],
        **_OLDER,
        "oldest": _ONLY_SMOKE,
    }
)
ALL = Lane(
    {"lint": []}
    | {name: [] for name, s in reversed(stacks.load().items()) if s.pinned},
    {"LAB_EXHAUSTIVE": "1"},
    real_services=True,
)
NAMED = {"quick": QUICK, "long": LONG, "ci": CI, "all": ALL}
