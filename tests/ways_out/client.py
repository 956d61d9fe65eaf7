"""The few ``openstack`` commands that next steps name, as real requests."""

import functools
import re

import requests

from tests.harm import magnum_api

_ID = r"([0-9a-f-]{36})"
_NAME = r"([a-z0-9-]+)"
_SERVER = "compute servers/{0}"
_BALANCER = "load-balancer v2/lbaas/loadbalancers/{0}"
_CLUSTER = "magnum clusters/{0}"
_GROUP = "magnum clusters/{0}/nodegroups/{1}"
# Its words; the method, service and path; what makes the body.
_COMMANDS = (
    (f"server show {_ID}", f"GET {_SERVER}", None),
    # The lab has no consoles. Who sees a server may read its log.
    (f"console log show {_ID}", f"GET {_SERVER}", None),
    (f"server event list {_ID}", f"GET {_SERVER}", None),
    (f"server delete {_ID}", f"DELETE {_SERVER}", None),
    (
        f"server delete --force {_ID}",
        f"POST {_SERVER}/action",
        lambda _: {"forceDelete": None},
    ),
    (
        f"server unlock {_ID}",
        f"POST {_SERVER}/action",
        lambda _: {"unlock": None},
    ),
    (
        rf"volume set --state (?=(\w+) {_ID}).*",
        "POST volumev3 volumes/{1}/action",
        lambda state, _: {"os-reset_status": {"status": state}},
    ),
    (f"port delete {_ID}", "DELETE network v2.0/ports/{0}", None),
    (
        f"router remove port {_ID} {_ID}",
        "PUT network v2.0/routers/{0}/remove_router_interface",
        lambda _, port: {"port_id": port},
    ),
    (
        f"loadbalancer delete --cascade {_ID}",
        f"DELETE {_BALANCER}?cascade=true",
        None,
    ),
    (f"coe cluster delete {_ID}", f"DELETE {_CLUSTER}", None),
    (f"coe nodegroup delete {_ID} {_NAME}", f"DELETE {_GROUP}", None),
    (
        rf"coe cluster resize {_ID} (\d+) --nodegroup {_NAME}",
        f"POST {_CLUSTER}/actions/resize",
        lambda _, count, group: {"node_count": int(count), "nodegroup": group},
    ),
    (
        f"coe cluster upgrade {_ID} {_ID}",
        f"POST {_CLUSTER}/actions/upgrade",
        lambda _, template: {"cluster_template": template},
    ),
    (f"coe ca rotate {_ID}", "PATCH magnum certificates/{0}", None),
    (f"coe credential rotate {_ID}", "PATCH magnum credentials/{0}", None),
)


class Client:
    """Acts as a member of the tenant's project, or as an administrator."""

    def __init__(self, test):
        self._test = test
        self._cloud = test.lab.cloud

    @functools.cached_property
    def _magnum(self):
        return self._test.useFixture(magnum_api.Api(self._test.lab))

    def run(self, command, admin):
        """Carry out the words after ``openstack``, which must succeed."""
        answer = self._ask(command, admin)
        self._test.assertTrue(answer.ok, answer.text)
        return answer

    def error_of(self, command):
        """Return what ``openstack`` prints for a call that Magnum refuses.

        It prints only the error's title, which magnum-api cuts at a dot.
        """
        answer = self._ask(command, admin=False)
        self._test.assertFalse(answer.ok, answer.text)
        return answer.json()["errors"][0]["title"]

    def _ask(self, command, admin):
        for pattern, request, body in _COMMANDS:
            if found := re.fullmatch(pattern, command):
                words = found.groups()
                method, service, path = request.format(*words).split()
                body = body and body(*words)
                break
        else:
            self._test.fail(f"Not a whole command: openstack {command}")
        if service != "magnum":
            return self._send(method, service, path, body, admin)
        answer = self._magnum.send(method, path, body, version="latest")
        self._test.assertEqual([], self._magnum.errors)
        return answer

    def _send(self, method, service, path, body, admin):
        identity = self._cloud.identity
        token = identity.login("admin" if admin else identity.project, admin)
        return requests.request(
            method,
            f"{self._cloud.endpoints()[service]}/{path}",
            json=body,
            headers={"X-Auth-Token": token.id},
            timeout=120,
        )
