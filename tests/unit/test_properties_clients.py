"""Clients and readers, given missing, null and wrongly typed fields.

They raise nothing but ``ServiceError``, and what exists never reads as gone.
"""

import contextlib
import json
from unittest import mock

import fixtures
import hypothesis
from hypothesis import strategies as st
import requests
import testtools

from magnum_cluster_api_fix.clients import capi
from magnum_cluster_api_fix.clients import cloud
from magnum_cluster_api_fix.clients import cloud_http
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import kube
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Verb
from magnum_cluster_api_fix.model.names import NAMESPACE
from tests.unit import test_properties_support as support

UNKNOWN = object()


def outcome(read):
    try:
        return read()
    except errors.ServiceError:
        return UNKNOWN


def response(body, status=200, **headers):
    made = requests.Response()
    made.status_code = status
    made._content = json.dumps(body).encode()
    made.headers.update(headers)
    return made


def empties(path, new, *lists):
    """Whether the damage leaves a well-formed answer with fewer items."""
    return any(
        (path == where and new == [])
        or (path[:-1] == where and new is support.MISSING)
        for where in lists
    )


class ClientTestCase(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.useFixture(fixtures.MockPatch("tenacity.nap.time"))

    def assert_never_gone(self, read, body, is_well_formed):
        self.assertNotIn(outcome(lambda: read(body)), (UNKNOWN, None, [], ()))
        for path, new, damaged in support.each_damage(body):
            found = outcome(lambda: read(damaged))  # noqa: B023
            if not is_well_formed(path, new):
                self.assertTrue(found, f"{path} = {new!r} reads as gone")


class ReaderTest(ClientTestCase):
    def test_object_is_read_unless_its_name_is_unreadable(self):
        for kind, raw in support.EVERY_OBJECT:
            for path, new, damaged in support.each_damage(raw):
                found = outcome(lambda: capi.read_object(kind, damaged))  # noqa: B023
                nameless = path in ((), ("metadata",)) or (
                    path == ("metadata", "name") and new != "text"
                )
                self.assertEqual(nameless, found is UNKNOWN, (path, new))

    def test_unreadable_topology_does_not_read_as_empty(self):
        entries = ("spec", "topology", "workers", "machineDeployments")

        def is_well_formed(path, new):
            # Each level is optional, and may hold other keys.
            absent = new in (support.MISSING, None) or (
                isinstance(new, dict) and path != entries
            )
            return empties(path, new, entries) or (
                absent and path == entries[: len(path)]
            )

        self.assert_never_gone(
            lambda raw: capi.read_topology(raw).entries,
            support.CLUSTER,
            is_well_formed,
        )

    @support.settings
    @hypothesis.given(st.data())
    def test_several_damaged_fields(self, data):
        kind, raw = data.draw(st.sampled_from(support.EVERY_OBJECT))
        raw = data.draw(support.damaged(raw, most=8))
        with contextlib.suppress(errors.ServiceError):
            obj = capi.read_object(kind, raw)
            texts = (obj.name, obj.uid, obj.server_id, obj.node)
            for text in (*texts, *obj.finalizers, *obj.labels.values()):
                self.assertIsInstance(text, str)
            for entry in capi.read_topology(raw).entries:
                self.assertIsInstance(entry, str)


class CannedKube(kube.Kube):
    def __init__(self, answers):
        super().__init__(None, None)
        self._answers = answers

    def _send(self, call, path, query, *rest):
        if query.get("continue"):
            return response({"items": [{"page": 2}]})
        answer = self._answers.get(path.rpartition("/")[2])
        is_ready = isinstance(answer, requests.Response)
        return answer if is_ready else response(answer)


class KubeTest(ClientTestCase):
    ANSWERS = {  # noqa: RUF012
        "apis": {
            "groups": [
                {
                    "name": kinds.INFRASTRUCTURE_GROUP,
                    "versions": [{"version": "v1alpha1"}],
                }
            ]
        },
        "v1alpha1": {
            "resources": [
                {
                    "name": "openstackservers",
                    "kind": "OpenStackServer",
                    "namespaced": True,
                    "verbs": ["list"],
                }
            ]
        },
        "openstackservers": {
            "metadata": {"continue": "next"},
            "items": [{"page": 1}],
        },
    }

    def servers(self, **answers):
        return CannedKube(self.ANSWERS | answers).list_all(
            kinds.OS_SERVER, NAMESPACE
        )

    def test_unreadable_groups_do_not_hide_an_optional_kind(self):
        lists = ("groups",), ("groups", 0, "versions")
        self.assert_never_gone(
            lambda body: self.servers(apis=body),
            self.ANSWERS["apis"],
            lambda path, new: (
                empties(path, new, *lists)
                or (path, new) == (("groups", 0, "name"), "text")
            ),
        )

    def test_unreadable_resources_do_not_hide_an_optional_kind(self):
        self.assert_never_gone(
            lambda body: self.servers(v1alpha1=body),
            self.ANSWERS["v1alpha1"],
            lambda path, new: (
                empties(path, new, ("resources",))
                or (path, new) == (("resources", 0, "name"), "text")
            ),
        )

    def test_unreadable_page_does_not_end_a_list(self):
        def second_page(body):
            found = self.servers(openstackservers=body)
            return [item for item in found if item == {"page": 2}]

        def is_last_page(path, new):
            if path == ("metadata",) and isinstance(new, dict):
                return True
            return path[:1] == ("metadata",) and (
                new in (support.MISSING, None) or (path[1:] and new == "")
            )

        self.assert_never_gone(
            second_page, self.ANSWERS["openstackservers"], is_last_page
        )

    def test_only_a_404_that_names_the_object_means_absent(self):
        def get(body):
            client = CannedKube({"name": response(body, 404)})
            return outcome(lambda: client.get(kinds.SECRET, "name", NAMESPACE))

        body = {"details": {"name": "name"}}
        self.assertIsNone(get(body))
        for path, new, damaged in support.each_damage(body):
            self.assertIs(UNKNOWN, get(damaged), (path, new))

    def test_unreadable_review_allows_nothing(self):
        def allows(body):
            client = CannedKube({"selfsubjectaccessreviews": body})
            return outcome(
                lambda: client.allows(Verb.GET, kinds.SECRET, NAMESPACE)
            )

        body = {"status": {"allowed": True}}
        self.assertIs(True, allows(body))
        for path, new, damaged in support.each_damage(body):
            if damaged != body:
                self.assertIn(allows(damaged), (False, UNKNOWN), (path, new))

    @support.settings
    @hypothesis.given(support.damaged(ANSWERS))
    def test_several_damaged_fields(self, answers):
        hypothesis.assume(isinstance(answers, dict))
        client = CannedKube(answers)
        with contextlib.suppress(errors.ServiceError):
            self.assertIsInstance(
                client.list_all(kinds.OS_SERVER, NAMESPACE), list
            )

    @support.settings
    @hypothesis.given(
        support.damaged({"error": {"message": "m"}, "message": "m"}),
        st.sampled_from((400, 401, 403, 404, 409, 429, 500)),
        support.texts | st.from_regex(r"\d{1,5}", fullmatch=True),
    )
    def test_any_error_answer_becomes_a_failure(self, body, status, pause):
        call = Call(Verb.LIST, Api.SERVERS)
        answer = response(body, status, **{"Retry-After": pause})
        error = errors.from_response(call, answer)
        self.assertEqual(status, error.status)
        self.assertIsInstance(error.failure.message, str)


_RESOURCE = {
    "id": "id",
    "name": "name",
    "project_id": support.PROJECT,
    "description": "",
}
LISTS = {
    "servers": (
        lambda c: c.servers(f"{support.STACK}-", support.PROJECT),
        support.SERVER,
    ),
    "server_groups": (
        cloud.Cloud.server_groups,
        _RESOURCE | {"members": ["server"]},
    ),
    "loadbalancers": (
        lambda c: c.find(Api.BALANCERS),
        _RESOURCE | {"provisioning_status": "ACTIVE", "vip_port_id": "port"},
    ),
    "floatingips": (
        lambda c: c.find(Api.FLOATING_IPS),
        _RESOURCE | {"port_id": "port"},
    ),
    "ports": (
        lambda c: c.find(Api.PORTS),
        _RESOURCE | {"security_groups": ["sg"], "device_id": "server"},
    ),
    "users": (lambda c: c.find(Api.USERS), _RESOURCE),
    "trunks": (
        lambda c: c.find(Api.TRUNKS),
        _RESOURCE | {"port_id": "port", "sub_ports": [{"port_id": "sub"}]},
    ),
    "volumes": (
        lambda c: c.find(Api.VOLUMES),
        _RESOURCE | {"size": 1, "attachments": [{}], "metadata": {}},
    ),
    "application_credentials": (lambda c: c.credentials("user"), _RESOURCE),
}


def ask_cloud(read, body):
    with mock.patch.multiple(
        cloud_http.Client,
        _send=lambda *args: response(body),
        installed=lambda *_: True,
    ):
        return read(cloud.Cloud(lambda: None, {}, None))


class CloudTest(ClientTestCase):
    def test_unreadable_list_or_item_does_not_read_as_gone(self):
        for key, (read, item) in LISTS.items():

            def is_well_formed(path, new, key=key):
                is_anothers = new == "text" and path in (
                    ("servers", 0, "name"),
                    ("servers", 0, "tenant_id"),
                )
                return is_anothers or empties(path, new, (key,))

            self.assert_never_gone(
                lambda body, read=read: ask_cloud(read, body),
                {key: [item], f"{key}_links": [{"rel": "previous"}]},
                is_well_formed,
            )

    def test_unreadable_server_does_not_read_as_gone(self):
        self.assert_never_gone(
            lambda body: ask_cloud(
                lambda c: c.get(Api.SERVERS, "server"), body
            ),
            {"server": support.SERVER},
            lambda path, new: False,
        )

    def test_list_that_repeats_a_page_is_unknown(self):
        body = {
            "servers": [support.SERVER],
            "servers_links": [{"rel": "next"}],
        }
        self.assertRaises(
            errors.ServiceError, ask_cloud, cloud.Cloud.servers, body
        )

    @support.settings
    @hypothesis.given(st.data())
    def test_whatever_is_listed_has_an_id_to_delete_it_by(self, data):
        key = data.draw(st.sampled_from(sorted(LISTS)))
        read, item = LISTS[key]
        body = data.draw(support.damaged({key: [item, item | {"id": "2"}]}))
        with contextlib.suppress(errors.ServiceError):
            for found in ask_cloud(read, body):
                self.assertIsInstance(found.id, str)
                self.assertNotEqual("", found.id)
