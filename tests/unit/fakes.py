"""A management cluster and a cloud that answer from lists of JSON."""

import contextlib
from unittest import mock

from magnum_cluster_api_fix.clients import cloud_json
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import referrers
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.reads import Known
from magnum_cluster_api_fix.model.snapshot import Policy
from magnum_cluster_api_fix.observe import memory
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.observe import openstack
from magnum_cluster_api_fix.observe import sources
from tests.unit import builders


def error(target, problem=Problem.DOWN, message="", status=None):
    call = builders.failure(target).call
    return errors.ServiceError(
        call, problem, "HTTP error", message, status=status
    )


class Source(sources.Source):
    """All of its objects are of the one cluster."""

    def __init__(self, by_kind, *, fallback=False):
        """``fallback``: Cluster API's kinds are read in the stored version."""
        super().__init__(self)
        self._by_kind = by_kind
        self._fallback = fallback

    def allows(self, verb, kind):
        return True

    def is_fallback(self, kind, raw):
        return self._fallback and kind.group == kinds.CAPI

    def get(self, kind, name, namespace):
        for raw in self._by_kind.get(kind, ()):
            if fields.text(raw, "metadata", "name") == name:
                return raw
        return None

    def list_all(self, kind, namespace, **options):
        return self._by_kind.get(kind, [])

    def warnings(self, uids):
        about = ("involvedObject", "uid")
        events = self._by_kind.get(kinds.EVENT, [])
        return [raw for raw in events if fields.text(raw, *about) in uids]

    def of_cluster(self, kind, stack, groups=()):
        label = ("metadata", "labels", kinds.GROUP_LABEL)
        return [
            raw
            for raw in self._by_kind.get(kind, ())
            if not groups or fields.text(raw, *label) in groups
        ]


class Cloud:
    """As an administrator sees one project."""

    waiting = contextlib.nullcontext
    region = ""

    def __init__(self, by_api=(), *, down=(), refuses_credential=False):
        self._by_api = dict(by_api)
        self._down = down
        self._refuses_credential = refuses_credential

    def _all(self, api):
        if api.service in self._down:
            raise error(api)
        return [cloud_json.read(api, raw) for raw in self._by_api.get(api, ())]

    def find(self, api, **query):
        return [r for r in self._all(api) if "DELETED" not in r.status]

    def get(self, api, resource_id, *, or_deleted=False):
        found = self._all(api) if or_deleted else self.find(api)
        return next((each for each in found if each.id == resource_id), None)

    def servers(self, name_prefix, project_id):
        found = self.find(Api.SERVERS)
        return [each for each in found if each.name.startswith(name_prefix)]

    def server_groups(self):
        return self.find(Api.SERVER_GROUPS)

    def credentials(self, user_id, **query):
        return self.find(Api.CREDENTIALS)

    def balancer_parts(self, balancer_id):
        return self.find(Api.BALANCER_PARTS)

    def network_quotas(self, project_id):
        return self.find(Api.QUOTAS)

    def compute_quotas(self, project_id):
        return self._all(Api.QUOTAS)

    def of_cluster(self, built_in, known=""):
        return self

    def in_region(self, region):
        return self

    def check_cells(self):
        self._all(Api.COMPUTE_SERVICES)

    def sees(self, project_id):
        return True

    def project_of(self, credential_id, secret):
        self._all(Api.TOKENS)
        return None if self._refuses_credential else builders.PROJECT

    def project_is_gone(self, project_id):
        return False


class Now:
    """The gate's own reads, answered from a snapshot and some objects."""

    def __init__(self, snapshot, *objects):
        self._view, self.referring = snapshot.cloud, []
        self._objects = {o.key: o for o in (*snapshot.all_seen, *objects)}

    def object(self, kind, name, namespace):
        found = self._objects.get((kind.group, kind.name, name))
        return found if found and found.namespace == namespace else None

    def resource(self, planned):
        found = self._view.matching(planned.api, "id", planned.id)
        return next(iter(found), None)

    def around(self, resource):
        assert resource.region == "", "It has one region."
        return self._view

    def referrers(self, project_id):
        own = (r for r in self.referring if r.project_id == project_id)
        return referrers.index(own)


def observe(
    source,
    cloud,
    record,
    targets,
    now=builders.NOW,
    depth=observer.Depth.POLL,
    looks=None,
    tries=None,
):
    """A real observer's look: its first, unless it remembers ``looks``."""
    reader = openstack.Reader(cloud, lambda snapshot: "")
    pace = tries and observer.Pace(tries, tries, reader)
    looking = observer.Observer(
        source, reader, looks or memory.new(), depth, pace
    )
    with mock.patch.object(observer, "now", lambda: now):
        seen = looking.observe(record, Policy(), targets)
    return seen.but(referrers=Known({}))
