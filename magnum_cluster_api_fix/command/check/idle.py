"""What was read about a cluster that has no operation under way."""

import dataclasses

from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Snapshot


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
    # With one of these, more may be wrong.
    failures: tuple[Failure, ...] = ()
