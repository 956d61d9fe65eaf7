"""What a caller of the engine allows it to do."""

from collections.abc import Mapping
import dataclasses
import datetime
import enum


class Stage(enum.IntEnum):
    """A plan's steps run in this order."""

    REQUEST = enum.auto()
    UNBLOCK = enum.auto()
    SERVERS = enum.auto()
    OBJECTS = enum.auto()
    RESOURCES = enum.auto()
    RELEASE = enum.auto()
    CLEAN_UP = enum.auto()
    FINISH = enum.auto()
    UPSTREAM = enum.auto()
    REASONS = enum.auto()
    # Only for a caller that sends, or has Magnum send, the notification.
    SETTLE = enum.auto()


class Flag(enum.Enum):
    """The operator's permissions. Each value is a flag of the command."""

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
    DELETE_VOLUMES = "--delete-volumes"
    DELETE_ADDRESSES = "--delete-addresses"
    DELETE_CREDENTIALS = "--delete-credentials"
    OLDER_THAN = "--older-than"


@dataclasses.dataclass(frozen=True)
class Grant:
    flag: Flag
    value: str = ""


@dataclasses.dataclass(frozen=True)
class Offer:
    """An entry of the operator's ``clouds.yaml``, and who it logs in as."""

    name: str
    # For the cluster's Secret, in base64.
    data: Mapping[str, str] = dataclasses.field(repr=False)
    # An application credential, and no other secret beside it.
    is_application_credential: bool = False
    project_id: str = ""
    roles: frozenset[str] = frozenset()
    unrestricted: bool = False
    # Why it cannot log in.
    problem: str = ""


@dataclasses.dataclass(frozen=True)
class Permissions:
    """The defaults are those of the conductor's poll."""

    last_stage: Stage = Stage.SETTLE
    # Whether objects may be deleted and released in their controller's place.
    repair: bool = False
    # Whether a person reads what a step leaves behind.
    attended: bool = False
    older_than: datetime.timedelta = datetime.timedelta(minutes=30)
    grants: frozenset[Grant] = frozenset()
    # Whether a hook or finalizer that is named need not be there.
    may_lack_names: bool = False
    offers: tuple[Offer, ...] = ()
    # The keys of the actions in the plan that was shown. None: any action.
    shown: frozenset[str] | None = None

    def allows(self, flag: Flag, value: str = "") -> bool:
        return Grant(flag, value) in self.grants

    def values(self, flag: Flag) -> list[str]:
        return sorted(g.value for g in self.grants if g.flag is flag)
