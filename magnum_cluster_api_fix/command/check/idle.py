"""What was read about a cluster that has no operation under way."""

import dataclasses
import datetime
import enum

from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot


class Fault(enum.Enum):
    """Why the provider cannot get as far as showing its credential."""

    FOREIGN_ADDRESS = enum.auto()
    UNTRUSTED = enum.auto()


@dataclasses.dataclass(frozen=True)
class Idle:
    record: ClusterRecord
    snapshot: Snapshot
    # Only what is shown to have gone is in these.
    gone_certificates: tuple[str, ...] = ()
    gone_images: tuple[str, ...] = ()
    gone_flavors: tuple[str, ...] = ()
    # Whether its Secret is there, and holds no application credential.
    lacks_credential: bool = False
    # What keeps the provider from Keystone, with the Secret's address and CA.
    login_fault: Fault | None = None
    # Who the credential logs in as, if it works.
    user_id: str = ""
    lacks_key_pair: bool = False
    # When the first of its CAs expires.
    ca_expires_at: datetime.datetime | None = None
    # With one of these, more may be wrong.
    failures: tuple[Failure, ...] = ()
