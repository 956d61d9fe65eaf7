"""Reading what idle clusters will need, with lists that they all share."""

from collections.abc import Callable
from collections.abc import Sequence
import dataclasses
import datetime

from cryptography import x509

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients.cloud import Cloud
from magnum_cluster_api_fix.clients.kube import Kube
from magnum_cluster_api_fix.command.check.idle import Idle
from magnum_cluster_api_fix.command.check.provider_login import ProviderLogin
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.names import NAMESPACE
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.records import ClusterRecord
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.model.snapshot import Snapshot
from magnum_cluster_api_fix.observe import cache
from magnum_cluster_api_fix.observe import management
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.observe.sources import SharedLists

_CERTIFICATE_TYPE = "cluster.x-k8s.io/secret"
# Of the service accounts' Secret, only the key is used.
_AUTHORITIES = ("ca", "etcd", "proxy")


def is_idle(record: ClusterRecord) -> bool:
    """Say whether a cluster lives, and has no operation under way."""
    lives = record.status not in (records.CREATE_FAILED, records.DELETE_FAILED)
    return lives and not (record.in_progress or record.deleting)


class IdleReader:
    """Reads idle clusters, and makes each read only once for all of them."""

    def __init__(
        self,
        kube: Kube,
        cloud: Cloud,
        image_name: Callable[[str], str],
        idle: Sequence[ClusterRecord],
        login: ProviderLogin,
    ) -> None:
        self._source, self._cloud = SharedLists(kube, idle), cloud
        self._image_name, self._login = image_name, login
        self._once = cache.for_one_look().once
        self._glance_error: errors.ServiceError | None = None

    def read(self, record: ClusterRecord, policy: Policy) -> Idle:
        blank = Snapshot.of_record(observer.now(), policy, record)
        top = management.read_cluster(self._source, blank, record)
        found = Idle(record, top, failures=top.failures)
        reads = (
            self._class,
            self._certificates,
            self._expiry,
            self._credential,
            self._key_pair,
            self._project,
            self._flavors,
            self._images,
        )
        if not (top.cluster_read and top.cluster_is_live):
            return found
        for read in reads:
            try:
                found = read(found)
            except errors.ServiceError as error:
                failures = (*found.failures, error.failure)
                found = dataclasses.replace(found, failures=failures)
        return found

    def _class(self, idle: Idle) -> Idle:
        topology = idle.snapshot.topology
        name, namespace = topology.class_name, topology.class_namespace
        is_there = not name or self._source.get(
            kinds.CLUSTER_CLASS, name, namespace
        )
        return _with(idle, has_class=Known(bool(is_there)))

    def _certificates(self, idle: Idle) -> Idle:
        def names() -> set[str]:
            listed = self._source.kube.list_all(
                kinds.SECRET, NAMESPACE, metadata_only=True
            )
            return {fields.text(raw, "metadata", "name") for raw in listed}

        needed = set(map(idle.snapshot.names.secret, kinds.CERTIFICATES))
        gone = sorted(needed - self._once(kinds.SECRET, names))
        return dataclasses.replace(idle, gone_certificates=tuple(gone))

    def _expiry(self, idle: Idle) -> Idle:
        def by_name() -> dict[str, datetime.datetime | None]:
            listed = self._source.kube.list_all(
                kinds.SECRET, NAMESPACE, fields=f"type={_CERTIFICATE_TYPE}"
            )
            return {
                fields.text(raw, "metadata", "name"): _expires_at(raw)
                for raw in listed
            }

        known = self._once(_CERTIFICATE_TYPE, by_name)
        names = map(idle.snapshot.names.secret, _AUTHORITIES)
        first = min(filter(None, map(known.get, names)), default=None)
        return dataclasses.replace(idle, ca_expires_at=first)

    def _credential(self, idle: Idle) -> Idle:
        name = idle.snapshot.names.cloud_config
        raw = self._source.get(kinds.SECRET, name, NAMESPACE)
        idle = _with(idle, secret=Known(capi.read_cloud_config(raw)))
        if (login := management.credential_in(raw)) is None:
            lacks = not idle.snapshot.secret_missing
            return dataclasses.replace(idle, lacks_credential=lacks)
        tried = self._login.attempt(raw, login)
        view = idle.snapshot.cloud.but(credential_refused=tried.login is None)
        return dataclasses.replace(
            _with(idle, cloud=view),
            login_fault=tried.fault,
            user_id=tried.login.user_id if tried.login else "",
        )

    def _key_pair(self, idle: Idle) -> Idle:
        """Add whether the user who makes the servers lacks their key pair."""
        user, name = idle.user_id, idle.record.key_pair
        region = idle.snapshot.region
        if not (user and name):
            return idle
        is_there = self._once(
            (Api.KEY_PAIRS, region, user, name),
            lambda: self._cloud.of_cluster(lambda: region).has_key_pair(
                user, name
            ),
        )
        return dataclasses.replace(idle, lacks_key_pair=not is_there)

    def _project(self, idle: Idle) -> Idle:
        """Add whether the project has gone, if the credential does not work.

        A credential that works shows that its project is there.
        """
        view, project = idle.snapshot.cloud, idle.record.project_id
        if not (view.credential_refused or idle.snapshot.secret_missing):
            return idle
        is_gone = self._once(
            (Api.PROJECTS, project),
            lambda: self._cloud.project_is_gone(project),
        )
        return _with(idle, cloud=view.but(project_gone=is_gone))

    def _flavors(self, idle: Idle) -> Idle:
        topology, region = idle.snapshot.topology, idle.snapshot.region

        def listed() -> set[str]:
            cloud = self._cloud.of_cluster(lambda: region)
            # This word asks for public and private ones alike.
            found = cloud.find(Api.FLAVORS, is_public="None")
            return {key for each in found for key in (each.name, each.id)}

        needed = {*topology.flavors.values(), topology.master_flavor} - {""}
        gone = sorted(needed - self._once((Api.FLAVORS, region), listed))
        self._require_sight(Api.FLAVORS, gone)
        return dataclasses.replace(idle, gone_flavors=tuple(gone))

    def _images(self, idle: Idle) -> Idle:
        needed = set(idle.snapshot.topology.images.values()) - {""}
        gone = [each for each in sorted(needed) if not self._has_image(each)]
        self._require_sight(Api.IMAGES, gone)
        return dataclasses.replace(idle, gone_images=tuple(gone))

    def _has_image(self, uuid: str) -> bool:
        def read() -> bool:
            # Each further read would wait out a timeout of its own.
            if self._glance_error is None:
                try:
                    return bool(self._image_name(uuid))
                except Exception as error:
                    # Magnum's releases use different clients for Glance.
                    self._glance_error = errors.ServiceError(
                        Call(Verb.GET, Api.IMAGES),
                        Problem.DOWN,
                        type(error).__name__,
                    )
            raise self._glance_error

        return self._once((Api.IMAGES, uuid), read)

    def _require_sight(self, api: Api, unseen: Sequence[str]) -> None:
        """Raise if something was not seen, and may only be hidden from us.

        Only an administrator sees every private flavor and image.
        """
        if unseen and not self._cloud.sees(None):
            call = Call(Verb.LIST, api)
            raise errors.ServiceError(call, Problem.FORBIDDEN, "no admin")


def _expires_at(secret: object) -> datetime.datetime | None:
    try:
        found = x509.load_pem_x509_certificate(
            capi.read_data(secret, "tls.crt")
        )
    except ValueError:
        return None
    # The first is new in cryptography 42, which deprecates the second.
    moment = (
        getattr(found, "not_valid_after_utc", None) or found.not_valid_after
    )
    return moment.replace(tzinfo=datetime.timezone.utc)


def _with(idle: Idle, **changes: object) -> Idle:
    return dataclasses.replace(idle, snapshot=idle.snapshot.but(**changes))
