"""What the rotation of a cluster's credential reads."""

from collections.abc import Callable
from collections.abc import Mapping
import dataclasses
from typing import Any

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import workload
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import rotation
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.reads import NOT_READ
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.reads import Unknown
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import management
from magnum_cluster_api_fix.observe.observer import Observer


@dataclasses.dataclass
class Reader:
    """For the looks of one rotation."""

    observer: Observer
    cloud: Cloud
    request: rotation.Request
    # For a cluster whose Secret has gone.
    default_settings: Callable[[], Mapping[str, Any]]

    def __post_init__(self) -> None:
        self._accepted: dict[str, bool] = {}
        self._copies: Known[rotation.Copies] | Unknown | None = None
        self._lacks_key_pair: Known[bool] | Unknown | None = None

    def add_to(self, snapshot: Snapshot) -> Snapshot:
        """Add the reads, unless the cluster cannot be rotated now."""
        source, name = self.observer.source, snapshot.names.cloud_config
        record = snapshot.record
        if record is None or record.deleting or not snapshot.cluster_is_live:
            return snapshot
        try:
            raw = source.get(kinds.SECRET, name, snapshot.names.namespace)
        except errors.ServiceError as error:
            return snapshot.but(secret=Unknown(error.failure))
        snapshot = snapshot.but(secret=Known(capi.read_cloud_config(raw)))
        if snapshot.secret_is_anothers:
            return snapshot
        snapshot = self.observer.cloud.read(snapshot, [Api.CREDENTIALS])
        current = management.credential_in(raw)
        if current and current[0] not in self._accepted:
            tried = self.observer.cloud.try_credential(snapshot, current).cloud
            if tried.credential_refused is not None:
                self._accepted[current[0]] = not tried.credential_refused
        # The caller's request would time out, were each look to wait anew.
        if not isinstance(self._copies, Unknown):
            self._copies = self._read_copies(snapshot)
        if self._lacks_key_pair is None:
            self._lacks_key_pair = self._read_key_pair(snapshot)
        reads = rotation.Reads(
            capi.read_settings(raw) or self.default_settings(),
            current[0] if current else "",
            dict(self._accepted),
            self._copies,
            self._lacks_key_pair,
        )
        return snapshot.but(rotation=reads)

    def _read_copies(
        self, snapshot: Snapshot
    ) -> Known[rotation.Copies] | Unknown:
        kube, names = self.observer.source.kube, snapshot.names
        namespace = kinds.WORKLOAD_NAMESPACE
        try:
            add_ons = [
                kube.get(kind, name, names.namespace)
                for kind, name in names.add_ons
                if kind != kinds.RESOURCE_SET
            ]
            with workload.connect(
                kube, names.stack, names.namespace
            ) as inside:
                found = (
                    inside.get(kinds.SECRET, name, namespace)
                    for name in kinds.WORKLOAD_SECRETS
                )
                secrets = list(filter(None, found))
                pods = inside.list_all(kinds.POD, namespace)
        except errors.ServiceError as error:
            return Unknown(error.failure)
        held = " ".join(map(workload.text_of, (*add_ons, *secrets)))
        ids = (each.id for each in snapshot.cloud.of(Api.CREDENTIALS))
        return Known(
            rotation.Copies(
                frozenset(each for each in ids if each in held),
                workload.to_restart(pods, secrets),
                any(map(workload.reads_node_file, pods)),
            )
        )

    def _read_key_pair(self, snapshot: Snapshot) -> Known[bool] | Unknown:
        name, user = self.request.key_pair, self.request.user_id
        if not name:
            return Known(False)
        try:
            cloud = self.cloud.of_cluster(lambda: snapshot.region)
            return Known(not cloud.has_key_pair(user, name))
        except errors.ServiceError as error:
            # Waiting would not help where policy forbids the check.
            return NOT_READ if error.forbidden else Unknown(error.failure)
