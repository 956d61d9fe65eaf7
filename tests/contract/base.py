import dataclasses
import json
import os
import secrets
import unittest

from lab.fake_cloud import fixture
from lab.fake_cloud import state
from lab.real_cloud import account
from lab.real_cloud import cloud
from lab.real_cloud import infrastructure
from lab.real_cloud import site
from lab.real_cloud import stand_in

NO_ID = "00000000-0000-0000-0000-000000000000"
# Where each service puts the text of an error.
_MESSAGES = {
    "block-storage": lambda body: next(iter(body.values()))["message"],
    "compute": lambda body: next(iter(body.values()))["message"],
    "identity": lambda body: body["error"]["message"],
    "load-balancer": lambda body: body["faultstring"],
    "network": lambda body: body["NeutronError"]["message"],
}


def ids(resources):
    return sorted(each["id"] for each in resources)


def unique(word="contract"):
    return f"{word}-{secrets.token_hex(4)}"


def at(api, microversion):
    return dataclasses.replace(api, microversion=microversion)


class ContractTestCase(unittest.TestCase):
    """A class's tests share two projects, as a real one takes seconds."""

    @classmethod
    def setUpClass(cls):
        if real := os.environ.get(site.VARIABLE):
            cls.cloud = cloud.Cloud(site.Site.from_json(real))
        else:
            served = fixture.Cloud()
            served.setUp()
            cls.addClassCleanup(served.cleanUp)
            cls.cloud = stand_in.Cloud(served)
        cls.member = cls.cloud.new_member()
        cls.neighbour = cls.cloud.new_member()
        cls.project = cls.member.project_id
        # Magnum's user, with the microversions that the package asks for.
        ours = cls.cloud.service_user
        cls.keystone, cls.neutron = ours.keystone, ours.neutron
        cls.octavia = ours.octavia
        cls.nova = at(ours.nova, "compute 2.47")
        cls.cinder = at(ours.cinder, "volume 3.14")

    def assert_has(self, resource, fields=(), /, **more):
        wanted = dict(fields, **more)
        found = {key: resource.get(key, "(absent)") for key in wanted}
        self.assertEqual(wanted, found)

    def assert_time(self, text):
        self.assertRegex(text, r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z?$")

    def assert_refuses(self, status, words, api, *request, **query):
        """The error is in the service's own JSON, and has these words."""
        with self.assertRaises(account.Refused) as caught:
            api.request(*request, **query)
        self.assertEqual(status, caught.exception.status, caught.exception)
        body = json.loads(caught.exception.body)
        self.assertIn(words, _MESSAGES[api.service_type](body))

    def assert_deletes(self, api, path, **query):
        """It goes, and then it is not found, in the service's own words."""
        api.request("DELETE", path, **query)
        api.wait_for(path, None)
        for method in ("GET", "DELETE"):
            self.assert_refuses(
                404, path.rpartition("/")[2], api, method, path
            )

    def assert_finds(self, resources, api, path, **query):
        self.assertEqual(ids(resources), ids(api.list(path, **query)))

    def assert_pages(self, made, api, path, key, **query):
        """The package follows no link, and sends the last ID as marker."""
        first = api.request("GET", path, limit=2, **query)
        self.assertEqual(2, len(first[key]))
        self.assertIn("next", [link["rel"] for link in first[f"{key}_links"]])
        marker = first[key][-1]["id"]
        last = api.request("GET", path, limit=2, marker=marker, **query)
        self.assertEqual(ids(made), ids(first[key] + last[key]))
        links = last.get(f"{key}_links", [])
        self.assertNotIn("next", [link["rel"] for link in links])

    @classmethod
    def new_subnet(cls, owner=None, cidr="10.0.0.0/24", **fields):
        neutron = (owner or cls.member).neutron
        network = neutron.create("networks", "network", name=unique())
        fields |= {"network_id": network["id"], "cidr": cidr, "ip_version": 4}
        return neutron.create("subnets", "subnet", **fields)

    @classmethod
    def new_port(cls, subnet, owner=None, **fields):
        return (owner or cls.member).neutron.create(
            "ports", "port", network_id=subnet["network_id"], **fields
        )

    @classmethod
    def new_server(cls, name, owner=None, **parts):
        """``parts`` may be a ``port``, a boot ``volume`` and a ``group``."""
        owner = owner or cls.member
        (flavor,) = (
            each
            for each in owner.nova.list("flavors")
            if each["name"] == parts.get("flavor", state.FLAVOR)
        )
        image = infrastructure.find(owner.glance, "images", state.IMAGE)
        server = {
            "name": name,
            "flavorRef": flavor["id"],
            "imageRef": image["id"],
            "networks": "none",
        }
        body = {"server": server}
        if port := parts.get("port"):
            server["networks"] = [{"port": port["id"]}]
        if group := parts.get("group"):
            body["os:scheduler_hints"] = {"group": group["id"]}
        if volume := parts.get("volume"):
            server["imageRef"] = ""
            server["block_device_mapping_v2"] = [
                {
                    "uuid": volume["id"],
                    "source_type": "volume",
                    "destination_type": "volume",
                    "boot_index": 0,
                    "delete_on_termination": True,
                }
            ]
        made = owner.nova.request("POST", "servers", body)["server"]
        return owner.nova.wait_for(f"servers/{made['id']}", "ACTIVE", "ERROR")

    @classmethod
    def new_server_group(cls, owner=None):
        return (owner or cls.member).nova.create(
            "os-server-groups",
            "server_group",
            name=unique(),
            policy="soft-anti-affinity",
        )

    @classmethod
    def new_volume(cls, owner=None, status="available", **fields):
        cinder = (owner or cls.member).cinder
        made = cinder.create("volumes", "volume", size=1, **fields)
        return cinder.wait_for(f"volumes/{made['id']}", status)

    @classmethod
    def new_boot_volume(cls):
        image = infrastructure.find(cls.member.glance, "images", state.IMAGE)
        return cls.new_volume(imageRef=image["id"])

    @classmethod
    def new_snapshot(cls, volume, **fields):
        cinder = cls.member.cinder
        made = cinder.create(
            "snapshots", "snapshot", volume_id=volume["id"], **fields
        )
        return cinder.wait_for(f"snapshots/{made['id']}", "available")
