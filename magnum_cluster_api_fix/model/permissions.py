"""What a caller of the engine allows it to do."""

from collections.abc import Mapping
import dataclasses
import datetime
import enum

from magnum_cluster_api_fix.model.rotation import Login

# The default of --older-than.
LEAST_AGE = datetime.timedelta(minutes=30)


class Stage(enum.IntEnum):
    """The stages of a plan, in the order in which their steps run."""

    # PICK_UP needs no lock.
    PICK_UP = enum.auto()
    REQUEST = enum.auto()
    CREDENTIAL = enum.auto()
    UNBLOCK = enum.auto()
    SERVERS = enum.auto()
    OBJECTS = enum.auto()
    RESOURCES = enum.auto()
    RELEASE = enum.auto()
    CLEAN_UP = enum.auto()
    FINISH = enum.auto()
    PROGRESS = enum.auto()
    UPSTREAM = enum.auto()
    # The two stages that write reasons need no lock either.
    GROUP_REASONS = enum.auto()
    CLUSTER_REASON = enum.auto()
    # Only for a caller that sends, or has Magnum send, the notification.
    SETTLE = enum.auto()
    # Last, so that the reasons say why the last try failed.
    RETRY = enum.auto()


class Flag(enum.Enum):
    """The operator's permissions. Each value is a flag of the command."""

    RETRY = "--retry"
    UNPAUSE = "--unpause"
    SKIP_DRAIN = "--skip-drain"
    LIFT_HOOK = "--lift-hook"
    REMOVE_FINALIZER = "--remove-finalizer"
    CREDENTIAL = "--credential"
    REPLACE_NODES = "--replace-nodes"
    DELETE_SERVERS = "--delete-servers"
    DELETE_SERVER = "--delete-server"
    INFRASTRUCTURE_GONE = "--infrastructure-gone"
    TEARDOWN = "--teardown"
    ABANDON = "--abandon"
    RESET_STATUS = "--reset-status"
    HAND_BACK = "--hand-back"
    DELETE_VOLUMES = "--delete-volumes"
    DELETE_ADDRESSES = "--delete-addresses"
    DELETE_CREDENTIALS = "--delete-credentials"
    OLDER_THAN = "--older-than"


@dataclasses.dataclass(frozen=True)
class Grant:
    flag: Flag
    value: str = ""


@dataclasses.dataclass(frozen=True)
class Need:
    """A permission without which a step is not taken."""

    # Any one of these will do. The first is suggested.
    grants: tuple[Grant, ...] = ()
    # What the plan says without it. If that is empty, the step is left out.
    ask: str = ""
    # It is not met if any other flag is given too.
    alone: bool = False
    # It is also met if this is at least ``--older-than``.
    age: datetime.timedelta | None = None
    # It is also met if a person reads the plan.
    or_attended: bool = False
    # Without it the step's subject stays for good, and holds nothing up.
    keeps: bool = False


def need(*flags: Flag, ask: str = "", keeps: bool = False) -> Need:
    return Need(tuple(map(Grant, flags)), ask, keeps=keeps)


@dataclasses.dataclass(frozen=True)
class Offer:
    """A new credential for a cluster, and who it logs in as."""

    name: str
    # For the cluster's Secret, in base64.
    data: Mapping[str, str] = dataclasses.field(repr=False)
    # None if it cannot log in, and then why not.
    login: Login | None
    problem: str = ""
    # An application credential, and no other secret beside it.
    is_application_credential: bool = False
    unrestricted: bool = False
    # The UUIDs of the clusters that run on it, or that it is named after.
    clusters: frozenset[str] = frozenset()


@dataclasses.dataclass(frozen=True)
class Permissions:
    """What a caller allows. The defaults are for the conductor's poll."""

    last_stage: Stage = Stage.RETRY
    # Whether a person reads what a step leaves behind.
    attended: bool = False
    older_than: datetime.timedelta = LEAST_AGE
    grants: frozenset[Grant] = frozenset()
    # Whether a hook or finalizer that is named need not be there.
    may_lack_names: bool = False
    # The keys of the actions in the plan that was shown. None: any action.
    shown: frozenset[str] | None = None

    def allows(self, flag: Flag, value: str = "") -> bool:
        return Grant(flag, value) in self.grants
