from tests.contract import base

BALANCERS = "loadbalancers"
ROUND_ROBIN = {"lb_algorithm": "ROUND_ROBIN"}


class OctaviaTest(base.ContractTestCase):
    """One test, as a real load balancer takes long to make."""

    def add(self, path, kind, **fields):
        made = self.member.octavia.create(path, kind, name=kind, **fields)
        self.octavia.wait_for(self.path, "ACTIVE")
        return made

    def test_load_balancer_from_its_creation_to_its_deletion(self):
        self.subnet = self.new_subnet()
        self.said = {"name": base.unique(), "description": "d", "tags": ["t"]}
        self.balancer = self.member.octavia.create(
            BALANCERS,
            "loadbalancer",
            vip_subnet_id=self.subnet["id"],
            **self.said,
        )
        self.path = f"{BALANCERS}/{self.balancer['id']}"
        self.octavia.wait_for(self.path, "ACTIVE")
        for check in (
            self.is_shown_and_found,
            self.is_refused_to_neighbours,
            self.has_parts,
            self.gives_pages,
            self.is_deleted_whole_unless_pending,
        ):
            with self.subTest(check.__name__):
                check()

    def is_shown_and_found(self):
        shown = self.octavia.get(self.path)
        self.assert_has(
            shown,
            self.said,
            project_id=self.project,
            vip_network_id=self.subnet["network_id"],
            vip_subnet_id=self.subnet["id"],
        )
        self.assert_time(shown["created_at"])
        for key in ("project_id", "vip_port_id", "vip_network_id"):
            for value, found in ((shown[key], [shown]), (base.NO_ID, [])):
                query = {key: value, "limit": 500}
                self.assert_finds(found, self.octavia, BALANCERS, **query)
        self.assert_has(
            self.neutron.get(f"ports/{shown['vip_port_id']}"),
            name=f"octavia-lb-{shown['id']}",
            device_id=f"lb-{shown['id']}",
            device_owner="Octavia",
            project_id=self.project,
        )

    def is_refused_to_neighbours(self):
        octavia = self.neighbour.octavia
        self.assert_finds([], octavia, BALANCERS)
        self.assert_refuses(403, "Policy", octavia, "GET", self.path)
        self.assert_refuses(
            403, "Policy", octavia, "GET", BALANCERS, project_id=self.project
        )

    def has_parts(self):
        own = {"loadbalancer_id": self.balancer["id"]}
        listener = self.add(
            "listeners", "listener", protocol="HTTP", protocol_port=80, **own
        )
        pool = self.add(
            "pools",
            "pool",
            listener_id=listener["id"],
            protocol="HTTP",
            **ROUND_ROBIN,
        )
        members = f"pools/{pool['id']}/members"
        place = {"address": "10.0.0.200", "subnet_id": self.subnet["id"]}
        self.add(members, "member", protocol_port=80, **place)
        (found,) = self.octavia.list(members)
        self.assert_has(found, place, name="member")
        (found,) = self.octavia.list("pools", **own)
        self.assert_has(found, id=pool["id"], name="pool")
        (found,) = self.octavia.list("listeners", **own)
        self.assert_has(found, name="listener", l7policies=[])
        policy = self.add(
            "l7policies", "l7policy", listener_id=found["id"], action="REJECT"
        )
        (found,) = self.octavia.list("listeners", **own)
        self.assert_has(found, l7policies=[{"id": policy["id"]}])
        for path in ("listeners", "pools"):
            self.assert_finds(
                [], self.octavia, path, loadbalancer_id=base.NO_ID
            )
        # This error alone has no faultstring.
        self.assertIsNone(self.octavia.get(f"pools/{base.NO_ID}/members"))

    def gives_pages(self):
        own = {"loadbalancer_id": self.balancer["id"]}
        for _ in range(3 - len(self.octavia.list("pools", **own))):
            self.add("pools", "pool", protocol="TCP", **ROUND_ROBIN, **own)
        made = self.octavia.list("pools", **own)
        self.assert_pages(made, self.octavia, "pools", "pools", **own)

    def is_deleted_whole_unless_pending(self):
        octavia, request = self.octavia, ("DELETE", self.path)
        self.assert_refuses(400, "it has children", octavia, *request)
        pending = self.cloud.troubles.pending_load_balancer
        for status in ("PENDING_CREATE", "PENDING_UPDATE", "PENDING_DELETE"):
            with pending(self.balancer["id"], status):
                self.assert_has(
                    octavia.get(self.path), provisioning_status=status
                )
                self.assert_refuses(
                    409, status, octavia, *request, cascade=True
                )
        with pending(self.balancer["id"], "ERROR"):
            self.assert_deletes(octavia, self.path, cascade=True)
        self.assert_finds([], octavia, BALANCERS, project_id=self.project)
        self.assert_finds(
            [], self.neutron, "ports", network_id=self.subnet["network_id"]
        )
